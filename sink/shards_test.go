package sink_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestAStalledShardHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const partitions = 8
	healthy, stalling := teststack.StartClickHouse(t, ""), teststack.StartClickHouse(t, "")
	var stalled atomic.Int32
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	stalling.Settings.Addresses[0] = teststack.StartProxy(t, stalling.Settings.Addresses[0], func() teststack.Tap {
		return func(_ bool, chunk []byte) bool {
			if bytes.Contains(chunk, []byte("INSERT INTO node_polls_local")) {
				stalled.Add(1)
				<-resumed
			}
			return true
		}
	}).Address
	teststack.JoinCluster(1, "", healthy, stalling)
	p := teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, healthy.Settings)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{Name: "main"}, store.Retention{})
	require.NoError(t, err)
	p.CreateTopic(partitions)
	r := newRun(t, p)
	w := r.StartWorker()
	r.sendUntil(5)
	teststack.Eventually(t, "the second shard holds up an insert", func() bool { return stalled.Load() > 0 })

	r.sendUntil(30)
	teststack.Eventually(t, "the first shard has all of its partitions", func() bool {
		// An attempt that times out frees its turn for a moment, which must not be what this waits for.
		require.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_insert_errors_total"))
		progress, err := r.Kafka.Progress(t.Context())
		require.NoError(t, err)
		return progress[0].Lag()+progress[2].Lag()+progress[4].Lag()+progress[6].Lag() == 0
	})
	resume()
	r.AwaitStored()
	r.requireExact()
}
