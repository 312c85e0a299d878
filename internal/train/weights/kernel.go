package weights

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// Kernel is a learned kernel, as an ordinary one on encoded samples. Its diagonal is about 1.
type Kernel struct {
	Encoding data.Encoding
	Kernel   kernel.Numeric
	// SignalToNoise is the variance of the Gaussian process over that of the noise, which is 1 under the probit.
	SignalToNoise float64
	// NoiseShare is the variance of the noise over that of a regression's target.
	NoiseShare float64
	// Shares has each feature's part in the mean distance between rows. They add up to 1.
	Shares map[int]float64
}

// BuildKernel returns the kernel that the result of [Table.Learn] describes. The table must have a feature, and the first
// term must not be mixed.
func (t *Table) BuildKernel(spec Spec, parameters []float64) Kernel {
	m := newModel(t, spec, parameters)
	k := Kernel{NoiseShare: m.noise + m.minNoise(), SignalToNoise: m.amplitude, Shares: computeShares(m)}
	if !spec.Probit {
		k.SignalToNoise /= k.NoiseShare
	}
	var sum kernel.Sum[data.Vector]
	for _, term := range m.terms {
		features := make([]int, term.width())
		for j := range features {
			features[j] = k.Encoding.OutputCount() + j + 1
		}
		scale := term.roundIndicators()
		k.Encoding = append(k.Encoding, term.buildBlock())
		// Three digits keep the kernel's expression short.
		factor, _ := strconv.ParseFloat(strconv.FormatFloat(term.amplitude/m.amplitude, 'g', 3, 64), 64)
		sum = append(sum, kernel.Affine[data.Vector]{Kernel: kernel.Columns{Kernel: term.Profile.buildKernel(scale), Features: features}, Factor: factor})
	}
	k.Kernel = sum
	return k
}

// buildKernel returns the profile for features that are multiplied by scale.
func (p Profile) buildKernel(scale float64) kernel.Numeric {
	const sqrt3 = 1.732
	return [...]kernel.Numeric{Manhattan: kernel.Manhattan{Gamma: 1 / scale}, Gaussian: kernel.RBF{Gamma: 1 / (scale * scale)},
		Laplace: kernel.Laplace{Sigma: scale}, Matern: kernel.Matern{Nu: 1.5, Length: sqrt3 * scale}}[p]
}

// roundIndicators multiplies the encoding by a power of two, which it returns, and rounds the indicators' weights to
// values that the kernel matrix treats as binary. A category then costs a lookup, not an operation in every row.
func (t *term) roundIndicators() (scale float64) {
	weights := t.indicatorRises()
	if len(weights) == 0 {
		return 1
	}
	scale = math.Exp2(math.Floor(math.Log2(gram.MaxBinaryValue / slices.Max(weights))))
	floats.Scale(scale, t.rises)
	floats.Scale(scale, t.starts)
	for k, weight := range weights {
		weights[k] = max(1, math.Round(weight/gram.BinaryStep)) * gram.BinaryStep
	}
	return scale
}

// listWarps returns those of the numeric features, and then those of the indicators.
func (t *term) listWarps() (warps []data.Warp) {
	for j, f := range t.table.numerics {
		first, end := t.firstSegment[j], t.firstSegment[j+1]
		warps = append(warps, data.Warp{Feature: f.Feature, Knots: f.Knots, Values: append(slices.Clone(t.starts[first:end]), t.starts[end-1]+t.rises[end-1])})
	}
	for k, f := range t.table.indicators {
		warps = append(warps, data.Warp{Feature: f.feature, Knots: []float64{0, 1}, Values: []float64{0, t.indicatorRises()[k]}})
	}
	return warps
}

// buildBlock returns the term's encoding, in the order of the features.
func (t *term) buildBlock() (block data.EncodingBlock) {
	warps, order := t.listWarps(), make([]int, t.width())
	for j := range order {
		order[j] = j
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(warps[a].Feature, warps[b].Feature) })
	for _, j := range order {
		block.Warps = append(block.Warps, warps[j])
		var row []float64
		for i := 0; i < len(order) && j < t.mixedCount; i++ {
			row = append(row, t.mixing[j*t.width()+order[i]])
		}
		if t.mixedCount > 0 {
			block.Mixing = append(block.Mixing, row)
		}
	}
	return block
}

// measureDifferences returns, for each warp, the mean absolute difference between the values of two rows.
func (t *term) measureDifferences() (differences []float64) {
	for j, f := range t.table.numerics {
		var sum float64
		for k, rise := range t.rises[t.firstSegment[j]:t.firstSegment[j+1]] {
			sum += rise * f.crossings[k]
		}
		differences = append(differences, sum)
	}
	for k, f := range t.table.indicators {
		differences = append(differences, t.indicatorRises()[k]*2*f.share*(1-f.share))
	}
	return differences
}

// computeShares weights each term by how much it varies between rows, and divides that among the features as its distance is.
func computeShares(m *model) map[int]float64 {
	table := m.terms[0].table
	totals := make([]float64, table.FeatureCount())
	for _, t := range m.terms {
		parts := t.measureDifferences()
		if t.Profile != Manhattan {
			for j, difference := range parts {
				gain := 1.0 // the squared norm of the feature's column of the identity plus the mixing matrix
				for i := range t.mixedCount {
					coefficient := t.mixing[i*t.width()+j]
					if gain += coefficient * coefficient; i == j {
						gain += 2 * coefficient
					}
				}
				parts[j] = gain * difference * difference
			}
		}
		if distance := floats.Sum(parts); distance > 0 {
			separation := distance
			if t.Profile == Laplace || t.Profile == Matern {
				separation = math.Sqrt(distance)
			}
			variation := 1 - t.Profile.evaluate(separation)
			floats.AddScaled(totals, t.amplitude*max(variation, 1e-12)/distance, parts)
		}
	}
	shares, total := map[int]float64{}, max(floats.Sum(totals), math.SmallestNonzeroFloat64)
	for j, warp := range m.terms[0].listWarps() {
		shares[warp.Feature] = max(0, min(totals[j]/total, 1))
	}
	return shares
}

// evaluate returns the kernel's value at a distance, which is squared for Gaussian.
func (p Profile) evaluate(distance float64) float64 {
	if p == Matern {
		return (1 + distance) * math.Exp(-distance)
	}
	return math.Exp(-distance)
}

// LearnFactors returns a factor for each feature of x that it learns, and the features' shares as in [Kernel]. The
// factors preserve the mean distance between rows, so that a kernel's width keeps its meaning.
func LearnFactors(ctx context.Context, x data.Samples[data.Vector], target Target, profile Profile, seed uint64, pool *parallel.Pool) (factors, shares map[int]float64, err error) {
	table := NewTable(x, target.Weights, false, seed, pool)
	if table.FeatureCount() == 0 {
		return nil, nil, nil
	}
	spec := Spec{Terms: []Term{{Profile: profile}}, Probit: target.ClassCount == 2}
	parameters, err := table.Learn(ctx, spec, target, Schedule{Steps: 100}, pool)
	if err != nil {
		return nil, nil, err
	}
	m := newModel(table, spec, parameters)
	learned, original, exponent := m.terms[0].measureDifferences(), []float64(nil), 2.0
	if factors = map[int]float64{}; profile == Manhattan {
		exponent = 1
	}
	for j, warp := range m.terms[0].listWarps() {
		factors[warp.Feature] = (warp.Values[1] - warp.Values[0]) / 2 / (warp.Knots[1]/2 - warp.Knots[0]/2)
		original = append(original, learned[j]/factors[warp.Feature])
	}
	normalization := floats.Norm(original, exponent) / floats.Norm(learned, exponent)
	for feature := range factors {
		factors[feature] *= normalization
	}
	return factors, computeShares(m), nil
}
