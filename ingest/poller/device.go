package poller

import (
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// Target is what to poll.
type Target struct {
	Fabric *topology.Fabric
	// MKeys has the M_Key of each port GUID whose key is not the common one.
	MKeys map[topology.GUID]uint64
	// VendorKeys has the VS_Key of each port GUID that has one. Registers need it.
	VendorKeys map[topology.GUID]uint64
}

// device is what answers at one LID: a switch, one port of an adapter or a router, or all planes of a multi-plane adapter.
type device struct {
	node            *topology.Node
	portGUID        topology.GUID
	lid             atomic.Uint32
	mKey, vendorKey uint64
	// plane is the local plane from which subnet queries reach it, or 0 for any.
	plane   uint8
	ports   []devicePort
	limiter *rate.Limiter
	// errorsOnly is for an adapter whose traffic its switch already shows, and more often.
	errorsOnly bool

	// The rest belongs to whoever is visiting.
	model  model
	speeds mad.SpeedFields
	// failures counts the visits in a row that failed.
	failures int
	// loggedCause is what the log last said of them, and diagnosedAt when a silence was last looked into.
	loggedCause error
	diagnosedAt time.Time
	// No capability bit promises these.
	extendedSpeeds, samplesControl, generalInfo optional
	registers                                   map[mad.Register]*optional
	waitTick                                    uint16
	hasRegisters                                bool
	chipNm                                      uint32
	sensorsAt                                   time.Time
}

type devicePort struct {
	number uint8
	// link is nil for a switch port that the topology leaves empty.
	link *topology.Link
	info schema.PortInfo
	// downs is LinkDownedCounter at the last visit.
	downs uint64
	// correctedAt is when its corrected symbols were last sent, and registersAt when its registers were last read.
	correctedAt, registersAt time.Time
	// hasBitCounters says that a register gives its error rates, so that the corrected symbols are not needed.
	hasBitCounters bool
}

func (d *device) isSwitch() bool { return d.node.Kind == topology.Switch }

// inherit keeps what pacing needs from the same device in the target before, which is no longer visited.
func (d *device) inherit(old *device) {
	if old == nil || old.lid.Load() != d.lid.Load() || old.mKey != d.mKey {
		return
	}
	d.failures, d.loggedCause, d.diagnosedAt = old.failures, old.loggedCause, old.diagnosedAt
	d.extendedSpeeds, d.samplesControl, d.waitTick = old.extendedSpeeds, old.samplesControl, old.waitTick
	for i := range min(len(d.ports), len(old.ports)) {
		port, was := &d.ports[i], &old.ports[i]
		port.correctedAt, port.registersAt, port.hasBitCounters, port.downs = was.correctedAt, was.registersAt, was.hasBitCounters, was.downs
	}
}

// devices returns this shard's switches and linked adapter and router ports.
func (f *Fabric) devices(target Target, everyCounter bool) []*device {
	var devices []*device
	local := f.port.Local()
	byPortGUID, switches, planes := map[topology.GUID]*device{}, map[topology.GUID]*device{}, planesOfSwitches(target.Fabric, local)
	add := func(link *topology.Link, end, far topology.End) {
		node := target.Fabric.Node(end.Node)
		d := switches[end.Node]
		if twin := byPortGUID[end.PortGUID]; twin != nil && twin.node == node && twin.lid.Load() == uint32(end.LID) {
			d = twin
		}
		if d == nil {
			d = &device{node: node, portGUID: end.PortGUID, mKey: f.config.MKey, vendorKey: target.VendorKeys[end.PortGUID], limiter: newLimiter(f.config.NodeRate)}
			if key, own := target.MKeys[end.PortGUID]; own {
				d.mKey = key
			}
			d.lid.Store(uint32(end.LID))
			devices, byPortGUID[end.PortGUID] = append(devices, d), d
		}
		if !link.IsMissing() {
			d.lid.Store(uint32(end.LID)) // A missing link may have the LID that its switch had then.
		}
		if node.Kind != topology.Switch {
			if !link.IsMissing() && planes[far.Node] != 0 {
				d.plane = planes[far.Node]
			}
			d.ports, d.errorsOnly = append(d.ports, devicePort{number: end.Number, link: link}), !everyCounter && target.Fabric.Node(far.Node).Kind == topology.Switch
			return
		}
		for switches[end.Node], d.plane = d, planes[end.Node]; len(d.ports) < int(node.Ports); {
			d.ports = append(d.ports, devicePort{number: uint8(len(d.ports) + 1)})
		}
		d.ports[end.Number-1].link = link
	}
	for i := range target.Fabric.Links {
		link := &target.Fabric.Links[i]
		for _, ends := range [][2]topology.End{{link.A, link.B}, {link.B, link.A}} {
			if f.config.Shard.has(ends[0].Node) {
				add(link, ends[0], ends[1])
			}
		}
	}
	if old := f.byPortGUID.Swap(&byPortGUID); old != nil && !everyCounter {
		for _, d := range devices {
			d.inherit((*old)[d.portGUID])
		}
	}
	f.metrics.devices.Set(float64(len(devices)))
	if better, found := betterPort(target.Fabric, local); found {
		f.log.Warn("the topology lacks the local port that is in use, and has another of this host's; choose that with --adapter and --adapter-port",
			zap.Stringer("in_use", local), zap.Stringer("other", better))
	}
	return devices
}

// betterPort finds the local port that is on the fabric, if the chosen one is not.
func betterPort(fabric *topology.Fabric, local mad.Local) (mad.KernelPort, bool) {
	has := func(guid uint64) bool {
		return slices.ContainsFunc(fabric.Links, func(l topology.Link) bool { return uint64(l.A.PortGUID) == guid || uint64(l.B.PortGUID) == guid })
	}
	i := slices.IndexFunc(local.Others, func(other mad.KernelPort) bool { return has(other.GUID) })
	if i < 0 || has(local.GUID) {
		return mad.KernelPort{}, false
	}
	return local.Others[i], true
}

// planesOfSwitches says by which of the local adapter's planes each switch is reached. It is empty on an ordinary adapter.
func planesOfSwitches(fabric *topology.Fabric, local mad.Local) map[topology.GUID]uint8 {
	if len(local.Planes) < 2 {
		return nil
	}
	planes, neighbours := map[topology.GUID]uint8{}, map[topology.GUID][]topology.GUID{}
	var reached []topology.GUID
	for _, link := range fabric.Links {
		for _, ends := range [][2]topology.End{{link.A, link.B}, {link.B, link.A}} {
			near, far := ends[0], ends[1]
			switch {
			case link.IsMissing() || fabric.Node(far.Node).Kind != topology.Switch:
			case uint64(near.PortGUID) == local.GUID && slices.Contains(local.Planes, near.Number):
				planes[far.Node], reached = near.Number, append(reached, far.Node)
			default:
				neighbours[near.Node] = append(neighbours[near.Node], far.Node)
			}
		}
	}
	for ; len(reached) > 0; reached = reached[1:] {
		for _, next := range neighbours[reached[0]] {
			if planes[next] == 0 {
				planes[next], reached = planes[reached[0]], append(reached, next)
			}
		}
	}
	return planes
}
