package poller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Emit takes what a visit found. It must be safe for concurrent use.
type Emit func(NodeReading)

// Fabric reads a fabric's devices through one local port.
type Fabric struct {
	config  Config
	port    asker
	clock   steadyClock
	limiter *rate.Limiter
	// slots bounds the visits under way. Devices that did not answer last time share a quarter of
	// them, so that waiting for the dead leaves room for the living.
	slots, failingSlots chan struct{}
	// doubtfulSubnetSlot keeps subnet queries that will probably go unanswered to one of the few places that there are.
	doubtfulSubnetSlot  chan struct{}
	byPortGUID          atomic.Pointer[map[topology.GUID]*device]
	silences            silences
	metrics             *metrics
	vendorSilenceLogged sync.Once
	// survey is nil outside Check.
	survey *survey
	log    *zap.Logger
}

// NewFabric returns a Fabric that has asked nothing yet.
func NewFabric(config Config, port Getter, log *zap.Logger, registry prometheus.Registerer) (*Fabric, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.PhysicalEvery = cmp.Or(config.PhysicalEvery, DefaultConfig().PhysicalEvery)
	f := &Fabric{
		config: config, port: askerFor(port), clock: steadyClock{time.Now()}, limiter: newLimiter(config.Rate),
		slots: make(chan struct{}, config.InFlight), failingSlots: make(chan struct{}, max(1, config.InFlight/4)), doubtfulSubnetSlot: make(chan struct{}, 1),
		silences: silences{counts: map[modelAttribute]int{}}, metrics: newMetrics(registry), log: log,
	}
	registerRepeats(registry, f.port)
	if local := f.port.Local(); local.Active && local.IsLimitedMember() {
		log.Warn("the local port is a limited member of its partition, so only full members can answer about their counters", zap.String("pkey", fmt.Sprintf("%#04x", local.PKey)))
	}
	return f, nil
}

// newLimiter allows a twentieth of a second's queries at once.
func newLimiter(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), max(1, perSecond/20))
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
	if d.failures > 0 {
		defer acquire(ctx, f.failingSlots)()
	}
	defer acquire(ctx, f.slots)()
	if ctx.Err() != nil {
		return false, nil
	}
	started, v := time.Now(), &visit{device: d, fabric: f, ctx: ctx, scope: what, lid: uint16(d.lid.Load())}
	counters := NodeReading{Node: d.node.GUID, Every: f.every(d)}
	err := v.readCounters(&counters)
	if ctx.Err() != nil {
		return false, nil
	}
	if !f.metrics.countVisit(err, time.Since(started)) {
		return false, err
	}
	f.survey.countVisit(d, v.support, err)
	if err != nil {
		f.noteFailure(d, err)
		return false, nil
	}
	d.failures, d.loggedCause, d.diagnosedAt = 0, nil, time.Time{}
	emit(counters)
	// The counters do not wait for the registers, and stand if those fail.
	physical := NodeReading{Node: d.node.GUID, Every: f.every(d)}
	if f.config.Physical && v.readPhysical(&physical) == nil && (physical.Physical != nil || physical.Sensors != nil) {
		emit(physical)
	}
	return true, nil
}

// noteFailure logs a device's first failure, and a later one that has found the cause.
func (f *Fabric) noteFailure(d *device, err error) {
	isDiagnosis := errors.Is(err, errNoCounters) || errors.Is(err, errNoSubnet)
	if d.failures == 0 || isDiagnosis && !errors.Is(d.loggedCause, err) {
		f.log.Warn("cannot read a node", zap.Stringer("guid", d.node.GUID), zap.String("name", d.node.Name), zap.Uint32("lid", d.lid.Load()), zap.Error(err))
		d.loggedCause = err
	}
	d.failures++
	d.extendedSpeeds, d.samplesControl, d.generalInfo, d.registers = optional{}, optional{}, optional{}, nil // It may come back with other firmware.
}

// Once reads every counter of every device, and returns how many devices there are and how many answered.
func (f *Fabric) Once(ctx context.Context, target Target, withPortInfo bool, emit Emit) (devices, answered int, err error) {
	// Each device that ignores our M_Key holds a place for subnet queries for seconds, so a wrong key would take an hour to fail.
	const enoughIgnoredKeys = 12
	var count, ignoredKeys atomic.Int64
	visits, visiting := errgroup.WithContext(ctx)
	visits.SetLimit(f.config.InFlight)
	all := f.devices(target, true)
	for _, d := range all {
		visits.Go(func() error {
			ok, err := f.visit(visiting, d, scope{portInfo: withPortInfo, rareCounters: true, unpaced: true}, emit)
			if ok {
				count.Add(1)
			}
			if errors.Is(d.loggedCause, errNoSubnet) && ignoredKeys.Add(1) >= enoughIgnoredKeys && count.Load() == 0 {
				return fmt.Errorf("each node so far gives %w", errNoSubnet)
			}
			return err
		})
	}
	err = errors.Join(visits.Wait(), ctx.Err())
	return len(all), int(count.Load()), err
}
