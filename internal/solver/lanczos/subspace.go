package lanczos

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// subspace is an orthonormal basis, the matrix times each of its vectors, and the matrix in that basis.
type subspace struct {
	order         int
	pool          *parallel.Pool
	basis, images linalg.Matrix
	// projected[j][i] is ⟨basis[i], images[j]⟩, for i ≤ j.
	projected [][]float64
}

// combine returns coefficients·vectors.
func (s *subspace) combine(coefficients, vectors linalg.Matrix) linalg.Matrix {
	combinations := linalg.New(len(coefficients), s.order)
	linalg.AddProduct(combinations, coefficients, vectors, s.pool)
	return combinations
}

// computeInnerProducts returns the matrix of ⟨few[i], many[j]⟩. It adds up ranges of columns in a fixed order.
func (s *subspace) computeInnerProducts(few, many linalg.Matrix) linalg.Matrix {
	const minColumnsPerTask, maxTaskCount = 1024, 16
	parts := s.pool.Parts(simd.Padded(s.order), simd.Padded(max(minColumnsPerTask, s.order/maxTaskCount+1)), func(lo, hi int) linalg.Matrix {
		part := linalg.New(len(few), len(many))
		linalg.AddDots(part, 0, many.Columns(lo, hi), few.Columns(lo, hi))
		return part
	})
	for _, part := range parts[1:] {
		for j, row := range part {
			floats.Add(parts[0][j], row)
		}
	}
	return parts[0]
}

// normalizeRows scales each non-zero row to unit length, and returns the previous lengths.
func normalizeRows(block linalg.Matrix) []float64 {
	norms := make([]float64, len(block))
	for i, row := range block {
		if norms[i] = floats.Norm(row, 2); norms[i] > 0x1p-1000 {
			floats.Scale(1/norms[i], row)
		}
	}
	return norms
}

// removeProjection subtracts from each row its projection on the basis.
func (s *subspace) removeProjection(block linalg.Matrix) {
	products := s.computeInnerProducts(block, s.basis)
	for _, row := range products {
		floats.Scale(-1, row)
	}
	linalg.AddProduct(block, products, s.basis, s.pool)
}

// orthonormalize returns orthonormal vectors that span the block, whose rows have unit length and are nearly orthogonal to
// the basis. It whitens them (Stathopoulos and Wu, 2002), and then once more after removing the error that this amplified.
func (s *subspace) orthonormalize(ctx context.Context, block linalg.Matrix) (linalg.Matrix, error) {
	for round, minEigenvalue := range []float64{1e-13, 1e-2} {
		if len(block) == 0 {
			break
		} else if round > 0 {
			s.removeProjection(block)
		}
		eigen, err := linalg.DecomposeSymmetric(ctx, s.computeInnerProducts(block, block), len(block), s.pool)
		if err != nil {
			return nil, err
		}
		block = s.combine(eigen.Whiten(minEigenvalue), block)
	}
	return block, nil
}

func (s *subspace) extend(block, images linalg.Matrix) {
	s.basis, s.images = append(s.basis, block...), append(s.images, images...)
	s.projected = append(s.projected, s.computeInnerProducts(images, s.basis)...)
}

// decompose returns the Ritz values, and the coefficients in the basis of the first vectorCount Ritz vectors.
func (s *subspace) decompose(ctx context.Context, vectorCount int) (linalg.Eigen, error) {
	matrix := linalg.NewSquare(len(s.basis))
	for j, column := range s.projected {
		for i, value := range column[:j+1] {
			matrix[i][j] = value
		}
	}
	return linalg.DecomposeSymmetric(ctx, matrix, vectorCount, s.pool)
}

// restart replaces the basis by some of its Ritz vectors.
func (s *subspace) restart(ritz linalg.Eigen) {
	s.basis, s.images = s.combine(ritz.Vectors, s.basis), s.combine(ritz.Vectors, s.images)
	s.projected = linalg.New(len(s.basis), len(s.basis))
	for i, column := range s.projected {
		column[i] = ritz.Values[i]
	}
}
