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
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// sources are the ways in which a fabric can be watched.
var sources = map[string]func(*simulator.Config){
	"poller":           func(*simulator.Config) {},
	"agents":           func(c *simulator.Config) { c.Poller = nil },
	"switches' agents": func(c *simulator.Config) { c.Poller, c.SwitchesOnly = nil, true },
}

func portAt(c *simulator.Config, name string, number uint8) topology.Port {
	return topology.Port{Node: guidOf(c, name), Number: number}
}

// flap takes a link down for five seconds, once a minute.
func flap(c *simulator.Config, port topology.Port, from time.Time, times int) {
	for i := range times {
		down := from.Add(time.Duration(i) * time.Minute)
		c.Faults.Outages = append(c.Faults.Outages, simulator.Outage{Port: port, From: down, Until: down.Add(5 * time.Second)})
	}
}

func reboot(c *simulator.Config, at time.Time, nodes ...string) {
	for _, name := range nodes {
		c.Faults.PowerOffs = append(c.Faults.PowerOffs, simulator.PowerOff{Node: guidOf(c, name), From: at, Until: at.Add(90 * time.Second)})
	}
}

func TestARebootExplainsOnlyTheDownsAtItsOwnTime(t *testing.T) {
	dump := strings.NewReplacer("cn0001 mlx5_0", "dual a", "cn0009 mlx5_0", "dual b", "cn0002 mlx5_0", "both a", "cn0010 mlx5_0", "both b",
		"cn0003 mlx5_0", "single a", "cn0004 mlx5_0", "sound a", "cn0005 mlx5_0", "late a").Replace(largerTree.Dump())
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			var now time.Time
			ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }
			p := untilNow(t, dump, func(c *simulator.Config, at time.Time) {
				now = at
				source(c)
				c.Start = ago(40)
				reboot(c, ago(35), "dual a", "dual b", "single a", "sound a")
				reboot(c, ago(30), "sound a")
				flap(c, portAt(c, "dual b", 1), ago(20), 12)
				flap(c, portAt(c, "single a", 1), ago(20), 12)
				// Each of this host's cables is bad at a time of its own.
				flap(c, portAt(c, "both a", 1), ago(30), 3)
				flap(c, portAt(c, "both b", 1), ago(10), 4)
				// This adapter has no record of the downs because nobody watched it then.
				flap(c, portAt(c, "late a", 1), ago(30), 5)
				c.Faults.Silences = []simulator.Silence{{Node: guidOf(c, "late a"), From: c.Start.Add(-time.Minute), Until: ago(10)}}
			})
			want := []string{
				"link_flapping both a 3", "link_flapping both b 4", "link_flapping dual b 12", "link_flapping late a 5",
				"link_flapping single a 12", "host_rebooted dual a", "host_rebooted single a", "host_rebooted sound a",
			}
			if name == "switches' agents" {
				// With one link and no word from its adapter, a reboot looks like a bad cable.
				want = append(want[:4], "link_flapping single a 13", "link_flapping sound a 2", "host_rebooted dual a")
			}
			assert.ElementsMatch(t, want, strings.Split(p.Query(`SELECT trim(concat(finding, ' ', peer_name, ' ', extract(evidence, 'down (\\d+) times')))
				FROM link_health WHERE finding != 'unwatched'`), "\n"))
			for _, f := range findings(t, p) {
				if strings.HasPrefix(f.PeerName, "dual") {
					began := map[string]time.Time{"host_rebooted": ago(35), "link_flapping": ago(20)}[f.Kind]
					assert.WithinRange(t, *f.Since, began, began.Add(30*time.Second), f.Kind)
				}
			}
		})
	}
}

// watchAsItHappens plays a fabric up to a moment, and then calls check at each of some times after it.
func watchAsItHappens(t *testing.T, plant func(c *simulator.Config, at time.Time), after []time.Duration, check func(p *teststack.Pipeline, after time.Duration)) {
	t.Helper()
	at := time.Now().Truncate(time.Second).Add(-5 * time.Minute)
	s := teststack.NewScenario(t, 0, func(c *simulator.Config) {
		*c = simulator.Config{Fabric: teststack.Fabric(t, largerTree.Dump()), Seed: 1, Start: at.Add(-5 * time.Minute), Poll: 20 * time.Second, Poller: &simulator.Poller{Fabric: "f"}}
		plant(c, at)
	})
	s.Dump, s.End = largerTree.Dump(), at
	p := running(t)
	p.Play("f", s)
	for _, elapsed := range after {
		p.Send("f", s.Simulator, at.Add(elapsed))
		p.AwaitStored()
		p.StopClock(at.Add(elapsed))
		check(p, elapsed)
		restartClock(t, p)
	}
}

func restartClock(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	views, err := schema.Views(p.Store.Database())
	require.NoError(t, err)
	for _, view := range views {
		if strings.Contains(view.Statement, "now") {
			p.Query(view.Statement)
		}
	}
}

func watchedFindings(t *testing.T, p *teststack.Pipeline) []string {
	t.Helper()
	return slices.DeleteFunc(kindsAndNames(t, p), func(line string) bool { return strings.HasPrefix(line, "unwatched") })
}

func TestADeadSwitchIsOneFindingAsSoonAsItsNeighboursSaySo(t *testing.T) {
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			// The two are neighbours, so nobody is left to speak for the links between them.
			watchAsItHappens(t, func(c *simulator.Config, at time.Time) {
				source(c)
				c.Faults.PowerOffs = []simulator.PowerOff{{Node: guidOf(c, "spine02"), From: at}, {Node: guidOf(c, "leaf03"), From: at}}
				for host := 17; host <= 24 && c.Poller != nil; host++ {
					c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: guidOf(c, fmt.Sprintf("cn%04d mlx5_0", host)), From: at, Until: at.Add(time.Hour)})
				}
			}, []time.Duration{21 * time.Second, 100 * time.Second, 270 * time.Second}, func(p *teststack.Pipeline, after time.Duration) {
				assert.ElementsMatch(t, []string{"switch_down spine02", "switch_down leaf03"}, watchedFindings(t, p), "after %s", after)
			})
		})
	}
}

func TestASwitchThatKeepsRestartingIsOneFindingAndHidesNoBadCable(t *testing.T) {
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
				source(c)
				reboot(c, now.Add(-20*time.Minute), "leaf03", "leaf05")
				reboot(c, now.Add(-15*time.Minute), "leaf03")
				flap(c, portAt(c, "leaf03", 9), now.Add(-10*time.Minute), 3)
				// This switch saw its links go down, so it was on.
				for port := uint8(9); port <= 16; port++ {
					flap(c, portAt(c, "leaf07", port), now.Add(-5*time.Minute), 2)
				}
			})
			assert.Equal(t, "link_flapping\t2\t8\nlink_flapping\t3\t1\nswitch_flapping\t2\t1",
				p.Query(`SELECT finding, extract(evidence, '(\\d+) times'), count() FROM link_health WHERE finding != 'unwatched' GROUP BY ALL ORDER BY ALL`))
			assert.Contains(t, kindsAndNames(t, p), "switch_flapping leaf03")
		})
	}
}

func TestPulledCablesAreNeverADeadSwitch(t *testing.T) {
	watchAsItHappens(t, func(c *simulator.Config, at time.Time) {
		c.Poller = nil
		pull := func(name string, ports ...uint8) {
			for _, number := range ports {
				c.Faults.Outages = append(c.Faults.Outages, simulator.Outage{Port: portAt(c, name, number), From: at})
			}
		}
		pull("leaf01", 9, 10, 11, 12)
		pull("leaf02", 1, 2, 3, 4, 5, 6, 7, 8)
		pull("leaf04", 9)
	}, []time.Duration{5 * time.Second, 10 * time.Second, 15 * time.Second, 21 * time.Second}, func(p *teststack.Pipeline, after time.Duration) {
		found := strings.Fields(p.Query("SELECT finding FROM link_health"))
		assert.NotContains(t, found, "switch_down", "after %s", after)
		if after > 20*time.Second {
			assert.Equal(t, slices.Repeat([]string{"link_down"}, 13), found)
		}
	})
}

// withoutLinks stores a sweep that lacks some links.
func withoutLinks(t *testing.T, p *teststack.Pipeline, lacks func(a, b string) bool) {
	t.Helper()
	now := time.Now()
	_, err := p.Store.ReviseTopology(t.Context(), "f", now, func(stored *topology.Snapshot) (topology.Proposal, error) {
		stored.ValidFrom = now
		for i, link := range stored.Fabric.Links {
			if a, b := stored.Fabric.Node(link.A.Node).Name, stored.Fabric.Node(link.B.Node).Name; lacks(a, b) || lacks(b, a) {
				stored.Fabric.Links[i].MissingSinceMs = now.UnixMilli()
			}
		}
		return topology.Proposal{Snapshot: stored}, nil
	})
	require.NoError(t, err)
}

func TestASwitchThatASweepFindsIsNotDownThoughNobodyPollsIt(t *testing.T) {
	p := teststack.New(t)
	p.Load("f", teststack.SmallTree.Dump(), "", time.Now().Add(-time.Hour))
	withoutLinks(t, p, func(a, b string) bool {
		return a == "cn0001 mlx5_0" || a == "leaf04" || a == "leaf02" && b == "spine01"
	})
	assert.ElementsMatch(t, []string{"switch_down leaf04", "link_missing leaf01", "link_missing spine01", "link_missing spine01"}, watchedFindings(t, p))
	for _, f := range findings(t, p) {
		assert.NotContains(t, f.NextStep, `accept"`, "to accept all would end the finding about the switch")
	}
}

func TestOneBadCableIsOneFindingAndAMuteHidesOnlyItsKind(t *testing.T) {
	var near topology.Port
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		near = portAt(c, "leaf01", 1)
		rise := func(port topology.Port, counter schema.ErrorCounter, count float64) {
			c.Faults.Errors = append(c.Faults.Errors, simulator.Errors{
				Port: port, Counter: counter, From: now.Add(-10 * time.Minute), Until: now.Add(-5 * time.Minute), PerSecond: (count + 0.5) / 300,
			})
		}
		rise(near, schema.SymbolErrorCounter, 900)
		rise(near, schema.LinkErrorRecoveryCounter, 12)
		rise(near, schema.PortRcvErrors, 300)
		rise(near, schema.PortXmitDiscards, 500)
		rise(portAt(c, "cn0001 mlx5_0", 1), schema.PortRcvErrors, 40)
		rise(portAt(c, "leaf01", 2), schema.PortRcvErrors, 50)
	})
	const cableSQL = "SELECT finding, severity, muted, kinds FROM link_health WHERE port = 1 AND finding != 'discards' ORDER BY muted"
	assert.ElementsMatch(t, []string{"symbol_errors leaf01", "discards leaf01", "receive_errors leaf01"}, kindsAndNames(t, p))
	assert.Equal(t, "symbol_errors\tcritical\tfalse\t"+`["symbol_errors","link_recoveries","receive_errors"]`, p.Query(cableSQL))
	assert.Regexp(t, `^900 symbol errors .*\. LinkErrorRecoveryCounter rose by 12 in an hour\. PortRcvErrors rose by 300 in an hour\. At the other end: PortRcvErrors rose by 40 in an hour$`,
		findings(t, p)[0].Evidence)

	require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{Fabric: "f", GUID: near.Node.String(), Port: 1, Finding: "symbol_errors", Until: time.Now().Add(time.Hour), Reason: "known"}}))
	require.NoError(t, p.Store.SetThreshold(t.Context(), "LinkErrorRecoveryCounter", new(13.0)))
	assert.Equal(t, "receive_errors\twarning\tfalse\t"+`["receive_errors"]`+"\nsymbol_errors\tcritical\ttrue\t"+`["symbol_errors"]`, p.Query(cableSQL))
}

func TestACableThatFlapsAndThenStaysDownIsOneFinding(t *testing.T) {
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		flap(c, portAt(c, "leaf01", 9), now.Add(-20*time.Minute), 3)
		c.Faults.Outages = append(c.Faults.Outages, simulator.Outage{Port: portAt(c, "leaf01", 9), From: now.Add(-5 * time.Minute)})
	})
	found := findings(t, p)
	require.Len(t, found, 1)
	assert.Equal(t, []string{"link_flapping", "link_down"}, found[0].Kinds)
	assert.Regexp(t, `^The link went down [34] times in an hour\. The link is down$`, found[0].Evidence)
}

func TestCongestionIsJudgedByTheLinksOwnTick(t *testing.T) {
	// By ibdiagnet's manual. At 4 ns a tick, 2% would read as 25% and 50%.
	for rate, tickNs := range map[string]float64{"4xHDR": 0.32, "4xNDR": 0.16} {
		t.Run(rate, func(t *testing.T) {
			tree := teststack.SmallTree
			tree.Rate = rate
			p := untilNow(t, tree.Dump(), func(c *simulator.Config, _ time.Time) {
				c.SteadyUtilization, c.Faults.Waits = 0.5, map[topology.Port]float64{}
				for _, link := range c.Fabric.Links {
					c.Faults.Waits[link.A.Port], c.Faults.Waits[link.B.Port] = 0.02*1e9/tickNs, 0.02*1e9/tickNs
				}
				c.Faults.Waits[portAt(c, "leaf02", 1)] = 0.15 * 1e9 / tickNs
			})
			require.Equal(t, []string{"congestion leaf02"}, kindsAndNames(t, p))
			assert.Contains(t, findings(t, p)[0].Evidence, " 15% of 10 minutes")
		})
	}
}

func TestWaitsCountOnlyForTheTimeInWhichTheyWereRead(t *testing.T) {
	var port topology.Port
	p := untilNow(t, teststack.SmallTree.Dump(), func(c *simulator.Config, _ time.Time) { port = portAt(c, "leaf02", 1) })
	// The port waits in none of four minutes. Then it waits all the time, and its counter is full after 30 seconds.
	full := p.Query("SELECT toUnixTimestamp(max(time)) - 180 FROM rollup_minutes")
	p.EditMinutes(fmt.Sprintf(`ALTER TABLE rollup_minutes UPDATE
		wait_ms = multiIf(time = %[1]s, 30000, time BETWEEN %[1]s - 240 AND %[1]s, 60000, 0),
		timed_wait_ms = multiIf(time = %[1]s, 30000, time BETWEEN %[1]s - 240 AND %[1]s, 60000, 0),
		waited_ns = if(time = %[1]s, 30000000000, 0), xmit_wait_ticks = if(time = %[1]s, 93750000000, 0)
		WHERE source = 'poller_tx' AND %[2]s SETTINGS mutations_sync = 1`, full, sentBy(port)))
	require.Equal(t, []string{"congestion leaf02"}, kindsAndNames(t, p))
	assert.Contains(t, findings(t, p)[0].Evidence, " 11% of 5 minutes (347222222 ticks a second)")
}

func TestOKSaysWhatWasNotSeen(t *testing.T) {
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		c.Poller, c.SwitchesOnly = nil, true
		for _, node := range c.Fabric.Nodes {
			c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: node.GUID, From: now.Add(-10 * time.Minute), Until: now.Add(time.Hour)})
		}
	})
	require.NoError(t, p.Store.SetThreshold(t.Context(), "silent_seconds", new(3600.0)))
	require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{Fabric: "f", Finding: "unwatched", Until: time.Now().Add(time.Hour), Reason: "no agents"}}))
	report, err := health.Examine(t.Context(), p.Store, "f")
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, report.Write(&text))
	assert.Regexp(t, `^OK: 1 muted\n\nNot seen in fabric f: anything at 64 link ends that nobody hears from, such as cn0001 mlx5_0 \[1\]\.\n`+
		`Not seen in fabric f: waits and MTUs at 192 link ends that only an sFlow agent watches\.\n`+
		`Not seen in fabric f: the raw error rate, which shows a failing cable first, at 192 link ends where none was measured lately, such as leaf01 \[10\]\.\n`+
		`Not seen in fabric f: heat and light at 192 link ends whose cable was not read lately, as "poll --physical" does\.\n`+
		`Not seen in fabric f: the last \d+ min, in which no port was heard from\.\n$`, text.String())
}
