package newton

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// preconditioner solves the Newton system with RᵀR + E in place of K: a Nyström approximation, and the diagonal of its
// residual. This is a regression on the rows of R as features, whose samples have the weights (W⁻¹ + E)⁻¹.
type preconditioner struct {
	// regressions run in turn. The one on R may be in float32. With a bias, one on the bias alone follows in float64,
	// after which the solution adds up to zero.
	regressions      []regressor
	residualDiagonal []float64 // E
	weights          curvature
	ranges           sampleRanges
	isFactored       bool
	// eigenvalue estimates the largest of the approximation's error, in units of W⁻¹ when the pivots were chosen.
	eigenvalue float64
	bytes      int
}

// budget is what the rank of a preconditioner is chosen from.
type budget struct {
	samples, width float64
	// Each of the systems has the unknowns of systemWidth scores, and is factored updates times.
	systems, systemWidth, updates float64
	product                       float64 // cycles
	bytes                         float64
}

// maxUnknowns limits the order of a system.
const maxUnknowns = 4096

// estimateIterations returns the products that a fit takes, if the preconditioner's error has the given largest eigenvalue. Several
// rough Newton steps take about as many as one accurate one.
func estimateIterations(eigenvalue float64) float64 { return 5 * math.Sqrt(eigenvalue) }

// estimateBytes returns the memory for a rank, with features of the given size.
func (b budget) estimateBytes(rank, size int) float64 {
	unknowns := float64(rank) * b.systemWidth
	return float64(size)*(float64(rank)*b.samples+unknowns*gramColumns) + (8*b.systems+4)*unknowns*unknowns
}

// allowsRank reports whether a rank saves more time than it costs, given the eigenvalue that the pivots so far leave.
func allowsRank[T simd.Float](b budget, rank int, eigenvalue float64) bool {
	r, size := float64(rank), float64(simd.SizeOf[T]())
	unknowns, iterations := r*b.systemWidth, estimateIterations(eigenvalue)
	const bytesPerCycle = 48 // of the operands of multiply-adds
	setup := (size*b.samples*r*r/2 + b.updates*b.systems*unknowns*unknowns*(size*b.samples/2+8*unknowns/6)) / bytesPerCycle
	solve := 2 * b.samples * r * max(gram.ReadCost*size, linalg.WeightedSumCost[T](int(b.width)))
	return unknowns <= maxUnknowns && b.estimateBytes(rank, int(size)) <= b.bytes &&
		setup+iterations*solve < iterations*b.product*(1+math.Log10(1+eigenvalue))/2
}

// newPreconditioner adds samples as pivots while the budget allows. w has each sample's typical curvature.
func newPreconditioner[T simd.Float](ctx context.Context, s *optimizer, k gram.Matrix[T], w []float64, b budget) *preconditioner {
	n, block, traits := len(w), max(8, linalg.Block/int(b.systemWidth)), k.Traits()
	p := &preconditioner{residualDiagonal: slices.Clone(s.source.Diagonal()), weights: s.newCurvature(), ranges: s.ranges,
		eigenvalue: floats.Sum(w) * traits.MaxAbsValue}
	var factor linalg.CholeskyOf[T]
	columns, random := k.Columns(gram.Range(n)), rand.New(rand.NewPCG(1, 1))
	defer columns.Release()
	// A residual below this floor is rounding error.
	floors := slices.Repeat([]float64{max(min(1e3, 1e-5/simd.Roundoff[T]())*traits.RoundingError, 1e-300)}, block)
	// Products of a few numbers that are at least this fraction of their scale are not subnormal.
	cutoff, scale := math.Pow(simd.Underflow[T](), 1.0/6), math.Sqrt(traits.MaxAbsValue)
	for ctx.Err() == nil {
		indices := p.samplePivots(w, block, floors[0], random.Float64())
		if len(indices) == 0 {
			p.eigenvalue = min(p.eigenvalue, floors[0]*floats.Sum(w))
		}
		if len(indices) == 0 || !allowsRank[T](b, len(factor.R)+len(indices), p.eigenvalue) {
			break
		}
		rows, pivots := linalg.NewRows[T](len(indices), n), make([]int32, len(indices))
		for i, index := range indices {
			pivots[i] = int32(index)
		}
		s.abortOnError(columns.Fill(ctx, rows.Columns(0, n), pivots))
		p.eigenvalue = updateResiduals(p, factor.Extend(rows, indices, floors, s.Pool), w, T(1024*cutoff*scale))
	}
	if len(factor.R) > 0 {
		r := newRegression(factor.R, !s.NoBias, s.ranges)
		r.minScale, p.regressions, p.bytes = cutoff/scale, append(p.regressions, r), int(b.estimateBytes(len(factor.R), simd.SizeOf[T]()))
	}
	if !s.NoBias {
		p.regressions = append(p.regressions, newRegression[float64](nil, true, s.ranges))
	}
	return p
}

// samplePivots picks up to count samples, with probabilities in proportion to their weighted residual (Chen et al., 2022). It first
// drops any residual that is not above the floor.
func (p *preconditioner) samplePivots(w []float64, count int, floor, phase float64) (samples []int) {
	for i, diagonal := range p.residualDiagonal {
		if !(diagonal > floor) {
			p.residualDiagonal[i] = 0
		}
	}
	stride := floats.Dot(w, p.residualDiagonal) / float64(count)
	for i, diagonal := range p.residualDiagonal {
		if phase += w[i] * diagonal / stride; phase >= 1 && len(samples) < count {
			samples, phase = append(samples, i), phase-math.Floor(phase)
		}
	}
	return samples
}

// updateResiduals subtracts new rows of R from the residual diagonal, and returns the largest of their weighted squared norms.
// It first rounds their entries to multiples of the last digit of shift.
func updateResiduals[T simd.Float](p *preconditioner, rows linalg.Rows[T], w []float64, shift T) (largest float64) {
	routines, norms := simd.For[T](), make([]float64, len(rows))
	for _, part := range p.ranges.pool.Parts(len(w), 2048, func(lo, hi int) []float64 {
		diagonals, weights, norms := p.residualDiagonal[lo:hi], p.weights.total[lo:hi], make([]float64, len(rows)) // total is not in use yet.
		for i, diagonal := range diagonals {
			weights[i] = w[lo+i] / (1 + w[lo+i]*diagonal)
		}
		for r, row := range rows {
			routines.Affine(row[lo:simd.Padded(hi)], 1, shift)
			routines.Affine(row[lo:simd.Padded(hi)], 1, -shift)
			var norm float64
			for i, value := range row[lo:hi] {
				square := float64(value) * float64(value)
				norm += weights[i] * square
				diagonals[i] -= square
			}
			norms[r] = norm
		}
		return norms
	}) {
		floats.Add(norms, part)
	}
	return slices.Max(append(norms, 0))
}

// update sets the weights from the curvature and factors the regressions, unless the weights would hardly change.
func (p *preconditioner) update(ctx context.Context, exact curvature, isShared bool) {
	const maxMeanChange, maxRatio = 0.02, 1.3
	w := p.weights
	getWeight := func(c, i int) float64 { return exact.d[c][i] / (1 + exact.d[c][i]*p.residualDiagonal[i]) }
	if p.isFactored && p.ranges.sum(func(lo, hi int) (excess float64) {
		for c, row := range w.d {
			for i := lo; i < hi; i++ {
				weight := getWeight(c, i)
				if excess += math.Abs(weight-row[i]) - maxMeanChange*weight; max(weight, row[i]) > maxRatio*min(weight, row[i]) {
					return math.Inf(1)
				}
			}
		}
		return excess
	}) <= 0 {
		return
	}
	p.ranges.forEach(func(lo, hi int) {
		clear(w.total[lo:hi])
		for c, row := range w.d {
			for i := lo; i < hi; i++ {
				row[i] = getWeight(c, i)
				w.total[i] += row[i]
			}
		}
	})
	for _, r := range p.regressions {
		r.update(ctx, w, isShared)
	}
	p.isFactored = true
}

// solve sets solved to the solution for a residual, and returns the residual's squared norm under the preconditioner. The
// part that a bias explains moves from residual to bias. It overwrites unexplained.
func (p *preconditioner) solve(solved, residual, unexplained linalg.Matrix, bias []float64) (norm float64) {
	p.ranges.forEach(func(lo, hi int) {
		for c, row := range residual {
			copy(unexplained[c][lo:hi], row[lo:hi])
		}
	})
	for _, r := range p.regressions {
		p.ranges.forEach(func(lo, hi int) { p.weights.apply(solved, unexplained, lo, hi) })
		norm += r.solve(unexplained, solved, residual, bias)
	}
	return norm + p.ranges.sum(func(lo, hi int) float64 {
		p.weights.apply(solved, unexplained, lo, hi)
		return dotRange(solved, unexplained, lo, hi)
	})
}

// multiply sets dst to (RᵀR + E)·v, which makes the preconditioner a [surrogate].
func (p *preconditioner) multiply(dst, v linalg.Matrix) {
	for c, row := range dst {
		floats.MulTo(row[:p.ranges.count], p.residualDiagonal, v[c][:p.ranges.count])
	}
	for _, r := range p.regressions {
		r.addKernelProduct(dst, v)
	}
}
