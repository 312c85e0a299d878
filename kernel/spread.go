package kernel

import (
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// column describes one feature over all the samples.
type column struct {
	feature int
	listed  float64 // the weight of the samples that list the feature
	origin  float64 // its first value: sums of differences from it are exact on a constant column
	sum     float64
	mean    float64
	// The mean distance from the mean, by each kernel's measure.
	squared, absolute, chiSquared float64
}

func (c *column) addDeviation(value, share float64) {
	const tiny = 0x1p-1022 // keeps 0/0 away without a branch
	d := value - c.mean
	squared := share * d * d
	c.squared += squared
	c.absolute += share * math.Abs(d)
	c.chiSquared += squared / (math.Abs(value+c.mean) + tiny)
}

// addTo adds the feature's terms to a spread.
func (c *column) addTo(s *kernelspec.Spread) {
	s.Variance += c.squared
	s.Manhattan += c.absolute
	s.ChiSquared += c.chiSquared
	s.SquaredNorm += c.squared + c.mean*c.mean
	if c.squared > 0 {
		s.FeatureCount++
	}
}

// columnSet finds a feature's column: through a table for the low numbers that most data has, and a map for the rest.
type columnSet struct {
	all       []column
	low       []int32 // positions in all, plus one
	high      map[int]int32
	inOrder   int // features 1 to inOrder are the first in all
	positions []int32
}

const lowFeatures = 1 << 18

// locate returns the position in s.all of each feature that v lists, or nil if those are 0, 1, 2, ….
func (s *columnSet) locate(v data.Vector) []int32 {
	if v.Index == nil && len(v.Value) <= s.inOrder {
		return nil
	}
	s.positions = s.positions[:0]
	for k, value := range v.Value {
		s.positions = append(s.positions, s.find(v.Feature(k), value))
	}
	for s.inOrder < len(s.all) && s.all[s.inOrder].feature == s.inOrder+1 {
		s.inOrder++
	}
	return s.positions
}

func columnAt(all []column, positions []int32, k int) *column {
	if positions == nil {
		return &all[k]
	}
	return &all[positions[k]]
}

func (s *columnSet) find(feature int, value float64) int32 {
	if uint(feature) < uint(len(s.low)) && s.low[feature] != 0 {
		return s.low[feature] - 1
	}
	if position, ok := s.high[feature]; ok {
		return position
	}
	position := int32(len(s.all))
	s.all = append(s.all, column{feature: feature, origin: value})
	if uint(feature) < lowFeatures {
		s.low = append(s.low, make([]int32, max(0, feature+1-len(s.low)))...)
		s.low[feature] = position + 1
		return position
	}
	if s.high == nil {
		s.high = map[int]int32{}
	}
	s.high[feature] = position
	return position
}

// shardRows returns the rows of a part that is measured by itself. It goes by the data alone, and makes a part's
// values many more than its columns.
func shardRows(x data.Samples[data.Vector]) int {
	const probeRowCount, maxShards, minEntries = 16, 32, 1 << 17
	entries, last := 1, 0
	for i := range min(x.Len(), probeRowCount) {
		if v := x.At(i * x.Len() / probeRowCount); len(v.Value) > 0 {
			entries, last = entries+len(v.Value), max(last, min(1<<24, v.Feature(len(v.Value)-1)))
		}
	}
	return max(x.Len()/maxShards, probeRowCount*max(minEntries, 64*last)/entries) + 1
}

// measureColumns takes the means in one pass over x, and the distances from them in another.
func measureColumns(x data.Samples[data.Vector], weights []float64, pool *parallel.Pool) []column {
	size := shardRows(x)
	shards := make([]columnSet, x.Len()/size+1)
	pass := func(visit func(all []column, positions []int32, values []float64, weight float64)) (total float64) {
		// The totals are added in the same order as a column's weights, so that a full column's equals theirs.
		for _, part := range pool.Parts(x.Len(), size, func(lo, hi int) (total float64) {
			set := shards[lo/size]
			for i := lo; i < hi; i++ {
				weight := 1.0
				if weights != nil {
					weight = weights[i]
				}
				if weight != 0 {
					v := x.At(i)
					positions := set.locate(v)
					visit(set.all, positions, v.Value, weight)
					total += weight
				}
			}
			shards[lo/size] = set
			return total
		}) {
			total += part
		}
		return total
	}
	var whole columnSet
	merge := func(visit func(whole, part *column)) {
		for _, shard := range shards {
			for i := range shard.all {
				position := whole.find(shard.all[i].feature, shard.all[i].origin)
				visit(&whole.all[position], &shard.all[i])
			}
		}
	}
	total := pass(func(all []column, positions []int32, values []float64, weight float64) {
		for k, value := range values {
			c := columnAt(all, positions, k)
			c.listed += weight
			c.sum += weight * (value - c.origin)
		}
	})
	merge(func(c, part *column) {
		c.listed, c.sum = c.listed+part.listed, c.sum+part.sum+part.listed*(part.origin-c.origin)
	})
	for i := range whole.all {
		c := &whole.all[i]
		c.mean = c.origin*(c.listed/total) + c.sum/total
		c.addDeviation(0, (total-c.listed)/total)
	}
	merge(func(c, part *column) { part.mean = c.mean })
	pass(func(all []column, positions []int32, values []float64, weight float64) {
		share := weight / total
		for k, value := range values {
			columnAt(all, positions, k).addDeviation(value, share)
		}
	})
	merge(func(c, part *column) {
		c.squared, c.absolute, c.chiSquared = c.squared+part.squared, c.absolute+part.absolute, c.chiSquared+part.chiSquared
	})
	return whole.all
}
