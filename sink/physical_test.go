package sink_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func withPhysical(c *simulator.Config) {
	c.Poller, c.Physical = &simulator.Poller{Fabric: "f"}, &simulator.Physical{Every: 2 * time.Minute, Registers: true}
}

func TestThePhysicalLayerIsStoredOnceThroughLossesRetriesAndRestarts(t *testing.T) {
	t.Parallel()
	var moved, other topology.Port
	r := newRun(t, teststack.New(t), withPhysical, func(c *simulator.Config) {
		moved, other = c.Fabric.Links[0].A.Port, c.Fabric.Links[1].A.Port
		c.Physical.LostReplies = 0.05
		c.Faults = simulator.Faults{
			Loss: 0.05, Repeat: 0.2, Late: 0.05, Swaps: []simulator.Swap{{A: moved, B: other, At: c.Start.Add(15 * time.Minute)}},
			Clears: []simulator.Clear{{Port: c.Fabric.Links[2].A.Port, At: c.Start.Add(9 * time.Minute), ErrorsOnly: true}},
		}
	})
	first := r.StartWorker()
	r.storeUntil(10)
	first.Stop()
	// The readings are stored, and then the batch fails, so the next worker sends them again.
	mend := r.refuse("sensor_readings")
	r.sendUntil(20)
	second := r.StartWorker()
	awaitFailures(t, second, 1)
	second.Stop()
	mend()
	r.StartWorker()
	r.storeUntil(30)
	r.requireExact()

	rows := strings.Split(r.Query("SELECT guid, port, toUnixTimestamp64Milli(time), toInt64(round(seconds * 1000)), raw_errors, raw_ber FROM link_quality WHERE raw_errors IS NOT NULL"), "\n")
	require.Greater(t, len(rows), 64*11)
	for _, row := range rows {
		var guid string
		var port topology.Port
		var endMs, durationMs int64
		var errors uint64
		var ber float64
		_, err := fmt.Sscan(row, &guid, &port.Number, &endMs, &durationMs, &errors, &ber)
		require.NoError(t, err)
		port.Node, _ = topology.ParseGUID(guid)
		require.Equal(t, r.RawErrors(port, time.UnixMilli(endMs-durationMs), time.UnixMilli(endMs)), errors, row)
		require.InEpsilon(t, float64(errors)/(212.5e6*float64(durationMs)), ber, 1e-6, row)
	}
	assert.Equal(t, "0\t1", r.Query(`SELECT countIf(start < end_before), countIf(start = end_before) > 0.85 * count() FROM (
		SELECT toUnixTimestamp64Milli(time) - toInt64(round(seconds * 1000)) AS start, lagInFrame(toUnixTimestamp64Milli(time)) OVER (PARTITION BY guid, port ORDER BY time) AS end_before
		FROM link_quality WHERE seconds > 0)`), "intervals follow each other, and none overlap")
	assert.Equal(t, "1\t16", r.Query("SELECT DISTINCT (raw_limit, effective_limit, symbol_limit) = (5e-6, 5e-14, 5e-14), length(fec_histogram) FROM link_quality WHERE effective_ber IS NOT NULL"))

	assert.Equal(t, "64\t32\t68", r.Query("SELECT countIf(present), uniqExact(serial), count() FROM cables"))
	history := fmt.Sprintf("SELECT port, present, vendor, length_m FROM cables WHERE serial = '%s' AND guid = '%s' ORDER BY first_seen", r.Serial(moved, r.At(0)), moved.Node)
	assert.Equal(t, strconv.Itoa(int(moved.Number))+"\tfalse\tSimulated\t20\n"+strconv.Itoa(int(other.Number))+"\ttrue\tSimulated\t20", r.Query(history))
	assert.Equal(t, "6\t1\t6", r.Query("SELECT uniqExact(name), count() = uniqExact(guid, time), min(length(fan_rpm)) FROM node_sensors WHERE temperature_c BETWEEN 50 AND 66"))

	// A worker that has lost its baselines begins new stretches, which the view joins.
	r.Query("INSERT INTO cable_stays SELECT * REPLACE (time + 60 AS since, time + 60 AS time) FROM (SELECT * FROM cable_stays FINAL ORDER BY time DESC LIMIT 1 BY guid, port)")
	assert.Equal(t, fmt.Sprint("64\t68\t", 64), r.Query(fmt.Sprintf("SELECT countIf(present), count(), countIf(first_seen < %d) FROM cables", r.At(10*time.Minute).Unix())))
}
