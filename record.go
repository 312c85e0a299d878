package mercer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// Prediction is the result for one record.
type Prediction struct {
	// Label is the class as the training file wrote it, or else the predicted number as text.
	Label string `json:"label"`
	// Value is what [Model.PredictOne] returns: the number or, for a text label, its index in [Definition.Classes].
	Value float64 `json:"value"`
	// Probabilities has that of each label, or is nil if the model has none.
	Probabilities map[string]float64 `json:"probabilities,omitzero"`
	// Interval is nil unless a level was given.
	Interval *Interval `json:"interval,omitzero"`
}

// recordBuffer holds the sample of a record.
type recordBuffer struct{ sample data.Vector }

// PredictRecord predicts a struct or a map with a model that was fitted to a table, on the caller's goroutine. The result
// is that of the same row in a file: [table.RecordEncoder] says how fields and values are read. intervalLevel is that of
// [Model.Intervals], or 0 for no interval.
func (m *Model[S]) PredictRecord(record any, intervalLevel float64) (Prediction, error) {
	buf := buffer.Get[recordBuffer]()
	defer buffer.Put(buf)
	sample, err := m.encodeRecord(record, buf)
	if err != nil {
		return Prediction{}, err
	}
	var probabilities []float64
	if m.HasProbabilities() {
		probabilities = make([]float64, m.predictor.OutcomeCount())
	}
	value, err := m.predictor.PredictOneInto(probabilities, sample)
	if err != nil {
		return Prediction{}, err
	}
	return m.buildPrediction(sample, value, probabilities, intervalLevel)
}

// PredictRecord is [Model.PredictRecord] with a result for each target. intervalLevel applies to the regressions among them.
func (m *MultiModel[S]) PredictRecord(record any, intervalLevel float64) ([]Prediction, error) {
	sample, err := m.Target(0).encodeRecord(record, new(recordBuffer))
	if err != nil {
		return nil, err
	}
	ctx, serial := context.Background(), m.WithThreads(1)
	x, err := serial.Precompute(ctx, data.Slice[S]{sample})
	if err != nil {
		return nil, err
	}
	isRegression := func(d modelspec.NamedDefinition[S]) bool { return d.Method.Task() == Regression }
	predictions, hasRegression := make([]Prediction, m.Len()), slices.ContainsFunc(m.definition.Targets, isRegression)
	for i, d := range m.definition.Targets {
		level := intervalLevel
		if hasRegression && !isRegression(d) {
			level = 0
		}
		if predictions[i], err = serial.Target(i).predictPrecomputed(ctx, x, level); err != nil {
			return nil, fmt.Errorf("target %q: %w", m.Names()[i], err)
		}
	}
	return predictions, nil
}

func (m *Model[S]) encodeRecord(record any, buf *recordBuffer) (sample S, err error) {
	if m.isProjection() {
		return sample, modelspec.ErrProjection
	} else if m.predictor.Definition.Preparation == nil {
		return sample, errors.New("the model was not fitted to a table, so it has no column names: use PredictOne")
	}
	*any(&sample).(*data.Vector), err = m.predictor.RecordEncoder().Apply(record, &buf.sample)
	return sample, err
}

// predictPrecomputed returns the result for the only sample of x, which comes from [MultiModel.Precompute].
func (m *Model[S]) predictPrecomputed(ctx context.Context, x data.Samples[S], intervalLevel float64) (Prediction, error) {
	predicted, err := m.Predict(ctx, x)
	probabilities := [][]float64{nil}
	if err == nil && m.HasProbabilities() {
		probabilities, err = m.Probabilities(ctx, x)
	}
	if err != nil {
		return Prediction{}, err
	}
	return m.buildPrediction(x.At(0), predicted.Values[0], probabilities[0], intervalLevel)
}

func (m *Model[S]) buildPrediction(sample S, value float64, probabilities []float64, intervalLevel float64) (Prediction, error) {
	labels := modelspec.ListOutcomes(&m.predictor.Definition)
	p := Prediction{Value: value, Label: data.Target{Values: []float64{value}, Names: labels.Names}.Label(0)}
	if probabilities != nil {
		p.Probabilities = make(map[string]float64, len(probabilities))
	}
	for class, probability := range probabilities {
		p.Probabilities[labels.Label(class)] = probability
	}
	if intervalLevel != 0 {
		interval, err := m.IntervalAround(sample, value, intervalLevel)
		if err != nil {
			return Prediction{}, err
		}
		p.Interval = &interval
	}
	return p, nil
}
