package data

import (
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// column describes one feature over the rows that have weight.
type column struct {
	feature         int
	count           int     // rows in which it is not zero
	weightFraction  float64 // their part of the total weight
	min, max        float64
	fractional      bool
	hasZeros        bool
	mean, deviation float64
	kurtosis        float64      // of a feature that is zero in most rows, that of its other values about zero
	unscaled        bool         // ScaleAuto doesn't standardize it
	isTerm          bool         // of a text
	log             LogTransform // min, max, mean and deviation are those of its results
	hasOutliers     bool         // min, max, mean and deviation are then those of the winsorized values
}

func (c column) maxAbs() float64 { return max(-c.min, c.max) }
func (c column) middle() float64 { return c.min/2 + c.max/2 }

func (c column) halfRange() float64 { return max(c.max/2-c.min/2, math.SmallestNonzeroFloat64) }

// mostlyNonZero has a margin so that rounding can't tip a feature that is in exactly half of the rows.
func (c column) mostlyNonZero() bool { return c.weightFraction > 0.5+1e-9 }

// isIndicator reports whether the feature is a flag, a one-hot category, or a sparse weight such as tf-idf.
func (c column) isIndicator() bool {
	return c.maxAbs() <= 1 && (!c.fractional || !c.mostlyNonZero() && c.maxAbs() >= 1.0/64)
}

// featureStats gathers statistics of each feature. It adds up shards of rows whose number depends on the data alone, so the
// result is the same on any number of threads.
type featureStats struct {
	columns []column // in ascending order; some may be unused

	x       Samples[Vector]
	weights []float64   // these add up to 1
	slots   map[int]int // from feature to position in columns; nil if they are equal
	shards  int
	pool    *parallel.Pool
}

// newFeatureStats measures everything but the means and deviations.
func newFeatureStats(x Samples[Vector], weights []float64, pool *parallel.Pool) *featureStats {
	s := &featureStats{x: x, weights: normalizeWeights(weights, x.Len()), pool: pool}
	s.assignSlots()
	parts := accumulateShards(s, func(columns []column, slot int, value, weight float64) {
		c := &columns[slot]
		if c.count == 0 || value < c.min {
			c.min = value
		}
		if c.count == 0 || value > c.max {
			c.max = value
		}
		c.count++
		c.weightFraction += weight
		c.fractional = c.fractional || value != math.Trunc(value)
	})
	rows := 0
	for _, weight := range s.weights {
		if weight > 0 {
			rows++
		}
	}
	for slot := range s.columns {
		c := &s.columns[slot]
		c.min, c.max = math.Inf(1), math.Inf(-1)
		for _, part := range parts {
			if p := part[slot]; p.count > 0 {
				c.count, c.weightFraction, c.fractional = c.count+p.count, c.weightFraction+p.weightFraction, c.fractional || p.fractional
				c.min, c.max = min(c.min, p.min), max(c.max, p.max)
			}
		}
		if c.hasZeros = c.count < max(rows, 1); c.hasZeros {
			c.min, c.max = min(c.min, 0), max(c.max, 0)
		}
	}
	return s
}

func normalizeWeights(weights []float64, rows int) []float64 {
	if weights == nil || rows == 0 {
		return slices.Repeat([]float64{1 / float64(rows)}, rows)
	}
	// Dividing by the largest weight first keeps the sum finite.
	largest, total := slices.Max(weights), 0.0
	for _, weight := range weights {
		total += weight / largest
	}
	shares := make([]float64, rows)
	for i, weight := range weights {
		shares[i] = weight / largest / total
	}
	return shares
}

func (s *featureStats) assignSlots() {
	last, entries := 0, 0
	for _, part := range s.pool.Parts(s.x.Len(), 1<<14, func(lo, hi int) (part shape) {
		for i := lo; i < hi; i++ {
			v := s.x.At(i)
			part.last, part.entries = max(part.last, v.last()), part.entries+len(v.Value)
		}
		return part
	}) {
		last, entries = max(last, part.last), entries+part.entries
	}
	if last <= max(1024, entries/4) {
		s.columns = make([]column, last+1)
		for slot := range s.columns {
			s.columns[slot].feature = slot
		}
	} else {
		s.slots = map[int]int{}
		for i := range s.x.Len() {
			for feature := range s.x.At(i).NonZeros() {
				s.slots[feature] = 0
			}
		}
		s.columns = make([]column, len(s.slots))
		for slot, feature := range slices.Sorted(maps.Keys(s.slots)) {
			s.slots[feature], s.columns[slot].feature = slot, feature
		}
	}
	s.shards = max(1, min(64, entries/max(1<<15, 32*len(s.columns))))
}

func (s *featureStats) findSlot(feature int) int {
	if s.slots == nil {
		return feature
	}
	return s.slots[feature]
}

// accumulateShards calls visit for each non-zero value in a row with weight, and returns the totals of each shard.
func accumulateShards[T any](s *featureStats, visit func(totals []T, slot int, value, weight float64)) [][]T {
	parts := make([][]T, s.shards)
	s.pool.For(s.shards, func(shard int) {
		totals := make([]T, len(s.columns))
		for i := shard * len(s.weights) / s.shards; i < (shard+1)*len(s.weights)/s.shards; i++ {
			if weight := s.weights[i]; weight > 0 {
				for feature, value := range s.x.At(i).NonZeros() {
					visit(totals, s.findSlot(feature), value, weight)
				}
			}
		}
		parts[shard] = totals
	})
	return parts
}

// measureMoments fills in the means, deviations and kurtoses. It first maps each range into [−1, 1], so that neither huge values
// overflow nor large offsets cancel. Zero stays zero in any feature that has it, so absent values add nothing.
func (s *featureStats) measureMoments() {
	type frame struct{ origin, unit float64 }
	type moments struct{ first, second, third, fourth float64 }
	frames := make([]frame, len(s.columns))
	for slot, c := range s.columns {
		frames[slot] = frame{0, c.maxAbs()}
		if c.min > 0 || c.max < 0 {
			frames[slot] = frame{c.middle(), c.halfRange()}
		}
	}
	parts := accumulateShards(s, func(totals []moments, slot int, value, weight float64) {
		u := (value - frames[slot].origin) / frames[slot].unit
		m, square := &totals[slot], weight*u*u
		m.first, m.second, m.third, m.fourth = m.first+weight*u, m.second+square, m.third+square*u, m.fourth+square*u*u
	})
	for slot, f := range frames {
		var m moments
		for _, part := range parts {
			p := part[slot]
			m.first, m.second, m.third, m.fourth = m.first+p.first, m.second+p.second, m.third+p.third, m.fourth+p.fourth
		}
		c := &s.columns[slot]
		c.mean = clamp(f.origin + m.first*f.unit)
		// Only extreme weights can take the variance down to the rounding error, which the floor stands for.
		variance := max(m.second-m.first*m.first, m.second*1e-15)
		c.deviation, c.kurtosis = math.Sqrt(variance)*f.unit, c.weightFraction*m.fourth/(m.second*m.second)
		if mean := m.first; c.mostlyNonZero() {
			c.kurtosis = (m.fourth + mean*(mean*(6*m.second-3*mean*mean)-4*m.third)) / (variance * variance)
		}
	}
}
