package main

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

// slurmRun is a run as the test submitted it, or as ibscope stored it.
type slurmRun struct {
	ID    string `ch:"job"`
	Name  string `ch:"name"`
	State string `ch:"first_word"`
	Hosts string `ch:"host_list"`
	Ended bool   `ch:"has_end"`
}

func storedSlurmRuns(t *testing.T, p *teststack.Pipeline) []slurmRun {
	t.Helper()
	runs, err := store.Select[slurmRun](t.Context(), p.Store, `SELECT job, name, splitByChar(' ', toString(state))[1] AS first_word,
		arrayStringConcat(hosts, ',') AS host_list, toBool(end IS NOT NULL) AS has_end FROM jobs WHERE cluster = 'lab' AND user = if(hosts = ['cn1'], 'nobody', 'root')`, nil)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(len(runs)), p.Query("SELECT count() FROM jobs"), "every job has its cluster and user")
	return runs
}

// awaitAccounting waits until Slurm's database has these runs in these states, and no other that has started.
func awaitAccounting(t *testing.T, slurm *teststack.Slurm, runs []slurmRun) {
	t.Helper()
	var want []string
	for _, run := range runs {
		want = append(want, run.ID+"|"+run.State)
	}
	slices.Sort(want)
	teststack.Eventually(t, fmt.Sprint("Slurm's database has ", want), func() bool {
		var got []string
		for line := range strings.Lines(slurm.Run("sacct", "-aXDPn", "--starttime=now-1hours", "--format=JobID,State,NodeList")) {
			if !strings.Contains(line, "None assigned") && !strings.Contains(line, "PENDING") {
				cells := strings.Split(line, "|")
				got = append(got, cells[0]+"|"+strings.Fields(cells[1])[0])
			}
		}
		slices.Sort(got)
		return slices.Equal(want, got)
	})
}

func TestJobsWatchOnARealSlurm(t *testing.T) {
	slurm := teststack.StartSlurm(t)
	p, began := teststack.New(t), time.Now().Unix()
	watch := func(p *teststack.Pipeline, sacct string) {
		t.Helper()
		process := teststack.Ibscope(t, "jobs", "watch", "--once", "--sacct", sacct).With(p.Flags("clickhouse")...)
		process.Succeeds()
		assert.NotContains(t, process.Err.String(), `"warn"`)
	}

	forged := fmt.Sprintf("999|root|root|RUNNING|%d|Unknown|cn[1-4]|y", began)
	// Slurm stores any account for a user who has none of their own, such as nobody.
	account := "a|b\n" + strings.ToLower(forged) + strings.Repeat("n", 300)
	var runs []slurmRun
	for submitted, stored := range map[string]string{
		"two\nlines": "", "a|b|c": "", "x\n" + forged: "", "x\n" + forged + "\n" + forged: "", "#,;\t'\\%s $(id)": "", "a\r\nb\x1b[2Jc": "", "héllo": "",
		"JobID|Start|End|NodeList\nJobID": "", "\nstarts and ends with a break\n": "starts and ends with a break",
		// Slurm's database keeps 255 bytes, and replaces a quote and what is not UTF-8.
		strings.Repeat("n", 1000): strings.Repeat("n", 255), `"open`: "`open", "caf\xe9": "caf?",
	} {
		if stored == "" {
			stored = submitted
		}
		id := slurm.Submit("--job-name="+submitted, "--comment=a|b\n"+forged, "--account="+account, "--nodelist=cn1", "--uid=nobody", "--gid=nogroup")
		runs = append(runs, slurmRun{ID: id, Name: stored, State: "RUNNING", Hosts: "cn1"})
	}
	slurm.Submit("--job-name=pending", "--hold", "--array=1,5,7-100")
	slurm.Run("scancel", slurm.Submit("--job-name=never started", "--hold"))
	array := slurm.Submit("--job-name=array", "--array=1,3", "--nodelist=cn2")
	mixed := slurm.Submit("--job-name=mixed", "--nodelist=cn2", ":", "--job-name=mixed", "--nodelist=cn3,cn4")
	runs = append(runs,
		slurmRun{ID: array + "_1", Name: "array", State: "RUNNING", Hosts: "cn2"},
		slurmRun{ID: array + "_3", Name: "array", State: "RUNNING", Hosts: "cn2"},
		slurmRun{ID: mixed + "+0", Name: "mixed", State: "RUNNING", Hosts: "cn2"},
		slurmRun{ID: mixed + "+1", Name: "mixed", State: "RUNNING", Hosts: "cn3,cn4"},
	)
	requeued := slurm.Submit("--job-name=requeued", "--requeue", "--nodelist=cn2")
	resized := slurm.Submit("--job-name=resized", "--nodelist=cn[2-4]")
	suspended := slurm.Submit("--job-name=suspended", "--nodelist=cn4")
	atFirst := append(slices.Clone(runs),
		slurmRun{ID: requeued, Name: "requeued", State: "RUNNING", Hosts: "cn2"},
		slurmRun{ID: resized, Name: "resized", State: "RUNNING", Hosts: "cn2,cn3,cn4"},
		slurmRun{ID: suspended, Name: "suspended", State: "RUNNING", Hosts: "cn4"},
	)
	awaitAccounting(t, slurm, atFirst)
	allStarted := time.Now().Unix()
	require.Contains(t, slurm.Run("sacct", "-aXP", "--format=JobID,JobName"), "\n"+forged+"\n", "sacct prints a name as it is")
	watch(p, slurm.Wrapper+" sacct")
	require.ElementsMatch(t, atFirst, storedSlurmRuns(t, p))
	// The length of the watcher's delimiter relies on this limit.
	assert.Equal(t, strings.ToUpper(hex.EncodeToString([]byte(account[:255]))), p.Query("SELECT DISTINCT hex(account) FROM jobs WHERE user = 'nobody'"))

	// Runs of one job are told apart by the second of their start.
	teststack.Eventually(t, "a second has passed", func() bool { return time.Now().Unix() > allStarted+1 })
	slurm.Run("scontrol", "suspend", suspended)
	slurm.Run("scontrol", "update", "JobId="+resized, "NodeList=cn[2-3]")
	slurm.Run("scontrol", "requeuehold", requeued)
	teststack.Eventually(t, "the job is queued again", func() bool { return slurm.Run("squeue", "-h", "--format=%T", "--job", requeued) == "PENDING" })
	slurm.Run("scontrol", "update", "JobId="+requeued, "ReqNodeList=cn3", "StartTime=now")
	slurm.Run("scontrol", "release", requeued)
	runs = append(runs,
		slurmRun{ID: requeued, Name: "requeued", State: "REQUEUED", Hosts: "cn2", Ended: true},
		slurmRun{ID: requeued, Name: "requeued", State: "RUNNING", Hosts: "cn3"},
		slurmRun{ID: resized, Name: "resized", State: "RESIZING", Hosts: "cn2,cn3,cn4", Ended: true},
		slurmRun{ID: resized, Name: "resized", State: "RUNNING", Hosts: "cn2,cn3"},
		slurmRun{ID: suspended, Name: "suspended", State: "SUSPENDED", Hosts: "cn4"},
	)
	awaitAccounting(t, slurm, runs)
	watch(p, slurm.Wrapper+" sacct")
	require.ElementsMatch(t, runs, storedSlurmRuns(t, p))

	slurm.Run("scancel", "--partition=all")
	for i := range runs {
		if !runs[i].Ended {
			runs[i].State, runs[i].Ended = "CANCELLED", true
		}
	}
	awaitAccounting(t, slurm, runs)
	// Like ssh, this joins its arguments for a shell to split again, and passes no variables on.
	remote := "sh " + testfiles.Write(t, "ssh", `unset SLURM_TIME_FORMAT; exec sh -c "$*"`) + " " + slurm.Wrapper + " sacct"
	for _, p := range []*teststack.Pipeline{p, teststack.New(t)} {
		watch(p, remote)
		require.ElementsMatch(t, runs, storedSlurmRuns(t, p))
		assert.Equal(t, "0", p.Query(fmt.Sprintf("SELECT countIf(start < %d OR end < %d OR end > now()) FROM jobs", began-1, allStarted)))
	}

	const allRuns = "SELECT cluster, job, user, start, end, hosts FROM jobs ORDER BY job, start"
	withBars := teststack.New(t)
	watch(withBars, "bash "+testfiles.Write(t, "drops-delimiter", `exec "${@/--delimiter=*/--parsable2}"`)+" "+slurm.Wrapper+" sacct")
	assert.Equal(t, p.Query(allRuns), withBars.Query(allRuns))
}
