package discovery_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/discovery"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// rig is a walker on the first adapter of a stand-in fabric, on a clock that is not real.
type rig struct {
	*standin.Fabric
	t      *testing.T
	truth  *topology.Fabric
	walker discovery.Walker
	keys   discovery.Keys
}

func on(t *testing.T, truth *topology.Fabric, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Fabric: standin.New(t, truth), t: t, truth: truth}
		local := r.Nodes[slices.IndexFunc(r.Nodes, func(n *standin.Node) bool { return n.Kind == topology.Adapter })]
		var err error
		r.walker.Port, err = mad.OpenOn(r.Host(local), mad.Options{})
		require.NoError(t, err)
		defer r.walker.Port.Close()
		test(t, r)
	})
}

func tree(t *testing.T, leaves, hostsPerLeaf int) *topology.Fabric {
	t.Helper()
	fabric, err := simulator.FatTree{Leaves: leaves, Spines: 2, HostsPerLeaf: hostsPerLeaf, Cables: 2, Rate: "4xNDR"}.Fabric()
	require.NoError(t, err)
	return fabric
}

func build(t *testing.T, text string) *topology.Fabric {
	t.Helper()
	dump, err := topology.ReadDump("dump", strings.NewReader(text))
	require.NoError(t, err)
	fabric, problems := dump.Build(nil, nil)
	require.NoError(t, topology.Refusal(problems))
	return fabric
}

func (r *rig) walk(earlier *topology.Fabric) (*discovery.Survey, *topology.Fabric) {
	r.t.Helper()
	survey, err := r.walker.Walk(r.t.Context(), r.keys, earlier)
	require.NoError(r.t, err)
	var dump strings.Builder
	require.NoError(r.t, survey.WriteDump(&dump, time.Now()))
	return survey, build(r.t, dump.String())
}

func (r *rig) findsAll(earlier *topology.Fabric) *discovery.Survey {
	r.t.Helper()
	survey, found := r.walk(earlier)
	require.Equal(r.t, r.truth.Links, found.Links)
	require.Equal(r.t, r.truth.Nodes, found.Nodes)
	return survey
}

func (r *rig) switchNamed(name string) *standin.Node { return r.Named("MF0;" + name + ":MQM8700/U1") }
func (r *rig) host(number int) *standin.Node         { return r.Named(fmt.Sprintf("cn%04d mlx5_0", number)) }

func TestTheDumpsThatIbsimCannotLoadOrWalk(t *testing.T) {
	for _, name := range []string{"dumps/avakas/ports.txt", "dumps/plafrim2/ports.txt", "dumps/made-odd-forms.txt", "cases/xdr-planes.txt"} {
		t.Run(name, func(t *testing.T) {
			truth := build(t, testfiles.Read(t, testfiles.Reference(t, name)))
			for i := range truth.Links {
				truth.Links[i].A.Label, truth.Links[i].B.Label = "", "" // Only ibdiagnet and -g give labels.
			}
			on(t, truth, func(t *testing.T, r *rig) { assert.Empty(t, r.findsAll(nil).Warnings()) })
		})
	}
}

func TestLostLateAndBusyAnswersChangeNothing(t *testing.T) {
	on(t, tree(t, 6, 8), func(t *testing.T, r *rig) {
		r.LostShare, r.LateShare, r.LateBy = 0.05, 0.02, time.Second
		r.switchNamed("spine01").BusyUntil = time.Now().Add(2 * time.Second)
		r.host(20).AnswerTime = 2 * time.Second
		for range 5 {
			survey := r.findsAll(nil)
			tables, err := survey.ReadTables(t.Context(), survey.Switches())
			require.NoError(t, err)
			require.Len(t, tables, 8)
			for _, node := range r.Nodes {
				assert.Equal(t, node.Table, tables[node.GUID])
			}
			assert.Empty(t, survey.Warnings())
		}
		assert.Equal(t, 4, r.MostSubnetInFlight())
	})
}

func TestAnyOneQuestionMayGoUnansweredForGood(t *testing.T) {
	on(t, tree(t, 2, 2), func(t *testing.T, r *rig) {
		r.findsAll(nil)
		for _, lost := range r.Requests() {
			isLocal := lost.Node == r.host(1)
			if lost.Attribute == mad.NodeInfo && (isLocal || lost.Node == r.switchNamed("leaf01")) {
				continue // Every route begins with these two.
			}
			if lost.Attribute == mad.PortInfo && lost.Node == r.switchNamed("leaf01") && lost.Modifier == 0 {
				continue
			}
			r.Change(func() {
				r.Lose = func(q standin.Request) bool {
					return q.Node == lost.Node && q.Attribute == lost.Attribute && q.Modifier == lost.Modifier
				}
			})
			assert.NotEmpty(t, r.findsAll(r.truth).Warnings(), "%s %#x %d", lost.Node.Description, lost.Attribute, lost.Modifier)
		}
	})
}

func TestSilenceIsNotAVanishedLink(t *testing.T) {
	on(t, tree(t, 6, 3), func(t *testing.T, r *rig) {
		r.host(5).Mute, r.switchNamed("leaf03").Mute = true, true
		survey := r.findsAll(r.truth)
		assert.Equal(t, 1+4+3, survey.Unanswered(), "the host's link, and the leaf's to spines and hosts")
		assert.Contains(t, fmt.Sprint(survey.Warnings()), `does not answer; it is taken to be port 1 of `+r.host(5).GUID.String())

		survey, found := r.walk(nil)
		assert.Len(t, found.Links, len(r.truth.Links)-8, "with nothing earlier, they are left out")
		assert.Equal(t, 1+4, survey.Unanswered())

		// What is down is gone, even beside what is silent.
		r.Change(func() { r.switchNamed("leaf03").Ports[4].Down, r.switchNamed("leaf04").Dead = true, true })
		_, found = r.walk(r.truth)
		assert.Len(t, found.Links, len(r.truth.Links)-1-7)

		// A link that was missing does not return until its far end answers.
		earlier := *r.truth
		earlier.Links = slices.Clone(earlier.Links)
		earlier.Links[slices.IndexFunc(earlier.Links, func(l topology.Link) bool { return l.A.Node == r.host(5).GUID || l.B.Node == r.host(5).GUID })].MissingSinceMs = 1
		_, found = r.walk(&earlier)
		assert.Nil(t, found.Node(r.host(5).GUID))

		r.Change(func() { r.switchNamed("leaf01").Mute = true })
		_, err := r.walker.Walk(t.Context(), r.keys, r.truth)
		assert.ErrorContains(t, err, "only 0 links answered", "a walk that sees nothing must not pass for an unchanged fabric")
	})
}

func TestASwitchIsAskedByAnotherRoute(t *testing.T) {
	for _, name := range []string{"spine01", "spine02"} {
		on(t, tree(t, 4, 2), func(t *testing.T, r *rig) {
			// The spine dies just as the walk first reads a leaf behind it, and another before the tables are read.
			spine, leaf := r.switchNamed(name), r.switchNamed("leaf03")
			r.Lose = func(q standin.Request) bool {
				spine.Dead = spine.Dead || q.Node == leaf && q.Attribute == mad.SwitchInfo
				return false
			}
			survey, found := r.walk(nil)
			assert.Equal(t, 8, found.Count().Adapters)
			tables, err := survey.ReadTables(t.Context(), survey.Switches())
			require.NoError(t, err)
			assert.Len(t, tables, 5)
			assert.Equal(t, leaf.Table, tables[leaf.GUID])
			assert.Contains(t, fmt.Sprint(survey.Warnings()), "cannot read the forwarding table of "+spine.GUID.String())
		})
	}
}

func TestManySilentPortsCostLittleTime(t *testing.T) {
	on(t, tree(t, 16, 30), func(t *testing.T, r *rig) {
		for number := 281; number <= 480; number++ {
			r.host(number).Mute = true
		}
		started := time.Now()
		assert.Equal(t, 200, r.findsAll(r.truth).Unanswered())
		assert.Less(t, time.Since(started), time.Minute, "on the test's own clock")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.walker.Walk(ctx, r.keys, nil)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestWhatDevicesSayStaysText(t *testing.T) {
	on(t, tree(t, 2, 2), func(t *testing.T, r *rig) {
		hostile, twin := r.host(2), r.host(4)
		hostile.Description = "a\" lid 9 1xSDR\nSwitch\t3 \"S-1\"\x1b[2J\xff'\x00hidden"
		r.switchNamed("leaf02").Description = "x guid 0x1 (\r0x0001 001 "
		twin.GUID = r.host(3).GUID
		survey, found := r.walk(nil)
		assert.Equal(t, `a" lid 9 1xSDR Switch 3 "S-1" [2J '`, found.Node(hostile.GUID).Description)
		assert.Len(t, found.Links, len(r.truth.Links)-1)
		assert.Contains(t, fmt.Sprint(survey.Warnings()), "two nodes share a GUID")

		tables, err := survey.ReadTables(t.Context(), survey.Switches())
		require.NoError(t, err)
		var text bytes.Buffer
		var routes topology.Routes
		require.NoError(t, survey.WriteTables(&text, tables))
		require.NoError(t, routes.Read("tables", &text))
		read, problems := routes.Match(found)
		assert.Empty(t, problems)
		assert.Equal(t, tables, read)
	})
}

// giveKeys gives each end port a key of its own, and returns OpenSM's two files.
func (r *rig) giveKeys() (guid2mkey, neighbors string) {
	for i, node := range r.Nodes {
		end := node.Ports[map[bool]int{true: 0, false: 1}[node.Kind == topology.Switch]]
		end.MKey = 0xabc000 + uint64(i)
		guid2mkey += fmt.Sprintf("%s 0x%016x\n\n", end.GUID, end.MKey)
	}
	for _, link := range r.truth.Links {
		neighbors += fmt.Sprintf("%[1]s:%[2]d %[3]s:%[4]d\n\n%[3]s:%[4]d %[1]s:%[2]d\n\n", link.A.PortGUID, link.A.Number, link.B.PortGUID, link.B.Number)
	}
	return guid2mkey, neighbors
}

func (r *rig) readKeys(files map[string]string) (err error) {
	path := testfiles.Write(r.t, "guid2mkey", files["guid2mkey"])
	if text, given := files["neighbors"]; given {
		require.NoError(r.t, os.WriteFile(filepath.Join(filepath.Dir(path), "neighbors"), []byte(text), 0o600))
	}
	r.keys, err = discovery.ReadKeys(0, path)
	return err
}

// traps returns how many wrong keys were sent since it was last called.
func (r *rig) traps() (wrong int) {
	r.Change(func() {
		for _, node := range r.Nodes {
			for _, port := range node.Ports {
				if port != nil {
					wrong, port.MKeyViolations = wrong+port.MKeyViolations, 0
				}
			}
		}
	})
	return wrong
}

func TestAKeyForEachPort(t *testing.T) {
	large := tree(t, 8, 12)
	t.Run("by OpenSM's neighbours", func(t *testing.T) {
		on(t, large, func(t *testing.T, r *rig) {
			keys, neighbours := r.giveKeys()
			require.NoError(t, r.readKeys(map[string]string{"guid2mkey": keys, "neighbors": neighbours}))
			r.LostShare = 0.05
			r.findsAll(nil)
			assert.Zero(t, r.traps())
			assert.ErrorContains(t, r.readKeys(map[string]string{"guid2mkey": keys, "neighbors": "\n0x1:1 0x2\n"}), "neighbors:2: expected 0xGUID:PORT")
		})
	})
	t.Run("by the earlier topology", func(t *testing.T) {
		on(t, large, func(t *testing.T, r *rig) {
			keys, _ := r.giveKeys()
			require.NoError(t, r.readKeys(map[string]string{"guid2mkey": keys}))
			_, err := r.walker.Walk(t.Context(), r.keys, nil)
			require.ErrorContains(t, err, "check --m-key and --guid2mkey")
			assert.Less(t, r.traps(), 10, "106 keys are too many to try")
			assert.Zero(t, r.findsAll(r.truth).Unanswered())
			assert.Zero(t, r.traps())

			// Two hosts change places, so the earlier topology misleads.
			a, b := r.host(20).Ports[1], r.host(40).Ports[1]
			r.Change(func() { a.Peer, b.Peer, a.Peer.Peer, b.Peer.Peer = b.Peer, a.Peer, b, a })
			survey, found := r.walk(r.truth)
			assert.Zero(t, survey.Unanswered())
			assert.Len(t, found.Links, len(r.truth.Links))
			assert.NotEqual(t, r.truth.Links, found.Links)
			assert.Less(t, r.traps(), 30, "each gets its former key seven times, and then a few others")
		})
	})
	t.Run("by trying", func(t *testing.T) {
		on(t, tree(t, 3, 3), func(t *testing.T, r *rig) {
			keys, _ := r.giveKeys()
			require.NoError(t, r.readKeys(map[string]string{"guid2mkey": keys}))
			r.findsAll(nil)
			assert.Positive(t, r.traps())
			r.findsAll(nil)
			assert.Zero(t, r.traps(), "the keys are remembered")

			// A port whose key is in no file is not guessed at for good.
			r.Change(func() { r.host(9).Ports[1].MKey = 1 })
			var traps []int
			for range 5 {
				r.findsAll(r.truth)
				traps = append(traps, r.traps())
			}
			assert.Greater(t, traps[2], traps[3])
			assert.Equal(t, traps[3], traps[4])
		})
	})
	t.Run("one for all", func(t *testing.T) {
		on(t, large, func(t *testing.T, r *rig) {
			keys, _ := r.giveKeys()
			for _, node := range r.Nodes {
				for _, port := range node.Ports {
					if port != nil {
						port.MKey = 7
					}
				}
			}
			_, err := r.walker.Walk(t.Context(), r.keys, nil)
			require.ErrorContains(t, err, "the local port, mlx5_0 port 1, does not answer")
			r.traps()
			r.keys.Common = 7
			r.findsAll(nil)
			require.NoError(t, r.readKeys(map[string]string{"guid2mkey": regexp.MustCompile(` 0x\w+`).ReplaceAllString(keys, " 7")}))
			r.findsAll(nil)
			assert.Zero(t, r.traps())
		})
	})
}

func TestSubnetManagers(t *testing.T) {
	const standby, master = 2, 3
	for name, c := range map[string]struct {
		change            func(r *rig, first, second *standin.Port)
		masters, standbys int
		unsure            bool
		evidence          string
	}{
		"sound":         {func(*rig, *standin.Port, *standin.Port) {}, 1, 1, false, ""},
		"lossy":         {func(r *rig, _, _ *standin.Port) { r.LostShare = 0.2 }, 1, 1, false, ""},
		"a hung spine":  {func(r *rig, _, _ *standin.Port) { r.switchNamed("spine01").Mute = true }, 1, 1, false, ""},
		"two masters":   {func(_ *rig, _, b *standin.Port) { b.Manager.State = master }, 2, 0, false, "2 subnet managers say that they are master: cn0006 mlx5_0 .*priority 9.*spine02.*priority 1"},
		"stopped":       {func(_ *rig, a, _ *standin.Port) { a.Manager = nil }, 0, 1, false, "cn0006 .* has stopped"},
		"hung":          {func(_ *rig, a, _ *standin.Port) { a.Manager.Hung = true }, 0, 1, false, "still there but does not answer"},
		"never started": {func(r *rig, a, b *standin.Port) { a.Manager, b.Manager, r.MasterLID = nil, nil, 0 }, 0, 0, false, "none has set up the local port"},
		"unreachable":   {func(_ *rig, a, _ *standin.Port) { a.Node.Mute = true }, 0, 1, true, "whose port does not answer at all"},
		"a handover": {func(r *rig, a, b *standin.Port) {
			b.Manager.State = master
			r.Lose = func(q standin.Request) bool {
				if q.Attribute == mad.SMInfo && q.Node == a.Node {
					a.Manager.State = standby
				}
				return false
			}
		}, 1, 1, false, ""},
	} {
		for _, how := range []string{"walked", "located"} {
			t.Run(name+" "+how, func(t *testing.T) {
				on(t, tree(t, 3, 2), func(t *testing.T, r *rig) {
					keys, _ := r.giveKeys()
					require.NoError(t, r.readKeys(map[string]string{"guid2mkey": keys}))
					first, second := r.host(6).Ports[1], r.switchNamed("spine02").Ports[0]
					first.Manager, second.Manager = &standin.Manager{State: master, Priority: 9, Started: time.Now().Add(-time.Hour)}, &standin.Manager{State: standby, Priority: 1}
					r.MasterLID = first.LID
					c.change(r, first, second)
					find := map[string]func(context.Context, discovery.Keys, *topology.Fabric) (*discovery.Survey, error){"walked": r.walker.Walk, "located": r.walker.Locate}[how]
					survey, err := find(t.Context(), r.keys, r.truth)
					require.NoError(t, err)
					found, err := survey.Managers(t.Context())
					require.NoError(t, err)
					assert.Len(t, found.Masters, c.masters)
					assert.Equal(t, c.standbys, found.Standbys)
					assert.Equal(t, c.unsure, found.Unsure)
					assert.Regexp(t, c.evidence, found.Evidence)
					assert.Equal(t, c.evidence == "", found.Evidence == "")
				})
			})
		}
	}
}

func TestAMasterThatTheTopologyLacksIsAskedByItsLID(t *testing.T) {
	on(t, tree(t, 3, 2), func(t *testing.T, r *rig) {
		master := r.host(6).Ports[1]
		master.Manager, r.MasterLID = &standin.Manager{State: 3}, master.LID
		old := *r.truth
		old.Links = slices.DeleteFunc(slices.Clone(old.Links), func(l topology.Link) bool { return l.A.Node == master.Node.GUID || l.B.Node == master.Node.GUID })
		survey, err := r.walker.Locate(t.Context(), r.keys, &old)
		require.NoError(t, err)
		found, err := survey.Managers(t.Context())
		require.NoError(t, err)
		require.Len(t, found.Masters, 1)
		assert.Equal(t, master.GUID, found.Masters[0].GUID)

		r.Change(func() { master.Node.Dead = true })
		found, err = survey.Managers(t.Context())
		require.NoError(t, err)
		assert.Contains(t, found.Evidence, "which has left the fabric")
	})
}

func TestOneManagerOnFourPlanesIsOneMaster(t *testing.T) {
	on(t, build(t, testfiles.Read(t, testfiles.Reference(t, "cases/xdr-planes.txt"))), func(t *testing.T, r *rig) {
		for _, port := range r.Named("gpu2 mlx5_0").Ports[1:] {
			port.Manager = &standin.Manager{State: 3}
		}
		located, err := r.walker.Locate(t.Context(), r.keys, r.truth)
		require.NoError(t, err)
		for _, survey := range []*discovery.Survey{located, r.findsAll(nil)} {
			found, err := survey.Managers(t.Context())
			require.NoError(t, err)
			assert.Len(t, found.Masters, 1)
		}
	})
}
