package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// secularEquation is f(λ) = 1 + Σ weights[i]/(poles[i] − λ) = 0, whose roots are the eigenvalues of
// diag(poles) + rho·z·zᵀ for weights[i] = rho·z[i]². The poles ascend, and root i lies between pole i and the next.
type secularEquation struct {
	poles, weights []float64
	roots          []secularRoot
	// z is, up to a factor, the vector for which the computed roots are exact. Eigenvectors that are formed from it are
	// orthogonal however close the roots are (Gu and Eisenstat, 1995).
	z []float64
}

// secularRoot is a root as an offset from the nearest pole, so that its distance to every pole has full precision.
type secularRoot struct{ pole, offset float64 }

// subtractFrom returns pole − λ.
func (r secularRoot) subtractFrom(pole float64) float64 { return (pole - r.pole) - r.offset }

// solveSecularEquation overwrites z. No entry of it may be zero, and rho must be positive.
func solveSecularEquation(poles, z []float64, rho float64, pool *parallel.Pool) *secularEquation {
	const rootsPerTask = 64
	count := len(poles)
	e := &secularEquation{poles, make([]float64, count), make([]secularRoot, count), z}
	for i, value := range z {
		e.weights[i] = rho * value * value
	}
	pool.Ranges(count, rootsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			e.roots[i] = e.findRoot(i)
		}
	})
	pool.Ranges(count, rootsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			product := e.roots[i].subtractFrom(poles[i])
			for j, root := range e.roots {
				if j != i {
					product *= root.subtractFrom(poles[i]) / (poles[i] - poles[j])
				}
			}
			z[i] = math.Copysign(math.Sqrt(math.Abs(product)), z[i])
		}
	})
	return e
}

// sumTerms returns the sum of the terms from lo up to hi at a root, and its derivative.
func (e *secularEquation) sumTerms(root secularRoot, lo, hi int) (sum, derivative float64) {
	weights := e.weights[lo:hi]
	for i, pole := range e.poles[lo:hi] {
		inverse := 1 / root.subtractFrom(pole)
		term := weights[i] * inverse
		sum, derivative = sum+term, derivative+term*inverse
	}
	return sum, derivative
}

// findRoot iterates by the "middle way" (Li, 1993): it replaces the terms on each side of the root by a constant and one
// term at the adjacent pole, with the same value and derivative. A step that leaves the bracket becomes a bisection.
func (e *secularEquation) findRoot(index int) secularRoot {
	const maxIterations, relativeTolerance = 400, 0x1p-50
	isLast := index == len(e.poles)-1
	// The adjacent poles and the bracket are offsets from root.pole.
	var leftPole, rightPole float64
	if isLast {
		rightPole = 2 * floats.Sum(e.weights) // It has no term, and only bounds the root.
	} else {
		rightPole = e.poles[index+1] - e.poles[index]
	}
	root, low, high := secularRoot{e.poles[index], rightPole / 2}, leftPole, rightPole
	for iteration := range maxIterations {
		left, leftDerivative := e.sumTerms(root, 0, index+1)
		right, rightDerivative := e.sumTerms(root, index+1, len(e.poles))
		value := 1 + left + right
		if math.Abs(value) <= relativeTolerance*(1-left+right) {
			break
		}
		if iteration == 0 && value < 0 && !isLast {
			leftPole, rightPole, high, root = -rightPole, 0, 0, secularRoot{e.poles[index+1], -root.offset}
		}
		if value < 0 {
			low = root.offset
		} else {
			high = root.offset
		}
		leftDistance, rightDistance := leftPole-root.offset, rightPole-root.offset
		leftWeight, rightWeight := leftDerivative*leftDistance*leftDistance, rightDerivative*rightDistance*rightDistance
		constant := value - leftDerivative*leftDistance - rightDerivative*rightDistance
		// One of the poles is zero, so the next offset t solves constant·t² − linear·t + absolute = 0.
		linear, absolute := constant*(leftPole+rightPole)+leftWeight+rightWeight, leftWeight*rightPole+rightWeight*leftPole
		radical := math.Sqrt(math.Abs(linear*linear - 4*constant*absolute))
		next := 2 * absolute / (linear + radical)
		if linear <= 0 {
			next = (linear - radical) / (2 * constant)
		}
		if !(low < next && next < high) {
			if next = (low + high) / 2; next == low || next == high {
				break
			}
		}
		root.offset = next
	}
	return root
}

// fillEigenvector sets dst[k] to entry order[k] of the unit eigenvector of a root.
func (e *secularEquation) fillEigenvector(dst []float64, index int, order []int) {
	root := e.roots[index]
	for k, i := range order {
		dst[k] = e.z[i] / root.subtractFrom(e.poles[i])
	}
	floats.Scale(1/math.Sqrt(floats.Dot(dst, dst)), dst)
}
