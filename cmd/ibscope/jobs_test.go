package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestJobsLoadKeepsTheGoodRowsAndNamesTheRest(t *testing.T) {
	p := teststack.New(t)
	times := fmt.Sprintf("%d|%d", time.Now().Unix()-7200, time.Now().Unix()-3600)
	load := func(rows string, flags ...string) *teststack.Process {
		file := testfiles.Write(t, "jobs.txt", "JobID|Start|End|NodeList|Cluster\n"+strings.ReplaceAll(rows, "TIMES", times))
		return teststack.Ibscope(t, "jobs", "load", file).With(flags...).With(p.Flags("clickhouse")...)
	}
	const rows = "1|TIMES|cn1|a\n2|yesterday\x1b[2J||cn2|a\n1|TIMES|gp1|b\n1|TIMES|gp2|b\n3|1546329600|1546333200|cn3|a\n"
	for _, want := range []string{"Stored 2 new jobs, and changed 0", "Stored 0 new jobs, and changed 0"} {
		mixed := load(rows)
		assert.Contains(t, mixed.Succeeds(), want)
		assert.Regexp(t, `warning: \S+jobs.txt:3: job "2": its Start .*\n.*left out 1 row, and read 3 jobs\n.*left out 1 job too old to keep`, mixed.Err.String())
		assert.NotContains(t, mixed.Err.String(), "\x1b")
		assert.Equal(t, "a\t1\tcn1\nb\t1\tgp1,gp2", p.Query("SELECT cluster, job, arrayStringConcat(hosts, ',') FROM jobs ORDER BY cluster"))
	}

	assert.Regexp(t, `(?s)jobs.txt:2: job "4".*no job could be read`, load("4|soon||cn4|a\n").Fails())
	idle := load("5|Unknown|Unknown|None assigned|a\n6.batch|TIMES|cn6|a\n")
	assert.Contains(t, idle.Succeeds(), "Stored 0 new jobs")
	assert.Contains(t, idle.Err.String(), "no row is a job that has run; the list has 1 step, and 1 job that had not started")
	endless := teststack.Ibscope(t, "jobs", "load", testfiles.Root(t, "enrich/jobs/testdata/sacct-ended-without-end.txt")).With(p.Flags("clickhouse")...)
	assert.Contains(t, endless.Succeeds(), "Stored 0 new jobs")
	assert.Contains(t, endless.Err.String(), "left out 2 rows, and read 0 jobs")

	future := load(fmt.Sprintf("7|%d||cn7|a\n", time.Now().Unix()+7200))
	future.Succeeds()
	assert.Regexp(t, `jobs.txt: the list has 1 job with a start in the future, such as "7" .*--time-zone`, future.Err.String())

	// A second scheduler calls its cluster a too.
	assert.Contains(t, load("1|TIMES|x1|a\n", "--job-cluster=c").Succeeds(), "Stored 1 new job, and changed 0")
	assert.Equal(t, "a\nb\nc", p.Query("SELECT cluster FROM jobs WHERE job = '1' ORDER BY cluster"))
	assert.Contains(t, load(rows, "--job-cluster=c").Fails(), `jobs.txt:4: the list has the clusters "a" and "b"`)
	assert.Contains(t, load("", "--job-cluster=a,b").Fails(), `--job-cluster "a,b" has a comma`)
}

// standIn is a script in place of sacct, which notes its arguments.
type standIn struct{ command, calls string }

func newStandIn(t *testing.T, script string) standIn {
	calls := testfiles.Write(t, "calls", "")
	script = strings.ReplaceAll(script, "START", fmt.Sprint(time.Now().Unix()-100))
	return standIn{command: "bash " + testfiles.Write(t, "sacct", "calls="+calls+`; echo "$*" >>"$calls"; `+script), calls: calls}
}

func (s standIn) watch(t *testing.T, p *teststack.Pipeline, flags ...string) *teststack.Process {
	return teststack.Ibscope(t, "jobs", "watch", "--http=off", "--sacct", s.command).With(flags...).With(p.Flags("clickhouse")...)
}

// askedBack returns how far back each call has asked.
func (s standIn) askedBack(t *testing.T) (spans []time.Duration) {
	for _, match := range regexp.MustCompile(`--starttime=now-(\d+)`).FindAllStringSubmatch(testfiles.Read(t, s.calls), -1) {
		seconds, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		spans = append(spans, time.Duration(seconds)*time.Second)
	}
	return spans
}

func TestEachClusterCatchesUpByItsOwnJobs(t *testing.T) {
	p := teststack.New(t)
	lastAsked := func(cluster string) time.Duration {
		sacct := newStandIn(t, "echo 'JobID|Start|End|NodeList|Cluster'; echo '1|START|START|cn1|"+cluster+"'")
		sacct.watch(t, p, "--once").Succeeds()
		spans := sacct.askedBack(t)
		return spans[len(spans)-1].Truncate(time.Hour)
	}
	assert.Equal(t, 24*time.Hour, lastAsked("a"))
	assert.Zero(t, lastAsked("a"))
	assert.Equal(t, 24*time.Hour, lastAsked("new"), "the jobs of a say nothing of it")
	p.Query(`INSERT INTO job_runs (job, cluster, start, time, ended, loaded_at)
		VALUES ('9', 'stopped', now() - INTERVAL 6 HOUR, now() - INTERVAL 5 HOUR, true, now() - INTERVAL 5 HOUR)`)
	assert.Equal(t, 5*time.Hour, lastAsked("stopped"))
}

func TestALoadedFileDoesNotMakeTheWatcherSkipJobs(t *testing.T) {
	p, lastWeek := teststack.New(t), time.Now().AddDate(0, 0, -7).Unix()
	history := testfiles.Write(t, "jobs.txt", fmt.Sprintf("JobID|Start|End|NodeList\n1|%d|%d|cn1\n", lastWeek, lastWeek+60))
	ask(t, p, "jobs", "load", history).Succeeds()
	const script = "echo 'JobID|Start|End|NodeList'; echo '2|START||cn1'"
	once := newStandIn(t, script)
	once.watch(t, p, "--once").Succeeds()
	assert.Equal(t, 24*time.Hour, once.askedBack(t)[0].Truncate(time.Hour))

	// Job 2 now looks fresh, as one that is running in a stale file does.
	steady := newStandIn(t, script)
	watch := steady.watch(t, p, "--sacct-every=100ms").Launch()
	teststack.Eventually(t, "two rounds are recorded", func() bool { return p.Query("SELECT countIf(every_s > 0) >= 2 FROM job_rounds") == "1" })
	watch.Stop()
	spans := steady.askedBack(t)
	assert.Equal(t, 24*time.Hour, spans[0].Truncate(time.Hour))
	assert.Less(t, spans[len(spans)-1], time.Hour)
}

func TestAFailedSacctIsNamedByItsOwnWords(t *testing.T) {
	p := teststack.New(t)
	failed := newStandIn(t, "echo Connection refused >&2; exit 1").watch(t, p, "--once").Fails()
	assert.Contains(t, failed, "Connection refused")
	assert.NotContains(t, failed, "no header")
	assert.Contains(t, newStandIn(t, "echo Connection refused >&2").watch(t, p, "--once").Fails(), "Connection refused")
}

func TestJobsWatchNamesABadRowOnceAndRecordsEachRound(t *testing.T) {
	p := teststack.New(t)
	sacct := newStandIn(t, `for word; do [[ $word == --delimiter=* ]] && delimiter=${word#*=}; done
		printf '%s\n' 'JobID|Start|End|NodeList' '1|START||cn[1' '2|START||cn2' | sed "s/|/$delimiter/g"`)
	watch := sacct.watch(t, p, "--sacct-every=100ms", "--job-cluster=a").Launch()
	teststack.Eventually(t, "three rounds are recorded", func() bool {
		return p.Query("SELECT count() >= 3 FROM job_rounds WHERE cluster = 'a' AND failure = ''") == "1"
	})
	watch.Stop()
	assert.Equal(t, "a\t2", p.Query("SELECT cluster, job FROM jobs"))
	assert.Equal(t, 1, strings.Count(watch.Err.String(), `"warn"`), watch.Err.String())
	assert.Contains(t, watch.Err.String(), `bash:2: job \"1\": NodeList: a bracket is not closed`)
	delimiters := regexp.MustCompile(`--delimiter=\w{65} `).FindAllString(testfiles.Read(t, sacct.calls), -1)
	assert.NotEqual(t, delimiters[0], delimiters[1])

	unreadable := newStandIn(t, "echo 'JobID|Start|End|NodeList'; echo '1|Ystday 14:00||cn1'")
	assert.Contains(t, unreadable.watch(t, p, "--once", "--job-cluster=b").Fails(), "no job could be read")
	assert.Contains(t, p.Query("SELECT failure FROM job_rounds WHERE cluster = 'b'"), "unset SLURM_TIME_FORMAT")
}

func TestAStandInThatRefusesNewArgumentsKeepsWorking(t *testing.T) {
	p := teststack.New(t)
	strict := newStandIn(t, `[[ $* == *' --format=JobID,User,Account,State,Start,End,NodeList,JobName --starttime='* ]] || exit 2
		echo 'JobID|Start|End|NodeList'; echo '1|START||cn1'`).watch(t, p, "--once")
	assert.Contains(t, strict.Succeeds(), "Stored 1 new job")
	assert.Contains(t, strict.Err.String(), "can pass for a row")

	// This one fails once, as sacct does while its database restarts. Its plain output has a name that looks like a row.
	recovering := newStandIn(t, `[ -e "$0.up" ] || { touch "$0.up"; exit 1; }
		[[ $* =~ --delimiter=([^ ]+) ]] && d=${BASH_REMATCH[1]} || d='|'
		printf '%s\n' "JobID${d}Start${d}End${d}NodeList${d}JobName" "2${d}START${d}${d}cn2${d}x" '999|START||cn9|y'`)
	recovering.watch(t, p, "--once").Succeeds()
	assert.Equal(t, "1\n2", p.Query("SELECT job FROM jobs ORDER BY job"))
}

func TestNoNameForgesARowThroughAStandInThatKnowsNoDelimiter(t *testing.T) {
	// The name of job 1 holds a row in whichever order the fields are asked for.
	const printsFields = `[[ $* =~ --format=([^ ]+) ]]; fields=${BASH_REMATCH[1]//,/|}
		row() { local r=${fields/JobID/$1}; r=${r/Start/START}; r=${r/End/}; r=${r/NodeList/$2}; r=${r/Account/phys}; echo "${r/JobName/$3}"; }
		echo "$fields"; row 1 cn1 "x"$'\n'"$(row 999 cn9 y)"; row 2 cn2 'a|b'`
	for name, script := range map[string]string{
		"ignores it": printsFields,
		"refuses it": `[[ $* == *--delimiter* ]] && exit 2; ` + printsFields,
	} {
		p := teststack.New(t)
		watch := newStandIn(t, script).watch(t, p, "--once")
		watch.Succeeds()
		assert.NotContains(t, watch.Err.String(), `"warn"`, name)
		assert.Equal(t, "1\tphys\tx\n2\tphys\ta|b", p.Query("SELECT job, account, name FROM jobs ORDER BY job"), name)
	}

	// This forged row names a second cluster, for which a file is refused.
	p := teststack.New(t)
	newStandIn(t, strings.Replace(printsFields, "999 cn9 y", "999 cn9 y | sed s/Cluster/other/", 1)).watch(t, p, "--once", "--job-cluster=a").Succeeds()
	assert.Equal(t, "a\t1\na\t2", p.Query("SELECT cluster, job FROM jobs ORDER BY job"))
}

func TestJobsAreLoadedWithTheFirstReleasesGrants(t *testing.T) {
	server := teststack.StartClickHouse(t, "", engine.User{Name: "jobs", Password: secret, Grants: []string{
		"GRANT SELECT ON ibscope.schema_migrations", "GRANT SELECT ON ibscope.cluster_layout", "GRANT SELECT ON ibscope.jobs", "GRANT SELECT, INSERT ON ibscope.job_runs",
	}}).Settings
	as := func(user, password string, args ...string) *teststack.Process {
		return teststack.Ibscope(t, args...).With("--clickhouse", server.Addresses[0], "--clickhouse-user", user, "--clickhouse-password", password)
	}
	as(server.User, server.Password, "migrate").Succeeds()
	sacct := newStandIn(t, `echo 'JobID|Start|End|NodeList'; echo "$(wc -l <"$calls")|START||cn1"`)
	watch := as("jobs", secret, "jobs", "watch", "--http=off", "--sacct-every=100ms", "--sacct", sacct.command).Launch()
	teststack.Eventually(t, "three rounds have stored a job", func() bool { return strings.Count(watch.Err.String(), "stored jobs") >= 3 })
	watch.Stop()
	assert.Equal(t, 1, strings.Count(watch.Err.String(), "until you GRANT INSERT ON ibscope.job_rounds"), watch.Err.String())

	old := as("jobs", secret, "jobs", "load", testfiles.Root(t, "enrich/jobs/testdata/sacct-older-than-retention.txt"))
	assert.Contains(t, old.Succeeds(), "Stored 0 new jobs")
	assert.Contains(t, old.Err.String(), "left out 1 job too old to keep: jobs are kept for 1826 days")
}
