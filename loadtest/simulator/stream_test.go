package simulator_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

func TestAStreamGivesTheSameDatagramsAtTheSameTimesAsAdvance(t *testing.T) {
	// A leaf's ten ports make a full datagram and a part of one.
	fabric, err := simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 6, Cables: 2, Rate: "4xHDR"}.Fabric()
	require.NoError(t, err)
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	config := simulator.Config{
		Fabric: fabric, Seed: 1, Start: start, Poll: time.Second, Restless: true, TrafficFrom: start.Add(2 * time.Second), TrafficUntil: start.Add(8 * time.Second),
		Faults: simulator.Faults{Errors: []simulator.Errors{
			{Port: fabric.Links[0].A.Port, Counter: schema.SymbolErrorCounter, From: start, PerSecond: 3},
			{Port: fabric.Links[5].B.Port, Counter: schema.LinkDownedCounter, From: start, PerSecond: 100},
		}},
	}
	slow, stream, total := simulator.New(config), simulator.New(config).Stream(), 0
	for until := time.Duration(0); until <= 10*time.Second; until += 5 * time.Millisecond {
		var want, got []simulator.Datagram
		require.NoError(t, slow.Advance(start.Add(until), func(d simulator.Datagram) error {
			want = append(want, simulator.Datagram{Payload: d.Payload, Agent: d.Agent})
			return nil
		}))
		stream(until, func(agent netip.Addr, payload []byte) {
			got = append(got, simulator.Datagram{Payload: slices.Clone(payload), Agent: agent})
		})
		require.Equal(t, want, got, "by %s", until)
		total += len(got)
	}
	require.Equal(t, 10*(4*2+2*2+24), total)
}
