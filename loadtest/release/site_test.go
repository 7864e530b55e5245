package release_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

const siteArchive = released + "/site.tar.zst"

// What the archive holds.
const (
	// dataFolder was left by a worker that was killed in the middle of a batch of crashedFabric.
	dataFolder    = "data"
	crashedFabric = "agents"
	// storedViews has each view as the release showed it then, and finishedViews once it had been started again.
	storedViews   = "stored"
	finishedViews = "finished"
	// These two are the output of "migrate --print".
	serverScript  = "server.sql"
	clusterScript = "cluster.sql"
	factsFile     = "facts.json"
)

// site is a fresh copy of what the release stored.
type site struct {
	dir string
	// Now is when it was recorded. Views of the present are compared as of then.
	Now time.Time `json:"now"`
	// Truth is what each port of crashedFabric sent, by the simulator.
	Truth map[string]uint64 `json:"truth"`
}

func unpackSite(t *testing.T) site {
	t.Helper()
	dir := unpack(t, siteArchive)
	s, err := embedded.ReadJSON[site](filepath.Join(dir, factsFile))
	require.NoError(t, err)
	s.dir = dir
	return s
}

func (s site) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// open joins the folder's stack. If that is not running, this code starts it and so upgrades the folder.
func (s site) open(t *testing.T) (p *teststack.Pipeline, stop func()) {
	t.Helper()
	stack, err := embedded.Join(t.Context(), embedded.Options{Dir: s.path(dataFolder), Engine: engine.Source{Path: teststack.EngineProgram(t)}})
	require.NoError(t, err)
	p = &teststack.Pipeline{TB: t, KafkaSettings: stack.Kafka, ClickHouseSettings: stack.ClickHouse}
	p.Kafka, err = stack.Kafka.Open()
	require.NoError(t, err)
	p.Store, err = store.Open(stack.ClickHouse)
	require.NoError(t, err)
	return p, func() {
		p.Kafka.Close()
		assert.NoError(t, p.Store.Close())
		assert.NoError(t, stack.Close())
	}
}

// tablesWhere returns the names of the tables and views that meet a condition on system.tables.
func tablesWhere(p *teststack.Pipeline, condition string) []string {
	return strings.Fields(p.Query("SELECT name FROM system.tables WHERE database = currentDatabase() AND " + condition + " ORDER BY name"))
}

// keepForEver takes away every TTL, so that the recorded rows do not expire with the calendar.
func keepForEver(p *teststack.Pipeline) {
	for _, table := range tablesWhere(p, "engine_full LIKE '% TTL %'") {
		p.Query("ALTER TABLE " + table + " REMOVE TTL")
	}
}

// saveViews writes each view's rows to a file, under a line that names the columns.
func (s site) saveViews(t *testing.T, p *teststack.Pipeline, folder string) {
	t.Helper()
	require.NoError(t, os.Mkdir(s.path(folder), 0o700))
	for _, view := range tablesWhere(p, "engine = 'View'") {
		columns := strings.Fields(p.Query("SELECT name FROM system.columns WHERE database = currentDatabase() AND table = '" + view + "' ORDER BY position"))
		rows := p.Query("SELECT * FROM " + view + " ORDER BY ALL")
		require.NotEmpty(t, rows, view)
		require.NoError(t, os.WriteFile(s.path(folder, view), []byte(strings.Join(columns, "\t")+"\n"+rows), 0o600))
	}
}

// rowCorrection rewrites what the release got wrong in a view's rows into what is right. All else is compared as it was.
type rowCorrection struct{ view, wrong, right, reason string }

const (
	// findingsEnds matches a row of link_health from its start, and gives its fabric and both ends as groups 2 to 6.
	findingsEnds = `(?m)^((\w+)\t\w+\t\w+\t(\w+)\t(\d+)\t[^\t]*\t[^\t]*\t(\w*)\t(\d+)\t.*)`
	realLID      = "a command in advice can be run as it stands"
)

// withLIDs puts the LID and port from the release's snapshot in the place of each <FABRIC GUID PORT>.
func withLIDs(t *testing.T, p *teststack.Pipeline, table string) string {
	t.Helper()
	return regexp.MustCompile(`<\w+ 0x\w+ \d+>`).ReplaceAllStringFunc(table, func(place string) string {
		words := strings.Fields(strings.Trim(place, "<>"))
		return p.Query(fmt.Sprintf("SELECT lid FROM snapshots ARRAY JOIN `ends.guid` AS guid, `ends.port` AS port, `ends.lid` AS lid "+
			"WHERE fabric = '%s' AND guid = %s AND port = %s ORDER BY id DESC LIMIT 1", words[0], words[1], words[2])) + " " + words[2]
	})
}

// In each, wrong is a regular expression over the rows as text, and must match.
var rowCorrections = []rowCorrection{
	{
		"health_thresholds", `It depends on the device, so this default is a guess`,
		"Until it is set, the length follows from the rate of each link, and this default is not used", "the tick follows the link's rate",
	},
	{
		"health_thresholds", `(Bad block headers|Unknown blocks|Blocks) an hour( that error correction could not mend)?, as for bad packets`,
		"$1 an hour$2, below which there is no rate. Once it is set, it decides alone", "bad blocks are judged by their rate",
	},
	{"link_health", `\npolled\twarning\tcongestion\t.*`, "", "100 million ticks a second at 4xHDR are 3% of the time, not 40%"},
	{"link_health", `\n.*\t(SyncHeaderErrorCounter|UnknownBlockCounter) rose by 56 .*`, "", "one bad cable is one finding"},
	{
		"link_health", `PortFECUncorrectableBlockCounter rose by 56 in an hour`,
		"$0. SyncHeaderErrorCounter rose by 56 in an hour. UnknownBlockCounter rose by 56 in an hour", "that finding has all the evidence",
	},
	{"link_health", `Counter rose by 56 in an hour`, "$0, where the limit on its rate allows 36", "bad blocks are judged by their rate"},
	{
		"link_health", `(\tlink_missing\t(\w+)\t(\d+)\t.*ibscope topology accept)"`,
		`$1 --fabric polled $2:$3"`, "to accept everything would end the findings about dead switches too",
	},
	{
		"link_health", `(\tlink_down\t(\w+)\t(\d+)\t.*)run "ibscope topology load"`,
		`${1}let "ibscope topology watch" sweep, then run "ibscope topology accept --fabric polled $2:$3"`, "a new dump would leave dead switches out",
	},
	{
		"link_health", `(\tdegraded\t(\w+)\t(\d+)\t.*replace the cable)`,
		`$1. If the rate is meant, run "ibscope topology accept --fabric polled $2:$3"`, "a link that is meant to be slower is no fault",
	},
	{"link_health", `If LIDs have moved, load a new dump`, `If LIDs have moved, run "ibscope topology watch"`, "a new dump would leave dead switches out"},
	{
		"link_health", `\. If its output is right, load it with "ibscope topology load --force"`,
		", and check that it goes through a port of this fabric", "an outage is followed, and needs no force",
	},
	{
		"link_health", `(?m)^((\w+)\t\w+\t\w+\t(\w+)\t(\d+)\t.*If that does not help, replace it)`,
		`$1. Afterwards run "ibscope health repaired --fabric $2 $3:$4 --note TEXT"`, "a mended cable went on alarming",
	},
	{"link_health", findingsEnds + `perfquery -R LID PORT`, `${1}perfquery -R <$2 $3 $4>`, realLID},
	{"link_health", `whether they rise again`, "$0. This finding then takes some minutes to end", "it looked as if the reset had failed"},
	{"link_health", findingsEnds + `Reset the port with ibportstate`, `${1}Reset the port with "ibportstate <$2 $3 $4> reset", from a host whose route to it avoids this link`, realLID},
	{"link_health", findingsEnds + `use this port,`, `${1}use this port against "smpquery pkeys <$2 $3 $4>",`, realLID},
	{"link_health", findingsEnds + `lanes at both ends`, `${1}lanes in "smpquery portinfo <$2 $3 $4>" and "smpquery portinfo <$2 $5 $6>"`, realLID},
	{"link_health", findingsEnds + `at both ends with "smpquery portinfo"`, `${1}in "smpquery portinfo <$2 $3 $4>" and "smpquery portinfo <$2 $5 $6>"`, realLID},
}

// requireViews holds every view to what saveViews wrote. Columns, views and thresholds that were added since are let be.
func (s site) requireViews(t *testing.T, p *teststack.Pipeline, folder string) {
	t.Helper()
	files, err := os.ReadDir(s.path(folder))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		s.requireView(t, p, folder, file.Name())
	}
}

func (s site) requireView(t *testing.T, p *teststack.Pipeline, folder, view string) {
	t.Helper()
	table := withLIDs(t, p, corrected(t, view, testfiles.Read(t, s.path(folder, view))))
	if rebuilt, isRebuilt := rebuiltViews[view]; isRebuilt {
		table = rebuilt.hoursFrom(t, testfiles.Read(t, s.path(folder, rebuilt.minutes)))
	}
	header, want, _ := strings.Cut(table, "\n")
	query := "SELECT " + strings.ReplaceAll(header, "\t", ", ") + " FROM " + view
	if view == "health_thresholds" {
		query += " WHERE name IN ('" + strings.Join(regexp.MustCompile(`(?m)^\w+`).FindAllString(want, -1), "', '") + "')"
	}
	teststack.RequireSameRows(t, want, p.Query(query), folder+" "+view)
}

func corrected(t *testing.T, view, table string) string {
	t.Helper()
	for _, c := range rowCorrections {
		if c.view == view {
			require.Regexp(t, c.wrong, table, c.reason)
			table = regexp.MustCompile(c.wrong).ReplaceAllString(table, c.right)
		}
	}
	return table
}

// requireTruth holds crashedFabric's raw rows and rollups to the simulator's truth.
func (s site) requireTruth(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	teststack.RequireTotals(t, s.Truth, func(query string) string {
		return p.Query(strings.Replace(query, "GROUP BY", "WHERE fabric = '"+crashedFabric+"' GROUP BY", 1))
	})
}
