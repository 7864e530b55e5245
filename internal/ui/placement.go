package ui

import (
	"cmp"
	"math"
	"slices"
)

// components numbers the sets of switches that hang together through those that belong.
func (l *Layout) components(belongs func(*Switch) bool) []int {
	group := make([]int, len(l.Switches))
	for first := range l.Switches {
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			if s := &l.Switches[queue[0]]; group[queue[0]] == 0 && belongs(s) {
				group[queue[0]], queue = first+1, append(queue, s.neighbours...)
			}
		}
	}
	return group
}

// placeByTier gives each tier a row. A pod's leaves and spines stand together, and above them the
// switches that serve the same spines.
func (l *Layout) placeByTier() {
	rows := map[uint8][]int{}
	var tiers []uint8
	for i, s := range l.Switches {
		if rows[s.Tier] == nil {
			tiers = append(tiers, s.Tier)
		}
		rows[s.Tier] = append(rows[s.Tier], i)
	}
	slices.Sort(tiers)
	pods := l.components(func(s *Switch) bool { return s.Tier <= tiers[min(1, len(tiers)-1)] })
	planes := l.components(func(s *Switch) bool { return s.Tier >= tiers[min(1, len(tiers)-1)] })
	// A row's height goes by how many switches it has, so that a few odd ones take little room.
	var heights []float64
	for i := range tiers[1:] {
		heights = append(heights, math.Sqrt(float64(min(len(rows[tiers[i]]), len(rows[tiers[i+1]])))))
	}
	var total, below float64
	for _, height := range heights {
		total += height
	}
	for i, tier := range tiers {
		group := pods
		if i > 1 {
			group, below = planes, below+heights[i-1]
		} else if i == 1 {
			below = heights[0]
		}
		l.placeRow(rows[tier], group, 1-below/max(total, 1))
	}
}

func (l *Layout) placeRow(row, group []int, y float64) {
	slices.SortStableFunc(row, func(a, b int) int { return cmp.Compare(group[a], group[b]) })
	const gap = 1.0
	x := 0.5
	for i, place := range row {
		if i > 0 && group[place] != group[row[i-1]] {
			x += gap
		}
		l.Switches[place].X, l.Switches[place].Y = x, y
		x++
	}
	for _, place := range row {
		l.Switches[place].X /= x - 0.5
	}
}

// hops returns every switch's distance from one. A part that is cut off is put a little further than all.
func (l *Layout) hops(from int) []float32 {
	distance, furthest := make([]float32, len(l.Switches)), float32(0)
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range l.Switches[queue[0]].neighbours {
			if distance[next] == 0 && next != from {
				distance[next], furthest, queue = distance[queue[0]]+1, distance[queue[0]]+1, append(queue, next)
			}
		}
	}
	for i := range distance {
		if distance[i] == 0 && i != from {
			distance[i] = furthest + 1
		}
	}
	return distance
}

// placeByDistance starts from a circle, and moves each switch until distances on the map are as
// near to those in hops as they get (stress majorization).
func (l *Layout) placeByDistance() {
	const workBudget, mostRounds = 100_000_000, 300
	n := len(l.Switches)
	points, wanted := make([]complex128, n), make([][]float32, n)
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
		points[i], wanted[i] = complex(-cos, sin), l.hops(i)
	}
	for range min(mostRounds, workBudget/max(1, n*n)) {
		for i := range points {
			var sum, weights complex128
			for j, hops := range wanted[i] {
				if apart := points[i] - points[j]; apart != 0 {
					weight, length := complex(1/float64(hops*hops), 0), math.Sqrt(real(apart)*real(apart)+imag(apart)*imag(apart))
					sum, weights = sum+weight*(points[j]+apart*complex(float64(hops)/length, 0)), weights+weight
				}
			}
			if weights != 0 {
				points[i] = sum / weights
			}
		}
	}
	xs, ys := make([]float64, n), make([]float64, n)
	for i, point := range points {
		xs[i], ys[i] = real(point), imag(point)
	}
	toUnit(xs)
	toUnit(ys)
	for i := range l.Switches {
		l.Switches[i].X, l.Switches[i].Y = xs[i], ys[i]
	}
}

// toUnit stretches values to run from 0 to 1, or centres them if they hardly differ.
func toUnit(values []float64) {
	if len(values) == 0 {
		return
	}
	low, high := slices.Min(values), slices.Max(values)
	for i, value := range values {
		if values[i] = 0.5; high-low > 0.1 {
			values[i] = (value - low) / (high - low)
		}
	}
}
