package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// applyConstantBaseline replaces the functions of a fit that did not converge by constants, where constants predict
// the training rows better. It also checks a fit with an indefinite kernel, which may converge to any stationary point.
func applyConstantBaseline(ctx context.Context, p *dataset.Problem, method modelspec.Method, s *dataset.Solution) (err error) {
	if s.Summary.Converged && !p.IsIndefinite || !p.Task.HasTarget() {
		return nil
	}
	replaced := false
	switch {
	case p.Task == modelspec.Regression:
		replaced, err = applyRegressionBaseline(ctx, p, method, &s.Functions[0])
	case len(s.Functions) > 1 && modelspec.HasLogOdds(method):
		replaced, err = applyClassBaseline(ctx, p, method, s.Functions, gram.Range(len(p.Members)))
	default:
		remaining := s.Functions
		for a, b := range calibrate.Pairs(len(p.Members)) {
			replacedPair, err := applyClassBaseline(ctx, p, method, remaining[:1], []int32{int32(a), int32(b)})
			if err != nil {
				return err
			}
			replaced, remaining = replaced || replacedPair, remaining[1:]
		}
	}
	if replaced {
		if s.Summary.Converged {
			s.Summary.Converged, s.Summary.Obstacle = false, "the kernel is indefinite, and the solver stopped at a poor stationary point: use a valid kernel"
		}
		s.Summary.Obstacle += " (a constant fitted the training rows better than a function of the model, and replaced it)"
	}
	return err
}

// computeScores returns the value of f at each of the samples.
func computeScores(ctx context.Context, p *dataset.Problem, f modelspec.Function, samples []int32) (scores []float64, err error) {
	matrix := p.Matrix
	if p.UsesAxes(f) {
		if matrix, err = p.Axes.Matrix(ctx); err != nil {
			return nil, err
		}
	}
	scores = slices.Repeat([]float64{f.Bias}, len(samples))
	return scores, gram.AddProduct(ctx, scores, matrix.Double(), samples, dataset.VectorIndices(f), f.Coef)
}

// applyRegressionBaseline replaces f by the mean target if that has the lower loss: squared for ridge, else absolute.
func applyRegressionBaseline(ctx context.Context, p *dataset.Problem, method modelspec.Method, f *modelspec.Function) (replaced bool, err error) {
	var mean, excessLoss float64
	if modelspec.HasFreeBias(method) {
		mean = dataset.Moments(p.Y, p.Weights).Mean
	}
	unit, power := dataset.DecimalUnit(p.Y, p.Weights), 1.0
	if modelspec.Describe(method).SmoothLoss {
		power = 2
	}
	scores, err := computeScores(ctx, p, *f, gram.Range(len(p.Y)))
	for i, score := range scores {
		excessLoss += p.Weights[i] * (math.Pow(math.Abs(score-p.Y[i])/unit, power) - math.Pow(math.Abs(mean-p.Y[i])/unit, power))
	}
	if err != nil || excessLoss <= 0 {
		return false, err
	}
	*f = modelspec.Function{Bias: mean}
	return true, nil
}

// applyClassBaseline replaces the functions that decide among some classes by the log priors, if the class of the largest
// weight alone has the higher accuracy. Two classes have one function, and more have one each.
func applyClassBaseline(ctx context.Context, p *dataset.Problem, method modelspec.Method, functions []modelspec.Function, classes []int32) (replaced bool, err error) {
	factors, err := p.ClassFactors(modelspec.HyperparametersOf(method).ClassWeights)
	if err != nil {
		return false, err
	}
	totals, correctWeight := make([]float64, len(classes)), 0.0
	for index, class := range classes {
		samples := p.Members[class]
		bestScores, predicted := make([]float64, len(samples)), make([]int, len(samples))
		for n, f := range functions {
			scores, err := computeScores(ctx, p, f, samples)
			if err != nil {
				return false, err
			}
			for i, score := range scores {
				if score > bestScores[i] || n == 0 && len(functions) > 1 {
					bestScores[i], predicted[i] = score, n+len(classes)-len(functions)
				}
			}
		}
		for i, sample := range samples {
			if totals[index] += factors[class] * p.Weights[sample]; predicted[i] == index {
				correctWeight += factors[class] * p.Weights[sample]
			}
		}
	}
	if !modelspec.HasFreeBias(method) { // The only constant is zero, which predicts the first class.
		totals = slices.Repeat(totals[:1], len(totals))
	}
	if correctWeight >= floats.Max(totals) {
		return false, nil
	}
	for n := range functions {
		functions[n] = modelspec.Function{Bias: math.Log(totals[n+len(classes)-len(functions)] / totals[0])}
	}
	return true, nil
}
