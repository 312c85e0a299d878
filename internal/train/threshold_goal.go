package train

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// resolveMethodForGoal is [modelspec.ResolveMethod], except that a threshold goal for two imbalanced classes defaults to
// the method whose scores are log-odds. Where the rare class is nowhere the more probable one, the hinge loss is minimized
// by a constant, whose scores rank no rows.
func resolveMethodForGoal[S any](method modelspec.Method, s dataset.Settings, k kernel.Kernel[S], y data.Target) modelspec.Method {
	resolved := modelspec.ResolveMethod(method, y)
	if modelspec.Dereference(method) != nil || !s.Threshold.NeedsScores() || resolved.Task() != modelspec.Classification ||
		kernel.Validate(k) != nil || !kerneltree.IsPositiveDefinite(kerneltree.Dereference(k)) || samples.CheckRows(y.Len(), y, s.Weights) != nil {
		return resolved
	}
	if classes, totals := samples.SumClassWeights(y, s.Weights); classes.Len() != 2 || !samples.IsImbalanced(totals) {
		return resolved
	}
	methods := modelspec.Methods()
	return methods[slices.IndexFunc(methods, func(d *modelspec.MethodDescriptor) bool { return d.Probabilities == modelspec.LogOdds })].Method
}

// snapToMargin returns the class scores of a support vector classifier d, with those near ±1 made exact. Many rows can lie
// on the margin, where their scores differ only by the solver's error, so a threshold must not separate them.
func snapToMargin[S any](d *modelspec.Definition[S], classScores [][]float64) [][]float64 {
	if d.Method.Task() != modelspec.Classification || modelspec.Describe(d.Method).SmoothLoss || d.Summary.Centers > 0 {
		return classScores
	}
	const toleranceFactor, maxDistance = 4, 0.05
	snapped, distance := slices.Clone(classScores), min(toleranceFactor*d.Summary.Tolerance, maxDistance)
	for row, scores := range classScores {
		if math.Abs(math.Abs(scores[1])-1) <= distance {
			snapped[row] = []float64{math.Round(scores[0]), math.Round(scores[1])}
		}
	}
	return snapped
}
