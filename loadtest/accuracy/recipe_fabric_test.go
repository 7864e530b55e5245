package accuracy_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

const (
	factoryName  = "Quantum Mellanox Technologies"
	recipeLength = 30 * time.Minute
	// recipeSilence is when the third leaf stops reporting. Its uplinks are still measured at the spines, and its hosts' links are not.
	recipeSilence  = 20 * time.Minute
	recipeReadings = 2 * time.Minute
	hdrBps         = 200e9
)

// recipeFabric is half an hour with everything that has made a recipe mislead. All its switches have one name.
type recipeFabric struct {
	*teststack.Scenario
	*teststack.Pipeline
	jobs  *workload
	peers map[topology.Port]topology.Port
	// pulled is down all along, beside the busiest uplink.
	pulled                                    topology.Port
	stuck, erring, lessErring, flaps, waiting topology.Port
	// decaying has more and more raw errors. The cables at swapped trade places halfway.
	decaying topology.Port
	swapped  [2]topology.Port
}

func recipeJobs(c *simulator.Config) *workload {
	w, from, until := newWorkload(), c.TrafficFrom, c.TrafficUntil
	w.run("1", "physics user1", from, until, "cn0001,cn0005", send{"cn0001", "cn0005", 170})
	w.run("2", "physics user2", from, from.Add(510*time.Second), "cn0002,cn0006", send{"cn0002", "cn0006", 20})
	w.run("2", "physics user2", from.Add(800*time.Second), until, "cn0002,cn0006", send{"cn0002", "cn0006", 20})
	w.run("3", "biology user3", from, until, "cn0003", send{storageA, "cn0003", 40})
	w.run("4", "climate user4", from, until, "cn0004,cn0009,cn0010", send{"cn0009", "cn0004", 90}, send{"cn0009", "cn0010", 30})
	w.run("5", "chemistry user5", from, until, "cn0013,cn0014", send{"cn0013", "cn0014", 14})
	w.run("6", "chemistry user6", from, until, "cn0013,cn0014", send{"cn0013", "cn0014", 12})
	return w
}

func playRecipeFabric(t *testing.T) *recipeFabric {
	t.Helper()
	f := &recipeFabric{Pipeline: running(t), peers: map[topology.Port]topology.Port{}}
	f.Scenario = teststack.NewScenario(t, recipeLength, func(c *simulator.Config) {
		f.jobs = recipeJobs(c)
		c.Poll, c.SwitchesOnly, c.Transfers, c.Sampling.AtSwitches = 10*time.Second, true, f.jobs.transfers, 1e6
	})
	for _, link := range f.Config.Fabric.Links {
		f.peers[link.A.Port], f.peers[link.B.Port] = link.B.Port, link.A.Port
	}
	f.addFaults()
	f.Simulator = simulator.New(f.Config)
	polled := f.Config
	polled.Poller, polled.Sampling = &simulator.Poller{Fabric: "f", ID: 1}, simulator.Sampling{}
	polled.Physical = &simulator.Physical{Every: recipeReadings, Registers: true}

	f.Dump = regexp.MustCompile(`MF0;\w+:MQM8700/U1`).ReplaceAllString(f.Dump, factoryName)
	loadLabelled(f.Pipeline, f.Scenario)
	f.Send("f", f.Simulator, f.End)
	f.Send("f", simulator.New(polled), f.End)
	f.AwaitStored()
	f.Load("f", strings.ReplaceAll(f.Dump, "cn0012", "gpu0012"), "", f.End.Add(-time.Minute))
	// One switch is upgraded after its last reading, and then loses the reply with its version.
	for i, firmware := range []string{"27.2014.2000", ""} {
		f.Query(fmt.Sprintf("INSERT INTO sensor_readings (fabric, time, guid, part, firmware) VALUES ('f', toDateTime(%d), '%s', 'SWITCH-1U', '%s')",
			f.End.Unix()+int64(1+i), f.decaying.Node, firmware))
	}
	plantHistory(f.Pipeline, "f", f.End, [2]topology.Port{f.flaps, f.peers[f.flaps]}, [2]topology.Port{f.erring, f.peers[f.erring]}, [2]topology.Port{f.waiting, f.peers[f.waiting]})
	f.LoadJobs(f.jobs.sacct)
	f.Attribute("f", f.At(0), f.End)
	return f
}

func (f *recipeFabric) addFaults() {
	f.stuck, f.erring, f.lessErring, f.flaps, f.waiting = f.facing("cn0007"), f.facing("cn0005"), f.facing("cn0001"), f.facing("cn0008"), f.facing("cn0003")
	busiest := slices.MaxFunc(f.ports(f.isUplink), func(a, b topology.Port) int { return int(f.rate(a, 5) - f.rate(b, 5)) })
	f.pulled = f.ports(func(p topology.Port) bool {
		return p != busiest && p.Node == busiest.Node && f.peers[p].Node == f.peers[busiest].Node
	})[0]
	faults := simulator.Faults{
		Silences: []simulator.Silence{{Node: f.facing("cn0009").Node, From: f.At(recipeSilence), Until: f.End}},
		Outages:  []simulator.Outage{{Port: f.pulled, From: f.At(-time.Hour)}},
		Waits:    map[topology.Port]float64{f.waiting: 0.4 / 0.32e-9},
		Errors: []simulator.Errors{
			{Port: f.stuck, Counter: schema.SymbolErrorCounter, From: f.At(-time.Hour), PerSecond: 1000},
			{Port: f.erring, Counter: schema.SymbolErrorCounter, From: f.At(5 * time.Minute), Until: f.At(15 * time.Minute), PerSecond: 2},
			{Port: f.lessErring, Counter: schema.PortRcvErrors, From: f.At(5 * time.Minute), Until: f.At(10 * time.Minute), PerSecond: 1},
		},
	}
	for _, minute := range []time.Duration{4, 9, 14} {
		faults.Outages = append(faults.Outages, simulator.Outage{Port: f.flaps, From: f.At(minute * time.Minute), Until: f.At(minute*time.Minute + 2*time.Second)})
	}
	f.decaying, f.swapped = f.facing("cn0006"), [2]topology.Port{f.facing("cn0013"), f.facing("cn0015")}
	faults.Decays = []simulator.Decay{{Port: f.decaying, From: f.At(-time.Hour), Start: 1e-7, Worst: 1e-5, TenfoldEvery: 10 * time.Minute}}
	faults.Swaps = []simulator.Swap{{A: f.swapped[0], B: f.swapped[1], At: f.At(recipeLength / 2)}}
	f.Config.Faults = faults
}

func (f *recipeFabric) node(p topology.Port) *topology.Node { return f.Config.Fabric.Node(p.Node) }

// ports returns the sending ports that a condition picks.
func (f *recipeFabric) ports(picks func(topology.Port) bool) (picked []topology.Port) {
	for _, link := range f.Config.Fabric.Links {
		picked = append(picked, link.A.Port, link.B.Port)
	}
	return slices.DeleteFunc(picked, func(p topology.Port) bool { return !picks(p) })
}

// facing returns the switch's port that a host is cabled to.
func (f *recipeFabric) facing(host string) topology.Port {
	return f.ports(func(p topology.Port) bool { return f.node(f.peers[p]).Host == host })[0]
}

func (f *recipeFabric) isUplink(p topology.Port) bool { return f.node(f.peers[p]).Tier == 2 }

func (f *recipeFabric) isPulled(p topology.Port) bool { return p == f.pulled || p == f.peers[f.pulled] }

func (f *recipeFabric) isBetweenSwitches(p topology.Port) bool {
	return (f.isUplink(p) || f.isUplink(f.peers[p])) && !f.isPulled(p)
}

// name is what a recipe must call a port's node.
func (f *recipeFabric) name(p topology.Port) string {
	if f.node(p).Kind == topology.Switch {
		return fmt.Sprintf("%s (%s)", factoryName, p.Node)
	}
	return strings.ReplaceAll(f.node(p).Name, "cn0012", "gpu0012")
}

func (f *recipeFabric) end(p topology.Port) string { return fmt.Sprint(f.name(p), " ", p.Number) }

func (f *recipeFabric) link(p topology.Port) string { return f.end(p) + " " + f.name(f.peers[p]) }

func (f *recipeFabric) segment(p topology.Port) string { return f.name(p) + " " + f.name(f.peers[p]) }

// minutes returns for how many minutes from the start a direction was measured.
func (f *recipeFabric) minutes(p topology.Port) int {
	silent := f.Config.Faults.Silences[0].Node
	switch {
	case f.isPulled(p):
		return 0
	case !f.isBetweenSwitches(p) && (p.Node == silent || f.peers[p].Node == silent):
		return int(recipeSilence.Minutes())
	}
	return int(recipeLength.Minutes())
}

// rate is a direction's true bits a second in a minute.
func (f *recipeFabric) rate(p topology.Port, minute int) float64 {
	from := f.At(time.Duration(minute) * time.Minute)
	return float64(f.Bytes(p, from, from.Add(time.Minute))) * 8 / 60
}

// bytes is what some directions carried while they were measured.
func (f *recipeFabric) bytes(ports ...topology.Port) (sum float64) {
	for _, p := range ports {
		sum += float64(f.Bytes(p, f.At(0), f.At(time.Duration(f.minutes(p))*time.Minute)))
	}
	return sum
}

// percents returns the utilization of some directions together in each minute, and that of the busiest.
func (f *recipeFabric) percents(ports ...topology.Port) (together, busiest []float64) {
	for minute := range int(recipeLength.Minutes()) {
		var each []float64
		for _, p := range ports {
			if minute < f.minutes(p) {
				each = append(each, 100*f.rate(p, minute)/hdrBps)
			}
		}
		together, busiest = append(together, mean(each)), append(busiest, slices.Max(each))
	}
	return together, busiest
}

func mean(values []float64) (result float64) {
	for _, value := range values {
		result += value / float64(len(values))
	}
	return result
}

func p95(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)*95/100] }

func groupPorts(ports []topology.Port, key func(topology.Port) string) map[string][]topology.Port {
	groups := map[string][]topology.Port{}
	for _, p := range ports {
		groups[key(p)] = append(groups[key(p)], p)
	}
	return groups
}
