package train

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// TrialPredictions is what one trial of a path predicts for some samples.
type TrialPredictions struct {
	// Classes is as in a definition. The others are what the methods of a model return, or nil if it has none.
	Classes, Predicted         data.Target
	ClassScores, Probabilities [][]float64
	// Err is set if the scores overflow.
	Err error `json:"-"`
}

// FitTrial is [Path.Fit] for a fit that is only needed for [Path.PredictTrials]. It copies no vectors. A fit that
// fails gets no predictions.
func (p *Path[S]) FitTrial(ctx context.Context, method modelspec.Method) error {
	method, solution, err := p.solve(ctx, method)
	if err == nil {
		err = modelspec.ConvergenceError(solution.Summary)
	}
	if err == nil {
		p.trials = append(p.trials, p.Dataset.BuildSampleDefinition(method, solution))
	}
	return err
}

// PredictTrials returns the predictions of each trial since the last call. They share their kernel values, so that many
// take little longer than one. Class scores and probabilities are omitted unless byClass is set.
func (p *Path[S]) PredictTrials(ctx context.Context, x data.Samples[S], byClass bool) ([]TrialPredictions, error) {
	trials, pool := p.trials, p.Dataset.Env.Pool
	if p.trials = nil; trials == nil {
		return nil, nil
	}
	joint := inference.NewPredictor(p.joinTrials(trials))
	x, err := joint.ValidateAndScale(x, pool)
	if err != nil {
		return nil, err
	}
	predictions, rules := make([]TrialPredictions, len(trials)), make([]inference.Rule, len(trials))
	for i, d := range trials {
		rules[i] = inference.NewRule(&d)
		predictions[i] = TrialPredictions{Classes: d.Classes, Predicted: data.Target{Values: make([]float64, x.Len()), Names: d.Classes.Names}}
		newTable := func() [][]float64 {
			return slices.Collect(slices.Chunk(make([]float64, x.Len()*rules[i].OutcomeCount()), rules[i].OutcomeCount()))
		}
		if byClass && d.Method.Task() != modelspec.Regression {
			if predictions[i].ClassScores = newTable(); rules[i].HasProbabilities() {
				predictions[i].Probabilities = newTable()
			}
		}
	}
	err = joint.VisitScores(ctx, x, pool, func(row int, remaining []float64) {
		for i := range trials {
			out, rule, scores := &predictions[i], &rules[i], remaining[:len(trials[i].Functions)]
			remaining, out.Predicted.Values[row] = remaining[len(scores):], rule.Decide(scores, nil)
			if out.ClassScores != nil && number.AllFinite(scores) {
				if rule.FillClassScores(out.ClassScores[row], scores); out.Probabilities != nil {
					rule.FillProbabilities(out.Probabilities[row], scores)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for i, trial := range predictions {
		if slices.ContainsFunc(trial.Predicted.Values, math.IsNaN) {
			predictions[i] = TrialPredictions{Err: solver.ErrOverflow}
		}
	}
	return predictions, nil
}

// joinTrials returns one definition with the functions of all trials, whose vectors it renumbers.
func (p *Path[S]) joinTrials(trials []modelspec.Definition[S]) modelspec.Definition[S] {
	d := p.Dataset
	joint := modelspec.Definition[S]{Method: trials[0].Method, Kernel: d.Kernel, Input: d.Input, Scaling: d.Scaling}
	for _, trial := range trials {
		joint.Functions = append(joint.Functions, trial.Functions...)
	}
	joint.Vectors = samples.CopySubset(d.Kernel, d.Samples, dataset.CompactVectors(joint.Functions, d.Samples.Len()), nil)
	return joint
}
