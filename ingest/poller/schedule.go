package poller

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"
)

// Run polls the latest of targets until ctx ends, or the local port fails.
func (f *Fabric) Run(ctx context.Context, targets <-chan Target, emit Emit) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for stop := func() {}; ; {
		select {
		case <-ctx.Done():
			stop()
			if errors.Is(context.Cause(ctx), context.Canceled) {
				return nil
			}
			return context.Cause(ctx)
		case target := <-targets:
			stop()
			stop = f.start(ctx, target, emit, fail)
		}
	}
}

// start gives each device a timer, not a goroutine, since nearly all of them are waiting at any moment.
func (f *Fabric) start(ctx context.Context, target Target, emit Emit, fail func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	devices := f.devices(target, false)
	f.log.Info("polling", zap.Int("devices", len(devices)))
	var mu sync.Mutex
	var armed sync.WaitGroup
	timers := make([]*time.Timer, len(devices))
	armed.Add(len(devices))
	mu.Lock()
	defer mu.Unlock()
	for i, d := range devices {
		var slowAt time.Time
		// The first visit comes within one fast interval, even to a device that is read slowly.
		timers[i] = time.AfterFunc(f.untilDue(d, f.config.Every), func() {
			slow := d.errorsOnly || time.Since(slowAt) > f.config.SlowEvery-f.config.Every/2
			switch answered, err := f.visit(ctx, d, scope{portInfo: slow, rareCounters: slow}, emit); {
			case err != nil:
				fail(err)
			case answered && slow:
				slowAt = time.Now()
			}
			mu.Lock()
			defer mu.Unlock()
			if ctx.Err() == nil {
				timers[i].Reset(f.untilDue(d, f.every(d)))
			} else {
				armed.Done()
			}
		})
	}
	return func() {
		cancel()
		mu.Lock()
		for _, timer := range timers {
			if timer.Stop() {
				armed.Done()
			}
		}
		mu.Unlock()
		armed.Wait()
	}
}

// untilDue gives each device its own time in the interval, which spreads the load, and stays the
// same from one target to the next.
func (f *Fabric) untilDue(d *device, every time.Duration) time.Duration {
	phase := time.Duration(scatter(d.portGUID)>>1) % every
	return every - (time.Since(f.clock.start)+phase)%every
}
