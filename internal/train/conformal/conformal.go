// Package conformal calibrates the prediction intervals of a regression on held-out predictions.
//
// The conformity score of a row is its absolute residual divided by a scale that is estimated from its prediction and
// features (scale.go). The scale is cross-fitted, so that no row's residual enters its own scale.
package conformal

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// Observation is the prediction for a row by a model that was not fitted to it.
type Observation struct {
	Row               int
	Prediction, Truth float64
	Weight            float64 // is positive
	// Group is equal for rows whose residuals may be dependent. Cross-fitting keeps them together.
	Group int
	// IsRepeat is set if the sample and the target equal those of another observation, which does not have it set.
	IsRepeat bool
}

const (
	// maxObservations limits the time of a calibration. Further rows would hardly change it.
	maxObservations = 20_000
	// minNonNegativeRows is the number of non-negative targets from which a negative one is taken to be impossible.
	minNonNegativeRows = 100
	crossFitFoldCount  = 5
)

// Fit returns the intervals of a model, or nil if there are no observations or their residuals overflow. x has the
// unscaled samples and y the targets of all rows. The scale reads the features only if usesFeatures is set and they are numeric.
func Fit[S any](x data.Samples[S], y []float64, observations []Observation, usesFeatures bool) *modelspec.Intervals {
	if len(observations) == 0 {
		return nil
	}
	if observations = slices.Clone(observations); len(observations) > maxObservations {
		rand.New(rand.NewPCG(0, 0)).Shuffle(len(observations), func(i, j int) { observations[i], observations[j] = observations[j], observations[i] })
		observations = observations[:maxObservations]
	}
	vectors := make([]data.Vector, len(observations))
	if numeric, isNumeric := any(x).(data.Samples[data.Vector]); isNumeric && usesFeatures {
		for i, o := range observations {
			vectors[i] = numeric.At(o.Row)
		}
	}
	problem := newScaleProblem(vectors, observations)
	if !number.AllFinite(problem.residuals) {
		return nil
	}
	intervals := &modelspec.Intervals{NonNegative: len(y) >= minNonNegativeRows && slices.Min(y) >= 0}
	var scores []float64
	intervals.Scale, scores = problem.crossFit(assignFolds(observations))
	distinctCount := len(slices.DeleteFunc(observations, func(o Observation) bool { return o.IsRepeat }))
	setQuantiles(intervals, scores, problem.weights, distinctCount)
	if !number.AllFinite(intervals.Multipliers) {
		return nil
	}
	return intervals
}

// assignFolds assigns the groups to the folds in turn.
func assignFolds(observations []Observation) []int {
	foldOf, groupFolds := make([]int, len(observations)), map[int]int{}
	for i, o := range observations {
		if _, isAssigned := groupFolds[o.Group]; !isAssigned {
			groupFolds[o.Group] = len(groupFolds) % crossFitFoldCount
		}
		foldOf[i] = groupFolds[o.Group]
	}
	return foldOf
}

// setQuantiles sets the rows, levels and multipliers. A new score is at most the k-th smallest of n with probability
// k/(n+1). The weights have mean 1, and n is the smaller of Kish's effective sample size and distinctCount. Ranks are stored
// exactly in the upper tail, and below it at steps that change the miscoverage by at most 2%.
func setQuantiles(intervals *modelspec.Intervals, scores, weights []float64, distinctCount int) {
	const maxStep, roundoff = 0.02, 1e-9
	order, sumSquares := make([]int, len(scores)), 0.0
	for i, weight := range weights {
		order[i], sumSquares = i, sumSquares+weight*weight
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	total := float64(len(scores))
	n := max(1, min(distinctCount, int(total*total/sumSquares*(1+roundoff))))
	next, weightAbove := 0, 0.0
	for tailCount := 0; tailCount < n; tailCount += max(1, int(maxStep*float64(tailCount))) {
		for next < len(order)-1 && weightAbove+weights[order[next]] <= total*float64(tailCount)/float64(n)*(1+roundoff) {
			next, weightAbove = next+1, weightAbove+weights[order[next]]
		}
		intervals.Levels = append(intervals.Levels, float64(n-tailCount)/float64(n+1))
		intervals.Multipliers = append(intervals.Multipliers, scores[order[next]])
	}
	intervals.Rows = n
	slices.Reverse(intervals.Levels)
	slices.Reverse(intervals.Multipliers)
}
