package mercer

import (
	"context"
	"errors"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// FitTable is [Settings.FitTable] with the default settings.
func FitTable(ctx context.Context, method Method, k kernel.Numeric, d *table.Dataset) (*Model[data.Vector], error) {
	return Settings{}.FitTable(ctx, method, k, d)
}

// FitTable is [Settings.Fit] for a table. It learns from d how to turn the columns into features, and the model keeps
// that as [Definition.Preparation]. The rows' weights are those of d, or else those of the settings.
func (s Settings) FitTable(ctx context.Context, method Method, k kernel.Numeric, d *table.Dataset) (*Model[data.Vector], error) {
	return wrapDefinition(train.FitTable(ctx, exec.EnvFrom(ctx), dataset.Settings(s), method, k, d))
}

// PredictTable is [Model.Predict] for the rows of a table, by a model that was fitted to one. Columns are matched by
// name. For scores or probabilities, get the samples from [table.Preparation.Apply].
func (m *Model[S]) PredictTable(ctx context.Context, t *table.Table) (data.Target, error) {
	x, err := m.prepareTable(ctx, t)
	if err != nil {
		return data.Target{}, err
	}
	return m.Predict(ctx, x)
}

// prepareTable returns the samples of a table's rows, or nil for a nil table.
func (m *Model[S]) prepareTable(ctx context.Context, t *table.Table) (data.Samples[S], error) {
	if m.predictor.Definition.Preparation == nil {
		return nil, errors.New("the model was not fitted to a table")
	}
	var x data.Samples[S]
	if t != nil {
		matrix, err := m.predictor.Definition.Preparation.Apply(ctx, t, m.threads)
		if err != nil {
			return nil, err
		}
		x = any(matrix).(data.Samples[S])
	}
	return x, nil
}
