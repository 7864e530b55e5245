package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
)

// member is a stream that may cross a link direction, with its load there. There are millions, so it holds no pointer for the collector to follow.
type member struct{ stream, place int32 }

// streamList is all of a model's streams. A member's numbers are places in it.
type streamList []*stream

func (l streamList) streamOf(m member) *stream { return l[m.stream] }

func (l streamList) loadOf(m member) *load { return &l[m.stream].loads[m.place] }

// link is one direction's fit over time: its bytes in each step are a sum of its members' paces, each times a load.
// The first members each have a term of that sum. Any others are small, and share the last term.
type link struct {
	members []member
	terms   int
	// The weighted sums over the measured steps: each term times each up to itself, each times the bytes, and the bytes squared.
	products, withBytes []float64
	squares             float64
	measuredSteps       int
	// noise is how many times larger the square errors are than timeFit.weigh expects.
	noise float64
	// roughness is the error of a step, as a part of its bytes.
	roughness float64
	// routedPart is the routed loads over the measured bytes.
	routedPart float64
}

// termOf returns the term that a member belongs to.
func (l *link) termOf(member int) int { return min(member, l.terms-1) }

// expectedErrors say how wrong a step's bytes may be: by a part of how much they differ from its neighbours', and by a part of themselves.
type expectedErrors struct{ ofChange, ofBytes float32 }

// timeFit divides a link's bytes among its members by their paces. It fits one link at a time, so all links share its scratch space.
type timeFit struct {
	*Window
	*streamList
	solver solver
	errors expectedErrors
	// maxTerms bounds the work for a link, which grows with its square.
	maxTerms                                   int
	weights, shared, sizes                     []float32
	weighted, expected, variances, most, found []float64
}

func newTimeFit(w *Window, streams *streamList) *timeFit {
	return &timeFit{Window: w, streamList: streams, weights: make([]float32, w.steps), weighted: make([]float64, w.steps), shared: make([]float32, w.steps)}
}

// weigh sets each step's weight to one over its expected square error, in units of the link's mean step, which it returns.
// Switches are read at different seconds, so a step in which the rate changes says less than a quiet one.
func (f *timeFit) weigh(series []float32) (unit float32) {
	unit = max(meanOr(series, 0), 1)
	for step, bytes := range series {
		f.weights[step] = 0
		if isUnknown(bytes) {
			continue
		}
		var change float32
		for _, other := range series[max(0, step-1):min(len(series), step+2)] {
			if !isUnknown(other) {
				change = max(change, other-bytes, bytes-other)
			}
		}
		byChange, bySize := f.errors.ofChange*change/unit, f.errors.ofBytes*(bytes/unit+0.3)
		f.weights[step] = 1 / (byChange*byChange + bySize*bySize)
	}
	return unit
}

// prepare works out the sums, which stay the same while the loads are fitted.
func (f *timeFit) prepare(way routing.Way, l *link) {
	series := f.series(way)
	if _, l.measuredSteps = sumOf(series); l.measuredSteps == 0 || len(l.members) == 0 {
		l.terms = 0
		return
	}
	l.terms, l.noise = min(len(l.members), f.maxTerms), 1
	paces := f.pacesOf(l)
	unit := float64(f.weigh(series))
	l.products, l.withBytes, l.squares = slices.Grow(l.products[:0], l.terms*(l.terms+1)/2), l.withBytes[:0], 0
	for i, pace := range paces {
		var withBytes float64
		first, after := len(pace), 0
		for step, part := range pace {
			f.weighted[step] = float64(f.weights[step]) * float64(part)
			if f.weighted[step] > 0 {
				withBytes += f.weighted[step] * float64(series[step])
				first, after = min(first, step), step+1
			}
		}
		l.withBytes, first = append(l.withBytes, withBytes/unit/unit), min(first, after)
		for _, other := range paces[:i+1] {
			l.products = append(l.products, dot(f.weighted[first:after], other[first:after])/unit/unit)
		}
	}
	for step, weight := range f.weights {
		if weight > 0 {
			bytes := float64(series[step]) / unit
			l.squares += float64(weight) * bytes * bytes
		}
	}
}

// pacesOf returns each term's pace.
func (f *timeFit) pacesOf(l *link) [][]float32 {
	if len(l.members) > l.terms {
		f.putLargestFirst(l)
	}
	paces := make([][]float32, l.terms)
	for i := range paces {
		paces[i] = f.streamOf(l.members[i]).pace
	}
	if small := l.members[l.terms-1:]; len(small) > 1 {
		var all float32
		for _, m := range small {
			all += f.loadOf(m).routed
		}
		clear(f.shared)
		for _, m := range small {
			if f.loadOf(m).routed > 0 {
				addScaled(f.shared, f.streamOf(m).pace, f.loadOf(m).routed/all)
			}
		}
		paces[l.terms-1] = f.shared
	}
	return paces
}

// putLargestFirst moves to the front the members that can matter most: those with many bytes, or with their bytes in bursts.
func (f *timeFit) putLargestFirst(l *link) {
	f.sizes = f.sizes[:0]
	for _, m := range l.members {
		f.sizes = append(f.sizes, (f.loadOf(m).routed+f.loadOf(m).guess)*f.streamOf(m).peakedness)
	}
	for place := range l.terms - 1 {
		largest := place
		for i := place; i < len(f.sizes); i++ {
			if f.sizes[i] > f.sizes[largest] {
				largest = i
			}
		}
		f.sizes[place], f.sizes[largest] = f.sizes[largest], f.sizes[place]
		l.members[place], l.members[largest] = l.members[largest], l.members[place]
	}
}

// guessKept lets a link still give bytes to a stream whose flows the route fit has taken off it.
const guessKept = 0.005

// priorVariance is how far a load may be from what the routed flows say, before the link's own counters are taken into account.
// Flows land on a link whole, so the square error is the load times the size of a flow. Lumpiness is that size, as a part of a port's bytes.
func (f *timeFit) priorVariance(m member, lumpiness float64) float64 {
	l := f.loadOf(m)
	return lumpiness * f.streamOf(m).portBytes * (float64(l.routed) + guessKept*float64(l.guess))
}

// fit finds the loads, none negative or impossible, that suit both the link's bytes over time and the routed flows.
// Where paces differ, time decides. Where they are alike, as with steady jobs, the routes do.
func (f *timeFit) fit(l *link, lumpiness float64) {
	if l.terms == 0 {
		return
	}
	f.expected, f.variances, f.most = zeroed(f.expected, l.terms), zeroed(f.variances, l.terms), zeroed(f.most, l.terms)
	for i, m := range l.members {
		f.most[l.termOf(i)] += float64(f.loadOf(m).most)
		f.expected[l.termOf(i)] += float64(f.loadOf(m).routed)
		f.variances[l.termOf(i)] += f.priorVariance(m, lumpiness)
	}
	f.found = f.solver.solve(l.products, l.withBytes, l.noise, f.expected, f.variances, f.most, f.found)
	for i, m := range l.members {
		term, part := l.termOf(i), 1.0
		if term == l.terms-1 && len(l.members) > l.terms {
			part = float64(f.loadOf(m).routed) / max(f.expected[term], 1e-9)
		}
		f.loadOf(m).fitted = float32(f.found[term] * part)
	}
	// An error of the model lasts for several steps, so it counts for more than its size says. A few steps can show none.
	const lastingSteps, enoughSteps = 4, 30
	squareError := l.squareError(f.found)
	l.roughness = math.Sqrt(squareError / max(l.squares, 1))
	l.noise = 1 + lastingSteps*squareError/float64(l.measuredSteps)*float64(min(l.measuredSteps-1, enoughSteps))/enoughSteps
}

func (l *link) squareError(loads []float64) float64 {
	sum, at := l.squares, 0
	for i, load := range loads {
		sum -= 2 * load * l.withBytes[i]
		for _, other := range loads[:i] {
			sum += 2 * load * other * l.products[at]
			at++
		}
		sum += load * load * l.products[at]
		at++
	}
	return max(sum, 0)
}

// findErrors gives each load its variance.
func (f *timeFit) findErrors(l *link, lumpiness float64) {
	if l.terms == 0 {
		for _, m := range l.members {
			f.loadOf(m).variance = float32(f.priorVariance(m, lumpiness))
		}
		return
	}
	f.variances = zeroed(f.variances, l.terms)
	for i, m := range l.members {
		f.variances[l.termOf(i)] += f.priorVariance(m, lumpiness)
	}
	left := f.solver.variances(l.products, l.noise, f.variances)
	for i, m := range l.members {
		// The members of a shared term are as sure as their sum is, and no surer of their parts in it than before.
		prior, term := f.priorVariance(m, lumpiness), l.termOf(i)
		part := prior / max(f.variances[term], 1e-9)
		f.loadOf(m).variance = float32(left[term]*part*part + prior*(1-part))
	}
}
