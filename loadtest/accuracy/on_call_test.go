package accuracy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	findingsloop "github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// Agents report at their own moments, so a dead switch first shows as links that are down. Each round is a new loop's.
func TestTenLeavesThatLosePowerAreTenEpisodesAndOneSummary(t *testing.T) {
	tree := simulator.FatTree{Leaves: 14, Spines: 4, HostsPerLeaf: 2, Cables: 1, Rate: "4xHDR"}
	const dies, returns = 3 * time.Minute, 5 * time.Minute
	s := teststack.NewScenario(t, 8*time.Minute, func(c *simulator.Config) {
		c.Fabric, c.Poll = teststack.Fabric(t, tree.Dump()), 30*time.Second
		for leaf := 1; leaf <= 10; leaf++ {
			c.Faults.PowerOffs = append(c.Faults.PowerOffs, simulator.PowerOff{Node: guidOf(c, fmt.Sprintf("leaf%02d", leaf)), From: c.Start.Add(dies), Until: c.Start.Add(returns)})
		}
	})
	p := running(t)
	p.Load("f", tree.Dump(), s.AgentMap(), s.Config.Start)
	for _, second := range []time.Duration{170, 190, 210, 230, 250, 310, 330, 350, 370} {
		now := s.At(second * time.Second)
		p.Send("f", s.Simulator, now)
		p.AwaitStored()
		p.StopClock(now)
		loop, err := findingsloop.New(findingsloop.DefaultConfig(), p.Store, zap.NewNop(), nil)
		require.NoError(t, err)
		require.NoError(t, loop.Round(t.Context(), now))
	}
	assert.Equal(t, "switch_down\t10\t10\t10", p.Query(fmt.Sprintf(`SELECT finding, count(), uniqExactIf(name, name <= 'leaf10'),
		countIf(opened BETWEEN %[1]d AND %[1]d + 30 AND closed BETWEEN %[2]d AND %[2]d + 50) FROM finding_history WHERE severity > 'info' GROUP BY finding`, s.At(dies).Unix(), s.At(returns).Unix())))
	assert.Equal(t, `[{"event":"opened","finding":"switch_down","count":10}]`+"\n"+`[{"event":"closed","finding":"switch_down","count":10}]`,
		p.Query("SELECT JSONExtractRaw(notice, 'counts') FROM finding_rounds ARRAY JOIN notices AS notice ORDER BY number"))

	p.StopClock(s.At(time.Hour))
	assert.Equal(t, fmt.Sprint(s.At(370*time.Second).Unix(), "\t\\N"), p.Query("SELECT toUnixTimestamp(opened), closed FROM finding_history WHERE finding = 'not_recorded'"))
}

func TestARepairStartsALinksWindowsAgainAndHidesNoLaterFault(t *testing.T) {
	port := func(c *simulator.Config, number uint8) topology.Port {
		return topology.Port{Node: guidOf(c, "leaf01"), Number: number}
	}
	var config *simulator.Config
	var mended time.Time
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		config, mended, c.Physical = c, now.Add(-10*time.Minute), &simulator.Physical{Every: time.Minute, Registers: true}
		// Port 1 is mended, 2 fails again, 3 is left as it is, 4 gets another cable, and 5 flapped.
		for number := uint8(1); number <= 4; number++ {
			c.Faults.Errors = append(c.Faults.Errors, simulator.Errors{Port: port(c, number), Counter: schema.PortRcvErrors, From: now.Add(-20 * time.Minute), Until: mended, PerSecond: 1})
		}
		c.Faults.Errors = append(c.Faults.Errors, simulator.Errors{Port: port(c, 2), Counter: schema.PortRcvErrors, From: now.Add(-5 * time.Minute), Until: now.Add(-4 * time.Minute), PerSecond: 1})
		c.Faults.Swaps = []simulator.Swap{{A: port(c, 4), B: port(c, 8), At: mended}}
		for _, minutes := range []time.Duration{19, 16, 13} {
			c.Faults.Outages = append(c.Faults.Outages, simulator.Outage{Port: port(c, 5), From: now.Add(-minutes * time.Minute), Until: now.Add(-minutes*time.Minute + 5*time.Second)})
		}
	})
	const findingsSQL = "SELECT port, finding, extract(evidence, '\\\\d+') FROM link_health ORDER BY port"
	assert.Equal(t, "1\treceive_errors\t600\n2\treceive_errors\t660\n3\treceive_errors\t600\n5\tlink_flapping\t3", p.Query(findingsSQL))

	var repairs []store.Repair
	for _, number := range []uint8{1, 2, 5} {
		// The repair is recorded at the end that did not see the errors.
		ends := config.Fabric.Between(topology.Place{Nodes: []topology.GUID{port(config, number).Node}, Port: number}, topology.Place{})[0]
		repairs = append(repairs, store.Repair{Fabric: "f", Time: mended, Port: ends[1], Peer: ends[0], Note: "reseated"})
	}
	require.NoError(t, p.Store.StoreRepairs(t.Context(), repairs))
	assert.Equal(t, "2\treceive_errors\t60\n3\treceive_errors\t600", p.Query(findingsSQL))
	assert.Equal(t, "operator\t3\nserial\t2", p.Query("SELECT source, count() FROM link_repairs GROUP BY source ORDER BY source"))

	// A cable takes another's place twice, and the far end is read an hour later each time.
	p.Query(`INSERT INTO cable_stays (fabric, time, since, guid, port, peer_guid, peer_port, serial)
		SELECT 'twice', now() - 86400 * (4 - intDiv(number, 2)) + 3600 * (number % 2) AS seen, seen,
			toString(number % 2), 1, toString(1 - number % 2), 1, ['A', 'B'][1 + intDiv(number, 2) % 2] FROM numbers(8)`)
	assert.Equal(t, "0\tB\n0\tA\n0\tB", p.Query("SELECT guid, splitByChar(' ', note)[3] FROM link_repairs WHERE fabric = 'twice' ORDER BY time"))
}

func TestAdviceHasThePortsOwnLIDAndNumber(t *testing.T) {
	var want []string
	p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, now time.Time) {
		link := c.Fabric.Links[slices.IndexFunc(c.Fabric.Links, func(l topology.Link) bool { return l.Kind == topology.SwitchLink })]
		c.Start, c.Faults.MTUs = now.Add(-2*time.Minute), map[topology.Port]uint16{link.A.Port: 1024}
		want = []string{fmt.Sprintf(`"smpquery portinfo %d %d"`, link.A.LID, link.A.Number), fmt.Sprintf(`"smpquery portinfo %d %d"`, link.B.LID, link.B.Number)}
	})
	assert.Contains(t, p.Query("SELECT next_step FROM link_health"), strings.Join(want, " and "))
}
