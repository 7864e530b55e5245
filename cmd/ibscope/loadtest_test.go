package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

func TestLoadtestHoldsWhatIsStoredToTheTruth(t *testing.T) {
	f := newFolder(t)
	up := f.up("--fabric-network=loadtest=198.18.0.0/15")
	run := func() *teststack.Process {
		return f.ibscope("loadtest", "--ports=100", "--poll-every=1s", "--duration=6s", "--json", "--collector", up.SFlowAddress())
	}
	first := run()
	status := first.Status()
	var result load.Result
	require.NoError(t, json.Unmarshal([]byte(first.Out.String()), &result), first.Err.String())
	assert.EqualValues(t, 6*2940, result.Samples)
	assert.Zero(t, result.MissingRows)
	assert.Zero(t, result.WrongTotals)
	assert.Positive(t, result.MedianLatency)
	assert.Equal(t, result.Held, status == 0, "whether the lag grew depends on the machine")
	assert.Equal(t, "0", f.query("SELECT count() FROM link_health WHERE NOT muted"))
	assert.Contains(t, run().Fails(), "fabric loadtest is in use")
}
