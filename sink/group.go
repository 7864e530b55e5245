package sink

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const (
	// sessionTimeout is how long a dead worker's partitions stand still.
	sessionTimeout = 10 * time.Second
	// drainTimeout is how long a partition that is given up may take to store what it has read.
	drainTimeout = 8 * time.Second
	// watchEvery is how often a worker looks for new partitions, and for another broker in charge of its group.
	watchEvery = 3 * time.Second
)

// groupSetting is what a membership depends on. When it changes, the worker joins anew.
type groupSetting struct{ partitions, coordinator int }

// workInGroup runs the partitions that the group assigns, until ctx ends, the group's setting changes or joining fails.
// kafka-go would join again by itself, but always through the first broker that answers, even if that one is cut off.
func (w *Worker) workInGroup(ctx context.Context) error {
	brokers := w.kafka.LiveBrokers(ctx)
	setting, err := w.readGroupSetting(ctx)
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer leave()
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: w.kafka.Group, Brokers: brokers, Dialer: w.kafka.Dialer, Topics: []string{w.kafka.Topic},
		SessionTimeout: sessionTimeout, HeartbeatInterval: time.Second, RebalanceTimeout: 2 * drainTimeout,
		JoinGroupBackoff: time.Second, StartOffset: kafka.FirstOffset,
		GroupBalancers: []kafka.GroupBalancer{guardedBalancer{check: func() error { return w.kafka.CheckTopic(ctx) }}},
	})
	if err != nil {
		return err
	}
	defer func() { _ = group.Close() }() // It never fails.
	running.Go(func() {
		w.awaitOtherSetting(ctx, setting)
		leave()
	})
	for {
		generation, err := group.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, kafka.RebalanceInProgress):
			continue
		case err != nil:
			return err
		}
		w.joined.Store(true)
		assignments := generation.Assignments[w.kafka.Topic]
		w.log.Info("joined the consumer group", zap.Int32("generation", generation.ID), zap.Int("partitions", len(assignments)))
		for _, assignment := range assignments {
			running.Add(1)
			generation.Start(func(owned context.Context) {
				defer running.Done()
				if assignment.ID == 0 {
					running.Go(func() { w.settle(owned) })
				}
				newPartition(w, generation, assignment).run(owned)
			})
		}
	}
}

func (w *Worker) readGroupSetting(ctx context.Context) (groupSetting, error) {
	partitions, err := w.kafka.Partitions(ctx)
	if err != nil {
		return groupSetting{}, err
	}
	found, err := w.kafka.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: w.kafka.Group, KeyType: kafka.CoordinatorKeyTypeConsumer})
	if err == nil {
		err = found.Error
	}
	if err != nil {
		return groupSetting{}, fmt.Errorf("finding the broker in charge of group %s: %w", w.kafka.Group, err)
	}
	return groupSetting{partitions, found.Coordinator.NodeID}, nil
}

// awaitOtherSetting stands in for kafka-go's WatchPartitionChanges, which has the brokers create a topic that is missing.
func (w *Worker) awaitOtherSetting(ctx context.Context, setting groupSetting) {
	for timing.Sleep(ctx, watchEvery) {
		now, err := w.readGroupSetting(ctx)
		if errors.Is(err, kafka.UnknownTopicOrPartition) {
			setting = groupSetting{} // Whatever topic comes next needs a new assignment.
		}
		if err == nil && now != setting {
			return
		}
	}
}

// guardedBalancer keeps a worker from joining while the topic is missing. In assigning partitions, kafka-go
// would have the brokers create the topic, with their defaults: often one partition and one replica.
type guardedBalancer struct {
	kafka.RangeGroupBalancer
	check func() error
}

// UserData is called before each attempt to join, and its error ends that attempt.
func (b guardedBalancer) UserData() ([]byte, error) { return nil, b.check() }
