package accuracy_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/sql"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/sink/store"
)

var update = flag.Bool("update", false, "rewrite the sample outputs in the manual")

// Other statements are run by the tests of their own topics.
var queryAndOutput = regexp.MustCompile("(?s)```sql\n((?:SELECT|WITH).*?)```\n(?:\n```text\n(.*?)```\n)?")

func TestEveryQueryInTheManualHasAnAnswer(t *testing.T) {
	p, began := teststack.New(t), time.Now()
	p.StoreDemo(nil)
	if *update {
		p.Attribute("demo", began.Add(-time.Hour), began)
	}
	p.StopClock(began)
	renamed := testfiles.Write(t, "fabric.txt", strings.ReplaceAll(demo.OwnDump(), "cn0042", "gpu0042"))
	labels := testfiles.Write(t, "labels.csv", "node,role,rack,owner\ncn0083,storage,r2,physics\n")
	teststack.Ibscope(t, "topology", "load", "--fabric=demo", "--labels", labels, renamed).With(p.Flags("clickhouse")...).Succeeds()
	// One query lists the rows that a wrong reading left.
	p.Query("INSERT INTO rollup_hours (fabric, time, source, peak_utilization) VALUES ('old', now() - INTERVAL 1 YEAR, 'agent_tx', 189)")
	// Another lists the subnet managers, and the demo has none.
	manager := store.SubnetManager{State: store.OneMaster, Node: 1, PortGUID: 1, Name: "admin1", LID: 1}
	require.NoError(t, p.Store.StoreSweep(t.Context(), store.Sweep{Fabric: "old", Every: time.Minute, Manager: manager}))
	plantDemoHistory(p, began)
	stored := time.Now()
	pages, _ := filepath.Glob(testfiles.Root(t, "docs/*.md"))
	queries := 0
	for _, page := range pages {
		text := testfiles.Read(t, page)
		for _, match := range queryAndOutput.FindAllStringSubmatch(text, -1) {
			var table strings.Builder
			result := sql.NewResultWriter(&table, sql.AsTable)
			require.NoError(t, p.Store.Query(t.Context(), teststack.AsOf(stored, match[1]), result), match[1])
			require.NoError(t, result.Close())
			header, rows, _ := strings.Cut(table.String(), "\n")
			assert.NotEmpty(t, rows, match[1])
			if queries++; match[2] != "" && *update {
				text = strings.Replace(text, match[0], "```sql\n"+match[1]+"```\n\n```text\n"+table.String()+"```\n", 1)
				require.NoError(t, os.WriteFile(page, []byte(text), 0o600))
			} else if shown, _, _ := strings.Cut(match[2], "\n"); shown != "" {
				assert.Equal(t, strings.Fields(shown), strings.Fields(header))
			}
		}
	}
	assert.Greater(t, queries, 15)
}
