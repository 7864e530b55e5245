package service

import (
	"context"
	"errors"
	"slices"
)

// Stages are blocking functions that each depend on those before them.
type Stages []func(context.Context) error

// Run runs them all, until ctx ends or one returns. It then stops them from last to first, each
// once the next has drained into it.
func (s Stages) Run(ctx context.Context) error {
	stops := make([]func() error, len(s))
	anyReturned := make(chan struct{}, len(s))
	for i, stage := range s {
		own, cancel := context.WithCancel(context.WithoutCancel(ctx))
		result := make(chan error, 1)
		go func() {
			result <- stage(own)
			anyReturned <- struct{}{}
		}()
		stops[i] = func() error {
			cancel()
			return <-result
		}
	}
	select {
	case <-ctx.Done():
	case <-anyReturned:
	}
	var errs []error
	for _, stop := range slices.Backward(stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}
