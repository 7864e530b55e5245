package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// These run the real binary and the real libibumad against the stand-in.

var standInTree = simulator.FatTree{Leaves: 2, Spines: 2, HostsPerLeaf: 3, Cables: 1, Rate: "4xNDR"}

func TestALossyFabricGivesNoFalseFindingAndLosesNoByte(t *testing.T) {
	t.Parallel()
	testfiles.Tool(t, "mstflint")
	fabric := standin.New(t, teststack.Fabric(t, standInTree.Dump()))
	local, leaf := fabric.Named("cn0001 mlx5_0"), fabric.Named("MF0;leaf02:MQM8700/U1")
	local.Ports[1].Manager, fabric.MasterLID = &standin.Manager{State: 3, Started: time.Now()}, local.Ports[1].LID
	fabric.LostShare, fabric.LateShare, fabric.LateBy = 0.05, 0.05, time.Second
	// Once the traffic starts, each port sends for ten seconds at a third of its rate.
	const wordsPerMs, sendingMs, directions = 4_000_000, 10_000, 2 * (6 + 4)
	var startedMs atomic.Int64
	for _, node := range fabric.Nodes {
		node.Registers = standin.HealthyRegisters(node, time.Now().Add(-time.Hour))
		for _, port := range node.Ports[1:] {
			port.Counters = func(now time.Time) map[string]uint64 {
				if startedMs.Load() == 0 {
					return nil
				}
				words := wordsPerMs * uint64(min(max(0, now.UnixMilli()-startedMs.Load()), sendingMs))
				return map[string]uint64{"PortXmitData": words, "PortRcvData": words}
			}
		}
	}
	f := newFolder(t)
	up := f.ibscope("up", "--poll", "--physical", "--discover=builtin", "--http=127.0.0.1:0", "--batch-wait=200ms",
		"--poll-every=1s", "--poll-slow-every=2s", "--physical-every=2s", "--discover-every=1s").Setenv(fabric.Host(local).Environment(t)...).Launch()
	up.Await(`"polling"`)
	teststack.Eventually(t, "every port has a row", func() bool {
		return f.query("SELECT uniqExact(src_guid, src_port) FROM link_usage") == fmt.Sprint(directions) && f.query("SELECT countIf(watch = 'watched') FROM port_status") == fmt.Sprint(directions)
	})
	startedMs.Store(time.Now().UnixMilli())
	teststack.Eventually(t, "every byte is stored", func() bool {
		kinds, status := f.findings()
		require.Empty(t, kinds)
		require.Equal(t, health.StatusOK, status)
		return f.query(fmt.Sprintf("SELECT countIf(bytes = %d) FROM (SELECT sum(bytes) AS bytes FROM link_usage GROUP BY src_guid, src_port)", 4*wordsPerMs*sendingMs)) == fmt.Sprint(directions)
	})
	assert.Equal(t, "0", f.query("SELECT count() FROM topology_changes"))
	assert.Greater(t, teststack.Metric(t, up, "ibscope_poller_repeats_total", "no_answer"), 20.0)
	assert.NotContains(t, up.Err.String(), "cannot read a node")

	// The registers reach the views, and a fault in them is a finding.
	fabric.Change(func() {
		healthy := leaf.Registers
		leaf.Registers = func(name string, index uint8, now time.Time) *standin.Values {
			if name == "FORE" {
				return &standin.Values{Numbers: map[string]uint64{"fan_under_limit": 0b10}}
			}
			return healthy(name, index, now)
		}
	})
	teststack.Eventually(t, "the fan has failed", func() bool {
		kinds, _ := f.findings()
		return len(kinds) == 1 && strings.Contains(kinds[0], "fan") && strings.Contains(kinds[0], "leaf02")
	})
	teststack.Eventually(t, "every port has its error rate and its module", func() bool {
		return f.query("SELECT uniqExactIf((guid, port), abs(raw_ber / 4e-9 - 1) < 0.01) FROM link_quality") == fmt.Sprint(directions) &&
			f.query("SELECT uniqExact(serial) FROM cables WHERE part = 'MMA4Z00-NS'") == fmt.Sprint(directions)
	})
	up.Stop()
}

func TestAHostOnTwoFabricsIsToldWhichPortIsUsed(t *testing.T) {
	t.Parallel()
	xdr := testfiles.Reference(t, "cases/xdr-planes.txt")
	storage, compute := standin.New(t, teststack.Fabric(t, standInTree.Dump())), standin.New(t, teststack.Fabric(t, testfiles.Read(t, xdr)))
	environment := storage.Host(storage.Named("cn0001 mlx5_0")).Add("mlx5_1", compute, compute.Named("gpu1 mlx5_0")).Environment(t)
	poll := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, "poll").With(args...).Setenv(environment...)
	}

	wrong := poll("--once", "--json", "--topology", xdr).Fails()
	assert.Contains(t, wrong, "no node answered through mlx5_0 port 1")
	assert.Contains(t, wrong, `"other":"mlx5_1 port 1"`)

	assert.Equal(t, 16, strings.Count(poll("--once", "--json", "--topology", xdr, "--adapter=mlx5_1").Succeeds(), "PortXmitData"))
	report := poll("--check", "--adapter=mlx5_1").Succeeds()
	for _, want := range []string{"Discovered 6 nodes and 8 links", "Local port: mlx5_1 port 1, with 4 planes on smi0", "Read 6 of 6 devices", "16  active at 1xXDR"} {
		assert.Contains(t, report, want)
	}
}

func TestCheckNamesThePartitionThatDropsItsQueries(t *testing.T) {
	t.Parallel()
	fabric := standin.New(t, teststack.Fabric(t, standInTree.Dump()))
	for _, node := range fabric.Nodes {
		if node.Kind == topology.Adapter {
			node.Ports[1].PKeys = []uint16{0x7fff, 0x8123}
		} else {
			node.Ports[0].PKeys = []uint16{0xffff, 0x0123}
		}
	}
	fabric.DroppedLevels = []uint8{1}
	environment := fabric.Host(fabric.Named("cn0001 mlx5_0")).Environment(t)
	check := teststack.Ibscope(t, "poll", "--check").Setenv(environment...)
	assert.Contains(t, check.Fails(), "6 devices could not be read")
	assert.Regexp(t, `(?s)P_Key 0x7fff \(limited member\).* 6  adapter: no answer about counters.*two limited members.* 4  switch: read`, check.Out.String())
	assert.Contains(t, teststack.Ibscope(t, "poll", "--check", "--pkey=0x123", "--service-level=2").Setenv(environment...).Succeeds(), "Read 10 of 10 devices")
	assert.Contains(t, teststack.Ibscope(t, "poll", "--check", "--pkey=0x123", "--service-level=1").Setenv(environment...).Fails(), "10 devices could not be read")
}

func TestAPartOfTheFabricWithAnotherKeyIsNoAllClear(t *testing.T) {
	t.Parallel()
	p, fabric := teststack.New(t), standin.New(t, teststack.Fabric(t, standInTree.Dump()))
	local := fabric.Named("cn0001 mlx5_0")
	local.Ports[1].Manager, fabric.MasterLID = &standin.Manager{State: 3, Started: time.Now()}, local.Ports[1].LID
	fabric.Named("MF0;leaf02:MQM8700/U1").Ports[0].MKey = 7
	environment := fabric.Host(local).Environment(t)

	check := teststack.Ibscope(t, "poll", "--check").Setenv(environment...)
	assert.Contains(t, check.Fails(), "the far end of 2 links did not answer")
	assert.Regexp(t, `(?s)2 more links did not answer.*M_Keys.*1 as master, 0 as standby`, check.Out.String())
	assert.Contains(t, teststack.Ibscope(t, "poll", "--check", "--guid2vskey=absent").Setenv(environment...).Fails(), "--guid2vskey: open absent")

	isIncomplete := func() bool {
		teststack.Ibscope(t, "topology", "watch", "--once", "--http=off", "--discover=builtin").With(p.Flags("clickhouse")...).Setenv(environment...).Succeeds()
		return p.Query("SELECT count() FROM link_health WHERE finding = 'sweep_incomplete'") == "1"
	}
	assert.Equal(t, []bool{false, true}, []bool{isIncomplete(), isIncomplete()})
	fabric.Change(func() { fabric.Named("MF0;leaf02:MQM8700/U1").Ports[0].MKey = 0 })
	assert.False(t, isIncomplete())
}
