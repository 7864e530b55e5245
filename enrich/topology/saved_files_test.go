package topology_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

// asEditorsSave returns a text in the ways that any file may arrive.
func asEditorsSave(t *testing.T, clean string) map[string]string {
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	return map[string]string{
		"Notepad":             "\ufeff" + windows,
		"PowerShell":          utf16(t, windows),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"CR, and a last LF":   strings.ReplaceAll(clean, "\n", "\r") + "\n",
		"converted twice":     strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"no last line end":    strings.TrimRight(clean, "\n"),
		"blank lines":         "\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"from a web page":     strings.ReplaceAll(clean, " ", "\u00a0"),
		"with a comment line": "# from the wiki\n" + clean,
	}
}

// asTerminalsLog adds the ways in which a tool's output may arrive.
func asTerminalsLog(t *testing.T, clean string) map[string]string {
	forms := asEditorsSave(t, clean)
	forms["indented"] = "    " + strings.ReplaceAll(clean, "\n", "\n    ")
	forms["coloured"] = "\x1b[?2004l" + regexp.MustCompile(`0x\w+|lid`).ReplaceAllString(clean, "\x1b[01;31m\x1b[K$0\x1b[m\x1b[K")
	forms["joined"] = "\ufeff# first\n\ufeff" + clean
	return forms
}

// asSpreadsheetsSave adds the ways in which a table may arrive.
func asSpreadsheetsSave(t *testing.T, clean string) map[string]string {
	forms := asEditorsSave(t, clean)
	header, rows, _ := strings.Cut(clean, "\n")
	forms["semicolons"] = "sep=;\r\n" + strings.ReplaceAll(clean, ",", ";")
	forms["Unicode text"] = utf16(t, strings.ReplaceAll(clean, ",", "\t"))
	forms["all quoted"] = regexp.MustCompile(`[^,\n]+`).ReplaceAllString(clean, `"$0"`)
	forms["title and empty rows"] = "Machine room 2,,\n,,\n" + clean + ",,\n"
	forms["typed"] = strings.ReplaceAll(strings.ToUpper(header)+"\n"+rows, ",", ", ")
	forms["R"] = strings.ReplaceAll(clean, ",,", ",NA,")
	forms["data frame"] = regexp.MustCompile(`(?m),(\d+)(,|$)`).ReplaceAllString(clean, ",$1.0$2")
	return forms
}

func requireSameInEveryForm[T any](t *testing.T, clean string, forms func(*testing.T, string) map[string]string, read func(string, io.Reader) (T, error)) {
	want, err := read("file", strings.NewReader(clean))
	require.NoError(t, err)
	require.NotEmpty(t, want)
	for name, text := range forms(t, clean) {
		// A pipe may end a chunk anywhere, between a CR and its LF too.
		got, err := read("file", iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestEveryKindOfFileAsPeopleSaveIt(t *testing.T) {
	small := readCase(t, "small.txt")
	t.Run("dump", func(t *testing.T) {
		requireSameInEveryForm(t, small, asTerminalsLog, func(file string, r io.Reader) (topology.Proposal, error) {
			dump, err := topology.ReadDump(file, r)
			if err != nil {
				return topology.Proposal{}, err
			}
			return topology.Update{Dump: dump}.Propose(nil)
		})
	})
	for _, name := range []string{"routes-cr.dump", "ibdiagnet2.fdbs"} {
		t.Run(name, func(t *testing.T) {
			requireSameInEveryForm(t, strings.ReplaceAll(readCase(t, name), "\r", "\n"), asTerminalsLog, func(file string, r io.Reader) (topology.Tables, error) {
				var routes topology.Routes
				err := routes.Read(file, r)
				tables, problems := routes.Match(whole(t, small))
				assert.Empty(t, problems)
				return tables, err
			})
		})
	}
	t.Run("name map", func(t *testing.T) {
		requireSameInEveryForm(t, readCase(t, "names-stale-description.map"), asTerminalsLog, topology.ReadNameMap)
	})
	t.Run("M_Keys", func(t *testing.T) {
		requireSameInEveryForm(t, "0x0200000000000011 0x00000000000000ff\n0x2 0x1\n", asTerminalsLog, topology.ReadMKeys)
	})
	t.Run("multicast groups", func(t *testing.T) {
		requireSameInEveryForm(t, saquery, asTerminalsLog, topology.ReadMulticastGroups)
	})
	t.Run("agent map", func(t *testing.T) {
		const clean = "agent,node,sub_agent,ifindex_offset\n10.0.0.1,leaf1,,1000\n10.0.0.2,cn101 mlx5_0,1,\n"
		requireSameInEveryForm(t, clean, asSpreadsheetsSave, func(file string, r io.Reader) ([]topology.AgentRule, error) {
			agents, err := topology.ReadAgentMap(file, r)
			if err != nil {
				return nil, err
			}
			return agents.Rules, nil
		})
	})
	t.Run("labels", func(t *testing.T) {
		const clean = "node,tier,role,unit,asset tag\nleaf1,1,,40,Süd 7\ncn101 mlx5_0,,storage,,\n"
		requireSameInEveryForm(t, clean, asSpreadsheetsSave, func(file string, r io.Reader) ([]topology.LabelRow, error) {
			labels, err := topology.ReadLabels(file, r)
			if err != nil {
				return nil, err
			}
			return labels.Rows, nil
		})
	})
}
