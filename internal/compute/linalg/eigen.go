package linalg

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// ErrNotFinite is the error of an eigendecomposition of a matrix that has an infinite or NaN entry.
var ErrNotFinite = errors.New("the matrix has an entry that is not finite")

// Eigen is the eigendecomposition of a symmetric matrix.
type Eigen struct {
	// Values has every eigenvalue, in descending order.
	Values []float64
	// Vectors has the unit eigenvectors of the first Values as padded rows.
	Vectors Matrix
}

// NewSquare is [New] for a square matrix. Its row stride is an odd number of cache lines, so that the entries of a
// column map to different cache sets.
func NewSquare(order int) Matrix {
	return ViewSquare(make([]float64, order*GetStride[float64](simd.Padded(order))), order)
}

// ViewSquare returns the padded rows of a square matrix that starts a row at each multiple of len(values)/order.
func ViewSquare(values []float64, order int) Matrix {
	return splitRows(values, make(Matrix, order)).Columns(0, simd.Padded(order))
}

// EigenBytes returns the memory that [DecomposeSymmetric] takes, including its argument.
func EigenBytes(order int) float64 { return 3 * 8 * float64(order) * float64(order+8*simd.Pad) }

// MirrorUpper copies the upper triangle of a square matrix to the lower, and zeroes the padding.
func (m Rows[T]) MirrorUpper(pool *parallel.Pool) {
	pool.Ranges(len(m), simd.Pad, func(lo, hi int) {
		for j, row := range m[:hi] {
			for i := max(lo, j+1); i < hi; i++ {
				m[i][j] = row[i]
			}
		}
		for _, row := range m[lo:hi] {
			clear(row[len(m):])
		}
	})
}

// Transpose returns the transpose of the first cols columns of m, padded.
func (m Rows[T]) Transpose(cols int) Rows[T] {
	transposed := NewRows[T](cols, len(m))
	m.transposeTo(transposed, 0)
	return transposed
}

// transposeTo sets dst[j][i] = m[i][firstColumn+j] for every row j of dst.
func (m Rows[T]) transposeTo(dst Rows[T], firstColumn int) {
	i := 0
	for ; i+4 <= len(m); i += 4 {
		p, q, r, s := m[i][firstColumn:][:len(dst)], m[i+1][firstColumn:][:len(dst)], m[i+2][firstColumn:][:len(dst)], m[i+3][firstColumn:][:len(dst)]
		for j, row := range dst {
			to := (*[4]T)(row[i:])
			to[0], to[1], to[2], to[3] = p[j], q[j], r[j], s[j]
		}
	}
	for ; i < len(m); i++ {
		for j, row := range dst {
			row[i] = m[i][firstColumn+j]
		}
	}
}

// DecomposeSymmetric returns all eigenvalues of a, and the eigenvectors of the vectorCount largest. It reads the upper
// triangle of a, whose rows must be padded, and overwrites all of it. The errors are of the order of the unit roundoff
// times the norm of a.
//
// It reduces a to tridiagonal form (eigen_reduce.go), solves that by divide and conquer (eigen_tridiagonal.go), and
// applies the reflectors of the reduction to the eigenvectors.
func DecomposeSymmetric(ctx context.Context, a Matrix, vectorCount int, pool *parallel.Pool) (Eigen, error) {
	exponent, err := normalizeMagnitude(a, pool)
	if err != nil {
		return Eigen{}, err
	}
	reduction, err := reduceToTridiagonal(ctx, a, pool)
	if err != nil {
		return Eigen{}, err
	}
	eigen, err := decomposeTridiagonal(ctx, reduction.diagonal, reduction.offDiagonal, pool)
	if err != nil {
		return Eigen{}, err
	}
	for i, value := range eigen.Values {
		eigen.Values[i] = math.Ldexp(value, exponent)
	}
	eigen.Vectors = eigen.Vectors[:min(vectorCount, len(a))]
	reduction.backTransform(ctx, eigen.Vectors, pool)
	return eigen, context.Cause(ctx)
}

// normalizeMagnitude divides the upper triangle of a by 2^exponent, so that its largest entry is near 1 and no square
// overflows. It flushes negligible entries to zero, since arithmetic on subnormal products is slow. It also zeroes the
// padding, and completes the diagonal blocks of order simd.Pad.
func normalizeMagnitude(a Matrix, pool *parallel.Pool) (exponent int, err error) {
	const minExponent, negligible = -1000, 0x1p-200
	// The bit patterns of magnitudes are ordered like their values, with NaN last.
	maxBits := slices.Max(append(pool.Parts(len(a), simd.Pad, func(lo, hi int) (maxBits uint64) {
		for i := lo; i < hi; i++ {
			for _, value := range a[i][i:len(a)] {
				maxBits = max(maxBits, math.Float64bits(math.Abs(value)))
			}
		}
		return maxBits
	}), 0))
	if maxBits >= math.Float64bits(math.Inf(1)) {
		return 0, ErrNotFinite
	}
	_, exponent = math.Frexp(math.Float64frombits(maxBits))
	exponent = max(exponent, minExponent)
	factor := math.Ldexp(1, -exponent)
	pool.Ranges(len(a), simd.Pad, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := a[i][i:len(a)]
			for j, value := range row {
				if row[j] = factor * value; math.Abs(row[j]) < negligible {
					row[j] = 0
				}
			}
			for j := lo; j < i; j++ {
				a[i][j] = a[j][i]
			}
			clear(a[i][len(a):])
		}
	})
	return exponent, nil
}

// Whiten divides each eigenvector whose eigenvalue exceeds threshold by the root of that, in place, and returns those
// rows W. For the decomposed matrix A, W·A·Wᵀ is the identity.
func (e Eigen) Whiten(threshold float64) Matrix {
	for i, vector := range e.Vectors {
		if e.Values[i] <= threshold {
			return e.Vectors[:i]
		}
		floats.Scale(1/math.Sqrt(e.Values[i]), vector)
	}
	return e.Vectors
}
