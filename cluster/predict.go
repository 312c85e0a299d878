package cluster

import (
	"context"
	"iter"
	"math"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// Columns selects what [Client.Predict] returns beside the predictions.
type Columns int

// The additional columns are none, or those of the [mercer.Model] method of the same name. Scores|Probabilities
// gives both, in that order.
const (
	NoColumns Columns = iota
	Scores
	Probabilities
)

// Prediction holds the results for one part of the rows.
type Prediction struct {
	Predicted data.Target
	// Columns has a row for each sample, or is nil.
	Columns [][]float64
}

// Predict yields a prediction for each part of some rows, in order. The parts are stored as they arrive, so they need not
// all fit in memory. One worker predicts each, so keep them to some thousands of rows. A [mercer.RowError] counts the
// rows of all parts.
func (c *Client) Predict(ctx context.Context, m *mercer.Model[data.Vector], columns Columns, parts iter.Seq2[data.Samples[data.Vector], error]) iter.Seq2[Prediction, error] {
	return c.PredictIntervals(ctx, m, 0, columns, parts)
}

// PredictIntervals is [Client.Predict] with two more columns before the others, unless level is 0: the bounds that
// [mercer.Model.Intervals] gives.
func (c *Client) PredictIntervals(ctx context.Context, m *mercer.Model[data.Vector], level float64, columns Columns, parts iter.Seq2[data.Samples[data.Vector], error]) iter.Seq2[Prediction, error] {
	return func(yield func(Prediction, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		running := c.startBatch(ctx, shard.Batch{})
		defer func() {
			cancel()
			for range running {
				continue // The workflow has been terminated once the channel is closed.
			}
		}()
		// The workers predict one batch while the next is read.
		yieldPending := func() bool {
			for p := range running {
				if !yield(Prediction(p.Result), p.err) || p.err != nil {
					return false
				}
			}
			return true
		}
		for batch, err := range c.buildBatches(ctx, shard.Predictor{Model: m, Scores: columns&Scores != 0, Probability: columns&Probabilities != 0, IntervalLevel: level}, parts) {
			if !yieldPending() {
				return
			} else if err != nil {
				yield(Prediction{}, err)
				return
			}
			running = c.startBatch(ctx, batch)
		}
		yieldPending()
	}
}

type resultOrError struct {
	shard.Result
	err error
}

// startBatch runs a batch. The channel receives its results, and then its error if it has one.
func (c *Client) startBatch(ctx context.Context, batch shard.Batch) <-chan resultOrError {
	results := make(chan resultOrError)
	go func() {
		defer close(results)
		batch.OnResult = func(_ int, parts []shard.Result) {
			for _, part := range parts {
				results <- resultOrError{Result: part}
			}
		}
		if _, err := batch.Run(ctx, exec.Env{Executor: exec.Distributed{Remote: c.remote}}); err != nil {
			results <- resultOrError{err: err}
		}
	}()
	return results
}

// buildBatches stores the parts in shards. The first batches are short, so that the workers start soon.
func (c *Client) buildBatches(ctx context.Context, p shard.Predictor, parts iter.Seq2[data.Samples[data.Vector], error]) iter.Seq2[shard.Batch, error] {
	return func(yield func(shard.Batch, error) bool) {
		sent, err := p.Share(ctx, c.remote.Put)
		batch := shard.Batch{Remote: &exec.RemoteSpec[shard.Shared, []shard.Result, shard.Job]{Kind: shard.Kind, KernelValues: math.Inf(1),
			Share: func(context.Context, codec.Sink, *exec.RunOptions) (any, error) { return sent, nil }}}
		if err != nil {
			yield(batch, err)
			return
		}
		var pending shard.Shard
		storedRows, batchSize := 0, 32
		storeShard := func() error {
			h, err := codec.Sink(c.remote.Put).Put(ctx, pending)
			batch.Jobs = append(batch.Jobs, shard.Job{First: storedRows, Shard: h})
			storedRows, pending = storedRows+len(pending.Rows.Sizes), shard.Shard{}
			return err
		}
		for x, err := range parts {
			if err == nil {
				err = shard.OffsetRowError(pending.Add(x), storedRows)
			}
			if err == nil && p.IsFull(&pending) {
				err = storeShard()
			}
			if err != nil || len(batch.Jobs) == batchSize {
				if !yield(batch, err) || err != nil {
					return
				}
				batch.Jobs, batchSize = nil, min(4*batchSize, exec.MaxTasks)
			}
		}
		if pending.Parts != nil {
			err = storeShard()
		}
		yield(batch, err)
	}
}
