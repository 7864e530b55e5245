package poller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
)

// The causes for which a device cannot be read, besides its own silence or refusal.
var (
	errNoLID      = errors.New("the topology gives it no LID")
	errWrongNode  = errors.New("its LID now belongs to another node")
	errNoCounters = fmt.Errorf("%w about counters, though it answers subnet queries. It may not share a partition with this host: "+
		"two limited members cannot talk. Make this host a full member, or give --pkey or --service-level", mad.ErrNoAnswer)
	errNoSubnet = fmt.Errorf("%w to subnet queries, though it answers about counters. Check its M_Key: IBSCOPE_M_KEY or --guid2mkey", mad.ErrNoAnswer)
)

// scope says what a visit reads besides the common counters.
type scope struct {
	portInfo, rareCounters bool
	// unpaced is for a single sweep, which cannot leave anything for later.
	unpaced bool
}

// visit is one reading of a device, with one query under way at a time.
type visit struct {
	*device
	fabric *Fabric
	ctx    context.Context
	scope
	lid     uint16
	support counterSupport
	data    mad.Data
	// took is how long the last query waited for its answer.
	took time.Duration
	// answersSlowly is set while asking again for counters brings them no sooner.
	answersSlowly bool
}

// paced runs one query within the limits on their rate.
func (v *visit) paced(subject subject, query func() error) error {
	if now := time.Now(); !waitFor(v.ctx, v.limiter, now) || !waitFor(v.ctx, v.fabric.limiter, now) {
		return context.Canceled
	}
	started := time.Now()
	err := query()
	v.took = time.Since(started)
	v.fabric.metrics.queries.count(err)
	v.fabric.survey.countQuery(v.device, subject, err, v.took)
	return err
}

func waitFor(ctx context.Context, limiter *rate.Limiter, now time.Time) bool {
	return limiter.AllowN(now, 1) || limiter.Wait(ctx) == nil
}

func (v *visit) ask(query mad.Query) error {
	query.LID, query.MKey, query.VendorKey, query.Plane = v.lid, v.mKey, v.vendorKey, v.plane
	return v.paced(subject{class: query.Class, attribute: query.Attribute}, func() error { return v.fabric.port.Ask(v.ctx, query, &v.data) })
}

func (v *visit) get(class mad.Class, attribute uint16, port uint8) error {
	return v.ask(mad.Query{Class: class, Attribute: attribute, Port: port})
}

// confirm makes sure that the LID is still this device's.
func (v *visit) confirm() error { return v.confirmWith(mad.Query{}) }

func (v *visit) confirmWith(query mad.Query) error {
	query.Class, query.Attribute = mad.Subnet, mad.NodeInfo
	if err := v.ask(query); err != nil {
		return err
	}
	// A dump in the -p form knows an adapter by its port's GUID alone.
	found := mad.ReadIdentity(&v.data)
	if node, port := topology.GUID(found.NodeGUID), topology.GUID(found.PortGUID); port != v.portGUID && (node != v.node.GUID || !v.isSwitch()) {
		v.fabric.foundAt(v.lid, port)
		return fmt.Errorf("%w, %s", errWrongNode, node)
	}
	v.model = readModel(&v.data)
	return nil
}

// begin asks which counters the device has, and then who it is. In that order, a dead device never holds one
// of the few places for subnet queries. A device that keeps failing gets its full time only at every fourth visit.
func (v *visit) begin() error {
	if v.lid == 0 || v.lid >= topology.FirstMulticastLID {
		return errNoLID
	}
	brief := v.failures%4 != 0
	switch err := v.ask(mad.Query{Class: mad.Performance, Attribute: mad.ClassPortInfo, Brief: brief}); {
	case errors.Is(err, mad.ErrNoAnswer):
		return v.diagnoseSilence()
	case err != nil:
		return err
	}
	v.support = readClassPortInfo(&v.data)
	if errors.Is(v.loggedCause, errNoSubnet) {
		defer acquire(v.ctx, v.fabric.doubtfulSubnetSlot)()
	}
	err := v.confirmWith(mad.Query{Brief: brief})
	if errors.Is(err, mad.ErrNoAnswer) && !brief {
		return errNoSubnet
	}
	return err
}

// diagnoseSilence tells a device that is off from one that drops counter queries. Subnet queries ignore partitions.
// On a schedule it waits for the second failure, when the device no longer takes a living one's place.
func (v *visit) diagnoseSilence() error {
	const again, longestQueue = 10 * time.Minute, time.Second
	if v.failures == 0 && !v.unpaced || !v.diagnosedAt.IsZero() && time.Since(v.diagnosedAt) < again {
		return mad.ErrNoAnswer
	}
	select {
	case v.fabric.doubtfulSubnetSlot <- struct{}{}:
		defer func() { <-v.fabric.doubtfulSubnetSlot }()
	case <-time.After(longestQueue):
		return mad.ErrNoAnswer
	}
	v.diagnosedAt = time.Now()
	if err := v.confirmWith(mad.Query{Brief: true}); err != nil {
		return err
	}
	return errNoCounters
}

// steadyClock is the wall clock as it was at the start, plus the time since. It never steps.
type steadyClock struct{ start time.Time }

func (c steadyClock) now() time.Time { return c.start.Add(time.Since(c.start)) }
