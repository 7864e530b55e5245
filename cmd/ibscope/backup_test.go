package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestBackupsMadeWhileTrafficFlowsRestoreExactly(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	// With these, the worker is nearly always between a plan and its rows, and has rollups pending.
	up := f.up("--batch-wait=5ms", "--rollup-wait=400ms", "--checkpoint-every=1s")
	p, scenario := f.open(), teststack.NewScenario(t, 25*time.Minute, func(c *simulator.Config) { c.Poll = 5 * time.Second })
	p.Load("f", scenario.Dump, scenario.AgentMap(), scenario.Config.Start)

	sent, last := scenario.Config.Start, scenario.End.Add(-3*time.Minute)
	sendPoll := func() {
		if sent.Before(last) {
			sent = sent.Add(scenario.Config.Poll)
			p.Send("f", scenario.Simulator, sent)
		}
		time.Sleep(20 * time.Millisecond)
	}
	// acknowledged is how far the broker had come when each backup began.
	acknowledged := map[string]time.Time{}
	for i := range 3 {
		for range 25 {
			sendPoll()
		}
		file := filepath.Join(t.TempDir(), fmt.Sprint(i))
		acknowledged[file] = sent
		backup := f.ibscope("backup", file).Launch()
		for !backup.HasExited() {
			sendPoll()
		}
		backup.Succeeds()
		assert.Contains(t, f.ibscope("restore", file).Fails(), "has data, and a restore replaces nothing")
	}
	p.Send("f", scenario.Simulator, scenario.End)
	p.AwaitStored()
	teststack.RequireTotals(t, scenario.Truth(), p.Query)
	up.Stop()

	for file, until := range acknowledged {
		restored := newFolder(t)
		restored.ibscope("restore", file).Succeeds()
		up := restored.up()
		p, leave := teststack.JoinFolder(t, restored.path)
		// The agents go on from there. What the backup has of that already is dropped as late.
		agents := simulator.New(scenario.Config)
		require.NoError(t, agents.Advance(until, func(simulator.Datagram) error { return nil }))
		p.Send("f", agents, scenario.End)
		p.AwaitStored()
		teststack.RequireTotals(t, scenario.Truth(), p.Query)
		assert.Zero(t, teststack.Metric(t, up, "ibscope_worker_incidents_total", "offsets_lost")+teststack.Metric(t, up, "ibscope_worker_incidents_total", "log_replaced"))
		leave()
		up.Stop()
	}
}

func TestAnInterruptedBackupOrRestoreLooksUnfinished(t *testing.T) {
	t.Parallel()
	f, file := newFolder(t), filepath.Join(t.TempDir(), "backup")
	f.ibscope(loadSmallTree(t)...).Succeeds()
	_, leave := teststack.JoinFolder(t, f.path)
	pids, err := embedded.ReadJSON[stackPIDs](filepath.Join(f.path, "endpoints.json"))
	require.NoError(t, err)
	awaitFile := func(path string) {
		teststack.Eventually(t, path+" is there", func() bool { _, err := os.Stat(path); return err == nil })
	}

	// The stack is held still, so that the command is killed while it waits for the snapshot.
	require.NoError(t, syscall.Kill(pids.Stack, syscall.SIGSTOP))
	killed := f.ibscope("backup", file).Launch()
	awaitFile(file + ".partial")
	killed.Kill()
	require.NoError(t, syscall.Kill(pids.Stack, syscall.SIGCONT))
	assert.NoFileExists(t, file)

	f.ibscope("backup", file).Succeeds()
	whole := testfiles.Read(t, file)
	assert.Contains(t, f.ibscope("backup", file).Fails(), "exists already")
	assert.Equal(t, whole, testfiles.Read(t, file))
	assert.NoFileExists(t, file+".partial")
	assert.Contains(t, f.ibscope("backup", filepath.Join(f.path, "kafka", "backup")).Fails(), "inside the data folder")
	open := testfiles.Write(t, "open.partial", "somebody's")
	require.NoError(t, os.Chmod(open, 0o644))
	assert.Contains(t, f.ibscope("backup", strings.TrimSuffix(open, ".partial")).Fails(), "others could read it")
	assert.Equal(t, "somebody's", testfiles.Read(t, open))
	assert.NoDirExists(t, filepath.Join(f.path, "backup.snapshot"))

	// The stack dies at the worst moment, when the engine has been told to stand still for a snapshot, and its threads are still stopping.
	require.NoError(t, syscall.Kill(pids.Engine, syscall.SIGSTOP))
	require.NoError(t, syscall.Kill(pids.Stack, syscall.SIGKILL))
	f.awaitNoProcess()
	leave()

	restored, flipped := newFolder(t), []byte(whole)
	flipped[len(flipped)/2] ^= 1
	for _, bad := range []string{"", "no backup", whole[:len(whole)/2], whole[:len(whole)-1], string(flipped)} {
		path := testfiles.Write(t, "bad", bad)
		assert.Contains(t, restored.ibscope("restore", path).Fails(), "nothing was restored from "+path)
		assert.Contains(t, restored.ibscope("top").Fails(), "is not an ibscope data folder")
	}

	// A pipe that never ends holds the restore in mid-file.
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	killed = restored.ibscope("restore", "/dev/stdin")
	killed.Stdin = reader
	killed.Launch()
	_, err = writer.WriteString(whole[:len(whole)-1])
	require.NoError(t, err)
	awaitFile(filepath.Join(restored.path, "restore.partial", "clickhouse"))
	killed.Kill()
	assert.Contains(t, restored.ibscope("up", "--listen=127.0.0.1:0", "--http=off").Fails(), "a restore was interrupted")

	restored.ibscope("restore", file).Succeeds()
	assert.Equal(t, "32", restored.query("SELECT count() FROM links"))
}
