package gram

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// centering is a point near the samples. A dense layout subtracts it, so that float32 spends no digits on their offset.
type centering struct {
	center        []float64 // by slot
	squaredRadius float64   // the largest squared distance of a sample from the center
	// concentration is the largest Σ (a block's share of a sample's squared distance)², over a few samples and for blocks
	// of simd.FeaturesPerBlock. It is 1 if one block holds all of it.
	concentration float64
}

// center takes the mean of a few samples.
func (p *featureProfile) center(x data.Samples[data.Vector], pool *parallel.Pool) centering {
	const maxProbeRows = 32
	routines := simd.For[float64]()
	count := min(x.Len(), maxProbeRows)
	c, share := centering{center: make([]float64, p.features), squaredRadius: p.norm}, 1/float64(count)
	for i := range count {
		v := x.At(i * x.Len() / count)
		for k, value := range v.Value {
			if slot := p.of(v.Feature(k)); slot >= 0 {
				c.center[slot] += value * share
			}
		}
	}
	// Indicators are small and exact as they are, and so near a center would gain less than two bits.
	isCentered := (p.fractional || p.high-p.low > 1) && routines.SquaredNorm(c.center) >= p.norm/16
	if !isCentered {
		clear(c.center)
	}
	layout := denseConfig[float64]{routines: routines, slots: &p.slots, center: c.center, origin: floats.ScaleTo(make([]float64, p.features), -1, c.center)}
	if isCentered {
		c.squaredRadius = slices.Max(pool.Parts(x.Len(), rowsPerTask(p.features), func(lo, hi int) (maxSquaredDistance float64) {
			row := make([]float64, p.features)
			for i := lo; i < hi; i++ {
				layout.encode(row, x.At(i))
				maxSquaredDistance = max(maxSquaredDistance, routines.SquaredNorm(row))
			}
			return maxSquaredDistance
		}))
	}
	row := make([]float64, p.features)
	for i := range count {
		layout.encode(row, x.At(i*x.Len()/count))
		var total, sum float64
		for block := range slices.Chunk(row, simd.FeaturesPerBlock) {
			part := routines.SquaredNorm(block)
			total, sum = total+part, sum+part*part
		}
		if share := sum / (total * total); share > c.concentration {
			c.concentration = min(share, 1)
		}
	}
	return c
}

// countRoundedTerms returns how many additions at the full magnitude have as much rounding error as a tile's sum of products.
func (c centering) countRoundedTerms(features int) float64 {
	blocks := (features + simd.FeaturesPerBlock - 1) / simd.FeaturesPerBlock
	return float64(blocks-1) + float64(min(features, simd.FeaturesPerBlock))*max(c.concentration, 1/float64(blocks))
}
