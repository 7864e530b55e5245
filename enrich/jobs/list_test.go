package jobs_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
)

func readList(text string) (jobs.List, error) {
	return jobs.Reader{Zone: time.UTC}.ReadList("jobs", strings.NewReader(text))
}

// outcome is what a list should give: jobs as "cluster/id@host,host", and a pattern for each row that is left out.
type outcome struct {
	jobs    string
	leftOut []string
}

func gives(jobs string, leftOut ...string) outcome { return outcome{jobs, leftOut} }

func (want outcome) check(t *testing.T, list jobs.List) {
	t.Helper()
	var got []string
	for _, job := range list.Jobs {
		got = append(got, strings.TrimPrefix(job.Cluster+"/", "/")+job.ID+"@"+strings.Join(job.Hosts, ","))
	}
	assert.Equal(t, want.jobs, strings.Join(got, " "))
	leftOut := slices.Concat(list.Unreadable, list.Incomplete)
	require.Len(t, leftOut, len(want.leftOut))
	for i, pattern := range want.leftOut {
		assert.Regexp(t, "^jobs:"+pattern, leftOut[i].Error())
	}
}

// checkAll reads each text, in which TIMES stands for a start and an end with the text's own separator between them.
func checkAll(t *testing.T, cases map[string]outcome) {
	t.Helper()
	for text, want := range cases {
		t.Run("", func(t *testing.T) {
			t.Log(text)
			list, err := readList(regexp.MustCompile(`([,;|])TIMES`).ReplaceAllString(text, "${1}1798272000${1}1798275600"))
			require.NoError(t, err)
			want.check(t, list)
		})
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestFilesThatWereMisreadOrRefused(t *testing.T) {
	for name, want := range map[string]outcome{
		"sacct-bar-in-constraints.txt":  gives("100@cn101,cn102"),
		"jobs-ids-with-point.csv":       gives("4101@cn101 4102.1@cn102"),
		"jobs-row-per-host.csv":         gives("9@cn101,cn102"),
		"sacct-two-clusters.txt":        gives("a/100@cn101,cn102 b/100@gp1,gp2"),
		"jobs-pbs-one-host.csv":         gives("6.pbs@cn101"),
		"jobs-pbs-many-hosts.csv":       gives("6.pbs@cn101,cn102"),
		"sacct-ended-without-end.txt":   gives("", `2: job "501": it is CANCELLED by 0 but has no End`, `3: job "502": it is COMPLETED but has no End`),
		"sacct-newline-in-name.txt":     gives("100@cn101,cn102 101@cn201", "4: .* a name that has a line break"),
		"sacct-array-id-with-comma.txt": gives("100@cn101,cn102", `3: job "102_\[1,5\]": JobID has a comma`),
		"sacct-plus-in-host.txt":        gives("100@cn101,cn102 101@compute+b24_1,compute+b24_2"),
		"sacct-long-delimiter.txt":      gives("100@cn101,cn102"),
		"sacct-jobidraw.txt":            gives("100@cn101,cn102"),
		"sacct-fixed-width.txt":         gives("100@cn101,cn102"),
		"slurm-22.05.txt": gives("1@cn0001,cn0013 2@cn0002,cn0014 4@cn0004,cn0015,cn0016 6+0@cn0027 6+1@cn0028 8@cn0026 9@cn0027 10@cn0028 11@cn0028 "+
			"5_1@cn0026 5_2@cn0026 5_3@cn0026 16@cn0026 17@cn0027,cn0028 3@cn0025,cn0026 18@cn0027,cn0028 4@cn0004,cn0015", "14: .*line break"),
	} {
		t.Run(name, func(t *testing.T) {
			list, err := readList(testdata(t, name))
			require.NoError(t, err)
			want.check(t, list)
		})
	}
	list, err := readList(testdata(t, "sacct-bar-in-constraints.txt"))
	require.NoError(t, err)
	assert.Equal(t, "user1 sim", list.Jobs[0].User+" "+list.Jobs[0].Name)
}

func TestBarsAndLineBreaksInText(t *testing.T) {
	const (
		nameLast  = "JobID|User|Start|End|NodeList|JobName\n"
		nameEarly = "JobID|JobName|User|Start|End|NodeList\n"
		good      = "2|b|u|TIMES|cn2\n"
	)
	checkAll(t, map[string]outcome{
		// The hosts could be amd, and the user cn1.
		"JobID|Start|End|Constraints|NodeList|User|JobName\n1|TIMES|intel|amd|cn1|u|sim\n2|TIMES||cn2|u|x": gives("2@cn2", `2: job "1": .*more than one column`),
		"JobID|Notes|Start|End|NodeList|JobName\n1|a|b|TIMES|cn1|c|d":                                      gives("1@cn1"),
		"JobID|JobName|Partition|Start|End|NodeList\n1|a|b|all|TIMES|cn1":                                  gives("1@cn1"),
		"JobID|Start|End|NodeList|Comment\n1|TIMES|cn1|a|b":                                                gives("1@cn1"),
		nameLast + "1|u|TIMES|cn1|a\nb\n\nc|d\n2|u|TIMES|cn2|\"open\n3|u|TIMES|cn3|shut\"":                 gives("1@cn1 2@cn2 3@cn3", "3: ", "5: "),
		nameLast + "1|u|17982\n2|u|TIMES|cn2|x\n3|u|TIMES|cn":                                              gives("2@cn2", "2: .*cut off", "4: .*cut off"),
		nameEarly + "1|a\nb\n\nc|u|TIMES|cn1\n" + good:                                                     gives("1@cn1 2@cn2"),
		nameEarly + "1|a|u|1798272000|17982\n" + good:                                                      gives("2@cn2", "2: .*cut off"),
		// These names hold a row, or make their own row's end look like one.
		nameEarly + "1|a\n999|x|root|TIMES|cn9\nb|u|TIMES|cn1\n" + good:                            gives("2@cn2", `2: job "1"`, `3: job "999": it may be part of a name`),
		nameEarly + "1|a\n999|b|u|TIMES|cn1\n" + good:                                              gives("2@cn2", `2: job "1"`, `3: job "999": it may be part of a name`),
		nameEarly + "1|a\n999|b|u|TIMES|cn1\n" + good + "3|c\nd|u|TIMES|cn3":                       gives("2@cn2 3@cn3", `2: job "1"`, `3: job "999"`),
		"JobID|Start|End|NodeList|JobName|\n1|TIMES|cn1|a\n999|TIMES|cn9|b|\n2|TIMES|cn2|c|":       gives("2@cn2", `2: job "1"`, `3: job "999"`),
		"JobID^|^Start^|^End^|^NodeList^|^JobName\n1^|^1798272000^|^^|^cn1^|^a\n999|TIMES|cn9|b\n": gives("1@cn1"),
	})
}

func TestNoLineIsPassedOverInSilence(t *testing.T) {
	checkAll(t, map[string]outcome{
		"JobID,Start,End,NodeList,JobName\n1,TIMES,cn1,two\nlines\n":                                                 gives("1@cn1", "3: fewer cells"),
		"JobName|JobID|Start|End|NodeList\n#a|1|TIMES|cn1\n":                                                         gives("1@cn1"),
		"JobID|Start|End|NodeList|User\n1|TIMES|cn101\n2|TIMES|cn1":                                                  gives("1@cn101", "3: .*cut off"),
		"JobID~~QOS~~Start~~End~~UID~~NodeList\n1~~~~1798272000~~~~~~cn1\n# note\nstray\n2~~~~1798272000~~~~~~cn2\n": gives("1@cn1 2@cn2", "4: fewer cells"),
	})
}

func TestJoinedListsWithOtherColumnsAreNotMisread(t *testing.T) {
	const fits = `4: job "2": it fits the header at line 3`
	const swapped = "JobID|Start|End|NodeList|User\n1|TIMES|cn1|ann\nJobID|Start|End|User|NodeList\n2|TIMES|bob|cn2\njobid|start|end|nodelist|user\n3|TIMES|cn3|eve\n"
	const rule = "----- ---------- ---------- -------- --------\n"
	checkAll(t, map[string]outcome{
		swapped:                               gives("1@cn1 3@cn3", fits),
		strings.ReplaceAll(swapped, "|", ","): gives("1@cn1 3@cn3", fits),
		strings.ReplaceAll(strings.ReplaceAll(swapped, "TIMES", "1798272000|1798275600"), "|", "<=>"):                 gives("1@cn1 3@cn3", fits),
		"JobID|Start|End|NodeList|JobName\n1|TIMES|cn1|a\nJobID|Start|End|User|NodeList|JobName\n2|TIMES|bob|cn2|b\n": gives("1@cn1", fits),
		"JobID      Start        End NodeList     User\n" + rule + "1     1798272000 1798275600      cn1      ann\n" +
			"JobID      Start        End     User NodeList\n" + rule + "2     1798272000 1798275600      bob      cn2\n": gives("1@cn1", `6: job "2": it fits`),
		// This header is the rest of a name, and the next row does not fit it.
		"JobID|Start|End|NodeList|JobName\n1|TIMES|cn1|a\nJobID|NodeList|Start|End|User\n2|TIMES|cn2|b\n": gives("1@cn1 2@cn2"),
	})
}

func TestQuotes(t *testing.T) {
	const header = "JobID,Start,End,NodeList,JobName\n"
	checkAll(t, map[string]outcome{
		header + "1,TIMES,cn1,\"two\nlines, \"\"quoted\"\"\"\n2,TIMES,\"cn2,cn3\",b":  gives("1@cn1 2@cn2,cn3"),
		header + "1,TIMES,cn1,\"open\n2,TIMES,cn2,5\" disk\n3,TIMES,cn3,c":            gives("1@cn1 2@cn2 3@cn3"),
		header + "1,TIMES,cn1,\"open\n2,TIMES,cn2,shut\"\n3,TIMES,cn3,c":              gives("1@cn1 3@cn3", `3: job "2": it is inside a quote`),
		header + "1,TIMES,\"cn1,cn2,a\n2,TIMES,cn2,b\n3,TIMES,cn3,cn4,c\n4,TIMES,cn4": gives("2@cn2 4@cn4", "2: .*quote is not closed", "4: .*more cells"),
	})
}

func TestStepsAndIdsWithDecimals(t *testing.T) {
	const csv, bars = "JobID,Start,End,NodeList\n", "JobID|User|Start|End|NodeList\n"
	checkAll(t, map[string]outcome{
		csv + "101.0,TIMES,a\n1.02e+02,TIMES,b\n1e+05,TIMES,c":          gives("101@a 102@b 100000@c"),
		csv + "101.0,TIMES,a\n101,TIMES,a b\n101.1,TIMES,b":             gives("101@a,b"),
		csv + "101.0,TIMES,a b\n101.0,TIMES,a\n101.1,TIMES,b":           gives("101@a,b"),
		csv + "7.1,TIMES,a\n7.2,TIMES,b\n8,TIMES,c":                     gives("7.1@a 7.2@b 8@c"),
		csv + "101.batch,TIMES,a\n101.0,TIMES,a\n102.0,TIMES,b":         gives("", `2: job "101.batch": it is a step`, `4: job "102.0": it is a step`),
		csv + "1.23457E+11,TIMES,a\nNaN,TIMES,b":                        gives("", "2: .*rounded by a spreadsheet", "3: .*JobID is empty"),
		bars + "101.0||TIMES|a\n101.1||TIMES|a":                         gives("", `2: job "101.0": it is a step`),
		bars + "100|u|TIMES|a\n101.0|u|TIMES|b":                         gives("100@a", `3: job "101.0": it is a step`),
		bars + "101.0|u|TIMES|a\n102.0|u|TIMES|b":                       gives("101@a 102@b"),
		"JobID;Start;End;NodeList\n101,0;1798272000,0;1798275600,0;a\n": gives("101@a"),
	})
}

func TestRowsOfOneRun(t *testing.T) {
	const header = "JobID,User,Start,End,host\n"
	checkAll(t, map[string]outcome{
		header + "1,u,TIMES,b\n2,u,TIMES,c\n1,u,TIMES,a\n1,u,TIMES,a":        gives("1@a,b 2@c"),
		header + "1,u,1798272000,,a\n" + header + "1,u,TIMES,a":              gives("1@a"),
		header + "1,u,1798272000,1798272000,a b\n1,u,1798272000,,a":          gives("1@a"),
		header + "1,u,1798270000,1798271000,a\n1,u,TIMES,b":                  gives("1@a 1@b"),
		header + "1,u,TIMES,a\n1,v,TIMES,b\n2,u,TIMES,c":                     gives("2@c", "2: .*lines 2 and 3", "3: .*lines 2 and 3"),
		header + "1,u,1798272000,,a\n1,u,TIMES,b":                            gives("", "2: .*another End", "3: .*another End"),
		header + "1,u,NaN,1798275600,a\n2,u,TIMES,\n3,u,NaT,NaT,NaN\n,,,,\n": gives("", "2: .*no Start", "3: .*no hosts"),
	})
}

func TestFixedWidth(t *testing.T) {
	line := func(id, state, end, hosts string) string {
		return fmt.Sprintf("%-12s %10s %10s %10s %15s \n", id, state, "1798272000", end, hosts)
	}
	header := "JobID             State      Start        End        NodeList \n------------ ---------- ---------- ---------- --------------- \n"
	checkAll(t, map[string]outcome{
		header + line("1", "CANCELLED+", "1798275600", "cn[1-2]") + line("1234567.bat+", "CANCELLED", "1798275600", "cn1") +
			line("2", "RUNNING", "Unknown", "cn1001,cn1002,+") + line("3", "OUT_OF_ME+", "Unknown", "cn3") + "4    a\n": gives("1@cn1,cn2",
			"5: .*NodeList is cut short; run sacct with -P", "7: .*not below the titles", "4: .*it is a step", "6: .*has no End"),
	})
}

func TestHostListsOfOtherSchedulers(t *testing.T) {
	for list, want := range map[string]string{
		"cn101/0*4+cn102/0*4": "", "cn101/0+cn101/1+CN102.example.org/0": "", "cn101/0-3,8+cn102/1": "", "cn101.example.org:15002/2*4+cn102:15002/0": "",
		"(cn101:ncpus=4:mem=8gb)+(cn102:ncpus=4)": "", "(cn101[0]:ncpus=1+cn101[1]:ncpus=1)+(cn102[0]:ncpus=2)": "",
		"4*cn101:4*cn102": "", "cn101:cn101:cn102": "", "cn101*4:cn102*4": "", "4*cn101 4*cn102": "", "['cn101', 'cn102']": "", "cn101;cn102": "",
		"cn101/0*4+cn10": "cut short", "cn101/0*4+": "cut short", "(cn101:ncpus=4)+(cn102:ncp": "cut short", "4*cn101:4*": "cut short", "cn101:4": "such as 4*cn101",
		"cn101+cn102": "a plus may be", "cn101,cn1+": "cut short", "cn101/a": "no host's name",
		"10.0.0.1,10.0.0.2": "is an address", "2": `column "NodeList" has a number`,
	} {
		got, err := read(fmt.Sprintf("JobID,Start,End,NodeList\n6.pbs,1798272000,,%q\n", list))
		if want != "" {
			assert.ErrorContains(t, err, want, list)
		} else if assert.NoError(t, err, list) {
			assert.Equal(t, []string{"cn101", "cn102"}, got[0].Hosts, list)
		}
	}
}

func TestAHostListIsMeasuredBeforeItIsExpanded(t *testing.T) {
	long := strings.Repeat("x", 60_000)
	for _, hosts := range []string{"a[1-99999]" + long, long + "[1-99999]", "a[1-99999]" + strings.Repeat("[1]", 20_000), strings.Repeat("a[1-99999],", 5000)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		list, err := readList("JobID|Start|End|NodeList\n1|1798272000||" + hosts + "\n2|1798272000||cn2\n")
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		gives("2@cn2", `2: job "1": NodeList: (a name is too long|more than 100000 hosts)`).check(t, list)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(5<<20))
	}
	_, err := readList("JobID|Start|End|NodeList\n" + strings.Repeat("1|1798272000||"+long[:250]+"[1-99999]\n", 100))
	assert.ErrorContains(t, err, "over 256 MiB in all")
}

func TestOtherFormsAreNamedWithWhatToRun(t *testing.T) {
	for text, want := range map[string]string{
		testdata(t, "sacct-json.json"):                                       `JSON.* "sacct --allusers -P`,
		`[{"a":"` + strings.Repeat("x", 70_000) + `"}]`:                      "JSON",
		"meta:\n  plugin: x\njobs:\n":                                        "YAML.* -P",
		"  JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n":       "squeue.* -P",
		"JOBID|START_TIME|END_TIME|NODELIST\n1|1798272000|1798275600|cn1\n":  "squeue.* -P",
		"JobId=1 JobName=a\n   UserId=u(1)\n":                                "scontrol.* -P",
		"Job id            Name             User\n------- ------- -------\n": "qstat.*CSV",
		"Job Id: 6.pbs\n    exec_host = cn101/0\n":                           "qstat.*CSV",
		"12/26/2026 09:00:00;E;6.pbs;user=u start=1798272000\n":              "accounting log of PBS",
		"JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST\n":           "bjobs",
		"PK\x03\x04\x14\x00":                                                 "workbook.*CSV",
		"\x1f\x8b\x08\x00":                                                   "zcat",
		"100|user1|2026-12-26T08:00:00|Unknown|cn1\n":                        "without its header",
		"Title\nUser|Start|End|NodeList\n":                                   "^jobs:2: .*lacks JobID;",
		"JobID JobName State\n----- ------- -----\n":                         "lacks Start and End and NodeList; .* -P",
		"JobID,Start,End,NodeList,end\n":                                     "two columns are named End",
		"":                                                                   "no header",
	} {
		_, err := readList(text)
		require.Error(t, err, text)
		assert.Regexp(t, want, err.Error())
	}
}
