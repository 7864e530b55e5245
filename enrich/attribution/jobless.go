package attribution

import (
	"cmp"
	"slices"
)

// joblessPort is a port that did or may have done something while it had no job.
type joblessPort struct {
	hostPort
	// balanced is the lesser of what it sent and received then, in each step.
	balanced []float32
}

// lookalikes are ports with no job that keep one pace. They probably run a job that is missing from the list.
type lookalikes struct {
	group
	pace []float32
}

const (
	mostLookalikes = 16
	// leastLikeness is the cosine from which two paces count as one.
	leastLikeness = 0.98
)

// findLookalikes groups the busiest ports by their paces. With one pace for them all, the time fit
// would give an unlisted job's bytes on a link to whichever listed job has the most similar pace.
func (h *hostTraffic) findLookalikes() (found []*lookalikes) {
	sizes := map[*joblessPort]float64{}
	for _, port := range h.joblessPorts {
		sizes[port], _ = sumOf(port.balanced)
	}
	ports := slices.SortedStableFunc(slices.Values(h.joblessPorts), func(a, b *joblessPort) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, port := range ports {
		if sizes[port] <= leastServer*sizes[ports[0]] {
			break
		}
		i := slices.IndexFunc(found, func(l *lookalikes) bool {
			return dot(l.pace, port.balanced) >= leastLikeness*float64(lengthOf(l.pace))*float64(lengthOf(port.balanced))
		})
		if i < 0 && len(found) < mostLookalikes {
			i, found = len(found), append(found, &lookalikes{pace: make([]float32, h.steps)})
		}
		if i >= 0 {
			found[i].ports = append(found[i].ports, port.hostPort)
			addScaled(found[i].pace, port.balanced, 1)
		}
	}
	return found
}

// joblessStreams divides what the ports with no job do besides serving the teams.
func (h *hostTraffic) joblessStreams(unclaimed []float32, isLarge bool) (streams []*stream) {
	var all group
	for _, port := range h.joblessPorts {
		all.ports = append(all.ports, port.hostPort)
	}
	rest, noGuesses := slices.Clone(unclaimed), make([]float32, h.steps)
	if isLarge && len(h.tenants) > 0 && h.steps > 1 {
		for _, l := range h.findLookalikes() {
			addScaled(rest, l.pace, -1)
			s := h.newStream(l.pace, noGuesses, len(l.ports), []exchange{{all, l.group, 1}})
			s.mayChange, streams = true, append(streams, s)
		}
	}
	// Idle hosts always send a little, so this pace is never quite zero.
	least := (meanOr(h.jobless.bytes[sent], 0) + meanOr(h.jobless.bytes[received], 0)) / 200
	for step := range rest {
		rest[step] = max(0, rest[step]) + least
	}
	return append(streams, h.newStream(rest, noGuesses, len(all.ports), []exchange{{all, all, 1}}))
}
