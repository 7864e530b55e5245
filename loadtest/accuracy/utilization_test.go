package accuracy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// laneGbps is typed in from the data rates of the standard, so that it owes nothing to our table.
var laneGbps = map[string]float64{"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 150.0 / 11, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}

// everyRate returns two switches with a link of every speed and width, and each port's bits a second.
func everyRate() (string, map[string]float64) {
	var dump strings.Builder
	rates := map[string]float64{}
	for speed, gbps := range laneGbps {
		for _, lanes := range []int{1, 2, 4, 8, 12} {
			port := len(rates) + 1
			rates[fmt.Sprint(port)] = gbps * 1e9 * float64(lanes)
			fmt.Fprintf(&dump, "SW 1 %[1]d 0xa %[2]dx %[3]s - SW 2 %[1]d 0xb ( 'a' - 'b' )\nSW 2 %[1]d 0xb %[2]dx %[3]s - SW 1 %[1]d 0xa ( 'b' - 'a' )\n", port, lanes, speed)
		}
	}
	return dump.String(), rates
}

func TestHalfTheDataRateReadsOneHalf(t *testing.T) {
	dump, rates := everyRate()
	for _, poll := range []time.Duration{time.Second, 20 * time.Second, 300 * time.Second} {
		t.Run(poll.String(), func(t *testing.T) {
			s := teststack.NewScenario(t, 16*time.Minute, func(c *simulator.Config) {
				c.Fabric, c.Poll, c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = teststack.Fabric(t, dump), poll, 0.5, c.Start, time.Time{}
			})
			s.Dump = dump
			p := running(t)
			p.Play("f", s)
			for _, view := range []string{"link_usage", "link_usage_hourly", "segment_usage", "segment_usage_hourly"} {
				assert.Equal(t, "0.5\t0.5\t0.5\t0\tfalse", p.Query(
					"SELECT round(min(utilization), 6), round(max(utilization), 6), round(max(peak_utilization), 6), max(busy_seconds), max(over_capacity) FROM "+view), view)
			}
			got := teststack.Numbers[float64](t, p.Query("SELECT src_port, sum(bytes) * 8 / sum(seconds) FROM link_usage GROUP BY ALL"))
			require.Len(t, got, len(rates))
			for port, bps := range rates {
				assert.InEpsilon(t, bps/2, got[port], 1e-6, port)
			}
		})
	}
}

func TestSteadyTrafficIsSteadyInEveryMinuteDespiteDelays(t *testing.T) {
	s := teststack.NewScenario(t, 30*time.Minute, func(c *simulator.Config) {
		c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = 0.9, c.Start, time.Time{}
		c.Faults = simulator.Faults{MaxDelay: 9 * time.Second, Loss: 0.02}
	})
	p := running(t)
	p.Play("f", s)
	inside := fmt.Sprintf("WHERE time >= %d AND time < %d", s.At(2*time.Minute).Unix(), s.At(28*time.Minute).Unix())
	const bytesAMinute = 0.9 * 200e9 / 8 * 60
	assert.Equal(t, fmt.Sprintf("%d\t1\t60\t60", 64*26), p.Query(fmt.Sprintf(
		"SELECT count(), max(abs(bytes - %.0f)) < 16, min(seconds), min(busy_seconds) FROM link_usage %s", bytesAMinute, inside)))
}

func TestSegmentsAndUplinksAddUpTheirLinks(t *testing.T) {
	s := teststack.NewScenario(t, 10*time.Minute)
	p := running(t)
	p.Play("f", s)
	truth, segments, uplinks := s.Truth(), map[string]uint64{}, map[string]uint64{}
	for _, link := range s.Config.Fabric.Links {
		spine, leaf := s.Config.Fabric.Node(link.A.Node).Name, s.Config.Fabric.Node(link.B.Node).Name
		if down, up := truth[teststack.Key(link.A.Port)], truth[teststack.Key(link.B.Port)]; strings.HasPrefix(spine, "spine") {
			segments[spine+" "+leaf+" 2 400000000000"] += down
			segments[leaf+" "+spine+" 2 400000000000"] += up
			uplinks[leaf+" down 4 800000000000"] += down
			uplinks[leaf+" up 4 800000000000"] += up
		}
	}
	for _, view := range []string{"segment_usage", "segment_usage_hourly"} {
		teststack.RequireSame(t, segments, teststack.Numbers[uint64](t, p.Query("SELECT src_name, dst_name, links, capacity_bps, sum(bytes) FROM "+view+" GROUP BY ALL")), view)
	}
	teststack.RequireSame(t, uplinks, teststack.Numbers[uint64](t, p.Query("SELECT name, direction, links, capacity_bps, sum(bytes) FROM uplink_usage GROUP BY ALL")), "uplinks")
	assert.Equal(t, "0", p.Query("SELECT countIf(max_link_utilization < utilization - 1e-9) FROM segment_usage"))
}
