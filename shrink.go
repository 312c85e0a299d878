package mercer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/train/centers"
)

// Change is how far one model's results are from another's, on some samples.
type Change struct {
	Rows int `json:"rows"`
	// RMS and Largest are of the differences between the scores, and Spread is the first model's scores' standard deviation.
	RMS     float64 `json:"rms"`
	Largest float64 `json:"largest"`
	Spread  float64 `json:"spread"`
	// Predictions is the number of samples whose class differs. It is 0 in a regression and in kernel PCA.
	Predictions int `json:"predictions"`
}

// Shrink returns a model with at most the given number of m's vectors, which predicts sooner in proportion, and how its
// results differ from m's. Its functions are fitted to m's scores, on m's vectors and on the samples x, which may be nil.
// The change is measured on x, or else on the vectors. Samples like those to be predicted give the closest model.
// A model with fewer vectors has no prediction intervals, since m's don't cover its larger errors. It keeps the
// value of a threshold, but not the recall and precision that m had at that value.
func (m *Model[S]) Shrink(ctx context.Context, vectors int, x data.Samples[S]) (*Model[S], Change, error) {
	d := m.predictor.Definition
	if vectors < 1 || vectors > MaxCenters && vectors < d.Vectors.Len() {
		return nil, Change{}, fmt.Errorf("the number of vectors is %d, but must be from 1 to %d", vectors, MaxCenters)
	} else if kerneltree.IsPrecomputed(d.Kernel) {
		return nil, Change{}, errors.New("a model with a precomputed kernel can't be shrunk, since it lacks the values between its vectors")
	}
	pool := m.pool()
	scaled, err := m.predictor.ValidateAndScale(x, pool)
	if err != nil {
		return nil, Change{}, err
	}
	if vectors < d.Vectors.Len() {
		if d, err = centers.FitReducedSet(ctx, pool, m.predictor, vectors, scaled); err != nil {
			return nil, Change{}, err
		}
		if d.Intervals = nil; d.Threshold != nil {
			d.Threshold = &Threshold{Class: d.Threshold.Class, Value: d.Threshold.Value}
		}
	}
	if scaled.Len() == 0 {
		scaled = m.predictor.Definition.Vectors
	}
	reduced := &Model[S]{inference.NewPredictor(d), m.threads}
	change, err := m.compare(ctx, reduced, scaled)
	if err != nil {
		return nil, Change{}, err
	}
	return reduced, change, nil
}

// compare takes samples that are scaled already.
func (m *Model[S]) compare(ctx context.Context, other *Model[S], x data.Samples[S]) (Change, error) {
	c, width := Change{Rows: x.Len()}, len(m.predictor.Definition.Functions)
	hasClasses := !slices.Contains([]Task{Regression, Projection}, m.predictor.Definition.Method.Task())
	var count, mean, deviations, squares float64
	size := 1 + (1<<20)/max(1, width)
	for lo := 0; lo < x.Len(); lo += size {
		var scores [2][][]float64
		for i, compared := range []*Model[S]{m, other} {
			var err error
			if scores[i], err = compared.predictor.Scores(ctx, data.Span(x, lo, min(lo+size, x.Len())), m.pool()); err != nil {
				return c, err
			}
		}
		for i, before := range scores[0] {
			for f, score := range before {
				difference, step := scores[1][i][f]-score, score-mean
				count, squares, c.Largest = count+1, squares+difference*difference, max(c.Largest, math.Abs(difference))
				mean, deviations = mean+step/count, deviations+step*step*(count-1)/count
			}
			if hasClasses && m.predictor.Decide(before, nil) != other.predictor.Decide(scores[1][i], nil) {
				c.Predictions++
			}
		}
	}
	c.RMS, c.Spread = math.Sqrt(squares/max(1, count)), math.Sqrt(deviations/max(1, count))
	return c, nil
}
