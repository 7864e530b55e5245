package sink_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// releasedGrants are those that the first release's manual gives a worker.
func releasedGrants(database string) (grants []string) {
	for _, table := range []string{"schema_migrations", "cluster_layout", "snapshots"} {
		grants = append(grants, fmt.Sprintf("GRANT SELECT ON %s.%s", database, table))
	}
	for _, table := range []string{"raw_samples", "raw_errors", "raw_packets", "rollup_minutes", "rollup_hours", "port_states", "batch_plans", "checkpoints"} {
		grants = append(grants, fmt.Sprintf("GRANT SELECT, INSERT ON %s.%s", database, table))
	}
	return grants
}

func TestAWorkerWithTheReleasedGrantsWritesTheReleasedTablesUntilItGetsMore(t *testing.T) {
	t.Parallel()
	server := teststack.StartClickHouse(t, "")
	r := newRun(t, teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings).Migrate(2), withPhysical)
	grant := func(grants []string) {
		server.AddUsers("<clickhouse><users><worker><password>works</password><grants><query>" +
			strings.Join(grants, "</query><query>") + "</query></grants></worker></users></clickhouse>")
	}
	grants := releasedGrants(r.Store.Database())
	grant(grants)
	asWorker := *r.Pipeline
	asWorker.ClickHouseSettings.Credentials = clients.Credentials{User: "worker", Password: "works"}
	var err error
	asWorker.Store, err = store.Open(asWorker.ClickHouseSettings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, asWorker.Store.Close()) })

	w := asWorker.StartWorker()
	r.storeUntil(15)
	const layoutSQL = "SELECT (SELECT count() > 0 FROM raw_samples), (SELECT count() > 0 FROM node_polls), sum(bytes) = (SELECT sum(bytes) FROM rollup_minutes) FROM rollup_hours"
	assert.Equal(t, "1\t0\t1", r.Query(layoutSQL))
	assert.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_insert_errors_total"))
	advice := w.Log.FilterFieldKey("grants").All()
	require.Len(t, advice, 1)

	// The statements in the log must be all that it needs. A users file names no grantee.
	follow := func(advice any) {
		grants = append(grants, strings.Split(strings.ReplaceAll(fmt.Sprint(advice), " TO `worker`", ""), "; ")...)
		grant(grants)
	}
	follow(advice[0].ContextMap()["grants"])
	awaitLog(t, w, "the missing grants were given; writing the compact tables", 1)
	agents := simulator.PeerAgents{FabricName: "f", Fabric: r.Config.Fabric}
	r.SendPeers(agents, r.At(14*time.Minute), r.At(15*time.Minute), r.Connections)
	r.storeUntil(22)
	_, err = asWorker.Store.Connections(t.Context(), "f", r.At(0), r.End, 100)
	assert.True(t, store.IsAccessDenied(err), err)
	assert.Equal(t, "1\t1\t0", r.Query(layoutSQL))
	assert.Equal(t, "0", r.Query("SELECT count() FROM link_quality"))
	assert.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_insert_errors_total"))

	advice = w.Log.FilterFieldKey("physical_grants").All()
	require.Len(t, advice, 1)
	follow(advice[0].ContextMap()["physical_grants"])
	advice = w.Log.FilterFieldKey("peer_grants").All()
	require.Len(t, advice, 1)
	follow(advice[0].ContextMap()["peer_grants"])
	teststack.Eventually(t, "the server knows the grants", func() bool {
		missing, err := asWorker.Store.MissingGrants(t.Context(), func(table schema.Table) bool { return table.Name == "peer_reports" })
		return err == nil && len(missing) == 0
	})
	w.Stop()
	asWorker.StartWorker()
	r.SendPeers(agents, r.At(21*time.Minute), r.At(22*time.Minute), r.Connections)
	r.storeUntil(30)
	assert.Equal(t, "16\t1", r.Query("SELECT uniqExact(host), uniqExact(time) FROM host_peers"))
	assert.Equal(t, "64", r.Query("SELECT uniqExact(guid, port) FROM link_quality WHERE raw_ber > 0"))
	r.requireExact()
}
