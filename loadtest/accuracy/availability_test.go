package accuracy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// linkDay is a row of link_availability.
type linkDay struct {
	Day       string  `ch:"date"`
	SrcGUID   string  `ch:"src_guid"`
	SrcPort   uint8   `ch:"src_port"`
	DstGUID   string  `ch:"dst_guid"`
	DstPort   uint8   `ch:"dst_port"`
	Up        float64 `ch:"up_seconds"`
	Down      float64 `ch:"down_seconds"`
	Unwatched float64 `ch:"unwatched_seconds"`
	Failures  uint64  `ch:"failures"`
	Stuck     bool    `ch:"stuck"`
}

// minutesOfDay is what was planted on a link on one side of midnight. The rest of the time that it existed, it was up.
type minutesOfDay struct {
	existed, down, unwatched float64
	failures                 uint64
	stuck                    bool
}

func cableKey(a, b topology.Port) string {
	ends := []string{teststack.Key(a), teststack.Key(b)}
	slices.Sort(ends)
	return strings.Join(ends, " - ")
}

// withoutCables drops the lines of a dump that name one of these switch ports as their peer.
func withoutCables(dump string, ends ...topology.Port) string {
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(dump, "\n"), func(line string) bool {
		return slices.ContainsFunc(ends, func(end topology.Port) bool {
			return strings.Contains(line, fmt.Sprintf(`"S-%016x"[%d]`, uint64(end.Node), end.Number))
		})
	}), "")
}

// The run is the half hours before and after a midnight. Agents watch both ends of each link, and a poller the switches' ends.
func TestAvailabilityIsWhatWasPlanted(t *testing.T) {
	const poll = 20 * time.Second
	midnight := teststack.PastMidnight()
	at := func(minutes float64) time.Time { return midnight.Add(time.Duration(minutes * float64(time.Minute))) }
	s := teststack.NewScenarioFrom(t, at(-30), time.Hour)
	f := &recipeFabric{Scenario: s, Pipeline: running(t), peers: map[topology.Port]topology.Port{}}
	want := map[string][2]minutesOfDay{}
	for _, link := range s.Config.Fabric.Links {
		f.peers[link.A.Port], f.peers[link.B.Port] = link.B.Port, link.A.Port
		want[cableKey(link.A.Port, link.B.Port)] = [2]minutesOfDay{{existed: 30}, {existed: 30}}
	}
	expect := func(port topology.Port, before, after minutesOfDay) {
		want[cableKey(port, f.peers[port])] = [2]minutesOfDay{before, after}
	}
	var faults simulator.Faults
	outage := func(port topology.Port, from, until float64) {
		faults.Outages = append(faults.Outages, simulator.Outage{Port: port, From: at(from), Until: at(until)})
	}
	uplinks := f.ports(func(p topology.Port) bool { return f.isUplink(p) && p.Node == f.facing("cn0001").Node })

	pulled := uplinks[0]
	outage(pulled, -10, 7)
	expect(pulled, minutesOfDay{existed: 30, down: 10, failures: 1}, minutesOfDay{existed: 30, down: 7})

	// No sample sees these down. Two fall between the same two polls.
	flapping := f.facing("cn0001")
	for _, minute := range []float64{-20, -19.98, -5, 12} {
		outage(flapping, minute, minute+0.001)
	}
	expect(flapping, minutesOfDay{existed: 30, failures: 3}, minutesOfDay{existed: 30, failures: 1})

	// Its stretches of Down are too short to be confirmed.
	brief := f.facing("cn0002")
	outage(brief, 3, 3.75)
	outage(brief, 6, 6.75)
	expect(brief, minutesOfDay{existed: 30}, minutesOfDay{existed: 30, down: 1.5, failures: 2})

	// The adapter's stretch of Active spans the time in which the host was off.
	rebooted := f.facing("cn0003")
	faults.PowerOffs = []simulator.PowerOff{{Node: f.peers[rebooted].Node, From: at(-15), Until: at(-10)}}
	expect(rebooted, minutesOfDay{existed: 30, down: 5, failures: 1}, minutesOfDay{existed: 30})

	stuckInInit := f.facing("cn0004")
	faults.Outages = append(faults.Outages, simulator.Outage{Port: stuckInInit, From: at(20), State: schema.Init})
	expect(stuckInInit, minutesOfDay{existed: 30}, minutesOfDay{existed: 30, down: 10, failures: 1})

	// A leaf falls silent with two of its hosts, one of them for good. Its other links are still watched from their far ends.
	quiet, gone := f.facing("cn0005"), f.facing("cn0006")
	faults.Silences = []simulator.Silence{
		{Node: quiet.Node, From: at(-8), Until: at(31)},
		{Node: f.peers[quiet].Node, From: at(-8), Until: at(12)}, {Node: f.peers[gone].Node, From: at(10), Until: at(31)},
	}
	expect(quiet, minutesOfDay{existed: 30, unwatched: 8}, minutesOfDay{existed: 30, unwatched: 12})
	expect(gone, minutesOfDay{existed: 30}, minutesOfDay{existed: 30, unwatched: 20})

	full := f.facing("cn0009")
	faults.Errors = []simulator.Errors{{Port: full, Counter: schema.LinkDownedCounter, From: at(-600), PerSecond: 1}}
	expect(full, minutesOfDay{existed: 30, stuck: true}, minutesOfDay{existed: 30, stuck: true})

	// A sweep misses one cable, which is then taken out for good. Another is laid only after midnight.
	removed, laid := uplinks[1], uplinks[2]
	outage(removed, -25, 31)
	expect(removed, minutesOfDay{existed: 30, down: 25, failures: 1}, minutesOfDay{existed: 15, down: 15})
	outage(laid, -60, 14)
	expect(laid, minutesOfDay{}, minutesOfDay{existed: 15})

	// Two hosts trade their cables between two polls, so each port is on two links that day.
	left, right := f.facing("cn0013"), f.facing("cn0014")
	for port, other := range map[topology.Port]topology.Port{left: right, right: left} {
		expect(port, minutesOfDay{existed: 30}, minutesOfDay{existed: 15})
		want[cableKey(port, f.peers[other])] = [2]minutesOfDay{{}, {existed: 15}}
	}
	leftGUID, rightGUID := fmt.Sprintf("%x", uint64(f.peers[left].Node)), fmt.Sprintf("%x", uint64(f.peers[right].Node))
	traded := strings.NewReplacer(leftGUID, rightGUID, rightGUID, leftGUID).Replace(s.Dump)

	s.Config.Faults = faults
	polled := s.Config
	polled.Poller, polled.SwitchesOnly = &simulator.Poller{Fabric: "f", ID: 1}, true
	f.Load("f", withoutCables(s.Dump, laid, f.peers[laid]), s.AgentMap(), at(-30))
	swept, err := topology.ReadDump("sweep", strings.NewReader(withoutCables(s.Dump, laid, f.peers[laid], removed, f.peers[removed])))
	require.NoError(t, err)
	_, err = f.Store.LoadTopology(t.Context(), topology.Update{FabricName: "f", ValidFrom: at(-21), Dump: swept, KeepMissing: true})
	require.NoError(t, err)
	_, err = f.Store.ReviseTopology(t.Context(), "f", at(15), func(stored *topology.Snapshot) (topology.Proposal, error) {
		return stored.Accept(func(topology.Link) bool { return true }, at(15)), nil
	})
	require.NoError(t, err)
	f.Load("f", withoutCables(traded, removed, f.peers[removed]), "", at(15))
	f.Send("f", simulator.New(s.Config), s.End)
	f.Send("f", simulator.New(polled), s.End)
	f.AwaitStored()
	f.StopClock(s.End)

	rows, err := store.Select[linkDay](t.Context(), f.Store,
		"SELECT toString(day) AS date, src_guid, src_port, dst_guid, dst_port, up_seconds, down_seconds, unwatched_seconds, failures, stuck FROM link_availability", nil)
	require.NoError(t, err)
	assert.Len(t, rows, 2*len(want)-3, "three links are new after midnight")
	days := []string{at(-1).Format(time.DateOnly), at(1).Format(time.DateOnly)}
	for _, row := range rows {
		cable := cableKey(store.PortOf(row.SrcGUID, row.SrcPort), store.PortOf(row.DstGUID, row.DstPort))
		require.Contains(t, days, row.Day)
		truth := want[cable][slices.Index(days, row.Day)]
		assert.InDelta(t, 60*truth.existed, row.Up+row.Down+row.Unwatched, 1e-6, "%+v", row)
		assert.InDelta(t, 60*truth.down, row.Down, float64(max(1, truth.failures))*poll.Seconds(), "%+v", row)
		// A silence starts at the last confirmation, and the run with the first sample.
		assert.GreaterOrEqual(t, row.Unwatched, 60*truth.unwatched, "%+v", row)
		assert.LessOrEqual(t, row.Unwatched, 60*truth.unwatched+poll.Seconds()+min(60, 60*truth.unwatched), "%+v", row)
		assert.Equal(t, truth.failures, row.Failures, "%+v", row)
		assert.Equal(t, truth.stuck, row.Stuck, "%+v", row)
	}
	assert.Equal(t, "31", f.Query("SELECT count() FROM link_availability JOIN links USING (fabric, src_guid, src_port, src_name, dst_guid, dst_port, dst_name, kind) WHERE day = '"+days[1]+"'"))
}
