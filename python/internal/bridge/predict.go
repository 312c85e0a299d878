package bridge

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/report"
)

type samples = data.Samples[data.Vector]

// isShort reports whether the request is a prediction that takes about as long as waking another thread would.
func (r *request) isShort() bool {
	const maxProducts = 1 << 21
	stored := findModel(r.Model)
	if r.Operation != "predict" || r.Matrix == nil || stored == nil || stored.single == nil {
		return false
	}
	vectorCount := stored.single.Definition().Vectors.Len()
	return float64(r.Matrix.Shape[0])*float64(r.Matrix.Shape[1])*float64(vectorCount+1) <= maxProducts
}

// withInput calls use with the samples of the request, which m prepares if they are a frame.
func (j *job) withInput(ctx context.Context, m *model, use func(samples) error) error {
	if j.Frame == nil {
		return j.Matrix.withSamples(j.newPool(), func(x *sampleMatrix) error { return use(x) })
	}
	t, err := j.Frame.buildTable(ctx)
	if err != nil {
		return err
	}
	x, err := m.Definition().Preparation.Apply(ctx, t, j.getThreadCount())
	if err != nil {
		return err
	}
	return use(x)
}

// predict returns the array "result" or, for a model of several targets, an array with the name of each.
func (j *job) predict(ctx context.Context) error {
	m := j.getModel()
	switch j.Voting {
	case "earliest_class":
		m = m.WithVoting(mercer.EarliestClass)
	case "largest_margin":
		m = m.WithVoting(mercer.LargestMargin)
	}
	return j.withInput(ctx, m, func(x samples) error {
		if multi := findModel(j.Model).multi; multi != nil {
			y, err := multi.WithThreads(j.getThreadCount()).Predict(ctx, x)
			for i, column := range y.Columns {
				j.addPredictions(y.Names[i], multi.Target(i), column)
			}
			return err
		}
		if j.Output == "predictions" {
			y, err := predictSamples(ctx, m, x)
			if err == nil {
				j.addPredictions("result", m, y)
			}
			return err
		}
		rows, err := j.computeRows(ctx, m, x)
		if err == nil {
			addRows(&j.reply, "result", rows, len(rows), len(rows[0]))
		}
		return err
	})
}

// predictSamples uses the layout for one sample where there is only one, which is several times as fast.
func predictSamples(ctx context.Context, m *model, x samples) (data.Target, error) {
	if x.Len() != 1 {
		return m.Predict(ctx, x)
	}
	value, err := m.PredictOne(x.At(0))
	return data.Numbers(value), err
}

// addPredictions adds the values of y to the reply or, if m is a classifier, the indices of their classes.
func (j *job) addPredictions(name string, m *model, y data.Target) {
	classes := m.Definition().Classes.Values
	if len(classes) == 0 {
		addVector(&j.reply, name, y.Values)
		return
	}
	indices := make([]int, y.Len())
	for row, value := range y.Values {
		indices[row], _ = slices.BinarySearch(classes, value)
	}
	addVector(&j.reply, name, indices)
}

func (j *job) computeRows(ctx context.Context, m *model, x samples) ([][]float64, error) {
	switch j.Output {
	case "scores":
		return m.Scores(ctx, x)
	case "class_scores":
		return m.ClassScores(ctx, x)
	case "probabilities":
		return m.Probabilities(ctx, x)
	case "intervals":
		intervals, err := m.Intervals(ctx, x, j.Level)
		rows := make([][]float64, len(intervals))
		for row, interval := range intervals {
			rows[row] = []float64{interval.Lower, interval.Upper}
		}
		return rows, err
	default:
		return nil, fmt.Errorf("unknown output %q", j.Output)
	}
}

// writeReport returns the array "content", which is the HTML page in UTF-8.
func (j *job) writeReport(ctx context.Context) error {
	m := j.getModel()
	return j.withInput(ctx, m, func(x samples) error {
		var page bytes.Buffer
		err := report.Write(ctx, &page, m, x, j.Target.convert(), report.Options{Title: j.Title, Weights: j.Weights.viewFloats(), Seed: j.Seed})
		addVector(&j.reply, "content", page.Bytes())
		return err
	})
}
