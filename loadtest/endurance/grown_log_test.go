package endurance_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// BenchmarkGrownLog starts a folder that crashed with a log of 1 GiB, as the first release could leave it.
// Either all of the log but its last 10 MiB is stored, or none of it.
func BenchmarkGrownLog(b *testing.B) {
	const messages, messageBytes = 2048, 512 << 10
	for name, stored := range map[string]int64{"stored": messages - 20, "waiting": 0} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				dir := b.TempDir()
				p, leave := teststack.JoinFolder(b, dir)
				require.NoError(b, p.Store.Ledger(schema.DefaultTopic, 0).SaveCheckpoint(b.Context(), store.Position{Number: 1, ToOffset: stored}, nil))
				leave()

				// Nothing trims a broker that runs alone.
				broker, err := embedded.StartBroker(filepath.Join(dir, "kafka"))
				require.NoError(b, err)
				p.Kafka, err = clients.Kafka{Brokers: broker.ListenAddrs(), Topic: schema.DefaultTopic, Group: clients.DefaultGroup}.Open()
				require.NoError(b, err)
				for range messages {
					p.Write(time.Now(), bytes.Repeat([]byte{1}, messageBytes))
				}
				p.Kafka.Close()
				broker.Close()
				require.NoError(b, os.Remove(filepath.Join(dir, "kafka", "partitions", schema.DefaultTopic+"-0", "snapshot.json")))

				p, leave = teststack.JoinFolder(b, dir)
				pids, err := embedded.ReadJSON[serverPIDs](filepath.Join(dir, "endpoints.json"))
				require.NoError(b, err)
				b.ReportMetric(teststack.MemoryMiB(b, pids.Stack, "VmHWM"), "broker-peak-MiB")
				b.ReportMetric(folderMiB(filepath.Join(dir, "kafka")), "log-MiB")
				first, end, err := p.Kafka.Bounds(b.Context(), 0)
				require.NoError(b, err)
				assert.EqualValues(b, messages, end)
				if stored == 0 {
					assert.Zero(b, first)
					assert.Regexp(b, "failure +disk .*the broker is full", teststack.Ibscope(b, "doctor", "--data", dir).Fails())
				} else {
					assert.Less(b, first, stored)
					assert.Less(b, folderMiB(filepath.Join(dir, "kafka")), float64(logCapMiB))
				}
				leave()
			}
		})
	}
}
