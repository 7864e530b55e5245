package topology_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func readCase(tb testing.TB, name string) string {
	tb.Helper()
	return testfiles.Read(tb, "testdata/cases/"+name)
}

// replaced is text with its one old changed.
func replaced(tb testing.TB, text, old, replacement string) string {
	tb.Helper()
	require.Equal(tb, 1, strings.Count(text, old), old)
	return strings.Replace(text, old, replacement, 1)
}

func TestEndsThatDisagreeOnTheRateGiveTheLowerKnownOne(t *testing.T) {
	proposal := propose(t, readCase(t, "rate-differs.txt"), nil)
	assert.Equal(t, "1xHDR", proposal.Snapshot.Fabric.Links[0].Rate.String())
	require.Len(t, proposal.Warnings, 1)
	assert.ErrorContains(t, proposal.Warnings[0], "fabric.txt:7: the link runs at 1xHDR here and at 4xHDR at line 15; 1xHDR is taken")

	for _, c := range []struct{ one, other, want string }{
		{"4xQDR", "4xFDR10", "4xQDR"}, {"4x???", "4xHDR", "4xHDR"}, {"?????", "1xSDR", "1xSDR"}, {"2xNDR", "4xHDR", "2xNDR"},
	} {
		for _, ends := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			text := replaced(t, readCase(t, "rate-differs.txt"), `"leaf1" lid 2 1xHDR`, `"leaf1" lid 2 `+ends[0])
			text = replaced(t, text, "[1]\t\t# \"spine1\" lid 1 4xHDR", `[1] # "spine1" lid 1 `+ends[1])
			assert.Equal(t, c.want, whole(t, text).Links[0].Rate.String(), ends)
		}
	}
}

func TestOneLostReplyLeavesNoTrace(t *testing.T) {
	first := propose(t, readCase(t, "small.txt"), nil).Snapshot
	unknown := replaced(t, readCase(t, "rate-differs.txt"), "1xHDR", "4x???")
	assert.Nil(t, propose(t, unknown, first).Snapshot)

	for _, glitch := range []string{"1xHDR", "4xNDR"} {
		after := first
		if snapshot := propose(t, replaced(t, readCase(t, "rate-differs.txt"), "1xHDR", glitch), first).Snapshot; snapshot != nil {
			after = propose(t, readCase(t, "small.txt"), snapshot).Snapshot
		}
		assert.Equal(t, first.Fabric, after.Fabric, glitch)
	}

	disputed := propose(t, readCase(t, "rate-differs.txt"), first).Snapshot
	confirmed := replaced(t, readCase(t, "rate-differs.txt"), "[1]\t\t# \"spine1\" lid 1 4xHDR", `[1] # "spine1" lid 1 1xHDR`)
	assert.Nil(t, propose(t, confirmed, disputed).Snapshot)
	assert.EqualValues(t, 200e9, disputed.Fabric.Links[0].FormerBps, "a real drop keeps its past")
}

func TestALinkThatOneEndListsCostsOnlyAWarning(t *testing.T) {
	clean := readCase(t, "routes-port-guid-differs.txt")
	for _, lost := range []string{"[1]\t\"S-0200000000000020\"[1]", `# lid 4 lmc 0 "leaf1"`} {
		proposal := propose(t, without(clean, lost), nil)
		assert.Equal(t, whole(t, clean), proposal.Snapshot.Fabric)
		require.Len(t, proposal.Warnings, 1)
		assert.ErrorContains(t, proposal.Warnings[0], "does not list this link")
	}
	ports := strings.SplitAfter(testfiles.Read(t, fatTreePorts), "\n")
	for name, text := range map[string]string{
		"many":          without(clean, `"leaf1" lid 2`),
		"the last line": without(clean, "# lid 7 lmc 0"),
		"a whole node":  without(clean, `# lid 4 lmc 0`, "Ca\t1 \"H-0200000000000040\""),
		"-p, the first": strings.Join(ports[1:], ""),
	} {
		_, problems := readDump(t, text).Build(nil, nil)
		assert.ErrorContains(t, topology.Refusal(problems), "has no line of its own", name)
	}
}

func TestOtherToolsOutputsAreNamed(t *testing.T) {
	const ibswitches = "Switch\t: 0x0200000000000010 ports 40 \"leaf1\" enhanced port 0 lid 1 lmc 0\n"
	for text, want := range map[string]string{
		readCase(t, "iblinkinfo.txt"):                "iblinkinfo",
		readCase(t, "ibdiagnet2.fdbs"):               "--routes",
		readCase(t, "routes-cr.dump"):                "--routes",
		ibswitches:                                   "ibswitches",
		"CA 'mlx5_0'\n\tCA type: MT4123\n":           "ibstat",
		"hca_id:\tmlx5_0\n":                          "ibv_devinfo",
		"{ SW Ports:28 SystemGUID:02000000000010 }":  ".lst",
		"START_NODES\nNodeDesc,NumPorts\n":           ".db_csv",
		utf16(t, readCase(t, "small.txt"))[2:][:200]: "UTF-16 with no byte order mark",
	} {
		_, err := topology.ReadDump("fabric.txt", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, `run "ibnetdiscover > fabric.txt"`)
	}
	assert.Equal(t, whole(t, readCase(t, "small.txt")), whole(t, "$ ibswitches\n"+ibswitches+"$ ibnetdiscover\n"+readCase(t, "small.txt")))
}
