package jobs_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
)

const sacct = `JobID|JobName|User|Account|State|Start|End|NodeList
101|cfd|u1|aero|COMPLETED|2026-03-02T14:00:00|2026-03-02T15:00:00|gpu[001-003,7]
101.batch|batch||aero|COMPLETED|2026-03-02T14:00:00|2026-03-02T15:00:00|gpu001
101.0|solver||aero|COMPLETED|2026-03-02T14:00:05|2026-03-02T15:00:00|gpu[001-003,7]
102_4|a|b "c|u2|bio|RUNNING|2026-03-02T14:30:00|Unknown|r[1-2]n[1-2],Login1.example.org
102_[5,7-9]|sweep|u2|bio|PENDING|Unknown|Unknown|None assigned
103|never|u3|bio|CANCELLED by 0|None|2026-03-02T14:10:00|None assigned
`

func read(text string) ([]jobs.Job, error) {
	return jobs.Reader{Zone: time.UTC}.Read("jobs.txt", strings.NewReader(text))
}

func at(hour, minute int) time.Time { return time.Date(2026, 3, 2, hour, minute, 0, 0, time.UTC) }

func TestSacct(t *testing.T) {
	want := []jobs.Job{
		{ID: "101", User: "u1", Account: "aero", Name: "cfd", State: "COMPLETED", Start: at(14, 0), End: at(15, 0), Hosts: []string{"gpu001", "gpu002", "gpu003", "gpu7"}},
		{ID: "102_4", User: "u2", Account: "bio", Name: `a|b "c`, State: "RUNNING", Start: at(14, 30), Hosts: []string{"login1", "r1n1", "r1n2", "r2n1", "r2n2"}},
	}
	for name, text := range map[string]string{
		"plain": sacct, "from -p": strings.ReplaceAll(sacct, "\n", "|\n"), "saved on Windows": "\ufeffJobs of Monday\r\n\r\n" + strings.ReplaceAll(sacct, "\n", "\r\n"),
		"CSV": "job;name;user;account;state;start;end;hosts\n101;cfd;u1;aero;COMPLETED;2026-03-02 15:00:00+01:00;1772463600;gpu[001-003,7]\n" +
			`102_4;"a|b ""c";u2;bio;RUNNING;2026-03-02 14:30;;"r1n1 r1n2,r2n[1,2],login1"`,
	} {
		got, err := read(text)
		require.NoError(t, err, name)
		for i := range got {
			got[i].Start, got[i].End = got[i].Start.UTC(), got[i].End.UTC()
		}
		assert.Equal(t, want, got, name)
	}
}

func TestLocalTimesAndOtherNames(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	reader := jobs.Reader{Zone: paris, Rename: regexp.MustCompile(`^cn(\d+)$`), RenameTo: "node${1}-ib"}
	got, err := reader.Read("jobs", strings.NewReader("JobID|Start|End|NodeList\n1|2026-07-01T12:00:00|Unknown|cn07\n2|2026-10-25T02:50:00|2026-10-25T02:10:00|cn08\n"))
	require.NoError(t, err)
	assert.Equal(t, "2026-07-01 10:00:00", got[0].Start.UTC().Format(time.DateTime))
	assert.Equal(t, []string{"node07-ib"}, got[0].Hosts)
	assert.Equal(t, 20*time.Minute, got[1].End.Sub(got[1].Start), "it ran while the clocks went back")
}

func TestMistakesNameTheLine(t *testing.T) {
	for row, want := range map[string]string{
		"1|2026-03-02T14:00:00|Unknown|gpu[001-0+":         "bracket is not closed",
		"1|2026-03-02T14:00:00|Unknown|gpu[9-1]":           "no range of numbers",
		"1|2026-03-02T14:00:00|Unknown|a[1-999]b[1-999]":   "more than 100000 hosts",
		"1|Ystday 14:00|Unknown|gpu1":                      "unset SLURM_TIME_FORMAT",
		"1|2026-03-02T14:00:00|2026-03-02T13:00:00|gpu1":   "ends before it starts",
		"|2026-03-02T14:00:00|Unknown|gpu1":                "JobID is empty",
		"1,2|2026-03-02T14:00:00|Unknown|gpu1":             "has a comma",
		"1|2026-03-02T14:00:00|Unknown|gpu1|something new": "more cells",
	} {
		_, err := read("JobID|Start|End|NodeList\n\n" + row + "\n")
		assert.ErrorContains(t, err, "jobs.txt:3: ", row)
		assert.ErrorContains(t, err, want, row)
	}
	_, err := read("JobID|JobName|Partition|State\n1|a|b|RUNNING\n")
	assert.ErrorContains(t, err, "no header with the columns JobID, Start, End and NodeList")
}

func FuzzJobs(f *testing.F) {
	f.Add(sacct)
	f.Add("job,start,end,hosts\n1,1772463600,,\"a[1-2,05]b,c\"\n")
	f.Add("JobID|Comment|Start|End|JobName|NodeList\n1|a|b|1772463600||c\nd|4*a:b\n")
	f.Add("JobID      Start End NodeList\n----- ---------- --- --------\n1.0   1772463600 NaT  a/0+b/1\n")
	f.Add("JobID::Start::End::NodeList\n1::13/02/2026 8:00 PM::::(a[0]:n=1)\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := read(text)
		for _, job := range list {
			assert.True(t, job.ID != "" && len(job.Hosts) > 0 && slices.IsSorted(job.Hosts) && (job.End.IsZero() || !job.End.Before(job.Start)), job)
		}
	})
}
