package poller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/umad"
)

// Getter answers management queries. It must be safe for concurrent use.
type Getter interface {
	Get(umad.Query, *umad.Data) error
}

// Emit takes what a visit found. It must be safe for concurrent use.
type Emit func(NodeReading)

// Fabric reads a fabric's devices through one local port.
type Fabric struct {
	config  Config
	port    Getter
	clock   steadyClock
	limiter *rate.Limiter
	// slots bounds the visits under way. Devices that did not answer last time share a quarter of
	// them, so that waiting for the dead leaves room for the living.
	slots, failingSlots chan struct{}
	byPortGUID          atomic.Pointer[map[topology.GUID]*device]
	metrics             *metrics
	log                 *zap.Logger
}

// NewFabric returns a Fabric that has asked nothing yet.
func NewFabric(config Config, port Getter, log *zap.Logger, registry prometheus.Registerer) (*Fabric, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	return &Fabric{
		config: config, port: port, clock: steadyClock{time.Now()}, limiter: newLimiter(config.Rate),
		slots: make(chan struct{}, config.InFlight), failingSlots: make(chan struct{}, max(1, config.InFlight/4)),
		metrics: newMetrics(registry), log: log,
	}, nil
}

// newLimiter allows a twentieth of a second's queries at once.
func newLimiter(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), max(1, perSecond/20))
}

// Target is what to poll.
type Target struct {
	Fabric *topology.Fabric
	// MKeys has the M_Key of each port GUID whose key is not the common one.
	MKeys map[topology.GUID]uint64
}

// devices returns this shard's switches and linked adapter and router ports.
func (f *Fabric) devices(target Target, everyCounter bool) []*device {
	var devices []*device
	byPortGUID, switches := map[topology.GUID]*device{}, map[topology.GUID]*device{}
	add := func(link *topology.Link, end, far topology.End) {
		node := target.Fabric.Node(end.Node)
		d := switches[end.Node]
		if d == nil {
			d = &device{node: node, portGUID: end.PortGUID, mKey: f.config.MKey, limiter: newLimiter(f.config.NodeRate)}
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
			d.ports, d.errorsOnly = []devicePort{{number: end.Number, link: link}}, !everyCounter && target.Fabric.Node(far.Node).Kind == topology.Switch
			return
		}
		for switches[end.Node] = d; len(d.ports) < int(node.Ports); {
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
	f.byPortGUID.Store(&byPortGUID)
	f.metrics.devices.Set(float64(len(devices)))
	return devices
}

// foundAt lets a device that turned up at another's LID be asked there from now on.
func (f *Fabric) foundAt(lid uint16, portGUID topology.GUID) {
	if d := (*f.byPortGUID.Load())[portGUID]; d != nil {
		d.lid.Store(uint32(lid))
	}
}

func (f *Fabric) every(d *device) time.Duration {
	if d.errorsOnly {
		return f.config.SlowEvery
	}
	return f.config.Every
}

func acquire(ctx context.Context, slots chan struct{}) (release func()) {
	select {
	case slots <- struct{}{}:
		return func() { <-slots }
	case <-ctx.Done():
		return func() {}
	}
}

// visit reports whether the device answered. Its error is one that no device is to blame for.
func (f *Fabric) visit(ctx context.Context, d *device, what scope, emit Emit) (bool, error) {
	if d.failing {
		defer acquire(ctx, f.failingSlots)()
	}
	defer acquire(ctx, f.slots)()
	if ctx.Err() != nil {
		return false, nil
	}
	started := time.Now()
	readings, err := (&visit{device: d, fabric: f, ctx: ctx, scope: what, lid: uint16(d.lid.Load())}).read()
	if ctx.Err() != nil {
		return false, nil
	}
	if !f.metrics.countVisit(err, time.Since(started)) {
		return false, err
	}
	if err != nil && !d.failing {
		f.log.Warn("cannot read a node", zap.Stringer("guid", d.node.GUID), zap.String("name", d.node.Name), zap.Uint32("lid", d.lid.Load()), zap.Error(err))
	}
	if d.failing = err != nil; d.failing {
		d.support, d.noExtendedSpeeds = nil, false // It may come back with other firmware.
		return false, nil
	}
	emit(NodeReading{Node: d.node.GUID, Every: f.every(d), Ports: readings})
	return true, nil
}

// Once reads every counter of every device, and returns how many devices there are and how many answered.
func (f *Fabric) Once(ctx context.Context, target Target, withPortInfo bool, emit Emit) (devices, answered int, err error) {
	var count atomic.Int64
	visits, visiting := errgroup.WithContext(ctx)
	visits.SetLimit(f.config.InFlight)
	all := f.devices(target, true)
	for _, d := range all {
		visits.Go(func() error {
			ok, err := f.visit(visiting, d, scope{withPortInfo, true}, emit)
			if ok {
				count.Add(1)
			}
			return err
		})
	}
	err = errors.Join(visits.Wait(), ctx.Err())
	return len(all), int(count.Load()), err
}
