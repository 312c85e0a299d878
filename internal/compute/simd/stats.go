package simd

import "math"

// Stats describes some finite values.
type Stats struct {
	// Low and High bound the values and zero.
	Low, High    float64
	Fractional   bool
	Sum, Squares float64
}

// ComputeStats takes a slice of any length.
func (s *Set) ComputeStats(x []float64) Stats {
	whole := len(x) / Pad * Pad
	negatedLow, high, fraction, sum, squares := computeStats(x[whole:])
	if whole > 0 {
		d, h, f, total, norm := s.computeStats(x[:whole])
		negatedLow, high, fraction, sum, squares = max(negatedLow, d), max(high, h), fraction+f, sum+total, squares+norm
	}
	return Stats{-negatedLow, high, fraction > 0, sum, squares}
}

// computeStats returns the largest −x and x, at least zero, and a fraction that is positive unless all are whole numbers.
func computeStats(x []float64) (negatedLow, high, fraction, sum, squares float64) {
	for _, value := range x {
		if -value > negatedLow {
			negatedLow = -value
		}
		if value > high {
			high = value
		}
		fraction, sum, squares = fraction+(value-math.Floor(value)), sum+value, squares+value*value
	}
	return negatedLow, high, fraction, sum, squares
}

// SquaredNorm sums in float64. It takes a slice of any length.
func (r *Routines[T]) SquaredNorm(x []T) float64 {
	whole := len(x) / Pad * Pad
	if whole == 0 {
		return sumSquares(x)
	}
	return r.sumSquares(x[:whole]) + sumSquares(x[whole:])
}

func sumSquares[T Float](x []T) (sum float64) {
	for _, value := range x {
		sum += float64(value) * float64(value)
	}
	return sum
}
