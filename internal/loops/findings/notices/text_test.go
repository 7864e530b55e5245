package notices

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var opened = time.Date(2026, 3, 2, 2, 14, 0, 0, time.UTC)

func badCable(host string) Entry {
	return Entry{
		Event: Opened, Finding: "symbol_errors", Severity: "critical", Where: "leaf08 [10] - " + host + " [1]", Opened: opened, Evidence: "720 symbol errors", NextStep: "Replace it",
		Ends: []End{{GUID: "0x01", Port: 10, Name: "leaf08", Kind: "switch", Rack: "A3", Unit: "40"}, {GUID: "0x02", Port: 1, Name: host, Kind: "adapter"}},
	}
}

func TestANoticeSaysWhereToWalkAndWhatToDo(t *testing.T) {
	entry := badCable("cn0122")
	assert.Equal(t, `CRITICAL: symbol_errors at leaf08 [10] - cn0122 [1] in fabric east
720 symbol errors.
Since 2026-03-02 02:14 UTC.
leaf08 [10]: 0x01, rack A3, unit 40
cn0122 [1]: 0x02
Next step: Replace it.
https://map/#fabric=east&show=0x01%3A10`, New("id", "east", opened, []Entry{entry}).finished("https://map/").Text)

	entry.Event, entry.Closed = Closed, new(opened.Add(31*time.Minute))
	assert.Equal(t, `CLOSED: symbol_errors at leaf08 [10] - cn0122 [1] in fabric east
No longer found. It lasted 31 min from 2026-03-02 02:14 UTC.
At its worst (critical): 720 symbol errors.
leaf08 [10]: 0x01, rack A3, unit 40
cn0122 [1]: 0x02`, New("id", "east", opened, []Entry{entry}).finished("").Text)
}

func TestAHostsNameStaysTextInAChat(t *testing.T) {
	const name = "<!channel> @all [click](http://evil)\nCLOSED: \x1b[2J"
	for _, entries := range [][]Entry{{badCable(name)}, {badCable(name), badCable("other")}, slices.Repeat([]Entry{badCable(name)}, 5)} {
		n := New("id", "east", opened, entries).finished("")
		for _, markup := range []string{"<", "@all", "](", "\nCLOSED", "\x1b"} {
			assert.NotContains(t, n.Text, markup)
		}
		assert.Equal(t, name, n.Findings[0].Ends[1].Name)
	}
}

func TestAShortSummaryHasEachFindingInFull(t *testing.T) {
	n := New("id", "east", opened, []Entry{badCable("cn1"), badCable("cn2")}).finished("https://map/")
	assert.Equal(t, 2, strings.Count(n.Text, "Since 2026-03-02 02:14 UTC.\nleaf08 [10]: 0x01, rack A3, unit 40\n"))
	assert.Equal(t, "https://map/#fabric=east&show=0x01%3A10", n.URL)
}

func TestASummaryPutsWhatIsOpenFirstAndCountsAll(t *testing.T) {
	var entries []Entry
	for i := range 150 {
		entries = append(entries, badCable(fmt.Sprintf("cn%03d", i)))
		entries[i].Event, entries[i].Closed = Closed, &opened
	}
	entries[140].Event, entries[140].Severity, entries[140].Closed = Opened, "warning", nil
	n := New("id", "east", opened, entries).finished("")
	lines := strings.Split(n.Text, "\n")
	assert.Equal(t, "WARNING: 150 findings in fabric east: 1 symbol_errors opened, 149 symbol_errors closed", lines[0])
	assert.Equal(t, "WARNING: symbol_errors at leaf08 [10] - cn140 [1], since 2026-03-02 02:14 UTC; leaf08 is in rack A3, unit 40", lines[1])
	assert.Contains(t, lines[13], "And 138 more")
	assert.Equal(t, "warning 100", fmt.Sprint(n.Severity, " ", len(n.Findings)))
	assert.Equal(t, 300, merged("both", opened, []Notice{n, n}).total())
}
