package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// followTour runs in a shell each command that a demo suggested, and returns what they printed by their arguments.
func followTour(t *testing.T, suggestions string) map[string]string {
	t.Helper()
	export := regexp.MustCompile(`export IBSCOPE_DATA=.*`).FindString(suggestions)
	require.NotEmpty(t, export)
	printed, dir := map[string]string{}, t.TempDir()
	for _, command := range regexp.MustCompile(`(?m)^  (\S*ibscope (.*))$`).FindAllStringSubmatch(suggestions, -1) {
		shell := teststack.Command(t, "sh", "-c", export+"; "+command[1])
		shell.Dir = dir
		shell.Status()
		assert.Empty(t, shell.Err.String(), command[1])
		printed[command[2]] = shell.Out.String()
	}
	return printed
}

// requireStockTour holds the suggestions of a demo with the default flags to what it says of them.
func requireStockTour(t *testing.T, f folder, suggestions string) {
	t.Helper()
	printed := followTour(t, suggestions)
	for start, want := range map[string]string{
		"who leaf01 spine01": `(?m)^JOB .*\n4101 .*\n4102 `,
		"who --job":          `incast`,
		"health --since 1h":  `^CRITICAL: .* worst: switch_down at spine04\n`,
		"show":               `error_rate_high`,
		"path":               `(?s)spine04.*The path is broken`,
		"peers":              `(?m)^cn\d+ +198\.19\.`,
		`sql "SELECT`:        `project\d\t[\d.]+ TB`,
		"topology verify":    `192 of the plan's 192 cables are in place`,
		"doctor":             `warning +routes`,
	} {
		var found string
		for arguments, text := range printed {
			if strings.HasPrefix(arguments, start) {
				found += text
			}
		}
		assert.Regexp(t, want, found, start)
	}
	// The simulator planted these so many minutes before the end of its hour.
	assert.Equal(t, "link_down\t8\nswitch_down\t6", f.query(`SELECT finding, 60 - round((opened - (SELECT min(valid_from) FROM snapshots)) / 60)
		FROM finding_history WHERE finding IN ('link_down', 'switch_down', 'not_recorded') AND opened < (SELECT max(time) FROM finding_rounds) ORDER BY finding`))
	assert.Equal(t, "1", f.query("SELECT min(opened) < now() - INTERVAL 55 MINUTE FROM finding_history WHERE finding = 'degraded'"))
}
