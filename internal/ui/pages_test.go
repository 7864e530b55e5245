package ui_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/answers/peers"
	"github.com/ibscope/ibscope/internal/answers/show"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/sink/store"
)

// operator has the demo's map in a browser, and the commands beside it.
type operator struct {
	tab
	*teststack.Pipeline
	t    *testing.T
	demo *demo.Demo
	// minute is a whole one, which the demo has attributed.
	minute time.Time
}

func TestTheMapAnswersAsTheCommandsDo(t *testing.T) {
	p, began := teststack.New(t), time.Now()
	stored := p.StoreDemo(nil)
	p.StopClock(began)
	b := open(t, p.Store)
	b.await("Fabric demo")
	for _, task := range []struct {
		name string
		do   func(operator)
	}{
		// The live answers come first, while the demo's last minutes are recent.
		{"path", operator.followsPaths}, {"host", operator.looksAtAHost}, {"link and cable", operator.looksAtAFailingCable},
		{"findings", operator.filtersFindings}, {"busiest segment", operator.findsWhoLoadsTheBusiestSegment}, {"congestion", operator.findsWhoSlowsAJob},
	} {
		t.Run(task.name, func(t *testing.T) {
			task.do(operator{tab{t, b.ctx, b.url}, p, t, stored, began.Add(-2 * time.Minute).Truncate(time.Minute)})
		})
	}
}

func (o operator) followsPaths() {
	cells := func(h path.Hop) []string {
		link, load := linkOf(h.SrcName, h.SrcPort, h.DstName, h.DstPort), percent(h.Utilization)
		if len(h.Findings) > 0 {
			link += " / " + strings.ReplaceAll(strings.Join(slices.Compact(h.Findings), ", "), "_", " ")
		}
		if h.State == "down" {
			load = h.State
		}
		return []string{link, fmt.Sprint(h.Number), terminal.SI(float64(*h.CapacityBps), "b/s"), load, h.Health}
	}
	for _, dst := range []string{"cn0100", "cn0128"} {
		var page string
		var want path.Path
		inOneMinute(o.t, func() {
			o.move("Search for", "find=x")
			page = o.find("cn0001 "+dst, "By the forwarding tables")
			want = answerOf[path.Path](o.t, o.Pipeline, o.command()...)
		})
		assertRows(o.t, o.rows("Hops"), want.Hops, cells)
		for _, warning := range want.Warnings {
			assert.Contains(o.t, page, warning)
		}
		require.Equal(o.t, dst == "cn0128", want.Broken, "the tables lead to cn0128 through the dead spine")
		assert.Equal(o.t, want.Broken, strings.Contains(page, "The path is broken"))
		assert.Equal(o.t, want.Broken, !strings.Contains(page, "Bottleneck"))
		if !want.Broken {
			assert.Contains(o.t, page, fmt.Sprintf("MTU: %d.", *want.MTU))
			assert.Equal(o.t, want.RoomBps == nil, strings.Contains(page, "The room left is unknown"))
		}
		o.picture("path-" + dst)
	}
	page := o.move("Bottleneck", "src=cn0001&dst=cn0100&"+at(o.minute))
	rooms := map[float64]bool{}
	for _, row := range answerOf[top.Ranking](o.t, o.Pipeline, "top", "-n", "1000", "--since", minuteOf(o.minute), "--until", minuteOf(o.minute.Add(time.Minute))).Rows {
		if strings.Contains(strings.ReplaceAll(page, "\u00a0", " "), "\n"+linkOf(row.SrcName, row.SrcPort, row.DstName, row.DstPort)) {
			rooms[float64(*row.CapacityBps)*(1-*row.Utilization)] = true
		}
	}
	require.Len(o.t, rooms, 4, "one for each hop")
	assert.Contains(o.t, page, "with room for "+terminal.SI(slices.Min(slices.Collect(maps.Keys(rooms))), "b/s")+" more")
	assert.Contains(o.t, o.move("The path is broken", "src=cn0001&dst=cn0128&"+at(o.minute)), "Down or missing: leaf01")
	assert.Equal(o.t, "true,true,true", o.stageText("looks.marked.map((mark) => mark.isOut)"), "the link to the host is drawn as down too")
	assert.Equal(o.t, "true", o.stageText("looks.ofDot.get(named('spine04')).dashed"))
}

func sentOf(end *show.End) string {
	if end.Sent == nil {
		return "unknown"
	}
	if measured := time.Duration(end.Sent.Seconds * float64(time.Second)); measured < 7*time.Minute {
		return percent(end.Sent.Utilization) + " / in " + terminal.Age(measured)
	}
	return percent(end.Sent.Utilization)
}

func (o operator) looksAtAHost() {
	host := o.demo.HostWithPeers()
	var want show.Answer
	var wantPeers peers.Answer
	inOneMinute(o.t, func() {
		o.move("Search for", "find=x")
		o.find(host, "Host "+host)
		want, wantPeers = answerOf[show.Answer](o.t, o.Pipeline, o.command()...), answerOf[peers.Answer](o.t, o.Pipeline, "peers", host)
	})
	o.picture("host")
	assertRows(o.t, o.rows("Adapters"), want.Nodes, func(n show.Node) []string {
		return []string{n.Name, o.Query("SELECT guid FROM port_status WHERE host = '" + host + "'"), "not labelled"}
	})
	assertRows(o.t, o.rows("Ports"), want.Links, func(l show.Link) []string {
		return []string{"[1] – " + l.Far.String(), l.State, sentOf(l.Near), sentOf(l.Far)}
	})
	assertRows(o.t, o.rows("Jobs on a host here"), want.Jobs.Running, func(run store.JobRun) []string {
		return []string{run.ID, run.User, run.Name, minuteOf(run.Start), fmt.Sprint(len(run.Hosts))}
	})
	assertRows(o.t, o.rows("Peers"), wantPeers.Peers, func(p peers.Peer) []string { return []string{p.PeerHost, p.Job} })
	assertFindings(o.t, o.rows("Findings, now"), want.Findings)
	o.follow("Peers", wantPeers.Peers[0].PeerHost, "Host "+wantPeers.Peers[0].PeerHost)
	o.back("Host " + host)
	o.settle("Link at "+want.Links[0].Near.String(), func() { o.do(chromedp.Click(`//section[h3="Ports"]//td[2]`)) })
	o.follow("Ends", want.Links[0].Far.Node.Name, "Switch "+want.Links[0].Far.Node.Name)
	assert.Len(o.t, o.rows("Ports"), 16+4*2, "its hosts, and two cables to each spine")
	o.picture("switch")
}

func (o operator) assertUsers(title string, users []who.User) {
	o.t.Helper()
	users = slices.DeleteFunc(slices.Clone(users), func(u who.User) bool { return u.Job == "" || u.Share < 0.0005 })
	rows := slices.DeleteFunc(o.rows(title), func(row []string) bool { return row[0] == "no job" || row[0] == "unknown" || row[0] == "small users" })
	assertRows(o.t, rows, users, func(u who.User) []string {
		return []string{u.Job, u.User, withMargin(u.Share, u.Margin), terminal.SI(u.Bps, "b/s"), u.Method}
	})
}

func (o operator) looksAtAFailingCable() {
	findings := answerOf[health.Report](o.t, o.Pipeline, "health").Findings
	for _, kind := range []string{"symbol_errors", "module_hot", "error_rate_high"} {
		i := slices.IndexFunc(findings, func(f health.Finding) bool { return slices.Contains(f.Kinds, kind) })
		require.GreaterOrEqual(o.t, i, 0, kind)
		port := fmt.Sprintf("%s:%d", findings[i].Name, findings[i].Port)
		var want show.Answer
		inOneMinute(o.t, func() {
			o.move("Search for", "find=x")
			o.move("Link at ", "show="+port)
			want = answerOf[show.Answer](o.t, o.Pipeline, o.command()...)
		})
		facts, link := map[string][]string{}, want.Links[0]
		for _, row := range slices.Concat(o.rows("Ends"), o.rows("Cable")) {
			facts[row[0]] = row[1:]
		}
		var errors [][]string
		for side, end := range []*show.End{link.Near, link.Far} {
			assert.Equal(o.t, percent(end.Sent.Utilization)+", peak "+percent(end.Sent.PeakUtilization), facts["Load"][side])
			assert.Equal(o.t, percent(end.Sent.WaitShare), facts["Waiting"][side])
			assert.Equal(o.t, fmt.Sprint(*end.ErrorTotal, " / since ", minuteOf(*end.Status.FirstSeen)), facts["Errors, 24 h"][side])
			shownRate, err := strconv.ParseFloat(facts["Raw BER, 1 h"][side], 64)
			require.NoError(o.t, err)
			assert.InEpsilon(o.t, *end.RawBER, shownRate, 0.05)
			for _, count := range end.Errors {
				errors = append(errors, []string{count.Counter + " at " + end.String(), fmt.Sprint(count.LastHour), fmt.Sprint(count.LastDay)})
			}
		}
		assert.ElementsMatch(o.t, errors, o.rows("Errors"))
		assertFindings(o.t, o.rows("Findings, now"), want.Findings)
		if o.picture("link-" + kind); kind != "module_hot" {
			continue
		}
		serial := link.Near.Cable.Serial
		assert.Equal(o.t, []string{serial, "83 °C"}, []string{facts["Serial number"][0], facts["Heat"][0]})
		o.follow("Cable", serial, "Cable "+serial)
		assertRows(o.t, o.rows("Seen in"), answerOf[show.Answer](o.t, o.Pipeline, o.command()...).Stays, func(s show.Stay) []string {
			return []string{fmt.Sprintf("%s [%d]", s.Name, s.Port), minuteOf(s.FirstSeen), "plugged in"}
		})
		o.back("Link at ")
		o.find(strings.ToLower(serial), "Cable "+serial)
	}
}

func (o operator) filtersFindings() {
	o.move("Fabric demo", "")
	o.picture("whole")
	page := o.settle("Open at the time shown", func() { o.do(chromedp.Click("#to-findings")) })
	want := answerOf[health.Report](o.t, o.Pipeline, o.command()...)
	require.Greater(o.t, len(want.Findings), 10)
	assertFindings(o.t, o.rows("Findings, now"), want.Findings)
	unheard := slices.IndexFunc(want.NotSeen, func(spot health.BlindSpot) bool { return strings.Contains(spot.What, "nobody hears from") })
	assert.Contains(o.t, page, "Not seen: "+want.NotSeen[unheard].What)
	o.picture("findings")
	where := func(keep func(health.Finding) bool) []health.Finding {
		kept := slices.DeleteFunc(slices.Clone(want.Findings), func(f health.Finding) bool { return !keep(f) })
		require.NotEmpty(o.t, kept)
		return kept
	}
	o.settle("The filters leave out", func() { o.do(chromedp.SendKeys("[name=severity]", "c")) })
	assertFindings(o.t, o.rows("Findings, now"), where(func(f health.Finding) bool { return f.Severity == "critical" }))
	o.move("The filters leave out", "findings=open&kind=low_light")
	assertFindings(o.t, o.rows("Findings, now"), where(func(f health.Finding) bool { return slices.Contains(f.Kinds, "low_light") }))
	o.move("Findings, now", "findings=open")
	o.do(chromedp.SendKeys("[name=match]", "LEAF07"))
	teststack.Eventually(o.t, "all is typed and shown", func() bool { return o.inAddress("match") == "LEAF07" && o.text("document.body.ariaBusy") == "false" })
	o.refresh("Findings, now")
	assertFindings(o.t, o.rows("Findings, now"), where(func(f health.Finding) bool {
		return f.Kind == "switch_down" || strings.Contains(f.Name+f.PeerName+f.Evidence, "leaf07")
	}))
	down := where(func(f health.Finding) bool { return f.Kind == "link_down" })[0]
	for _, words := range []string{fmt.Sprintf("%s [%d] link down", down.Name, down.Port), fmt.Sprintf("%s:%d link_down", down.PeerName, down.PeerPort)} {
		o.move("The filters leave out", "findings=open&match="+url.QueryEscape(words))
		assertFindings(o.t, o.rows("Findings, now"), []health.Finding{down})
	}
}

func (o operator) findsWhoLoadsTheBusiestSegment() {
	assert.Contains(o.t, o.move("Busiest segments", at(o.minute)), "12 switches, 128 hosts")
	busiest := answerOf[top.Ranking](o.t, o.Pipeline, o.command()...).Rows[:5]
	assertRows(o.t, o.rows("Busiest segments")[:5], busiest, func(r top.Row) []string { return []string{r.SrcName + " → " + r.DstName, percent(r.Utilization)} })
	links := answerOf[top.Ranking](o.t, o.Pipeline, slices.DeleteFunc(o.command(), func(arg string) bool { return arg == "--segments" })...)
	assertRows(o.t, o.rows("Busiest links")[:5], links.Rows[:5], func(r top.Row) []string {
		return []string{linkOf(r.SrcName, r.SrcPort, r.DstName, r.DstPort), percent(r.Utilization)}
	})
	o.await(fmt.Sprintf("Not measured in this minute: %d of %d", links.Unmeasured, links.Directions))

	const title = "Users, leaf01 → spine01"
	for minute, method := range map[time.Time]string{o.minute: "routed", o.minute.Add(-15 * time.Minute): "estimated"} {
		o.move("Busiest segments", at(minute))
		o.follow("Busiest segments", "leaf01 → spine01", title)
		users := answerOf[who.Links](o.t, o.Pipeline, o.command()...).Directions[0].Jobs
		o.assertUsers(title, users)
		assert.Equal(o.t, []string{"4101", "4102", method}, []string{users[0].Job, users[1].Job, users[0].Method})
		o.picture("segment-" + method)
	}
	o.move(title, "near=leaf01&far=spine01&"+at(o.minute))
	o.follow("Links", "[17]", "Link at leaf01 [17]")
	o.assertUsers("Users, leaf01 [17] → spine01 [1]", answerOf[who.Links](o.t, o.Pipeline, "who", "leaf01:17", "--until", minuteOf(o.minute.Add(time.Minute))).Directions[0].Jobs)
	assert.Regexp(o.t, `Shared with\nJob.*\n4102`, o.follow("Users, leaf01 [17] → spine01 [1]", "4101", "Job 4101"))
}

func (o operator) findsWhoSlowsAJob() {
	jammer := o.demo.Jammer()
	o.move("Job "+jammer, "job="+jammer+"&"+at(o.minute))
	slowed := answerOf[who.Job](o.t, o.Pipeline, o.command()...).Fabrics[0].Slowed
	assertRows(o.t, o.rows("Whom it slowed"), slowed, func(s who.SlowedJob) []string {
		return []string{s.Job + " of " + s.User + " / " + s.String(), terminal.Age(time.Duration(s.WaitedSeconds * float64(time.Second))), withMargin(s.Share, s.Margin)}
	})
	o.follow("Whom it slowed", slowed[0].Job, "Job "+slowed[0].Job)
	o.picture("job")
	victim := answerOf[who.Job](o.t, o.Pipeline, o.command()...).Fabrics[0]
	rows := o.rows("Who slowed it")
	require.Len(o.t, rows, len(victim.SlowedBy))
	i := slices.IndexFunc(victim.SlowedBy, func(s who.Slowdown) bool { return s.Root == slowed[0].Root })
	behind := victim.SlowedBy[i]
	assert.Contains(o.t, rows[i][0], fmt.Sprintf("%s / %s of %s %s", behind.Root, jammer, behind.LoadedBy[0].User, withMargin(behind.LoadedBy[0].Share, behind.LoadedBy[0].Margin)))
	loaded := slices.DeleteFunc(victim.Links, func(l who.JobLink) bool { return l.Bytes == 0 })
	assertRows(o.t, o.rows("Links that it loaded most"), loaded, func(l who.JobLink) []string {
		return []string{l.String(), terminal.SI(l.Bps, "b/s"), withMargin(l.Share, l.Margin), l.Method}
	})

	o.settle("Root of congestion", func() { o.do(chromedp.Click(fmt.Sprintf(`//section[h3="Who slowed it"]//tr[%d]/td[2]/a`, i+2))) })
	o.picture("congestion")
	waiting := strings.Split(o.Query(fmt.Sprintf(`
		SELECT format('{} [{}] → {} [{}]', l.name, toString(l.port), l.peer_name, toString(l.peer_port)), toString(round(100 * share, 1))
		FROM (SELECT arrayJoin(arrayZip(link_guids, link_ports, link_wait_shares)) AS w, w.1 AS guid, w.2 AS port, w.3 AS share
			FROM congestion_roots WHERE time = toDateTime(%s) AND src_guid = '%s' AND src_port = %d) AS r
		JOIN port_status AS l USING (guid, port)`, o.inAddress("at"), behind.SrcGUID, behind.SrcPort)), "\n")
	var shown []string
	for _, row := range o.rows("Links that wait behind it") {
		shown = append(shown, row[0]+"\t"+strings.TrimSuffix(strings.TrimSuffix(row[1], "%"), ".0"))
	}
	assert.ElementsMatch(o.t, waiting, shown)
	assert.Equal(o.t, jammer, o.rows("Jobs that load it")[0][0])
	o.follow("Roots of congestion", "slow receiver", "of its traffic is unexplained")
}
