package release_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// goAPIItem starts a break or a correction that is about the Go API.
const goAPIItem = "go "

func isGoAPICorrection(c correction) bool { return strings.HasPrefix(c.item, goAPIItem) }

func TestReleasedGoAPIIsKept(t *testing.T) {
	dependOnSources(t)
	present, fixture := flattenAPI(t, testfiles.Root(t, ".")), filepath.Join(released, "goapi.txt")
	if *recordSurface {
		require.NoError(t, os.WriteFile(fixture, []byte(present), 0o644))
	}
	corrections := slices.DeleteFunc(readCorrections(t), func(c correction) bool { return !isGoAPICorrection(c) })
	if complaints := unexcused(goAPIBreaks(t, testfiles.Read(t, fixture), present), corrections); len(complaints) > 0 {
		assert.Fail(t, "the released Go API is not kept", strings.Join(complaints, "\n"))
	}
}

// goAPIBreaks returns the incompatible changes between two results of flattenAPI.
func goAPIBreaks(t *testing.T, promised, present string) []string {
	t.Helper()
	var breaks []string
	for _, change := range apidiff.Changes(typeCheck(t, promised), typeCheck(t, present)).Changes {
		// A foreign type counts only where something of ours mentions it.
		if !change.Compatible && !strings.HasPrefix(change.Message, foreignPrefix) {
			breaks = append(breaks, goAPIItem+change.Message)
		}
	}
	return breaks
}

func typeCheck(t *testing.T, source string) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "goapi.txt", source, parser.SkipObjectResolution)
	require.NoError(t, err)
	checked, err := (&types.Config{IgnoreFuncBodies: true}).Check("api", files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return checked
}

func TestGoAPIComparisonCanFail(t *testing.T) {
	const public = `package store
import ("example.test/m/internal/clients"; "example.test/other")
const Limit = 0.25
type Row struct{ clients.Login; Bytes uint64; hidden int }
func (Row) Sum() uint64 { return 0 }
func Open(clients.Server, other.Log) *Row { return nil }`
	const clients = "package clients\ntype Login struct{ User string }\ntype Server struct{ Port int }"
	const other = "package other\ntype Log struct{ Level int }"
	edit := func(text string, oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(text) }
	flatten := func(t *testing.T, edits map[string]string) string {
		sources := map[string]string{
			"go.mod":         "module example.test/m\ngo 1.26\nrequire example.test/other v0.0.0\nreplace example.test/other => ./other",
			"store/store.go": public, "internal/clients/clients.go": clients, "other/go.mod": "module example.test/other", "other/other.go": other,
		}
		maps.Copy(sources, edits)
		dir, files := t.TempDir(), fstest.MapFS{}
		for name, text := range sources {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		require.NoError(t, os.CopyFS(dir, files))
		return flattenAPI(t, dir)
	}
	// In aliased, Row has moved to an internal package.
	aliased := func(oldAndNew ...string) map[string]string {
		return map[string]string{
			"store/internal/rows/rows.go": edit(public, append(oldAndNew, "package store", "package rows")...),
			"store/store.go":              "package store\nimport \"example.test/m/store/internal/rows\"\nconst Limit = rows.Limit\ntype Row = rows.Row\nvar Open = rows.Open",
		}
	}
	promised := flatten(t, nil)
	for name, c := range map[string]struct {
		edits map[string]string
		want  string
	}{
		"an internal package moves": {edits: map[string]string{
			"internal/base/clients/clients.go": clients, "store/store.go": edit(public, "internal/clients", "internal/base/clients"),
		}},
		"a type becomes an alias, and gains a field": {edits: aliased("hidden int", "Packets uint64")},
		"another module changes":                     {edits: map[string]string{"other/other.go": edit(other, "Level int", "Lines []string")}},
		"an aliased type loses a method":             {aliased("Sum", "sum"), "go Store_Row.Sum: removed"},
		"a function goes":                            {map[string]string{"store/store.go": edit(public, "Open", "open")}, "go Store_Open: removed"},
		"a constant changes":                         {map[string]string{"store/store.go": edit(public, "0.25", "0.5")}, "go Store_Limit: value changed from 0.25 to 0.5"},
		"a promoted field goes":                      {map[string]string{"internal/clients/clients.go": edit(clients, "User", "Name")}, "go Store_Row.User: removed"},
		"a parameter gets another internal type": {
			map[string]string{"store/store.go": edit(public, "clients.Server", "clients.Login")}, "go internal_clients_Server.Port: removed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			breaks := goAPIBreaks(t, promised, flatten(t, c.edits))
			if c.want == "" {
				assert.Empty(t, breaks)
			} else {
				assert.Contains(t, breaks, c.want)
			}
		})
	}
}
