package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// tridiagonalSolver is Cuppen's divide and conquer (1981). Every range of indices that it splits off starts at a multiple
// of simd.Pad. Once a range is solved, its part of values has the eigenvalues in no order, and its rows of vectors have
// their eigenvectors. Those rows, and the range's rows of spare, are zero outside the range's columns.
type tridiagonalSolver struct {
	values, offDiagonal []float64
	vectors, spare      Matrix
	pool                *parallel.Pool
}

// decomposeTridiagonal overwrites both diagonals. offDiagonal[i] joins the indices i and i+1.
func decomposeTridiagonal(ctx context.Context, diagonal, offDiagonal []float64, pool *parallel.Pool) (Eigen, error) {
	order := len(diagonal)
	if order == 0 {
		return Eigen{}, nil
	}
	s := tridiagonalSolver{diagonal, offDiagonal, NewSquare(order), NewSquare(order), pool}
	if err := s.solveRange(ctx, 0, order); err != nil {
		return Eigen{}, err
	}
	eigen := Eigen{make([]float64, order), make(Matrix, order)}
	for rank, c := range s.sortRange(0, order) {
		eigen.Values[order-1-rank], eigen.Vectors[order-1-rank] = s.values[c.index], s.vectors[c.index]
	}
	return eigen, nil
}

func (s *tridiagonalSolver) solveRange(ctx context.Context, lo, hi int) error {
	if hi-lo <= simd.Pad {
		return s.solveLeaf(lo, hi)
	}
	middle := lo + simd.Padded((hi-lo)/2)
	coupling := s.offDiagonal[middle-1]
	s.values[middle-1] -= math.Abs(coupling)
	s.values[middle] -= math.Abs(coupling)
	var errs [2]error
	bounds := [...]int{lo, middle, hi}
	s.pool.For(len(errs), func(half int) { errs[half] = s.solveRange(ctx, bounds[half], bounds[half+1]) })
	if err := cmp.Or(errs[0], errs[1], context.Cause(ctx)); err != nil {
		return err
	}
	s.merge(ctx, lo, middle, hi, coupling)
	return context.Cause(ctx)
}

// solveLeaf uses the implicit QL algorithm.
func (s *tridiagonalSolver) solveLeaf(lo, hi int) error {
	order := hi - lo
	columns := make([]float64, order*order)
	if !(gonum.Implementation{}).Dsteqr(lapack.EVTridiag, order, s.values[lo:hi], s.offDiagonal[lo:hi-1], columns, order, make([]float64, 2*order)) {
		return errors.New("the QL iteration for the eigenvalues did not converge")
	}
	for i, row := range s.vectors[lo:hi] {
		for j := range order {
			row[lo+j] = columns[j*order+i]
		}
	}
	return nil
}

// halves is the set of the halves of a range in which a vector may be non-zero.
type halves uint8

const (
	firstHalf halves = 1 << iota
	secondHalf
)

// mergeEntry is an eigenpair of one half of a range, with its entry z in the rank-one update that joins the halves.
type mergeEntry struct {
	index   int
	z       float64
	support halves
}

// sortRange lists the indices of a range by ascending eigenvalue.
func (s *tridiagonalSolver) sortRange(lo, hi int) []mergeEntry {
	entries := make([]mergeEntry, hi-lo)
	for i := range entries {
		entries[i].index = lo + i
	}
	slices.SortFunc(entries, func(a, b mergeEntry) int {
		return cmp.Or(cmp.Compare(s.values[a.index], s.values[b.index]), a.index-b.index)
	})
	return entries
}

// merge solves a range from its halves. In the basis of their eigenvectors its matrix is D + rho·z·zᵀ, with ‖z‖ = 1.
func (s *tridiagonalSolver) merge(ctx context.Context, lo, middle, hi int, coupling float64) {
	entries, rho, end := s.sortRange(lo, hi), 2*math.Abs(coupling), simd.Padded(hi)
	for i := range entries {
		if e := &entries[i]; e.index < middle {
			e.z, e.support = s.vectors[e.index][middle-1]/math.Sqrt2, firstHalf
		} else {
			e.z, e.support = math.Copysign(1, coupling)*s.vectors[e.index][middle]/math.Sqrt2, secondHalf
		}
	}
	entries = s.deflate(entries, rho, lo, hi)
	count := len(entries)
	poles, z := make([]float64, count), make([]float64, count)
	for i, e := range entries {
		poles[i], z[i] = s.values[e.index], e.z
	}
	equation := solveSecularEquation(poles, z, rho, s.pool)

	// Sorted by support, the old vectors that are non-zero in each half are consecutive.
	var sorted []int
	var oldVectors Matrix
	var groupEnds [3]int
	for group, support := range []halves{firstHalf, firstHalf | secondHalf, secondHalf} {
		for i, e := range entries {
			if e.support == support {
				sorted, oldVectors = append(sorted, i), append(oldVectors, s.vectors[e.index])
			}
		}
		groupEnds[group] = len(sorted)
	}
	s.pool.Ranges(count, selectTaskRows(count, s.pool), func(from, to int) {
		if ctx.Err() != nil {
			return
		}
		scratch := buffer.Get[Buffer[float64]]()
		defer buffer.Put(scratch)
		coefficients, newVectors := scratch.Resize(to-from, count), make(Matrix, to-from)
		for i, e := range entries[from:to] {
			equation.fillEigenvector(coefficients[i][:count], from+i, sorted)
			newVectors[i] = s.spare[e.index]
			clear(newVectors[i][lo:end])
		}
		AddProduct(newVectors.Columns(lo, middle), coefficients, oldVectors[:groupEnds[1]].Columns(lo, middle), nil)
		AddProduct(newVectors.Columns(middle, end), coefficients.Columns(groupEnds[0], count), oldVectors[groupEnds[0]:].Columns(middle, end), nil)
	})
	for i, e := range entries {
		s.values[e.index] = equation.roots[i].pole + equation.roots[i].offset
		s.vectors[e.index], s.spare[e.index] = s.spare[e.index], s.vectors[e.index]
	}
}

// deflate removes the entries that are eigenpairs of the merged matrix already: those with a negligible z, and one of
// any two with nearly equal eigenvalues, after a rotation has made its z zero. The remaining eigenvalues are distinct.
func (s *tridiagonalSolver) deflate(entries []mergeEntry, rho float64, lo, hi int) []mergeEntry {
	// The floor keeps the secular equation from underflow. The matrix has been scaled to a norm of about 1.
	const relativeTolerance, minTolerance = 0x1p-50, 0x1p-150
	magnitude := max(rho, math.Abs(s.values[entries[0].index]), math.Abs(s.values[entries[len(entries)-1].index]))
	tolerance, kept := max(relativeTolerance*magnitude, minTolerance), entries[:0]
	row := func(e mergeEntry) blas64.Vector {
		return blas64.Vector{N: hi - lo, Inc: 1, Data: s.vectors[e.index][lo:hi]}
	}
	for _, e := range entries {
		if rho*math.Abs(e.z) <= tolerance {
			continue
		}
		if len(kept) > 0 {
			previous := kept[len(kept)-1]
			norm := math.Sqrt(previous.z*previous.z + e.z*e.z)
			cos, sin := e.z/norm, -previous.z/norm
			if gap := s.values[e.index] - s.values[previous.index]; math.Abs(gap*cos*sin) <= tolerance {
				blas64.Rot(row(previous), row(e), cos, sin)
				s.values[previous.index] += gap * sin * sin
				s.values[e.index] -= gap * sin * sin
				e.z, e.support, kept = norm, e.support|previous.support, kept[:len(kept)-1]
			}
		}
		kept = append(kept, e)
	}
	return kept
}
