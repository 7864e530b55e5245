package main

import (
	"slices"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// The loop has its default pace here, so most of this test is waiting.
func TestAPulledCableReachesAlertmanagerAndAWebhookOnceAndResolves(t *testing.T) {
	t.Parallel()
	sim, _ := simulateFatTree(t)
	f, manager, hook := newFolder(t), teststack.StartAlertmanager(t), teststack.StartWebhook[notice](t)
	labels := testfiles.Write(t, "labels.csv", "node,rack,unit\nleaf01,A3,40\nspine01,B1,22\n")
	up := sim.Attach(f.ibscope("up", "--poll", "--http=127.0.0.1:0", "--poll-every=2s", "--poll-slow-every=4s", "--discover-every=5s", "--labels", labels,
		"--ui-listen=127.0.0.1:0", "--notify-alertmanager", manager.URL)).Setenv("IBSCOPE_NOTIFY_WEBHOOK=" + hook.URL).Launch()
	up.Await(`"polling"`)
	// The dump has a 1x link.
	f.ibscope("health", "mute", "leaf04:7", "--until=1h", "--reason=known").Succeeds()
	teststack.Eventually(t, "the cable is watched", func() bool {
		return f.query("SELECT count() FROM port_states WHERE name = 'leaf01' AND port = 5") != "0"
	})

	sim.Type("Unlink " + spine01 + "[1]")
	sim.RouteBeside(up)
	teststack.Eventually(t, "both are told", func() bool { return len(hook.Received()) > 0 && len(manager.Told()) > 0 })
	told := time.Now()
	seen, err := time.Parse(time.DateTime, f.query("SELECT min(since) FROM port_states WHERE name = 'leaf01' AND port = 5 AND state = 1"))
	require.NoError(t, err)
	t.Logf("told %s after the poll that saw it", told.Sub(seen))
	assert.Less(t, told.Sub(seen), time.Minute)

	opening := hook.Received()[0]
	require.Len(t, opening.Findings, 1)
	assert.Equal(t, "opened critical", opening.Event+" "+opening.Severity)
	assert.Equal(t, []noticeEnd{{"0xb8cef60300a00000", 5, "leaf01", "A3", "40"}, {"0xb8cef60300a00040", 1, "spine01", "B1", "22"}}, opening.Findings[0].Ends)
	assert.Contains(t, opening.Text, "spine01 [1]: 0xb8cef60300a00040, rack B1, unit 22\nNext step: Reseat or replace the cable")
	assert.Equal(t, up.Await(`"serving the map","url":"([^"]+)"`)+"#fabric=default&show=0xb8cef60300a00000%3A5", opening.URL)
	assert.Equal(t, opening.URL, manager.Active()[0].GeneratorURL)
	assert.Equal(t, 1.0, teststack.Metric(t, up, "ibscope_finding"))

	sim.Type("ReLink " + spine01 + "[1]")
	sim.RouteBeside(up)
	teststack.Eventually(t, "both are told that it is over", func() bool { return len(hook.Received()) > 1 && len(manager.Told()) > 1 })
	assert.Equal(t, []string{"firing leaf01 5 spine01 critical A3", "resolved leaf01 5 spine01 critical A3"}, manager.Told("name", "port", "peer_name", "severity", "rack"))
	assert.Empty(t, manager.Active())
	families, err := up.Gather()
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(families, func(family *dto.MetricFamily) bool { return family.GetName() == "ibscope_finding" }))
	assert.Equal(t, "leaf01\t5\t1", f.query("SELECT name, port, closed > opened FROM finding_history WHERE severity = 'critical'"))
	up.Stop()
	assert.Equal(t, []string{"opened", "closed"}, eventsOf(hook.Received()))
	assert.Equal(t, opening.Findings[0].Episode, hook.Received()[1].Findings[0].Episode)
	assert.NotContains(t, up.Out.String()+up.Err.String(), teststack.WebhookSecret)
}
