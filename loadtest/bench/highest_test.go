package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var (
	hold  = flag.Duration("hold", time.Minute, "how long a build must hold a rate into ClickHouse")
	tries = flag.Int("tries", 6, "the most runs in one search for a highest rate")
)

const (
	// mostPorts is the largest fabric that a load can have.
	mostPorts = 1_099_560
	// closeEnough is the ratio of a rate that failed to one that held at which a search ends.
	closeEnough = 1.05
)

// trial is how one rate went.
type trial struct {
	rate float64
	held bool
	// busy is the share of the CPU that could be had which the run took.
	busy float64
}

// bracket is the highest rate that held and the lowest that failed. Each is 0 until there is one.
type bracket struct{ held, failed float64 }

// search narrows a bracket. Until a rate fails, it goes straight to where the CPU would run out. Then it bisects.
func search(first float64, runs int, try func(rate float64) trial) (found bracket) {
	for rate := first; runs > 0 && found.held < mostPorts && (found.failed == 0 || found.failed > closeEnough*found.held); runs-- {
		last := try(min(rate, mostPorts))
		if last.held {
			found.held = last.rate
		} else {
			found.failed = last.rate
		}
		switch {
		case found.failed == 0:
			rate = found.held * max(1.15, 0.9/last.busy)
		case found.held == 0:
			rate = found.failed * 0.6
		default:
			rate = math.Sqrt(found.held * found.failed)
		}
	}
	return found
}

func TestTheSearchClosesInOnALimitInFewRuns(t *testing.T) {
	for _, c := range []struct{ limit, cpuRunsOutAt float64 }{{60_000, 60_000}, {230_000, 260_000}, {300_000, 900_000}, {950_000, 950_000}} {
		found := search(200_000, 8, func(rate float64) trial { return trial{rate, rate <= c.limit, rate / c.cpuRunsOutAt} })
		assert.LessOrEqual(t, found.held, c.limit)
		assert.Greater(t, found.failed, c.limit)
		assert.Less(t, found.failed/found.held, closeEnough)
	}
}

// intoClickHouse sends a rate through a new installation.
func intoClickHouse(b *testing.B, broker *teststack.Kafka, of build, made *load.Load) trial {
	p := startPipeline(b, broker, of, made)
	before := p.spentSince(nil)
	result, err := made.Run(b.Context(), p.receiver.SFlowAddress(), p.Store, fabric)
	if errors.Is(err, load.ErrSenderBehind) {
		fmt.Printf("DID NOT HOLD %.0f samples a second: %s\n", made.Rate(), err)
		return trial{rate: made.Rate()}
	}
	require.NoError(b, err)
	spent := p.spentSince(before)
	// The check of a run that has already failed would wait long for rows that never come.
	if dropped := teststack.Metric(b, p.receiver, "ibscope_receiver_dropped_datagrams_total"); dropped > 0 || result.LagGrowth > 1 {
		fmt.Printf("DID NOT HOLD %.0f samples a second: %.0f datagrams were dropped, and the lag grew by %.1f s.\n", made.Rate(), dropped, result.LagGrowth)
		return trial{rate: made.Rate()}
	}
	require.NoError(b, made.Judge(b.Context(), p.Store, &result))
	require.NoError(b, result.Write(os.Stdout))
	return trial{made.Rate(), result.Held, (spent[allCPU] + spent[senderCPU]) / made.Duration.Seconds() / float64(runtime.NumCPU())}
}

// BenchmarkHighestRate polls more and more ports every second. The peers stop at Kafka, and ibscope goes on into ClickHouse.
func BenchmarkHighestRate(b *testing.B) {
	const highest = "highest rate held, thousand samples/s"
	broker, f := startWarmKafka(b), newFigures(b)
	measure := func(name string, first float64, duration time.Duration, run func(*testing.B, *load.Load) trial) {
		b.Run(name, func(b *testing.B) {
			found := search(first, *tries, func(rate float64) (outcome trial) {
				made := newLoad(b, int(rate), time.Second, duration)
				require.True(b, b.Run(fmt.Sprint(made.Ports), func(b *testing.B) { outcome = run(b, made) }))
				return outcome
			})
			f.add(name+", "+highest, found.held/1000)
			if found.failed > 0 {
				f.add(name+", lowest rate not held, thousand samples/s", found.failed/1000)
			}
		})
	}
	for repeat := range *repeats {
		for _, peer := range []collector{goflow2, sfacctd} {
			measure(peer.name, 20_000, *peerHold, func(b *testing.B, made *load.Load) trial {
				// sfacctd has one thread, and goflow2 loses datagrams well before it has filled every core.
				result := intoKafka(b, broker, peer, made)
				return trial{made.Rate(), result.held, result.cores}
			})
		}
		for _, of := range bothBuilds(repeat) {
			measure(of.name, 200_000, *hold, func(b *testing.B, made *load.Load) trial { return intoClickHouse(b, broker, of, made) })
		}
	}
	f.compareBuilds(highest, target{atLeast: 2})
	for _, peer := range []collector{goflow2, sfacctd} {
		f.addRatio("present over "+peer.name+", "+highest, present.label(highest), peer.name+", "+highest, target{})
	}
}
