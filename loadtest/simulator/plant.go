package simulator

import (
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// Planted is a fault, under the name of the finding that it should cause, and a port on its link.
type Planted struct {
	Finding string
	Port    topology.Port
}

// planter hands out links so that no two faults meet on one.
type planter struct {
	fabric  *topology.Fabric
	free    []topology.Link
	faults  *Faults
	now     time.Time
	planted []Planted
}

// Plant adds one fault of each kind, as far as the fabric has room, such that all show at a time.
// Congestion and MTUs show only to a poller.
func (f *Faults) Plant(fabric *topology.Fabric, now time.Time) []Planted {
	return f.plant(fabric, now).planted
}

// PlantWithPhysical is Plant, and adds faults that only a Physical with Registers shows. One is a cable
// that has been decaying for most of an hour, and has its first symbol error a quarter of an hour later.
func (f *Faults) PlantWithPhysical(fabric *topology.Fabric, now time.Time) []Planted {
	p := f.plant(fabric, now)
	p.free = slices.DeleteFunc(p.free, func(link topology.Link) bool { return chips[link.Rate.Speed].nm == 0 })
	p.on(topology.HostLink, "error_rate_high", func(port, _ topology.Port) {
		f.Decays = append(f.Decays, Decay{Port: port, From: p.ago(55), Start: 1e-7, Worst: 4e-4, TenfoldEvery: 20 * time.Minute})
	})
	p.on(topology.SwitchLink, "module_hot", func(port, _ topology.Port) { f.ModuleCelsius = map[topology.Port]float64{port: 83} })
	p.on(topology.SwitchLink, "low_light", func(port, _ topology.Port) { f.ReceivedMilliwatts = map[topology.Port]float64{port: 0.06} })
	p.on(topology.SwitchLink, "fan_failed", func(port, _ topology.Port) { f.FailedFans = append(f.FailedFans, port.Node) })
	return p.planted
}

func (f *Faults) plant(fabric *topology.Fabric, now time.Time) *planter {
	f.Loads, f.Rates = map[topology.Port]float64{}, map[topology.Port]topology.Rate{}
	f.Waits, f.MTUs = map[topology.Port]float64{}, map[topology.Port]uint16{}
	p := &planter{fabric: fabric, free: slices.Clone(fabric.Links), faults: f, now: now}
	p.plantOnSwitches()
	p.plantOnLinks()
	p.plantErrors()
	return p
}

func (p *planter) ago(minutes time.Duration) time.Time { return p.now.Add(-minutes * time.Minute) }

// take removes the free links that match, and returns their ports at the ends that match.
func (p *planter) take(matches func(near, far topology.Port) bool) (ports []topology.Port) {
	p.free = slices.DeleteFunc(p.free, func(link topology.Link) bool {
		for _, ends := range link.Directions() {
			if matches(ends[0], ends[1]) {
				ports = append(ports, ends[0])
				return true
			}
		}
		return false
	})
	return ports
}

// on plants a fault on the last free link of a kind, given from the end with the higher tier.
func (p *planter) on(kind topology.LinkKind, finding string, plant func(near, far topology.Port)) {
	for i, link := range slices.Backward(p.free) {
		if near, far := link.A.Port, link.B.Port; link.Kind == kind && link.Rate.CapacityBps() > 0 {
			if p.fabric.Node(near.Node).Tier < p.fabric.Node(far.Node).Tier {
				near, far = far, near
			}
			p.free, p.planted = slices.Delete(p.free, i, i+1), append(p.planted, Planted{finding, near})
			plant(near, far)
			return
		}
	}
}

// plantOnSwitches needs a fabric that is large enough to spare one.
func (p *planter) plantOnSwitches() {
	const largeEnough = 10
	if p.fabric.Count().Switches < largeEnough {
		return
	}
	p.on(topology.SwitchLink, "switch_down", func(near, _ topology.Port) {
		p.faults.PowerOffs = append(p.faults.PowerOffs, PowerOff{Node: near.Node, From: p.ago(6)})
		p.take(func(port, _ topology.Port) bool { return port.Node == near.Node })
	})
	for _, hot := range []int{1, 2} {
		p.on(topology.SwitchLink, "uneven_uplinks", func(above, leaf topology.Port) {
			p.faults.Loads[leaf] = 0.9
			parallel := p.take(func(near, far topology.Port) bool { return near.Node == leaf.Node && far.Node == above.Node })
			others := p.take(func(near, far topology.Port) bool {
				return near.Node == leaf.Node && p.fabric.Node(far.Node).Kind == topology.Switch
			})
			for _, port := range slices.Concat(parallel, others) {
				p.faults.Loads[port] = 0.05
			}
			if len(parallel) > 0 && hot == 1 {
				p.planted[len(p.planted)-1].Finding = "uneven_segment"
			} else if len(parallel) > 0 {
				p.faults.Loads[parallel[0]] = 0.5
			}
		})
	}
}

func (p *planter) plantOnLinks() {
	f := p.faults
	p.on(topology.SwitchLink, "link_down", func(port, _ topology.Port) { f.Outages = append(f.Outages, Outage{Port: port, From: p.ago(8)}) })
	p.on(topology.HostLink, "link_not_active", func(port, _ topology.Port) {
		f.Outages = append(f.Outages, Outage{Port: port, From: p.ago(9), State: schema.Init})
	})
	p.on(topology.HostLink, "link_flapping", func(port, _ topology.Port) {
		for _, minutes := range []time.Duration{19, 14, 7} {
			f.Outages = append(f.Outages, Outage{Port: port, From: p.ago(minutes), Until: p.ago(minutes).Add(5 * time.Second)})
		}
	})
	p.on(topology.HostLink, "host_rebooted", func(_, adapter topology.Port) {
		f.PowerOffs = append(f.PowerOffs, PowerOff{Node: adapter.Node, From: p.ago(18), Until: p.ago(15)})
	})
	p.on(topology.HostLink, "silent", func(_, adapter topology.Port) {
		f.Silences = append(f.Silences, Silence{Node: adapter.Node, From: p.ago(12), Until: orNever(time.Time{})})
	})
	p.on(topology.SwitchLink, "degraded", func(port, _ topology.Port) { f.Rates[port] = topology.Rate{Lanes: 1, Speed: p.rateAt(port).Speed} })
	p.on(topology.HostLink, "congestion", func(port, _ topology.Port) {
		f.Waits[port], f.Loads[port] = 0.4*ticksASecond(p.rateAt(port)), 0.55
	})
	p.on(topology.HostLink, "mtu_low", func(port, _ topology.Port) { f.MTUs[port] = 1024 })
}

func (p *planter) rateAt(port topology.Port) topology.Rate {
	return p.fabric.Links[slices.IndexFunc(p.fabric.Links, func(l topology.Link) bool { return l.A.Port == port || l.B.Port == port })].Rate
}

// ticksASecond is how fast PortXmitWait rises at a port that waits all the time. A tick is 8 bytes
// on the whole port from HDR on, and 32 bytes on one lane before that.
func ticksASecond(rate topology.Rate) float64 {
	if schema.SpeedNamed(rate.Speed) >= schema.SpeedNamed("HDR") {
		return float64(rate.CapacityBps()) / 64
	}
	return float64(rate.CapacityBps()) / float64(rate.Lanes) / 256
}

func (p *planter) plantErrors() {
	for _, e := range []struct {
		finding string
		counter schema.ErrorCounter
		count   float64
	}{
		{"symbol_errors", schema.SymbolErrorCounter, 900}, {"link_recoveries", schema.LinkErrorRecoveryCounter, 12},
		{"receive_errors", schema.PortRcvErrors, 300}, {"remote_physical_errors", schema.PortRcvRemotePhysicalErrors, 80},
		{"integrity_errors", schema.LocalLinkIntegrityErrors, 4}, {"buffer_overruns", schema.ExcessiveBufferOverrunErrors, 3},
		{"discards", schema.PortXmitDiscards, 5000}, {"vl15_drops", schema.VL15Dropped, 700},
		{"constraint_violations", schema.PortRcvConstraintErrors, 60},
	} {
		p.on(topology.HostLink, e.finding, func(port, _ topology.Port) {
			p.faults.Errors = append(p.faults.Errors, Errors{Port: port, Counter: e.counter, From: p.ago(15), Until: p.now, PerSecond: e.count / 900})
		})
	}
	p.on(topology.HostLink, "counter_stuck", func(port, _ topology.Port) {
		p.faults.Errors = append(p.faults.Errors, Errors{Port: port, Counter: schema.SymbolErrorCounter, From: p.now.AddDate(0, 0, -7), Until: p.now.AddDate(0, 0, -1), PerSecond: 1})
	})
}
