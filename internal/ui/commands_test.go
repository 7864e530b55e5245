package ui_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// answerOf runs ibscope as its own process, and reads its JSON. health and path exit with a status that is part of their answer.
func answerOf[Answer any](t *testing.T, p *teststack.Pipeline, args ...string) (answer Answer) {
	t.Helper()
	command := teststack.Ibscope(t, args...).With(p.Flags("clickhouse")...).With("--json")
	command.Status()
	err := json.Unmarshal([]byte(command.Out.String()), &answer)
	// A topology.GUID can be written as JSON but not read back. It stays zero, and all else is read.
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); !is || mismatch.Type != reflect.TypeFor[topology.GUID]() {
		require.NoError(t, err, "%v: %s", args, &command.Err)
	}
	return answer
}

// command gives the arguments of the command that the page offers, as a shell reads them.
func (b tab) command() []string {
	b.tb.Helper()
	line := b.text(`[...document.querySelectorAll("code")].at(-1).textContent`)
	return strings.Split(teststack.Command(b.tb, "sh", "-c", `printf '%s\n' `+line).Succeeds(), "\n")[1:]
}

// inOneMinute repeats some reading until the minute does not turn during it, since that moves the range of every live answer.
func inOneMinute(t *testing.T, read func()) {
	t.Helper()
	teststack.Eventually(t, "the page and the command answer in the same minute", func() bool {
		began := time.Now().Truncate(time.Minute)
		read()
		return time.Since(began) < time.Minute
	})
}

func at(minute time.Time) string { return fmt.Sprint("at=", minute.Unix()) }

func minuteOf(t time.Time) string { return t.UTC().Format(timerange.MinuteLayout) }

// tenths rounds a half away from zero, as a browser does.
func tenths(value float64) string { return new(big.Rat).SetFloat64(value).FloatString(1) }

func percent(share *float64) string {
	if share == nil {
		return "unknown"
	}
	return tenths(100**share) + "%"
}

func withMargin(share float64, margin *float64) string {
	if margin == nil {
		return percent(&share) + " ±unknown"
	}
	return percent(&share) + " ±" + tenths(max(0.1, 100**margin))
}

func linkOf(from string, fromPort uint8, to string, toPort uint8) string {
	return fmt.Sprintf("%s [%d] → %s [%d]", from, fromPort, to, toPort)
}

// assertRows compares the first columns of each row, as many as are wanted. A table with no rows would prove nothing.
func assertRows[Item any](t *testing.T, got [][]string, items []Item, want func(Item) []string) {
	t.Helper()
	require.NotEmpty(t, items)
	require.Len(t, got, len(items))
	for i, item := range items {
		cells := want(item)
		assert.Equal(t, cells, got[i][:len(cells)])
	}
}

func assertFindings(t *testing.T, cards [][]string, findings []health.Finding) {
	t.Helper()
	require.Len(t, cards, len(findings))
	for i, f := range findings {
		assert.Equal(t, f.Severity+" "+strings.ReplaceAll(f.Kind, "_", " "), cards[i][0])
		assert.Equal(t, strings.NewReplacer(" - ", " – ", "fabric "+f.Fabric, "the whole fabric").Replace(f.Where()), cards[i][1])
		assert.Equal(t, f.Evidence+".", cards[i][2])
	}
}
