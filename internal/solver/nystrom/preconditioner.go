package nystrom

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// preconditioner is the Hessian as estimated from some rows of the sample, without the blocks that couple two scores.
type preconditioner struct {
	hessians    []linalg.Matrix // one for each score, or one for all
	factors     []hessianFactor
	rowCount    int     // that each is estimated from
	buildCost   float64 // in passes
	builtAtPass int
	// inverseTrace estimates the trace of the inverse, which determines how far errors in a gradient move the solution.
	inverseTrace float64
}

// hessianFactor is the Cholesky factor of one Hessian.
type hessianFactor struct {
	*linalg.Cholesky
	whitened bool // The Hessian is in whitened coordinates.
	singular bool // A pivot is within a factor of 100 of the jitter.
}

func (p *preconditioner) isSingular() bool {
	return slices.ContainsFunc(p.factors, func(f hessianFactor) bool { return f.singular })
}

// diagonalJitter is the fraction by which a Hessian's diagonal is raised, so that rounding cannot make it indefinite.
const diagonalJitter = 1e-13

// gramColumns is the number of rows that are added to a Hessian at once.
const gramColumns = 512

// planPreconditioner sets the row count so that a build costs a few passes of passCycles. It returns the unused
// part of extraBytes.
func (s *optimizer) planPreconditioner(passCycles float64, extraBytes int) (left int) {
	const multipliesPerCycle, targetBuildPasses, maxBuildPasses = 7, 8, 100
	m, width := float64(s.basis.size()+1), s.Loss.Width()
	perRow, factoring := m*m/2/multipliesPerCycle+m*s.Sample.Matrix.Double().Traits().Cost, m*m*m/4/multipliesPerCycle
	p, count := &s.preconditioner, 1
	others := (width - 1) * (MatrixBytes(s.basis.size())/2 + 8*linalg.Block*int(m))
	if float64(width)*(m*perRow+factoring) < maxBuildPasses*passCycles && others <= extraBytes/3*2 {
		count, extraBytes = width, extraBytes-others
	}
	p.rowCount = int(min(max(targetBuildPasses*passCycles/perRow/float64(count), m, 500), float64(len(s.Sample.Rows))))
	if s.Direct {
		p.rowCount = len(s.Sample.Rows)
	}
	p.buildCost = float64(count) * (float64(p.rowCount)*perRow + factoring) / passCycles
	for len(p.hessians) < count {
		p.hessians = append(p.hessians, linalg.NewUpper(s.basis.size()+1))
	}
	return extraBytes
}

// computeCurvatures returns, for each of the preconditioner's Hessians, the weight of each row of the sample.
func (s *optimizer) computeCurvatures(ctx context.Context, point vector) linalg.Matrix {
	width, weights := s.Loss.Width(), linalg.New(len(s.preconditioner.hessians), len(s.Sample.Rows))
	_, inMemory := s.Rows.(Block)
	own, solution := inMemory && len(s.Rows.(Block).Rows) == len(s.Sample.Rows), s.toSolution(point)
	s.Pool.For(s.Sample.Len(), func(i int) {
		b, _, _ := s.Sample.Load(ctx, i)
		var curvature linalg.Matrix
		if own {
			curvature = s.caches[i].curvature
		}
		if curvature == nil {
			b.Centers, curvature = gather(b.Centers, s.basis.indices), linalg.New(width, len(b.Rows))
			scores, err := b.Scores(ctx, solution)
			s.abortOnError(err)
			newLossDifferentiator(s.Loss, b, scores, curvature, new(sums))(0, len(b.Rows))
		}
		for c, row := range curvature {
			for r, weight := range b.Weights {
				weights[c%len(weights)][i*blockRows+r] += getHessianDiagonal(row[r], weight, width) * float64(len(weights)) / float64(width)
			}
		}
	})
	return weights
}

// sampleSystematic picks about count indices, with probabilities in proportion to the weights but at most 1, and returns the probabilities.
func sampleSystematic(weights []float64, count int) (indices []int, probabilities []float64) {
	// A weight above the stride has probability 1, which raises the probabilities of the others.
	stride := floats.Sum(weights) / float64(count)
	for range 8 {
		rest, left := 0.0, count
		for _, weight := range weights {
			if weight >= stride {
				left--
			} else {
				rest += weight
			}
		}
		if left > 0 && rest > 0 {
			stride = rest / float64(left)
		}
	}
	phase := 0.5
	for i, weight := range weights {
		if weight > 0 {
			if phase += min(1, weight/stride); phase >= 1 {
				indices, probabilities, phase = append(indices, i), append(probabilities, min(1, weight/stride)), phase-1
			}
		}
	}
	return indices, probabilities
}

// buildPreconditioner makes the preconditioner for the point of the latest pass.
func (s *optimizer) buildPreconditioner(ctx context.Context, point vector) {
	p := &s.preconditioner
	weights, workerCount := s.computeCurvatures(ctx, point), min(s.maxConcurrency, len(p.hessians))
	p.factors, p.builtAtPass = make([]hessianFactor, len(p.hessians)), s.stats.Passes
	s.Pool.For(workerCount, func(worker int) {
		z := linalg.New(s.basis.size()+1, gramColumns)
		for h := worker; h < len(p.hessians); h += workerCount {
			p.factors[h] = s.factorHessian(ctx, p.hessians[h], z, weights[h])
		}
	})
	p.inverseTrace = s.estimateInverseTrace(p.factors[0])
}

// estimateInverseTrace is Hutchinson's estimator, without the bias.
func (s *optimizer) estimateInverseTrace(f hessianFactor) (trace float64) {
	const probeCount = 4
	random, signs := rand.New(rand.NewPCG(1, 1)), make([]float64, s.basis.size()+1)
	for range probeCount {
		for i := range s.basis.size() {
			signs[i] = float64(2*random.IntN(2) - 1)
		}
		solved := slices.Clone(signs)
		s.solveFactor(f, solved)
		trace += floats.Dot(signs, solved) / probeCount
	}
	return trace
}

// factorHessian estimates a Hessian from the sample's rows with the given weights. z is scratch space for their kernel values.
func (s *optimizer) factorHessian(ctx context.Context, hessian, z linalg.Matrix, weights []float64) hessianFactor {
	m, centers, scales := s.basis.size(), gather(s.Sample.Centers, s.basis.indices), make([]float64, gramColumns)
	f := hessianFactor{whitened: s.basis.needsWhitening(floats.Sum(weights))}
	for r, row := range hessian {
		if clear(row[r/linalg.Block*linalg.Block:]); r < m {
			row[r] = 1
		}
	}
	if !f.whitened {
		s.basis.copyKernel(hessian)
	}
	indices, probabilities := sampleSystematic(weights, s.preconditioner.rowCount)
	for lo := 0; lo < len(indices) && ctx.Err() == nil; lo += gramColumns {
		part := indices[lo:min(len(indices), lo+gramColumns)]
		for i, index := range part {
			scales[i] = math.Sqrt(weights[index] / probabilities[lo+i])
		}
		columns := s.Sample.Matrix.Double().Columns(gather(s.Sample.Rows, part))
		s.abortOnError(columns.Fill(ctx, z[:m].Columns(0, len(part)), centers))
		columns.Release()
		for _, row := range z[:m] {
			simd.Active.Double.Mul(row, scales)
		}
		if f.whitened {
			s.basis.whitenColumns(z[:m].Columns(0, simd.Padded(len(part))), s.Pool)
		}
		if !s.NoBias {
			copy(z[m], scales)
		}
		linalg.AddGram(hessian, z.Columns(0, len(part)), s.Pool)
	}
	if hessian[m][m] == 0 {
		hessian[m][m] = 1
	}
	diagonal := make([]float64, m+1)
	for r, row := range hessian {
		row[r] *= 1 + diagonalJitter
		diagonal[r] = row[r]
	}
	f.Cholesky = linalg.Factor(hessian, s.Pool, ctx.Done())
	for r, row := range hessian {
		f.singular = f.singular || len(f.R) <= m || !(row[r]*row[r] > 100*diagonalJitter*diagonal[r])
	}
	return f
}

// solveFactor replaces x by its product with the inverse of a Hessian.
func (s *optimizer) solveFactor(f hessianFactor, x []float64) {
	if f.whitened {
		s.basis.solveLower(x)
	}
	if f.Solve(x[:s.basis.size()+1]); f.whitened {
		s.basis.solveUpper(x)
	}
}

// applyPreconditioner returns the preconditioner's inverse times v. Adding one function to the scores of all classes changes no
// loss, so the mean over the classes is zero in the solution, and is removed from the result.
func (s *optimizer) applyPreconditioner(v vector) vector {
	result, factors := s.newVector(), s.preconditioner.factors
	for c, row := range result {
		copy(row, v[c])
	}
	subtractClassMean(result)
	s.Pool.For(len(result), func(c int) { s.solveFactor(factors[c%len(factors)], result[c]) })
	subtractClassMean(result)
	return result
}

func subtractClassMean(v vector) {
	if len(v) == 1 {
		return
	}
	total := make([]float64, len(v[0]))
	for _, row := range v {
		floats.Add(total, row)
	}
	for _, row := range v {
		floats.AddScaled(row, -1/float64(len(v)), total)
	}
}
