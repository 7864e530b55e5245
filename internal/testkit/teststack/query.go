package teststack

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/sql"
)

// Query returns a result as "ibscope sql" prints it into a pipe, without the last line end.
func (p *Pipeline) Query(query string) string {
	p.TB.Helper()
	var text strings.Builder
	result := sql.NewResultWriter(&text, sql.AsTSV)
	require.NoError(p.TB, p.Store.Query(p.TB.Context(), query, result), query)
	require.NoError(p.TB, result.Close())
	return strings.TrimSuffix(text.String(), "\n")
}

// Numbers reads rows whose last column is a number, keyed by the others with blanks between them.
func Numbers[N uint64 | int64 | float64](tb testing.TB, rows string) map[string]N {
	tb.Helper()
	numbers := map[string]N{}
	for line := range strings.Lines(rows) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		key := strings.Join(cells[:len(cells)-1], " ")
		_, repeated := numbers[key]
		require.False(tb, repeated, "two rows for %s", key)
		var number N
		_, err := fmt.Sscan(cells[len(cells)-1], &number)
		require.NoError(tb, err, line)
		numbers[key] = number
	}
	return numbers
}

// RequireSame compares large maps, and shows only a few of the differences.
func RequireSame(tb testing.TB, want, got map[string]uint64, what string) {
	tb.Helper()
	require.NotEmpty(tb, want, what)
	differences := Differences(want, got)
	require.Empty(tb, differences[:min(5, len(differences))], "%s: %d of %d differ", what, len(differences), len(want))
}

// Differences describes each key in which two maps differ.
func Differences(want, got map[string]uint64) []string {
	var differences []string
	for key, wanted := range want {
		if value, found := got[key]; !found || value != wanted {
			differences = append(differences, fmt.Sprintf("%s: want %d, got %d", key, wanted, value))
		}
	}
	for key, value := range got {
		if _, wanted := want[key]; !wanted {
			differences = append(differences, fmt.Sprintf("%s: want nothing, got %d", key, value))
		}
	}
	return differences
}

// Metric returns the sum of a counter's or a gauge's series that have all these label values.
func Metric(tb testing.TB, metrics prometheus.Gatherer, name string, labelValues ...string) float64 {
	tb.Helper()
	families, err := metrics.Gather()
	require.NoError(tb, err)
	for _, family := range families {
		if family.GetName() == name {
			return sumSeries(family, labelValues)
		}
	}
	tb.Fatalf("no metric %s", name)
	return 0
}

func sumSeries(family *dto.MetricFamily, labelValues []string) (sum float64) {
	for _, series := range family.GetMetric() {
		matches := 0
		for _, label := range series.GetLabel() {
			if slices.Contains(labelValues, label.GetValue()) {
				matches++
			}
		}
		if matches == len(labelValues) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}

// Eventually waits for a condition, which runs on the test's own goroutine.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(pause) {
		pause = min(2*pause, 100*time.Millisecond)
		require.False(tb, time.Now().After(deadline), "gave up waiting until %s", what)
	}
}
