package attribution

import "math"

// solver fits a few unknowns, each between zero and an upper bound, to measurements and to what is expected of each.
// A symmetric matrix is its lower triangle, row after row. The solver holds only scratch space.
type solver struct {
	// free and full are the unknowns that are being solved for, and those that are fixed at their upper bound.
	free, full       []int
	factor, solution []float64
}

func triangle(row, column int) int { return row*(row+1)/2 + column }

// solve minimizes the measurements' square error over noise, plus each unknown's square distance from its expected value
// over its variance. It fixes those that come out below zero or above their most at that bound, and solves again for the rest.
// The result reuses found.
func (s *solver) solve(products, withBytes []float64, noise float64, expected, variances, most, found []float64) []float64 {
	s.freeAll(variances)
	found, s.full = zeroed(found, len(expected)), s.full[:0]
	for {
		s.factorize(products, noise, variances)
		s.solution = s.solution[:0]
		for _, i := range s.free {
			left := withBytes[i]
			for _, j := range s.full {
				left -= products[triangle(max(i, j), min(i, j))] * most[j]
			}
			s.solution = append(s.solution, left/noise+expected[i]/variances[i])
		}
		s.forward(s.solution)
		s.backward(s.solution)
		// One that is too large pushes others below zero, so those are fixed only once none is.
		free := s.free[:0]
		isAnyTooLarge := false
		for place, i := range s.free {
			isAnyTooLarge = isAnyTooLarge || s.solution[place] > most[i]
		}
		for place, i := range s.free {
			switch found[i] = min(max(0, s.solution[place]), most[i]); {
			case s.solution[place] > most[i]:
				s.full = append(s.full, i)
			case found[i] > 0 || isAnyTooLarge:
				free = append(free, i)
			}
		}
		if len(free) == len(s.free) {
			return found
		}
		s.free = free
	}
}

// variances returns each unknown's variance given the measurements.
// It takes no account of the bound at zero, which makes it err on the large side.
func (s *solver) variances(products []float64, noise float64, before []float64) []float64 {
	s.freeAll(before)
	s.factorize(products, noise, before)
	after := make([]float64, len(before))
	for place, i := range s.free {
		s.solution = zeroed(s.solution, len(s.free))
		s.solution[place] = 1
		s.forward(s.solution)
		for _, value := range s.solution[place:] {
			after[i] += value * value
		}
	}
	return after
}

func (s *solver) freeAll(variances []float64) {
	s.free = s.free[:0]
	for i, variance := range variances {
		if variance > 0 {
			s.free = append(s.free, i)
		}
	}
}

// factorize finds the Cholesky factor of the equations for the free unknowns.
func (s *solver) factorize(products []float64, noise float64, variances []float64) {
	// ridge keeps rounding from making the equations unsolvable where two paces are the same.
	const ridge = 1e-13
	s.factor = zeroed(s.factor, triangle(len(s.free), 0))
	for row, i := range s.free {
		own := s.factor[triangle(row, 0):triangle(row+1, 0)]
		for column, j := range s.free[:row+1] {
			other := s.factor[triangle(column, 0):triangle(column+1, 0)]
			value := products[triangle(i, j)] / noise
			least := ridge*value + 1/variances[i]
			for k, above := range other[:column] {
				value -= own[k] * above
			}
			if column < row {
				own[column] = value / other[column]
			} else {
				own[column] = math.Sqrt(max(value, 0) + least)
			}
		}
	}
}

func (s *solver) forward(values []float64) {
	for row := range values {
		own := s.factor[triangle(row, 0):]
		for k, earlier := range values[:row] {
			values[row] -= own[k] * earlier
		}
		values[row] /= own[row]
	}
}

func (s *solver) backward(values []float64) {
	for row := len(values) - 1; row >= 0; row-- {
		own := s.factor[triangle(row, 0):]
		values[row] /= own[row]
		for k := range values[:row] {
			values[k] -= own[k] * values[row]
		}
	}
}
