package mixed_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/internal/ui"
)

// get asks the map's API about a minute.
func get[T any](r *run, route string, minute time.Time, query string) (answer T) {
	url := fmt.Sprintf("http://localhost/api/%s?fabric=%s&at=%d&%s", route, fabricName, minute.Unix(), query)
	response := httptest.NewRecorder()
	ui.NewHandler(r.Store, ui.Access{}, zap.NewNop()).ServeHTTP(response, httptest.NewRequestWithContext(r.t.Context(), http.MethodGet, url, nil))
	require.Equal(r.t, http.StatusOK, response.Code, "%s: %s", url, response.Body)
	require.NoError(r.t, json.Unmarshal(response.Body.Bytes(), &answer), url)
	return answer
}

func minuteAt(at time.Time) timerange.Range {
	return timerange.Range{From: at, Until: at.Add(time.Second)}.Widened(time.Minute)
}

func (r *run) compareAPI() {
	late := minuteAt(r.minute(28))
	fabrics := get[[]struct{ Name string }](r, "fabrics", late.From, "")
	r.expect(len(fabrics) == 1 && fabrics[0].Name == fabricName, "/api/fabrics: %v", fabrics)
	layout := get[struct{ Switches, Segments []struct{} }](r, "layout", late.From, "")
	r.expect(len(layout.Switches) == 6 && len(layout.Segments) == len(r.segments())/2, "/api/layout: %v", layout)
	r.expectFindings("/api/health", get[healthAnswer](r, "health", late.From, "").Findings)
	for _, minute := range []timerange.Range{minuteAt(r.pulledAt), minuteAt(r.config.Misreadings[0].At), minuteAt(r.config.Misreadings[1].At), late} {
		r.compareMapUsage(minute)
	}
	r.compareMapLinks(r.pulled, minuteAt(r.pulledAt.Add(2*time.Minute)))
	r.compareMapLinks(r.slowed, late)
	from, to := r.acrossTheSlowedLink()
	r.expectPath("/api/path", get[pathAnswer](r, "path", late.From, "src="+from+"&dst="+to), late)
	// These two run at the end, under one id.
	for _, j := range []job{r.jobs[2], r.jobs[5]} {
		r.expectJob("/api/job "+j.cluster, get[jobAnswer](r, "job", late.From, "id="+j.id+"&cluster="+j.cluster), j)
	}
}

// compareMapUsage wants each segment's load, and for each leaf that of its busiest link to a host.
func (r *run) compareMapUsage(minute timerange.Range) {
	rows, segments := get[[]linkAnswer](r, "usage", minute.From, ""), r.segments()
	r.expect(len(rows) == len(segments)+4, "/api/usage has %d rows", len(rows))
	for _, row := range rows {
		name := "/api/usage " + row.SrcGUID + " " + row.DstGUID
		if row.DstGUID != "" {
			r.expectLoad(name, segments[row.SrcGUID+" "+row.DstGUID], minute, row.Utilization)
			continue
		}
		var busiest bounds
		for _, port := range r.ports() {
			if ends := []topology.Port{port, r.peers[port]}; r.node(ends[0]).Tier+r.node(ends[1]).Tier == 1 &&
				slices.ContainsFunc(ends, func(end topology.Port) bool { return end.Node.String() == row.SrcGUID }) {
				load := r.around(ends[:1], minute.From).utilization()
				busiest = bounds{max(busiest.low, load.low), max(busiest.high, load.high)}
			}
		}
		r.expect(row.Utilization != nil && busiest.holds(*row.Utilization), "%s: want %v", name, busiest)
	}
}

func (r *run) compareMapLinks(port topology.Port, minute timerange.Range) {
	type answer struct {
		Links   []linkAnswer
		Users   whoAnswer
		History []struct {
			Time        int64
			Outwards    bool
			Utilization *float64
		}
	}
	a := get[answer](r, "links", minute.From, fmt.Sprintf("near=%s&far=%s", port.Node, r.peers[port].Node))
	name, out := "/api/links "+teststack.Key(port), []topology.Port{port, sibling(port)}
	r.expect(len(a.Links) == 4 && len(a.History) > 10, "%s has %d links and %d minutes", name, len(a.Links), len(a.History))
	for _, link := range a.Links {
		r.expectLoad(name+" link", []topology.Port{link.port()}, minute, link.Utilization)
	}
	for _, past := range a.History {
		if at := time.Unix(past.Time, 0); at.After(r.start) && past.Outwards {
			r.expectLoad(name+" history", out, minuteAt(at), past.Utilization)
		}
	}
	r.expectWho(name+" users", a.Users, out, timerange.Range{From: minute.Until.Add(-5 * time.Minute), Until: minute.Until}, rangeTolerance)
}
