package accuracy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

const rankingRecipe = "Which jobs make others wait?"

// jammedRun is three calm minutes, and then three with a jam of each kind. It ends at the present minute.
type jammedRun struct {
	*teststack.Pipeline
	*simulator.Simulator
	fabric     *topology.Fabric
	onset, end time.Time
	roots      map[topology.Port]map[topology.Port]time.Duration
}

func playJammedRun(t *testing.T) jammedRun {
	t.Helper()
	r := jammedRun{Pipeline: running(t), end: time.Now().Truncate(time.Minute)}
	r.onset = r.end.Add(-3 * time.Minute)
	update, config := jammedFabrics[0].scenario(t, "f", false, 1, r.onset.Add(-3*time.Minute))
	config.Jams = []simulator.Jam{{Kind: simulator.Oversubscription, From: r.onset}, {Kind: simulator.Incast, From: r.onset}, {Kind: simulator.SlowReceiver, From: r.onset}}
	r.fabric, r.Simulator = config.Fabric, playJams(r.Pipeline, update, config, r.end.Add(15*time.Second))
	r.roots = r.Roots(r.onset, r.end)
	maps.DeleteFunc(r.roots, func(_ topology.Port, waits map[topology.Port]time.Duration) bool { return longest(waits) < time.Minute })
	require.GreaterOrEqual(t, len(r.roots), 3)
	return r
}

// congested returns the findings at some time after the onset, by their ports.
func (r jammedRun) congested(t *testing.T, after time.Duration) map[topology.Port]health.Finding {
	t.Helper()
	r.StopClock(r.onset.Add(after))
	all, err := health.Findings(t.Context(), r.Store, "f")
	require.NoError(t, err)
	found := map[topology.Port]health.Finding{}
	for _, f := range all {
		if f.Kind == "congestion" {
			found[store.PortOf(f.GUID, f.Port)] = f
		}
	}
	return found
}

func (r jammedRun) jobsOn(port topology.Port) (map[simulator.User]float64, float64) {
	return grouped(r.Users(port, r.onset, r.end), byJob)
}

func (r jammedRun) causer(root topology.Port) string {
	jobs, _ := r.jobsOn(root)
	return slices.MaxFunc(slices.Collect(maps.Keys(jobs)), func(a, b simulator.User) int { return int(jobs[a] - jobs[b]) }).Job
}

// worstHit returns the longest wait of a job that sends nothing over the root that it waits behind, and has much of the waiting link.
func (r jammedRun) worstHit() (job string, root, port topology.Port, waited time.Duration) {
	for candidate, waits := range r.roots {
		onRoot, _ := r.jobsOn(candidate)
		for waiter, wait := range waits {
			jobs, total := r.jobsOn(waiter)
			for user, bytes := range jobs {
				if onRoot[user] == 0 && bytes > total/5 && (wait > waited || wait == waited && user.Job < job) {
					job, root, port, waited = user.Job, candidate, waiter, wait
				}
			}
		}
	}
	return job, root, port, waited
}

func (r jammedRun) ask(args ...string) string {
	return teststack.Ibscope(r.TB, args...).With("--fabric=f").With(r.Flags("clickhouse")...).Succeeds()
}

func (r jammedRun) askJob(t *testing.T, id string) who.JobOnFabric {
	t.Helper()
	var job who.Job
	require.NoError(t, json.Unmarshal([]byte(r.ask("who", "--json", "--job", id)), &job))
	return job.Fabrics[0]
}

func TestCongestionIsOneFindingForEachRootAndNamesWhoSlowsWhom(t *testing.T) {
	r := playJammedRun(t)
	roots := slices.Collect(maps.Keys(r.roots))
	victim, root, waiter, waited := r.worstHit()
	require.Greater(t, waited, time.Minute)
	causer := r.causer(root)
	name := func(port topology.Port) string {
		return fmt.Sprintf(`%s \[%d\]`, r.fabric.Node(port.Node).Name, port.Number)
	}

	r.Attribute("f", r.onset.Add(-3*time.Minute), r.onset)
	assert.Empty(t, r.congested(t, 70*time.Second), "the first minute of waits is about to be traced")
	late := r.congested(t, 160*time.Second)
	assert.Contains(t, late, waiter, "attribution is late, so each port speaks for itself")
	assert.Greater(t, len(late), 3*len(roots))

	r.Attribute("f", r.onset, r.onset.Add(time.Minute))
	behind := r.congested(t, 190*time.Second)
	require.ElementsMatch(t, roots, slices.Collect(maps.Keys(behind)), "one traced minute of three is enough")

	r.Attribute("f", r.onset, r.end)
	require.NoError(t, r.Store.SetMutes(t.Context(), []store.Mute{{Fabric: "f", GUID: root.Node.String(), Port: root.Number, Until: r.end.Add(time.Hour), Reason: "known"}}))
	found := r.congested(t, 190*time.Second)
	require.ElementsMatch(t, roots, slices.Collect(maps.Keys(found)))
	for port, f := range found {
		assert.Equal(t, behind[port].Key, f.Key)
		assert.Equal(t, port == root, f.Muted)
		assert.Regexp(t, `ports? waits? behind it, .*Of its bytes at .*job `+r.causer(port)+` of user\d had`, f.Evidence)
	}
	assert.Equal(t, "incast\noversubscribed\nslow_receiver", r.Query("SELECT DISTINCT cause FROM congestion_roots WHERE wait_share > 0.3 ORDER BY cause"))

	t.Run("who and show", func(t *testing.T) {
		slowedBy := r.askJob(t, victim).SlowedBy
		i := slices.IndexFunc(slowedBy, func(s who.Slowdown) bool { return store.PortOf(s.SrcGUID, s.SrcPort) == root })
		require.GreaterOrEqual(t, i, 0, slowedBy)
		assert.InEpsilon(t, jobWaits(r.Simulator, r.roots[root], r.onset, r.end, 0.01)[victim].Seconds(), slowedBy[i].WaitedSeconds, 0.1)
		assert.Equal(t, causer, slowedBy[i].LoadedBy[0].Job)
		assert.Regexp(t, `IT WAITED BEHIND.*(\n.*)*?\n`+name(root)+` → .* UTC +`+causer+` of user`, r.ask("who", "--job", victim))
		assert.Regexp(t, `IT SLOWED JOB.*(\n.*)*?\n`+victim+` +user\d +\w+ +`+name(root)+` → .*% +±[\d.]+ points\n`, r.ask("who", "--job", causer))
		assert.Regexp(t, `\n`+name(waiter)+` +`+name(root)+` → .* `+causer+` +user`, r.ask("show", fmt.Sprint(waiter.Node, ":", waiter.Number)))
	})

	t.Run("the ranking", func(t *testing.T) {
		// Each job of a root answers for its share of the longest wait of each other job that has 1% of a waiting link.
		want := map[string]float64{}
		for port, waits := range r.roots {
			jobs, total := r.jobsOn(port)
			for user, bytes := range jobs {
				for other, waited := range jobWaits(r.Simulator, waits, r.onset, r.end, 0.01) {
					if other != user.Job {
						want[user.Job] += waited.Minutes() * bytes / total
					}
				}
			}
		}
		got := teststack.Numbers[float64](t, r.Query("SELECT job, others_minutes FROM ("+readRecipes(t, "f")[rankingRecipe]+")"))
		panel := teststack.Dashboard{From: r.onset, Until: r.end, Variables: map[string]string{"fabric": "f"}}.Expand(t, teststack.DashboardQueries(t)["health.Jobs that cause waiting"])
		shown := teststack.Numbers[float64](t, r.Query("SELECT job, others_waited / 60 FROM ("+panel+")"))
		assert.InEpsilon(t, want[causer], got[causer], 0.1)
		for job, minutes := range got {
			assert.InDelta(t, minutes, shown[job], 0.06, job)
			assert.LessOrEqual(t, minutes, got[causer], job)
		}
	})

	t.Run("a threshold above every wait", func(t *testing.T) {
		require.NoError(t, r.Store.SetThreshold(t.Context(), "congested_share", new(0.6)))
		assert.Empty(t, r.congested(t, 190*time.Second))
	})

	t.Run("roots outlast new owners, and an older binary's minutes are unknown", func(t *testing.T) {
		const all = "SELECT * FROM congestion_roots ORDER BY time, src_guid, src_port"
		before := r.Query(all)
		r.Query("ALTER TABLE attributed_minutes UPDATE owners_hash = 0, traced = time != " + strconv.FormatInt(r.onset.Unix()-60, 10) + " WHERE true SETTINGS mutations_sync = 1")
		require.Equal(t, 4, r.Attribute("f", r.onset.Add(-time.Minute), r.end))
		assert.Equal(t, before, r.Query(all))
		untraced := r.askJob(t, victim).Untraced
		require.Len(t, untraced, 1)
		assert.True(t, untraced[0].Until.Equal(r.onset))
	})
}
