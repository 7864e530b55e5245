package schema_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// withRule returns the view files, and one more rule.
func withRule(t *testing.T, name, text string) fs.FS {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "views"), os.DirFS("views")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "views/health/rules", name+".sql"), []byte(text), 0o600))
	return os.DirFS(dir)
}

// exampleRule is the one that the manual shows. Its threshold is renamed, since a reader may have added the original.
func exampleRule(t *testing.T) string {
	t.Helper()
	match := regexp.MustCompile("(?s)```sql\n(-- revision: .*?)```").FindStringSubmatch(testfiles.Read(t, testfiles.Root(t, "docs/development.md")))
	require.NotNil(t, match)
	return strings.ReplaceAll(match[1], "slowest_uplink_gbps", "example_gbps")
}

func TestAFindingIsOneFile(t *testing.T) {
	p := teststack.New(t)
	before, err := schema.Views(p.Store.Database())
	require.NoError(t, err)
	asSaved := "\ufeff" + strings.NewReplacer("\n", "\r\n", "this_end", "this_end -- A comment may end a section.").Replace(exampleRule(t))
	after, err := schema.ViewsFrom(withRule(t, "example", asSaved), p.Store.Database())
	require.NoError(t, err)
	var changed []string
	for _, view := range after {
		old := before[slices.IndexFunc(before, func(v schema.View) bool { return v.Name == view.Name })]
		if view.Stamp != old.Stamp {
			assert.Greater(t, view.Stamp.Revision, old.Stamp.Revision)
			changed = append(changed, view.Name)
			p.Query(view.Statement)
		}
	}
	assert.ElementsMatch(t, []string{"health_thresholds", "link_health"}, changed)

	p.Load("fast", teststack.SmallTree.Dump(), "", time.Now())
	p.Load("slow", strings.ReplaceAll(teststack.SmallTree.Dump(), "HDR", "QDR"), "", time.Now())
	p.Migrate(2)
	const foundSQL = "SELECT fabric, severity, evidence, uniqExact(key), countIf(muted) FROM link_health WHERE finding = 'example' GROUP BY ALL"
	require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{
		Fabric: "slow", GUID: p.Query("SELECT any(guid) FROM port_status WHERE name = 'leaf01'"), Until: time.Now().Add(time.Hour), Reason: "known",
	}}))
	assert.Equal(t, "slow\twarning\tThe link runs at 32 Gb/s\t16\t4", p.Query(foundSQL), "this binary, which lacks the rule, must have kept it")
	require.NoError(t, p.Store.SetThreshold(t.Context(), "example_gbps", new(10.0)))
	assert.Empty(t, p.Query(foundSQL))
}

func TestAMistakeInARuleIsNamed(t *testing.T) {
	for want, edit := range map[string][2]string{
		`x.sql:1: expected a line like "-- revision: 1"`:                                 {"-- revision: 1\n", ""},
		`x.sql:2: expected a section's title`:                                            {"-- revision: 1\n", "-- revision: 1\nin_use\n"},
		`the section "evidenz" is unknown`:                                               {"-- evidence:", "-- evidenz:"},
		`the section "key" is unknown, or comes twice`:                                   {"-- since:", "-- key:"},
		`x.sql: the section "key" is missing`:                                            {"-- key:\n", ""},
		`about must be link, port, node or fabric`:                                       {"-- key:", "-- about: cable\n-- key:"},
		`x.sql: the severity must be 'info'`:                                             {"'warning'", "'warn'"},
		`x.sql: no rule declares the threshold exampel`:                                  {"threshold['example_gbps']", "threshold['exampel']"},
		`x.sql: no rule declares the threshold Lost`:                                     {"-- key:", "-- counters: VL15Dropped Lost\n-- key:\nthreshold['{counter}'] ||"},
		`x.sql: the threshold silent_seconds is already declared in views/health/rules/`: {"('example_gbps'", "('silent_seconds'"},
		`views/health/facts/cables.sql`:                                                  {"-- key:", "-- rows: cables\n-- key:"},
	} {
		_, err := schema.ViewsFrom(withRule(t, "x", strings.Replace(exampleRule(t), edit[0], edit[1], 1)), "db")
		assert.ErrorContains(t, err, want)
	}
}

// refusedRule returns the error that the server gives for link_health, and the rule without which it gives none.
// ClickHouse checks a view's names only when it is read, and then quotes the whole view but not our files.
func refusedRule(t *testing.T, files fs.FS) (rule string, refusal error) {
	t.Helper()
	settings := teststack.Unmigrated(t).ClickHouseSettings
	database := settings.Database
	settings.Database = ""
	conn, err := settings.Open()
	require.NoError(t, err)
	defer conn.Close()
	migrations, err := schema.Cluster{}.Migrations(database, schema.ServerState{})
	require.NoError(t, err)
	for _, migration := range migrations {
		for _, statement := range migration.Statements {
			require.NoError(t, conn.Exec(t.Context(), statement))
		}
	}
	tryWithout := func(rule string) error {
		views, err := schema.ViewsWithout(rule, files, database)
		for i := 0; i < len(views) && err == nil; i++ {
			err = conn.Exec(t.Context(), views[i].Statement)
		}
		if err != nil {
			return err
		}
		return conn.Exec(t.Context(), "SELECT * FROM "+database+".link_health")
	}
	if refusal = tryWithout(""); refusal == nil {
		return "", nil
	}
	rules, err := fs.Glob(files, "views/health/rules/*.sql")
	require.NoError(t, err)
	if i := slices.IndexFunc(rules, func(rule string) bool { return tryWithout(rule) == nil }); i >= 0 {
		rule = rules[i]
	}
	return rule, refusal
}

func TestTheServerTakesEveryRule(t *testing.T) {
	if rule, err := refusedRule(t, os.DirFS(".")); err != nil {
		// The cause is at the start of the server's message, and its hint at the end.
		text := err.Error()
		t.Fatalf("%s: %.200s ... %s", cmp.Or(rule, "the facts, a view, or several rules"), text, text[max(0, len(text)-100):])
	}
	for _, mistake := range []string{"link_bsp <", "(link_bps <"} {
		rule, err := refusedRule(t, withRule(t, "a", strings.Replace(exampleRule(t), "link_bps <", mistake, 1)))
		require.Error(t, err)
		assert.Equal(t, "views/health/rules/a.sql", rule)
	}
}
