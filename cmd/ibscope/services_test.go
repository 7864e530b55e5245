package main

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func statusOf(t *testing.T, service *teststack.Process, path string) int {
	t.Helper()
	response, err := service.Get(path)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestTheStagesApartWaitForMigrateAndDrainOnSIGTERM(t *testing.T) {
	t.Parallel()
	p := teststack.Unmigrated(t)
	worker := teststack.Ibscope(t, "worker", "--http=127.0.0.1:0", "--batch-wait=1h").With(p.Flags("kafka", "clickhouse")...).Launch()
	worker.Await(`ibscope migrate`)
	assert.Equal(t, http.StatusOK, statusOf(t, worker, "/healthz"))
	assert.Equal(t, http.StatusServiceUnavailable, statusOf(t, worker, "/readyz"))
	teststack.Ibscope(t, "migrate", "--partitions=3").With(p.Flags("kafka", "clickhouse")...).Succeeds()
	teststack.Eventually(t, "the worker is ready", func() bool { return statusOf(t, worker, "/readyz") == http.StatusOK })

	receiver := teststack.Ibscope(t, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0").With(p.Flags("kafka")...).Launch()
	ask(t, p, loadSmallTree(t)...).Succeeds()
	traffic := newLiveTraffic(t, receiver)
	sent := traffic.sendPolls(22)
	receiver.Stop()
	teststack.Eventually(t, "the worker has read it all", func() bool { return int(teststack.Metric(t, worker, "ibscope_worker_messages_total")) == sent })
	assert.Equal(t, "0", p.Query("SELECT count() FROM port_samples"))
	worker.Stop()
	teststack.RequireSame(t, traffic.truth(), teststack.Numbers[uint64](t, p.Query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
}

func TestADumpLoadedWhileTrafficFlowsTakesEffectWithTheNextRow(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	up := f.up()
	f.ibscope(loadSmallTree(t)...).With("--at=1m").Succeeds()
	traffic := newLiveTraffic(t, up)
	traffic.sendPolls(10)
	// Rows may run ahead of the clock. One that was stored before the load must not be from after it.
	teststack.Eventually(t, "the rows so far are stored, and past", func() bool {
		return f.query("SELECT count() FROM port_samples WHERE time < now64(3)") == fmt.Sprint(64*9)
	})
	f.ibscope("topology", "load", testfiles.Write(t, "fabric.txt", strings.ReplaceAll(teststack.SmallTree.Dump(), "spine", "core"))).Succeeds()
	loaded := time.Now()
	polls := 5 + loaded.Sub(traffic.config.Start)/traffic.config.Poll
	traffic.sendPolls(polls)
	teststack.Eventually(t, "all is stored", func() bool { return f.query("SELECT count() FROM port_samples") == fmt.Sprint(64*(int(polls)-1)) })
	assert.Equal(t, "0\tspine01\n1\tcore01", f.query(
		"SELECT DISTINCT time >= (SELECT max(valid_from) FROM snapshots), name FROM port_samples WHERE guid = '0x020000fffe100000' AND snapshot > 0 ORDER BY 1"))
}

// requireInTheManual holds a process that runs every stage to docs/metrics.md, and the reverse.
func requireInTheManual(t *testing.T, up *teststack.Process) {
	t.Helper()
	manual := testfiles.Read(t, testfiles.Root(t, "docs/metrics.md"))
	families, err := up.Gather()
	require.NoError(t, err)
	served := map[string]bool{}
	for _, family := range families {
		if served[family.GetName()] = true; !strings.HasPrefix(family.GetName(), "ibscope_") {
			continue
		}
		assert.True(t, strings.Contains(manual, "`"+family.GetName()+"`"), family.GetName())
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				documented := label.GetName() == "partition" || label.GetName() == "version" || strings.Contains(manual, "`"+label.GetValue()+"`")
				// A finding's labels have the fabric's own values, so the manual can only name them.
				documented = documented || strings.HasPrefix(family.GetName(), "ibscope_finding") && strings.Contains(manual, "`"+label.GetName()+"`")
				assert.True(t, documented, "%s %s", family.GetName(), label.GetValue())
			}
		}
	}
	for _, name := range regexp.MustCompile(`ibscope_(poller|receiver|worker)_\w+`).FindAllString(manual, -1) {
		assert.True(t, served[name], "the manual has %s", name)
	}
}

func TestAKafkaOutageCostsResolutionAndNoBytes(t *testing.T) {
	t.Parallel()
	address := teststack.FreeAddress(t)
	proxy := teststack.StartProxy(t, address, nil)
	broker := teststack.StartKafka(t, teststack.KafkaConfig{Listeners: []teststack.KafkaListener{
		{Name: "PROXIED", Protocol: "PLAINTEXT", Address: address, Advertised: proxy.Address},
	}})
	p := teststack.Open(t, broker.Settings, teststack.Unmigrated(t).ClickHouseSettings).Migrate(2)
	p.StartWorker()
	receiver := teststack.Ibscope(t, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--queue=32KiB", "--kafka", proxy.Address, "--kafka-topic", p.Kafka.Topic).Launch()
	metric := func(name string, labels ...string) int {
		return int(teststack.Metric(t, receiver, "ibscope_receiver_"+name, labels...))
	}
	ask(t, p, loadSmallTree(t)...).Succeeds()
	traffic, sent := newLiveTraffic(t, receiver), 0
	settle := func() {
		teststack.Eventually(t, "the queue is empty", func() bool { return metric("sent_datagrams_total")+metric("dropped_datagrams_total") == sent })
	}
	sent += traffic.sendPolls(2)
	settle()

	proxy.SetDown(true)
	sent += traffic.sendPolls(22)
	assert.Positive(t, metric("dropped_datagrams_total", "queue_full"))
	assert.Less(t, metric("queue_bytes"), 48<<10)
	proxy.SetDown(false)
	settle()
	sent += traffic.sendPolls(24)
	settle()
	p.AwaitStored()
	teststack.RequireSame(t, traffic.truth(), teststack.Numbers[uint64](t, p.Query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
}
