package attribution

import (
	"cmp"
	"math"
	"slices"
)

// claim is a share of a link direction in the minute, with its square error.
type claim struct{ share, variance float64 }

// namedClaim is the part of a user's claim that belongs to a pair of hosts or to a destination. Its square error is within the user's share.
type namedClaim struct {
	claim
	user             int
	fromHost, toHost string
}

// addClaims gives a member's claim to its users. It returns how many pairs or destinations are too small to name.
func (e *estimate) addClaims(m member, c claim) (smallParts uint32) {
	add := func(user int, fraction float64) {
		if e.claims[user].share == 0 {
			e.claimants = append(e.claimants, user)
		}
		e.claims[user] = claim{e.claims[user].share + c.share*fraction, e.claims[user].variance + c.variance*fraction}
	}
	s, routed, rest := e.streams.streamOf(m), float64(e.streams.loadOf(m).routed), 1.0
	if s.breakdowns != nil && routed > 0 {
		b := s.breakdowns[m.place]
		smallParts = b.smallParts
		for rank, p := range b.parts {
			if rank >= e.maxUsers && p.toHost != "" {
				smallParts++
				continue
			}
			fraction, user := min(rest, float64(p.bytes)/routed), e.userPlaces[p.tenants]
			rest -= fraction
			if c.share*fraction == 0 {
				continue
			}
			add(user, fraction)
			if p.toHost != "" {
				e.named = append(e.named, namedClaim{claim{c.share * fraction, square(c.share) * e.partVariance(s, p, routed)}, user, p.fromHost, p.toHost})
			}
		}
	}
	if rest > leastShare {
		add(e.inMinute[m.stream].user, rest)
	}
	return smallParts
}

// leastShare is what rounding may leave over.
const leastShare = 1e-5

// takeClaims turns the link's claims into weights that are shares, and clears them. misfit is how far the fit was from the minute's bytes.
func (e *estimate) takeClaims(misfit float64, smallParts uint32) (w linkWeights) {
	// Each job keeps a row, for what its named pairs leave.
	room := max(0, e.maxUsers-2-len(e.claimants))
	named := e.mergedNamedClaims()
	smallParts, named = smallParts+uint32(max(0, len(named)-room)), named[:min(len(named), room)]
	// Where more jobs may be on a link than it has rows, the order of the smallest is chance, and their rows would only take room.
	least := negligible
	if len(e.claimants) > e.maxUsers {
		least = 0.01
	}
	for _, user := range e.claimants {
		c := e.claims[user]
		margin, rest, namedVariance := marginOf(c, misfit), c.share, 0.0
		for _, n := range named {
			if n.user == user {
				who := e.users[user]
				who.From, who.To = n.fromHost, n.toHost
				// The views take the root of the rows' summed squares for a job's margin, so each row has its part of the job's square.
				w.add(weighted{Who: who, weight: n.share, margin: min(1, math.Sqrt(square(margin)*n.share/c.share+square(z90)*n.variance))}, 0)
				rest, namedVariance = rest-n.share, namedVariance+n.variance
			}
		}
		others := weighted{Who: e.users[user], weight: rest, margin: min(1, math.Sqrt(square(margin)*rest/c.share+square(z90)*min(namedVariance, square(rest))))}
		switch {
		case rest < leastShare*c.share:
		case e.byDestination && smallParts > 0:
			w.small, w.folded = others, smallParts
		default:
			w.add(others, least)
		}
		e.claims[user] = claim{}
	}
	e.claimants, e.named = e.claimants[:0], e.named[:0]
	if explained, _ := w.total(); explained < 1-10*negligible {
		w.outOf = 1
	}
	return w
}

// mergedNamedClaims adds up what one pair has in several streams, and puts the largest first.
func (e *estimate) mergedNamedClaims() (merged []namedClaim) {
	slices.SortStableFunc(e.named, func(a, b namedClaim) int {
		return cmp.Or(cmp.Compare(a.user, b.user), cmp.Compare(a.toHost, b.toHost), cmp.Compare(a.fromHost, b.fromHost))
	})
	merged = e.named[:0]
	for _, n := range e.named {
		if last := len(merged) - 1; last >= 0 && merged[last].user == n.user && merged[last].toHost == n.toHost && merged[last].fromHost == n.fromHost {
			merged[last].claim = claim{merged[last].share + n.share, merged[last].variance + n.variance}
		} else {
			merged = append(merged, n)
		}
	}
	slices.SortStableFunc(merged, func(a, b namedClaim) int { return cmp.Compare(b.share, a.share) })
	return merged
}
