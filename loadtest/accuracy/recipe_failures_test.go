package accuracy_test

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

// plantHistory gives three links a past. The first is blamed three times, from either end, and twice repaired before the last.
// The second is blamed twice and never repaired. The third is blamed once within the year, and has findings that are no fault of its cable.
func plantHistory(p *teststack.Pipeline, fabric string, now time.Time, repaired, neglected, innocent [2]topology.Port) {
	p.TB.Helper()
	round := store.FindingRound{Number: 1, Time: now, DueBy: now.Add(time.Hour)}
	episode := func(kind string, daysAgo int, near, far topology.Port) {
		opened := now.AddDate(0, 0, -daysAgo)
		round.Changes = append(round.Changes, store.EpisodeChange{
			Episode: fmt.Sprint(len(round.Changes)), Fabric: fabric, Finding: kind, Kinds: []string{kind}, Severity: "warning",
			GUID: near.Node.String(), Port: near.Number, PeerGUID: far.Node.String(), PeerPort: far.Number, Opened: opened, Closed: opened.Add(time.Hour),
		})
	}
	episode("symbol_errors", 40, repaired[0], repaired[1])
	episode("link_flapping", 20, repaired[1], repaired[0])
	episode("symbol_errors", 2, repaired[0], repaired[1])
	episode("link_down", 9, neglected[0], neglected[1])
	episode("link_down", 8, neglected[0], neglected[1])
	episode("link_down", 400, innocent[0], innocent[1])
	for _, kind := range []string{"link_down", "congestion", "host_rebooted", "switch_down"} {
		episode(kind, 5, innocent[0], innocent[1])
	}
	_, err := p.Store.ClaimFindingRound(p.TB.Context(), round)
	require.NoError(p.TB, err)
	require.NoError(p.TB, p.Store.StoreRepairs(p.TB.Context(), []store.Repair{
		{Fabric: fabric, Time: now.AddDate(0, 0, -39), Port: repaired[0], Peer: repaired[1], Note: "cleaned"},
		{Fabric: fabric, Time: now.AddDate(0, 0, -19), Port: repaired[1], Peer: repaired[0], Note: "new cable"},
	}))
}

func plantDemoHistory(p *teststack.Pipeline, now time.Time) {
	p.TB.Helper()
	snapshot, err := p.Store.SnapshotAt(p.TB.Context(), "demo", now)
	require.NoError(p.TB, err)
	ends := func(i int) [2]topology.Port { return snapshot.Fabric.Links[i].Directions()[0] }
	plantHistory(p, "demo", now, ends(0), ends(20), ends(40))
}

// cable names a link by both ends, in the order of the view links.
func (f *recipeFabric) cable(p topology.Port) string {
	for _, link := range f.Config.Fabric.Links {
		if link.B.Port == p {
			p = link.A.Port
		}
	}
	return f.end(p) + " " + f.end(f.peers[p])
}

// Of the hosts' 16 links, four are unwatched for the last ten minutes, and one fails three times.
// The pulled cable went down before the run, which is no failure within it.
func checkFailuresByKind(a answer) {
	const hostHours = (16*30 - 4*10) / 60.0
	a.is("kind", "links", 0, figures{"host": 16, "switch": 16})
	a.is("kind", "failures", 0, figures{"host": 3, "switch": 0})
	a.is("kind", "hours_between", 0.1, figures{"host": hostHours / 3, "switch": -1})
	a.is("kind", "up_percent", 0.15, figures{"host": 100, "switch": 100 * 15 / 16.0})
	a.is("kind", "watched_percent", 1.5, figures{"host": 100 * hostHours / 8, "switch": 100})
}

func checkFailuresByLink(a answer) {
	const key = "one_end, src_port, other_end, dst_port"
	a.is(key, "failures", 0, figures{a.cable(a.flaps): 3})
	a.is(key, "hours_between", 0.01, figures{a.cable(a.flaps): recipeLength.Hours() / 3})
}

func checkRepeatOffenders(a answer) {
	const key = "one_end, port, other_end, other_port"
	repaired, neglected := a.cable(a.flaps), a.cable(a.erring)
	a.is(key, "findings", 0, figures{repaired: 3, neglected: 2})
	a.is(key, "repairs", 0, figures{repaired: 2, neglected: 0})
	a.is(key, "since_repair", 0, figures{repaired: 1, neglected: -1})
	a.startsWith("arrayStringConcat(kinds, ' ')", "link_flapping symbol_errors", "link_down")
}
