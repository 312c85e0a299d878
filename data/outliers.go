package data

import (
	"cmp"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/robust"
)

// Fences holds, for each feature that had outliers in training, the limits of its other values after scaling. The zero
// value has no feature.
type Fences struct {
	features []int // in ascending order
	limits   []robust.Fences
}

// IsEmpty reports whether no feature had outliers.
func (f Fences) IsEmpty() bool { return len(f.features) == 0 }

// Clip returns a copy of the scaled vector v with each value clipped to its fences, and true. If no value is outside its
// fences, it returns v and false.
func (f Fences) Clip(v Vector) (Vector, bool) {
	changed := false
	for k, next := 0, 0; k < len(v.Value) && next < len(f.features); k++ {
		skipped, found := slices.BinarySearch(f.features[next:], v.Feature(k))
		if next += skipped; !found {
			continue
		}
		if clipped := f.limits[next].Clip(v.Value[k]); clipped != v.Value[k] {
			if !changed {
				v.Value, changed = slices.Clone(v.Value), true
			}
			v.Value[k] = clipped
		}
		next++
	}
	return v, changed
}

// Winsorize returns a view of the scaled samples x in which each is clipped. A kernel's default width is chosen on it.
func (f Fences) Winsorize(x Samples[Vector]) Samples[Vector] {
	if f.IsEmpty() {
		return x
	}
	return winsorized{x, f}
}

type winsorized struct {
	Samples[Vector]
	fences Fences
}

func (w winsorized) At(i int) Vector {
	v, _ := w.fences.Clip(w.Samples.At(i))
	return v
}

// minOutlierKurtosis is below the kurtosis of any column that is dominated by outliers in a tenth of its rows or fewer.
// Other columns need no quantiles. A normal distribution has 3.
const minOutlierKurtosis = 6

// treatOutliers finds the columns that outliers dominate. If allowLog is set it compresses those with a heavy tail. The
// range and the moments of each become those of its values clipped to its fences. If classes is not nil, every class has
// the same weight in the quantiles, so that values which are typical of a rare class are not outliers.
func (s *featureStats) treatOutliers(classes []float64, allowLog bool) {
	var slots []int
	entries := make([][]columnEntry, len(s.columns))
	for slot, c := range s.columns {
		if c.min < c.max && c.kurtosis > minOutlierKurtosis && !c.unscaled {
			slots, entries[slot] = append(slots, slot), make([]columnEntry, 0, c.count)
		}
	}
	if slots == nil {
		return
	}
	for row, weight := range s.weights {
		if weight > 0 {
			for feature, value := range s.x.At(row).NonZeros() {
				if slot := s.findSlot(feature); entries[slot] != nil {
					entries[slot] = append(entries[slot], columnEntry{row, value})
				}
			}
		}
	}
	quantileWeights := balanceClasses(s.weights, classes)
	s.pool.For(len(slots), func(i int) {
		values := columnValues{column: &s.columns[slots[i]], entries: entries[slots[i]], weights: s.weights, quantileWeights: quantileWeights}
		values.treatOutliers(allowLog)
	})
}

// columnEntry is a non-zero value of a column.
type columnEntry struct {
	row   int
	value float64
}

// balanceClasses returns weights that add up to 1, and to the same total in each class.
func balanceClasses(weights, classes []float64) []float64 {
	if classes == nil {
		return weights
	}
	totals, balanced := map[float64]float64{}, make([]float64, len(weights))
	for row, weight := range weights {
		if weight > 0 {
			totals[classes[row]] += weight
		}
	}
	for row, weight := range weights {
		balanced[row] = weight / cmp.Or(totals[classes[row]], 1) / float64(len(totals))
	}
	return balanced
}

// columnValues is a column with its values.
type columnValues struct {
	*column
	entries                  []columnEntry
	zero                     float64   // the value of the other rows
	weights, quantileWeights []float64 // of the rows; each adds up to 1
	buffer                   []robust.Observation
}

// getObservations returns the values with their quantile weights. The next call overwrites the result.
func (c *columnValues) getObservations() []robust.Observation {
	observations, zeroWeight := slices.Grow(c.buffer[:0], len(c.entries)+1), 1.0
	for _, e := range c.entries {
		observations = append(observations, robust.Observation{Value: e.value, Weight: c.quantileWeights[e.row]})
		zeroWeight -= c.quantileWeights[e.row]
	}
	if c.buffer = observations; c.hasZeros {
		observations = append(observations, robust.Observation{Value: c.zero, Weight: max(0, zeroWeight)})
	}
	return observations
}

func (c *columnValues) winsorize() robust.Summary {
	summary := robust.Summary{Fences: robust.FindFences(c.getObservations())}
	if c.hasZeros {
		summary.Add(c.zero, 1-c.weightFraction)
	}
	for _, e := range c.entries {
		summary.Add(e.value, c.weights[e.row])
	}
	return summary
}

const (
	// minTailRatio is the 90th over the 50th percentile of the absolute deviations from which a tail is heavy. The ratio
	// is 2.4 for a normal distribution, 3.3 for an exponential one, and 8 for a log-normal one with σ near 1.5.
	minTailRatio = 8
	// maxScaledOutlier keeps a scaled value small enough for a polynomial kernel of degree 3.
	maxScaledOutlier = 1e45
)

func (c *columnValues) treatOutliers(allowLog bool) {
	summary := c.winsorize()
	if !isFinite(summary.Deviation) || !isFinite(c.max-c.min) {
		return
	}
	dominated := summary.IsDominated(c.deviation)
	if allowLog && c.compressTail(dominated && summary.HasManyOutliers() || c.maxAbs() > maxScaledOutlier*summary.Deviation) {
		summary = c.winsorize()
	} else if !dominated {
		return
	}
	c.mean, c.deviation = summary.Mean, max(summary.Deviation, c.maxAbs()/maxScaledOutlier)
	c.min, c.max, c.hasOutliers = summary.Fences.Clip(c.min), summary.Fences.Clip(c.max), summary.OutlierWeight > 0
}

// compressTail replaces the values by their logarithms and returns true, if their quantiles show a heavy tail or
// hasOutlierTail is set. A one-sided tail is measured from the other end of the range, and a two-sided one from the median.
func (c *columnValues) compressTail(hasOutlierTail bool) bool {
	observations := c.getObservations()
	median := robust.Quantile(observations, 0.5)
	deviations := robust.Deviations(observations, median)
	spread := robust.Quantile(deviations, 0.5)
	if !hasOutlierTail && robust.Quantile(deviations, 0.9) < minTailRatio*spread {
		return false
	}
	const oneSided = 3 // the largest distance from the median to an end of the range, in units of spread
	origin, fraction := median, 0.1
	switch {
	case !c.mostlyNonZero():
		origin = 0 // Sparse data stays sparse.
	case median-c.min <= oneSided*spread:
		origin = c.min
	case c.max-median <= oneSided*spread:
		origin = c.max
	default:
		fraction = 0.5
	}
	c.log = LogTransform{Origin: origin, Width: robust.Quantile(robust.Deviations(c.getObservations(), origin), fraction)}
	for i, e := range c.entries {
		c.entries[i].value = c.log.apply(e.value)
	}
	c.zero, c.min, c.max = c.log.apply(0), c.log.apply(c.min), c.log.apply(c.max)
	return true
}
