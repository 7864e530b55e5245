package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/show"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// shift is the last 20 minutes of a small fabric. The cable at leaf01:1 goes bad, and two others trade places.
// The findings loop ran from minute 2 to 12, and again from minute 15.
type shift struct {
	*teststack.Scenario
	t *testing.T
	p *teststack.Pipeline
}

func linkAt(t *testing.T, fabric *topology.Fabric, where string) topology.Link {
	t.Helper()
	place, err := health.FindPlace(fabric, where)
	require.NoError(t, err)
	links, err := health.CableAt(fabric, place, where)
	require.NoError(t, err)
	return links[0]
}

func newShift(t *testing.T) shift {
	t.Helper()
	s := shift{t: t}
	s.Scenario = teststack.NewScenarioFrom(t, time.Now().UTC().Truncate(time.Minute).Add(-20*time.Minute), 20*time.Minute, func(c *simulator.Config) {
		at := func(minute time.Duration) time.Time { return c.Start.Add(minute * time.Minute) }
		bad := linkAt(t, c.Fabric, "leaf01:1").A.Port
		c.Poller, c.Physical, c.TrafficUntil = &simulator.Poller{Fabric: "default"}, &simulator.Physical{Every: time.Minute, Registers: true}, time.Time{}
		c.Faults.Errors = []simulator.Errors{{Port: bad, Counter: schema.SymbolErrorCounter, From: at(16), Until: at(17), PerSecond: 10}}
		c.Faults.Swaps = []simulator.Swap{{A: linkAt(t, c.Fabric, "leaf03:1").A.Port, B: linkAt(t, c.Fabric, "leaf03:2").A.Port, At: at(9)}}
	})
	s.p = teststack.New(t)
	s.p.StartWorker()
	s.p.Play("default", s.Scenario)
	s.plantHistory()
	s.p.StopClock(s.End)
	return s
}

func (s shift) minute(n int) time.Time { return s.At(time.Duration(n) * time.Minute) }

func (s shift) ibscope(args ...string) *teststack.Process { return ask(s.t, s.p, args...) }

// episode is still open if closed is 0.
func (s shift) episode(severity, kind, where string, opened, closed int) store.EpisodeChange {
	fabric := s.Config.Fabric
	link := linkAt(s.t, fabric, where)
	change := store.EpisodeChange{
		Episode: fmt.Sprint(kind, "@", where), Fabric: "default", Finding: kind, Kinds: []string{kind}, Severity: severity, Evidence: "Planted", Opened: s.minute(opened),
		GUID: link.A.Node.String(), Port: link.A.Number, Name: fabric.Node(link.A.Node).Name,
		PeerGUID: link.B.Node.String(), PeerPort: link.B.Number, PeerName: fabric.Node(link.B.Node).Name,
	}
	if closed > 0 {
		change.Closed = s.minute(closed)
	}
	return change
}

func (s shift) plantHistory() {
	for i, round := range []store.FindingRound{
		{Time: s.minute(2)},
		{Time: s.minute(12), Changes: []store.EpisodeChange{
			s.episode("warning", "discards", "leaf03:1", 3, 4), s.episode("warning", "degraded", "leaf03:1", 11, 12),
			s.episode("critical", "switch_down", "leaf01:8", 6, 7), s.episode("warning", "sm_failover", "leaf04:1", 6, 7),
		}},
		{Time: s.minute(15), GapFrom: new(s.minute(12))},
		{Time: s.End, Changes: []store.EpisodeChange{s.episode("critical", "symbol_errors", "leaf01:1", 17, 0)}},
	} {
		round.Number, round.DueBy = uint64(i+1), round.Time.Add(time.Minute)
		_, err := s.p.Store.ClaimFindingRound(s.t.Context(), round)
		require.NoError(s.t, err)
	}
}

func (s shift) between(from, until int) []string {
	return []string{"--since", s.minute(from).Format(time.DateTime), "--until", s.minute(until).Format(time.DateTime)}
}

func (s shift) show(what string) show.Answer {
	snapshot, err := s.p.Store.SnapshotAt(s.t.Context(), "default", time.Now())
	require.NoError(s.t, err)
	answer, err := show.Ask(s.t.Context(), s.p.Store, snapshot, what, s.End)
	require.NoError(s.t, err)
	return answer
}

func idsOf(episodes []health.Episode) string {
	var ids []string
	for _, e := range episodes {
		ids = append(ids, e.ID)
	}
	return strings.Join(ids, " ")
}

func TestTheCommandsOfAShiftOnCall(t *testing.T) {
	s := newShift(t)
	s.ibscope("topology", "load", "--labels", testfiles.Write(t, "labels.csv", "node,rack,unit\nleaf01,A1,40\ncn0001,A2,7\n"), testfiles.Write(t, "dump", s.Dump)).Succeeds()
	s.p.LoadJobs(fmt.Sprintf("JobID|User|Start|End|NodeList\n7|ada|%d|Unknown|cn[0001-0002]\n8|bo|%d|%d|cn0009\n", s.minute(5).Unix(), s.minute(5).Unix(), s.minute(10).Unix()))
	s.checkThePresent()
	s.checkThePast()
	s.checkJobs()
	s.checkAPort()
	s.checkACable()
	s.checkRepairsAndMutes()
}

func (s shift) checkThePresent() {
	check := s.ibscope("health").Setenv("IBSCOPE_SINCE=1h", "IBSCOPE_HOSTS=true")
	assert.Equal(s.t, health.StatusCritical, check.Status())
	assert.Regexp(s.t, `^CRITICAL: 1 critical; worst: symbol_errors at leaf01 \[1\] - cn0001 mlx5_0 \[1\]\n\n.*\n +leaf01 is in rack A1, unit 40; cn0001 mlx5_0 is in rack A2, unit 7\.`, check.Out.String())
	assert.Equal(s.t, "cn0001", s.ibscope("health", "--hosts").Succeeds())
	assert.Contains(s.t, s.ibscope("health", "--hosts", "--since=1h").Fails(), "takes no --since")
	assert.Contains(s.t, s.ibscope("health", "--until=1h").Fails(), "needs --since")
}

func (s shift) checkThePast() {
	for _, c := range []struct {
		from, until, status int
		episodes, gaps      string
	}{
		{0, 20, health.StatusCritical, "switch_down@leaf01:8 symbol_errors@leaf01:1 discards@leaf03:1 sm_failover@leaf04:1 degraded@leaf03:1", "0s-2m0s 12m0s-15m0s "},
		{2, 5, health.StatusWarning, "discards@leaf03:1", ""},
		{7, 11, health.StatusOK, "", ""},
		{14, 16, health.StatusUnknown, "", "14m0s-15m0s "},
		{-9, 1, health.StatusUnknown, "", "-9m0s-1m0s "},
	} {
		command := s.ibscope("health", "--json").With(s.between(c.from, c.until)...)
		assert.Equal(s.t, c.status, command.Status(), c)
		history, gaps := parseJSON[health.History](s.t, command.Out.String()), ""
		for _, gap := range history.NotRecorded {
			gaps += fmt.Sprint(gap.From.Sub(s.minute(0)), "-", gap.Until.Sub(s.minute(0)), " ")
		}
		assert.Equal(s.t, c.episodes, idsOf(history.Episodes), c)
		assert.Equal(s.t, c.gaps, gaps, c)
	}
	assert.Regexp(s.t, `(?s)^CRITICAL: 2 critical, 3 warning from .*; 5 min of that not recorded; worst: switch_down at leaf01\n.*rack A1.*Planted\.\n.* UTC, 60 s\..*took the place of`,
		s.ibscope("health").With(s.between(0, 20)...).Fails())
}

func (s shift) checkJobs() {
	running := parseJSON[who.Job](s.t, s.ibscope("who", "--job=7", "--json").Succeeds()).Fabrics[0]
	assert.Equal(s.t, "switch_down@leaf01:8 symbol_errors@leaf01:1", idsOf(running.Findings))
	assert.Equal(s.t, "sm_failover@leaf04:1", idsOf(running.FabricFindings))
	require.Len(s.t, running.NotRecorded, 1)
	assert.Equal(s.t, s.minute(12), running.NotRecorded[0].From)
	assert.Contains(s.t, s.ibscope("who", "--job=8").Succeeds(), "No finding was open on those links", "its link's findings came before and after it")
}

func (s shift) checkAPort() {
	a, bad := s.show("leaf01:1"), linkAt(s.t, s.Config.Fabric, "leaf01:1")
	link := a.Links[0]
	for end, truth := range map[*show.End]topology.End{link.Near: bad.A, link.Far: bad.B} {
		require.NotNil(s.t, end.Cable)
		assert.Equal(s.t, truth.LID, *end.LID)
		assert.Equal(s.t, s.Serial(truth.Port, s.End), end.Cable.Serial)
		measured := time.Duration(end.Sent.Seconds * float64(time.Second))
		assert.Greater(s.t, measured, 8*time.Minute)
		assert.InEpsilon(s.t, float64(s.Bytes(truth.Port, a.Recent.From, a.Recent.From.Add(measured)))*8/end.Sent.Seconds, end.Sent.Bps, 0.02)
		assert.InEpsilon(s.t, end.Sent.Bps/200e9, *end.Sent.Utilization, 1e-6)
	}
	assert.Equal(s.t, "SymbolErrorCounter 600", fmt.Sprint(link.Near.Errors[0].Counter, " ", link.Near.Errors[0].LastHour))
	assert.Equal(s.t, []show.ErrorCount{}, link.Far.Errors)
	assert.Equal(s.t, "A2 7 Active", link.Far.Node.Rack+" "+link.Far.Node.Unit+" "+link.Far.Status.State)
	assert.Equal(s.t, []string{"symbol_errors"}, link.Findings)
	assert.Equal(s.t, "ada", a.Jobs.Running[0].User)
	assert.Equal(s.t, "symbol_errors@leaf01:1 switch_down@leaf01:8", idsOf(a.History.Findings))
	assert.Equal(s.t, s.minute(2), a.History.RecordedSince.UTC())
	assert.Contains(s.t, s.ibscope("show", "SIM0").Fails(), "No cable with that serial number")
}

func (s shift) checkACable() {
	serial := s.Serial(linkAt(s.t, s.Config.Fabric, "leaf03:1").A.Port, s.minute(0))
	text := s.ibscope("show", strings.ToLower(serial)).Succeeds()
	assert.Regexp(s.t, `leaf03 \[2\] .* plugged in\n(?s:.*)leaf03 \[1\] .* replaced\n`, text)
	assert.Contains(s.t, text, "\ndiscards ")
	assert.NotContains(s.t, text, "degraded", "that was the next cable in its port")
}

func (s shift) checkRepairsAndMutes() {
	for want, args := range map[string][]string{
		"needs --note": {"cn0001", "--note= "}, "a whole switch": {"leaf01", "--note=x"}, "not within the last 30 days": {"cn0001", "--note=x", "--at=2100-01-01"},
	} {
		assert.Contains(s.t, s.ibscope("health", "repaired").With(args...).Fails(), want)
	}
	s.ibscope("health", "repaired", "cn0001", "--note", "it's new", "--at", s.minute(18).Format(time.DateTime)).Setenv("SUDO_USER=ada").Succeeds()
	assert.Regexp(s.t, `cn0001 mlx5_0 \[1\] - leaf01 \[1\] +ada +it's new`, s.ibscope("health").With(s.between(17, 19)...).Fails())
	serial := s.Serial(linkAt(s.t, s.Config.Fabric, "leaf03:1").A.Port, s.minute(0))
	assert.Regexp(s.t, `^Recorded the repair of .*leaf03 \[2\].*\nIts errors`, s.ibscope("health", "repaired", serial, "--note=cleaned").Succeeds())

	mute := func(args ...string) *teststack.Process {
		return s.ibscope("health", "mute", "--until=1h", "--reason=work").With(args...)
	}
	assert.Contains(s.t, mute("cn[0002-0009],cn0016").Succeeds(), "9 nodes: cn[0002-0009,0016] mlx5_0")
	// With a reason of their own, these never share a line with the mutes above.
	assert.Regexp(s.t, `(?s)cn0001 mlx5_0 [^\n]*racks.*leaf01 [^\n]*racks`, mute("--rack=a1", "--rack=A2", "--reason=racks").Succeeds())
	assert.Contains(s.t, mute("--rack=").Fails(), `no node is in rack ""`)
	for nodes, wasMuted := range map[string]bool{"cn*": true, "leaf01:1": false} {
		unmute := s.ibscope("health", "unmute", nodes)
		unmute.Succeeds()
		assert.Equal(s.t, !wasMuted, strings.Contains(unmute.Err.String(), "no mute was ended"), nodes)
	}
	assert.Equal(s.t, "Nothing is muted.", s.ibscope("health", "unmute", "--rack=A1").Succeeds())
}

func TestAUserWithOnlyTheReleasedGrants(t *testing.T) {
	server := teststack.StartClickHouse(t, "")
	settings := server.Settings
	settings.Database = schema.DefaultDatabase
	db, err := store.Open(settings)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Migrate(t.Context(), schema.Cluster{}, store.Retention{})
	require.NoError(t, err)
	p := &teststack.Pipeline{TB: t, Store: db, ClickHouseSettings: settings}
	p.Load("default", teststack.SmallTree.Dump(), "", teststack.HoursAgo(3))
	p.LoadJobs(fmt.Sprintf("JobID|Start|End|NodeList\n7|%d|Unknown|cn0001\n", teststack.HoursAgo(1).Unix()))
	server.AddUsers(`<clickhouse><users><released><password>` + secret + `</password><grants>
		<query>GRANT SELECT ON ibscope.*</query><query>REVOKE SELECT ON ibscope.finding_rounds</query></grants></released></users></clickhouse>`)
	run := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, args...).With("--clickhouse", settings.Addresses[0], "--clickhouse-user=released", "--clickhouse-password", secret)
	}
	assert.Regexp(t, `(?s)2 link directions.*The findings on its links are unknown: this user needs GRANT`, run("who", "--job=7").Succeeds())
	assert.Regexp(t, `(?s)leaf01 \[1\].*Past findings and repairs are unknown`, run("show", "cn0001").Succeeds())
	assert.Contains(t, run("health", "--since=1h").Fails(), "until you GRANT SELECT ON ibscope.*")
	assert.Contains(t, run("health", "repaired", "cn0001", "--note=x").Fails(), "until you GRANT INSERT ON ibscope.repair_log")
}
