package gram

import (
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// minCommonFraction is the share of samples from which a feature is less expensive in a vector than in an inverted index.
const minCommonFraction = 1.0 / 16

// featureProfile describes a set of vectors, for choosing their layout. It numbers the features in use with slots from 0,
// common ones first.
type featureProfile struct {
	slots
	features, common int

	nonZeros, commonNonZeros float64 // in an average sample
	sharedRareFeatures       float64 // rare features that two samples share, on average
	extent
}

// extent bounds the values, which always include zero.
type extent struct {
	low, high  float64
	norm       float64 // the largest ‖x‖²
	fractional bool
}

func (e extent) isBinary() bool { return !e.fractional && e.low == 0 && e.high == 1 }

// slots finds low features in a table, and the others in a map, so that memory goes by the features in use.
type slots struct {
	table  []int32
	hashed map[int]int32
	direct int // Features from 1 up to this one have the slots from 0, so that a dense sample needs no table for them.
}

const (
	noSlot     = -1
	binarySlot = -2 // for a feature that a mixedBinaryLayout keeps from its dense layout
)

func (s *slots) of(feature int) int32 {
	if uint(feature) < uint(len(s.table)) {
		return s.table[feature]
	}
	return s.hashed[feature] - 1
}

// featureCounts counts the samples that have each feature.
type featureCounts struct {
	counts slots
	extent
}

func newFeatureProfile(x data.Samples[data.Vector], pool *parallel.Pool) *featureProfile {
	n, entries, last := x.Len(), 0, 0
	type counts struct{ entries, last int }
	for _, part := range pool.Parts(n, rowsPerTask(0), func(lo, hi int) (r counts) {
		for i := lo; i < hi; i++ {
			if v := x.At(i); len(v.Value) > 0 {
				r = counts{r.entries + len(v.Value), max(r.last, v.Feature(len(v.Value)-1))}
			}
		}
		return r
	}) {
		entries, last = entries+part.entries, max(last, part.last)
	}
	size := min(last, 4*entries+4096) + 1
	partCounts := make([]featureCounts, max(1, min(pool.Threads(), entries/(4*size+taskCycles))))
	pool.For(len(partCounts), func(part int) {
		t := featureCounts{counts: slots{table: make([]int32, size), hashed: map[int]int32{}}}
		for i := part * n / len(partCounts); i < (part+1)*n/len(partCounts); i++ {
			t.add(x.At(i))
		}
		partCounts[part] = t
	})
	for _, t := range partCounts[1:] {
		partCounts[0].merge(t)
	}
	return partCounts[0].featureProfile(n)
}

func (t *featureCounts) add(v data.Vector) {
	t.extent.add(v.Value)
	// Values are counted without a branch, which half-empty rows would mispredict.
	present := func(value float64) (count int32) {
		if math.Float64bits(value)<<1 != 0 {
			count = 1
		}
		return count
	}
	if v.Index == nil && len(v.Value) < len(t.counts.table) {
		counts := t.counts.table[1:][:len(v.Value)]
		for k, value := range v.Value {
			counts[k] += present(value)
		}
		return
	}
	table := t.counts.table
	for k, value := range v.Value {
		if feature := v.Feature(k); feature < len(table) {
			table[feature] += present(value)
		} else {
			t.counts.hashed[feature] += present(value)
		}
	}
}

func (e *extent) add(values []float64) {
	s := simd.Active.ComputeStats(values)
	e.merge(extent{s.Low, s.High, s.Squares, s.Fractional})
}

func (e *extent) merge(other extent) {
	*e = extent{min(e.low, other.low), max(e.high, other.high), max(e.norm, other.norm), e.fractional || other.fractional}
}

func (t *featureCounts) merge(other featureCounts) {
	for feature, count := range other.counts.table {
		t.counts.table[feature] += count
	}
	for feature, count := range other.counts.hashed {
		t.counts.hashed[feature] += count
	}
	t.extent.merge(other.extent)
}

// featureProfile turns the counts into slots, in place.
func (t *featureCounts) featureProfile(samples int) *featureProfile {
	p := &featureProfile{slots: t.counts, extent: t.extent}
	var entries float64
	for _, count := range p.table {
		entries += float64(count)
	}
	// Data this full has no use for an inverted index, and keeps its own order of features.
	if p.table[0] == 0 && len(p.hashed) == 0 && 4*entries > float64(samples)*float64(len(p.table)) {
		for feature := range p.table {
			p.table[feature] = int32(feature - 1)
		}
		p.features, p.nonZeros = len(p.table)-1, entries/float64(samples)
		p.common, p.direct, p.commonNonZeros = p.features, p.features, p.nonZeros
		return p
	}
	isCommon := func(count int32) bool { return count > 0 && float64(count) >= minCommonFraction*float64(samples) }
	for _, count := range slices.AppendSeq(slices.Clip(p.table), maps.Values(p.hashed)) {
		if isCommon(count) {
			p.common++
		}
	}
	p.features = p.common
	var nextCommon int32
	assign := func(count int32) int32 {
		if count == 0 {
			return noSlot
		}
		share := float64(count) / float64(samples)
		if p.nonZeros += share; isCommon(count) {
			p.commonNonZeros += share
			nextCommon++
			return nextCommon - 1
		}
		p.sharedRareFeatures += share * share
		p.features++
		return int32(p.features - 1)
	}
	for feature, count := range p.table {
		p.table[feature] = assign(count)
	}
	for _, feature := range slices.Sorted(maps.Keys(p.hashed)) {
		p.hashed[feature] = assign(p.hashed[feature]) + 1
	}
	return p
}

func rowsPerTask(entries int) int { return taskCycles/(entries+8) + 1 }
