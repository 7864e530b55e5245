package findings

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/loops/findings/notices"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

var start = time.Date(2026, 3, 2, 2, 0, 0, 0, time.UTC)

// The fabric has switches 1 to 20. Port 1 of each is cabled to the adapter whose GUID is 100 more, and port 2 to switch 20.
const spine = 20

// night plays rounds at the default pace, with rows of link_health that a test gives.
type night struct {
	t       *testing.T
	ledger  *ledger
	now     time.Time
	fabric  *topology.Fabric
	ports   map[topology.Port]portState
	repairs map[topology.Port]time.Time
	mutes   []store.Mute

	history []store.EpisodeChange
	gaps    []time.Time
	given   []notices.Notice
}

func newNight(t *testing.T) *night {
	n := &night{t: t, ledger: newLedger(), now: start, fabric: &topology.Fabric{}, ports: map[topology.Port]portState{}, repairs: map[topology.Port]time.Time{}}
	for guid := topology.GUID(1); guid <= spine; guid++ {
		n.fabric.Nodes = slices.Insert(n.fabric.Nodes, int(guid-1), topology.Node{GUID: guid, Kind: topology.Switch})
		n.fabric.Nodes = append(n.fabric.Nodes, topology.Node{GUID: 100 + guid, Kind: topology.Adapter, Host: fmt.Sprint("cn", uint64(guid))})
	}
	return n
}

func (n *night) topology() *topology.Fabric              { return n.fabric }
func (n *night) port(port topology.Port) portState       { return n.ports[port] }
func (n *night) repairedAt(port topology.Port) time.Time { return n.repairs[port] }
func (n *night) hasMute(mute store.Mute) bool            { return slices.Contains(n.mutes, mute) }

// row returns a finding at a switch's port. Its kinds are separated by +.
func row(severity, kinds string, node topology.GUID, port uint8) health.Finding {
	f := health.Finding{Fabric: "f", Severity: severity, Kinds: strings.Split(kinds, "+"), GUID: node.String(), Port: port, Name: fmt.Sprint("sw", uint64(node)), Evidence: kinds}
	f.Kind, f.PeerGUID, f.PeerPort = f.Kinds[0], (100 + node).String(), 1
	if port == 2 {
		f.PeerGUID, f.PeerPort = topology.GUID(spine).String(), uint8(node)
	}
	f.Key = fmt.Sprint("f/", f.Kind, "/", f.GUID, "/", port)
	return f
}

func muted(f health.Finding) health.Finding {
	f.Muted = true
	return f
}

// pulled is a link that both ends call down.
func (n *night) pulled(node topology.GUID, port uint8) health.Finding {
	f := row("critical", "link_down", node, port)
	at, peer := f.Ends()
	n.ports[at], n.ports[peer] = portDown, portDown
	return f
}

// pass plays rounds with the same rows for a time, and returns their notices as "event kind" or "summary count".
func (n *night) pass(length time.Duration, rows ...health.Finding) (told []string) {
	for end := n.now.Add(length); n.now.Before(end); n.now = n.now.Add(DefaultConfig().Every) {
		round := n.ledger.next(DefaultConfig(), n.now, rows, func(string) sight { return n })
		stored := store.StoredFindingRound{Number: round.Number, Time: round.Time, DueBy: round.DueBy, Notices: round.Notices}
		for _, change := range round.Changes {
			stored.States = append(stored.States, change.State)
			n.history = slices.DeleteFunc(n.history, func(c store.EpisodeChange) bool { return c.Episode == change.Episode })
			if !change.Absorbed {
				n.history = append(n.history, change)
			}
		}
		if round.GapFrom != nil {
			n.gaps = append(n.gaps, *round.GapFrom, round.Time)
		}
		require.NoError(n.t, n.ledger.apply(stored))
		given, err := notices.Decode(round.Notices)
		require.NoError(n.t, err)
		for _, notice := range given {
			about := notice.Findings[0].Finding
			if notice.Event == notices.Summary {
				about = fmt.Sprint(len(notice.Findings))
			}
			told, n.given = append(told, fmt.Sprint(notice.Event, " ", about)), append(n.given, notice)
		}
	}
	return told
}

// episodes returns the history as "kind severity opened closed", with times from the start.
func (n *night) episodes() (lines []string) {
	for _, c := range n.history {
		closed := "open"
		if !c.Closed.IsZero() {
			closed = c.Closed.Sub(start).String()
		}
		lines = append(lines, fmt.Sprint(c.Finding, " ", c.Severity, " ", c.Opened.Sub(start), " ", closed))
	}
	return lines
}

const oneRound, twoRounds = 20 * time.Second, 40 * time.Second

func TestAPulledCableIsOneEpisodeThoughItsKeyChanges(t *testing.T) {
	n := newNight(t)
	n.pass(time.Minute)
	down := n.pulled(1, 2)
	down.Since = new(start.Add(50 * time.Second))
	assert.Equal(t, []string{"opened link_down"}, n.pass(twoRounds, down))
	assert.Empty(t, n.pass(5*time.Minute, row("critical", "link_missing", 1, 2)))
	assert.Equal(t, []string{"closed link_down"}, n.pass(twoRounds))
	assert.Equal(t, []string{"link_down critical 50s 6m40s"}, n.episodes())
}

func TestAFigureThatComesAndGoesAtItsThresholdIsOneEpisode(t *testing.T) {
	n, congested := newNight(t), row("warning", "congestion", 1, 1)
	var told []string
	for range 5 {
		told = slices.Concat(told, n.pass(time.Minute, congested), n.pass(14*time.Minute))
	}
	assert.Equal(t, []string{"opened congestion"}, told)
	assert.Equal(t, []string{"closed congestion"}, n.pass(2*time.Minute))
	assert.Equal(t, []string{"congestion warning 0s 1h1m0s"}, n.episodes())
	assert.EqualValues(t, 4, n.history[0].Returns)
}

func TestHistoryKeepsTheWorstSeverityAndTheStrongestEvidence(t *testing.T) {
	n := newNight(t)
	errors := func(severity, evidence string, since time.Duration) health.Finding {
		f := row(severity, "receive_errors", 1, 1)
		f.Evidence, f.Since = evidence, new(start.Add(since))
		return f
	}
	assert.Equal(t, []string{"opened receive_errors"}, n.pass(10*time.Minute, errors("warning", "10", 0)))
	assert.Equal(t, []string{"worsened receive_errors"}, n.pass(10*time.Minute, errors("critical", "900", 0)))
	assert.Empty(t, n.pass(10*time.Minute, errors("critical", "5000", 0)))
	assert.Empty(t, n.pass(10*time.Minute, errors("warning", "11", time.Minute)))
	assert.Empty(t, n.pass(10*time.Minute, errors("critical", "800", 2*time.Minute)), "it has been that bad before")
	assert.Equal(t, []string{"worsened link_down"}, n.pass(10*time.Minute, n.pulled(1, 1)))

	n.repairs[topology.Port{Node: 1, Number: 1}] = n.now
	assert.Empty(t, n.pass(oneRound, errors("warning", "11", 3*time.Minute)))
	assert.Equal(t, []string{"closed receive_errors"}, n.pass(twoRounds), "a repair does not linger")
	assert.Equal(t, "5000 critical [receive_errors link_down]", fmt.Sprint(n.history[0].Evidence, " ", n.history[0].Severity, " ", n.history[0].Kinds))
	assert.Equal(t, []string{"opened receive_errors"}, n.pass(twoRounds, errors("warning", "12", time.Hour)), "the next fault is not hidden")
	assert.Len(t, n.history, 2)
}

func TestAMuteSilencesAndHistoryStillHasIt(t *testing.T) {
	n, slow, errors := newNight(t), row("warning", "degraded", 1, 1), row("critical", "symbol_errors", 2, 1)
	assert.Empty(t, n.pass(10*time.Minute, muted(slow), row("info", "host_rebooted", 3, 1)))
	assert.Empty(t, n.pass(10*time.Minute))
	require.Len(t, n.history, 2)
	slices.SortFunc(n.history, func(a, b store.EpisodeChange) int { return strings.Compare(a.Finding, b.Finding) })

	assert.Empty(t, n.pass(10*time.Minute, muted(errors)))
	assert.Equal(t, []string{"opened low_light"}, n.pass(10*time.Minute, row("warning", "low_light", 2, 1), muted(errors)), "a mute of one kind hides no other")
	assert.Len(t, n.ledger.board().Standing, 1)
	assert.Empty(t, n.pass(10*time.Minute, muted(errors)))
	assert.Empty(t, n.ledger.board().Standing)
	assert.Equal(t, []string{"worsened symbol_errors"}, n.pass(oneRound, errors), "when the mute ends")
	n.pass(time.Minute, muted(errors))
	assert.Equal(t, []bool{true, false}, []bool{n.history[0].Muted, n.history[2].Muted}, "a late mute does not change the past")
}

func TestAMuteSilencesAnEpisodeThatADeadSwitchHides(t *testing.T) {
	n, dead := newNight(t), muted(row("critical", "switch_down", spine, 1))
	n.pass(10*time.Minute, row("warning", "degraded", 1, 2))
	for _, c := range []struct {
		mute     store.Mute
		standing int
	}{
		{store.Mute{}, 0},
		{store.Mute{GUID: topology.GUID(2).String()}, 1},
		{store.Mute{GUID: topology.GUID(spine).String()}, 0},
		{store.Mute{GUID: topology.GUID(1).String(), Port: 1}, 1},
		{store.Mute{GUID: topology.GUID(1).String(), Port: 2, Finding: "degraded"}, 0},
		{store.Mute{Finding: "congestion"}, 1},
	} {
		n.mutes = []store.Mute{c.mute}
		assert.Empty(t, n.pass(twoRounds, dead))
		assert.Len(t, n.ledger.board().Standing, c.standing, c.mute)
	}
}

func TestWhatCannotBeSeenDoesNotClose(t *testing.T) {
	for name, c := range map[string]struct{ fault, cause health.Finding }{
		"the fabric is silent":   {row("critical", "link_down", 1, 1), row("critical", "fabric_silent", 9, 1)},
		"its switch died":        {row("warning", "degraded", 1, 2), row("critical", "switch_down", spine, 1)},
		"its host is off":        {row("warning", "mtu_low", 1, 1), row("warning", "host_down", 1, 1)},
		"its link is out":        {row("warning", "degraded", 1, 1), row("warning", "link_down", 1, 1)},
		"its port is silent":     {row("warning", "discards", 1, 1), row("warning", "silent", 1, 1)},
		"both ends are silent":   {row("critical", "link_down", 1, 1), row("warning", "silent", 1, 7)},
		"the sweeps have ceased": {row("critical", "sm_missing", 0, 0), row("warning", "sweep_failed", 0, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t)
			n.ports = map[topology.Port]portState{{Node: 1, Number: 1}: portSilent, {Node: 101, Number: 1}: portUnknown}
			require.Equal(t, []string{"opened " + c.fault.Kind}, n.pass(10*time.Minute, c.fault))
			assert.Equal(t, []string{"opened " + c.cause.Kind}, n.pass(time.Hour, c.cause))
			assert.Equal(t, []string{"closed " + c.cause.Kind}, n.pass(10*time.Minute, c.fault))
			assert.Equal(t, []string{"closed " + c.fault.Kind}, n.pass(time.Hour))
		})
	}
	n, silent := newNight(t), row("warning", "silent", 1, 7)
	n.pass(10*time.Minute, row("warning", "degraded", 1, 1), silent)
	assert.Equal(t, []string{"closed degraded"}, n.pass(twoRounds, silent), "another port's silence hides nothing")
}

func TestADeadSwitchIsOneNoticeThoughItsNeighboursReportOneByOne(t *testing.T) {
	n, dead := newNight(t), row("critical", "switch_down", spine, 1)
	links := []health.Finding{row("critical", "link_down", 1, 2), row("critical", "link_down", 2, 2), row("critical", "link_down", 3, 2)}
	n.ports = map[topology.Port]portState{{Node: 1, Number: 2}: portDown, {Node: 2, Number: 2}: portDown, {Node: 3, Number: 2}: portDown}
	told := slices.Concat(n.pass(twoRounds, links[0]), n.pass(oneRound, links...), n.pass(10*time.Minute, dead))
	assert.Equal(t, []string{"opened switch_down"}, told)
	assert.Equal(t, []string{"closed switch_down"}, slices.Concat(n.pass(twoRounds, links...), n.pass(oneRound, links[0]), n.pass(10*time.Minute)))
	assert.Equal(t, []string{"switch_down critical 1m0s 11m0s"}, n.episodes())

	n.pass(10*time.Minute, dead)
	assert.ElementsMatch(t, []string{"closed switch_down", "opened link_down"}, n.pass(10*time.Minute, links[0]), "a link that stays down is a fault of its own")
}

func TestAPollerThatStopsIsOneEpisode(t *testing.T) {
	n, all := newNight(t), row("critical", "fabric_silent", 1, 1)
	some := []health.Finding{row("warning", "silent", 1, 1), row("warning", "silent", 2, 1)}
	n.pass(5 * time.Minute)
	all.Since = new(start.Add(2 * time.Minute))
	told := slices.Concat(n.pass(100*time.Second, some...), n.pass(10*time.Minute, all), n.pass(twoRounds, some...), n.pass(10*time.Minute))
	assert.Equal(t, []string{"opened fabric_silent", "closed fabric_silent"}, told)
	assert.Equal(t, []string{"fabric_silent critical 2m0s 16m40s"}, n.episodes())
}

func TestIbscopesOwnAbsenceIsAGapAndNoFault(t *testing.T) {
	n, all, one := newNight(t), row("critical", "fabric_silent", 1, 1), row("warning", "silent", 1, 1)
	n.pass(5 * time.Minute)
	n.now = n.now.Add(10 * time.Minute)
	assert.Empty(t, slices.Concat(n.pass(twoRounds, all), n.pass(oneRound, one), n.pass(5*time.Minute)))
	n.restart()
	assert.Empty(t, slices.Concat(n.pass(oneRound, one), n.pass(5*time.Minute)))
	assert.Len(t, n.gaps, 2)
	assert.Empty(t, n.episodes())

	n.pass(oneRound, one)
	n.pass(5 * time.Minute)
	assert.Len(t, n.episodes(), 1, "a brief silence at another time is the node's")
	n.restart()
	assert.Equal(t, []string{"opened fabric_silent", "closed fabric_silent"}, slices.Concat(n.pass(100*time.Second, all), n.pass(time.Minute)))
	assert.Len(t, n.episodes(), 2, "what was announced stays")
}

func TestALinkClosesUnderTheNameThatWasAnnounced(t *testing.T) {
	n := newNight(t)
	told := slices.Concat(n.pass(oneRound, n.pulled(1, 2)), n.pass(time.Minute, row("critical", "link_missing", 1, 2)), n.pass(time.Minute))
	assert.Equal(t, []string{"opened link_missing", "closed link_missing"}, told)
}

func TestTenSwitchesThatDieGiveAtMostThreeNotices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		n, spread := newNight(t), 1+trial%6
		diesIn := make([]int, 10)
		for i := range diesIn {
			diesIn[i] = random.IntN(spread)
		}
		for round := range 30 {
			var rows []health.Finding
			for i, dies := range diesIn {
				if round >= dies {
					rows = append(rows, row("critical", "switch_down", topology.GUID(i+1), 1))
				}
			}
			n.pass(oneRound, rows...)
		}
		announced := 0
		for _, notice := range n.given {
			announced += len(notice.Findings)
		}
		require.Equal(t, 10, announced, diesIn)
		require.LessOrEqual(t, len(n.given), 3, diesIn)
		require.Equal(t, []string{"summary 10"}, n.pass(10*time.Minute))
	}
}

func TestFaultsThatComeOneAMinuteAreAStormToo(t *testing.T) {
	n := newNight(t)
	var rows []health.Finding
	var told []string
	for node := range topology.GUID(9) {
		rows = append(rows, row("warning", "degraded", node+1, 1))
		told = append(told, n.pass(time.Minute, rows...)...)
	}
	assert.Equal(t, []string{"opened degraded", "opened degraded", "opened degraded", "summary 2", "summary 2", "summary 2"}, told)
}

func TestAFindingThatCameAndWentInAStormIsMarkedUnannounced(t *testing.T) {
	n := newNight(t)
	storm := []health.Finding{row("warning", "degraded", 1, 1), row("warning", "degraded", 2, 1), row("warning", "degraded", 3, 1)}
	told := slices.Concat(n.pass(twoRounds, storm...), n.pass(twoRounds, append(storm, n.pulled(4, 2))...), n.pass(10*time.Minute, storm...), n.pass(time.Hour))
	require.Equal(t, []string{"summary 3", "closed link_down", "summary 3"}, told)
	assert.Equal(t, []bool{true, false}, []bool{n.given[1].Findings[0].Unannounced, n.given[2].Findings[0].Unannounced})
}

// Whatever comes and goes, each episode that is announced is opened once and closed once, and all end closed.
func TestNoticesPairUpAndARestartChangesNoEpisode(t *testing.T) {
	kinds := []string{"link_down", "link_missing", "symbol_errors", "symbol_errors+link_down", "congestion", "switch_down", "host_down", "silent", "degraded"}
	for seed := range uint64(25) {
		random, n, rows := rand.New(rand.NewPCG(seed, 2)), newNight(t), map[string]health.Finding{}
		for range 150 {
			f := row([]string{"warning", "critical"}[random.IntN(2)], kinds[random.IntN(len(kinds))], topology.GUID(1+random.IntN(3)), uint8(1+random.IntN(2)))
			if f.Muted = random.IntN(8) == 0; random.IntN(2) == 0 {
				rows[subjectOf(f)] = f
			} else {
				delete(rows, subjectOf(f))
			}
			n.pass(time.Duration(1+random.IntN(4))*oneRound, slices.SortedFunc(maps.Values(rows), func(a, b health.Finding) int { return strings.Compare(a.Key, b.Key) })...)
			if random.IntN(10) == 0 {
				n.restart()
			}
		}
		n.pass(time.Hour)
		require.Empty(t, n.ledger.open, seed)
		events, ids := map[string]string{}, map[string]bool{}
		for _, notice := range n.given {
			require.False(t, ids[notice.ID], seed)
			ids[notice.ID] = true
			for _, entry := range notice.Findings {
				events[entry.Episode] += string(entry.Event[0])
			}
		}
		require.NotEmpty(t, events)
		for _, sequence := range events {
			require.Regexp(t, `^(ow{0,2})?c$`, sequence, seed)
		}
	}
}

// restart reads the ledger back from the history, as a new loop does.
func (n *night) restart() {
	latest := store.StoredFindingRound{Number: n.ledger.round, Time: n.ledger.time, DueBy: n.ledger.dueBy}
	for _, c := range n.history {
		if c.Closed.IsZero() {
			latest.States = append(latest.States, c.State)
		}
	}
	before := n.ledger.open
	n.ledger = newLedger()
	require.NoError(n.t, n.ledger.apply(latest))
	require.Equal(n.t, before, n.ledger.open)
}

func TestATimeWithNoRoundIsAGapAndAnOpenEpisodeIsRestatedDaily(t *testing.T) {
	n, slow := newNight(t), row("warning", "degraded", 1, 1)
	n.pass(time.Minute, slow)
	n.now = n.now.Add(100 * time.Second)
	n.pass(oneRound, slow)
	assert.Empty(t, n.gaps)
	n.now = n.now.Add(48 * time.Hour)
	assert.Empty(t, n.pass(oneRound, slow))
	assert.Equal(t, []time.Time{start.Add(160 * time.Second), start.Add(48*time.Hour + 180*time.Second)}, n.gaps)
	assert.Equal(t, n.ledger.time, n.ledger.open[slow.Key].StoredAt)
}

// Prometheus calls an alert resolved when its series changes a label.
func TestASeriesKeepsItsLabelsWhileTheFaultLasts(t *testing.T) {
	n, registry := newNight(t), prometheus.NewPedanticRegistry()
	n.pass(time.Minute, n.pulled(1, 2), row("critical", "symbol_errors", 2, 1))
	n.pass(10*time.Minute, row("critical", "link_missing", 1, 2), row("warning", "symbol_errors+link_down", 2, 1))
	newMetrics(registry).show(n.ledger)
	assert.Equal(t, 1.0, teststack.Metric(t, registry, "ibscope_finding", "link_down", "critical", "sw1"))
	assert.Equal(t, 1.0, teststack.Metric(t, registry, "ibscope_finding", "symbol_errors", "critical", "sw2"))
}

func TestTheMetricsAreBoundedAndKeepTheWorst(t *testing.T) {
	n, registry := newNight(t), prometheus.NewPedanticRegistry()
	rows := []health.Finding{row("critical", "switch_down", 9999, 1), muted(row("critical", "switch_down", 9998, 1))}
	for node := range topology.GUID(600) {
		rows = append(rows, row("warning", "degraded", node+1000, 1))
	}
	assert.Equal(t, []string{"summary 100"}, n.pass(twoRounds, rows...))
	assert.Equal(t, []notices.Count{{Event: "opened", Finding: "switch_down", Count: 1}, {Event: "opened", Finding: "degraded", Count: 600}}, n.given[0].Counts)
	n.pass(oneRound, append(rows, row("critical", "link_down", 1, 2))...)
	newMetrics(registry).show(n.ledger)
	assert.Equal(t, 500.0, teststack.Metric(t, registry, "ibscope_finding"))
	assert.Equal(t, 1.0, teststack.Metric(t, registry, "ibscope_finding", "switch_down"))
	assert.Equal(t, 101.0, teststack.Metric(t, registry, "ibscope_findings_left_out"))
	assert.Equal(t, 600.0, teststack.Metric(t, registry, "ibscope_findings_open", "warning"))
}
