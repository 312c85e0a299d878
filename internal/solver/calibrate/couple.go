package calibrate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
)

// Accurate is the threshold at which [Couple] has converged.
const Accurate = 1e-11

type coupling struct{ offDiagonal, diagonal []float64 }

// Couple sets p to the probabilities of its classes that agree best with those of the pairs, by the second method of
// Wu, Lin and Weng (2004): they minimize Σ (P(a | a or b)·p[b] − P(b | a or b)·p[a])².
//
// later has P(b | a or b), strictly between 0 and 1, for (a, b) = (0, 1), (0, 2), …, (1, 2), …. The paper's iteration
// stops once the components of the gradient are equal to within threshold. LIBSVM's threshold is 0.005/len(p), at which the order of the
// classes still shows in the result.
func Couple(p, later []float64, threshold float64) {
	k := len(p)
	if k == 2 {
		p[0], p[1] = 1-later[0], later[0]
		return
	}
	c := buffer.Get[coupling]()
	defer buffer.Put(c)
	// The objective is pᵀQp, where Q has the entries diagonal and −offDiagonal.
	offDiagonal, diagonal := buffer.Resize(&c.offDiagonal, k*k), buffer.Zeros(&c.diagonal, k)
	for a := range k {
		p[a], offDiagonal[a*k+a] = 1/float64(k), 0
		for b := a + 1; b < k; b, later = b+1, later[1:] {
			r := later[0]
			diagonal[a], diagonal[b], offDiagonal[a*k+b], offDiagonal[b*k+a] = diagonal[a]+r*r, diagonal[b]+(1-r)*(1-r), r*(1-r), r*(1-r)
		}
	}
	offDiagonalProduct := func(a int) (sum float64) {
		if k >= 40 { // A shorter product isn't worth the call.
			return floats.Dot(offDiagonal[a*k:][:k], p)
		}
		for b, value := range offDiagonal[a*k:][:len(p)] {
			sum += value * p[b]
		}
		return sum
	}
	for range 1000 {
		objective, low, high := 0.0, math.Inf(1), math.Inf(-1)
		for a := range p {
			gradient := diagonal[a]*p[a] - offDiagonalProduct(a)
			objective, low, high = objective+p[a]*gradient, min(low, gradient), max(high, gradient)
		}
		if max(high-objective, objective-low) < threshold {
			return
		}
		total := 1.0
		for a := range p {
			others := offDiagonalProduct(a)
			step := (max(objective, 0)/total+others)/diagonal[a] - p[a]
			objective += step * (diagonal[a]*(2*p[a]+step) - 2*others)
			p[a], total = p[a]+step, total+step
		}
		for a := range p {
			p[a] /= total
		}
	}
}
