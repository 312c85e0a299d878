package weights

import (
	"math"
	"slices"
)

// parameterVector is what the optimizer updates. Each parameter has a prior around zero.
type parameterVector struct {
	values []float64
	// precisions are the inverse variances of the priors, and rates the multiples of the learning rate.
	precisions, rates []float64
	// heavyTailed has the indices of the parameters whose prior is Student's. The others' is Gaussian.
	heavyTailed []int
}

// add appends count parameters at zero, and returns the index of the first.
func (p *parameterVector) add(count int, deviation, rate float64) int {
	first := len(p.values)
	for range count {
		p.values, p.precisions, p.rates = append(p.values, 0), append(p.precisions, 1/(deviation*deviation)), append(p.rates, rate)
	}
	return first
}

// addColumns appends the log weights of count columns. Their prior is heavy-tailed, so that a few columns can stand out
// from any number of irrelevant ones.
func (p *parameterVector) addColumns(count int) int {
	first := p.add(count, columnDeviation, 1)
	for k := range count {
		p.heavyTailed = append(p.heavyTailed, first+k)
	}
	return first
}

// setPriorGradient sets gradient to weight times that of the negative log prior.
func (p *parameterVector) setPriorGradient(gradient []float64, weight float64) {
	for k, value := range p.values {
		gradient[k] = weight * p.precisions[k] * value
	}
	for _, k := range p.heavyTailed {
		gradient[k] /= 1 + p.values[k]*p.values[k]
	}
}

// increment is the rise of a warp over one segment, or the weight of an indicator. It is initial·exp(Σ parameters).
// Segments share the parameters of their term, their feature and their neighborhood, so that the prior favors smooth warps.
type increment struct {
	initial    float64
	parameters []int
}

// term is one summand of the kernel: an amplitude times a function of the distance between encoded rows.
type term struct {
	Term
	table *Table
	// increments has the segments of each numeric feature, from firstSegment[j] on, and then the indicators.
	increments   []increment
	firstSegment []int
	// The indices of the parameters. The mixing matrix has a row for each of mixedCount numeric features.
	amplitudeIndex, mixingIndex, mixedCount int

	// These are derived from the parameters by decode.
	amplitude float64
	rises     []float64 // of each increment
	starts    []float64 // the warp's value at the start of each segment
	mixing    []float64
}

// maxMixedFeatures is the most numeric features for which a term has a mixing matrix.
const maxMixedFeatures = 40

// The standard deviations of the priors, which are on logarithms except for the mixing matrix's.
const (
	amplitudeDeviation = 3
	columnDeviation    = 1.5
	categoryDeviation  = 1
	// mixingDeviation is of the norm of a row.
	mixingDeviation = 0.45
)

func newTerm(spec Term, table *Table, p *parameterVector) *term {
	t := &term{Term: spec, table: table, amplitudeIndex: p.add(1, amplitudeDeviation, 1)}
	// The initial distance between two rows is about 1.
	scale, unit := p.add(1, amplitudeDeviation, 0.5), 1/float64(table.columnCount())
	if spec.Profile != Manhattan {
		unit = math.Sqrt(unit / 2)
	}
	if spec.Profile == Matern {
		unit *= 1.5
	}
	if spec.ShortRange {
		unit *= 3
	}
	for _, f := range table.numerics {
		t.firstSegment = append(t.firstSegment, len(t.increments))
		t.addSegments(f, unit, p, []int{scale, p.addColumns(1)})
	}
	t.firstSegment = append(t.firstSegment, len(t.increments))
	firstGroup := p.addColumns(table.groupCount)
	for _, indicator := range table.indicators {
		t.increments = append(t.increments, increment{unit, []int{scale, firstGroup + indicator.group, p.add(1, categoryDeviation, 0.7)}})
	}
	if spec.Mixed && len(table.numerics) <= maxMixedFeatures {
		deviation := mixingDeviation / math.Sqrt(float64(t.width()))
		t.mixedCount = len(table.numerics)
		t.mixingIndex = p.add(t.mixedCount*t.width(), deviation, deviation)
	}
	t.rises, t.starts = make([]float64, len(t.increments)), make([]float64, len(t.increments))
	return t
}

// width is the number of encoded features.
func (t *term) width() int { return t.table.FeatureCount() }

// addSegments gives the slope of a warp one parameter for each quarter of its segments, each sixteenth and each segment.
// Manhattan's warps start halfway to the ranks and may become steps. The others stay smooth.
func (t *term) addSegments(f numericFeature, unit float64, p *parameterVector, shared []int) {
	first, count := len(t.increments), len(f.Knots)-1
	rankShare, deviations := 0.0, []float64{0.4, 0.2}
	if t.Profile == Manhattan {
		rankShare, deviations = 0.5, []float64{0.7, 0.7, 0.7}
	}
	if count == 1 {
		rankShare, deviations = 0, nil
	}
	for k := range count {
		initial := (1-rankShare)*(f.Values[k+1]-f.Values[k]) + rankShare*math.Sqrt(12)*(f.quantiles[k+1]-f.quantiles[k])
		t.increments = append(t.increments, increment{unit * max(initial, 0), slices.Clone(shared)})
	}
	for level, deviation := range deviations {
		cellCount := min([]int{4, 16, count}[level], count)
		firstCell := p.add(cellCount, deviation, deviation)
		for k := range count {
			parameters := &t.increments[first+k].parameters
			*parameters = append(*parameters, firstCell+k*cellCount/count)
		}
	}
}

// decode updates the derived fields.
func (t *term) decode(parameters []float64) {
	t.amplitude = math.Exp(parameters[t.amplitudeIndex])
	t.mixing = parameters[t.mixingIndex:][:t.mixedCount*t.width()]
	for k, inc := range t.increments {
		var sum float64
		for _, index := range inc.parameters {
			sum += parameters[index]
		}
		t.rises[k] = inc.initial * math.Exp(sum)
	}
	for j := range t.table.numerics {
		// A warp is zero at its middle knot, which preserves float32's digits.
		first, end := t.firstSegment[j], t.firstSegment[j+1]
		var value float64
		for _, rise := range t.rises[first : (first+end+1)/2] {
			value -= rise
		}
		for k := first; k < end; k++ {
			t.starts[k], value = value, value+t.rises[k]
		}
	}
}

// locate returns the increment that a position of numeric feature j lies in, and the fraction of it.
func (t *term) locate(j int, position float32) (index int, fraction float64) {
	index = min(t.firstSegment[j]+int(position), t.firstSegment[j+1]-1)
	return index, float64(position) - float64(index-t.firstSegment[j])
}

// indicatorRises returns the weight of each indicator.
func (t *term) indicatorRises() []float64 { return t.rises[t.firstSegment[len(t.table.numerics)]:] }
