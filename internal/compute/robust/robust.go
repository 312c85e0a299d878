// Package robust computes weighted statistics that outliers don't dominate.
package robust

import "math"

// Observation is a value with a non-negative weight.
type Observation struct{ Value, Weight float64 }

// Fences are the limits outside which a value is an outlier.
type Fences struct{ Low, High float64 }

// Clip returns the value within the fences that is nearest to value.
func (f Fences) Clip(value float64) float64 { return max(f.Low, min(value, f.High)) }

// The fences of a normal distribution are 4.9 standard deviations from its mean.
const (
	deviationQuantile = 0.9
	fenceFactor       = 3
)

// FindFences returns the median, minus and plus three times the 90th percentile of the [Deviations] from it. It overwrites
// observations, at least one of which must have a positive weight.
func FindFences(observations []Observation) Fences {
	median := Quantile(observations, 0.5)
	radius := fenceFactor * Quantile(Deviations(observations, median), deviationQuantile)
	return Fences{median - radius, median + radius}
}

// Deviations overwrites observations with their absolute deviations from center, and returns those that are not zero.
// Excluding the ties gives a sparse or heavily tied variable the scale of its other values.
func Deviations(observations []Observation, center float64) []Observation {
	deviations := observations[:0]
	for _, o := range observations {
		if o.Value != center && o.Weight > 0 {
			deviations = append(deviations, Observation{math.Abs(o.Value - center), o.Weight})
		}
	}
	return deviations
}

// Quantile returns the smallest value at which the cumulative weight exceeds the given fraction of the total. It
// is quickselect with a three-way partition, and reorders observations. It returns 0 if there are none.
func Quantile(observations []Observation, fraction float64) float64 {
	if len(observations) == 0 {
		return 0
	}
	var total float64
	for _, o := range observations {
		total += o.Weight
	}
	// The margin keeps rounding, which depends on the order, from deciding an exact tie.
	remaining := (fraction + 1e-9) * total
	for state := uint64(1); ; {
		state = state*6364136223846793005 + 1442695040888963407 // Knuth's linear congruential generator
		pivot := observations[(state>>33)%uint64(len(observations))].Value
		var lessWeight, equalWeight float64
		lessEnd, greaterStart := 0, len(observations)
		for i := 0; i < greaterStart; {
			switch o := observations[i]; {
			case o.Value < pivot:
				observations[i], observations[lessEnd] = observations[lessEnd], o
				lessWeight, lessEnd, i = lessWeight+o.Weight, lessEnd+1, i+1
			case o.Value > pivot:
				greaterStart--
				observations[i], observations[greaterStart] = observations[greaterStart], o
			default:
				equalWeight, i = equalWeight+o.Weight, i+1
			}
		}
		switch {
		case remaining < lessWeight:
			observations = observations[:lessEnd]
		case remaining < lessWeight+equalWeight || greaterStart == len(observations):
			return pivot
		default:
			observations, remaining = observations[greaterStart:], max(0, remaining-lessWeight-equalWeight)
		}
	}
}

// Moments accumulates a weighted mean and standard deviation, without overflow.
type Moments struct{ Weight, Mean, Deviation float64 }

// Add includes a value. It ignores one whose weight is zero.
func (m *Moments) Add(value, weight float64) {
	if weight > 0 {
		m.Weight += weight
		share, difference := weight/m.Weight, value-m.Mean
		m.Mean, m.Deviation = m.Mean+share*difference, math.Sqrt(1-share)*math.Hypot(m.Deviation, math.Sqrt(share)*difference)
	}
}

// Summary describes a variable with its outliers clipped.
type Summary struct {
	Fences Fences
	// Moments are those of the clipped values.
	Moments
	// OutlierWeight is the weight of the values outside the fences.
	OutlierWeight float64
}

// Add includes a value, clipped to s.Fences.
func (s *Summary) Add(value, weight float64) {
	clipped := s.Fences.Clip(value)
	if s.Moments.Add(clipped, weight); clipped != value {
		s.OutlierWeight += weight
	}
}

// IsDominated reports whether the outliers more than double the standard deviation, which is rawDeviation with them.
func (s *Summary) IsDominated(rawDeviation float64) bool { return rawDeviation > 2*s.Deviation }

// HasManyOutliers reports whether they have over 2% of the weight, which makes them a tail and not isolated errors.
func (s *Summary) HasManyOutliers() bool { return s.OutlierWeight > (0.02+1e-9)*s.Weight }

// Winsorize returns the summary of values. Nil weights are all 1.
func Winsorize(values, weights []float64) Summary {
	getWeight := func(i int) float64 {
		if weights == nil {
			return 1
		}
		return weights[i]
	}
	observations := make([]Observation, len(values))
	for i, value := range values {
		observations[i] = Observation{value, getWeight(i)}
	}
	summary := Summary{Fences: FindFences(observations)}
	for i, value := range values {
		summary.Add(value, getWeight(i))
	}
	return summary
}
