package release_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// rebuiltViews are those whose rows the release had wrong throughout, since it took one source for a whole hour. While their
// minutes are kept, they are held to the sums of the minutes that the release showed.
var rebuiltViews = map[string]rebuiltView{
	"link_usage_hourly":    {"link_usage", []string{"fabric", "src_guid", "src_port", "dst_guid", "dst_port"}, []string{"bytes", "packets", "xmit_wait_ticks", "seconds"}},
	"segment_usage_hourly": {"segment_usage", []string{"fabric", "src_guid", "dst_guid"}, []string{"bytes", "packets"}},
}

type rebuiltView struct {
	minutes      string
	keys, summed []string
}

// hoursFrom adds up a file of minutes, into a table like those that saveViews writes. A sum of nothing but NULLs is NULL.
func (v rebuiltView) hoursFrom(t *testing.T, minutes string) string {
	t.Helper()
	lines := strings.Split(minutes, "\n")
	names, sums := strings.Split(lines[0], "\t"), map[string][]*float64{}
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		cell := func(name string) string { return cells[slices.Index(names, name)] }
		key := cell("time")[:len("2006-01-02 15")] + ":00:00"
		for _, name := range v.keys {
			key += "\t" + cell(name)
		}
		if sums[key] == nil {
			sums[key] = make([]*float64, len(v.summed))
		}
		for i, name := range v.summed {
			if cell(name) == `\N` {
				continue
			}
			value, err := strconv.ParseFloat(cell(name), 64)
			require.NoError(t, err)
			if sums[key][i] != nil {
				value += *sums[key][i]
			}
			sums[key][i] = &value
		}
	}
	var table strings.Builder
	table.WriteString(strings.Join(slices.Concat([]string{"time"}, v.keys, v.summed), "\t"))
	for key, values := range sums {
		table.WriteString("\n" + key)
		for _, value := range values {
			if value == nil {
				table.WriteString("\t\\N")
			} else {
				table.WriteString("\t" + strconv.FormatFloat(*value, 'f', -1, 64))
			}
		}
	}
	return table.String()
}

func TestReleasedHoursAreRebuiltOnceAndOutliveTheirMinutes(t *testing.T) {
	s := unpackSite(t)
	p, stop := s.open(t)
	defer stop()
	keepForEver(p)
	for range 2 {
		p.Settle()
		assert.Equal(t, p.Query("SELECT count() FROM link_usage_hourly"), p.Query("SELECT count() FROM link_hours"))
	}
	p.Query("TRUNCATE TABLE rollup_minutes")
	p.Query("TRUNCATE TABLE link_minutes")
	for view := range rebuiltViews {
		s.requireView(t, p, storedViews, view)
	}
}

func TestReleasedHoursWhoseMinutesAreGoneStayAsTheyWere(t *testing.T) {
	s := unpackSite(t)
	p, stop := s.open(t)
	defer stop()
	keepForEver(p)
	requireAsReleased := func(when string) {
		for view := range rebuiltViews {
			header, want, _ := strings.Cut(testfiles.Read(t, s.path(storedViews, view)), "\n")
			teststack.RequireSameRows(t, want, p.Query(fmt.Sprintf("SELECT %s FROM %s", strings.ReplaceAll(header, "\t", ", "), view)), view+" "+when)
		}
	}
	p.Query("CREATE TABLE some_minutes ENGINE = Memory AS SELECT * FROM rollup_minutes WHERE src_port = 1")
	p.Query("TRUNCATE TABLE rollup_minutes")
	requireAsReleased("with no minutes")

	const firstMinute = "(SELECT min(time) FROM some_minutes)"
	p.Query("INSERT INTO rollup_minutes SELECT * FROM some_minutes WHERE time = " + firstMinute)
	p.Settle()
	requireAsReleased("settled with too few minutes")

	// A link that has all its minutes is rebuilt, and the others stay.
	const othersSQL = "SELECT * FROM link_usage_hourly WHERE src_port != 1"
	others := p.Query(othersSQL)
	p.Query("INSERT INTO rollup_minutes SELECT * FROM some_minutes WHERE time != " + firstMinute)
	p.NoteAllMinutes()
	p.Settle()
	teststack.RequireSameRows(t, others, p.Query(othersSQL), "links with no minutes")
	const bytesSQL = "SELECT fabric, src_guid, sum(bytes) FROM %s WHERE src_port = 1 GROUP BY ALL"
	teststack.RequireSameRows(t, p.Query(fmt.Sprintf(bytesSQL, "link_usage")), p.Query(fmt.Sprintf(bytesSQL, "link_usage_hourly")), "links with minutes")
}
