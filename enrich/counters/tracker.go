// Package counters turns cumulative counters into differences. It knows nothing of topology, and
// reads no clock: the same datagrams in the same order always give the same result.
package counters

import (
	"cmp"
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
	// FirstRelease gives the rows of the first release, which believed every rise of a counter, did not take
	// a link's rate from the poller, and kept no record of outages in the rollups. It is for finishing a batch that such a worker began.
	FirstRelease bool
}

// DefaultSettings are for one Kafka partition.
func DefaultSettings() Settings {
	return Settings{MaxGap: 15 * time.Minute, MaxAgents: 30_000, MaxPorts: 100_000}
}

// Agent is a sub-agent as it was when an interval ended. It is read-only.
type Agent struct {
	schema.Agent
	IP netip.Addr
	// NodeGUID is set if the poller read the node.
	NodeGUID uint64
	// StatedIP is the address that the agent gave, if IP is its sender's in place of that.
	StatedIP netip.Addr
}

// Interface is a port as its agent knows it.
type Interface struct {
	Agent   *Agent
	IfIndex uint32
	// InfiniBand is false for one that may be of another kind.
	InfiniBand bool
}

// Interval is what a port did between two samples.
type Interval struct {
	Interface
	EndMs      int64
	DurationMs uint32
	Traffic    Traffic
	// IfSpeed is in bits a second, or 0 if unknown.
	IfSpeed uint64
	Known   schema.Known
	// Down is set if the port said at the end that it is enabled and has no link.
	Down bool
	// FirstRelease is as in the Settings under which the interval was found.
	FirstRelease bool
	// WaitTickBits is how many bits the link could send in a tick of PortXmitWait, and PolledBps is its
	// data rate. Both are from the poller's reading of the port, and 0 without one.
	WaitTickBits uint16
	PolledBps    uint64
	// PolledLanes is the width in that reading, and OwnTick the switch's Tick plus one. Each is 0 if unknown.
	PolledLanes, OwnTick uint8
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
	Statuses  []Status
	Packets   []Packet
	Physical  []PhysicalReading
	Sensors   []SensorReading
	Peers     []PeerReport
	// Tally is of counter samples.
	Tally, PacketTally Tally
	// Impossible counts the samples that were a break because a counter rose as no link's can.
	// They are not in Tally, whose length is fixed.
	Impossible uint64
}

func (b *Batch) count(outcome Outcome) {
	if outcome == impossible {
		b.Impossible++
	} else {
		b.Tally[outcome]++
	}
}

// Len returns how many rows the batch holds, besides errors and rollups.
func (b *Batch) Len() int {
	return len(b.Intervals) + len(b.Statuses) + len(b.Packets) + len(b.Physical) + len(b.Sensors) + len(b.Peers)
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	*b = Batch{Intervals: b.Intervals[:0], Errors: b.Errors[:0], Statuses: b.Statuses[:0], Packets: b.Packets[:0]}
}

// Tracker holds each port's baseline. It is not safe for concurrent use.
type Tracker struct {
	// Settings may be changed between datagrams.
	Settings Settings

	agents              map[agentKey]*agentState
	ports               int
	physical            map[physicalKey]*schema.PhysicalBaseline
	sweptMs             int64
	datagramsSinceSweep uint32
}

type agentKey struct {
	fabric   string
	address  netip.Addr
	subAgent uint32
	nodeGUID uint64
}

type agentState struct {
	identity *Agent
	seenMs   int64
	ports    map[uint64]*baseline
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker(settings Settings) *Tracker {
	return &Tracker{Settings: settings, agents: map[agentKey]*agentState{}, physical: map[physicalKey]*schema.PhysicalBaseline{}}
}

// Ports returns how many ports have a baseline.
func (t *Tracker) Ports() int { return t.ports }

// Observe adds what a checked datagram shows to batch. It keeps no reference to the samples.
func (t *Tracker) Observe(d *schema.Datagram, batch *Batch) {
	t.sweep(d.ReceivedUnixMs)
	key, now := agentKey{d.Fabric, d.Address(), d.SubAgent, 0}, stamp{receivedMs: d.ReceivedUnixMs, uptimeMs: d.UptimeMs}
	if d.NodeGuid != 0 {
		key, now.poller, now.sweepMs = agentKey{d.Fabric, schema.NodeAddress(d.NodeGuid), 0, d.NodeGuid}, d.SubAgent, max(1, d.SweepMs)
	}
	agent := t.agents[key]
	if agent == nil {
		if len(t.agents) >= t.Settings.MaxAgents {
			batch.Tally[TooManyAgents] += uint64(len(d.Counters))
			batch.PacketTally[TooManyAgents] += uint64(len(d.Packets))
			return
		}
		agent = t.addAgent(key, d.HostName)
	}
	agent.seenMs = d.ReceivedUnixMs
	hostName := cmp.Or(d.HostName, agent.identity.HostName)
	if stated, _ := netip.AddrFromSlice(d.StatedAgent); hostName != agent.identity.HostName || stated != agent.identity.StatedIP {
		agent.identity = newAgent(key, hostName)
		agent.identity.StatedIP = stated
	}
	for _, sample := range d.Counters {
		now.sequence = sample.Sequence
		if d.NodeGuid != 0 {
			now.readMs = sample.ReadUnixMs
		}
		batch.count(t.observePort(agent, now, sample, batch))
	}
	for _, sample := range d.Packets {
		batch.PacketTally[t.observePacket(agent, stamp{receivedMs: d.ReceivedUnixMs, uptimeMs: d.UptimeMs, sequence: sample.Sequence}, sample, batch)]++
	}
	if d.NodeGuid != 0 {
		t.observePhysical(agent.identity, d, batch)
		observePeers(agent.identity, d, batch)
	}
}

func newAgent(key agentKey, hostName string) *Agent {
	identity := schema.Agent{Fabric: key.fabric, Address: key.address.String(), SubAgent: key.subAgent, HostName: hostName, Polled: key.nodeGUID != 0}
	return &Agent{Agent: identity, IP: key.address, NodeGUID: key.nodeGUID}
}

func (t *Tracker) addAgent(key agentKey, hostName string) *agentState {
	agent := &agentState{identity: newAgent(key, hostName), ports: map[uint64]*baseline{}}
	t.agents[key] = agent
	return agent
}

func (t *Tracker) observePort(agent *agentState, now stamp, sample *schema.CounterSample, batch *Batch) Outcome {
	iface := Interface{agent.identity, sample.Ifindex, sample.HasInfiniband || sample.IfType == ifTypeInfiniBand}
	port, outcome, wasSilent := agent.ports[uint64(sample.Ifindex)], FirstSample, false
	switch {
	case port != nil:
		hadPeriod, errors := port.clock.periodMs != 0, len(batch.Errors)
		wasSilent = hadPeriod && now.receivedMs-port.clock.last.receivedMs > max(silentAfterMs, 3*max(int64(now.sweepMs), port.clock.periodMs))
		outcome = port.observe(iface, now, sample, &t.Settings, batch)
		if outcome.isDrop() {
			return outcome
		}
		// The view port_errors takes a poller's last confirmation for the end of the errors that it saw.
		if !hadPeriod || iface.Agent.Polled && len(batch.Errors) > errors {
			port.status.confirmedMs = 0
		}
	case t.ports >= t.Settings.MaxPorts:
		return TooManyPorts
	default:
		port = &baseline{clock: clock{last: now}, traffic: readTraffic(sample)}
		port.clock.anchor()
		port.errors.restart(sample)
		agent.ports[uint64(sample.Ifindex)] = port
		t.ports++
	}
	// A link may have been down while its switch restarted or could not be reached. So its time as Active spans neither.
	mayHaveBeenDown := (outcome == Restart || wasSilent) && port.status.info.State == schema.Active && !t.Settings.FirstRelease
	if outcome == Silence || outcome == ClockConflict || mayHaveBeenDown {
		port.status.sinceMs = 0
	}
	if status := &port.status; status.observe(sample, iface.Agent.Polled, port.clock.endMs) {
		batch.Statuses = append(batch.Statuses, Status{iface, schema.PortStatus{
			SinceMs: status.sinceMs, ConfirmedMs: status.confirmedMs, PeriodMs: max(now.sweepMs, uint32(port.clock.periodMs)),
			PortInfo: status.info, SpeedBps: status.speedBps,
		}})
	}
	return outcome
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
	t.forgetPhysical(nowMs)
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
