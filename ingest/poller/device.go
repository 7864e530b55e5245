package poller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/umad"
	"github.com/ibscope/ibscope/schema"
)

var (
	errNoLID     = errors.New("the topology gives it no LID")
	errWrongNode = errors.New("its LID now belongs to another node")
)

// device is what answers at one LID: a switch, or one port of an adapter or a router.
type device struct {
	node     *topology.Node
	portGUID topology.GUID
	lid      atomic.Uint32
	mKey     uint64
	ports    []devicePort
	limiter  *rate.Limiter
	// errorsOnly is for an adapter whose traffic its switch already shows, and more often.
	errorsOnly bool

	// The rest belongs to whoever is visiting.
	support *counterSupport
	speeds  speedSupport
	// No capability bit promises PortExtendedSpeedsCounters, so the first answer decides.
	hasExtendedSpeeds, noExtendedSpeeds bool
	failing                             bool
}

type devicePort struct {
	number uint8
	// link is nil for a switch port that the topology leaves empty.
	link *topology.Link
	info schema.PortInfo
	// downs is LinkDownedCounter at the last visit.
	downs uint64
}

// scope says what a visit reads besides the common counters.
type scope struct{ portInfo, rareCounters bool }

// visit is one reading of a device, with one query under way at a time.
type visit struct {
	*device
	fabric *Fabric
	ctx    context.Context
	scope
	lid  uint16
	data umad.Data
}

func (v *visit) get(class umad.Class, attribute uint16, port uint8) (err error) {
	attempts := 2
	if attribute == portExtendedSpeedsCounters && !v.hasExtendedSpeeds {
		attempts = 1 // Some devices that lack it say so by silence.
	}
	for range attempts {
		if now := time.Now(); !waitFor(v.ctx, v.limiter, now) || !waitFor(v.ctx, v.fabric.limiter, now) {
			return context.Canceled
		}
		err = v.fabric.port.Get(umad.Query{LID: v.lid, Class: class, Attribute: attribute, Port: port, MKey: v.mKey}, &v.data)
		if v.fabric.metrics.queries.count(err); !errors.Is(err, umad.ErrNoAnswer) {
			break
		}
	}
	return err
}

func waitFor(ctx context.Context, limiter *rate.Limiter, now time.Time) bool {
	return limiter.AllowN(now, 1) || limiter.Wait(ctx) == nil
}

// confirm makes sure that the LID is still this device's.
func (v *visit) confirm() error {
	if err := v.get(umad.Subnet, nodeInfo, 0); err != nil {
		return err
	}
	// A dump in the -p form knows an adapter by its port's GUID alone.
	if found := readNodeInfo(&v.data); found.portGUID != v.portGUID && (found.node != v.node.GUID || v.node.Kind != topology.Switch) {
		v.fabric.foundAt(v.lid, found.portGUID)
		return fmt.Errorf("%w, %s", errWrongNode, found.node)
	}
	return nil
}

// read returns nothing unless the LID was the device's before, and after a visit to many ports too.
func (v *visit) read() ([]Reading, error) {
	const firstMulticastLID = 0xc000
	if v.lid == 0 || v.lid >= firstMulticastLID {
		return nil, errNoLID
	}
	if err := v.confirm(); err != nil {
		return nil, err
	}
	if v.support == nil {
		if err := v.get(umad.Performance, classPortInfo, 0); err != nil {
			return nil, err
		}
		v.support = new(readClassPortInfo(&v.data))
	}
	if v.portInfo && v.node.Kind == topology.Switch {
		if err := v.get(umad.Subnet, portInfo, 0); err != nil {
			return nil, err
		}
		v.speeds = readSpeedSupport(&v.data)
	}
	readings := make([]Reading, 0, len(v.ports))
	for i := range v.ports {
		switch reading, err := v.readPort(&v.ports[i]); {
		case err == nil && (reading.HasCounters || reading.InfoIsNew):
			readings = append(readings, reading)
		case err == nil || errors.Is(err, umad.ErrRefused):
		case !errors.Is(err, umad.ErrNoAnswer) || v.confirm() != nil:
			return nil, err
		}
	}
	if len(v.ports) == 1 {
		return readings, nil
	}
	return readings, v.confirm()
}

func (v *visit) readInfo(port *devicePort, r *Reading) error {
	if err := v.get(umad.Subnet, portInfo, port.number); err != nil {
		return err
	}
	if v.node.Kind != topology.Switch {
		v.speeds = readSpeedSupport(&v.data)
	}
	port.info = readPortInfo(&v.data, v.speeds)
	// Only a vendor's attribute tells FDR10 from QDR, and ibnetdiscover has asked it.
	if port.link != nil && port.link.Rate.Speed == "FDR10" && port.info.Speed.Fastest() == "QDR" {
		port.info.Speed = schema.SpeedNamed("FDR10")
	}
	r.Info, r.InfoIsNew = port.info, true
	return nil
}

// readPort reads PortInfo out of turn while a link is not active, and when it has just been down.
func (v *visit) readPort(port *devicePort) (Reading, error) {
	r := newReading(port.number)
	if r.Info = port.info; v.portInfo || port.link != nil && port.info.State != schema.Active && port.info.State != 0 {
		if err := v.readInfo(port, &r); err != nil {
			return r, err
		}
	}
	if r.At = v.fabric.clock.now(); port.link == nil && port.info.State <= schema.Down {
		return r, nil
	}
	if err := v.readCounters(&r); err != nil {
		return r, err
	}
	if downs := r.Errors[schema.LinkDownedCounter]; downs != port.downs {
		if port.downs = downs; !r.InfoIsNew && port.info.State != 0 {
			return r, v.readInfo(port, &r)
		}
	}
	extended := port.link != nil && schema.SpeedNamed(port.link.Rate.Speed) >= schema.SpeedNamed("FDR")
	if v.rareCounters && extended && !v.noExtendedSpeeds && r.Info.State != schema.Down {
		if v.get(umad.Performance, portExtendedSpeedsCounters, port.number) == nil {
			v.hasExtendedSpeeds = true
			r.readExtendedSpeedsCounters(&v.data)
		}
		v.noExtendedSpeeds = !v.hasExtendedSpeeds
	}
	return r, nil
}

func (v *visit) readCounters(r *Reading) error {
	if !v.support.wideErrors {
		if err := v.get(umad.Performance, portCounters, r.Port); err != nil {
			return err
		}
		r.readPortCounters(&v.data, *v.support)
	}
	if v.support.wideErrors || v.support.wideTraffic && !v.errorsOnly {
		if err := v.get(umad.Performance, portCountersExtended, r.Port); err != nil {
			return err
		}
		r.readPortCountersExtended(&v.data, *v.support)
	}
	if r.At, r.HasCounters = v.fabric.clock.now(), true; v.errorsOnly {
		r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = schema.Unknown, schema.Unknown, schema.Unknown, schema.Unknown
	}
	return nil
}

// steadyClock is the wall clock as it was at the start, plus the time since. It never steps.
type steadyClock struct{ start time.Time }

func (c steadyClock) now() time.Time { return c.start.Add(time.Since(c.start)) }
