package peers

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/rows.sql
	rowsSQL string
	//go:embed queries/traffic.sql
	trafficSQL string
)

const (
	// LongestRange bounds the work, since every host's reports in the range are paired.
	LongestRange = time.Hour
	// reportDelay is how long after a minute's start its report may still be to come.
	reportDelay = 90 * time.Second
)

// Question is about a host of a fabric.
type Question struct {
	FabricName string
	// Fabric is nil if there is no snapshot. The host is then found by the name that it gives itself.
	Fabric *topology.Fabric
	Host   string
	Range  timerange.Range
}

// NoHostError is a name that stands for no host, unlike a failure to ask the database.
type NoHostError struct{ error }

// Ask answers from host_peers.
func (q Question) Ask(ctx context.Context, db *store.Store, now time.Time) (Answer, error) {
	if q.Range.Until.Sub(q.Range.From) > LongestRange {
		return Answer{}, fmt.Errorf("%s is more than an hour; ask about one hour at a time with --until, or query the view host_peers", q.Range)
	}
	a := Answer{Host: jobs.HostKey(q.Host), Fabric: q.FabricName, Range: q.Range.Widened(time.Minute)}
	place, notFound := q.locate(&a)
	if notFound == nil && len(a.Ports) == 0 {
		return a, NoHostError{fmt.Errorf(`%s is no host's cabled adapter; for a switch, try "ibscope who"`, q.Host)}
	}
	guids := []string{"none"} // An empty list is no SQL.
	for _, port := range a.Ports {
		guids = append(guids, port.GUID)
	}
	params := store.Params{"fabric": q.FabricName, "from": a.Range.From.Unix(), "until": a.Range.Until.Unix(), "host": a.Host, "guids": guids, "by_peer": byPeer}
	rows, err := readRows(ctx, db, params)
	if err != nil {
		return a, err
	}
	if len(rows) == 0 && notFound != nil {
		return a, NoHostError{notFound}
	}
	// A host's name stands for all that it reports, even of adapters that the snapshot lacks.
	isWholeHost := notFound != nil || place.Port == 0 && len(place.Nodes) == len(q.Fabric.Finder().Nodes(a.Host))
	rows = slices.DeleteFunc(withoutEchoes(rows), func(r row) bool { return !isWholeHost && !place.Has(store.PortOf(r.GUID, r.Port)) })
	a.addPortsOf(rows)
	traffic, err := store.Select[portMinute](ctx, db, trafficSQL, params)
	var expected []time.Time
	for minute := a.Range.From; minute.Before(a.Range.Until) && now.Sub(minute) > reportDelay; minute = minute.Add(time.Minute) {
		expected = append(expected, minute)
	}
	for i := range a.Ports {
		a.Ports[i].judge(rows, a.Ports[i].measure(traffic, a.Range, now), expected)
	}
	a.Peers = gather(rows)
	return a, err
}

// readRows asks what other hosts say of this one only if it cannot say all itself, since that means going through all their rows.
func readRows(ctx context.Context, db *store.Store, params store.Params) ([]row, error) {
	params["with_peers"] = false
	rows, err := store.Select[row](ctx, db, rowsSQL, params)
	if store.IsAccessDenied(err) {
		err = fmt.Errorf("%w; this needs GRANT SELECT ON %[2]s.host_peers, and on %[2]s.peer_reports", err, db.Database())
	}
	if err != nil || len(rows) > 0 && !slices.ContainsFunc(rows, func(r row) bool { return len(r.Problems) > 0 }) {
		return rows, err
	}
	params["with_peers"] = true
	return store.Select[row](ctx, db, rowsSQL, params)
}

// locate gives the answer the snapshot's name for the host, and its cabled ports.
func (q Question) locate(a *Answer) (topology.Place, error) {
	if q.Fabric == nil {
		return topology.Place{}, fmt.Errorf("no host %q has reported on fabric %s in that time, and the fabric has no snapshot; give another --fabric", q.Host, q.FabricName)
	}
	place, err := q.Fabric.FindPlace(q.Host)
	for _, ends := range q.Fabric.Between(place, topology.Place{}) {
		if node := q.Fabric.Node(ends[0].Node); node.Kind == topology.Adapter {
			a.Host, a.Ports = node.HostOrGUID(), append(a.Ports, Port{GUID: node.GUID.String(), Number: ends[0].Number})
		}
	}
	return place, err
}

// withoutEchoes drops what a peer reported of a connection that the host lists itself.
func withoutEchoes(rows []row) []row {
	listed := map[string]bool{}
	for _, r := range rows {
		listed[r.PeerHost] = listed[r.PeerHost] || r.Pairing != byPeer
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.Pairing == byPeer && listed[r.PeerHost] })
}

func (a *Answer) addPortsOf(rows []row) {
	for _, r := range rows {
		if r.GUID != "" && !slices.ContainsFunc(a.Ports, func(p Port) bool { return p.GUID == r.GUID && p.Number == r.Port }) {
			a.Ports = append(a.Ports, Port{GUID: r.GUID, Number: r.Port})
		}
	}
	slices.SortFunc(a.Ports, func(p, q Port) int { return cmp.Or(cmp.Compare(p.GUID, q.GUID), cmp.Compare(p.Number, q.Number)) })
}

// portMinute is one direction of a port's link in a minute.
type portMinute struct {
	GUID    string    `ch:"guid"`
	Port    uint8     `ch:"port"`
	Time    time.Time `ch:"time"`
	IsSent  bool      `ch:"is_sent"`
	Bytes   uint64    `ch:"bytes"`
	Seconds float64   `ch:"seconds"`
}

// measure fills in the port's rates, and returns the minutes in which both directions were measured and neither was busy.
func (p *Port) measure(traffic []portMinute, span timerange.Range, now time.Time) (quiet map[int64]bool) {
	bits, seconds, quietDirections := map[bool]float64{}, map[bool]float64{}, map[int64]int{}
	var newest time.Time
	for _, m := range traffic {
		if m.GUID == p.GUID && m.Port == p.Number {
			bits[m.IsSent] += 8 * float64(m.Bytes)
			seconds[m.IsSent] += m.Seconds
			if newest = m.Time; 8*float64(m.Bytes) < busyBps*m.Seconds {
				quietDirections[m.Time.Unix()]++
			}
		}
	}
	mean := func(isSent bool) *float64 {
		if seconds[isSent] == 0 {
			return nil
		}
		return new(bits[isSent] / seconds[isSent])
	}
	p.SentBps, p.ReceivedBps, quiet = mean(true), mean(false), map[int64]bool{}
	for minute := span.From; minute.Before(span.Until); minute = minute.Add(time.Minute) {
		// A report is stored sooner than its minute's traffic. Until that comes, the newest that has come stands for it.
		isPending := minute.After(newest) && now.Sub(minute) <= reportDelay
		quiet[minute.Unix()] = quietDirections[minute.Unix()] == 2 || isPending && quietDirections[newest.Unix()] == 2
	}
	return quiet
}
