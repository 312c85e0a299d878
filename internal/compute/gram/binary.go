package gram

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// A binary feature's other value than 0 is a multiple of BinaryStep, up to MaxBinaryValue. Sums of such values and of their
// squares are exact in float32, so equal samples are at distance zero.
const (
	BinaryStep     = 1.0 / 64
	MaxBinaryValue = 4
)

// binaryFeatures are the features that have one value besides 0, such as a table's categories with or without learned
// weights, among others that have more.
type binaryFeatures struct {
	slots                        // of the binary features ownWeight
	count, maxSetCount int       // of all, and in one sample
	values             []float64 // of each slot
	maxSquaredNorm     float64   // of one sample's binary features
	others             vectors
}

// countOperations is the number of dense features that cost as much as the binary features and the others.
func (f *binaryFeatures) countOperations() int { return f.others.features + f.maxSetCount + 2 }

// findBinaryFeatures returns nil unless keeping them apart saves at least an eighth of a dense tile's time.
func findBinaryFeatures(p *featureProfile, x data.Samples[data.Vector], pool *parallel.Pool) *binaryFeatures {
	// Probing the first rows avoids the full scan on most data.
	if p.high < BinaryStep || p.isBinary() || len(p.hashed) > 0 {
		return nil
	}
	for _, probeRowCount := range [...]int{16, 64} {
		if probeRowCount < x.Len() && splitBinaryFeatures(p, data.Span(x, 0, probeRowCount), nil) == nil {
			return nil
		}
	}
	return splitBinaryFeatures(p, x, pool)
}

func splitBinaryFeatures(p *featureProfile, x data.Samples[data.Vector], pool *parallel.Pool) *binaryFeatures {
	rowsPerPart := max(rowsPerTask(p.features), x.Len()/pool.Threads()+1)
	parts := pool.Parts(x.Len(), rowsPerPart, func(lo, hi int) []float64 {
		values := make([]float64, len(p.table))
		for i := lo; i < hi; i++ {
			v := x.At(i)
			for k, value := range v.Value {
				if value != 0 {
					values[v.Feature(k)] = mergeBinaryValues(values[v.Feature(k)], value)
				}
			}
		}
		return values
	})
	others := &featureProfile{table: slices.Clone(p.table), extent: p.extent}
	f := &binaryFeatures{table: slices.Repeat([]int32{noSlot}, len(p.table)), others: vectors{featureProfile: others}}
	for feature, slot := range p.table {
		var value float64
		for _, values := range parts {
			value = mergeBinaryValues(value, values[feature])
		}
		switch {
		case slot == noSlot:
		case !(value >= 0 && value <= MaxBinaryValue) || math.Mod(value, BinaryStep) != 0:
			others.table[feature] = int32(others.features)
			others.features++
		default:
			others.table[feature], f.table[feature] = binarySlot, int32(f.count)
			f.count, f.values = f.count+1, append(f.values, value)
		}
	}
	for _, part := range pool.Parts(x.Len(), rowsPerPart, func(lo, hi int) (maxima binaryFeatures) {
		for i := lo; i < hi; i++ {
			count, squaredNorm := 0, 0.0
			for feature, value := range x.At(i).NonZeros() {
				if f.table[feature] != noSlot {
					count, squaredNorm = count+1, squaredNorm+value*value
				}
			}
			maxima.maxSetCount, maxima.maxSquaredNorm = max(maxima.maxSetCount, count), max(maxima.maxSquaredNorm, squaredNorm)
		}
		return maxima
	}) {
		f.maxSetCount, f.maxSquaredNorm = max(f.maxSetCount, part.maxSetCount), max(f.maxSquaredNorm, part.maxSquaredNorm)
	}
	const fixed = 16 // features that cost as much as the rest of a tile's work
	const maxExactSum = 1 << 23 * BinaryStep * BinaryStep
	if 8*(f.countOperations()+fixed) > 7*(p.features+fixed) || f.maxSquaredNorm > maxExactSum {
		return nil
	}
	f.others.center = sync.OnceValue(func() centering {
		c := others.center(x, pool)
		c.squaredRadius += f.maxSquaredNorm
		return c
	})
	return f
}

// mergeBinaryValues returns the one of a and b that is not 0, or NaN if they are two such values.
func mergeBinaryValues(a, b float64) float64 {
	if a == 0 || b == 0 || a == b {
		return cmp.Or(a, b)
	}
	return math.NaN()
}

// mixedBinaryLayout is a dense layout for distances, in which a row lists the binary features that it has set. For each it adds a line of the
// panel, which costs as much as a dense feature; the others cost nothing. The binary features come first in a sum, so that they
// cancel before they can round the rest away.
type mixedBinaryLayout[T simd.Float] struct {
	*denseLayout[T]
	binaryFeatures *binaryFeatures
	lookups        []int32 // the lines of each sample, filled up with one of zeros
}

func newMixedBinary[T simd.Float](v *vectors, f *binaryFeatures, l leaf) *mixedBinaryLayout[T] {
	others := f.others
	others.acceptsQueries = v.acceptsQueries
	d := newDense[T](&others, l)
	d.Cost, d.bytes, d.lines = denseCost[T](f.countOperations(), l), d.bytes+float64(4*f.maxSetCount), float64(f.count+1)*sizeOf[T]()
	d.sizeTileForCache(d.bytes, d.bytes+d.lines)
	return &mixedBinaryLayout[T]{denseLayout: d, binaryFeatures: f}
}

// getTermWeights returns what a binary feature adds to its sample's term, and to a sum where both samples have it.
func (f *mixedBinaryLayout[T]) getTermWeights(value float64) (ownWeight, shared T) {
	if ownWeight = T(value * value); f.sum == simd.AbsDifference || f.sum == simd.ChiSquared {
		ownWeight = T(value)
	}
	if f.expanded {
		return -ownWeight / 2, ownWeight
	}
	return ownWeight, -2 * ownWeight
}

func (f *mixedBinaryLayout[T]) zeroLine() int32 { return int32(f.depth + f.binaryFeatures.count) }

func (f *mixedBinaryLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return &mixedBinaryLayout[T]{denseLayout: &denseLayout[T]{denseConfig: f.denseConfig}, binaryFeatures: f.binaryFeatures}
}

func (f *mixedBinaryLayout[T]) load(x data.Samples[data.Vector], pool *parallel.Pool) bool {
	f.allocate(x.Len())
	buffer.Resize(&f.lookups, x.Len()*f.binaryFeatures.maxSetCount)
	return loadRows(f, x, f.depth+f.binaryFeatures.count, pool)
}

func (f *mixedBinaryLayout[T]) loadRow(i int, v data.Vector) bool {
	f.denseLayout.loadRow(i, v)
	lines, count := f.lookups[i*f.binaryFeatures.maxSetCount:][:f.binaryFeatures.maxSetCount], 0
	var term T
	for feature, value := range v.NonZeros() {
		if slot := f.binaryFeatures.of(feature); slot != noSlot {
			if value != f.binaryFeatures.values[slot] || count == len(lines) {
				return false
			}
			ownWeight, _ := f.getTermWeights(value)
			lines[count], term = int32(f.depth)+slot, term+ownWeight
			count++
		}
	}
	for k := count; k < len(lines); k++ {
		lines[k] = f.zeroLine()
	}
	f.terms[i] += term
	return true
}

func (f *mixedBinaryLayout[T]) pack(p *panel[data.Vector, T]) {
	gather(&p.terms, f.terms, p.cols)
	width, zeros := f.routines.DenseWidth, int(f.zeroLine())
	values := buffer.Zeros(&p.values, len(p.cols)*(zeros+1))
	for cols := range slices.Chunk(p.cols, width) {
		transpose(values, f.rows, f.depth, cols, width, 0)
		for c, sample := range cols {
			for _, line := range f.lookups[int(sample)*f.binaryFeatures.maxSetCount:][:f.binaryFeatures.maxSetCount] {
				if int(line) < zeros {
					_, values[int(line)*width+c] = f.getTermWeights(f.binaryFeatures.values[int(line)-f.depth])
				}
			}
		}
		values = values[(zeros+1)*width:]
	}
}

func (f *mixedBinaryLayout[T]) run(w *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	w.tile.Slots, w.tile.Lookups = f.lookups, f.binaryFeatures.maxSetCount
	f.multiply(w, p, j)
}
