package weights

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// sites are the Gaussian observations that stand for the targets of a table's rows. Under the probit likelihood they are
// the sites of expectation propagation (Rasmussen and Williams, 2006, section 3.6), whose marginal likelihood has the
// gradient of a regression on them. A site is updated whenever its row is in a minibatch.
type sites struct {
	// trainingRows have a positive priority, which is the row's relative chance to be in a minibatch.
	trainingRows []int32
	priorities   []float64
	outputCount  int
	// means has outputCount values for each row.
	means []float64
	// variances and signs have a value for each row under the probit likelihood, and are nil otherwise.
	variances, signs []float64
}

// maxOutputs limits the outputs of a target with many classes, which then share them.
const maxOutputs = 64

func newSites(t *Table, target Target, probit bool) *sites {
	s := &sites{priorities: make([]float64, t.rowCount), outputCount: 1}
	if target.ClassCount > 2 {
		s.outputCount = min(target.ClassCount, maxOutputs)
	}
	values := make([]float64, t.rowCount)
	for row, source := range t.sourceRows {
		if s.priorities[row] = 1; target.Weights != nil {
			s.priorities[row] = target.Weights[source]
		}
		if s.priorities[row] > 0 {
			values[row], s.trainingRows = target.Values[source], append(s.trainingRows, int32(row))
		}
	}
	if s.trainingRows == nil {
		return s
	}
	floats.Scale(1/floats.Max(s.priorities), s.priorities)
	if target.ClassCount == 0 {
		s.means = standardize(values, s.priorities)
		return s
	}
	s.setClasses(values, target.ClassCount)
	if probit {
		s.signs, s.variances = s.means, make([]float64, t.rowCount)
		s.means = floats.ScaleTo(make([]float64, t.rowCount), 1.5, s.signs)
		floats.AddConst(1, s.variances)
	}
	return s
}

// standardize overwrites values with their weighted z-scores.
func standardize(values, weights []float64) []float64 {
	if magnitude := floats.Norm(values, math.Inf(1)); magnitude > 0 { // The squares must not overflow.
		for i := range values {
			values[i] /= magnitude
		}
	}
	mean, deviation := stat.PopMeanStdDev(values, weights)
	if floats.AddConst(-mean, values); deviation > 0 {
		floats.Scale(1/deviation, values)
	}
	return values
}

// setClasses codes each class as ±1, centered over the outputs, and oversamples rare classes by the square root of their
// rarity.
func (s *sites) setClasses(classes []float64, classCount int) {
	totals := make([]float64, classCount)
	for _, row := range s.trainingRows {
		totals[int(classes[row])] += s.priorities[row]
	}
	s.means = make([]float64, len(classes)*s.outputCount)
	for _, row := range s.trainingRows {
		s.priorities[row] /= math.Sqrt(totals[int(classes[row])])
		means := s.means[int(row)*s.outputCount:][:s.outputCount]
		if s.outputCount == 1 {
			means[0] = 2*classes[row] - 1
		} else {
			floats.AddConst(-2/float64(s.outputCount), means)
			means[int(classes[row])%s.outputCount] += 2
		}
	}
}

// updateProbit matches the moments of each site of a solved minibatch, given the other rows of that minibatch.
func (s *sites) updateProbit(b *minibatch[float32]) {
	const damping, minVariance, maxSiteVariance, minMargin = 0.8, 1e-3, 1e3, -8
	for i, row := range b.rows[:b.count] {
		// The cavity distribution is the leave-one-out prediction.
		mean := b.targets[0][i] - b.coefficients[0][i]/b.inverseDiagonal[i]
		variance := max(1/b.inverseDiagonal[i]-b.noise[i], minVariance)
		deviation := math.Sqrt(1 + variance)
		z := max(s.signs[row]*mean/deviation, minMargin)
		ratio := math.Exp(-z*z/2) * math.Sqrt(2/math.Pi) / math.Erfc(-z/math.Sqrt2)
		siteVariance := min((1+variance)/(ratio*(z+ratio))-variance, maxSiteVariance)
		siteMean := mean + s.signs[row]*ratio/deviation*(variance+siteVariance)
		if !(siteVariance > 0) || math.IsNaN(siteMean) || math.IsInf(siteMean, 0) {
			continue
		}
		oldPrecision, newPrecision := (1-damping)/s.variances[row], damping/siteVariance
		s.variances[row] = 1 / (oldPrecision + newPrecision)
		s.means[row] = (oldPrecision*s.means[row] + newPrecision*siteMean) * s.variances[row]
	}
}
