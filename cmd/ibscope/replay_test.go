package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestARealCaptureReplaysToItsExpectedTotalsOnce(t *testing.T) {
	f, capture := newFolder(t), testfiles.Reference(t, "captures/tcpdump-ipv6-agent.pcap")
	_, want, _ := strings.Cut(strings.TrimSpace(testfiles.Read(t, testfiles.Reference(t, "captures/tcpdump-ipv6-agent.expected.tsv"))), "\n")
	assert.Contains(t, f.ibscope("replay", capture).Fails(), "--now shifts it")
	for _, args := range [][]string{{"--now"}, {"--now"}, {}} {
		f.ibscope("replay", capture).With(args...).Succeeds()
		assert.Equal(t, want, f.query("SELECT ifindex, count() + 1, sum(rx_bytes), sum(tx_bytes) FROM port_samples GROUP BY ifindex ORDER BY ifindex"))
	}
}

func replayArguments(t *testing.T, s *teststack.Scenario) []string {
	t.Helper()
	capture := testfiles.NewCapture(t)
	require.NoError(t, s.Advance(s.End, func(d simulator.Datagram) error {
		capture.Add(d.Arrival, d.Payload)
		return nil
	}))
	return []string{"replay", "--topology", testfiles.Write(t, "fabric.txt", s.Dump), "--agents", testfiles.Write(t, "agents.csv", s.AgentMap()), capture.Save()}
}

// bookmarked returns how many datagrams the folder's one replay knows that it has sent.
func (f folder) bookmarked() int64 {
	f.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(f.path, "replays", "*.json"))
	require.Len(f.t, paths, 1)
	return parseJSON[struct{ Sent int64 }](f.t, testfiles.Read(f.t, paths[0])).Sent
}

func TestReplayKilledAtAnyMomentEndsExact(t *testing.T) {
	t.Parallel()
	s := teststack.NewScenarioFrom(t, teststack.PastMidnight().Add(-25*time.Minute), 2*time.Hour, func(c *simulator.Config) {
		// Restarts are what a datagram sent twice would be mistaken for.
		c.Poll, c.TrafficFrom = 2*time.Second, c.Start.Add(3*time.Minute)
		c.Faults = simulator.Faults{Loss: 0.02, Repeat: 0.02, Late: 0.02, Restarts: []simulator.Restart{{Node: c.Fabric.Nodes[0].GUID, At: c.Start.Add(time.Minute)}}}
	})
	arguments := append(replayArguments(t, s), "--batch-rows=3000")
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 1))
	kill := func(replay *teststack.Process, within time.Duration, withServers bool) {
		time.Sleep(time.Duration(random.Int64N(int64(within))))
		require.False(t, replay.HasExited(), "the replay ended before its kill: %s", &replay.Err)
		if withServers {
			f.killAll()
		}
		replay.Kill()
	}
	for attempt := range 3 {
		kill(f.ibscope(arguments...).Launch(), 400*time.Millisecond, attempt%2 == 0)
	}

	// The server refuses rows from a time on, so that no machine is quick enough to finish before its kill.
	refuseFrom := func(limit time.Time) {
		f.query(fmt.Sprintf("ALTER TABLE node_polls DROP CONSTRAINT IF EXISTS limited, ADD CONSTRAINT limited CHECK time < %d", limit.Unix()))
	}
	up := f.up()
	refuseFrom(s.Config.Start)
	up.Stop()
	var sentAtKills []int64
	for attempt := range 4 {
		const stage = 28 * time.Minute
		from := s.At(time.Duration(attempt) * stage)
		replay := f.ibscope(arguments...).Launch()
		replay.Await("snapshot")
		refuseFrom(from.Add(stage))
		teststack.Eventually(t, "the replay stores new rows", func() bool {
			return f.query(fmt.Sprintf("SELECT count() FROM port_samples WHERE time >= %d", from.Unix())) != "0"
		})
		kill(replay, 50*time.Millisecond, attempt%2 == 0)
		sentAtKills = append(sentAtKills, f.bookmarked())
	}
	last := f.ibscope(arguments...).Launch()
	last.Await("snapshot")
	f.query("ALTER TABLE node_polls DROP CONSTRAINT limited")
	last.Succeeds()
	assert.Less(t, sentAtKills[1], f.bookmarked(), "a kill of each kind must come while the capture is being sent")

	f.up()
	assert.Equal(t, "1", f.query("SELECT count() FROM snapshots"))
	// Workers pass over most repeats, so the totals alone would not show them.
	messages := teststack.Numbers[int64](t, f.query("SELECT sum(read) FROM (SELECT max(to_offset) AS read FROM batch_plans GROUP BY partition)"))[""]
	assert.LessOrEqual(t, messages, f.bookmarked(), "datagrams were sent twice")
	teststack.RequireSame(t, s.Truth(), teststack.Numbers[uint64](t, f.query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
	const receivedSQL = "SELECT src_guid, src_port, sum(bytes) FROM rollup_minutes WHERE source = 'agent_rx' GROUP BY ALL"
	teststack.RequireSame(t, s.Truth(), teststack.Numbers[uint64](t, f.query(receivedSQL)), "minutes")
	assert.Equal(t, "1", f.query("SELECT max(seconds) <= 60 FROM link_usage"))
	assert.Equal(t, "0", f.query("SELECT count() FROM hour_states FINAL WHERE changes > settled.1 AND time < now() - 7200"), "replay should leave its hours settled")
}

// The capture's totals are tshark's: 192.0.2.1 counts from 1e10 to 4e10, and 192.0.2.2 from 6e11 to 6.9e11.
func TestTwoSendersThatGiveNoAgentAddressAreBothKept(t *testing.T) {
	f := newFolder(t)
	const totals = "SELECT agent, name, count(), sum(tx_bytes) FROM port_samples WHERE fabric = '%s' GROUP BY ALL ORDER BY agent"
	replay := func(fabric, agents string) string {
		f.ibscope("replay", "--now", "--fabric", fabric, "--topology", testfiles.Root(t, "enrich/topology/testdata/cases/small.txt"),
			"--agents", testfiles.Write(t, "agents.csv", "agent,node\n"+agents), testfiles.Root(t, "cmd/ibscope/testdata/agent-zero.pcap")).Succeeds()
		return f.query(fmt.Sprintf(totals, fabric))
	}
	const want = "192.0.2.1\tleaf1\t3\t30000000000\n192.0.2.2\tleaf2\t3\t90000000000"
	assert.Equal(t, want, replay("senders", "192.0.2.1,leaf1\n192.0.2.2,leaf2\n"))
	assert.Equal(t, want, replay("stated", "0.0.0.0,leaf1\n192.0.2.2,leaf2\n"), "a row for the address that the agent gives still maps it")
}
