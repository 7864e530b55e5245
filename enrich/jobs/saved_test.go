package jobs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestAListReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "JobID,User,Start,End,NodeList,JobName\n1,ana,2026-12-26T08:00:00,2026-12-26T09:00:00,cn[1-2],café\n2,bo,2026-12-26T08:30:00,Unknown,cn3,b\n"
	want, err := readList(clean)
	require.NoError(t, err)
	gives("1@cn1,cn2 2@cn3").check(t, want)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t", "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"Windows": "\ufeff" + with("\n", "\r\n"), "old Mac": with("\n", "\r"), "Unicode text": utf16, "no last line end": strings.TrimSpace(clean),
		"semicolons": "sep=;\n" + with(",", ";"), "bars": with(",", "|"), "padded": with(",", " , "), "padded bars": with(",", " | "),
		"all quoted":    `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"empty columns": "Jobs of December,,,,,,,\n,,,,,,,\n" + with("\n", ",,\n,,,,,,,\n"),
		"other titles":  with("JobID,User,Start,End,NodeList,JobName", "# JOB ID,user_name,Start Time,end_time,Node-List,Job Name"),
		"data frame":    "," + with("\n1,", "\n0,1.0,", "\n2,", "\n1,2.0,", "T0", " 0", "Unknown", "NaT"),
		"notes":         with("\n2", "\n# the next one still runs\n\n2"),
	} {
		got, err := readList(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestSpellingsOfATime(t *testing.T) {
	want := time.Date(2026, 12, 26, 20, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"1798315200", "1798315200.0", "1798315200.75", "1.7983152e9", "1.7983152E+09", "1798315200000", "1798315200000000000", "1,798,315,200",
		"2026-12-26T20:00:00", "2026-12-26 20:00:00.000000", "2026-12-26t20:00z", "2026-12-26 21:00:00+01", "2026-12-26 15:00:00 -0500", "2026-12-26 20:00:00 UTC",
		"2026/12/26 20:00", "26.12.2026 20:00", "26/12/2026 20:00:00", "12/26/2026 8:00 PM", "26-12-2026 20:00", "20261226T200000Z",
		"26 Dec 2026 20:00", "26-DEC-2026 20:00:00", "December 26, 2026 8:00:00 pm", "Sat Dec 26 20:00:00 2026", "Sat, 26 Dec 2026 20:00:00 GMT", "Sat Dec 26 20:00:00 UTC 2026",
	} {
		got, err := read(fmt.Sprintf("JobID,Start,End,NodeList\n1,%q,NaN,cn1\n", text))
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, got[0].Start.UTC(), text)
			assert.Zero(t, got[0].End)
		}
	}
	for text, cause := range map[string]string{
		"01/02/2026 08:00": "day or the month first.*write dates as 2026-03-02", "01/02/26 08:00": "year of two digits", "1.79832E+09": "rounded by a spreadsheet",
		"46382.83": "count of days", "2026-12-26": "is not a time", "2026-12-26 20:00:00 CST": "names its zone", "31/31/2026 08:00": "is not a time", "1e999": "no number",
		"1.79832e+09": "rounded", "1.798315e+09": "rounded", "1.798315e12": "rounded",
	} {
		_, err := read(fmt.Sprintf("JobID,Start,End,NodeList\n1,%s,,cn1\n", text))
		require.Error(t, err, text)
		assert.Regexp(t, `^jobs.txt:2: job "1": its Start .*`+cause, err.Error())
	}
}

func TestOtherTimesTellThatAShortNumberIsNotRounded(t *testing.T) {
	for _, end := range []string{"1.798315261e+09", "1798315261"} {
		got, err := read("JobID,Start,End,NodeList\n1,1.798315e+09," + end + ",cn1\n")
		require.NoError(t, err)
		assert.Equal(t, int64(1_798_315_000), got[0].Start.Unix())
	}
}

func TestOtherDatesTellTheOrderOfDayAndMonth(t *testing.T) {
	const list = "JobID,Start,End,NodeList\n1,01/02/2026 08:00,,cn1\n"
	for other, want := range map[string]time.Month{"13/02/2026": time.February, "02/13/2026": time.January} {
		got, err := read(list + "2," + other + " 08:00,,cn1\n")
		require.NoError(t, err)
		assert.Equal(t, want, got[0].Start.Month())
	}
	checkAll(t, map[string]outcome{list + "2,13/02/2026 08:00,02/14/2026 08:00,cn2\n": gives("2@cn2", "2: .*day or the month first")})
}
