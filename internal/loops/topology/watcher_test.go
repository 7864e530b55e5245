package topology

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/base/program"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestMain(m *testing.M) { teststack.Main(m) }

const master = 3

// watched is a stand-in fabric with one master, and a database.
type watched struct {
	*teststack.Pipeline
	t      *testing.T
	fabric *standin.Fabric
	port   *mad.Port
	first  *standin.Port
}

func newWatched(t *testing.T) *watched {
	t.Helper()
	w := &watched{Pipeline: teststack.New(t), t: t, fabric: standin.New(t, teststack.Fabric(t, teststack.SmallTree.Dump()))}
	w.first = w.fabric.Named("cn0002 mlx5_0").Ports[1]
	w.first.Manager, w.fabric.MasterLID = &standin.Manager{State: master, Priority: 9, Started: time.Now().Add(-time.Hour)}, w.first.LID
	var err error
	w.port, err = mad.OpenOn(w.fabric.Host(w.fabric.Named("cn0001 mlx5_0")), mad.Options{})
	require.NoError(t, err)
	t.Cleanup(w.port.Close)
	return w
}

func (w *watched) watcher(discover string) *Watcher {
	return &Watcher{
		Update: topology.Update{FabricName: "f"}, Discover: program.Program{Line: discover, Timeout: time.Minute}, WatchManager: true, Every: time.Minute,
		Local: LocalPort{Open: func() (*mad.Port, error) { return w.port, nil }}, Store: w.Store, Log: zap.NewNop(),
	}
}

func (w *watched) sweep(watcher *Watcher, change func()) topology.Proposal {
	w.t.Helper()
	w.fabric.Change(change)
	proposal, err := watcher.Sweep(w.t.Context())
	require.NoError(w.t, err)
	return proposal
}

func TestTablesAreReadOnlyWhenTheyMayHaveChanged(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	watcher, leaf, nothing := w.watcher(Builtin), w.fabric.Named("MF0;leaf02:MQM8700/U1"), func() {}
	reads := func(change func()) bool {
		before := len(w.fabric.Requests())
		w.sweep(watcher, change)
		return slices.ContainsFunc(w.fabric.Requests()[before:], func(r standin.Request) bool { return r.Attribute == mad.LinearForwardingTable })
	}
	storedTable := func() []byte {
		stored, err := watcher.storedFabric(t.Context())
		require.NoError(t, err)
		return stored.Tables[leaf.GUID]
	}
	assert.False(t, reads(nothing), "nobody asked for them")
	watcher.ReadRoutesEvery = time.Hour
	assert.True(t, reads(nothing))
	assert.False(t, reads(nothing))
	assert.Equal(t, leaf.Table, storedTable())

	for name, change := range map[string]func(){
		"a cable":         func() { w.fabric.Named("cn0003 mlx5_0").Dead = true },
		"a LID":           func() { w.fabric.Named("cn0004 mlx5_0").Ports[1].LID = 999 },
		"a restart":       func() { w.first.Manager.Started = time.Now() },
		"PortStateChange": func() { leaf.PortStateChanged = true },
	} {
		assert.True(t, reads(change), name)
		assert.True(t, reads(func() { leaf.Table[w.first.LID] = leaf.Table[w.first.LID]%8 + 1 }), "%s: the subnet manager routes a little later", name)
		assert.Equal(t, leaf.Table, storedTable(), name)
		assert.False(t, reads(nothing), name)
	}

	// A switch that does not give its table keeps the stored one, and it alone is asked again.
	former := storedTable()
	watcher.tables.roundBegan = time.Now().Add(-time.Hour)
	proposal := w.sweep(watcher, func() {
		leaf.Table[w.first.LID] = leaf.Table[w.first.LID]%8 + 1
		w.fabric.Lose = func(r standin.Request) bool { return r.Node == leaf && r.Attribute == mad.LinearForwardingTable }
	})
	assert.ErrorContains(t, proposal.Warnings[0], "cannot read the forwarding table")
	assert.Equal(t, former, storedTable())
	assert.True(t, reads(func() {
		w.fabric.Lose = func(r standin.Request) bool {
			assert.True(t, r.Node == leaf || r.Attribute != mad.LinearForwardingTable)
			return false
		}
	}))
	assert.Equal(t, leaf.Table, storedTable())
}

func TestTheSubnetManagersHistoryOutlastsTheWatcher(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	second, fromFile := w.fabric.Named("cn0010 mlx5_0").Ports[1], "cat "+testfiles.Write(t, "fabric.txt", teststack.SmallTree.Dump())
	examine := func() (findings, notSeen []string) {
		report, err := health.Examine(t.Context(), w.Store, "")
		require.NoError(t, err)
		for _, f := range report.Findings {
			if f.Kind != "unwatched" {
				findings = append(findings, f.Severity+" "+f.Kind)
			}
		}
		for _, spot := range report.NotSeen {
			if !strings.HasPrefix(spot.What, "anything at") {
				notSeen = append(notSeen, spot.What)
			}
		}
		return findings, notSeen
	}
	// Each sweep is a new watcher's.
	w.sweep(w.watcher(Builtin), func() { w.first.Manager.Started = time.Now().Add(-(1<<32 - 1000) * time.Second) })
	w.sweep(w.watcher(fromFile), func() { w.first.Manager.Started = time.Now().Add(-(1<<32 + 1000) * time.Second) }) // Its count wraps.
	w.sweep(w.watcher(fromFile), func() { w.first.Manager.Started = time.Now() })
	w.sweep(w.watcher(Builtin), func() { second.Manager = &standin.Manager{State: master, Priority: 1, Started: time.Now()} })
	portless := w.watcher(fromFile)
	portless.Local.Open = func() (*mad.Port, error) { return nil, errors.New("no adapter") }
	w.sweep(portless, func() {})
	findings, notSeen := examine()
	assert.ElementsMatch(t, []string{"warning sm_conflict", "info sm_restarted"}, findings)
	assert.Empty(t, notSeen)

	watcher := w.watcher(Builtin)
	proposal := w.sweep(watcher, func() {
		w.first.Manager, w.fabric.MasterLID, w.fabric.Named("cn0015 mlx5_0").Mute = nil, second.LID, true
	})
	assert.Empty(t, proposal.Changes)
	findings, notSeen = examine()
	assert.ElementsMatch(t, []string{"warning sm_failover", "info sm_restarted"}, findings)
	assert.Equal(t, []string{"the far end of 1 link, which did not answer the last sweep"}, notSeen)

	watcher.Local.MKeyFile = "/nowhere/guid2mkey"
	_, err := watcher.Sweep(t.Context())
	require.ErrorContains(t, err, "/nowhere/guid2mkey")
	findings, _ = examine()
	assert.Subset(t, findings, []string{"unknown sm_unknown", "warning sweep_failed"})
	w.sweep(w.watcher(Builtin), func() { w.fabric.Named("cn0015 mlx5_0").Mute = false })
	assert.Equal(t, "first_seen\tcn0002 mlx5_0\t\nrestarted\tcn0002 mlx5_0\tcn0002 mlx5_0\nconflict\tcn0002 mlx5_0\tcn0002 mlx5_0\n"+
		"failover\tcn0010 mlx5_0\tcn0002 mlx5_0\nunknown\t\tcn0010 mlx5_0\nrecovered\tcn0010 mlx5_0\tcn0010 mlx5_0",
		w.Query("SELECT change, name, former_name FROM subnet_manager_changes ORDER BY time"))

	// An old sight of a master is no all-clear.
	w.Query("INSERT INTO topology_sweeps (fabric, time, every_s, sm_time, sm_state) VALUES ('g', now() - 300, 60, now() - 300, 'master')")
	_, notSeen = examine()
	assert.Equal(t, []string{"the subnet manager (no recent sweep has asked it)"}, notSeen)
}
