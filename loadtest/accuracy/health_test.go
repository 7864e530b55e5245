package accuracy_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

var largerTree = simulator.FatTree{Leaves: 8, Spines: 4, HostsPerLeaf: 8, Cables: 2, Rate: "4xHDR"}

// untilNow plays the last 25 minutes of a fabric, as a poller sees it unless the edit says otherwise.
func untilNow(t *testing.T, dump string, edit func(c *simulator.Config, now time.Time)) *teststack.Pipeline {
	t.Helper()
	return until(t, time.Now().Truncate(time.Second), dump, edit)
}

// until is untilNow for a test that chooses the second at which the clock stops.
func until(t *testing.T, now time.Time, dump string, edit func(c *simulator.Config, now time.Time)) *teststack.Pipeline {
	t.Helper()
	s := teststack.NewScenario(t, 0, func(c *simulator.Config) {
		*c = simulator.Config{Fabric: teststack.Fabric(t, dump), Seed: 1, Start: now.Add(-25 * time.Minute), Poll: 20 * time.Second, Poller: &simulator.Poller{Fabric: "f"}}
		edit(c, now)
	})
	s.Dump, s.End = dump, now
	p := running(t)
	p.Play("f", s)
	p.StopClock(now)
	return p
}

func findings(t *testing.T, p *teststack.Pipeline) []health.Finding {
	t.Helper()
	report, err := health.Examine(t.Context(), p.Store, "f")
	require.NoError(t, err)
	for _, f := range report.Findings {
		require.NotEmpty(t, f.Evidence, f.Kind)
		require.NotEmpty(t, f.NextStep, f.Kind)
		require.True(t, f.Since != nil || f.Kind == "unwatched", f.Kind)
	}
	return report.Findings
}

func kindsAndNames(t *testing.T, p *teststack.Pipeline) []string {
	t.Helper()
	var lines []string
	for _, f := range findings(t, p) {
		lines = append(lines, f.Kind+" "+f.Name)
	}
	return lines
}

func requireFound(t *testing.T, planted []simulator.Planted, found []health.Finding) {
	t.Helper()
	for _, fault := range planted {
		i := slices.IndexFunc(found, func(f health.Finding) bool {
			at := teststack.Key(fault.Port)
			onItsLink := at == fmt.Sprint(f.GUID, " ", f.Port) || at == fmt.Sprint(f.PeerGUID, " ", f.PeerPort)
			return f.Kind == fault.Finding && (onItsLink || f.Kind == "switch_down" && f.GUID == fault.Port.Node.String())
		})
		require.GreaterOrEqual(t, i, 0, "%v is not among %v", fault, found)
		found = slices.Delete(found, i, i+1)
	}
	assert.Empty(t, found, "nothing else was planted")
}

func TestEveryPlantedFaultIsFoundOnceAndNothingElse(t *testing.T) {
	for _, source := range []string{"poller", "agents"} {
		t.Run(source, func(t *testing.T) {
			var planted []simulator.Planted
			p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
				if planted = c.Faults.Plant(c.Fabric, now); source == "agents" {
					c.Poller = nil
				}
			})
			require.Len(t, planted, 21)
			require.NoError(t, p.Store.SetMulticastGroups(t.Context(), "f", []topology.MulticastGroup{{MGID: netip.MustParseAddr("ff12:401b:ffff::ffff:ffff"), MTU: 2048}}))
			var visible []simulator.Planted
			for _, fault := range planted {
				// Standard sFlow has no waits and no MTU, and shows a link that is not active as down.
				switch source + " " + fault.Finding {
				case "agents congestion", "agents mtu_low":
					continue
				case "agents link_not_active":
					fault.Finding = "link_down"
				case "poller mtu_low":
					visible = append(visible, simulator.Planted{Finding: "multicast_mtu", Port: fault.Port})
				}
				visible = append(visible, fault)
			}
			requireFound(t, visible, findings(t, p))
		})
	}
}

func TestAHealthySeleneHasNoFindings(t *testing.T) {
	p := untilNow(t, testfiles.Read(t, testfiles.Reference(t, "dumps/selene-compute-hdr.txt")), func(c *simulator.Config, now time.Time) {
		c.Start, c.Poll, c.Physical = now.Add(-12*time.Minute), time.Minute, &simulator.Physical{Every: 4 * time.Minute, Registers: true}
	})
	assert.Empty(t, findings(t, p))
	assert.Equal(t, "25704", p.Query("SELECT countIf(watch = 'watched' AND state = 'Active') FROM port_status"))
}

func TestAFindingKeepsItsKeyWhileItsEvidenceAndSeverityChange(t *testing.T) {
	var bad topology.Port
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		bad = topology.Port{Node: guidOf(c, "leaf01"), Number: 1}
		c.Faults.Errors = []simulator.Errors{{Port: bad, Counter: schema.SymbolErrorCounter, From: now.Add(-15 * time.Minute), Until: now, PerSecond: 1}}
		c.Faults.Silences = []simulator.Silence{{Node: guidOf(c, "leaf05"), From: now.Add(-10 * time.Minute), Until: now}}
	})
	const findingsSQL = "SELECT key, severity FROM link_health ORDER BY key"
	want := fmt.Sprintf("f/silent/%s\twarning\nf/symbol_errors/%s/1\t", p.Query("SELECT any(guid) FROM port_status WHERE name = 'leaf05'"), bad.Node)
	assert.Equal(t, want+"critical", p.Query(findingsSQL))

	require.NoError(t, p.Store.SetThreshold(t.Context(), "bit_error_rate_critical", new(1e-6)))
	p.Load("f", strings.ReplaceAll(largerTree.Dump(), "leaf", "edge"), "", time.Now())
	assert.Equal(t, want+"warning", p.Query(findingsSQL), "after the switches were renamed")
}

func guidOf(c *simulator.Config, name string) topology.GUID {
	return c.Fabric.Nodes[slices.IndexFunc(c.Fabric.Nodes, func(n topology.Node) bool { return n.Name == name })].GUID
}

func TestADeadLeafIsOneFindingWithAllItsHosts(t *testing.T) {
	var died time.Time
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		leaf := guidOf(c, "leaf03")
		died = now.Add(-10 * time.Minute)
		c.Faults.PowerOffs = []simulator.PowerOff{{Node: leaf, From: died}}
		for host := 17; host <= 24; host++ {
			c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: guidOf(c, fmt.Sprintf("cn%04d mlx5_0", host)), From: died, Until: now})
		}
	})
	assert.Equal(t, []string{"switch_down leaf03"}, kindsAndNames(t, p))
	assert.Equal(t, "0", p.Query(fmt.Sprintf("SELECT count() FROM segment_usage WHERE 'leaf03' IN (src_name, dst_name) AND time > %d", died.Unix()+120)), "a dead link is not an idle one")
}

func TestAHostIsToldApartFromItsCable(t *testing.T) {
	dump := strings.NewReplacer("cn0001 mlx5_0", "off a", "cn0009 mlx5_0", "off b", "cn0002 mlx5_0", "cut a", "cn0010 mlx5_0", "cut b",
		"cn0003 mlx5_0", "back a", "cn0011 mlx5_0", "back b").Replace(largerTree.Dump())
	p := untilNow(t, dump, func(c *simulator.Config, now time.Time) {
		c.SwitchesOnly = true
		c.Faults.Outages = []simulator.Outage{{Port: topology.Port{Node: guidOf(c, "cut b"), Number: 1}, From: now.Add(-5 * time.Minute)}}
		for _, rail := range []string{" a", " b"} {
			c.Faults.PowerOffs = append(c.Faults.PowerOffs,
				simulator.PowerOff{Node: guidOf(c, "off"+rail), From: now.Add(-5 * time.Minute)},
				simulator.PowerOff{Node: guidOf(c, "back"+rail), From: now.Add(-15 * time.Minute), Until: now.Add(-14 * time.Minute)},
				simulator.PowerOff{Node: guidOf(c, "back"+rail), From: now.Add(-13 * time.Minute), Until: now.Add(-12 * time.Minute)})
		}
	})
	assert.Equal(t, "host_down\toff a\nhost_rebooted\tback a\nlink_down\tcut b",
		p.Query("SELECT finding, peer_name FROM link_health WHERE severity != 'unknown' ORDER BY 1"))
	assert.Contains(t, p.Query("SELECT evidence FROM link_health WHERE severity = 'unknown'"), "Nobody watches 61 link ends")
}

func TestASplitPortIsNotDegradedAndOneLaneIs(t *testing.T) {
	split := largerTree
	split.Rate = "2xNDR"
	assert.Empty(t, findings(t, untilNow(t, split.Dump(), func(*simulator.Config, time.Time) {})))

	p := teststack.New(t)
	p.Load("split", split.Dump(), "", time.Now())
	p.Load("f", testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt")), "", time.Now())
	p.Load("slower", largerTree.Dump(), "", time.Now())
	p.Load("slower", strings.ReplaceAll(largerTree.Dump(), "HDR", "EDR"), "", time.Now())
	assert.Equal(t, "f\t1\tThe link runs at 50 Gb/s, and others of its segment at 200 Gb/s\nslower\t128\tThe link runs at 100 Gb/s, and once ran at 200 Gb/s",
		p.Query("SELECT fabric, count(), evidence FROM link_health WHERE finding = 'degraded' GROUP BY ALL ORDER BY 1"))
}

func TestAFabricThatFallsSilentIsOneFinding(t *testing.T) {
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		for _, node := range c.Fabric.Nodes {
			c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: node.GUID, From: now.Add(-5 * time.Minute), Until: now})
		}
	})
	assert.Equal(t, []string{"fabric_silent spine01"}, kindsAndNames(t, p))
	assert.Equal(t, "silent\tunknown", p.Query("SELECT DISTINCT watch, state FROM port_status"))
}
