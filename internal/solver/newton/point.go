package newton

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// point is a value of α and b, with what follows from it.
type point struct {
	coef, outputs linalg.Matrix // α and Kα
	bias          []float64

	objective     float64
	losses        []float64     // of each target
	violation     linalg.Matrix // α + weight·gradient
	violationNorm float64
	curvature     curvature
	// scoreScale turns a violation into the unit of a score.
	scoreScale         linalg.Matrix
	gap, meanCurvature float64
}

func (p Problem) newMatrix() linalg.Matrix { return linalg.New(p.width(), len(p.Weights)) }

func newPoint(p Problem) point {
	return point{coef: p.newMatrix(), outputs: p.newMatrix(), bias: make([]float64, p.width()), losses: make([]float64, len(p.Y)),
		violation: p.newMatrix(), curvature: p.newCurvature(), scoreScale: p.newMatrix()}
}

// copyPoint returns the current point as a start.
func (s *optimizer) copyPoint() Start {
	return Start{coef: clone(s.at.coef), outputs: clone(s.at.outputs), bias: slices.Clone(s.at.bias)}
}

// maxScoreStep limits the change that a Newton step asks of a score. Where a logistic loss is nearly straight, its
// curvature is raised to match.
const maxScoreStep = 20

// lossSums are one target's sums over some samples.
type lossSums struct{ loss, squaredViolation, curvature float64 }

// evaluate fills in what follows from a point's coefficients, outputs and bias.
func (s *optimizer) evaluate(p *point) {
	width, totalWeight := s.Loss.Width(), s.weightScale*floats.Sum(s.Weights)
	var squaredViolation, totalCurvature float64
	averages := make([]float64, len(s.Y)) // curvature for each unit of weight
	for target := range s.Y {
		p.losses[target] = 0
		for _, part := range s.Pool.Parts(len(s.Weights), 1+2048/width, func(lo, hi int) lossSums { return s.evaluateLoss(p, target, lo, hi) }) {
			p.losses[target], squaredViolation, totalCurvature = p.losses[target]+part.loss, squaredViolation+part.squaredViolation, totalCurvature+part.curvature
			averages[target] += part.curvature / (totalWeight * float64(width))
		}
	}
	p.objective, p.violationNorm = dot(p.coef, p.outputs)/2+floats.Sum(p.losses), math.Sqrt(squaredViolation)
	p.meanCurvature = totalCurvature / float64(len(s.Weights)*s.width())
	p.gap = slices.Max(s.Pool.Parts(s.ranges.count, s.ranges.size, func(lo, hi int) float64 {
		for c, row := range p.scoreScale {
			for i := lo; i < hi; i++ {
				row[i] = 1 / max(p.curvature.diagonal(c, i), s.weightScale*s.Weights[i]*averages[c/width])
			}
		}
		return p.computeGap(p.violation, lo, hi)
	}))
}

// evaluateLoss sets the violation and the curvature of one target's scores, for the samples from lo up to hi.
func (s *optimizer) evaluateLoss(p *point, target, lo, hi int) (sums lossSums) {
	const cacheLinePadding = 16 // Threads must not write to the same cache line.
	width, limited := s.Loss.Width(), !s.isQuadratic()
	first, scratch := target*width, make([]float64, 3*width+cacheLinePadding)
	scores, gradient, d := scratch[:width], scratch[width:2*width], scratch[2*width:3*width]
	for i := lo; i < hi; i++ {
		for c := range scores {
			scores[c] = p.outputs[first+c][i] + p.bias[first+c]
		}
		weight, total := s.weightScale*s.Weights[i], 0.0
		sums.loss += weight * s.Loss.At(s.Y[target][i], scores, gradient, d)
		for c := range scores {
			violation := p.coef[first+c][i] + weight*gradient[c]
			if d[c] *= weight; limited {
				d[c] = max(d[c], math.Abs(violation)/maxScoreStep, weight*1e-50)
			}
			p.violation[first+c][i], p.curvature.d[first+c][i], total = violation, d[c], total+d[c]
			sums.squaredViolation += violation / weight * violation
		}
		p.curvature.total[i] = total
		for c := range scores {
			sums.curvature += p.curvature.diagonal(first+c, i)
		}
	}
	return sums
}

// computeGap returns the largest of some violations of the samples from lo up to hi, in the unit of a score at the point.
func (p *point) computeGap(violation linalg.Matrix, lo, hi int) (gap float64) {
	for c, row := range violation {
		row := row[lo:hi]
		for i, unit := range p.scoreScale[c][lo:hi] {
			if v := math.Abs(row[i] * unit); v > gap || math.IsNaN(v) {
				gap = v
			}
		}
	}
	return gap
}

// estimateStepError returns the variance of the rounding errors in the outputs of a step along the direction.
func (s *optimizer) estimateStepError(length float64) float64 {
	if s.stats.Double {
		return 0
	}
	// The sums in float32 have larger errors if consecutive terms share a sign, as in rows that are sorted by class.
	norm := computeMaxNorm(s.cg.coef)
	sumError := simd.Roundoff[float32]() * s.source.Single().Traits().MaxAbsValue * max(8*norm, 0.7*computeMaxPartialSumNorm(s.cg.coef))
	stepError := length * (s.roundingError*norm + sumError)
	return stepError * stepError
}

// computeMaxPartialSumNorm returns the largest Euclidean norm of a row's partial sums, which restart after
// linalg.MaxRunLength terms. Each addition of a product rounds such a sum.
func computeMaxPartialSumNorm(m linalg.Matrix) (norm float64) {
	for _, row := range m {
		var squaredNorm float64
		for run := range slices.Chunk(row, linalg.MaxRunLength) {
			var sum float64
			for _, value := range run {
				sum += value
				squaredNorm += sum * sum
			}
		}
		norm = max(norm, squaredNorm)
	}
	return math.Sqrt(norm)
}

// restoreZeroSum makes each score's coefficients add up to zero again. Rounding in the preconditioner lets the sum drift, and
// large kernel values multiply it. The outputs are not updated, so their error grows.
func (s *optimizer) restoreZeroSum() {
	for c, coef := range s.at.coef {
		excess, total, units := floats.Sum(coef), 0.0, s.at.scoreScale[c][:len(s.Weights)]
		if s.NoBias || !(math.Abs(excess) > 1e-14*floats.Norm(coef, 1)) {
			continue
		}
		for _, unit := range units {
			total += 1 / unit
		}
		for i, unit := range units {
			coef[i] -= excess / total / unit
		}
		s.squaredOutputError += math.Pow(excess*(slices.Max(s.source.Diagonal())+1/total), 2)
	}
}

// computeMaxNorm returns the largest Euclidean norm of a row.
func computeMaxNorm(m linalg.Matrix) (norm float64) {
	for _, row := range m {
		norm = max(norm, floats.Dot(row, row))
	}
	return math.Sqrt(norm)
}

func dot(a, b linalg.Matrix) float64 { return dotRange(a, b, 0, len(a[0])) }

func dotRange(a, b linalg.Matrix, lo, hi int) (sum float64) {
	for c := range a {
		sum += floats.Dot(a[c][lo:hi], b[c][lo:hi])
	}
	return sum
}

func clone(m linalg.Matrix) linalg.Matrix {
	copied := make(linalg.Matrix, len(m))
	for c, row := range m {
		copied[c] = slices.Clone(row)
	}
	return copied
}
