package release_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// recording is all that was asked of a database, and the statements that fill another with the same rows.
type recording struct {
	load    []string
	queries []answeredQuery
	// inserts are those that take their rows from a SELECT.
	inserts []string
}

func (r recording) texts() (texts []string) {
	for _, query := range r.queries {
		texts = append(texts, query.text)
	}
	return texts
}

const loggedSQL = `SELECT arraySort(groupUniqArray(query)) FROM system.query_log
	WHERE type = 'QueryFinish' AND is_initial_query AND current_database = 'ibscope' AND query_kind = @kind AND query ILIKE '%SELECT%'
		AND query NOT LIKE '%query_log%'`

func (s site) recordQueries(t *testing.T) (r recording) {
	t.Helper()
	config := s.path(dataFolder, "clickhouse", "config.d")
	require.NoError(t, os.Mkdir(config, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(config, "log.xml"), []byte("<clickhouse><query_log><table>query_log</table></query_log></clickhouse>"), 0o600))
	p, stop := s.open(t)
	defer stop()
	keepForEver(p)
	p.StopClock(s.Now)
	p.Query("SYSTEM FLUSH LOGS")
	p.Query("TRUNCATE TABLE system.query_log")

	s.runCommands(t, p)
	s.askTheMap(t)
	selects := s.panelsAndRecipes(t, p)
	for _, view := range tablesWhere(p, "engine = 'View'") {
		selects = append(selects, "SELECT * FROM "+view)
	}
	p.Query("SYSTEM FLUSH LOGS")
	logged := func(kind string) []string {
		queries, err := store.Value[[]string](t.Context(), p.Store, loggedSQL, store.Params{"kind": kind})
		require.NoError(t, err)
		require.NotEmpty(t, queries)
		return queries
	}
	selects = append(selects, logged("Select")...)
	slices.Sort(selects)
	r.inserts = logged("Insert")

	dir, expiring := t.TempDir(), strings.Fields(teststack.New(t).Query("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine_full LIKE '% TTL %'"))
	for _, table := range schema.Tables() {
		file := filepath.Join(dir, table.Name)
		p.Query(fmt.Sprintf("INSERT INTO FUNCTION file('%s', Native) SELECT * FROM %s", file, table.Name))
		if slices.Contains(expiring, table.Name) {
			r.load = append(r.load, "ALTER TABLE "+table.Name+" REMOVE TTL")
		}
		if table.Placement != schema.OnEachServer {
			r.load = append(r.load, fmt.Sprintf("INSERT INTO %s SELECT * FROM file('%s', Native)", table.Name, file))
		}
	}
	for i, text := range slices.Compact(selects) {
		text, file := teststack.AsOf(s.Now, text), filepath.Join(dir, fmt.Sprint(i))
		p.Query(fmt.Sprintf("INSERT INTO FUNCTION file('%s', TSVWithNamesAndTypes)\n%s", file, text))
		r.queries = append(r.queries, answeredQuery{text, testfiles.Read(t, file)})
	}
	return r
}

func (s site) ibscope(t *testing.T, args ...string) *teststack.Process {
	t.Helper()
	return teststack.Ibscope(t, args...).With("--data", s.path(dataFolder))
}

func (s site) runCommands(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	worker := p.StartWorker()
	p.AwaitStored()
	worker.Stop()
	// One minute and its hour are left unsettled, so that the views read each of their tables.
	p.Settle()
	require.NoError(t, p.Store.NoteChanges(t.Context(), []int64{s.Now.Unix() - 600}))

	fabric, until := "--fabric="+crashedFabric, "--until="+s.Now.Format(time.RFC3339)
	for _, args := range [][]string{
		{"migrate"}, {"attribute", "--once", fabric, "--back", (time.Since(s.Now) + time.Hour).String()},
		{"top", "--since=1h", until, "-n=9999"}, {"top", "--since=7d", until, "--name=leaf01", "-n=9999"}, {"top", "--since=1h", "--until=2020-01-01"},
		{"top", "--segments", "--since=1h", until, "--name=leaf01", "-n=9999"}, {"top", "--segments", "--since=7d", until, "-n=9999"},
		{"who", fabric, "--since=1h", until, "leaf01", "spine01"}, {"who", fabric, "--job=4101"},
		{"path", fabric, "cn0001", "cn0009"}, {"show", fabric, "leaf01"}, {"health", "mutes"}, {"health", "thresholds"},
	} {
		s.ibscope(t, args...).Succeeds()
	}
	require.Contains(t, s.ibscope(t, "health").Fails(), "switch_down")
	doctor := s.ibscope(t, "doctor")
	doctor.Status()
	require.Contains(t, doctor.Out.String(), "uses snapshot")

	sacct := testfiles.Write(t, "sacct", fmt.Sprintf("#!/bin/sh\necho 'JobID|Start|End|NodeList\n9|%d|%d|cn0001'", s.Now.Unix()-60, s.Now.Unix()))
	require.NoError(t, os.Chmod(sacct, 0o700))
	jobs, attribute := s.ibscope(t, "jobs", "watch", "--http=off", "--sacct", sacct).Launch(), s.ibscope(t, "attribute", "--http=off").Launch()
	teststack.Eventually(t, "both loops have asked", func() bool {
		p.Query("SYSTEM FLUSH LOGS")
		return p.Query("SELECT uniqExact(query LIKE '%news_from), now%') FROM system.query_log WHERE type = 'QueryFinish' AND query LIKE '%minOrNull%job_runs%' AND query NOT LIKE '%query_log%'") == "2"
	})
	jobs.Stop()
	attribute.Stop()
}

func (s site) askTheMap(t *testing.T) {
	t.Helper()
	ui := s.ibscope(t, "ui", "--http=off", "--ui-listen", anyLoopbackPort).Launch()
	defer ui.Stop()
	for _, route := range []string{
		"fabrics?", "layout?", "usage?", "health?", "links?near=leaf01&far=spine01", "path?src=cn0001&dst=cn0009", "job?id=4101",
		"top?", "history?", "unwatched?", "show?what=leaf01:1", "peers?host=cn0001", "congestion?", "search?text=leaf",
	} {
		answer := httpGet(t, fmt.Sprintf("%s/api/%s&fabric=%s&at=%d", mapURL(ui), route, crashedFabric, s.Now.Unix()-10*60))
		require.Equal(t, http.StatusOK, answer.status, "%s: %s", route, answer.body)
	}
}

var queryInManual = regexp.MustCompile("(?s)```sql\n((?:SELECT|WITH).*?)```")

func (s site) panelsAndRecipes(t *testing.T, p *teststack.Pipeline) (queries []string) {
	t.Helper()
	for _, kind := range []string{"switch", "host"} {
		ends := strings.Fields(p.Query(fmt.Sprintf(
			"SELECT dst_guid, dst_port, src_guid FROM links WHERE fabric = '%s' AND kind = '%s' ORDER BY ALL LIMIT 1", crashedFabric, kind)))
		// Panels read minutes for a short range, and hours for a long one.
		for _, span := range []time.Duration{time.Hour, 7 * 24 * time.Hour} {
			view := teststack.Dashboard{From: s.Now.Add(-span), Until: s.Now, Variables: map[string]string{
				"fabric": crashedFabric, "job": "4101", "cluster": "", "src": ends[0], "port": ends[1], "dst": ends[2],
			}}
			for _, query := range teststack.DashboardQueries(t) {
				queries = append(queries, view.Expand(t, query))
			}
		}
	}
	queries = append(queries, teststack.AlertQueries(t)...)
	pages, _ := filepath.Glob(testfiles.Root(t, "docs/*.md"))
	for _, page := range pages {
		for _, match := range queryInManual.FindAllStringSubmatch(testfiles.Read(t, page), -1) {
			queries = append(queries, match[1])
		}
	}
	return queries
}
