package load

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyALagThatKeepsGrowingCounts(t *testing.T) {
	for name, c := range map[string]struct {
		seconds []time.Duration
		growth  float64
	}{
		"long and steady":       {[]time.Duration{9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9}, 0},
		"growing":               {[]time.Duration{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 9},
		"shrinking":             {[]time.Duration{5, 5, 5, 4, 3, 2, 1, 1, 1, 1, 1, 1}, -4},
		"a stall that passed":   {[]time.Duration{1, 1, 1, 1, 30, 20, 10, 1, 1, 1, 1, 1}, 0},
		"one late row, the end": {[]time.Duration{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 30}, 0},
	} {
		var latencies []time.Duration
		for _, seconds := range c.seconds {
			latencies = append(latencies, seconds*time.Second)
		}
		assert.InDelta(t, c.growth, lagGrowth(latencies), 1e-9, name)
	}
}
