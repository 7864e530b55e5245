package attribution

import (
	"fmt"
	"hash/fnv"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// windowPlan says what is read for a minute's estimate, besides the minute itself.
type windowPlan struct {
	span timerange.Range
	// peersFrom is where in the span the connections are read from, or zero if no host reported any.
	peersFrom time.Time
	// isFinal is set if the span is that of the minute's block.
	isFinal bool
}

// inputHashes sum up what each minute of a range holds.
type inputHashes struct {
	fromS       int64
	jobs, edges []uint64
	// These are by the minute's key.
	measuredMs, peers map[store.MinuteInputs]uint64
}

func newInputHashes(span timerange.Range, runs []jobs.Job, measured []store.MinuteInputs, peers []store.PeerMinute) *inputHashes {
	fromS, untilS := span.From.Unix(), span.Until.Unix()
	h := &inputHashes{fromS, hashJobs(runs, fromS, untilS), hashEdges(runs, fromS, untilS), map[store.MinuteInputs]uint64{}, map[store.MinuteInputs]uint64{}}
	for _, inputs := range measured {
		h.measuredMs[key(inputs)] = inputs.MeasuredMs
	}
	for _, minute := range peers {
		h.peers[store.MinuteInputs{Fabric: minute.Fabric, StartS: minute.StartS}] = minute.Hash
	}
	return h
}

func (h *inputHashes) index(startS int64) int64 { return (startS - h.fromS) / 60 }

// hasJobs is false for a minute with no paces to go by. That needs neither polls nor a second estimate.
func hasJobs(inputs store.MinuteInputs) bool { return inputs.JobsHash != 0 }

func (h *inputHashes) planWindow(inputs store.MinuteInputs, now time.Time) (plan windowPlan) {
	start := time.Unix(inputs.StartS, 0)
	switch {
	case !hasJobs(inputs):
		plan.span = timerange.Range{From: start, Until: start.Add(time.Minute)}
	case now.Before(FinalSpan(start).Until.Add(settle)):
		plan.span = FirstSpan(start)
	default:
		plan.span, plan.isFinal = FinalSpan(start), true
	}
	fromS := plan.span.From.Unix()
	// Pairing a minute's connections takes ClickHouse up to a second, so a first estimate reads only two minutes.
	if !plan.isFinal {
		fromS = max(fromS, inputs.StartS-60)
	}
	for startS := fromS; startS < plan.span.Until.Unix(); startS += 60 {
		if h.peers[store.MinuteInputs{Fabric: inputs.Fabric, StartS: startS}] != 0 {
			plan.peersFrom = time.Unix(startS, 0)
			break
		}
	}
	return plan
}

// hashWindow returns a hash that changes when the minute is to be estimated again on account of its window.
// That is once when the final window is over, and then whenever anything in it changes. Before that, only the minute's own connections count.
func (h *inputHashes) hashWindow(inputs store.MinuteInputs, plan windowPlan) uint64 {
	if !plan.isFinal {
		return h.peers[key(inputs)]
	}
	hash := fnv.New64a()
	for startS := plan.span.From.Unix(); startS < plan.span.Until.Unix(); startS += 60 {
		minute := store.MinuteInputs{Fabric: inputs.Fabric, StartS: startS}
		_, _ = fmt.Fprintln(hash, h.measuredMs[minute], h.jobs[h.index(startS)], h.edges[h.index(startS)], h.peers[minute])
	}
	return hash.Sum64()
}
