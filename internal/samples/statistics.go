package samples

import (
	"iter"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// FeatureRange returns the first and the last feature that any sample lists. The first is 0 or 1.
func FeatureRange(x data.Samples[data.Vector]) (first, last int) {
	first = 1
	for i := range x.Len() {
		if v := x.At(i); len(v.Value) > 0 {
			first, last = min(first, v.Feature(0)), max(last, v.Feature(len(v.Value)-1))
		}
	}
	return first, last
}

// Stride yields at most maxCount samples of x, evenly spaced.
func Stride[S any](x data.Samples[S], maxCount int) iter.Seq[S] {
	return func(yield func(S) bool) {
		count := min(x.Len(), maxCount)
		for i := range count {
			if !yield(x.At(int(int64(i) * int64(x.Len()) / int64(count)))) {
				return
			}
		}
	}
}

// FindOriginShift returns the shift of each feature whose range is small compared with its distance from zero, or nil
// if there is none. Each is shifted by one of its own values, which is exact.
func FindOriginShift(x data.Samples[data.Vector]) *data.Scaling {
	const minOffsetRatio = 10
	if x.Len() == 0 {
		return nil
	}
	var shifts []data.FeatureMap
	for feature, value := range x.At(0).NonZeros() {
		shifts = append(shifts, data.FeatureMap{Feature: feature, Center: value, Factor: 1})
	}
	for i := 1; i < x.Len() && len(shifts) > 0; i++ {
		v, k := x.At(i), 0
		shifts = slices.DeleteFunc(shifts, func(m data.FeatureMap) bool {
			for k < len(v.Value) && v.Feature(k) < m.Feature {
				k++
			}
			return k == len(v.Value) || v.Feature(k) != m.Feature || minOffsetRatio*math.Abs(v.Value[k]-m.Center) > math.Abs(m.Center)
		})
	}
	if len(shifts) == 0 {
		return nil
	}
	return &data.Scaling{Shifted: shifts}
}
