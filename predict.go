package mercer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Predict returns the class or the number that the model predicts for each sample.
func (m *Model[S]) Predict(ctx context.Context, x data.Samples[S]) (data.Target, error) {
	if m.isProjection() {
		return data.Target{}, modelspec.ErrProjection
	}
	pool := m.pool()
	x, err := m.predictor.ValidateAndScale(x, pool)
	if err != nil {
		return data.Target{}, err
	}
	predictions, err := m.predictor.Predict(ctx, x, pool)
	if err != nil {
		return data.Target{}, err
	}
	return data.Target{Values: predictions, Names: slices.Clone(m.predictor.Definition.Classes.Names)}, nil
}

// PredictOne is Predict for one sample, on the caller's goroutine. It returns an entry of [data.Target.Values], which
// for text labels is an index in the names of [Definition.Classes]. With a built-in kernel it allocates nothing.
func (m *Model[S]) PredictOne(sample S) (float64, error) {
	if m.isProjection() {
		return 0, modelspec.ErrProjection
	}
	return m.predictor.PredictOne(sample)
}

// Scores returns the value of each of the model's functions for each sample, computed in float64.
func (m *Model[S]) Scores(ctx context.Context, x data.Samples[S]) ([][]float64, error) {
	return m.mapScores(ctx, x, len(m.predictor.Definition.Functions), func(dst, scores []float64) { copy(dst, scores) })
}

func (m *Model[S]) mapScores(ctx context.Context, x data.Samples[S], width int, fill func(dst, scores []float64)) ([][]float64, error) {
	pool := m.pool()
	x, err := m.predictor.ValidateAndScale(x, pool)
	if err != nil {
		return nil, err
	}
	return m.predictor.MapScores(ctx, x, pool, width, fill)
}

// Decide returns what the model predicts from one sample's scores, as an entry of [data.Target.Values].
func (m *Model[S]) Decide(scores []float64) (float64, error) {
	if m.isProjection() {
		return 0, modelspec.ErrProjection
	}
	if functionCount := len(m.predictor.Definition.Functions); len(scores) != functionCount {
		return 0, fmt.Errorf("there are %d scores, but the model has %d functions", len(scores), functionCount)
	}
	if prediction := m.predictor.Decide(scores, nil); !math.IsNaN(prediction) {
		return prediction, nil
	}
	return 0, solver.ErrOverflow
}

// HasProbabilities reports whether [Model.Probabilities] works on the model.
func (m *Model[S]) HasProbabilities() bool {
	return m.predictor.HasProbabilities()
}

// Probabilities returns, for each sample, the probability of each of [Definition.Classes]. For a one-class model the
// two columns are outlier and inlier. The model's prediction is always the most probable class.
func (m *Model[S]) Probabilities(ctx context.Context, x data.Samples[S]) ([][]float64, error) {
	if m.isProjection() {
		return nil, modelspec.ErrProjection
	}
	if m.predictor.Definition.Method.Task() == Regression {
		return nil, errors.New("a regression predicts a number, so it has no class probabilities")
	}
	if !m.HasProbabilities() {
		return nil, errors.New("the model has no probabilities: fit it again, with probabilities turned on")
	}
	return m.mapScores(ctx, x, m.predictor.OutcomeCount(), m.predictor.FillProbabilities)
}

// ClassScores returns, for each sample, a score for each class, in the columns of [Model.Probabilities]. It ranks the
// samples by how likely they are to be of that class, as a ROC curve needs, and the predicted class has the highest.
// It is the log-odds if a classifier has probabilities. Otherwise it is ∓f(x) if there is one function, and the votes
// if there are more, with a fraction for the margins.
func (m *Model[S]) ClassScores(ctx context.Context, x data.Samples[S]) ([][]float64, error) {
	if m.isProjection() {
		return nil, modelspec.ErrProjection
	}
	if m.predictor.Definition.Method.Task() == Regression {
		return nil, errors.New("a regression predicts a number, so it has no class scores")
	}
	return m.mapScores(ctx, x, m.predictor.OutcomeCount(), m.predictor.FillClassScores)
}
