package conformal

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// The logarithm of the scale is an additive model with a piecewise-linear term for the prediction and for each feature.
// It is fitted by componentwise boosting (Bühlmann and Hothorn, 2007) of a Laplace likelihood, and stops once no step is
// statistically significant. So the scale of homoscedastic residuals is nearly constant.
const (
	// minScaleRows is the number of observations below which the scale is constant.
	minScaleRows = 50
	// maxCandidates limits the features that are considered, and maxTerms those that a screening pass keeps.
	maxCandidates, maxTerms = 256, 12
	maxSteps, learningRate  = 60, 0.4
	// maxStepSize limits the change of the logarithm in a step.
	maxStepSize = 0.5
	// maxRatio clips residual/scale in the gradient, so that an outlier has a bounded influence.
	maxRatio = 4.0
	// These are the squared z-scores that a step needs: on a smooth trend in the prediction, on part of its range, and on a
	// feature. The last rises by twice the logarithm of the number of features.
	trendThreshold, predictionThreshold, featureThreshold = 0.5, 5.0, 9.0
	maxKnots                                              = 16
)

// knotQuantiles are the positions of a term's knots among the values of its input.
var knotQuantiles = [maxKnots]float64{0.01, 0.04, 0.1, 0.17, 0.24, 0.32, 0.39, 0.46, 0.54, 0.61, 0.68, 0.76, 0.83, 0.9, 0.96, 0.99}

// input is the prediction or a feature, with the position of each observation between its knots.
type input struct {
	feature   int
	knots     []float64
	segments  []uint8
	fractions []float32
	threshold float64
}

// scaleProblem has the observations that the scale is fitted to.
type scaleProblem struct {
	residuals []float64 // absolute
	weights   []float64 // with mean 1
	inputs    []input
}

func newScaleProblem(vectors []data.Vector, observations []Observation) *scaleProblem {
	p := new(scaleProblem)
	for _, o := range observations {
		p.residuals, p.weights = append(p.residuals, math.Abs(o.Truth-o.Prediction)), append(p.weights, o.Weight)
	}
	floats.Scale(1/floats.Max(p.weights), p.weights)
	floats.Scale(float64(len(p.weights))/floats.Sum(p.weights), p.weights)
	if len(observations) < minScaleRows {
		return p
	}
	features, values := listFrequentFeatures(vectors), make([]float64, len(observations))
	for _, feature := range append([]int{modelspec.PredictionFeature}, features...) {
		for i, o := range observations {
			values[i] = modelspec.ReadScaleInput(feature, vectors[i], o.Prediction)
		}
		in := input{feature: feature, knots: selectKnots(values), threshold: predictionThreshold}
		if len(in.knots) < 2 {
			continue
		} else if feature != modelspec.PredictionFeature {
			in.threshold = featureThreshold + 2*math.Log(float64(len(features)))
		}
		in.segments, in.fractions = make([]uint8, len(values)), make([]float32, len(values))
		for i, value := range values {
			segment, fraction := data.Warp{Knots: in.knots}.Locate(value)
			in.segments[i], in.fractions[i] = uint8(segment), float32(fraction)
		}
		p.inputs = append(p.inputs, in)
	}
	return p
}

// listFrequentFeatures returns the maxCandidates features that are most often non-zero, without the rare ones.
func listFrequentFeatures(vectors []data.Vector) []int {
	const minCount, maxRows = 10, 2000
	counts := map[int]int{}
	for i := 0; i < len(vectors); i += 1 + len(vectors)/maxRows {
		for feature := range vectors[i].NonZeros() {
			counts[feature]++
		}
	}
	maps.DeleteFunc(counts, func(_, count int) bool { return count < minCount })
	features := slices.SortedFunc(maps.Keys(counts), func(a, b int) int { return cmp.Or(counts[b]-counts[a], a-b) })
	return features[:min(len(features), maxCandidates)]
}

// selectKnots returns the distinct knotQuantiles of a subsample of the values.
func selectKnots(values []float64) (knots []float64) {
	const maxRows = 1000
	var sorted []float64
	for i := range min(len(values), maxRows) {
		sorted = append(sorted, values[i*len(values)/min(len(values), maxRows)])
	}
	slices.Sort(sorted)
	for _, quantile := range knotQuantiles {
		knots = append(knots, sorted[int(quantile*float64(len(sorted)))])
	}
	return slices.Compact(knots)
}

// crossFit returns the scale terms of all observations, and the conformity score of each under a fit without its fold.
func (p *scaleProblem) crossFit(foldOf []int) (terms []modelspec.ScaleTerm, scores []float64) {
	scores = slices.Clone(p.residuals)
	if slices.Max(foldOf) == 0 {
		return nil, scores
	}
	weights := make([]float64, len(foldOf))
	for fold := range slices.Max(foldOf) + 1 {
		for i := range weights {
			if weights[i] = p.weights[i]; foldOf[i] == fold {
				weights[i] = 0
			}
		}
		_, logScales := p.fitScale(weights)
		for i := range scores {
			if foldOf[i] == fold {
				scores[i] /= math.Exp(logScales[i])
			}
		}
	}
	terms, _ = p.fitScale(p.weights)
	return terms, scores
}

// fitScale returns the terms that fit the observations under the weights, and their sum at each observation. The sums have
// mean 0, so that the scores of different fits are comparable.
func (p *scaleProblem) fitScale(weights []float64) (terms []modelspec.ScaleTerm, logScales []float64) {
	b := newBooster(p.residuals, weights)
	if len(p.inputs) == 0 || !b.updateGradient() {
		return nil, b.logScales
	}
	learners := b.screenInputs(p.inputs)
	for range maxSteps {
		var best step
		for _, l := range learners {
			if r := l.findBestStep(b); r.gain > best.gain {
				best = r
			}
		}
		if best.learner == nil {
			break
		}
		if b.addStep(best); !b.updateGradient() {
			break
		}
	}
	for _, l := range learners {
		if floats.Norm(l.values, 1) > 0 {
			terms = append(terms, modelspec.ScaleTerm{Feature: l.feature, Knots: l.knots, Values: l.values})
		}
	}
	return terms, b.logScales
}

// booster is the state of one fit of the scale.
type booster struct {
	residuals, weights []float64
	totalWeight        float64
	logScales          []float64
	// unit is the constant factor of the scale.
	unit float64
	// minResidual replaces smaller residuals. The likelihood of exact predictions would have no maximum.
	minResidual float64
	// gradient is weighted and has sum 0. Under the null hypothesis, an entry has the variance weight·dispersion.
	gradient   []float64
	dispersion float64
}

func newBooster(residuals, weights []float64) *booster {
	b := &booster{residuals: residuals, weights: weights, totalWeight: floats.Sum(weights),
		logScales: make([]float64, len(weights)), gradient: make([]float64, len(weights))}
	// The unit starts from a median, since an outlier could determine the mean.
	var positive []float64
	for i, residual := range residuals {
		if weights[i] > 0 && residual > 0 {
			positive = append(positive, residual)
		}
	}
	if slices.Sort(positive); len(positive) > 0 {
		const minResidualFraction = 0.03
		b.unit = positive[len(positive)/2]
		b.minResidual = minResidualFraction * b.unit
		b.updateGradient()
	}
	return b
}

// updateGradient also updates the unit by a fixed-point step. It returns false if the gradient is zero.
func (b *booster) updateGradient() bool {
	if b.unit == 0 {
		return false
	}
	for i, residual := range b.residuals {
		b.gradient[i] = min(max(residual, b.minResidual)/b.unit*math.Exp(-b.logScales[i]), maxRatio)
	}
	mean, sumSquares := floats.Dot(b.weights, b.gradient)/b.totalWeight, 0.0
	for i, ratio := range b.gradient {
		b.gradient[i] = b.weights[i] * (ratio/mean - 1)
		sumSquares += b.gradient[i] * b.gradient[i]
	}
	b.unit, b.dispersion = b.unit*mean, sumSquares/b.totalWeight
	return b.dispersion > 0
}

// screenInputs returns learners for the first input, which is usually the prediction, and for those with the best first step.
func (b *booster) screenInputs(inputs []input) []*learner {
	steps := make([]step, len(inputs))
	for i := range inputs {
		steps[i] = newLearner(inputs[i], b).findBestStep(b)
	}
	slices.SortStableFunc(steps[1:], func(x, y step) int { return cmp.Compare(y.gain, x.gain) })
	var learners []*learner
	for _, r := range steps[:min(len(steps), maxTerms)] {
		learners = append(learners, r.learner)
	}
	return learners
}

func (b *booster) addStep(r step) {
	var change [maxKnots]float64
	size := max(-maxStepSize, min(learningRate*r.coefficient, maxStepSize))
	for k := range r.learner.values {
		change[k] = size * (r.shape.values[k] - r.shape.mean)
		r.learner.values[k] += change[k]
	}
	for i, segment := range r.learner.segments {
		b.logScales[i] += change[segment] + float64(r.learner.fractions[i])*(change[segment+1]-change[segment])
	}
}

// learner has the steps that one input offers, and the values of its term so far.
type learner struct {
	input
	shapes []basisFunction
	values []float64
}

// basisFunction has the value of a basis function at each knot. Its moments are over the weighted observations.
type basisFunction struct {
	values                     [maxKnots]float64
	threshold                  float64
	mean, sumSquaredDeviations float64
}

// step is a multiple of a basis function. Its gain is its squared z-score, less the threshold of that function.
type step struct {
	learner           *learner
	shape             *basisFunction
	coefficient, gain float64
}

func newLearner(in input, b *booster) *learner {
	// A basis function needs about so many rows at each extreme.
	const minSumSquares = 4
	l := &learner{input: in, values: make([]float64, len(in.knots))}
	var moments [maxKnots][3]float64 // of the fraction in each segment
	for i, segment := range in.segments {
		m, weight, fraction := &moments[segment], b.weights[i], float64(in.fractions[i])
		m[0], m[1], m[2] = m[0]+weight, m[1]+weight*fraction, m[2]+weight*fraction*fraction
	}
	for _, shape := range in.listBasisFunctions() {
		var sum, sumSquares float64
		for segment, m := range moments[:len(in.knots)-1] {
			start, rise := shape.values[segment], shape.values[segment+1]-shape.values[segment]
			sum, sumSquares = sum+start*m[0]+rise*m[1], sumSquares+start*start*m[0]+2*start*rise*m[1]+rise*rise*m[2]
		}
		shape.mean = sum / b.totalWeight
		if shape.sumSquaredDeviations = sumSquares - sum*shape.mean; shape.sumSquaredDeviations >= minSumSquares {
			l.shapes = append(l.shapes, shape)
		}
	}
	return l
}

// listBasisFunctions returns a ramp for each pair of knots. A feature also gets a hat function for each pair with a middle
// knot, and the prediction gets its trends.
func (in input) listBasisFunctions() (shapes []basisFunction) {
	isPrediction := in.feature == modelspec.PredictionFeature
	for high := range in.knots {
		for low := range high {
			rising, hat := basisFunction{threshold: in.threshold}, basisFunction{threshold: in.threshold}
			for k := range in.knots {
				rising.values[k] = float64(max(low, min(k, high))-low) / float64(high-low)
				hat.values[k] = 1 - math.Abs(2*rising.values[k]-1)
			}
			if shapes = append(shapes, rising); !isPrediction && (high-low)%2 == 0 {
				shapes = append(shapes, hat)
			}
		}
	}
	if isPrediction {
		shapes = append(shapes, listTrends(in.knots)...)
	}
	return shapes
}

// listTrends returns the prediction and, if it is positive, its logarithm, which makes the scale a power of it. Both rise
// from 0 to 1. They continue to the extreme predictions, where a ramp would have too few rows to be significant.
func listTrends(knots []float64) []basisFunction {
	low, high := knots[0], knots[len(knots)-1]
	linear, logarithmic := basisFunction{threshold: trendThreshold}, basisFunction{threshold: trendThreshold}
	for k, knot := range knots {
		linear.values[k] = (knot/2 - low/2) / (high/2 - low/2)
		logarithmic.values[k] = math.Log(knot/low) / math.Log(high/low)
	}
	if low <= 0 {
		return []basisFunction{linear}
	}
	return []basisFunction{linear, logarithmic}
}

// findBestStep returns the step with the largest gain, which may be negative, and its least-squares coefficient.
func (l *learner) findBestStep(b *booster) step {
	var knotGradient [maxKnots]float64
	for i, segment := range l.segments {
		upperPart := b.gradient[i] * float64(l.fractions[i])
		knotGradient[segment] += b.gradient[i] - upperPart
		knotGradient[segment+1] += upperPart
	}
	best := step{learner: l, gain: math.Inf(-1)}
	for i := range l.shapes {
		shape := &l.shapes[i]
		slope := floats.Dot(shape.values[:], knotGradient[:])
		if gain := slope*slope/(shape.sumSquaredDeviations*b.dispersion) - shape.threshold; gain > best.gain {
			best = step{l, shape, slope / shape.sumSquaredDeviations, gain}
		}
	}
	return best
}
