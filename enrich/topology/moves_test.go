package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

const (
	hostA, hostB = "a hca:1 - leaf1:1", "b hca:1 - leaf1:2"
	uplink       = "leaf1:9 - spine:1"
)

// withFixedCables returns a dump of some cables, and of enough others for it to be the same subnet each time.
func withFixedCables(cables ...string) string {
	cables = append(slices.Clone(cables), "leaf1:10 - spine:2", "leaf2:10 - spine:3")
	for i := 20; i < 30; i++ {
		cables = append(cables, fmt.Sprintf("x%d hca:1 - leaf1:%[1]d", i), fmt.Sprintf("y%d hca:1 - leaf2:%[1]d", i))
	}
	return testfiles.DumpOf(cables...)
}

// afterSweeps starts from hostA, hostB and uplink. It also checks that the same sweep again stores nothing.
func afterSweeps(t *testing.T, sweeps ...[]string) *topology.Snapshot {
	t.Helper()
	last := proposed(t, sweepOf(t, withFixedCables(hostA, hostB, uplink)), nil).Snapshot
	for _, cables := range sweeps {
		if next := proposed(t, sweepOf(t, withFixedCables(cables...)), last).Snapshot; next != nil {
			last = next
		}
		require.Nil(t, proposed(t, sweepOf(t, withFixedCables(cables...)), last).Snapshot, sweeps)
	}
	return last
}

func movesOf(s *topology.Snapshot) (moves []string) {
	for _, m := range s.Fabric.Moves {
		now := "nowhere"
		if a, b := s.Fabric.Node(m.Now[0].Node), s.Fabric.Node(m.Now[1].Node); a != nil {
			now = fmt.Sprintf("%s:%d - %s:%d", a.Name, m.Now[0].Number, b.Name, m.Now[1].Number)
		}
		moves = append(moves, fmt.Sprintf("%s:%d - %s:%d is %s", m.Names[0], m.Was[0].Number, m.Names[1], m.Was[1].Number, now))
	}
	return moves
}

func TestSweepsFollowACableToOtherPorts(t *testing.T) {
	const aAtB, bAtA, aElsewhere = "a hca:1 - leaf1:2", "b hca:1 - leaf1:1", "a hca:1 - leaf2:5"
	swap := []string{hostA + " is " + aAtB, hostB + " is " + bAtA}
	for name, c := range map[string]struct {
		sweeps  [][]string
		moves   []string
		missing int
	}{
		"an uplink at the spine": {sweeps: [][]string{{hostA, hostB, "leaf1:9 - spine:7"}}, moves: []string{uplink + " is leaf1:9 - spine:7"}},
		"an uplink at the leaf":  {sweeps: [][]string{{hostA, hostB, "leaf2:9 - spine:1"}}, moves: []string{uplink + " is leaf2:9 - spine:1"}},
		"both ends, unplugged in between": {
			sweeps: [][]string{{hostA, hostB}, {hostA, hostB, "leaf1:8 - spine:7"}}, moves: []string{uplink + " is leaf1:8 - spine:7"},
		},
		"both ends and back": {sweeps: [][]string{{hostA, hostB, "leaf1:8 - spine:7"}, {hostA, hostB, uplink}}},
		"one end after the other": {
			sweeps: [][]string{{hostA, hostB, "leaf1:9 - spine:7"}, {hostA, hostB, "leaf2:9 - spine:7"}}, moves: []string{uplink + " is leaf2:9 - spine:7"},
		},
		"a swap":                     {sweeps: [][]string{{aAtB, bAtA, uplink}}, moves: swap},
		"a swap, slowly":             {sweeps: [][]string{{hostB, uplink}, {uplink}, {bAtA, uplink}, {aAtB, bAtA, uplink}}, moves: swap},
		"half a swap":                {sweeps: [][]string{{bAtA, uplink}}, moves: []string{hostA + " is nowhere", hostB + " is " + bAtA}},
		"half a swap, undone":        {sweeps: [][]string{{bAtA, uplink}, {uplink}, {hostA, uplink}, {hostA, hostB, uplink}}},
		"a swap and back":            {sweeps: [][]string{{aAtB, bAtA, uplink}, {hostA, hostB, uplink}}},
		"moved and then off":         {sweeps: [][]string{{aElsewhere, hostB, uplink}, {hostB, uplink}}, moves: []string{hostA + " is " + aElsewhere}, missing: 1},
		"moved and then replaced":    {sweeps: [][]string{{aElsewhere, hostB, uplink}, {"a hca#2:1 - leaf2:5", hostB, uplink}}, moves: []string{hostA + " is " + aElsewhere}},
		"a replaced adapter":         {sweeps: [][]string{{hostB, uplink}, {"a hca#2:1 - leaf1:1", hostB, uplink}}},
		"new cables":                 {sweeps: [][]string{{hostA, hostB, uplink, "c hca:1 - leaf1:3", "leaf1:8 - spine:7"}}},
		"a new cable and a lost one": {sweeps: [][]string{{hostB, uplink, "c hca:1 - leaf1:3"}}, missing: 1},
	} {
		last := afterSweeps(t, c.sweeps...)
		assert.ElementsMatch(t, c.moves, movesOf(last), name)
		assert.Equal(t, c.missing, countMissing(last), name)
	}
}

func TestASwitchThatIsReplacedACableAtATimeLeavesNoMove(t *testing.T) {
	cablesAt := func(top string, count int) []string {
		cables := []string{hostA, hostB, uplink}
		for i := 1; i <= count; i++ {
			cables = append(cables, fmt.Sprintf("leaf2:%d - %s:%[1]d", i, top))
		}
		return cables
	}
	assert.Empty(t, movesOf(afterSweeps(t, cablesAt("top", 5), cablesAt("top", 0), cablesAt("top#new", 1))), "it has the old name")
	sweeps := [][]string{cablesAt("top", 5), cablesAt("top", 0), cablesAt("spare", 1)}
	assert.Len(t, movesOf(afterSweeps(t, sweeps...)), 1, "one cable of five does not show a replacement")
	last := afterSweeps(t, append(sweeps, cablesAt("spare", 3), cablesAt("spare", 4), cablesAt("spare", 5))...)
	assert.Empty(t, movesOf(last))
	assert.Zero(t, countMissing(last))
}

func TestAMoveEndsByAcceptOrALoad(t *testing.T) {
	cables := []string{"a hca:1 - leaf1:2", "b hca:1 - leaf1:1", "leaf1:9 - spine:7"}
	moved := afterSweeps(t, cables)
	accept := func(text string) *topology.Snapshot {
		place, err := moved.Fabric.FindPlace(text)
		require.NoError(t, err)
		proposal := moved.Accept(func(link topology.Link) bool { return place.Has(link.A.Port) || place.Has(link.B.Port) }, time.UnixMilli(2))
		assert.Equal(t, topology.MoveAccepted, proposal.Changes[0].Kind)
		assert.Nil(t, proposed(t, sweepOf(t, withFixedCables(cables...)), proposal.Snapshot).Snapshot, "the next sweep agrees")
		return proposal.Snapshot
	}
	for place, left := range map[string]int{"spine:7": 2, "spine:1": 2, "a": 2, "leaf1:1": 1, "leaf1": 0} {
		assert.Len(t, accept(place).Fabric.Moves, left, place)
	}
	assert.Len(t, moved.Fabric.Moves, 3, "a snapshot never changes")
	assert.Empty(t, proposed(t, topology.Update{Dump: readDump(t, withFixedCables(cables...))}, moved).Snapshot.Fabric.Moves)

	renamed := proposed(t, topology.Update{Names: topology.NameMap{topology.GUID(testfiles.GUIDOf("spine")): "top"}}, moved).Snapshot
	assert.Contains(t, movesOf(renamed), "leaf1:9 - top:1 is leaf1:9 - top:7", "new names are no new dump")
}

func TestHoweverHostsAreRepluggedEachMoveIsFromItsFirstPort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var sweeps [][]string
		const count = 5
		for i := range count {
			ports, cables := random.Perm(3), []string{uplink}
			for h, host := range []string{"a", "b"} {
				if i == count-1 || random.IntN(3) > 0 {
					cables = append(cables, fmt.Sprintf("%s hca:1 - leaf1:%d", host, ports[h]+1))
				}
			}
			sweeps = append(sweeps, cables)
		}
		var want []string
		for h, home := range []string{hostA, hostB} {
			if now := sweeps[count-1][h+1]; now != home {
				want = append(want, strings.Join([]string{home, now}, " is "))
			}
		}
		last := afterSweeps(t, sweeps...)
		require.ElementsMatch(t, want, movesOf(last), sweeps)
		require.Zero(t, countMissing(last), sweeps)
	}
}
