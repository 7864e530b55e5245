package bench_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// storeSeleneWeek runs the demo's hour on Selene, copies it back over a week, and returns the dashboards' variables.
// Whole, the tables by the minute would have 780 million rows. Over a week the dashboards read only
// link_user_minutes of them, and only by link, so that is filled for one switch and one node in a hundred.
func storeSeleneWeek(b *testing.B, i installation) (variables, hostVariables map[string]string) {
	const hours, minutes = 7 * 24, 7 * 24 * 60
	dump, err := textfile.ReadOptional(testfiles.Reference(b, "dumps/selene-compute-hdr.txt"), topology.ReadDump)
	require.NoError(b, err)
	i.StoreDemo(dump)
	busiest := strings.Fields(i.Query("SELECT src_guid, src_port, dst_guid, job FROM link_users WHERE kind = 'switch' AND job != '' ORDER BY bytes DESC LIMIT 1"))

	hour := fmt.Sprint("time = ", teststack.HoursAgo(0).Unix())
	if time.Now().Minute() < 30 {
		hour = fmt.Sprint("time = ", teststack.HoursAgo(1).Unix())
	}
	i.copyBack("rollup_hours", hour, time.Hour, 2, hours, "toUInt64(bytes * randUniform(0.2, 1)) AS bytes")
	i.copyBack("raw_errors", "true", time.Hour, 1, hours)
	minute := "time = " + i.Query("SELECT toUnixTimestamp(min(time)) FROM attributed_minutes")
	i.copyBack("tier_minutes", minute, time.Minute, 1, minutes)
	i.copyBack("attributed_minutes", minute, time.Minute, 1, minutes)
	i.copyBack("link_user_minutes", fmt.Sprintf("%s AND (src_guid = '%s' OR cityHash64(src_guid) %% 100 = 0)", minute, busiest[0]), time.Minute, 1, minutes)
	i.settle()

	variables = map[string]string{"fabric": "demo", "src": busiest[0], "port": busiest[1], "dst": busiest[2], "job": busiest[3], "cluster": "demo"}
	hostVariables = map[string]string{"fabric": "demo", "src": i.Query("SELECT max(dst_guid) FROM links WHERE dst_host != ''")}
	return variables, hostVariables
}

func BenchmarkDashboards(b *testing.B) {
	i, f := install(b, startKafka(b), present), newFigures(b)
	variables, hostVariables := storeSeleneWeek(b, i)
	// The findings are about the last minutes, so they must not grow stale while the rest is copied.
	i.Query("INSERT INTO port_states SELECT * REPLACE (now64(3) + 240 AS time) FROM port_states FINAL WHERE time > (SELECT max(time) - 130 FROM port_states)")
	queries := teststack.DashboardQueries(b)
	for range *repeats {
		for _, name := range slices.Sorted(maps.Keys(queries)) {
			shown := teststack.Dashboard{From: time.Now().AddDate(0, 0, -7), Until: time.Now(), Variables: variables}
			if strings.HasPrefix(name, "host.") {
				shown.Variables = hostVariables
			}
			query := shown.Expand(b, queries[name])
			f.add(name+", s", seconds(func() { i.Query(query) }))
		}
	}
}
