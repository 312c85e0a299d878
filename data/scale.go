package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/robust"
)

// Scale is a way of bringing features to a common scale. Each way shifts only the features that are non-zero in most
// rows, so that sparse data stays sparse. Distances between samples don't depend on the shift.
type Scale int

const (
	// ScaleAuto leaves data alone whose features already share a scale, such as pixels, word counts, tf-idf and values
	// in [−1, 1]. Otherwise it standardizes every feature but indicators and term weights, by a mean and a deviation that
	// outliers don't dominate.
	ScaleAuto Scale = iota
	// ScaleNone leaves data alone.
	ScaleNone
	// ScaleStandard gives each feature mean 0 and variance 1.
	ScaleStandard
	// ScaleMinMax takes each feature's range to [−1, 1].
	ScaleMinMax
)

var scaleNames = [...]string{"auto", "none", "standard", "minmax"}

// String returns auto, none, standard or minmax.
func (s Scale) String() string {
	if s < 0 || int(s) >= len(scaleNames) {
		return fmt.Sprintf("Scale(%d)", int(s))
	}
	return scaleNames[s]
}

// MarshalText returns the name of s, or an error if s is none of the constants.
func (s Scale) MarshalText() ([]byte, error) {
	text := []byte(s.String())
	return text, s.UnmarshalText(text)
}

// UnmarshalText sets s from its name.
func (s *Scale) UnmarshalText(text []byte) error {
	position := slices.Index(scaleNames[:], strings.ToLower(string(text)))
	if position < 0 {
		return fmt.Errorf("unknown scale %q: use one of %s", text, strings.Join(scaleNames[:], ", "))
	}
	*s = Scale(position)
	return nil
}

// Scaler learns a [Scaling] from training samples.
type Scaler struct {
	Mode Scale
	// Weights has one for each row, or is nil. A row of weight 2 counts as two rows, and a row of weight 0 as none.
	Weights []float64
	// Classes has the class of each row, or is nil. Values that are typical of a class, however rare, are not outliers.
	Classes []float64
	// Novelty makes any change in a feature that was constant a large distance. Otherwise such a feature becomes 0.
	Novelty bool
	// InnerProduct is for a kernel of inner products, such as a linear one. [ScaleAuto] is then affine, so that the model
	// can be stated in the original features. With Novelty it shifts by the minimum, to keep the origin outside the data.
	InnerProduct bool
	// Threads limits the threads, which change no result. 0 means all.
	Threads int
}

// LearnScaling returns the scaling that [Scaler.Learn] gives with these fields.
func LearnScaling(x Samples[Vector], weights []float64, mode Scale, threads int) *Scaling {
	scaling, _ := Scaler{Mode: mode, Weights: weights, Threads: threads}.Learn(x)
	return scaling
}

// Learn returns the scaling for the training samples x, or nil if nothing needs to change. With [ScaleAuto] it also
// returns the fences of the features that have outliers. The samples must pass [Vector.Check].
func (s Scaler) Learn(x Samples[Vector]) (*Scaling, Fences) {
	if s.Mode == ScaleNone {
		return nil, Fences{}
	}
	stats := newFeatureStats(x, s.Weights, parallel.New(s.Threads))
	columns, shared, nonTermFactor := stats.columns, false, 1.0
	if s.Mode != ScaleMinMax {
		stats.measureMoments()
	}
	if s.Mode == ScaleAuto {
		markUnscaled(columns)
		shared = haveCommonRange(columns) || isBagOfWords(columns)
		stats.treatOutliers(s.Classes, !shared && !s.InnerProduct)
		if !s.InnerProduct && slices.ContainsFunc(columns, func(c column) bool { return c.isTerm }) {
			nonTermFactor = besideTextFactor
		}
	}
	// Most features of a vocabulary are absent from any training set, so a new one is not an anomaly.
	maxAbs, amplifyZeros := findMaxAbs(columns), s.Novelty && stats.slots == nil && !hasManyRareFeatures(columns)

	var scaling Scaling
	var fences Fences
	for _, c := range columns {
		m := FeatureMap{Feature: c.feature, Factor: 1, Log: c.log}
		switch {
		case c.weightFraction == 0 && (!amplifyZeros || c.feature == 0):
		case c.min == c.max && s.Novelty:
			m.Center, m.Factor = c.min, clamp(constantGain/cmp.Or(c.maxAbs(), 1))
		case shared && c.maxAbs() <= maxAbs:
		case c.min == c.max:
			m.Center, m.Factor = c.min, 0
		default:
			if m.Center, m.Factor = s.normalize(c); !c.isTerm {
				m.Factor *= nonTermFactor
			}
		}
		if s.Novelty && s.InnerProduct && s.Mode == ScaleAuto && (m.Center != 0 || c.min < 0) {
			m.Center = c.min
		}
		if (m.Center != 0 || m.Log.Origin != 0) && c.mostlyNonZero() {
			scaling.Shifted = append(scaling.Shifted, m)
		} else if m.Center = 0; m.Factor != 1 || m.Log.Width != 0 {
			scaling.Scaled = append(scaling.Scaled, m)
		}
		if c.hasOutliers {
			fences.features = append(fences.features, c.feature)
			fences.limits = append(fences.limits, robust.Fences{Low: m.applyAffine(c.min), High: m.applyAffine(c.max)})
		}
	}
	if scaling.Shifted == nil && scaling.Scaled == nil {
		return nil, fences
	}
	return &scaling, fences
}

// besideTextFactor multiplies the features beside a text. Two texts are at nearly the same distance whatever their
// topics, so one standardized feature would hide the differences.
const besideTextFactor = 1.0 / 3

// constantGain makes a change of 1% in a constant feature, or of 0.01 from zero, as large as a standard deviation.
const constantGain = 100

// normalize returns the center and the factor of a feature that varies.
func (s Scaler) normalize(c column) (center, factor float64) {
	switch {
	case s.Mode == ScaleMinMax:
		return c.middle(), clamp(1 / c.halfRange())
	case s.Mode == ScaleStandard:
		return c.mean, clamp(1 / c.deviation)
	case c.unscaled:
		return 0, 1
	}
	// A rare feature has a small deviation, and dividing by it would make outliers of the few rows that have it.
	return c.mean, clamp(min(1, 4*math.Sqrt(c.weightFraction)) / c.deviation)
}

// markUnscaled marks the indicators, and all the term weights of a text, including those of words that are in most rows.
// A text is a run of adjacent features between 0 and 1, most of which are sparse and not flags.
func markUnscaled(columns []column) {
	const minTerms = 20
	var end int
	for start := 0; start < len(columns); start = end + 1 {
		sparseCount, denseCount := 0, 0
		for end = start; end < len(columns) && columns[end].min >= 0 && columns[end].max <= 1; end++ {
			if c := columns[end]; c.fractional && c.mostlyNonZero() {
				denseCount++
			} else if c.fractional {
				sparseCount++
			}
		}
		for i := start; i < end; i++ {
			c := &columns[i]
			c.isTerm = c.fractional && sparseCount >= max(minTerms, denseCount) && (c.max >= 1.0/64 || !c.mostlyNonZero())
		}
	}
	for i, c := range columns {
		columns[i].unscaled = c.isTerm || c.isIndicator()
	}
}

// hasManyRareFeatures reports whether at least 200 features vary, and the average row has at most a tenth of them.
func hasManyRareFeatures(columns []column) bool {
	var used, entries float64
	for _, c := range columns {
		if c.min < c.max {
			used, entries = used+1, entries+c.weightFraction
		}
	}
	return used >= 200 && entries <= used/10
}

// findMaxAbs returns the largest magnitude in any feature that varies.
func findMaxAbs(columns []column) (maxAbs float64) {
	for _, c := range columns {
		if c.min < c.max {
			maxAbs = max(maxAbs, c.maxAbs())
		}
	}
	return maxAbs
}

// haveCommonRange reports whether the values are of order 1 or are bytes, and nearly all of those that are not zero belong
// to features with about the same range. Counting values, not features, accepts images whose corner pixels are nearly always zero.
func haveCommonRange(columns []column) bool {
	widest, integers := 0.0, true
	for _, c := range columns {
		if c.min < c.max {
			widest, integers = max(widest, c.halfRange()), integers && !c.fractional
		}
	}
	maxAbs := findMaxAbs(columns)
	if maxAbs < 1.0/16 || maxAbs > 255 || maxAbs > 8 && !integers || maxAbs > 16*widest {
		return false
	}
	var all, narrow float64
	for _, c := range columns {
		if c.min < c.max {
			all += c.weightFraction
			if c.halfRange() < widest/4 {
				narrow += c.weightFraction
			}
		}
	}
	return narrow <= all/50
}

// isBagOfWords reports whether there are many features, nearly all rare, and the common ones have at most half of the variance.
func isBagOfWords(columns []column) bool {
	maxAbs := findMaxAbs(columns)
	if maxAbs < 1.0/16 || maxAbs > 1<<16 {
		return false
	}
	var variance, common, largest float64
	for _, c := range columns {
		if c.min < c.max {
			if c.min != 0 && c.mostlyNonZero() {
				return false // a measurement, since even common words are sometimes absent
			}
			v := c.deviation * c.deviation
			variance, largest = variance+v, max(largest, v)
			if c.mostlyNonZero() {
				common += v
			}
		}
	}
	return hasManyRareFeatures(columns) && max(common, largest) <= variance/2
}
