package chaos_test

import (
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// progress gives up soon, since a broker that is cut off or dead may never answer.
func (r *rig) progress() ([]clients.Progress, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Second)
	defer cancel()
	return r.Kafka.Progress(ctx)
}

func (r *rig) progressNow() (now []clients.Progress) {
	teststack.Eventually(r.t, "every partition answers", func() bool {
		now, _ = r.progress()
		return now != nil
	})
	return now
}

// flowsPast reports whether every partition has stored a message that was written after goal was taken.
func (r *rig) flowsPast(goal []clients.Progress) bool {
	for i, w := range r.workers {
		require.False(r.t, w.HasExited(), "worker %d ended by itself: %s", i, &w.Err)
	}
	time.Sleep(100 * time.Millisecond) // Asking without a pause would take the CPU from what is being waited for.
	now, err := r.progress()
	flows := err == nil
	for i := range now {
		flows = flows && now[i].Committed > goal[i].End
	}
	return flows
}

func (r *rig) awaitFlow() {
	goal := r.progressNow()
	teststack.Eventually(r.t, "every partition flows", func() bool { return r.flowsPast(goal) })
}

// awaitPartitions returns the topic's partitions, once every one passes the check.
func (r *rig) awaitPartitions(what string, check func(kafka.Partition) bool) (all []kafka.Partition) {
	teststack.Eventually(r.t, what, func() bool {
		cluster, err := r.Kafka.Metadata(r.t.Context(), &kafka.MetadataRequest{Topics: []string{r.Kafka.Topic}})
		if err != nil {
			return false
		}
		all = cluster.Topics[0].Partitions
		return len(all) == partitions && !slices.ContainsFunc(all, func(p kafka.Partition) bool { return !check(p) })
	})
	return all
}

func (r *rig) awaitReplicas() []kafka.Partition {
	return r.awaitPartitions("every broker has every partition", func(p kafka.Partition) bool {
		return p.Error == nil && len(p.Isr) == len(r.kafka.proxies)
	})
}
