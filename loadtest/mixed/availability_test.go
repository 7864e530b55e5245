package mixed_test

import (
	"fmt"
	"math"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

// compareAvailability adds up the days, since a run may cross midnight. Some source watches every link all along.
func (r *run) compareAvailability() {
	sum := func(column string) map[string]float64 {
		return teststack.Numbers[float64](r.t, r.Query("SELECT src_guid, src_port, sum("+column+") FROM link_availability GROUP BY ALL"))
	}
	up, down, unwatched, failures := sum("up_seconds"), sum("down_seconds"), sum("unwatched_seconds"), sum("failures")
	r.expect(len(up) == len(r.fabric.Links), "link_availability has %d links", len(up))
	for _, link := range r.fabric.Links {
		key := teststack.Key(link.A.Port)
		var wantDown, wantFailures float64
		if r.isOn(link.A.Port, r.pulled) {
			wantDown, wantFailures = r.sentUntil.Sub(r.pulledAt).Seconds(), 1
		}
		for _, retraining := range r.config.Retrainings {
			if r.isOn(link.A.Port, retraining.Port) {
				wantFailures++
			}
		}
		r.expect(failures[key] == wantFailures, "link_availability %s: want %g failures, got %g", key, wantFailures, failures[key])
		r.expect(math.Abs(down[key]-wantDown) <= min(wantDown, poll.Seconds()), "link_availability %s: want %g s down, got %g", key, wantDown, down[key])
		r.expect(unwatched[key] <= 2*poll.Seconds(), "link_availability %s has %g s unwatched", key, unwatched[key])
		r.expectNear("link_availability "+key+" seconds", r.sentUntil.Sub(r.start).Seconds(), up[key]+down[key]+unwatched[key], 0)
	}
}

// compareRepairs records one from before the run, which changes no finding. No cable of the run is replaced, so none may show as that.
func (r *run) compareRepairs() {
	repair := store.Repair{Fabric: fabricName, Time: r.start.Add(-3 * time.Hour), Port: r.erring, Peer: r.peers[r.erring], Note: "reseated"}
	require.NoError(r.t, r.Store.StoreRepairs(r.t.Context(), []store.Repair{repair}))
	r.expectSame("link_repairs", []string{fmt.Sprint(teststack.Key(r.erring), " ", r.node(r.erring).Name, " ", repair.Time.Unix(), " operator reseated")},
		r.rows("SELECT guid, port, display_name, toUnixTimestamp(time), source, note FROM link_repairs"))
}
