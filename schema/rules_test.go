package schema_test

import (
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

// exampleRule is the one that the manual shows.
func exampleRule(t *testing.T) string {
	t.Helper()
	match := regexp.MustCompile("(?s)```sql\n(-- revision: .*?)```").FindStringSubmatch(testfiles.Read(t, testfiles.Root(t, "docs/development.md")))
	require.NotNil(t, match)
	return match[1]
}

func TestAFindingIsOneFile(t *testing.T) {
	p := teststack.New(t)
	before, err := schema.Views(p.Store.Database())
	require.NoError(t, err)
	after, err := schema.ViewsFrom(withRule(t, "slow_uplink", exampleRule(t)), p.Store.Database())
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
	const foundSQL = "SELECT fabric, severity, evidence, uniqExact(key), countIf(muted) FROM link_health WHERE finding = 'slow_uplink' GROUP BY ALL"
	require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{
		Fabric: "slow", GUID: p.Query("SELECT any(guid) FROM port_status WHERE name = 'leaf01'"), Until: time.Now().Add(time.Hour), Reason: "known",
	}}))
	assert.Equal(t, "slow\twarning\tThe link runs at 32 Gb/s\t16\t4", p.Query(foundSQL), "this binary, which lacks the rule, must have kept it")
	require.NoError(t, p.Store.SetThreshold(t.Context(), "slowest_uplink_gbps", new(10.0)))
	assert.Empty(t, p.Query(foundSQL))
}

func TestAMistakeInARuleIsNamed(t *testing.T) {
	for want, edit := range map[string][2]string{
		`x.sql:1: expected a line like "-- revision: 1"`: {"-- revision: 1\n", ""},
		`x.sql:2: expected a section's title`:            {"-- revision: 1\n", "-- revision: 1\nin_use\n"},
		`the section "evidenz" is unknown`:               {"-- evidence:", "-- evidenz:"},
		`the section "key" is unknown, or comes twice`:   {"-- since:", "-- key:"},
		`x.sql: the section "key" is missing`:            {"-- key:\n", ""},
		`about must be link, port, node or fabric`:       {"-- key:", "-- about: cable\n-- key:"},
		`views/health/facts/cables.sql`:                  {"-- key:", "-- rows: cables\n-- key:"},
	} {
		_, err := schema.ViewsFrom(withRule(t, "x", strings.Replace(exampleRule(t), edit[0], edit[1], 1)), "db")
		assert.ErrorContains(t, err, want)
	}
}
