package accuracy_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// reading is a churn's polls, taken straight from the simulator. It gives the estimator's results with no servers, and so quickly.
type reading struct {
	*churn
	network *routing.Network
	jobs    []jobs.Job
	// phases is when in each poll a link direction is read, and bytes what it carried from that poll to the next.
	phases []time.Duration
	bytes  [][]uint64
	pairs  []simulator.OpenPair
}

func (c *churn) read() *reading {
	list, err := jobs.Reader{Zone: time.UTC}.Read("jobs", strings.NewReader(c.Sacct()))
	require.NoError(c.tb, err)
	r := &reading{churn: c, network: routing.New(c.fabric), jobs: list}
	for _, d := range r.network.Directions {
		reader := d.From.Node
		if c.fabric.Node(reader).Kind != topology.Switch {
			reader = d.To.Node
		}
		phase := time.Duration(rand.New(rand.NewPCG(uint64(reader), 0)).Int64N(churnPoll.Milliseconds())) * time.Millisecond
		var bytes []uint64
		for at := c.start.Add(phase); at.Before(c.start.Add(churnLength)); at = at.Add(churnPoll) {
			bytes = append(bytes, c.Bytes(d.From.Port, at, at.Add(churnPoll)))
		}
		r.phases, r.bytes = append(r.phases, phase), append(r.bytes, bytes)
	}
	return r
}

func (r *reading) jobsIn(from, until time.Time) []jobs.Job {
	return slices.DeleteFunc(slices.Clone(r.jobs), func(job jobs.Job) bool { return !job.RanIn(from, until) })
}

func (r *reading) window(span timerange.Range) *attribution.Window {
	from, until := span.From, span.Until
	w := attribution.NewWindow(r.network, from, until, r.jobsIn(from.Add(-time.Minute), until.Add(time.Minute)))
	for way, polls := range r.bytes {
		for i, bytes := range polls {
			at := r.start.Add(r.phases[way] + time.Duration(i)*churnPoll)
			w.AddPoll(routing.Way(way), at, at.Add(churnPoll), bytes)
		}
	}
	for _, pair := range r.pairs {
		w.AddConnection(pair.A, pair.B, pair.From, pair.Until)
	}
	return w
}

// estimates is what was found on the links between switches.
type estimates struct{ shares, margins shares }

func newEstimates() estimates { return estimates{shares{}, shares{}} }

// estimate attributes minutes as the loop does, from the window that spanOf gives each.
func (r *reading) estimate(minutes []time.Time, spanOf func(time.Time) timerange.Range) estimates {
	found := newEstimates()
	var window *attribution.Window
	for i, start := range minutes {
		if i == 0 || spanOf(start) != spanOf(minutes[i-1]) {
			window = r.window(spanOf(start))
		}
		r.estimateMinute(found, start, window)
	}
	return found
}

func (r *reading) estimateMinute(into estimates, start time.Time, window *attribution.Window) {
	minute := attribution.Minute{Start: start, Window: window, Jobs: r.jobsIn(start, start.Add(time.Minute)), MaxUsers: 32}
	minute.Usage = map[topology.Port]attribution.Usage{}
	for _, d := range r.network.Directions {
		minute.Usage[d.From.Port] = attribution.Usage{Bytes: r.Bytes(d.From.Port, start, start.Add(time.Minute)), Seconds: 60}
	}
	for port, parts := range attribution.Attribute(r.network, minute).Links {
		var bytes uint64
		way, _ := r.network.Leaving(port)
		key := linkMinute(port, start)
		for _, part := range parts {
			if bytes += part.Bytes; r.network.Directions[way].Link.Kind == topology.SwitchLink {
				user := simulator.User{From: part.From, To: part.To, Job: part.Job}
				into.shares.add(key, user, float64(part.Bytes)/float64(minute.Usage[port].Bytes))
				into.margins.add(key, user, part.Margin)
			}
		}
		require.Equal(r.tb, minute.Usage[port].Bytes, bytes, "the parts of %v", port)
	}
}

// verdict has a score and a coverage in percent.
type verdict struct{ score, coverage, margin float64 }

// verdicts has one for each seed.
type verdicts []verdict

func (v verdicts) mean() (mean verdict) {
	for _, one := range v {
		n := float64(len(v))
		mean = verdict{mean.score + one.score/n, mean.coverage + one.coverage/n, mean.margin + one.margin/n}
	}
	return mean
}

func (v verdicts) String() string {
	worst := slices.MinFunc(v, func(a, b verdict) int { return cmp.Compare(a.score, b.score) })
	return fmt.Sprintf("score %.1f (worst seed %.1f), within the margin %.1f%%, mean margin %.3f", v.mean().score, worst.score, v.mean().coverage, v.mean().margin)
}

// judge finds for how many bytes the truth lies within the margin. It counts by true bytes, so that a user with no row is
// a miss, and by found bytes, so that one who was not there is too, and takes the lower. Rows merge as they do in the views.
func (e estimates) judge(truth shares, by func(simulator.User) simulator.User) verdict {
	var all, trueWithin, foundWithin, margins float64
	for _, key := range slices.Sorted(maps.Keys(truth)) {
		want, bytes := grouped(truth[key], by)
		got, _ := grouped(e.shares[key], by)
		squares := map[simulator.User]float64{}
		for user, margin := range e.margins[key] {
			squares[by(user)] += margin * margin
		}
		for user, share := range got {
			margin := math.Sqrt(squares[user])
			if margins += margin * share * bytes; math.Abs(share*bytes-want[user]) <= margin*bytes {
				trueWithin, foundWithin = trueWithin+want[user], foundWithin+share*bytes
			}
		}
		all += bytes
	}
	return verdict{score(truth, e.shares, by), 100 * min(trueWithin, foundWithin) / all, margins / all}
}
