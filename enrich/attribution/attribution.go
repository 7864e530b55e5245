// Package attribution works out who used each link in a minute, by the best method that the data allows.
package attribution

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// Method says how a part of a link's bytes was put down to its user.
type Method string

// The methods, best first.
const (
	Sampled     Method = "sampled"
	Routed      Method = "routed"
	Estimated   Method = "estimated"
	Unexplained Method = "unexplained"
)

// Minute is all that is known of a fabric in one minute.
type Minute struct {
	// Usage has each measured link direction, by the port that sends.
	Usage   map[topology.Port]Usage
	Packets []Packets
	// Jobs are those that ran at any moment of the minute.
	Jobs []jobs.Job
	// MaxUsers is the most rows for a link. The smallest users are folded into one of them.
	MaxUsers int
}

// Usage is what a link direction carried, in the seconds that samples cover.
type Usage struct {
	Bytes   uint64
	Seconds float64
}

// Packets is what one sampler saw between two LIDs.
type Packets struct {
	// Link is the port that sends on the sampled direction, and Outbound says that the sampler is there.
	Link       topology.Port
	Outbound   bool
	SLID, DLID uint16
	// From and To are the LIDs' hosts, or for To a multicast group.
	From, To     string
	Count, Bytes uint64
	// Rate is how many packets each sample stands for, or 0 if the agent does not say.
	Rate float64
}

// Who is a user of a link. What its method cannot know is empty.
type Who struct{ From, To, Job, User string }

// Part is one user's part of a link direction.
type Part struct {
	Who
	Method Method
	Bytes  uint64
	// Samples is how many packets it rests on.
	Samples uint64
	// Folded is how many small users the row stands for, or 0.
	Folded uint32
}

// Result is a minute's users.
type Result struct {
	// Links has the parts of each direction that carried anything. They add up to its bytes.
	Links map[topology.Port][]Part
	Jobs  []JobUsage
	// Misfit is the share of the bytes between switches that the estimate's routes could not account
	// for, or NaN if nothing was estimated.
	Misfit float64
}

// claim is a user's unrounded part of a link.
type claim struct {
	Who
	weight, samples float64
}

// claims is what a method says of one link. Weights that fall short of whole leave the rest unexplained.
type claims struct {
	users []claim
	whole float64
	// small is the users that are too small to keep apart.
	small  claim
	folded uint32
}

func (c *claims) add(user claim, threshold float64) {
	if user.weight >= threshold {
		c.users = append(c.users, user)
		return
	}
	c.small.weight, c.small.samples, c.folded = c.small.weight+user.weight, c.small.samples+user.samples, c.folded+1
}

func (c *claims) total() (weight, samples float64) {
	weight, samples = c.small.weight, c.small.samples
	for _, user := range c.users {
		weight, samples = weight+user.weight, samples+user.samples
	}
	return weight, samples
}

// Attribute gives the same result for the same minute, whoever runs it.
func Attribute(network *routing.Network, minute Minute) Result {
	roster := newRoster(network.Fabric, minute.Jobs)
	// A direction that was measured for a part of the minute is taken to have kept its pace.
	rates := make([]float64, len(network.Directions))
	for way, direction := range network.Directions {
		if usage := minute.Usage[direction.From.Port]; usage.Seconds > 0 {
			rates[way] = float64(usage.Bytes) * 60 / usage.Seconds
		} else {
			rates[way] = math.NaN()
		}
	}
	sampled, routed := sample(minute.Packets, roster), route(network, minute.Packets, rates, roster)
	result := Result{Links: map[topology.Port][]Part{}, Jobs: roster.usage(network, minute.Usage), Misfit: math.NaN()}
	var estimated []claims
	for port, usage := range minute.Usage {
		way, known := network.Leaving(port)
		switch {
		case usage.Bytes == 0:
		case sampled[port] != nil:
			result.Links[port] = sampled[port].divide(usage.Bytes, Sampled, minute.MaxUsers)
		case !known:
			result.Links[port] = []Part{{Method: Unexplained, Bytes: usage.Bytes}}
		case routed[way].whole > 0:
			result.Links[port] = routed[way].divide(usage.Bytes, Routed, minute.MaxUsers)
		default:
			if estimated == nil {
				estimated, result.Misfit = estimate(network, rates, roster)
			}
			result.Links[port] = estimated[way].divide(usage.Bytes, Estimated, minute.MaxUsers)
		}
	}
	return result
}

// divide shares out bytes by rounded-down running totals, so that the parts add up exactly.
func (c claims) divide(bytes uint64, method Method, maxUsers int) []Part {
	slices.SortFunc(c.users, func(a, b claim) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Job, b.Job))
	})
	const foldedAndUnexplained = 2
	if len(c.users) > maxUsers-foldedAndUnexplained {
		tail := c.users[max(0, maxUsers-foldedAndUnexplained):]
		for _, user := range tail {
			c.add(user, math.Inf(1))
		}
		c.users = c.users[:len(c.users)-len(tail)]
	}
	explained, _ := c.total()
	var parts []Part
	var sum float64
	var given uint64
	give := func(user claim, method Method, folded uint32) {
		sum += user.weight
		if upTo := min(bytes, uint64(float64(bytes)*sum/max(c.whole, explained))); user.weight > 0 && upTo > given {
			parts, given = append(parts, Part{user.Who, method, upTo - given, uint64(math.Ceil(user.samples)), folded}), upTo
		}
	}
	for _, user := range c.users {
		give(user, method, 0)
	}
	give(c.small, method, c.folded)
	if len(parts) > 0 && explained >= c.whole {
		parts[0].Bytes += bytes - given
	} else if given < bytes {
		parts = append(parts, Part{Method: Unexplained, Bytes: bytes - given})
	}
	return parts
}
