package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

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
	assert.Regexp(t, `(?m)^JOB .*\n4101 .*\n4102 `, f.ibscope(strings.Fields(demo.Await(`ibscope (who .*)`))...).Succeeds())
	assert.Regexp(t, `4 +leaf07 \[4\] +cn0100 mlx5_0 \[1\] +200 Gb/s +[\d.]+% +ok\n\nBottleneck: .* more.\nMTU: 4096`, f.ibscope("path", "cn0001", "cn0100").Succeeds())

	assert.Regexp(t, `(?m)^cn\d+ +198\.19\.`, f.ibscope(strings.Fields(demo.Await(`ibscope (peers .*)`))...).Succeeds())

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
				return f.query("SELECT sum(bytes) FROM rollup_minutes") == f.query("SELECT sum(tx_bytes + rx_bytes) FROM port_samples")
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

func TestAFolderAndItsCopyEachKeepToTheirOwnEngine(t *testing.T) {
	t.Parallel()
	original, copied := newFolder(t), newFolder(t)
	original.ibscope(loadSmallTree(t)...).Succeeds()
	original.query("CREATE TABLE marks (mark String) ENGINE = MergeTree ORDER BY mark")
	type identity struct {
		Port int `json:"clickhouse_port"`
	}
	identityOf := func(f folder) string { return testfiles.Read(t, filepath.Join(f.path, "ibscope.json")) }
	made := identityOf(original)
	require.NoError(t, os.CopyFS(copied.path, os.DirFS(original.path)))

	copied.query("SELECT 1")
	assert.NotEqual(t, parseJSON[identity](t, made), parseJSON[identity](t, identityOf(copied)), "a copy that starts first must leave the port to the original")

	// The first release noted no path, so both of its folders go for one port.
	released := regexp.MustCompile(`,\s*"path": .*`).ReplaceAllString(made, "")
	require.NotEqual(t, made, released)
	const rounds = 2
	for range rounds {
		var inserts []*teststack.Process
		for _, f := range []folder{original, copied} {
			require.NoError(t, os.WriteFile(filepath.Join(f.path, "ibscope.json"), []byte(released), 0o600))
			inserts = append(inserts, f.ibscope("sql", fmt.Sprintf("INSERT INTO marks SELECT '%s'", f.path)).Launch())
		}
		for _, insert := range inserts {
			insert.Succeeds()
		}
	}
	for _, f := range []folder{original, copied} {
		assert.Equal(t, fmt.Sprintf("%s\t%d", f.path, rounds), f.query("SELECT mark, count() FROM marks GROUP BY mark"))
	}
}

func TestASecondUpLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	awaitAnnounced := func(up *teststack.Process) {
		teststack.Eventually(t, "the receiver is announced", func() bool {
			address, _ := embedded.ReadJSON[string](filepath.Join(f.path, "receiver.json"))
			return address == up.HTTPAddress()
		})
	}
	first := f.up()
	awaitAnnounced(first)
	assert.Contains(t, f.ibscope("up", "--listen=127.0.0.1:0", "--http", first.HTTPAddress()).Fails(), "address already in use")
	second := f.up()
	second.Await("another up runs on this folder")
	second.Stop()
	assert.Contains(t, f.ibscope("doctor").Fails(), first.HTTPAddress()+" has had no datagrams")

	third := f.up()
	first.Stop()
	awaitAnnounced(third)
}

func awaitReadiness(t *testing.T, service *teststack.Process, status int) {
	t.Helper()
	teststack.Eventually(t, fmt.Sprint("/readyz answers ", status), func() bool {
		response, err := service.Get("/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == status
	})
}

func TestAnIdleUpIsNotReadyWhileATableTakesNoRows(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	up := f.up()
	awaitReadiness(t, up, http.StatusOK)
	f.query("ALTER TABLE rollup_hours MODIFY SETTING table_readonly = 1")
	awaitReadiness(t, up, http.StatusServiceUnavailable)
	assert.Regexp(t, `failure +disk +rows cannot be stored: table rollup_hours takes no rows`, f.ibscope("doctor").Fails())
	up.Stop()

	up = f.up()
	up.Await(`rows cannot be stored.*rollup_hours`)
	awaitReadiness(t, up, http.StatusServiceUnavailable)
	f.query("ALTER TABLE rollup_hours RESET SETTING table_readonly")
	awaitReadiness(t, up, http.StatusOK)
}

func TestTheReaderCannotTakeTheEnginesMemory(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.open()
	at, err := embedded.ReadJSON[struct{ ClickHouse string }](filepath.Join(f.path, "endpoints.json"))
	require.NoError(t, err)
	known := parseJSON[struct {
		Password string `json:"reader_password"`
	}](t, testfiles.Read(t, filepath.Join(f.path, "ibscope.json")))
	read := func(query string) *teststack.Process {
		return teststack.Ibscope(t, "sql", "--clickhouse", at.ClickHouse, "--clickhouse-user=ibscope_reader", "--clickhouse-password", known.Password, query)
	}
	assert.Equal(t, "1\t1", read("SELECT getSetting('max_memory_usage') BETWEEN 1 AND 4e9, getSetting('max_memory_usage_for_user') BETWEEN 1 AND 4e9").Succeeds())
	// This asks for 5 GB in one piece, so it is refused before any is used.
	assert.Regexp(t, `(Query|User) memory limit exceeded`, read("SELECT repeat(materialize('12345'), 1000000) FROM numbers(1000)").Fails())
	assert.Contains(t, read("SELECT 1 SETTINGS max_memory_usage = 0").Fails(), "readonly mode")
}

func TestTheBrokersLogIsTrimmedOnALaterStart(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.ibscope(loadSmallTree(t)...).Succeeds()
	// The first release's topic has such a limit, by which the broker would delete messages that wait.
	topics := filepath.Join(f.path, "kafka", "topics.json")
	require.NoError(t, os.WriteFile(topics, []byte(strings.Replace(testfiles.Read(t, topics), `"retention.bytes":"-1"`, `"retention.bytes":"1000"`, 1)), 0o600))
	require.Contains(t, testfiles.Read(t, topics), `"1000"`)

	p := f.open()
	assert.NotContains(t, testfiles.Read(t, topics), `"1000"`)
	// That is four full segments and a bit, of which the newest two are the tail that stays.
	const messages, messagesPerSegment = 130, 32
	for range messages {
		p.Write(time.Now(), bytes.Repeat([]byte{1}, 512<<10))
	}
	f.up("--checkpoint-every=1s")
	teststack.Eventually(t, "the log is trimmed", func() bool {
		first, end, err := p.Kafka.Bounds(t.Context(), 0)
		return err == nil && first == 2*messagesPerSegment && end == messages
	})
	assert.NoFileExists(t, filepath.Join(f.path, "kafka", "partitions", "ibscope.samples.v1-0", "0.dat"))
}

// open joins the folder's stack until the test ends.
func (f folder) open() *teststack.Pipeline {
	p, leave := teststack.JoinFolder(f.t, f.path)
	f.t.Cleanup(leave)
	return p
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
