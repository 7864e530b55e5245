package main

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// liveTraffic is a simulation of the small tree that runs on the wall clock.
type liveTraffic struct {
	*simulator.Simulator
	config   simulator.Config
	receiver *teststack.Process
	conn     net.Conn
	sent     int
	t        *testing.T
}

// loadSmallTree returns the arguments that load the topology of a liveTraffic.
func loadSmallTree(t *testing.T) []string {
	t.Helper()
	s := teststack.NewScenario(t, 0)
	return []string{"topology", "load", "--agents", testfiles.Write(t, "agents.csv", s.AgentMap()), testfiles.Write(t, "fabric.txt", s.Dump)}
}

// newLiveTraffic starts the agents' clock, so send at once: rows run ahead by as much as the first poll is late.
func newLiveTraffic(t *testing.T, receiver *teststack.Process) *liveTraffic {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "udp", receiver.SFlowAddress())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	receiver.HTTPAddress()
	config := simulator.Config{Fabric: teststack.Fabric(t, teststack.SmallTree.Dump()), Start: time.Now(), Poll: 200 * time.Millisecond, SteadyUtilization: 0.5}
	config.TrafficFrom, config.TrafficUntil = config.Start.Add(2*config.Poll), config.Start.Add(20*config.Poll)
	return &liveTraffic{Simulator: simulator.New(config), config: config, receiver: receiver, conn: conn, t: t}
}

// sendPolls sends up to the end of that poll, and returns how many datagrams that took.
func (l *liveTraffic) sendPolls(until time.Duration) int {
	before := l.sent
	require.NoError(l.t, l.Advance(l.config.Start.Add(until*l.config.Poll), func(d simulator.Datagram) error {
		time.Sleep(time.Until(d.Arrival))
		_, err := l.conn.Write(d.Payload)
		// The smallest usual socket buffer holds these, however long a busy machine stalls the receiver.
		const mostUnread = 40
		if l.sent++; err == nil && l.sent%mostUnread == 0 {
			l.awaitRead()
		}
		return err
	}))
	return l.sent - before
}

func (l *liveTraffic) awaitRead() {
	teststack.Eventually(l.t, "the receiver has read all", func() bool {
		return int(teststack.Metric(l.t, l.receiver, "ibscope_receiver_datagrams_total")) == l.sent
	})
}

func (l *liveTraffic) truth() map[string]uint64 {
	return teststack.Truth(l.Simulator, l.config.Fabric, l.config.Start, l.config.TrafficUntil)
}
