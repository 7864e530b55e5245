package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

func TestMutesThresholdsAndExitStatuses(t *testing.T) {
	f, empty := newFolder(t), newFolder(t)
	assert.Equal(t, health.StatusUnknown, empty.ibscope("health").Status(), "no data folder")
	empty.ibscope("migrate").Succeeds()
	assert.Equal(t, health.StatusUnknown, empty.ibscope("health").Status(), "no snapshot")
	began := time.Now()
	demo := f.ibscope("demo", "--once").Launch()
	demo.Await("Attributing")
	suggestions := demo.Succeeds()
	stack, err := embedded.Join(t.Context(), embedded.Options{Dir: f.path})
	require.NoError(t, err)
	defer func() { assert.NoError(t, stack.Close()) }()
	db, err := store.Open(stack.ClickHouse)
	require.NoError(t, err)
	defer db.Close()
	(&teststack.Pipeline{TB: t, Store: db}).StopClock(began)
	requireStockTour(t, f, suggestions)
	mute := func(args ...string) string {
		return f.ibscope("health", "mute", "--until=2h", "--reason=work").With(args...).Succeeds()
	}
	report := func() (string, int) {
		command := f.ibscope("health")
		status := command.Status()
		return command.Out.String(), status
	}
	text, status := report()
	assert.Equal(t, health.StatusCritical, status)
	assert.Regexp(t, `^CRITICAL: 8 critical, 19 warning, 1 info; worst: switch_down at spine04\n\ncritical +switch_down +spine04\n`, text)

	mute("leaf01")
	mute("spine04:1")
	text, _ = report()
	assert.Contains(t, text, "switch_down", "neither a neighbour nor one port is the switch")
	mute("spine04")
	mute("leaf06:22")
	mute("leaf07:16")
	mute("spine03:10")
	mute("leaf06:13") // The root of the demo's congestion stands for all that wait behind it.
	mute("spine01:3")
	mute("--finding=low_light")
	mute("--finding=fan_failed")
	assert.Contains(t, mute("leaf08"), "work")
	text, status = report()
	assert.Equal(t, health.StatusWarning, status)
	assert.Regexp(t, `^WARNING: 3 warning, 25 muted; worst: `, text)
	mute("cn0125")
	mute("--finding=degraded")
	f.ibscope("health", "thresholds", "uneven_ratio=50").Succeeds()
	text, status = report()
	assert.Regexp(t, `^OK: 26 muted\n\nNot seen in fabric demo: anything at \d+ link ends`, text)
	assert.Zero(t, status)

	f.ibscope("health", "thresholds", "UNEVEN_RATIO=default").Succeeds()
	f.ibscope("health", "unmute", "spine04").Succeeds()
	text, _ = report()
	assert.Regexp(t, `^CRITICAL: 1 critical, 1 warning, 26 muted; worst: switch_down at spine04\n`, text)
	assert.Regexp(t, `xmit_wait_tick_ns +4 +by rate`, f.ibscope("health", "thresholds", "xmit_wait_tick_ns=4").Succeeds())
	assert.Regexp(t, `xmit_wait_tick_ns +by rate +by rate`, f.ibscope("health", "thresholds", "xmit_wait_tick_ns=default").Succeeds())
	assert.Contains(t, f.ibscope("health", "thresholds", "uneven_ratio=NaN").Fails(), "a number above zero")
	require.Equal(t, "legacy", f.query("SELECT getSetting('explain_query_plan_default')"), "the next query would take all memory")
	assert.Less(t, len(f.query("EXPLAIN SELECT * FROM link_health")), 1<<20)
	assert.Contains(t, f.ibscope("health", "mute", "leaf99", "--until=1h", "--reason=x").Fails(), `no node or host "leaf99"`)
	assert.Contains(t, f.ibscope("health", "mute", "--until=2020-01-01", "--reason=x").Fails(), "not within the next ten years")
}

func TestTheManualHasEveryFindingAndThreshold(t *testing.T) {
	manual := testfiles.Read(t, testfiles.Root(t, "docs/health.md"))
	require.Contains(t, health.Kinds(), "link_down")
	for _, name := range append(health.Kinds(), strings.Fields(teststack.New(t).Query("SELECT name FROM health_thresholds"))...) {
		assert.True(t, strings.Contains(manual, "`"+name+"`"), name)
	}
}

func TestAFailedOrRefusedSweepChangesNothingAndIsAFinding(t *testing.T) {
	p, dump := teststack.New(t), teststack.SmallTree.Dump()
	sweep := func(script string) *teststack.Process {
		path := testfiles.Write(t, "discover", "#!/bin/sh\n"+script)
		require.NoError(t, os.Chmod(path, 0o700))
		return ask(t, p, "topology", "watch", "--once", "--discover", path)
	}
	printing := func(text string) string { return "cat '" + testfiles.Write(t, "fabric.txt", text) + "'" }
	const findingSQL = "SELECT evidence FROM link_health WHERE finding = 'sweep_failed'"
	sweep(printing(dump)).Succeeds()
	for want, script := range map[string]string{
		"exit status 3: no SM":       printing(strings.ReplaceAll(dump, "leaf", "edge")) + "; echo no SM >&2; exit 3",
		"cut off":                    printing(dump[:len(dump)/2]),
		"another subnet":             printing(strings.ReplaceAll(dump, "20000fffe", "20001fffe")),
		"line longer than the limit": "yes | tr -d '\\n'",
	} {
		assert.Contains(t, sweep(script).Fails(), want)
		assert.Contains(t, p.Query(findingSQL), want)
	}
	assert.Contains(t, sweep("sleep 100 & wait").With("--discover-timeout=200ms").Fails(), "did not finish within 200ms")
	assert.Contains(t, p.Query(findingSQL), "did not finish")
	assert.Contains(t, sweep(printing(dump)).Succeeds(), "unchanged")
	assert.Empty(t, p.Query(findingSQL))
	assert.Equal(t, "1", p.Query("SELECT count() FROM snapshots"))
}
