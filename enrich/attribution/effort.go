package attribution

import "math"

// The most work that a fit does. It can afford all of it on fabrics of up to some hundred hosts, and does less on larger ones.
const (
	mostTerms, mostChanges, mostTurns = 32, 24, 120
	improvementsPerTurn               = 4
)

// enoughTurns is about how many the flows need to settle.
const enoughTurns = 20

// The work that each stage may do, in multiplications or the like. A core does about a billion in a second.
// These are counts and not times, so that the same data gives the same result on any machine.
const (
	productsBudget = 150_000_000
	changesBudget  = 800_000_000
	linksBudget    = 200_000_000
	routesBudget   = 500_000_000
)

// mostWindowJobs bounds memory. With more jobs in a window, each minute is estimated by itself.
const mostWindowJobs = 2000

// linkWork is what all links together cost: to go over their members' paces, to find their terms' products, and to be fitted once.
type linkWork struct{ paces, products, fit int }

func (m *model) linkWork(maxTerms int) linkWork {
	work := linkWork{1, 1, 1}
	for _, l := range m.links {
		terms := min(len(l.members), maxTerms)
		work.paces += len(l.members) * m.steps
		work.products += terms * terms / 2 * m.steps
		work.fit += terms*terms*terms/2 + 20*len(l.members)
	}
	return work
}

func (m *model) affordableTerms() int {
	terms := mostTerms
	for terms > 8 && m.linkWork(terms).products > productsBudget {
		terms -= 4
	}
	return terms
}

func (m *model) affordableChanges() int {
	work := m.linkWork(m.inTime.maxTerms)
	return min(mostChanges, changesBudget/(3*work.paces+2*work.products+work.fit))
}

func (m *model) affordableTurns() int {
	return min(mostTurns, max(2, linksBudget/m.linkWork(m.inTime.maxTerms).fit))
}

// affordableImprovements returns how often each stream's flows are improved in all. Half the budget is shared out alike, and half by bytes.
func (m *model) affordableImprovements(turns int) []int {
	var bytes, work float64
	for _, s := range m.streams {
		bytes, work = bytes+s.bytes, work+float64(s.work)
	}
	// Spreading over all shortest paths is only a rough guide, so following it closely gains nothing.
	budget := float64(routesBudget)
	if m.network.Spreads {
		budget /= 6
	}
	improvements := make([]int, len(m.streams))
	for i, s := range m.streams {
		affordable := math.Round(budget / 2 * (1/work + s.bytes/bytes/float64(s.work)))
		improvements[i] = int(min(float64(turns*improvementsPerTurn), affordable))
	}
	return improvements
}
