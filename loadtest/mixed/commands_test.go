package mixed_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// ask runs a command with --json, and wants an exit status.
func ask[T any](r *run, status int, args ...string) (answer T) {
	command := teststack.Ibscope(r.t, args...).With("--json").With(r.Flags("clickhouse")...)
	got := command.Status()
	r.expect(got == status, "%v exits with %d: %s", args, got, &command.Err)
	require.NoError(r.t, json.Unmarshal([]byte(command.Out.String()), &answer), "%v: %s", args, &command.Err)
	return answer
}

func within(span timerange.Range, args ...string) []string {
	return append(args, "--since", span.From.Format(time.DateTime), "--until", span.Until.Format(time.DateTime))
}

func (r *run) compareCommands() {
	r.compareTop("top", r.groups(linkKey), func(row linkAnswer) string { return teststack.Key(row.port()) })
	r.compareTop("top --segments", r.segments(), func(row linkAnswer) string { return row.SrcGUID + " " + row.DstGUID }, "--segments")
	for _, port := range []topology.Port{r.pulled, r.slowed, r.config.Faults.Clears[0].Port} {
		answer := ask[whoAnswer](r, 0, within(r.span, "who", r.node(port).Name, r.node(r.peers[port]).Name)...)
		r.expectWho("who "+teststack.Key(port), answer, []topology.Port{port, sibling(port)}, r.span, rangeTolerance)
	}
	r.compareMinuteOfThePull()
	for _, j := range []job{r.jobs[1], r.jobs[4], r.jobs[8]} {
		r.expectJob("who --job "+j.id, ask[jobAnswer](r, 0, "who", "--job", j.id, "--job-cluster", j.cluster), j)
	}
	total := ask[[]linkAnswer](r, 0, "sql", fmt.Sprintf("SELECT sum(bytes) AS bytes FROM link_usage WHERE time >= %d AND time < %d", r.span.From.Unix(), r.span.Until.Unix()))
	r.expectNear("sql", r.usage(r.ports(), r.span.From, r.span.Until).bytes, total[0].Bytes, 0.005)
	r.comparePresent()
}

// compareMinuteOfThePull asks about the one minute in which a segment's two cables were up for different times.
// Over the whole run, a wrong rate in that minute would hardly show.
func (r *run) compareMinuteOfThePull() {
	// The intervals at the minute's edges are spread evenly, though traffic changed within them.
	const tolerance = 0.15
	minute, near, far := minuteAt(r.pulledAt), r.node(r.pulled), r.node(r.peers[r.pulled])
	r.expectWho("who at the pull", ask[whoAnswer](r, 0, within(minute, "who", near.Name, far.Name)...), []topology.Port{r.pulled, sibling(r.pulled)}, minute, tolerance)
	rates := map[string]float64{}
	for _, row := range ask[struct{ Rows []linkAnswer }](r, 0, within(minute, "top", "--segments", "-n=1000")...).Rows {
		rates[row.SrcGUID+" "+row.DstGUID] = row.Bytes * 8 / row.Seconds
	}
	for _, end := range []topology.Port{r.pulled, r.peers[r.pulled]} {
		key := segmentKey(end, r.peers[end])
		r.expectNear("top --segments at the pull "+key, r.usage(r.segments()[key], minute.From, minute.Until).bps(), rates[key], tolerance)
	}
}

func (r *run) compareTop(what string, groups map[string][]topology.Port, keyOf func(linkAnswer) string, flags ...string) {
	rows := ask[struct{ Rows []linkAnswer }](r, 0, within(r.span, append([]string{"top", "-n=1000"}, flags...)...)...).Rows
	r.expect(len(rows) == len(groups), "%s has %d rows of %d", what, len(rows), len(groups))
	for _, row := range rows {
		name, truth := what+" "+keyOf(row), r.usage(groups[keyOf(row)], r.span.From, r.span.Until)
		r.expectNear(name+" bytes", truth.bytes, row.Bytes, rangeTolerance)
		r.expectNear(name+" rate", truth.bps(), row.Bytes*8/row.Seconds, rangeTolerance)
		r.expect(row.Utilization != nil && bounds{truth.utilization() * (1 - rangeTolerance), truth.utilization() * (1 + rangeTolerance)}.holds(*row.Utilization),
			"%s utilization: want %g", name, truth.utilization())
	}
}

// comparePresent is for the commands that read the clock.
func (r *run) comparePresent() {
	r.storeUntil(time.Now())
	checks := ask[struct {
		Findings []struct{ Check, Status, Message string }
	}](r, 0, "doctor").Findings
	r.expect(len(checks) > 0, "doctor checks nothing")
	for _, check := range checks {
		r.expect(check.Status == "ok" || check.Status == "skipped", "doctor %s: %s", check.Check, check.Message)
	}

	// With rows up to a little ahead, a slow machine cannot leave the next commands without any.
	began := time.Now()
	r.storeUntil(began.Add(3 * time.Minute))
	const critical = 2
	r.expectFindings("health", ask[healthAnswer](r, critical, "health").Findings)
	from, to := r.acrossTheSlowedLink()
	r.expectPath("path", ask[pathAnswer](r, 0, "path", from, to), timerange.Range{From: began.Add(-time.Minute), Until: time.Now()})
}
