// Package lanczos finds the largest eigenvalues of a symmetric matrix from its products with blocks of vectors.
//
// It is the block Lanczos method with full reorthogonalization and thick restarts, in Davidson's form: each iteration
// extends an orthonormal basis by the residuals of the leading Ritz pairs, which span the next Krylov block.
package lanczos

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Problem is a symmetric matrix, and the number of eigenpairs to find.
type Problem struct {
	Order, Count int
	// Multiply sets each row of dst to the matrix times that of v, which has at most Settings.BlockSize rows.
	Multiply func(ctx context.Context, dst, v linalg.Matrix) error
	// RoundingError estimates the norm of the error in the product with a unit vector, given the norm of the matrix.
	RoundingError func(matrixNorm float64) float64
}

// Settings control the iteration.
type Settings struct {
	// BlockSize is at least Problem.Count, so that no multiple eigenvalue is missed.
	BlockSize int
	// Tolerance bounds ‖A·v − λ·v‖/λ, unless the rounding error is larger.
	Tolerance float64
	// Start has the first block, which is overwritten. If it is nil, the block is random.
	Start linalg.Matrix
	Seed  uint64
	Pool  *parallel.Pool
	// Progress is called with the gap after each iteration.
	Progress func(gap float64)
}

// Solution has the leading Ritz pairs, at most a block of them.
type Solution struct {
	linalg.Eigen
	// Gap is the largest ‖A·v − λ·v‖/λ among the requested pairs whose residual exceeds RoundingError.
	Gap, RoundingError float64
	Iterations         int
	Status             solver.Status
}

// maxIterations bounds the products. Kernel matrices take 5 to 30.
const maxIterations = 500

// The basis has at most maxBlocks blocks, and a restart keeps keptBlocks.
const maxBlocks, keptBlocks = 10, 3

// Bytes returns the memory that [Solve] takes.
func Bytes(order, blockSize int) float64 {
	const temporaryBlocks = 6
	return 8*float64(order)*float64(blockSize)*(2*(maxBlocks+keptBlocks)+temporaryBlocks) + 2*linalg.EigenBytes(maxBlocks*blockSize)
}

// Solve returns the same solution on any number of threads.
func Solve(ctx context.Context, p Problem, settings Settings) (s Solution, err error) {
	block, space := settings.Start, subspace{order: p.Order, pool: settings.Pool}
	if block == nil {
		block = newRandomBlock(settings.BlockSize, p.Order, settings.Seed)
	}
	normalizeRows(block)
	for s.Iterations < maxIterations {
		if block, err = space.orthonormalize(ctx, block); err != nil || len(block) == 0 {
			s.Status = solver.Stalled
			return s, err
		}
		images := linalg.New(len(block), p.Order)
		if err := p.Multiply(ctx, images, block); err != nil {
			return s, err
		}
		s.Iterations++
		space.extend(block, images)
		ritz, err := space.decompose(ctx, keptBlocks*settings.BlockSize)
		if err != nil {
			return s, err
		}
		leading := ritz.Vectors[:min(len(ritz.Vectors), settings.BlockSize)]
		s.Values, s.Vectors, block = ritz.Values[:len(leading)], space.combine(leading, space.basis), space.combine(leading, space.images)
		for i, residual := range block {
			floats.AddScaled(residual, -s.Values[i], s.Vectors[i])
		}
		norms := normalizeRows(block)
		space.removeProjection(block)
		s.setGap(norms[:min(p.Count, len(norms))], normalizeRows(block), p.RoundingError(floats.Norm(ritz.Values, math.Inf(1))))
		if settings.Progress(s.Gap); s.Gap <= settings.Tolerance {
			s.Status = solver.Converged
			return s, nil
		}
		if len(space.basis)+len(block) > maxBlocks*settings.BlockSize {
			space.restart(ritz)
		}
	}
	s.Status = solver.IterationLimit
	return s, nil
}

// setGap takes the norms of the requested pairs' residuals, and the fraction of each that lies outside the basis. In exact
// arithmetic that is all of it, so a residual that lies mostly inside is rounding error, which no iteration reduces.
func (s *Solution) setGap(norms, outsideFractions []float64, estimatedError float64) {
	const minOutsideFraction, maxErrorRatio = 0.5, 100
	s.Gap, s.RoundingError = 0, estimatedError
	for i, norm := range norms {
		if norm <= estimatedError || outsideFractions[i] < minOutsideFraction && norm <= maxErrorRatio*estimatedError {
			s.RoundingError = max(s.RoundingError, norm)
		} else {
			s.Gap = max(s.Gap, norm/max(norm, math.Abs(s.Values[i])))
		}
	}
}

func newRandomBlock(count, order int, seed uint64) linalg.Matrix {
	block, random := linalg.New(count, order), rand.New(rand.NewPCG(seed, 0))
	for _, row := range block {
		for j := range order {
			row[j] = random.NormFloat64()
		}
	}
	return block
}
