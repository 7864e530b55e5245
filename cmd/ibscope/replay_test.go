package main

import (
	"fmt"
	"math/rand/v2"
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

func TestReplayKilledAtAnyMomentEndsExact(t *testing.T) {
	s := teststack.NewScenario(t, 50*time.Minute, func(c *simulator.Config) {
		// Restarts are what a datagram sent twice would be mistaken for.
		c.Poll, c.TrafficFrom = time.Second, c.Start.Add(3*time.Minute)
		c.Faults = simulator.Faults{Loss: 0.02, Repeat: 0.02, Late: 0.02, Restarts: []simulator.Restart{{Node: c.Fabric.Nodes[0].GUID, At: c.Start.Add(time.Minute)}}}
	})
	arguments := append(replayArguments(t, s), "--batch-rows=3000")
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 1))
	for attempt := range 12 {
		replay := f.ibscope(arguments...).Launch()
		if attempt > 2 {
			replay.Await("snapshot")
		}
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		if attempt%2 == 0 {
			f.killAll()
		}
		replay.Kill()
	}
	f.ibscope(arguments...).Succeeds()
	f.up()
	assert.Equal(t, "1", f.query("SELECT count() FROM snapshots"))
	teststack.RequireSame(t, s.Truth(), teststack.Numbers[uint64](t, f.query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
	for _, table := range []string{"rollup_minutes", "rollup_hours"} {
		query := fmt.Sprintf("SELECT src_guid, src_port, sum(bytes) FROM %s WHERE source = 'agent_rx' GROUP BY ALL", table)
		teststack.RequireSame(t, s.Truth(), teststack.Numbers[uint64](t, f.query(query)), table)
	}
	assert.Equal(t, "1", f.query("SELECT max(seconds) <= 60 FROM link_usage"))
}
