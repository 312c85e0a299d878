package newton

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// regressor is a [regression] in either precision.
type regressor interface {
	// update factors the Hessian for the given weights of the samples. isShared says that all scores have the same ones.
	update(ctx context.Context, w curvature, isShared bool)
	// solve regresses a target on the features, given its product with the weights, and subtracts the fit from it. The part
	// that is a bias also moves from residual to bias. It returns the squared norm of the other coefficients.
	solve(target, weighted, residual linalg.Matrix, bias []float64) float64
	// addKernelProduct adds RᵀR·v to dst.
	addKernelProduct(dst, v linalg.Matrix)
}

// regression is weighted ridge regression on the rows of a factor R and, if there is a bias, on a last row of ones, which
// has no penalty.
type regression[T simd.Float] struct {
	features linalg.Rows[T]
	rank     int // the features that are not the bias
	ranges   sampleRanges
	// minScale is the root of the least weight that counts. Smaller ones would make slow subnormal numbers.
	minScale float64
	// systems has one factor for each score, or one for all.
	systems   []*linalg.Cholesky
	isCoupled bool
	converted linalg.Buffer[T]
}

func newRegression[T simd.Float](factor linalg.Rows[T], hasBias bool, ranges sampleRanges) *regression[T] {
	r := &regression[T]{features: factor, rank: len(factor), ranges: ranges}
	if hasBias {
		r.features = append(r.features, linalg.NewRows[T](1, ranges.count)...)
		for i := range ranges.count {
			r.features[r.rank][i] = 1
		}
	}
	return r
}

// gramColumns is the number of samples that are added to a Hessian at once.
const gramColumns = 512

func (r *regression[T]) update(ctx context.Context, w curvature, isShared bool) {
	r.systems, r.isCoupled = nil, w.isCoupled
	if w.isCoupled {
		r.systems = append(r.systems, r.factorHessian(ctx, w.d, w.total))
		return
	}
	for c := 0; c < len(w.d) && (c == 0 || !isShared); c++ {
		r.systems = append(r.systems, r.factorHessian(ctx, w.d[c:c+1], w.d[c]))
	}
}

// factorHessian factors the Hessian of the scores that have the curvatures d. Its unknowns are each score's features in turn.
func (r *regression[T]) factorHessian(ctx context.Context, d linalg.Matrix, totals []float64) *linalg.Cholesky {
	m, width, pool, routines := len(r.features), len(d), r.ranges.pool, simd.For[T]()
	columns := min(gramColumns, r.ranges.count)
	sums, z, scales := linalg.NewRows[T](m*width, m*width), linalg.NewRows[T](m*width, columns), linalg.NewRows[T](width, columns)
	for lo := 0; lo < r.ranges.count && ctx.Err() == nil; lo += columns {
		count := min(columns, r.ranges.count-lo)
		for c, row := range scales {
			for i, total := range totals[lo : lo+count] {
				if row[i] = T(d[c][lo+i] / math.Sqrt(total)); float64(row[i]) < r.minScale {
					row[i] = 0
				}
			}
		}
		pool.Ranges(len(z), linalg.Block, func(first, end int) {
			for j := first; j < end; j++ {
				copy(z[j], r.features[j%m][lo:])
				routines.Mul(z[j], scales[j/m])
			}
		})
		linalg.AddGram(sums, z.Columns(0, count), pool)
	}
	hessian := sums.ToMatrix()
	if width > 1 {
		coupleClasses(hessian, m)
	}
	for j, row := range hessian {
		if j%m < r.rank {
			row[j]++
		}
	}
	if width > 1 && m > r.rank {
		hessian = hessian[:len(hessian)-1] // Only the differences between the biases matter, so the last is fixed.
	}
	return linalg.Factor(hessian, pool, ctx.Done())
}

// coupleClasses turns blocks of ddᵀ/Σd into those of diag(d) − ddᵀ/Σd. Each row of that adds up to zero, which gives its
// diagonal without cancellation.
func coupleClasses(h linalg.Matrix, m int) {
	for r, row := range h {
		clear(row[r : r/m*m+m])
	}
	for r, row := range h {
		own, i := r/m*m, r%m
		for other := own + m; other < len(h); other += m {
			for j, value := range row[other:][:m] {
				row[own+j] += value
				h[other+i][other+j] += value
				row[other+j] = -value
			}
		}
	}
}

// project returns the dot products of each row of v with R's rows, and room for one with the bias's. They lie one
// after another in all.
func (r *regression[T]) project(v linalg.Matrix) (coef linalg.Matrix, all []float64) {
	m := len(r.features)
	all = make([]float64, m*len(v))
	for c := range v {
		coef = append(coef, all[c*m:][:m])
	}
	if r.rank > 0 {
		vectors := r.converted.Convert(v, 0, r.ranges.count)
		r.ranges.pool.Ranges(r.rank, 4+(1<<16)/(len(v)*r.ranges.count)*4, func(lo, hi int) { linalg.AddDots(coef, lo, r.features[lo:hi], vectors) })
	}
	return coef, all
}

// addFit adds Rᵀ·coef to dst.
func (r *regression[T]) addFit(dst, coef linalg.Matrix) {
	if r.rank > 0 {
		r.ranges.pool.Ranges(len(dst[0]), 2048, func(lo, hi int) {
			linalg.AddWeighted(dst.Columns(lo, hi), r.features[:r.rank].Columns(lo, hi), coef)
		})
	}
}

func (r *regression[T]) addKernelProduct(dst, v linalg.Matrix) {
	coef, _ := r.project(v)
	r.addFit(dst, coef)
}

func (r *regression[T]) solve(target, weighted, residual linalg.Matrix, bias []float64) (norm float64) {
	coef, all := r.project(weighted)
	hasBias := len(r.features) > r.rank
	for c := 0; hasBias && c < len(coef); c++ {
		coef[c][r.rank] = floats.Sum(weighted[c][:r.ranges.count])
	}
	if floats.Scale(-1, all); r.isCoupled {
		r.systems[0].Solve(all)
	} else {
		r.ranges.pool.For(len(coef), func(c int) { r.systems[c%len(r.systems)].Solve(coef[c]) })
	}
	r.addFit(target, coef)
	for c, row := range coef {
		if norm += floats.Dot(row[:r.rank], row[:r.rank]); hasBias {
			bias[c] -= row[r.rank]
			floats.AddConst(row[r.rank], target[c][:r.ranges.count])
			floats.AddConst(row[r.rank], residual[c][:r.ranges.count])
		}
	}
	return norm
}
