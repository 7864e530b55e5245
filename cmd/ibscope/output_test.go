package main

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/service"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// obeyed has a bell, a backspace, an escape, a delete, the one-character form of "escape [",
// three characters that turn the direction of writing, and a line separator.
const obeyed = "\a\b\x1b\x7f\u009b\u202e\u2066\u200f\u2028"

func TestOutputForProgramsHoldsNothingThatATerminalObeys(t *testing.T) {
	const name = `né\` + obeyed + "x"
	s, p := teststack.NewScenario(t, 5*time.Minute), teststack.New(t)
	p.StartWorker()
	p.Play("f", s)
	literal := "unhex('" + hex.EncodeToString([]byte(name)) + "')"
	p.EditMinutes("ALTER TABLE rollup_minutes UPDATE src_name = " + literal + " WHERE true SETTINGS mutations_sync = 1")

	piped := ask(t, p, "sql", "SELECT concat("+literal+", unhex('9b'))").Succeeds()
	assert.Equal(t, "1", p.Query("SELECT '"+piped+"' = concat("+literal+", unhex('9b'))"), "ClickHouse reads the escapes back")
	assert.NotContains(t, piped, "\x9b")

	nested := ask(t, p, "sql", "SELECT ["+literal+"], map("+literal+", 1)").Succeeds()
	rows := ask(t, p, "sql", "--json", "SELECT "+literal+" AS name").Succeeds()
	assert.Equal(t, name, parseJSON[[]struct{ Name string }](t, rows)[0].Name)
	ranking := ask(t, p, "top", "--json", teststack.SinceScenario).Succeeds()
	assert.Equal(t, name, parseJSON[top.Ranking](t, ranking).Rows[0].SrcName)

	var logged strings.Builder
	log, err := service.NewLogger(&logged, "info", "json")
	require.NoError(t, err)
	log.Info(name)
	assert.Equal(t, name, parseJSON[struct{ Msg string }](t, logged.String()).Msg)

	for _, output := range []string{piped, nested, rows, ranking, logged.String()} {
		assert.Contains(t, output, "né")
		assert.False(t, strings.ContainsAny(output, obeyed), "%q", output)
	}
}
