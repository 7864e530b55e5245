package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// Every replicated table deduplicates. The engine cannot write to those, so here every plain one does.
func TestOnlyAnInsertWithATokenIsDroppedAsARepeat(t *testing.T) {
	server := teststack.StartClickHouse(t, "")
	p := teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings).Migrate(1)
	for _, table := range schema.Tables() {
		p.Query("ALTER TABLE " + table.Name + " MODIFY SETTING non_replicated_deduplication_window = 100")
	}
	ctx, now, ledger := t.Context(), time.Now(), p.Store.Ledger("topic", 0)

	for _, value := range []float64{1000, 2000, 1000} {
		require.NoError(t, p.Store.SetThreshold(ctx, "silent_seconds", &value))
	}
	assert.Equal(t, "1000", p.Query("SELECT value FROM health_thresholds WHERE name = 'silent_seconds'"))

	rows := madeRows(1, now)
	rows.States = []schema.PortStateRow{{Origin: rows.Samples[0].Origin, PortStatus: schema.PortStatus{SinceMs: now.UnixMilli(), ConfirmedMs: now.UnixMilli()}}}
	minute := &store.AttributedMinute{MinuteInputs: store.MinuteInputs{StartS: now.Unix()}, ReadAt: now, Links: []store.LinkUsers{{}}}
	p.Query("SYSTEM STOP MERGES")
	for table, insert := range map[string]func() error{
		"mute_log":           func() error { return p.Store.SetMutes(ctx, []store.Mute{{Until: now}}) },
		"multicast_groups":   func() error { return p.Store.SetMulticastGroups(ctx, "default", nil) },
		"checkpoints":        func() error { return ledger.SaveCheckpoint(ctx, store.Position{Number: 1}, nil) },
		"port_states":        func() error { return ledger.InsertRows(ctx, store.Plan{Token: 1}, rows) },
		"attributed_minutes": func() error { return p.Store.StoreAttribution(ctx, minute) },
	} {
		require.NoError(t, insert())
		require.NoError(t, insert())
		assert.Equal(t, "2", p.Query("SELECT count() FROM "+table), table)
	}
	assert.Equal(t, "2", p.Query("SELECT count() FROM link_user_minutes"))
	assert.Equal(t, "1", p.Query("SELECT count() FROM raw_samples"), "these came with a token")
	p.Query("SYSTEM START MERGES")

	for range 2 {
		p.Query("ALTER TABLE schema_migrations DELETE WHERE version > 5 SETTINGS mutations_sync = 1")
		p.Migrate(1)
		require.NoError(t, p.Store.CheckSchema(ctx))
	}

	// A profile must not be able to turn tokens off.
	server.AddUsers("<clickhouse><profiles><default><deduplicate_insert>disable</deduplicate_insert></default></profiles></clickhouse>")
	require.Equal(t, "disable", p.Query("SELECT getSetting('deduplicate_insert')"))
	for range 2 {
		require.NoError(t, ledger.InsertRows(ctx, store.Plan{Token: 2}, rows))
	}
	assert.Equal(t, "2", p.Query("SELECT count() FROM raw_samples"))
}

func TestTheTablesThatTakeTokensAreDeclaredSo(t *testing.T) {
	p := teststack.New(t)
	for _, table := range schema.Tables() {
		assert.Equal(t, fmt.Sprint(table.TakesTokens), p.Query(
			"SELECT toBool(engine_full LIKE '%deduplication_window%') FROM system.tables WHERE database = currentDatabase() AND name = '"+table.Name+"'"), table.Name)
	}
}
