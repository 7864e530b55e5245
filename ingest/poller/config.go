package poller

import (
	"errors"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Config says how often and how hard to poll.
type Config struct {
	// Every is for switches' counters, and SlowEvery for PortInfo, adapters and the rarer counters.
	Every, SlowEvery time.Duration
	// InFlight is the most queries under way. A node never has more than one.
	InFlight int
	// Rate is the most queries a second, and NodeRate the most to one node.
	Rate, NodeRate int
	Shard          Shard
	MKey           uint64
	// Physical also reads NVIDIA's registers: error rates, cables and sensors.
	Physical bool
	// PhysicalEvery is for those and for the corrected symbols. 0 stands for the default.
	PhysicalEvery time.Duration
}

// DefaultConfig returns the settings that suit most sites.
func DefaultConfig() Config {
	return Config{Every: 10 * time.Second, SlowEvery: time.Minute, InFlight: 64, Rate: 100_000, NodeRate: 2000, PhysicalEvery: 5 * time.Minute}
}

// Check says what is wrong with the settings, or returns nil.
func (c Config) Check() error {
	if c.Every < 100*time.Millisecond || c.Every > c.SlowEvery || c.SlowEvery > 10*time.Minute {
		return errors.New("the polling intervals must be from 100ms to 10m, and the slow one no shorter than the other")
	}
	if c.PhysicalEvery != 0 && (c.PhysicalEvery < time.Second || c.PhysicalEvery > 10*time.Minute) {
		return errors.New("the interval for the physical layer must be from 1s to 10m")
	}
	if min(c.InFlight, c.Rate, c.NodeRate) < 1 {
		return errors.New("the limits on queries must be above zero")
	}
	return nil
}

// Shard is one of several equal parts of a fabric's nodes. The zero value is all of them.
type Shard struct{ index, count uint64 }

// ParseShard reads I/N. Shard N is shard 0, so they may be counted from either.
func ParseShard(text string) (Shard, error) {
	var s Shard
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &s.index, &s.count); err != nil || s.count == 0 || s.index > s.count {
		return Shard{}, fmt.Errorf("shard %q: expected I/N, such as 0/4 for the first of four", text)
	}
	s.index %= s.count
	return s, nil
}

func (s Shard) has(node topology.GUID) bool {
	return s.count == 0 || scatter(node)>>32%s.count == s.index
}

// scatter spreads GUIDs, which vendors hand out in strides. Pollers of all versions must agree on it.
func scatter(guid topology.GUID) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x := uint64(guid) * odd
	return (x ^ x>>32) * odd
}
