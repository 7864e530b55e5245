package bench_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/sql"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

const percentileSQL = `SELECT src_guid, src_port, quantileExact(0.95)(utilization)
FROM link_usage WHERE time >= %d AND time < %d GROUP BY fabric, src_guid, src_port`

// copyMinuteSQL repeats the minute @minute over some hours from @from on, each time with a part of its bytes that depends only on
// the link and the time. The rows come in the order of the table and in large parts, as merges would leave them.
const copyMinuteSQL = `INSERT INTO @table
WITH toDateTime(@from + past.number * 3600 + minute * 60) AS start, 200000 + cityHash64(start, m.src_guid, m.src_port) % 800000 AS millionths
SELECT m.* REPLACE (start AS time, intDiv(m.bytes, 1000000) * millionths AS bytes @also)
FROM numbers(@first, @count) AS past
CROSS JOIN (SELECT * FROM @source WHERE time = @minute ORDER BY src_guid, src_port) AS m
ARRAY JOIN range(60) AS minute
SETTINGS min_insert_block_size_rows = 3000000, min_insert_block_size_bytes = 0, max_threads = 1, optimize_on_insert = 0`

// storeSeleneDay has the build's worker store three minutes from agents on Selene's switches. It copies the
// middle one over the day before, into the one table from which that build reads a past minute.
func storeSeleneDay(b *testing.B, i installation, start time.Time) history {
	dump := testfiles.Read(b, testfiles.Reference(b, seleneDump))
	source := simulator.New(simulator.Config{Fabric: teststack.Fabric(b, dump), Seed: 1, Start: start, Poll: 20 * time.Second, Restless: true, SwitchesOnly: true})
	i.loadTopology(dump, source.AgentMap())
	worker := i.startWorker()
	i.fillTopic(source, start.Add(3*time.Minute))
	i.awaitBacklog()
	worker.Stop()

	past := history{installation: i, from: start.Truncate(oneDay).Add(-oneDay), until: start.Truncate(oneDay), minute: start.Add(time.Minute)}
	if i.build == released {
		past.onTwoCores(24, copyMinuteSQL, "@table", "rollup_minutes", "@source", "rollup_minutes FINAL", "@also", "")
	} else {
		i.Settle()
		past.onTwoCores(24, copyMinuteSQL, "@table", "link_minutes", "@source", "link_minutes", "@also", ", "+settlementOfStart+" AS settlement")
		past.markSettled("minute_states", time.Minute)
	}
	i.settle()
	return past
}

// patience is how long a build gets for a day's percentiles. The release can take many minutes.
const patience = time.Minute

// BenchmarkPercentile asks each build for every link's 95th percentile over a day of Selene's minutes.
// It compares their answers for one hour, which both give in time.
func BenchmarkPercentile(b *testing.B) {
	broker, f := startKafka(b), newFigures(b)
	const measure = "a day's 95th percentiles, s"
	answers := map[build]map[string]float64{}
	for _, of := range bothBuilds(0) {
		b.Run(of.name, func(b *testing.B) {
			i := install(b, broker, of)
			past := storeSeleneDay(b, i, teststack.HoursAgo(1))
			answers[of] = teststack.Numbers[float64](b, i.Query(fmt.Sprintf(percentileSQL, past.from.Unix(), past.from.Add(time.Hour).Unix())))
			require.Len(b, answers[of], 2*int(i.number("SELECT count() FROM links")))
			for range queryRepeats() {
				took, answered := i.timeQuery(fmt.Sprintf(percentileSQL, past.from.Unix(), past.until.Unix()))
				if f.add(of.label(measure), took); !answered {
					require.Equal(b, released, of, "no answer within %s", patience)
					fmt.Printf("The release gave no answer within %s, so its time and the ratio are lower bounds.\n", patience)
					break
				}
			}
		})
	}
	if len(answers) == 2 {
		require.InDeltaMapValues(b, answers[released], answers[present], 1e-9)
	}
	f.addRatio("released over present, "+measure, released.label(measure), present.label(measure), target{atLeast: 3})
}

// timeQuery returns a query's seconds, and whether it ended within the patience.
func (i installation) timeQuery(query string) (took float64, answered bool) {
	ctx, cancel := context.WithTimeout(i.TB.Context(), patience)
	defer cancel()
	var err error
	took = seconds(func() { err = i.Store.Query(ctx, query, sql.NewResultWriter(io.Discard, sql.AsTSV)) })
	if took < patience.Seconds() {
		require.NoError(i.TB, err)
	}
	return took, err == nil
}
