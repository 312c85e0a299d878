package centers

import "slices"

// SampleByWeight returns at most count distinct samples in ascending order, drawn in proportion to their weights.
func SampleByWeight(count int, weights []float64, seed uint64) []int32 {
	return slices.Sorted(slices.Values(sampleCenters(nil, count, weights, seed)))
}
