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
)

// One report covers several fabrics, since link_health is slow to plan.
func TestThePhysicalLayersFindings(t *testing.T) {
	p, now := running(t), time.Now().Truncate(time.Second)
	ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }
	play := func(fabric, rate string, edit func(c *simulator.Config, leaf func(port uint8) topology.Port)) {
		tree := teststack.SmallTree
		tree.Rate = rate
		s := teststack.NewScenario(t, 0, func(c *simulator.Config) {
			*c = simulator.Config{
				Fabric: teststack.Fabric(t, tree.Dump()), Seed: 1, Start: ago(240), Poll: time.Minute, SteadyUtilization: 0.1,
				Poller: &simulator.Poller{Fabric: fabric}, Physical: &simulator.Physical{Every: 5 * time.Minute, Registers: true},
			}
			edit(c, func(port uint8) topology.Port { return topology.Port{Node: guidOf(c, "leaf01"), Number: port} })
		})
		s.Dump, s.End = tree.Dump(), now
		p.Play(fabric, s)
	}
	step := func(port topology.Port, from time.Time, ber float64) simulator.Decay {
		return simulator.Decay{Port: port, From: from, Start: ber, Worst: ber, TenfoldEvery: time.Hour}
	}
	// Ports 1 to 4 of a leaf are copper to hosts, and 5 to 8 are optical.
	type ports = func(uint8) topology.Port
	play("ndr", "4xNDR", func(c *simulator.Config, leaf ports) {
		c.Physical.LostReplies = 0.05
		c.Faults = simulator.Faults{
			Loss: 0.02, Repeat: 0.1,
			Decays: []simulator.Decay{
				step(leaf(1), ago(300), 7e-7), step(leaf(5), ago(300), 2e-6), step(leaf(6), ago(30), 3e-6), step(leaf(8), ago(300), 2e-5),
			},
			Errors:             []simulator.Errors{{Port: leaf(2), Counter: schema.SymbolErrorCounter, From: ago(100), Until: now, PerSecond: 0.1}},
			Outages:            []simulator.Outage{{Port: leaf(3), From: ago(20)}},
			ModuleCelsius:      map[topology.Port]float64{leaf(5): 79, leaf(7): 81},
			ReceivedMilliwatts: map[topology.Port]float64{leaf(5): 0.11, leaf(8): 0.05},
			SwitchCelsius:      map[topology.GUID]float64{guidOf(c, "leaf02"): 106, guidOf(c, "leaf03"): 104},
			FailedFans:         []topology.GUID{guidOf(c, "spine02")},
		}
	})
	play("standard", "4xHDR", func(c *simulator.Config, leaf ports) {
		c.Physical.Registers, c.Faults.FullWaits = false, []topology.Port{{Node: guidOf(c, "cn0007 mlx5_0"), Number: 1}}
		c.Faults.Decays = []simulator.Decay{step(leaf(1), ago(230), 8e-6), step(leaf(2), ago(300), 2e-6)}
	})
	play("blocks", "4xHDR", func(c *simulator.Config, _ ports) { c.Start, c.Physical = ago(5), nil })
	play("blocks-ndr", "4xNDR", func(c *simulator.Config, _ ports) { c.Start, c.Physical = ago(5), nil })
	// The limits allow 36 blocks an hour on HDR, and 7,200 on NDR.
	p.Query(fmt.Sprintf(`INSERT INTO raw_errors (fabric, time, polled, guid, port, counter, increase)
		SELECT fabric, toDateTime(%d), true, guid, port, if(port = 4, 'UnknownBlockCounter', 'PortFECUncorrectableBlockCounter'), [30, 50, 8000, 6][port]
		FROM port_status WHERE fabric LIKE 'blocks%%' AND name = 'leaf01' AND port <= 4`, ago(1).Unix()))
	// One lane is dark, a module measures no light, the dark lanes are not the link's, and a dark lane was read before the link came up.
	p.Query(fmt.Sprintf(`INSERT INTO physical_readings (fabric, time, guid, port, lanes, rx_power_uw, rx_power_low_mw)
		SELECT fabric, if(port = 8, since - 60, toDateTime(%d)), guid, port, 4, [[900, 0, 900, 900], [0, 0, 0, 0], [900, 900, 900, 900, 0, 0], [900, 0, 900, 900]][port - 4], 0.1
		FROM port_status WHERE fabric = 'blocks' AND name = 'leaf02' AND port > 4 AND kind != ''`, now.Unix()))
	require.NoError(t, p.Store.SetThreshold(t.Context(), "UnknownBlockCounter", new(5.0)))
	p.StopClock(now)

	report, err := health.Examine(t.Context(), p.Store, "")
	require.NoError(t, err)
	evidence := map[string]string{}
	for _, f := range report.Findings {
		evidence[fmt.Sprint(f.Fabric, " ", f.Name, " ", f.Port, " ", f.Severity, " ", f.Kinds)] = f.Evidence
		assert.WithinRange(t, *f.Since, ago(126), now, f.Kind)
	}
	const serial = `\. The serial number at the first end is SIM\w+$`
	for finding, pattern := range map[string]string{
		"ndr leaf01 1 warning [error_rate_high]":                `^The raw bit error rate is 7(\.\d)?e-7, and NVIDIA's limit is 5e-7` + serial,
		"ndr leaf01 2 critical [symbol_errors error_rate_high]": `The symbol bit error rate of the last 125 minutes is \d(\.\d)?e-13, and NVIDIA's limit is 5e-15`,
		"ndr leaf01 3 warning [link_down]":                      `The port blames lost FEC synchronization at this end` + serial,
		"ndr leaf01 6 warning [error_rate_rising]":              `^The raw bit error rate has risen to 3(\.\d)?e-6 from a usual \d(\.\d)?e-(8|9|10)`,
		"ndr leaf01 7 critical [module_hot]":                    `^The module is at 81 °C, and its own alarm limit is 80 °C` + serial,
		"ndr leaf01 8 critical [error_rate_high low_light]":     `limit is 5e-6\. A lane receives 0.05 mW of light, and the limit is 0.1 mW`,
		"ndr leaf02 0 critical [switch_hot]":                    `^The switch's chip is at 106 °C, and its limit is 105 °C$`,
		"ndr spine02 0 warning [fan_failed]":                    `^The switch says that fan 3 is too slow$`,
		"standard leaf01 1 warning [error_rate_high]":           `^The raw bit error rate before its counter filled was about 8(\.\d)?e-6`,
		"blocks leaf02 5 warning [low_light]":                   `^A lane receives 0 mW of light`,
		"blocks leaf01 2 warning [block_errors]":                `rose by 50 in an hour, where the limit on its rate allows 36$`,
		"blocks leaf01 3 warning [block_errors]":                `rose by 8000`,
		"blocks leaf01 4 warning [block_errors]":                `^UnknownBlockCounter rose by 6 in an hour$`,
		"blocks-ndr leaf01 3 warning [block_errors]":            `allows 7200$`,
		"blocks-ndr leaf01 4 warning [block_errors]":            `rose by 6`,
	} {
		assert.Regexp(t, pattern, evidence[finding], finding)
		delete(evidence, finding)
	}
	assert.Empty(t, evidence, "nothing else was planted")

	assert.Contains(t, report.NotSeen, health.BlindSpot{
		Fabric: "standard", What: "congestion at 1 link end whose PortXmitWait is full, absent or not yet read twice, such as cn0007 mlx5_0 [1]",
	})
	assert.Contains(t, report.NotSeen, health.BlindSpot{Fabric: "blocks", What: "the temperature or the fans of 6 switches that did not give them lately, such as leaf01"})
	assert.NotContains(t, fmt.Sprint(report.NotSeen), "{ndr the temperature")
	var unseen []string
	for _, spot := range report.NotSeen {
		if strings.Contains(spot.What, "error rate") || strings.Contains(spot.What, "heat") {
			what, _, _ := strings.Cut(spot.What, " link end")
			unseen = append(unseen, spot.Fabric+": "+what)
		}
	}
	const unmeasured = ": the raw error rate, which shows a failing cable first, at 64"
	assert.Equal(t, []string{
		"blocks" + unmeasured, "blocks: heat and light at 60", "blocks-ndr" + unmeasured, "blocks-ndr: heat and light at 64",
		"standard: the raw error rate at 2", "standard: heat and light at 64",
	}, unseen)

	p.Query(fmt.Sprintf(`INSERT INTO repair_log (fabric, time, guid, port, peer_guid, peer_port)
		SELECT fabric, toDateTime(%d), guid, port, guid, port FROM port_status WHERE fabric IN ('ndr', 'standard') AND name = 'leaf01'`, now.Unix()))
	assert.Equal(t, "ndr\t3\tlink_down\nndr\t7\tmodule_hot\nndr\t8\tlow_light",
		p.Query("SELECT fabric, port, arrayStringConcat(kinds, ' ') FROM link_health WHERE fabric IN ('ndr', 'standard') AND name = 'leaf01' ORDER BY port"),
		"a repair starts the error rates again, but cools and brightens nothing")
}

func TestTheDemosDecayingCableIsFlaggedBeforeItsFirstSymbolError(t *testing.T) {
	p := teststack.New(t)
	source := p.StoreDemo(nil).Simulator()
	now := time.Now()
	p.StopClock(now)
	found, err := health.Findings(t.Context(), p.Store, "demo")
	require.NoError(t, err)
	i := slices.IndexFunc(found, func(f health.Finding) bool { return f.Kind == "error_rate_high" })
	require.GreaterOrEqual(t, i, 0, found)
	cable := found[i]
	assert.Equal(t, "critical", cable.Severity)
	assert.Less(t, cable.Since.Add(5*time.Minute), now)

	node, _ := topology.ParseGUID(cable.GUID)
	port := topology.Port{Node: node, Number: cable.Port}
	assert.Contains(t, cable.Evidence, source.Serial(port, now))
	assert.Zero(t, source.SymbolErrors(port, now.AddDate(0, 0, -1), now))
	assert.Positive(t, source.SymbolErrors(port, now, now.Add(30*time.Minute)))
	assert.Equal(t, "0", p.Query(fmt.Sprintf("SELECT count() FROM port_errors WHERE guid = '%s' AND port = %d", node, port.Number)))
}

func TestAnEarlierStretchWithALongerPeriodDoesNotHideASilence(t *testing.T) {
	p := teststack.New(t)
	p.Query(`INSERT INTO port_states (fabric, guid, port, polled, since, time, period_ms, state) VALUES
		('f', 'silent', 1, true, now() - 600, now() - 600, 300000, 4), ('f', 'silent', 1, true, now() - 590, now() - 240, 10000, 1),
		('f', 'agent', 1, false, now() - 600, now() - 300, 300000, 4), ('f', 'agent', 1, true, now() - 590, now() - 240, 10000, 1)`)
	assert.Equal(t, "agent\tagent", p.Query("SELECT guid, measured_by FROM port_status WHERE watch = 'watched'"))
}
