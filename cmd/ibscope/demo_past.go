package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
	"github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// pastRoundsEvery is the findings loop's period in the simulated hour. A round takes over a second, so its usual one would take minutes.
const pastRoundsEvery = 20 * time.Minute

// storePast stores and attributes the simulated hour. It reports whether it recorded that hour's findings too.
// It does so only where there are faults, and in a new folder, since it stops the views' clock, and a round is for all fabrics.
func (c *demoCommand) storePast(ctx context.Context, p *process, simulation *demo.Demo, attributing attributionloop.Config) (recorded bool, err error) {
	attribute := func(until time.Time, messages io.Writer) error {
		_, err := p.attributeRange(ctx, attributing, timerange.Range{From: time.Now().Add(-simulation.AttributedHistory()), Until: until}, messages)
		return err
	}
	if c.hasNewFolder && !c.Healthy {
		err = simulation.StoreHistoryInSteps(ctx, p.kafka, p.store, p.log, c.ErrOrStderr(), pastRoundsEvery, func(at time.Time) error {
			recorded = true
			// Health reports congestion at its root only where the minutes are attributed.
			if err := errors.Join(attribute(at, io.Discard), replay.StopClock(ctx, p.store, at)); err != nil {
				return err
			}
			return p.takeRound(ctx, at, pastRoundsEvery)
		})
		_, restarting := p.store.Migrate(context.WithoutCancel(ctx), schema.Cluster{}, store.Retention{})
		err = errors.Join(err, restarting)
	} else {
		err = simulation.StoreHistory(ctx, p.kafka, p.store, p.log, c.ErrOrStderr())
	}
	if err != nil {
		return false, err
	}
	if err := attribute(time.Now(), c.ErrOrStderr()); err != nil || !recorded || !c.once {
		return recorded, err
	}
	// No live loop will follow, so this round records the last minutes.
	return true, p.takeRound(ctx, time.Now().Truncate(time.Millisecond), findings.DefaultConfig().Every)
}

// takeRound takes one round of a findings loop that has that period.
func (p *process) takeRound(ctx context.Context, at time.Time, every time.Duration) error {
	config := findings.DefaultConfig()
	config.Every = every
	loop, err := findings.New(config, p.store, p.log, nil)
	if err != nil {
		return err
	}
	return loop.Round(ctx, at)
}
