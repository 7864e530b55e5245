package mixed_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// switchPorts are those that the pollers read.
func (r *run) switchPorts() []topology.Port {
	return slices.DeleteFunc(r.ports(), func(port topology.Port) bool { return r.node(port).Kind != topology.Switch })
}

func (r *run) compareLinkQuality() {
	measured := map[topology.Port]time.Duration{}
	for _, row := range r.rows("SELECT guid, port, toUnixTimestamp64Milli(time), seconds, raw_errors FROM link_quality WHERE raw_errors IS NOT NULL") {
		var guid string
		var number uint8
		var endMs int64
		var seconds, errors float64
		_, err := fmt.Sscan(row, &guid, &number, &endMs, &seconds, &errors)
		require.NoError(r.t, err)
		port, end, length := portOf(guid, number), time.UnixMilli(endMs), time.Duration(seconds*float64(time.Second))
		// The second poller's times are off by its skew, and a count is rounded.
		truth := float64(r.truth.RawErrors(port, end.Add(-length), end))
		r.expect(bounds{0.97*truth - 2, 1.03*truth + 2}.holds(errors), "link_quality %s: want %g", row, truth)
		measured[port] += length
	}
	for _, port := range r.switchPorts() {
		if port != r.pulled && port != r.peers[r.pulled] {
			r.expect(measured[port] > length/3 && measured[port] < r.sentUntil.Sub(r.pollerFrom), "link_quality %s covers %s", teststack.Key(port), measured[port])
		}
	}
}

func (r *run) compareCables() {
	var want []string
	for _, port := range r.switchPorts() {
		want = append(want, teststack.Key(port)+" "+r.truth.Serial(port, r.start)+" true")
	}
	r.expectSame("cables", want, r.rows("SELECT guid, port, serial, present FROM cables"))
}

func (r *run) compareSensors() {
	var want []string
	for _, port := range r.switchPorts() {
		if port.Number == 1 {
			want = append(want, r.node(port).Name+" 1")
		}
	}
	r.expectSame("node_sensors", want, r.rows("SELECT name, count() = uniqExact(time) AND count() > 8 FROM node_sensors GROUP BY name"))
}
