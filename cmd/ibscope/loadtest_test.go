package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

// Whether the lag grows depends on the machine, so the verdict's other cases are tested in package
// load. Here one row too many makes it certain.
func TestLoadtestFindsOneRowTooManyAndFails(t *testing.T) {
	f := newFolder(t)
	up := f.up("--fabric-network=loadtest=198.18.0.0/15")
	f.query("INSERT INTO raw_samples (fabric, time) SELECT 'loadtest', now() + 120")
	run := func() *teststack.Process {
		return f.ibscope("loadtest", "--ports=100", "--poll-every=1s", "--duration=6s", "--json", "--collector", up.SFlowAddress())
	}
	first := run()
	require.Equal(t, 1, first.Status())
	require.NotEmpty(t, first.Out.String(), first.Err.String())
	result := parseJSON[load.Result](t, first.Out.String())
	assert.False(t, result.Held)
	assert.EqualValues(t, 6*2940, result.Samples)
	// A receiver that a busy machine holds up loses datagrams, which must show too.
	lost := int64(teststack.Metric(t, up, "ibscope_receiver_dropped_datagrams_total", "kernel"))
	assert.Equal(t, sflow.SamplesPerDatagram*lost-1, result.MissingRows)
	assert.Zero(t, result.WrongTotals)
	assert.Positive(t, result.MedianLatency)
	assert.Equal(t, "0\t1", f.query("SELECT countIf(NOT muted), (SELECT count() FROM health_mutes WHERE fabric = 'loadtest') FROM link_health"))
	assert.Contains(t, run().Fails(), "fabric loadtest is in use")
}
