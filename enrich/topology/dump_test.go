package topology_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

const (
	oddForms = "testdata/made-odd-forms.txt"
	fatTree  = "testdata/fat-tree-2/ibnetdiscover.txt"
)

func readDump(tb testing.TB, text string) *topology.Dump {
	tb.Helper()
	dump, err := topology.ReadDump("fabric.txt", strings.NewReader(text))
	require.NoError(tb, err)
	return dump
}

// whole returns the fabric of a dump that must be fit to store.
func whole(tb testing.TB, text string) *topology.Fabric {
	tb.Helper()
	fabric, problems := readDump(tb, text).Build(nil, nil)
	require.NoError(tb, topology.Refusal(problems))
	return fabric
}

func named(tb testing.TB, fabric *topology.Fabric, name string) *topology.Node {
	tb.Helper()
	i := slices.IndexFunc(fabric.Nodes, func(n topology.Node) bool { return n.Name == name })
	require.GreaterOrEqual(tb, i, 0, "no node %s", name)
	return &fabric.Nodes[i]
}

func utf16(tb testing.TB, text string) string {
	tb.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(tb, err)
	return encoded
}

func TestReferenceDumpsGiveTheirIndependentCounts(t *testing.T) {
	for _, row := range testfiles.Table(t, testfiles.Reference(t, "dumps/SOURCES.tsv")) {
		t.Run(row["file"], func(t *testing.T) {
			fabric, problems := readDump(t, testfiles.Read(t, testfiles.Reference(t, "dumps/"+row["file"]))).Build(nil, nil)
			counts := fabric.Count()
			assert.Equal(t, topology.Counts{
				Switches: row.Int(t, "switches"), Adapters: row.Int(t, "adapters"), Routers: row.Int(t, "routers"), Hosts: counts.Hosts,
				Links: row.Int(t, "links"), SwitchLinks: row.Int(t, "switch_links"), SwitchPairs: row.Int(t, "switch_pairs"),
			}, counts)
			assert.Equal(t, strings.Contains(row["note"], "excerpt"), topology.Refusal(problems) != nil, "refused: %v", problems)
		})
	}
}

func TestEveryFormGivesTheSameCabling(t *testing.T) {
	cabling := func(t *testing.T, path string) []string {
		var cables []string
		for _, link := range whole(t, testfiles.Read(t, path)).Links {
			ends := []string{fmt.Sprint(link.A.PortGUID, link.A.Number, link.A.LID), fmt.Sprint(link.B.PortGUID, link.B.Number, link.B.LID)}
			slices.Sort(ends)
			cables = append(cables, fmt.Sprint(ends, link.Rate, link.Kind))
		}
		slices.Sort(cables)
		return cables
	}
	for _, fabric := range []string{"fat-tree-2", "fat-tree-3", "torus-lmc2"} {
		want := cabling(t, "testdata/"+fabric+"/ibnetdiscover.txt")
		require.NotEmpty(t, want)
		for _, form := range []string{"full", "grouped", "ports"} {
			assert.Equal(t, want, cabling(t, "testdata/"+fabric+"/ibnetdiscover-"+form+".txt"), "%s %s", fabric, form)
		}
	}
}

func TestPortsFormTakesNodeGUIDsFromTheStoredFabric(t *testing.T) {
	stored := whole(t, testfiles.Read(t, "testdata/torus-lmc2/ibnetdiscover.txt"))
	fabric, problems := readDump(t, testfiles.Read(t, "testdata/torus-lmc2/ibnetdiscover-ports.txt")).Build(nil, stored)
	assert.Empty(t, problems)
	assert.Equal(t, stored, fabric)
}

func TestOddForms(t *testing.T) {
	fabric := whole(t, testfiles.Read(t, oddForms))
	var links []string
	for _, l := range fabric.Links {
		links = append(links, fmt.Sprintf("%x:%d(%s) %x:%d(%s) %s %d", uint64(l.A.Node), l.A.Number, l.A.Label, uint64(l.B.Node), l.B.Number, l.B.Label, l.Kind, l.Rate.CapacityBps()))
	}
	assert.Equal(t, []string{
		"a00010:1(13) c00010:1() host 200000000000",
		"a00010:2(14) c00010:2(2) host 200000000000",
		"a00010:3() a00010:4() switch 100000000000",
		"a00010:127() b00010:1(1/1/1) switch 54545454545",
		"a00010:128() b00010:2(1/1/2) switch 0",
		"a00010:129() d00010:1() other 400000000000",
		"b00010:149() e00010:1() other 200000000000",
	}, links)
	assert.Equal(t, topology.End{Port: topology.Port{Node: 0xc00010, Number: 2}, PortGUID: 0xc00012, Label: "2", LID: 8, LMC: 2}, fabric.Links[1].B)
	assert.Equal(t, `rack 7 "east" # line 1`, fabric.Node(0xa00010).Name)
	assert.Equal(t, "gpu001", fabric.Node(0xc00010).Host)
	assert.Empty(t, fabric.Node(0xd00010).Host, "an aggregation node is no host")
}

func TestDumpsAsPeopleSaveThem(t *testing.T) {
	for _, path := range []string{fatTree, "testdata/fat-tree-2/ibnetdiscover-ports.txt"} {
		clean := testfiles.Read(t, path)
		for name, text := range map[string]string{
			"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
			"CR":               strings.ReplaceAll(clean, "\n", "\r"),
			"BOM":              "\ufeff" + clean,
			"UTF-16":           utf16(t, strings.ReplaceAll(clean, "\n", "\r\n")),
			"no tabs":          strings.ReplaceAll(clean, "\t", ""),
			"blank lines":      strings.ReplaceAll(clean, "\n", "\n\n"),
			"terminal capture": "=~=~ PuTTY log ~=~=\n[1] 4242\n[root@ufm ~]# ibnetdiscover\n" + clean + "[root@ufm ~]# ",
			"upper-case GUIDs": regexp.MustCompile(`[0-9a-f]{15,16}`).ReplaceAllStringFunc(clean, strings.ToUpper),
		} {
			assert.Equal(t, whole(t, clean), whole(t, text), "%s %s", path, name)
		}
	}
}

func TestADumpCutOffAnywhereIsRefused(t *testing.T) {
	text := strings.TrimSpace(testfiles.Read(t, oddForms))
	// A node with no port lines yet is a whole dump of a host with no link.
	for end := strings.Index(text, "[1][ext 13]") + len("[1]"); end < len(text); end++ {
		_, problems := readDump(t, text[:end]).Build(nil, nil)
		require.Regexp(t, `^fabric\.txt:\d+: `, topology.Refusal(problems), "cut after %q", text[end-30:end])
	}
}

func TestContradictionsAreRefusedWithTheirLine(t *testing.T) {
	clean := testfiles.Read(t, oddForms)
	for _, c := range []struct{ old, replacement, want string }{
		{`"S-0000000000b00010"[1]`, `"S-0000000000b00010"[2]`, "fabric.txt:20: 0x0000000000a00010 port 127 leads to"},
		{"[4]\t\"S-", "[3]\t\"S-", "fabric.txt:19: 0x0000000000a00010 port 3 already stands at line 18"},
		{"Switch\t129", "Switch\t128", "fabric.txt:22: port 129 on a node with ports 1 to 128"},
		{`"R-0000000000e00010"[1]`, `"H-0000000000e00010"[1]`, "fabric.txt:32: node 0x0000000000e00010 is of kind adapter here"},
	} {
		require.Contains(t, clean, c.old)
		_, problems := readDump(t, strings.Replace(clean, c.old, c.replacement, 1)).Build(nil, nil)
		assert.ErrorContains(t, topology.Refusal(problems), c.want)
	}
}

func TestWhatIsNoTopologyIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "no nodes found",
		"ibwarn: no devices": "no nodes found",
		"Ca\t : 0x0c42a10300100040 ports 1 devid 0x101b vendid 0x2c9 \"cn0001\"": "fabric.txt:1: this is the output of ibnetdiscover -l",
		"\n< [3]\t\"S-0000000000a00010\"[4]\t\t# \"x\" lid 1 4xEDR":              "fabric.txt:2: this is the output of ibnetdiscover --diff",
		"\n\n" + strings.Repeat("x", 1<<17):                                      "fabric.txt:3: line longer than the limit of 64 KiB",
	} {
		_, err := topology.ReadDump("fabric.txt", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

type endlessLines struct{}

func (endlessLines) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = '#'
	}
	p[len(p)-1] = '\n'
	return len(p), nil
}

func TestAnEndlessDumpIsRefused(t *testing.T) {
	_, err := topology.ReadDump("fabric.txt", endlessLines{})
	assert.EqualError(t, err, "fabric.txt: larger than the limit of 256 MiB")
}

func TestCapacities(t *testing.T) {
	for text, want := range map[string]uint64{
		"1xSDR": 2e9, "4xDDR": 16e9, "4xQDR": 32e9, "4xFDR10": 40e9, "4xFDR": 54_545_454_545, "12xEDR": 300e9,
		"2xHDR": 100e9, "4xNDR": 400e9, "8xXDR": 1600e9, "4x???": 0, "??HDR": 0, "4xGDR": 0,
	} {
		rate, ok := topology.ParseRate(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, rate.CapacityBps(), text)
		assert.Equal(t, text, rate.String())
	}
}

func BenchmarkParseSelene(b *testing.B) {
	text := testfiles.Read(b, testfiles.Reference(b, "dumps/selene-compute-hdr.txt"))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		whole(b, text)
	}
}

func FuzzDump(f *testing.F) {
	f.Add(testfiles.Read(f, oddForms))
	f.Add("CA 1 1 0x11 4x EDR - SW 2 1 0x20 ( 'a' - 'b' )\nSW 2 1 0x20 4x EDR - CA 1 1 0x11 ( 'b' - 'a' )\nSW 2 2 0x20 4x ??? 'b'\n")
	earlier := whole(f, testfiles.Read(f, oddForms))
	f.Fuzz(func(t *testing.T, text string) {
		dump, err := topology.ReadDump("f", strings.NewReader(text))
		if err != nil {
			return
		}
		fabric, problems := dump.Build(nil, earlier)
		if topology.Refusal(problems) != nil {
			return
		}
		cabled := map[topology.Port]bool{}
		for _, link := range fabric.Links {
			for _, end := range []topology.End{link.A, link.B} {
				require.False(t, cabled[end.Port], "two cables in %s", end.Port)
				require.True(t, end.Number >= 1 && end.Number <= fabric.Node(end.Node).Ports, "%s does not exist", end.Port)
				cabled[end.Port] = true
			}
		}
		topology.Diff(earlier, fabric)
		require.Empty(t, topology.Diff(fabric, fabric))
	})
}
