package gram

import (
	"math"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// leaf is a kernel that a tile computes whole: a sum over features, then perhaps its root, then perhaps exp(−rate·t).
type leaf struct {
	sum         simd.Combination
	root, decay bool
	rate        float64 // for a leaf that doesn't decay, how fast the kernel built on it changes with t
}

func (l leaf) isDistance() bool { return l.sum != simd.Product }

func setLeaf[T simd.Float](t *simd.Tile[T], l leaf) {
	t.Root, t.Decay, t.Scale = l.root, l.decay, T(-l.rate*math.Log2E)
}

// finishLeaf does to stored sums what setLeaf has a tile do.
func finishLeaf[T simd.Float](r *simd.Routines[T], sums []T, l leaf) {
	if l.root {
		r.Root(sums)
	}
	if l.decay {
		r.Exp2(sums, T(-l.rate*math.Log2E))
	}
}

// The costs below are in cycles for each value, on a core that runs two vector instructions in a cycle.
func (l leaf) cost(instructions float64, lanes int) float64 {
	if instructions += 3; l.decay {
		instructions += 10
	}
	if l.root {
		instructions += 8
	}
	return instructions / float64(2*lanes)
}

// inKernelWidths returns how many times the length over which the kernel changes goes into √squared.
func (l leaf) inKernelWidths(squared float64) float64 {
	if l.sum == simd.SquaredDifference && !l.root {
		return math.Sqrt(l.rate * squared)
	}
	return l.rate * math.Sqrt(squared)
}

// expandedTraits describes the values if the sum (or its root) has an absolute error of the given scale. That is so for products,
// and for distances computed as ‖x‖² + ‖z‖² − 2⟨x,z⟩. The size and rounding error of a distance are those of its kernel.
func (l leaf) expandedTraits(norm, sumError, roundoff float64) Traits {
	if !l.isDistance() {
		return Traits{MaxAbsValue: norm, RoundingError: sumError + roundoff*norm}
	}
	return Traits{MaxAbsValue: 1, RoundingError: l.rate*sumError + roundoff}
}

// productError is the scale of the rounding error in a sum of products of samples whose ‖x‖² is at most norm.
func productError(norm, terms, roundoff float64) float64 {
	return roundoff * norm * math.Sqrt(terms+2) / 2
}

// vectors are the samples that leaves are compiled for.
type vectors struct {
	*featureProfile
	center                           func() centering
	binaryFeatures                   func() *binaryFeatures // or nil, if they would save little
	acceptsQueries, acceptsAnyValues bool                   // as in compiler
}

func newVectors(x data.Samples[data.Vector], pool *parallel.Pool) *vectors {
	p := newFeatureProfile(x, pool)
	return &vectors{featureProfile: p, center: sync.OnceValue(func() centering { return p.center(x, pool) }),
		binaryFeatures: sync.OnceValue(func() *binaryFeatures { return findBinaryFeatures(p, x, pool) })}
}

// isExactIn reports whether sums of products of the samples are whole numbers that a float with this roundoff holds.
func (v *vectors) isExactIn(roundoff float64) bool {
	return !v.acceptsQueries && !v.fractional && 4*v.norm*roundoff < 1
}

// selectLayout returns the least expensive layout that computes l accurately, or nil if there is none.
func selectLayout[T simd.Float](v *vectors, l leaf) sampleLayout[data.Vector, T] {
	// A dense row is as accurate as can be and has no overheads, so another layout must be clearly less expensive.
	const margin = 0.75
	var best sampleLayout[data.Vector, T]
	cost := math.Inf(1)
	if l.sum == simd.Product || l.sum == simd.SquaredDifference {
		// Beyond this radius, ‖x‖² + ‖z‖² − 2⟨x,z⟩ loses four digits.
		if !l.isDistance() || l.inKernelWidths(v.norm) < 100 || v.isExactIn(simd.Roundoff[T]()) {
			best = newSparse[T](v, l)
			cost = best.traits().Cost
		}
		if f := newInteger[T](v, l); f != nil && f.traits().Cost < cost {
			best, cost = f, f.traits().Cost
		}
	}
	if affordable := float64(v.features) < 64*v.nonZeros+256; !affordable {
		return best
	}
	dense := margin*denseCost[T](v.features, l) < cost
	// A panel has a line for each binary feature, however rare. And no row takes fewer operations than it has non-zeros.
	compact := dense || float64(v.features)*sizeOf[T]() < 4*best.traits().bytes
	if compact && l.isDistance() && !v.acceptsAnyValues && margin*denseCost[T](int(v.nonZeros), l) < cost {
		if f := v.binaryFeatures(); f != nil && margin*denseCost[T](f.countOperations(), l) < cost {
			return newMixedBinary[T](v, f, l)
		}
	}
	if dense {
		return newDense[T](v, l)
	}
	return best
}

const (
	// passRows is the usual number of rows that are multiplied by a panel at once, and chunk that of its columns, which makes
	// stored rows long enough for the prefetcher.
	passRows, chunk = 96, 512
	// wideBytes is the size of a column from which a panel no longer stays in the L2 cache between passes.
	wideBytes = 512
	// batchedBytes is the size of a dense column from which a single row is bound by reading the panel.
	batchedBytes = 128
)

// sizeTileForCache sizes the tile for rows and columns of the given bytes. Each pass reads a wide panel from main memory, so it gets
// more rows, as far as those stay in the L2 cache; and fewer columns, so that the values still fit.
func (t *layoutTraits) sizeTileForCache(rowBytes, columnBytes float64) {
	const l2CacheBytes = 512 << 10
	if t.pass, t.chunk = passRows, chunk; columnBytes > wideBytes {
		if t.chunk /= 2; 3*passRows*rowBytes < l2CacheBytes {
			t.pass *= 3
		}
	}
}

func sizeOf[T simd.Float]() float64 { return float64(simd.SizeOf[T]()) }
