package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/outofcore"
	"github.com/mercer-ml/mercer/kernel"
)

// FitStream is [Fit] on centers, for rows that may not fit in memory.
func FitStream(ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Numeric, stream *outofcore.Stream) (*modelspec.Definition[data.Vector], error) {
	x, weights, rowIndices := stream.Subsample()
	switch {
	case s.Centers == 0:
		return nil, errors.New("a fit to a stream needs a number of centers")
	case s.Weights != nil:
		return nil, errors.New("a stream has its own weights")
	case s.Threshold.NeedsScores(), s.Times != nil:
		return nil, errors.New("a fit to a stream can't hold out folds of its rows, so it takes no times, and only a fixed threshold")
	case stream.IsSpilled() && kerneltree.IsPrecomputed(k):
		return nil, errors.New("a precomputed kernel's rows must fit in memory")
	case stream.IsSpilled() && len(x) < min(s.Centers, stream.Len()):
		return nil, fmt.Errorf("the memory limit has room for a sample of only %d rows, which is too few for %d centers", len(x), s.Centers)
	}
	if s.Weights = weights; s.Memory > 0 {
		s.Memory = max(1, s.Memory-int64(samples.Bytes(x)+200*len(x)))
	}
	y := stream.Target()
	task := modelspec.ResolveMethod(method, y).Task()
	if stream.Preparation != nil && !stream.IsSpilled() && task == modelspec.Classification {
		if err := checkClassSizes(y); err != nil {
			return nil, err
		}
	}
	d, err := fitStreamSample(ctx, env, s, modelspec.ResolveMethod(method, y), k, stream, x, y)
	if rowError, ok := errors.AsType[*data.RowError](err); ok {
		rowError.Row = rowIndices[rowError.Row]
	}
	if d != nil {
		d.Preparation, d.Summary.Rows = extrapolateDates(stream.Preparation, task, k), stream.Len()
		for i, row := range d.Rows {
			d.Rows[i] = rowIndices[row]
		}
	}
	return d, err
}

// fitStreamSample fits all the rows of a stream whose subsample is x and y. The definition's rows, and those of an error,
// are indices into x. Intervals are calibrated on the subsample.
func fitStreamSample(ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Numeric, stream *outofcore.Stream, x data.Samples[data.Vector], y data.Target) (*modelspec.Definition[data.Vector], error) {
	task := method.Task()
	p, err := prepare(ctx, env, WithoutOutOfFold(s, task), method, k, x, y)
	if err != nil {
		return nil, err
	}
	hasIntervals := needsIntervals(s, task) && len(p.Dataset.Y) > 1
	var o *OutOfFold
	if hasIntervals && !hasAmpleRows(stream.Len(), x.Len(), s.Centers) {
		folds, err := assignFolds(s, task, x, y)
		if err != nil {
			return nil, err
		}
		if o, err = predictFolds(ctx, env, s, method, k, reuseSamples(x), y, folds); err != nil {
			return nil, err
		}
		if p, err = prepare(ctx, env, selectFitSettings(s, task, folds, folds.Count()), method, k, x, y); err != nil {
			return nil, err
		}
	}
	stream.Attach(p.Dataset)
	d, fitError := p.fitWithCheckpoint(ctx, s.Checkpoint, stream)
	if d == nil || !hasIntervals {
		return d, fitError
	}
	if o == nil {
		if o, err = predictNonCenters(ctx, p.Dataset.Env, d, x, y, s.Weights); err != nil {
			return nil, err
		}
	}
	return d, cmp.Or(ApplyOutOfFold(s, d, x, y, o), fitError)
}
