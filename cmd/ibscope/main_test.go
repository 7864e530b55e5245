package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// folder is a data folder, and the commands that use it.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T) folder {
	t.Helper()
	f := folder{t, filepath.Join(t.TempDir(), "data")}
	t.Cleanup(f.awaitNoProcess)
	return f
}

func (f folder) ibscope(args ...string) *teststack.Process {
	return teststack.Ibscope(f.t, args...).With("--data", f.path)
}

func (f folder) query(sql string) string { return f.ibscope("sql", sql).Succeeds() }

func (f folder) up(args ...string) *teststack.Process {
	up := f.ibscope("up", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--batch-wait=200ms").With(args...).Launch()
	up.Await("joined the consumer group")
	return up
}

// processes finds the stack by its argument, and the engine by its working folder.
func (f folder) processes() []string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(all, func(process string) bool {
		dir, _ := os.Readlink(process + "/cwd")
		command, _ := os.ReadFile(process + "/cmdline")
		return !strings.Contains(dir+string(command), f.path)
	})
}

func (f folder) awaitNoProcess() {
	teststack.Eventually(f.t, "no process is left", func() bool { return len(f.processes()) == 0 })
}

func parseJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryCommandHasExamplesThatUseItsFlags(t *testing.T) {
	root := newRootCommand()
	eachCommand(root, func(cmd *cobra.Command) {
		require.Contains(t, cmd.Example, "ibscope ", cmd.CommandPath())
		for _, example := range regexp.MustCompile(`ibscope .*`).FindAllString(cmd.Example, -1) {
			target, _, err := root.Find(strings.Fields(example)[1:])
			require.NoError(t, err, example)
			for _, flag := range regexp.MustCompile(` --([a-z0-9-]+)`).FindAllStringSubmatch(example, -1) {
				assert.NotNil(t, target.Flag(flag[1]), "%s: --%s", example, flag[1])
			}
		}
	})
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	manual := testfiles.Read(t, testfiles.Root(t, "docs/settings.md"))
	known := map[string]bool{"help": true}
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			known[flag.Name] = true
			assert.True(t, strings.Contains(manual, "`--"+flag.Name+"`"), "%s --%s", cmd.CommandPath(), flag.Name)
		})
	})
	for _, flag := range regexp.MustCompile("`--([a-z-]+)`").FindAllStringSubmatch(manual, -1) {
		assert.True(t, known[flag[1]], "the manual has --%s", flag[1])
	}
}

func TestCompletionAndVersion(t *testing.T) {
	assert.Contains(t, teststack.Ibscope(t, "__complete", "top", "--kind", "").Succeeds(), "switch\nhost\nother")
	assert.Contains(t, teststack.Ibscope(t, "completion", "bash").Succeeds(), "__start_ibscope")
	assert.Contains(t, teststack.Ibscope(t, "version").Setenv("IBSCOPE_JSON=true").Succeeds(), `"schema": `)
}

func TestMistakesGetARemedy(t *testing.T) {
	for want, args := range map[string][]string{
		"give --clickhouse, or --data":        {"top"},
		"but not both":                        {"sql", "--data=x", "--clickhouse=127.0.0.1:1", "SELECT 1"},
		"is not an ibscope data folder":       {"top", "--data", filepath.Join(t.TempDir(), "typo")},
		"usage: ibscope topology check DUMP":  {"topology", "check", ""},
		"no such file":                        {"topology", "check", "absent.txt"},
		"neither a duration":                  {"top", "--since=yesterday", "--data=x"},
		`fabric name "a b"`:                   {"ingest", "--fabric=a b"},
		"expected whole days":                 {"migrate", "--print", "--keep-raw=36h"},
		"expected an address or a network":    {"ingest", "--allow=lan"},
		"the user, password and TLS have fla": {"top", "--clickhouse=tcp://me:s3cret@127.0.0.1"},
	} {
		output := teststack.Ibscope(t, args...).Fails()
		assert.Contains(t, output, want)
		assert.NotContains(t, output, "s3cret")
	}
}
