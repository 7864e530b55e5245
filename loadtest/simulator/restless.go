package simulator

import (
	"math"
	"time"
)

// restless is a load whose rate is drawn anew each second, within 40% of its mean.
type restless struct {
	seed       uint64
	bytesPerMs float64
}

func unit(x uint64) float64 { return float64(mix(x)>>11) / (1 << 53) }

// loadRestlessly gives most links from 0.7% to 70% of their capacity, and one in ten only management traffic.
func (d *direction) loadRestlessly(seed uint64) {
	seed = mix(mix(uint64(d.from.Node)+seed) + uint64(d.from.Number))
	d.restless = restless{seed, 0.7 * math.Pow(0.01, unit(seed)) * float64(d.capacityBps) / 8000}
	if seed%10 == 0 {
		d.restless.bytesPerMs = 0.3
	}
}

func (r restless) upTo(ms int64) uint64 {
	if r.bytesPerMs == 0 {
		return 0
	}
	second, part := r.seed+uint64(ms/1000), float64(ms%1000)/1000
	ahead := (1-part)*unit(second) + part*unit(second+1) - unit(r.seed)
	return uint64(r.bytesPerMs*(float64(ms)+400*ahead)) &^ 3
}

// lateness returns how long after its time a poll is made, which is at most a fiftieth of the interval. Polls count from 0 over all agents.
func (s *Simulator) lateness(poll int) time.Duration {
	limit := min(s.config.Poll/50, s.config.Poll-s.agents[poll%len(s.agents)].phase)
	return time.Duration(unit(mix(s.config.Seed)+uint64(poll))*float64(limit.Milliseconds())) * time.Millisecond
}
