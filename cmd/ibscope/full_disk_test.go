package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// smallDisk is a tmpfs in a mount namespace, which takes no privilege.
type smallDisk struct {
	t      *testing.T
	holder *teststack.Process
	// dir is where it is mounted, for the commands in the namespace.
	dir string
}

func newSmallDisk(t *testing.T, size string) smallDisk {
	t.Helper()
	dir := t.TempDir()
	unshare := func(args ...string) *teststack.Process {
		return teststack.Command(t, testfiles.Tool(t, "unshare"), "--map-root-user", "--mount").With(args...)
	}
	if unshare("mount", "-t", "tmpfs", "none", dir).Status() != 0 {
		testfiles.Missing(t, "an unshare that may make user namespaces")
	}
	holder := unshare("sh", "-c", `mount -t tmpfs -o "size=$0" none "$1" && echo mounted && exec sleep 3600`, size, dir).Launch()
	holder.Await("mounted")
	t.Cleanup(folder{t, filepath.Join(dir, "data")}.awaitNoProcess)
	return smallDisk{t, holder, dir}
}

// outside returns the path by which this process reaches a file on the disk.
func (d smallDisk) outside(name string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", d.holder.Process.Pid), d.dir, name)
}

func (d smallDisk) ibscope(args ...string) *teststack.Process {
	return teststack.Command(d.t, testfiles.Tool(d.t, "nsenter"), fmt.Sprint("--target=", d.holder.Process.Pid), "--user", "--mount", "--preserve-credentials", teststack.Binary(d.t)).
		With(args...).With("--data", filepath.Join(d.dir, "data"), "--engine", teststack.EngineProgram(d.t))
}

func (d smallDisk) query(sql string) string { return d.ibscope("sql", sql).Succeeds() }

// fill takes every byte that is left, as another program might.
func (d smallDisk) fill() {
	file, err := os.OpenFile(d.outside("filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	require.ErrorIs(d.t, err, syscall.ENOSPC)
}

func TestAFullDiskHasAWayOut(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t, "400m")
	startUp := func() *teststack.Process {
		up := disk.ibscope("up", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--batch-wait=200ms").Launch()
		up.Await("joined the consumer group")
		return up
	}
	up := startUp()
	up.Await("the disk has room for .* only")
	disk.ibscope(loadSmallTree(t)...).Succeeds()
	// One part of 150 MB, which is far more than the reserve, and a row that is to stay.
	disk.query("INSERT INTO raw_packets (time, fabric) SELECT now() - INTERVAL 5 DAY, randomString(50000) FROM numbers(3000)")
	disk.query("INSERT INTO raw_packets (time, fabric) SELECT now() - INTERVAL 3 DAY, 'kept'")
	awaitReadiness(t, up, http.StatusOK)

	disk.fill()
	awaitReadiness(t, up, http.StatusServiceUnavailable)
	up.Kill()
	folder{t, filepath.Join(disk.dir, "data")}.awaitNoProcess()
	disk.fill()

	up = startUp()
	up.Await("rows cannot be stored.*ibscope prune")
	traffic := newLiveTraffic(t, up)
	traffic.sendPolls(22)
	up.Await("Kafka Storage Error")
	assert.Zero(t, teststack.Metric(t, up, "ibscope_receiver_sent_datagrams_total"), "the broker must leave what was freed to the way out")
	disk.fill()
	assert.Regexp(t, `failure +disk +rows cannot be stored: the disk of \S+ has .* free.*ibscope prune`, disk.ibscope("doctor").Fails())

	disk.fill()
	assert.Equal(t, "No rows are that old, so nothing was deleted.", disk.ibscope("prune", "--keep-raw=10d", "--keep-minutes=1d").Succeeds())
	disk.fill()
	assert.Regexp(t, `^Deleted day \d{8} of raw_packets \(14\d MiB\).$`, disk.ibscope("prune", "--keep-raw=4d").Succeeds())
	awaitReadiness(t, up, http.StatusOK)
	disk.ibscope("migrate", "--keep-raw=4d").Succeeds()
	assert.Equal(t, "kept", disk.query("SELECT fabric FROM raw_packets"))

	// The receiver has held on to what the broker refused.
	teststack.Eventually(t, "all is stored", func() bool {
		return disk.query("SELECT count() FROM port_samples") == fmt.Sprint(64*21)
	})
	teststack.RequireSame(t, traffic.truth(), teststack.Numbers[uint64](t, disk.query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")

	// A backup that does not fit leaves nothing behind.
	disk.query("INSERT INTO raw_packets (time, fabric) SELECT now(), randomString(50000) FROM numbers(400)")
	disk.fill()
	backup := filepath.Join(disk.dir, "backup")
	assert.Contains(t, disk.ibscope("backup", backup).Fails(), "no space left on device")
	assert.NoFileExists(t, disk.outside("backup"))
	assert.NoFileExists(t, disk.outside("backup.partial"))
}
