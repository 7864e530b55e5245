// Package counters turns cumulative counters into differences. It knows nothing of topology, and
// reads no clock: the same datagrams in the same order always give the same result.
package counters

import (
	"net/netip"
	"time"

	"github.com/ibscope/ibscope/schema"
)

const (
	ifTypeInfiniBand = 199

	// minMemory is how long an idle port is remembered at least. It exceeds the hour by which
	// clocks are commonly wrong, so that one such receiver evicts nobody.
	minMemory = 2 * time.Hour
	// datagramsBetweenSweeps keeps the search for idle ports cheap when record time jumps about.
	datagramsBetweenSweeps = 1024
)

// Settings are all that a Tracker's results depend on besides its input.
type Settings struct {
	// MaxGap is the longest interval that still gives a row.
	MaxGap time.Duration
	// MaxAgents and MaxPorts bound memory. Past one, newcomers are dropped and the rest carry on.
	MaxAgents, MaxPorts int
}

// DefaultSettings are for one Kafka partition.
func DefaultSettings() Settings {
	return Settings{MaxGap: 15 * time.Minute, MaxAgents: 30_000, MaxPorts: 125_000}
}

// Agent is a sub-agent as it was when an interval ended. It is read-only.
type Agent struct {
	schema.Agent
	IP netip.Addr
}

// Interval is what a port did between two samples.
type Interval struct {
	Agent      *Agent
	EndMs      int64
	DurationMs uint32
	IfIndex    uint32
	Traffic    Traffic
	// IfSpeed is in bits a second, or 0 if unknown.
	IfSpeed    uint64
	Known      schema.Known
	InfiniBand bool
}

// StartMs returns when the interval began.
func (i *Interval) StartMs() int64 { return i.EndMs - int64(i.DurationMs) }

// ErrorChange is an error counter that rose or is stuck.
type ErrorChange struct {
	// Interval is an index of Batch.Intervals.
	Interval  int
	Counter   schema.ErrorCounter
	Increase  uint64
	Saturated bool
}

// Batch collects a Tracker's results.
type Batch struct {
	Intervals []Interval
	Errors    []ErrorChange
	Tally     Tally
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { *b = Batch{Intervals: b.Intervals[:0], Errors: b.Errors[:0]} }

// Tracker holds each port's baseline. It is not safe for concurrent use.
type Tracker struct {
	// Settings may be changed between datagrams.
	Settings Settings

	agents              map[agentKey]*agentState
	ports               int
	sweptMs             int64
	datagramsSinceSweep uint32
}

type agentKey struct {
	fabric   string
	address  netip.Addr
	subAgent uint32
}

type agentState struct {
	identity *Agent
	seenMs   int64
	ports    map[uint32]*baseline
}

type baseline struct {
	clock   clock
	traffic trafficReading
	errors  errorBaseline
	// former is the baseline before a restart that may have been only a young agent's late sample.
	former *baseline
}

// advance is clock.advance, but lets the sample after a doubtful restart take that restart back.
func (b *baseline) advance(now stamp, maxGapMs int64) (int64, Outcome) {
	if b.former != nil && abs(b.former.clock.last.to(now).delay()) < abs(b.clock.last.to(now).delay()) {
		*b = *b.former
	}
	before := b.clock
	duration, outcome := b.clock.advance(now, maxGapMs)
	switch {
	case outcome == Duplicate || outcome == Late:
	case outcome != Restart || !before.last.to(now).couldBeLate(maxGapMs):
		b.former = nil
	case b.former == nil:
		b.former = &baseline{clock: before, traffic: b.traffic, errors: b.errors}
	}
	return duration, outcome
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker(settings Settings) *Tracker {
	return &Tracker{Settings: settings, agents: map[agentKey]*agentState{}}
}

// Ports returns how many ports have a baseline.
func (t *Tracker) Ports() int { return t.ports }

// Observe adds what a checked datagram shows to batch. It keeps no reference to the samples.
func (t *Tracker) Observe(d *schema.Datagram, batch *Batch) {
	t.sweep(d.ReceivedUnixMs)
	key := agentKey{d.Fabric, d.Address(), d.SubAgent}
	agent := t.agents[key]
	if agent == nil {
		if len(t.agents) >= t.Settings.MaxAgents {
			batch.Tally[TooManyAgents] += uint64(len(d.Counters))
			return
		}
		agent = t.addAgent(key, d.HostName)
	}
	agent.seenMs = d.ReceivedUnixMs
	if d.HostName != "" && d.HostName != agent.identity.HostName {
		agent.identity = newAgent(key, d.HostName)
	}
	for _, sample := range d.Counters {
		batch.Tally[t.observePort(agent, stamp{d.ReceivedUnixMs, d.UptimeMs, sample.Sequence}, sample, batch)]++
	}
}

func newAgent(key agentKey, hostName string) *Agent {
	return &Agent{schema.Agent{Fabric: key.fabric, Address: key.address.String(), SubAgent: key.subAgent, HostName: hostName}, key.address}
}

func (t *Tracker) addAgent(key agentKey, hostName string) *agentState {
	agent := &agentState{identity: newAgent(key, hostName), ports: map[uint32]*baseline{}}
	t.agents[key] = agent
	return agent
}

func (t *Tracker) observePort(agent *agentState, now stamp, sample *schema.CounterSample, batch *Batch) Outcome {
	reading := readTraffic(sample)
	port := agent.ports[sample.Ifindex]
	if port == nil {
		if t.ports >= t.Settings.MaxPorts {
			return TooManyPorts
		}
		port = &baseline{clock: clock{last: now, endMs: now.receivedMs}, traffic: reading}
		port.errors.set(sample)
		agent.ports[sample.Ifindex] = port
		t.ports++
		return FirstSample
	}

	duration, outcome := port.advance(now, t.Settings.MaxGap.Milliseconds())
	if outcome == Duplicate || outcome == Late {
		return outcome
	}
	traffic, known, rising := reading.since(&port.traffic)
	port.traffic = reading
	if outcome == Row && !rising {
		outcome = CounterDecrease
		port.clock.anchor()
	}
	if outcome != Row {
		port.errors.set(sample)
		return outcome
	}
	batch.Intervals = append(batch.Intervals, Interval{
		Agent: agent.identity, IfIndex: sample.Ifindex,
		EndMs: port.clock.endMs, DurationMs: uint32(duration),
		Traffic: traffic, Known: known, IfSpeed: sample.IfSpeed,
		InfiniBand: sample.HasInfiniband || sample.IfType == ifTypeInfiniBand,
	})
	port.errors.advance(sample, batch)
	return Row
}

// sweep now and then forgets idle ports, by record time. One that never gave a row, as a made-up
// agent's does not, goes as soon as its baseline is of no use.
func (t *Tracker) sweep(nowMs int64) {
	maxGapMs := t.Settings.MaxGap.Milliseconds()
	t.datagramsSinceSweep = min(t.datagramsSinceSweep+1, datagramsBetweenSweeps)
	if t.datagramsSinceSweep < datagramsBetweenSweeps || abs(nowMs-t.sweptMs) < maxGapMs/2 {
		return
	}
	t.sweptMs, t.datagramsSinceSweep = nowMs, 0
	memoryMs := max(minMemory.Milliseconds(), 2*maxGapMs)
	for key, agent := range t.agents {
		for ifIndex, port := range agent.ports {
			idle := abs(nowMs - port.clock.last.receivedMs)
			if idle > memoryMs || idle > maxGapMs && port.clock.periodMs == 0 {
				delete(agent.ports, ifIndex)
				t.ports--
			}
		}
		if len(agent.ports) == 0 && abs(nowMs-agent.seenMs) > maxGapMs {
			delete(t.agents, key)
		}
	}
}
