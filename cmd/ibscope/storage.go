package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/embedded"
)

const (
	storageCheckEvery   = 15 * time.Second
	storageCheckTimeout = 30 * time.Second
	diskForecastEvery   = time.Hour
)

func diskOf(stack *embedded.Stack) func(context.Context) (doctor.Disk, error) {
	return func(ctx context.Context) (doctor.Disk, error) {
		storage, err := stack.Storage(ctx)
		return doctor.Disk{SpareBytes: storage.SpareBytes, Obstacle: storage.Obstacle}, err
	}
}

// watchStorage has the process ready only while the embedded stack can store rows, and warns of a disk that is filling.
func (p *process) watchStorage() {
	var canStore atomic.Bool
	p.ready = append(p.ready, canStore.Load)
	p.stages = slices.Insert(p.stages, 0, p.forecastDisk, func(ctx context.Context) error {
		for logged := ""; ; {
			obstacle := p.storageObstacle(ctx)
			canStore.Store(obstacle == "")
			switch {
			case obstacle == logged, ctx.Err() != nil:
			case obstacle == "":
				p.log.Info("rows can be stored again")
			default:
				p.log.Error("rows cannot be stored", zap.String("reason", obstacle))
			}
			logged = obstacle
			if !timing.Sleep(ctx, storageCheckEvery) {
				return nil
			}
		}
	})
}

func (p *process) storageObstacle(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, storageCheckTimeout)
	defer cancel()
	storage, err := p.stack.Storage(ctx)
	// An older stack cannot tell, which forecastDisk logs. Readiness then rests on the worker's own inserts.
	if err != nil && !errors.Is(err, embedded.ErrOlderStack) {
		return err.Error()
	}
	return storage.Obstacle
}

func (p *process) forecastDisk(ctx context.Context) error {
	patient := doctor.Patient{Store: p.store, Disk: diskOf(p.stack)}
	for {
		for _, finding := range patient.ExamineDisk(ctx).Findings {
			if finding.Status == doctor.Warning && ctx.Err() == nil {
				p.log.Warn(finding.Message, zap.String("remedy", finding.Remedy))
			}
		}
		if !timing.Sleep(ctx, diskForecastEvery) {
			return nil
		}
	}
}
