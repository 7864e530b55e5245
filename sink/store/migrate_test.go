package store_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/sql"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestMigrationsAreSafeToRepeatAndEqualThePrintedScript(t *testing.T) {
	p := teststack.Unmigrated(t)
	require.ErrorIs(t, p.Store.CheckSchema(t.Context()), store.ErrNeedsMigration)
	p.Migrate(1)
	want := p.Definitions()
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), store.Plan{Token: 1}, madeRows(10, time.Now())))

	applied, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{})
	require.NoError(t, err)
	assert.Empty(t, applied)
	p.Query("TRUNCATE TABLE schema_migrations")
	p.Migrate(1)
	assert.Equal(t, want, p.Definitions())
	assert.Equal(t, "10", p.Query("SELECT count() FROM port_samples"))

	byHand := teststack.Unmigrated(t)
	script, err := store.MigrationScript(byHand.ClickHouseSettings.Database, schema.Cluster{}, store.Retention{})
	require.NoError(t, err)
	for _, statement := range teststack.Statements(script) {
		p.Query(statement)
	}
	// This server has the setting that the script's first comment is about.
	for _, optional := range regexp.MustCompile(`(?m)^-- +(ALTER .*)`).FindAllStringSubmatch(script, -1) {
		p.Query(optional[1])
	}
	require.NoError(t, byHand.Store.CheckSchema(t.Context()))
	assert.Equal(t, want, byHand.Definitions())

	// A table that was created on ClickHouse 25.8 lacks the setting, and gets it once the server knows it.
	p.Query("ALTER TABLE rollup_hours RESET SETTING auto_statistics_types")
	require.NotEqual(t, want, p.Definitions())
	p.Migrate(1)
	assert.Equal(t, want, p.Definitions())
}

func TestAnAdditiveUpgradeCanBeRolledBack(t *testing.T) {
	p := teststack.New(t)
	p.Query("INSERT INTO schema_migrations (version, oldest_binary) VALUES (900, 1)")
	p.Query("ALTER TABLE raw_samples ADD COLUMN added UInt8")
	require.NoError(t, p.Store.CheckSchema(t.Context()))
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), store.Plan{Token: 1}, madeRows(1, time.Now())))

	p.Query("INSERT INTO schema_migrations (version, oldest_binary) VALUES (901, 901)")
	require.ErrorIs(t, p.Store.CheckSchema(t.Context()), store.ErrSchemaTooNew)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{})
	assert.ErrorIs(t, err, store.ErrSchemaTooNew)
}

func TestEverythingHasAComment(t *testing.T) {
	p := teststack.New(t)
	assert.Empty(t, p.Query("SELECT table, name FROM system.columns WHERE database = currentDatabase() AND comment = ''"))
	assert.Empty(t, p.Query("SELECT name FROM system.tables WHERE database = currentDatabase() AND comment = ''"))
}

func TestRetention(t *testing.T) {
	p := teststack.New(t)
	kept, err := p.Store.Retention(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Retention{RawDays: 14, MinuteDays: 100, HourDays: 1826, ErrorDays: 1826}, kept)

	for age := range 6 {
		require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), store.Plan{Token: uint64(age)}, madeRows(1, time.Now().AddDate(0, 0, -2*age))))
	}
	_, err = p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{RawDays: 5})
	require.NoError(t, err)
	p.Migrate(2)
	kept, err = p.Store.Retention(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Retention{RawDays: 5, MinuteDays: 100, HourDays: 1826, ErrorDays: 1826}, kept)
	p.Query("OPTIMIZE TABLE raw_samples FINAL")
	assert.Equal(t, "3\t6", p.Query("SELECT (SELECT count() FROM port_samples), (SELECT count() FROM link_usage)"))
}

func TestANewTableKeepsItsRowsAsLongAsTheOthersOfItsClass(t *testing.T) {
	p := teststack.Unmigrated(t)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{RawDays: 90, ErrorDays: 4000})
	require.NoError(t, err)
	// To the next migrate these two are new. One is the first of its class, and the other the last.
	p.Query("DROP TABLE raw_samples")
	p.Query("DROP TABLE port_states")
	p.Query("TRUNCATE TABLE schema_migrations")
	p.Migrate(1)
	assert.Contains(t, p.Query("SHOW CREATE TABLE raw_samples"), "toIntervalDay(90)")
	assert.Contains(t, p.Query("SHOW CREATE TABLE port_states"), "toIntervalDay(4000)")
}

func TestTheDeclaredTablesAreThoseThatExist(t *testing.T) {
	p := teststack.New(t)
	days := map[schema.RetentionClass]string{schema.KeepRaw: "14", schema.KeepMinutes: "100", schema.KeepHours: "1826", schema.KeepErrors: "1826"}
	var declared []string
	for _, table := range schema.Tables() {
		declared = append(declared, fmt.Sprintf("%s\t%s\t%t", table.Name, days[table.Retention], table.NoStatistics))
	}
	teststack.RequireSameRows(t, strings.Join(declared, "\n"), p.Query(`
		SELECT name, extract(engine_full, 'toIntervalDay[(]1[)]+ [+] toIntervalDay[(]([0-9]+)'), toBool(engine_full LIKE '%auto_statistics_types%')
		FROM system.tables WHERE database = currentDatabase() AND engine != 'View'`), "tables")
}

// replaceJobsView puts another view in the place of jobs, with a stamp if the revision is not 0.
func replaceJobsView(p *teststack.Pipeline, revision int) {
	comment := "Our own"
	if revision > 0 {
		comment = fmt.Sprintf("Another text (revision %d, 0badcafe)", revision)
	}
	p.Query("CREATE OR REPLACE VIEW jobs AS (SELECT 'other' AS job) COMMENT '" + comment + "'")
}

func TestMigrateReplacesTheViewsThatDifferAndNeverANewerOne(t *testing.T) {
	p := teststack.New(t)
	ours := p.Definitions()
	run := func(command string) *teststack.Process {
		return teststack.Ibscope(t, command).With(p.Flags("clickhouse")...)
	}
	// A view that is replaced gets a new UUID.
	const othersSQL = "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name NOT IN ('jobs', 'link_health') ORDER BY name"
	others := p.Query(othersSQL)
	runScript := func() error {
		script, err := store.MigrationScript(p.Store.Database(), schema.Cluster{}, store.Retention{})
		require.NoError(t, err)
		for _, statement := range teststack.Statements(script) {
			if err := p.Store.Query(t.Context(), statement, sql.NewResultWriter(io.Discard, sql.AsTSV)); err != nil {
				return err
			}
		}
		return nil
	}

	replaceJobsView(p, 0)
	require.NoError(t, p.Store.CheckSchema(t.Context()), "a site's own view stops nothing")
	assert.Contains(t, run("doctor").Fails(), "these views are not as this binary defines them: jobs")
	assert.Contains(t, run("migrate").Succeeds(), "Replaced the views that differed: jobs.")
	assert.Equal(t, ours, p.Definitions())

	p.Query("CREATE OR REPLACE VIEW link_health AS (SELECT 1) COMMENT 'An older text (revision 1, 0badcafe)'")
	require.ErrorIs(t, p.Store.CheckSchema(t.Context()), store.ErrNeedsMigration)
	p.Query("DROP VIEW jobs")
	run("migrate").Succeeds()
	assert.Equal(t, ours, p.Definitions())
	assert.Equal(t, others, p.Query(othersSQL))

	requireKept := func() {
		t.Helper()
		assert.Contains(t, run("migrate").Succeeds(), "Kept the views that a newer ibscope wrote: jobs.")
		require.ErrorContains(t, runScript(), "A newer ibscope has migrated this database")
		require.NoError(t, p.Store.CheckSchema(t.Context()))
		assert.Equal(t, "other", p.Query("SELECT job FROM jobs"))
	}
	replaceJobsView(p, 1000)
	requireKept()
	// After a newer migration, even a view with a lower revision is the newer one.
	replaceJobsView(p, 0)
	p.Query("INSERT INTO schema_migrations (version, oldest_binary) VALUES (900, 1)")
	requireKept()
}

func TestDoctorNamesWhatIsMissing(t *testing.T) {
	p := teststack.New(t)
	doctor := func() string { return teststack.Ibscope(t, "doctor").With(p.Flags("clickhouse")...).Fails() }
	p.Query("DROP VIEW links")
	assert.Contains(t, doctor(), "sees no view links\n")
	p.Query("DROP TABLE raw_packets")
	assert.Contains(t, doctor(), "sees no table raw_packets\n")
}

// serveVersion answers the greeting of the native protocol as a server of that version does, and no more.
func serveVersion(t *testing.T, major, minor int) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	const revision = int(proto.FeatureVersionPatch)
	var hello proto.Buffer
	(&proto.ServerHello{Name: "ClickHouse", Major: major, Minor: minor, Revision: revision, Timezone: "UTC"}).EncodeAware(&hello, revision)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = conn.Write(hello.Buf)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAServerThatIsTooOldIsNamed(t *testing.T) {
	p := teststack.Unmigrated(t)
	run := func(command, second string) *teststack.Process {
		return teststack.Ibscope(t, command).With(p.Flags("clickhouse")...).With("--clickhouse", second)
	}
	for _, old := range [][2]int{{24, 12}, {25, 7}} {
		address := serveVersion(t, old[0], old[1])
		for _, command := range []string{"migrate", "doctor"} {
			assert.Contains(t, run(command, address).Fails(), fmt.Sprintf("%s runs ClickHouse %d.%d, and ibscope needs 25.8 or later", address, old[0], old[1]))
		}
	}
	require.ErrorIs(t, p.Store.CheckSchema(t.Context()), store.ErrNeedsMigration, "nothing was changed")
	assert.NotContains(t, run("doctor", serveVersion(t, 25, 8)).Fails(), "ibscope needs 25.8")
}
