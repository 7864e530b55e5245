package testfiles

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ManualBlocks returns the code blocks in one language under a heading of a page in docs. There must be some.
func ManualBlocks(tb testing.TB, page, heading, language string) (blocks []string) {
	tb.Helper()
	_, section, _ := strings.Cut(Read(tb, Root(tb, "docs/"+page)), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(tb, blocks, "%s has no %s under %q", page, language, heading)
	return blocks
}

// ManualCommands returns the shell commands under a heading, without their comments.
func ManualCommands(tb testing.TB, page, heading string) (commands []string) {
	tb.Helper()
	for line := range strings.Lines(strings.Join(ManualBlocks(tb, page, heading, "sh"), "")) {
		if command, _, _ := strings.Cut(line, "#"); strings.TrimSpace(command) != "" {
			commands = append(commands, strings.TrimSpace(command))
		}
	}
	return commands
}
