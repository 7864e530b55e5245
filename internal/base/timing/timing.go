// Package timing paces retries, loops and shutdown.
package timing

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// Backoff spaces out retries. The zero value is ready.
type Backoff struct{ limit time.Duration }

// Wait sleeps longer each time, with jitter. It returns false if ctx ended first.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.limit = min(max(2*b.limit, firstBackoff), maxBackoff)
	return Sleep(ctx, b.limit/2+rand.N(b.limit/2))
}

// Sleep returns false if ctx ended before d had passed.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// Draining returns a context that outlives ctx by grace, for finishing work that is under way.
func Draining(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	draining, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(draining, grace)
		cancel()
	})
	return draining, func() {
		stop()
		cancel()
	}
}

// Every calls work at once and then on a schedule, until ctx ends. Work that runs over is never caught up on.
func Every(ctx context.Context, interval time.Duration, work func()) error {
	for {
		started := time.Now()
		work()
		if !Sleep(ctx, max(interval-time.Since(started), interval/10)) {
			return nil
		}
	}
}
