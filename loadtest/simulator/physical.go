package simulator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// Physical has a Poller read the physical layer too.
type Physical struct {
	Every time.Duration
	// Registers reads all that "poll --physical" does. Without it there is only the counter of corrected symbols.
	Registers bool
	// LostReplies is each register's chance to be absent from a sample.
	LostReplies float64
}

// Swap has the cables at two ports trade places, without a link going down.
type Swap struct {
	A, B topology.Port
	At   time.Time
}

const physicalPerDatagram = 3

// readPhysical returns a node's physical records, if a period has begun since its last poll. Nodes take turns.
func (s *Simulator) readPhysical(a *agent, lastPoll, now time.Time) (payloads [][]byte) {
	physical, poller := s.config.Physical, s.config.Poller
	if physical == nil || poller == nil {
		return nil
	}
	turn := s.config.Start.Add(time.Duration(float64(physical.Every) * float64(a.phase) / float64(s.config.Poll)))
	if now.Before(turn) || !lastPoll.Before(turn) && lastPoll.Sub(turn)/physical.Every == now.Sub(turn)/physical.Every {
		return nil
	}
	readMs := now.Add(poller.Skew).UnixMilli()
	for ports := range slices.Chunk(a.ports, physicalPerDatagram) {
		a.datagrams++
		d := &schema.Datagram{
			Agent: schema.NodeAddress(uint64(a.node.GUID)).AsSlice(), SubAgent: poller.ID, Sequence: a.datagrams, UptimeMs: uint32(now.Sub(a.boot).Milliseconds()),
			Fabric: poller.Fabric, NodeGuid: uint64(a.node.GUID), SweepMs: uint32(s.config.Poll.Milliseconds()),
		}
		for _, port := range ports {
			if sample := s.physicalSample(port, now); sample != nil {
				sample.ReadUnixMs, d.Physical = readMs, append(d.Physical, sample)
			}
		}
		if physical.Registers && a.node.Kind == topology.Switch && ports[0] == a.ports[0] {
			d.Sensors = s.sensors(a, now)
			d.Sensors.ReadUnixMs = readMs
		}
		if !d.IsEmpty() {
			payloads = append(payloads, sflow.Append(nil, d))
		}
	}
	return payloads
}

func (s *Simulator) physicalSample(port *agentPort, now time.Time) *schema.PhysicalSample {
	d, physical := port.out, s.config.Physical
	rate, sample := d.rateAt(now), &schema.PhysicalSample{Port: uint32(port.out.from.Number)}
	answers := func() bool { return physical.Registers && s.replies.Float64() >= physical.LostReplies }
	if answers() {
		sample.Cable = s.cable(d, now)
	}
	if answers() {
		sample.LinkDown = &schema.LinkDownCause{}
		if d.timesDowned(time.Time{}, now) > 0 {
			const thisEnd, lostFECSync = 1, 5
			sample.LinkDown.Blame, sample.LinkDown.LocalReason = thisEnd, lostFECSync
		}
	}
	chip, isModern := chips[rate.Speed]
	if !isModern || d.stateAt(now) == schema.Down {
		if !physical.Registers {
			return nil
		}
		return sample
	}
	// The counters were cleared a while before the run. The registers are cleared again when the link trains.
	cleared := latest(s.config.Start.Add(-10*time.Minute), port.errorsClearedAt)
	corrected := s.RawErrors(d.from, cleared, now)
	sample.Lanes, sample.Speed = uint32(rate.Lanes), rate.Speed
	sample.Counts = &schema.BitCounts{CorrectedSymbols: new(min(corrected, math.MaxUint32)), CorrectedSymbolsStuck: corrected >= math.MaxUint32}
	if !answers() {
		return sample
	}
	cleared = latest(cleared, d.trainedAt(now))
	bits, raw, counts := d.signalBps()*now.Sub(cleared).Seconds(), s.RawErrors(d.from, cleared, now), sample.Counts
	symbols := s.SymbolErrors(d.from, cleared, now)
	counts.MsSinceClear, counts.ReceivedBits, counts.RawErrors = new(uint64(now.Sub(cleared).Milliseconds())), new(uint64(bits)), &raw
	counts.EffectiveErrors, counts.SymbolErrors = new(symbols+uint64(bits*s.signalAt(d).effectiveBER)), &symbols
	sample.FecMode, sample.ChipNm, sample.FecHistogram = &chip.fecMode, chip.nm, histogram(bits, raw)
	return sample
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// trainedAt returns when the link last came up, or the zero time.
func (c *condition) trainedAt(now time.Time) (at time.Time) {
	for _, outage := range c.outages {
		if !outage.Until.After(now) {
			at = latest(at, outage.Until)
		}
	}
	for _, r := range c.retrainings {
		if !r.At.After(now) {
			at = latest(at, r.At)
		}
	}
	return at
}

// histogram has each bin a twentieth of the one before, as bursts of errors give.
func histogram(bits float64, raw uint64) []uint64 {
	const codewordBits, ratio = 5440, 0.05
	bins := make([]uint64, 16)
	bins[0] = uint64(bits / codewordBits)
	for n, count := 1, float64(raw)*(1-ratio)*(1-ratio); n < len(bins); n, count = n+1, count*ratio {
		bins[n] = uint64(count)
		bins[0] -= min(bins[0], bins[n])
	}
	return bins
}

// diceOf gives the same numbers for a port, or for a node as its port 0, whenever it is asked.
func (s *Simulator) diceOf(port topology.Port) *rand.Rand {
	return rand.New(rand.NewPCG(s.config.Seed<<8|uint64(port.Number), uint64(port.Node)*0x9e3779b97f4a7c15))
}

// Serial returns the serial number of the cable that is in a port at a time.
func (s *Simulator) Serial(port topology.Port, at time.Time) string {
	d := s.network.byPort[port]
	for _, swap := range slices.Backward(s.config.Faults.Swaps) {
		switch a, b := s.network.byPort[swap.A], s.network.byPort[swap.B]; {
		case at.Before(swap.At):
		case d.condition == a.condition:
			d = b
		case d.condition == b.condition:
			d = a
		}
	}
	return fmt.Sprintf("SIM%010X", (s.diceOf(d.from).Uint64()^s.diceOf(d.to).Uint64())>>24)
}

// cable is copper to a host, and optical between switches.
func (s *Simulator) cable(d *direction, now time.Time) *schema.Cable {
	cable := &schema.Cable{
		Medium: schema.Cable_PASSIVE_COPPER, Vendor: "Simulated", Part: "COPPER-2M", Serial: s.Serial(d.from, now), Revision: "A1", LengthM: new(float32(2)),
	}
	if s.config.Fabric.Node(d.from.Node).Kind != topology.Switch || s.config.Fabric.Node(d.to.Node).Kind != topology.Switch {
		return cable
	}
	dice, faults := s.diceOf(d.from), &s.config.Faults
	cable.Medium, cable.Part, cable.Firmware, cable.LengthM = schema.Cable_ACTIVE_CABLE, "OPTICAL-20M", "38.100.121", new(float32(20))
	cable.TemperatureHighC, cable.RxPowerLowMw, cable.TxPowerLowMw = new(float32(80)), new(float32(0.1)), new(float32(0.2))
	celsius := 42 + 16*dice.Float64() + s.replies.Float64()
	if hot, isHot := faults.ModuleCelsius[d.from]; isHot {
		celsius = hot
	}
	cable.TemperatureC, cable.VoltageV = new(float32(math.Round(celsius*256)/256)), new(float32(3.3))
	for range max(1, d.enabled.Lanes) {
		cable.RxPowerMw = append(cable.RxPowerMw, float32(0.7+0.5*dice.Float64()+0.01*s.replies.Float64()))
		cable.TxPowerMw = append(cable.TxPowerMw, float32(1+0.3*dice.Float64()+0.01*s.replies.Float64()))
	}
	if dim, isDim := faults.ReceivedMilliwatts[d.from]; isDim {
		cable.RxPowerMw[0] = float32(dim)
	}
	if d.stateAt(now) == schema.Down {
		clear(cable.RxPowerMw)
	}
	return cable
}

func (s *Simulator) sensors(a *agent, now time.Time) *schema.SensorSample {
	dice, faults := s.diceOf(topology.Port{Node: a.node.GUID}), &s.config.Faults
	celsius := 50 + 15*dice.Float64() + s.replies.Float64()
	if hot, isHot := faults.SwitchCelsius[a.node.GUID]; isHot {
		celsius = hot
	}
	sample := &schema.SensorSample{
		TemperatureC: new(float32(math.Round(celsius*8) / 8)), TemperatureHighC: new(float32(105)), UptimeS: new(uint32(now.Sub(a.boot).Seconds())),
		Firmware: "27.2012.1010", Serial: fmt.Sprintf("SIM%08X", dice.Uint32()), Part: "SWITCH-1U", Product: "Simulated switch",
	}
	for index := range uint32(6) {
		sample.Fans = append(sample.Fans, &schema.Fan{Index: index + 1, Rpm: 7000 + s.replies.Uint32N(300)})
	}
	if slices.Contains(faults.FailedFans, a.node.GUID) {
		sample.Fans[2].Rpm, sample.Fans[2].TooSlow = 0, true
	}
	return sample
}
