package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestDemoShowsAnHourAndGoesOnLive(t *testing.T) {
	f := newFolder(t)
	demo := f.ibscope("demo", "--healthy").Launch()
	demo.Await("Sending live sFlow")
	assert.Len(t, regexp.MustCompile(`(?m)^\S+.* \[\d+\] .*█.*% +[\d.]+ Gb/s +200 Gb/s`).FindAllString(demo.Out.String(), -1), 10)
	assert.Equal(t, "384\t1", f.query("SELECT count(), min(covered) > 3500 FROM (SELECT sum(seconds) AS covered FROM link_usage GROUP BY src_guid, src_port)"))
	assert.Len(t, strings.Split(f.query(demo.Await(`sql "(.*)"`)), "\n"), 5)
	assert.Regexp(t, `(?m)^JOB .*\n4101 .*\n4102 `, teststack.Ibscope(t, strings.Fields(demo.Await(`(who --data .*)`))...).Succeeds())
	assert.Regexp(t, `4 +leaf07 \[4\] +cn0100 mlx5_0 \[1\] +200 Gb/s +[\d.]+% +ok\n\nBottleneck: .* more.\nMTU: 4096`, f.ibscope("path", "cn0001", "cn0100").Succeeds())

	history := f.query("SELECT max(time) FROM port_samples")
	teststack.Eventually(t, "live rows come", func() bool { return f.query("SELECT max(time) FROM port_samples") > history })
	assert.Regexp(t, `ok +receiver +\S+ has had [1-9]`, f.ibscope("doctor").Succeeds())
	assert.Equal(t, "OK: no findings", f.ibscope("health").Succeeds())
	demo.Stop()
	assert.Empty(t, f.processes())

	f.ibscope("demo", "--once", "--healthy").Succeeds()
	assert.Equal(t, "1", f.query("SELECT max(seconds) <= 60.001 FROM link_usage"), "a second demo must not overlap the first")
}

type stackPIDs struct {
	Stack  int `json:"pid"`
	Engine int `json:"engine_pid"`
}

func TestUpKeepsWhatItsBrokerAcknowledgedThroughKill9(t *testing.T) {
	t.Parallel()
	for _, victims := range []string{"up", "stack", "engine", "up stack engine"} {
		t.Run(victims, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			up := f.up("--batch-wait=1h")
			f.ibscope(loadSmallTree(t)...).Succeeds()
			traffic := newLiveTraffic(t, up)
			sent := traffic.sendPolls(22)
			teststack.Eventually(t, "the broker has it all", func() bool {
				return int(teststack.Metric(t, up, "ibscope_receiver_sent_datagrams_total")) == sent
			})
			require.Equal(t, "0", f.query("SELECT count() FROM port_samples"), "only the broker may have it")

			pids, err := embedded.ReadJSON[stackPIDs](filepath.Join(f.path, "endpoints.json"))
			require.NoError(t, err)
			require.Len(t, f.processes(), 3)
			for victim := range strings.FieldsSeq(victims) {
				_ = syscall.Kill(map[string]int{"up": up.Process.Pid, "stack": pids.Stack, "engine": pids.Engine}[victim], syscall.SIGKILL)
			}
			assert.NotZero(t, up.Status())
			f.awaitNoProcess()

			f.up()
			teststack.Eventually(t, "all is stored", func() bool { return f.query("SELECT count() FROM port_samples") == fmt.Sprint(64*21) })
			teststack.RequireSame(t, traffic.truth(), teststack.Numbers[uint64](t, f.query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
			teststack.Eventually(t, "the rollups are whole", func() bool {
				return f.query("SELECT sum(bytes) FROM rollup_hours") == f.query("SELECT sum(tx_bytes + rx_bytes) FROM raw_samples")
			})
		})
	}
}

func TestTheEmbeddedStackIsPrivate(t *testing.T) {
	f := newFolder(t)
	f.up()
	type endpoints struct{ Kafka, ClickHouse string }
	at, err := embedded.ReadJSON[endpoints](filepath.Join(f.path, "endpoints.json"))
	require.NoError(t, err)
	assert.Regexp(t, `^127\.0\.0\.1:\d+ 127\.0\.0\.1:\d+$`, at.Kafka+" "+at.ClickHouse)
	credentials, err := os.Stat(filepath.Join(f.path, "ibscope.json"))
	require.NoError(t, err)
	assert.Zero(t, credentials.Mode().Perm()&0o077)

	stranger := func(args ...string) string {
		return teststack.Ibscope(t, "sql", "--clickhouse", at.ClickHouse).With(args...).Fails()
	}
	assert.Contains(t, stranger("SELECT file('users.xml')"), "session count")
	assert.Contains(t, stranger("--clickhouse-user=ibscope", "--clickhouse-password=guess", "SELECT 1"), "Authentication failed")
	teststack.Ibscope(t, "migrate", "--kafka", at.Kafka).Fails()
	known := parseJSON[struct{ Password string }](t, testfiles.Read(t, filepath.Join(f.path, "ibscope.json")))
	teststack.Ibscope(t, "migrate", "--kafka", at.Kafka, "--kafka-sasl=plain", "--kafka-user=ibscope", "--kafka-password", known.Password).Succeeds()
	assert.Equal(t, "1", f.query("SELECT 1"), "the engine must outlive a stranger's mistakes")
}

func TestAnEngineWithAnotherChecksumIsRefused(t *testing.T) {
	demo := newFolder(t).ibscope("demo", "--once", "--engine", testfiles.Write(t, "engine.tgz", "not it"))
	assert.Contains(t, demo.Setenv("XDG_CACHE_HOME="+t.TempDir()).Fails(), "engine.tgz: its SHA-256 is")
}

// killAll is a power cut, but for the page cache.
func (f folder) killAll() {
	if pids, err := embedded.ReadJSON[stackPIDs](filepath.Join(f.path, "endpoints.json")); err == nil {
		for _, pid := range []int{pids.Stack, pids.Engine} {
			if slices.Contains(f.processes(), fmt.Sprintf("/proc/%d", pid)) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
