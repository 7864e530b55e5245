package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// rawTopSQL is the least that raw rows allow: it reads the sending end alone, and chooses no source.
const rawTopSQL = `SELECT guid, port, any(name), any(peer_name), sum(tx_bytes) * 8 / sum(capacity_bps * seconds) AS utilization
FROM port_samples WHERE time >= %d AND time < %d GROUP BY fabric, guid, port ORDER BY utilization DESC LIMIT 20`

// copyBack stores a table's chosen rows again, that many times, each a step earlier than the last.
func (i installation) copyBack(table, chosen string, step time.Duration, first, times int, replacements ...string) {
	replaced := strings.Join(append(replacements, fmt.Sprintf("time - toIntervalSecond(number * %.0f) AS time", step.Seconds())), ", ")
	i.Query(fmt.Sprintf("INSERT INTO %[1]s SELECT t.* REPLACE (%[2]s) FROM numbers(%[4]d, %[5]d) AS n CROSS JOIN (SELECT * FROM %[1]s WHERE %[3]s) AS t",
		table, replaced, chosen, first, times))
}

func (i installation) bytesPerRow(table string) float64 {
	i.Query("OPTIMIZE TABLE " + table + " FINAL")
	return i.number("SELECT sum(bytes_on_disk) / sum(rows) FROM system.parts WHERE active AND database = currentDatabase() AND table = '" + table + "'")
}

// BenchmarkDay puts an hour of one pod through the pipeline and weighs it, then copies it over a day and asks for the busiest links.
func BenchmarkDay(b *testing.B) {
	broker, f := startKafka(b), newFigures(b)
	for _, every := range []time.Duration{10 * time.Second, time.Second} {
		b.Run(every.String(), func(b *testing.B) {
			i, made, at := install(b, broker, present), newLoad(b, 1, every, time.Hour), fmt.Sprintf("polled every %s, ", every)
			i.loadTopology(made.Files())
			start, worker := teststack.HoursAgo(2), i.startWorker()
			i.fillTopic(made.Begin(start), start.Add(time.Hour))
			i.awaitBacklog()
			worker.Stop()
			f.add(at+"Kafka's bytes a sample", float64(broker.Bytes(i.Kafka.Topic))/float64(made.Samples()))
			for _, table := range []string{"raw_samples", "rollup_minutes", "rollup_hours"} {
				f.add(at+"bytes a row of "+table, i.bytesPerRow(table))
			}
			for hour := 1; hour < 24; hour++ {
				for _, table := range []string{"raw_samples", "rollup_hours"} {
					i.copyBack(table, fmt.Sprintf("time >= %d", start.Unix()), time.Hour, hour, 1)
				}
			}
			i.settle()

			day := timerange.Range{From: start.Add(-23 * time.Hour), Until: start.Add(time.Hour)}
			for range *repeats {
				var raw string
				var ranking top.Ranking
				var err error
				fromRaw := seconds(func() { raw = i.Query(fmt.Sprintf(rawTopSQL, day.From.Unix(), day.Until.Unix())) })
				fromRollups := seconds(func() { ranking, err = top.Query{Range: day, Limit: 20}.Run(b.Context(), i.Store) })
				require.NoError(b, err)
				require.True(b, slices.ContainsFunc(ranking.Rows, func(row top.Row) bool {
					return strings.HasPrefix(raw, fmt.Sprintf("%s\t%d\t", row.SrcGUID, row.SrcPort))
				}))
				f.add(at+"a day's top 20 from raw rows, s", fromRaw)
				f.add(at+"a day's top 20 from rollups, s", fromRollups)
				f.add(at+"the ratio", fromRaw/fromRollups)
			}
		})
	}
}
