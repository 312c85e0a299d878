// Package shard predicts a range of rows, as a job that can be sent to a worker.
package shard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
)

// Predictor is a model, and what to return beside its predictions: the bounds of an interval, scores, and then probabilities.
type Predictor struct {
	Model               *mercer.Model[data.Vector]
	Scores, Probability bool
	IntervalLevel       float64 // or 0
}

// Result is the predictions for some rows, and the further columns of each if there are any. Kernel PCA has only columns.
type Result struct {
	Predicted data.Target
	Columns   [][]float64
}

// Predict computes the kernel values for scores only once.
func (p Predictor) Predict(ctx context.Context, x data.Samples[data.Vector]) (Result, error) {
	r, err := p.predictWithoutIntervals(ctx, x)
	if err != nil || p.IntervalLevel == 0 {
		return r, err
	} else if r.Columns == nil {
		r.Columns = make([][]float64, r.Predicted.Len())
	}
	for row, prediction := range r.Predicted.Values {
		interval, err := p.Model.IntervalAround(x.At(row), prediction, p.IntervalLevel)
		if err != nil {
			return r, &mercer.RowError{Row: row, Err: err}
		}
		r.Columns[row] = append([]float64{interval.Lower, interval.Upper}, r.Columns[row]...)
	}
	return r, nil
}

func (p Predictor) predictWithoutIntervals(ctx context.Context, x data.Samples[data.Vector]) (r Result, err error) {
	if p.Model.Definition().Method.Task() == mercer.Projection {
		r.Columns, err = p.Model.Transform(ctx, x)
		return r, err
	}
	if !p.Scores {
		if r.Predicted, err = p.Model.Predict(ctx, x); err == nil && p.Probability {
			r.Columns, err = p.Model.Probabilities(ctx, x)
		}
		return r, err
	}
	r.Columns, err = p.Model.Scores(ctx, x)
	r.Predicted = data.Target{Values: make([]float64, len(r.Columns)), Names: p.Model.Definition().Classes.Names}
	for i := 0; i < len(r.Columns) && err == nil; i++ {
		r.Predicted.Values[i], err = p.Model.Decide(r.Columns[i])
		if p.Probability && err == nil {
			var probabilities []float64
			probabilities, err = p.Model.ComputeProbabilities(r.Columns[i])
			r.Columns[i] = slices.Concat(r.Columns[i], probabilities)
		}
	}
	return r, err
}

// Shard is consecutive parts of the rows. Each is predicted by itself, as it would be on one machine.
type Shard struct {
	Rows  samplecodec.Rows
	Parts []int // the number of rows in each
}

// Add appends a part.
func (s *Shard) Add(x data.Samples[data.Vector]) error {
	for i := range x.Len() {
		if err := x.At(i).Check(); err != nil {
			return &mercer.RowError{Row: len(s.Rows.Sizes), Err: err}
		}
		s.Rows.Add(x.At(i))
	}
	s.Parts = append(s.Parts, x.Len())
	return nil
}

// IsFull reports whether a shard has work enough for a task, or rows or results of some megabytes.
func (p Predictor) IsFull(s *Shard) bool {
	const kernelValues, numbers = 1e9, 1 << 19
	d, rows, width := p.Model.Definition(), len(s.Rows.Sizes), 1
	if p.Scores || p.Probability || d.Method.Task() == mercer.Projection {
		width += len(d.Functions) + d.Classes.Len()
	}
	if p.IntervalLevel != 0 {
		width += 2
	}
	return float64(rows)*float64(d.Vectors.Len()) >= kernelValues || max(len(s.Rows.Values)+rows, rows*width, len(s.Parts)) >= numbers
}

// Job is a Shard in a store.
type Job struct {
	// First is the number of its first row among all.
	First int
	Shard codec.Hash
}

// Shared is what a worker's jobs share.
type Shared struct {
	Predictor
	source codec.Source
}

// Run implements exec.Job. It returns a result for each part.
func (j Job) Run(ctx context.Context, env exec.Env, s Shared) ([]Result, error) {
	shard, err := s.source.Get[Shard](ctx, j.Shard)
	if err != nil {
		return nil, err
	}
	x, err := shard.Rows.Vectors()
	if err != nil {
		return nil, err
	}
	starts := []int{0}
	for i, rows := range shard.Parts {
		starts = append(starts, starts[i]+rows)
	}
	results, errs := make([]Result, len(shard.Parts)), make([]error, len(shard.Parts))
	env.Pool.For(len(results), func(i int) {
		results[i], errs[i] = s.Predict(ctx, x[starts[i]:starts[i+1]])
		errs[i] = OffsetRowError(errs[i], j.First+starts[i])
	})
	return results, cmp.Or(errs...)
}

// OffsetRowError adds offset to the row of a RowError.
func OffsetRowError(err error, offset int) error {
	if rowError, ok := errors.AsType[*mercer.RowError](err); ok {
		rowError.Row += offset
	}
	return err
}

// Batch is a list of jobs.
type Batch = exec.Batch[Shared, []Result, Job]

// Kind names the jobs. Their batch shares a SerializedPredictor.
const Kind exec.Kind[Shared, []Result, Job] = "shards"

// SerializedPredictor is the form in which a worker receives a Predictor.
type SerializedPredictor struct {
	Model               codec.Hash // of its file
	Scores, Probability bool
	IntervalLevel       float64 // or 0
}

// Share stores the model for the workers.
func (p Predictor) Share(ctx context.Context, sink codec.Sink) (SerializedPredictor, error) {
	if _, err := samplecodec.Expression(p.Model.Definition().Kernel); err != nil {
		return SerializedPredictor{}, err
	}
	var file bytes.Buffer
	if _, err := p.Model.WriteTo(&file); err != nil {
		return SerializedPredictor{}, err
	}
	h, err := sink(ctx, file.Bytes())
	return SerializedPredictor{h, p.Scores, p.Probability, p.IntervalLevel}, err
}

func init() {
	Kind.Register(func(ctx context.Context, workerEnv exec.WorkerEnv, sent SerializedPredictor, _ []Job) (Shared, error) {
		m, err := workerEnv.Open(sent.Model, func() (*mercer.Model[data.Vector], error) {
			file, err := workerEnv.Source(ctx, sent.Model)
			if err != nil {
				return nil, err
			}
			return mercer.Read(bytes.NewReader(file))
		})
		if err != nil {
			return Shared{}, err
		}
		// Parts are many, so each has a thread of its own.
		return Shared{Predictor{m.WithThreads(1), sent.Scores, sent.Probability, sent.IntervalLevel}, workerEnv.Uncached}, nil
	})
}
