package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

// jobSite loads runs of job 100, and shows what is stored. Times are seconds after its start.
type jobSite struct {
	*teststack.Pipeline
	start time.Time
}

const stillRunning = -1

func newJobSite(t *testing.T) jobSite {
	t.Helper()
	return jobSite{teststack.New(t), teststack.HoursAgo(3)}
}

func (s jobSite) at(seconds int) time.Time { return s.start.Add(time.Duration(seconds) * time.Second) }

func (s jobSite) run(cluster, user, hosts string, start, end int) jobs.Job {
	job := jobs.Job{ID: "100", Cluster: cluster, User: user, Hosts: strings.Fields(hosts), Start: s.at(start)}
	if end != stillRunning {
		job.End = s.at(end)
	}
	return job
}

func (s jobSite) load(seen int, list ...jobs.Job) store.JobNews {
	s.TB.Helper()
	news, err := s.Store.LoadJobs(s.TB.Context(), list, s.at(seen))
	require.NoError(s.TB, err)
	return news
}

// stored returns each run as cluster/user, start and end. A merge must not change that.
func (s jobSite) stored() string {
	s.TB.Helper()
	query := fmt.Sprintf(`SELECT concat(cluster, '/', user, ' ', toString(toInt64(start) - %d), '-', ifNull(toString(toInt64(end) - %[1]d), ''))
		FROM jobs ORDER BY cluster, user, start`, s.start.Unix())
	before := s.Query(query)
	s.Query("OPTIMIZE TABLE job_runs FINAL")
	require.Equal(s.TB, before, s.Query(query))
	return strings.ReplaceAll(before, "\n", ", ")
}

func TestTwoClustersWithOneJobIDDoNotEndEachOther(t *testing.T) {
	s := newJobSite(t)
	a, b, c := s.run("a", "ann", "cn1", 0, stillRunning), s.run("b", "ann", "cn1", 0, stillRunning), s.run("c", "ann", "cn1", 60, stillRunning)
	for _, job := range []jobs.Job{a, b, c} {
		assert.Equal(t, 1, s.load(100, job).New)
	}
	assert.Equal(t, "a/ann 0-, b/ann 0-, c/ann 60-", s.stored())
	s.load(300, s.run("a", "ann", "cn2", 200, stillRunning), s.run("b", "ann", "cn1", 0, 250))
	assert.Equal(t, "a/ann 0-100, a/ann 200-, b/ann 0-250, c/ann 60-", s.stored())
}

func TestJobsWithNoClusterAreNotTakenForEachOtherOnAGuess(t *testing.T) {
	s := newJobSite(t)
	ann, bob, eve := s.run("", "ann", "cn1", 0, stillRunning), s.run("", "bob", "gp1", 0, stillRunning), s.run("", "eve", "fat1", 60, stillRunning)
	for range 2 {
		s.load(100, ann)
		s.load(100, bob)
		s.load(100, eve)
		assert.Equal(t, "/ann 0-, /bob 0-, /eve 60-", s.stored())
	}
	s.load(300, s.run("", "bob", "gp1", 0, 250), s.run("", "ann", "cn2", 200, stillRunning))
	assert.Equal(t, "/ann 0-100, /ann 200-, /bob 0-250, /eve 60-", s.stored())
}

func TestARunThatIsSeenAgainWithItsClusterStaysOneRun(t *testing.T) {
	s := newJobSite(t)
	// These are the columns that the first release stores.
	storeAsReleased := func(seen int) {
		s.Query(fmt.Sprintf(`INSERT INTO job_runs (job, start, time, ended, user, account, name, state, hosts, news_from)
			VALUES ('100', %d, %d, false, 'ann', '', '', '', ['cn1'], %[1]d)`, s.start.Unix(), s.at(seen).Unix()))
	}
	storeAsReleased(50)
	assert.Equal(t, store.JobNews{New: 1, From: s.start}, s.load(100, s.run("b", "bob", "gp1", 0, stillRunning)))
	assert.Equal(t, "/ann 0-, b/bob 0-", s.stored())

	news := s.load(100, s.run("a", "ann", "cn1", 0, stillRunning))
	assert.Equal(t, []int{0, 1}, []int{news.New, news.Changed})
	assert.True(t, news.From.Equal(s.start), "its past minutes must be given the cluster")
	assert.Equal(t, "a/ann 0-, b/bob 0-", s.stored())

	storeAsReleased(150)
	s.load(200, s.run("a", "ann", "cn1", 0, stillRunning))
	assert.Equal(t, "a/ann 0-, b/bob 0-", s.stored(), "after an older binary stored it again")
	s.load(300, s.run("", "ann", "cn1", 0, 250))
	assert.Equal(t, "a/ann 0-250, b/bob 0-", s.stored(), "a list with no clusters")
}

func TestTheListedEndOfARequeuedRunOutranksAGuessedOne(t *testing.T) {
	s := newJobSite(t)
	s.load(50, s.run("a", "ann", "cn1", 0, stillRunning))
	s.load(300, s.run("a", "ann", "cn1", 0, 90), s.run("a", "ann", "cn2", 200, stillRunning))
	assert.Equal(t, "a/ann 0-90, a/ann 200-", s.stored())
}

// The first release's watcher, attributor and who scan SELECT * into these fields, and fail on any other column.
func TestTheFirstReleaseCanStillReadTheJobs(t *testing.T) {
	type releasedRun struct {
		ID           string     `ch:"job"`
		User         string     `ch:"user"`
		Account      string     `ch:"account"`
		Name         string     `ch:"name"`
		State        string     `ch:"state"`
		Start        time.Time  `ch:"start"`
		End          *time.Time `ch:"end"`
		CountedUntil time.Time  `ch:"counted_until"`
		Hosts        []string   `ch:"hosts"`
	}
	s := newJobSite(t)
	s.load(100, s.run("a", "ann", "cn1", 0, 50))
	runs, err := store.Select[releasedRun](t.Context(), s.Store, "SELECT * FROM jobs", nil)
	require.NoError(t, err)
	assert.Len(t, runs, 1)
}
