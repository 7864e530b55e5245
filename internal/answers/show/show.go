// Package show gathers all that is known of a port, a switch, a host or a cable.
package show

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// recently is how far back the load and the jobs go.
const recently = 10 * time.Minute

// Answer is all that is known of a subject. A nil figure is unknown.
type Answer struct {
	Fabric string `json:"fabric"`
	// Kind is port, switch, host, adapter, router or cable.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Nodes are the subject's own: a switch's chips, or a host's adapters.
	Nodes []Node `json:"nodes"`
	// Stays are the ports that a cable has been in, the latest first.
	Stays []Stay `json:"stays"`
	Links []Link `json:"links"`
	// Recent is the time that the load and the jobs cover.
	Recent timerange.Range `json:"recent"`
	Jobs   Jobs            `json:"jobs"`
	// Findings are open now, muted or not. FabricFindings are those about the fabric as a whole.
	Findings       []health.Finding `json:"findings"`
	FabricFindings []health.Finding `json:"fabric_findings"`
	// History is nil if the user lacks the grant to read it.
	History *History `json:"history"`
	// Limit is the most findings, jobs and repairs that Write shows.
	Limit int `json:"-"`
}

// Ask looks up a port, a node, a host, a GUID, a LID as lid:N, or a cable's serial number.
func Ask(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string, now time.Time) (Answer, error) {
	a, err := gather(ctx, db, snapshot, what, moment{
		time:     now,
		findings: func() ([]health.Finding, error) { return health.Findings(ctx, db, snapshot.FabricName) },
		statuses: func(ports []topology.Port) ([]Status, error) {
			return store.Select[Status](ctx, db, portsSQL, store.Params{"fabric": snapshot.FabricName, "ports": store.PortSet(ports)})
		},
	})
	for i := range a.Links {
		a.Links[i].Commands = a.commandsFor(snapshot.Fabric, a.Links[i])
	}
	return a, err
}

func gather(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string, at moment) (Answer, error) {
	s, err := findSubject(ctx, db, snapshot, what)
	if err != nil {
		return Answer{}, err
	}
	a := describeSubject(snapshot, s)
	a.Recent = timerange.Range{From: at.time.Add(-recently), Until: at.time}.Widened(time.Minute)
	var whole []topology.GUID
	if s.place.Port == 0 {
		whole = s.place.Nodes
	}
	// Each of these fills fields of its own.
	var parts errgroup.Group
	parts.Go(func() error { return a.addFindings(at, health.NewScope(snapshot.Fabric, a.ports(), whole)) })
	parts.Go(func() error { return a.addReadings(ctx, db, snapshot, at) })
	parts.Go(func() error { return a.addJobs(ctx, db, snapshot, s.place, at.time) })
	parts.Go(func() error { return a.addHistory(ctx, db, snapshot.Fabric, whole, at.time) })
	if err := parts.Wait(); err != nil {
		return Answer{}, err
	}
	for i := range a.Links {
		a.Links[i].conclude()
	}
	return a, nil
}

func (a *Answer) addFindings(at moment, scope health.Scope) error {
	all, err := at.findings()
	if err != nil {
		return err
	}
	a.Findings, a.FabricFindings = []health.Finding{}, []health.Finding{}
	for _, f := range all {
		if f.IsAboutFabric() {
			a.FabricFindings = append(a.FabricFindings, f)
		} else if scope.Has(f) {
			a.Findings = append(a.Findings, f)
		}
	}
	for i := range a.Links {
		link := &a.Links[i]
		link.Findings = []string{}
		for _, f := range a.Findings {
			if link.scope.Has(f) && !slices.Contains(link.Findings, f.Kind) {
				link.Findings = append(link.Findings, f.Kind)
			}
		}
	}
	return nil
}

// ends returns both ends of every link.
func (a *Answer) ends() (ends []*End) {
	for i := range a.Links {
		ends = append(ends, a.Links[i].ends()...)
	}
	return ends
}

func (a *Answer) ports() (ports []topology.Port) {
	for _, end := range a.ends() {
		ports = append(ports, end.port())
	}
	return ports
}
