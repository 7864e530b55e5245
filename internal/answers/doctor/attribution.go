package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/attribution.sql
var attributionSQL string

// maxMisfit is between what true tables leave in simulations (up to 3%) and what adaptive routing does (8% or more).
const maxMisfit = 0.06

// idleBps is the mean rate of the links between switches below which the tables are not judged. Management
// packets and multicast follow no route between hosts, and on an idle fabric they are all there is.
const idleBps = 50e6

type attributionState struct {
	Fabric     string    `ch:"fabric"`
	Measured   time.Time `ch:"measured"`
	Attributed time.Time `ch:"attributed"`
	ByTables   bool      `ch:"by_tables"`
	// Misfit is nil if no recent minute was both busy and estimated.
	Misfit *float64 `ch:"misfit"`
}

func (e *examination) checkAttribution(ctx context.Context) {
	states, err := store.Select[attributionState](ctx, e.Store, attributionSQL, store.Params{"fabric": e.Fabric, "idle_bps": idleBps})
	if e.failed("users", err, queryRemedy) {
		return
	}
	for _, s := range states {
		switch {
		case s.Measured.Sub(s.Attributed) > staleAfter && s.Attributed.Unix() > 0:
			e.note("users", Warning, fmt.Sprintf("fabric %s was last attributed %s", s.Fabric, ago(s.Attributed)), `Run "ibscope attribute", and see its log`)
		case s.Attributed.Unix() <= 0:
			e.note("users", Skipped, fmt.Sprintf("fabric %s has no attributed minute yet", s.Fabric), `For link_users, run "ibscope attribute"; "up" does`)
		default:
			e.note("users", OK, fmt.Sprintf("fabric %s is attributed up to %s", s.Fabric, ago(s.Attributed.Add(time.Minute))), "")
		}
		switch {
		case !s.ByTables:
		case s.Misfit == nil:
			e.note("routes", Skipped, fmt.Sprintf("fabric %s: the forwarding tables are not checked, since its latest minutes were idle or sampled, or too much work to fit closely", s.Fabric), "")
		case *s.Misfit > maxMisfit:
			e.note("routes", Warning,
				fmt.Sprintf("fabric %s: the counters contradict the forwarding tables, for %s of the bytes between switches", s.Fabric, terminal.Percent(s.Misfit)),
				`If the fabric routes adaptively, say so with "ibscope topology load --routing adaptive"; otherwise load newer tables`)
		}
	}
}

func (e *examination) checkJobHosts(ctx context.Context) {
	hosts, err := store.Value[[]string](ctx, e.Store,
		"SELECT arraySort(groupUniqArrayArray(hosts)) FROM jobs WHERE counted_until > (SELECT max(counted_until) FROM jobs) - INTERVAL 1 DAY", nil)
	if e.failed("jobs", err, queryRemedy) || len(hosts) == 0 {
		return
	}
	adapters, err := store.Value[[]string](ctx, e.Store, "SELECT groupUniqArrayArray([src_host, dst_host]) FROM links", nil)
	if e.failed("jobs", err, queryRemedy) {
		return
	}
	known, all := map[string]bool{}, len(hosts)
	for _, host := range adapters {
		known[jobs.HostKey(host)] = true
	}
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return known[host] })
	if len(hosts) == 0 {
		e.note("jobs", OK, "every host of the latest day's jobs has an adapter", "")
		return
	}
	const mostListed = 20
	list := strings.Join(hosts[:min(len(hosts), mostListed)], ", ")
	if len(hosts) > mostListed {
		list += fmt.Sprintf(" and %d more", len(hosts)-mostListed)
	}
	e.note("jobs", Warning, fmt.Sprintf("%d of the jobs' %s match no adapter: %s", len(hosts), terminal.Count(all, "host"), list),
		"Load the jobs with --rename-hosts, or name the adapters in a node name map")
}
