package outofcore

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// ReadTable is [Read] for the batches of a table, which it passes over up to three times.
func ReadTable(ctx context.Context, s dataset.Settings, batches iter.Seq2[*table.Table, error], roles table.Roles) (*Stream, error) {
	if roles.Target == "" {
		return nil, errors.New("the table has no target column")
	}
	return newStream(ctx, s, func(stream *Stream) (err error) {
		const maxSampleBytes = 64 << 20
		sampleBytes := min(getMemoryBudget(s)/sampleMemoryDivisor, maxSampleBytes)
		if stream.Preparation, err = (table.Learner{Threads: s.Threads}).LearnBatches(ctx, batches, roles, s.Seed, sampleBytes); err != nil {
			return err
		}
		for i, name := range stream.Preparation.Labels {
			stream.labels[name] = float64(i)
		}
		for batch, err := range batches {
			if err := cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			d, err := stream.Preparation.Assign(batch)
			if err != nil {
				return err
			}
			x, err := stream.Preparation.Apply(ctx, d.Table, s.Threads)
			if err != nil {
				return err
			}
			stream.skipped += d.Skipped
			if err := stream.add(x, d.Y, d.Weights); err != nil {
				return err
			}
			if len(stream.labels) > len(stream.Preparation.Labels) { // Later spellings of a rare class must match it.
				stream.Preparation.Labels = stream.sortedLabels()
			}
		}
		return nil
	})
}
