package psd

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// candidate is a vector on some rows of the equilibrated matrix, along which that seems to be negative.
type candidate struct {
	rows  []int
	alpha []float64
}

// findNegativeDirections returns nothing if m + shift·I is positive definite, and otherwise candidates, smallest first.
func (m matrix) findNegativeDirections(ctx context.Context, shift float64, pool *parallel.Pool) ([]candidate, error) {
	var pair candidate
	worst := 1 + shift
	for j := range m.n {
		if m.at(j, j) < 0 {
			return []candidate{{[]int{j}, []float64{1}}}, nil
		}
		for i, value := range m.row(j)[:j] {
			if math.Abs(value) > worst {
				pair, worst = candidate{[]int{i, j}, []float64{1, -math.Copysign(1, value)}}, math.Abs(value)
			}
		}
	}
	if pair.rows != nil {
		return []candidate{pair}, nil
	}
	rows := m.findCholeskyBreakdown(ctx, shift, pool)
	if rows == nil {
		return nil, ctx.Err()
	}
	found := slices.Concat(m.minimizeCandidate(ctx, rows, shift), m.findLocalCandidates(ctx, shift))
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(len(a.rows)-len(b.rows), cmp.Compare(m.rayleighQuotient(a), m.rayleighQuotient(b)))
	})
	return found, ctx.Err()
}

// findLocalCandidates looks for candidates among each of some rows and those most like it. A function that is too smooth to be a
// kernel fails on three or four close samples, which a factorization of the whole would reach last.
func (m matrix) findLocalCandidates(ctx context.Context, shift float64) (found []candidate) {
	const centers, neighbors = 100, 12
	for center := 0; center < m.n && m.n > neighbors; center += m.n/centers + 1 {
		rows, similarity := indices(m.n), m.row(center)
		slices.SortFunc(rows, func(i, j int) int { return cmp.Compare(math.Abs(similarity[j]), math.Abs(similarity[i])) })
		if failed := m.submatrix(rows[:neighbors]).findCholeskyBreakdown(ctx, shift, nil); failed != nil {
			for at, i := range failed {
				failed[at] = rows[i]
			}
			found = append(found, m.minimizeCandidate(ctx, failed, shift)[0])
		}
	}
	return found
}

// rayleighQuotient returns αᵀmα / αᵀα.
func (m matrix) rayleighQuotient(c candidate) float64 {
	value, _ := m.submatrix(c.rows).quadraticForm(c.alpha)
	return value / floats.Dot(c.alpha, c.alpha)
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// findCholeskyBreakdown runs Cholesky's factorization on m + shift·I, and returns nil if it completes. Otherwise it returns the
// pivots and then a row whose residual they make negative. Taking the largest residual as pivot makes those few.
func (m matrix) findCholeskyBreakdown(ctx context.Context, shift float64, pool *parallel.Pool) []int {
	factor := newMatrix(m.n)
	order, residuals := indices(m.n), make([]float64, m.n)
	for i := range residuals {
		residuals[i] = m.at(i, i) + shift
	}
	for done := 0; done < m.n && ctx.Err() == nil; done++ {
		if lowest := done + floats.MinIdx(residuals[done:]); residuals[lowest] <= 0 {
			return append(order[:done], order[lowest])
		}
		highest := done + floats.MaxIdx(residuals[done:])
		order[done], order[highest] = order[highest], order[done]
		residuals[done], residuals[highest] = residuals[highest], residuals[done]

		column, pivot, root := m.row(order[done]), factor.row(order[done])[:done], math.Sqrt(residuals[done])
		pool.Ranges(m.n-done-1, 1+(1<<15)/(done+1), func(lo, hi int) {
			for at := done + 1 + lo; at < done+1+hi; at++ {
				row := factor.row(order[at])
				row[done] = (column[order[at]] - floats.Dot(row[:done], pivot)) / root
				residuals[at] -= row[done] * row[done]
			}
		})
	}
	return nil
}

// minimizeCandidate drops rows from a breakdown until none is redundant, and returns a candidate on what is left and one on them all.
//
// The submatrix A on those rows has one negative eigenvalue. Entry i of its inverse's diagonal is det(A without i) /
// det(A), so row i is redundant exactly if that is positive. If it is negative, column i of the inverse is a direction.
func (m matrix) minimizeCandidate(ctx context.Context, rows []int, shift float64) []candidate {
	a := m.submatrix(rows)
	for i := range a.n {
		a.row(i)[i] += shift
	}
	for i := 0; i < a.n && ctx.Err() == nil; i++ {
		a.sweep(i)
	}
	// From here on a holds minus the inverse, on the rows that are kept.
	kept := indices(a.n)
	byDiagonal := func(i, j int) int { return cmp.Compare(a.at(i, i), a.at(j, j)) }
	direction := func() (c candidate) {
		column := a.row(slices.MaxFunc(kept, byDiagonal))
		for _, i := range slices.SortedFunc(slices.Values(kept), func(i, j int) int { return rows[i] - rows[j] }) {
			c.rows, c.alpha = append(c.rows, rows[i]), append(c.alpha, column[i])
		}
		return c
	}
	whole := direction()
	for len(kept) > 1 && ctx.Err() == nil {
		redundant := slices.MinFunc(kept, byDiagonal)
		if !(a.at(redundant, redundant) < 0) {
			break
		}
		a.sweep(redundant)
		kept = slices.DeleteFunc(kept, func(i int) bool { return i == redundant })
	}
	return []candidate{direction(), whole}
}

// sweep is the Gauss–Jordan step that keeps a matrix symmetric. Sweeping some rows leaves minus the inverse of their
// submatrix in its place, and sweeping a row again takes it out of that set.
func (m matrix) sweep(p int) {
	pivot := m.row(p)
	inverse := 1 / pivot[p]
	for i := range m.n {
		if row := m.row(i); i != p {
			ratio := row[p] * inverse
			floats.AddScaled(row, -ratio, pivot)
			row[p] = ratio
		}
	}
	floats.Scale(inverse, pivot)
	pivot[p] = -inverse
}
