package attribution

import "math"

// z90 is how many standard errors hold a normal error nine times in ten.
const z90 = 1.645

// setMarginsFromSamples gives each user the longer arm of a 90% score interval around its share. Unlike
// a multiple of the standard error, that stays sound for a user with one sample, or with all of them.
// A routed user's margin starts as its onePathMargin. That is scaled by uneven, from 0 to 1, and combined with the interval's.
func (w *linkWeights) setMarginsFromSamples(uneven float64) {
	total, _ := w.total()
	totalVariance := w.sum(weighted.variance)
	set := func(user *weighted) {
		if user.weight == 0 {
			return
		}
		perSample, ofPaths := user.weight/user.samples, uneven*user.margin
		if w.outOf > total {
			// The samples miss some of the traffic, so the share is a count against the link's counters.
			// What they miss may be more of the same, as in the minute in which a sampler starts.
			missed := user.weight/total - user.weight/w.outOf
			user.margin = max(missed, math.Hypot(ofPaths, poissonMargin(user.samples)*perSample/w.outOf))
			return
		}
		// Packets differ in size and samplers in rate. A small share is as sure as its own samples make it,
		// and a large one as sure as those of the others.
		share, othersPerSample := user.weight/total, perSample
		if share < 1-negligible {
			othersPerSample = (totalVariance - user.variance()) / (total - user.weight)
		}
		user.margin = math.Hypot(ofPaths, wilsonMargin(share, total/((1-share)*perSample+share*othersPerSample)))
	}
	for i := range w.users {
		set(&w.users[i])
	}
	set(&w.small)
}

func (w *linkWeights) sum(of func(weighted) float64) float64 {
	sum := of(w.small)
	for _, user := range w.users {
		sum += of(user)
	}
	return sum
}

// onePathMargin is for a flow that is taken to spread over several paths, so that part of it crosses a link and has a share of that link.
// It returns that share's margin if the flow in truth takes just one of its paths.
func onePathMargin(part, share float64) float64 {
	return z90 * share * math.Sqrt(max(0, 1-part)/part)
}

// unevenness is 0 if flows spread evenly over their paths, and 1 if each takes only one. No sample at a host tells that,
// but the counters do: it goes by how far they are from the routed flows, beyond what sampling explains.
func unevenness(links []linkWeights, rates []float64) float64 {
	var found, most float64
	for way := range links {
		link := &links[way]
		if ofPaths := link.sum(func(u weighted) float64 { return u.margin * u.margin }); ofPaths > 0 {
			total, _ := link.total()
			found += (rates[way]-total)*(rates[way]-total) - link.sum(weighted.variance)
			most += ofPaths * (rates[way] / z90) * (rates[way] / z90)
		}
	}
	if found <= 0 {
		return 0
	}
	return math.Sqrt(min(1, found/most))
}

// variance is that of a weight whose samples arrive at random.
func (u weighted) variance() float64 {
	if u.samples == 0 {
		return 0
	}
	return u.weight * u.weight / u.samples
}

// wilsonMargin is the distance from a share of so many samples to the far end of Wilson's interval.
func wilsonMargin(share, samples float64) float64 {
	k := z90 * z90 / samples
	return (k*math.Abs(share-0.5) + math.Sqrt(k*share*(1-share)+k*k/4)) / (1 + k)
}

// poissonMargin is the same for a count of samples.
func poissonMargin(samples float64) float64 {
	return z90*z90/2 + z90*math.Sqrt(samples+z90*z90/4)
}
