package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
)

// evaluateFile reads the file in batches, so its length is not limited by memory.
func (a *app) evaluateFile(ctx context.Context, m *model, in *inputFlags, path string) (*evaluation, error) {
	file, err := a.openForModel(ctx, m, in, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkTargetKnown(m, in, file); err != nil {
		return nil, err
	}
	e, skippedCount := newEvaluation(m, 1), 0
	for d, err := range a.readLabeledBatches(ctx, m, in, file) {
		if err != nil {
			return nil, err
		} else if err := e.addRows(ctx, d); err != nil {
			return nil, err
		} else if d.table != nil {
			skippedCount += d.table.Skipped
		}
	}
	a.noteSkippedRows(file.Name(), skippedCount)
	if err := e.computeScores(ctx); err != nil {
		return nil, (&dataset{name: file.Name()}).locateError(err)
	}
	if e.usesOutlierFlags {
		a.notef("%s: took the label 1 (or true) for an outlier, and 0 for an inlier", file.Name())
	}
	if e.unknownLabelCount > 0 {
		a.notef("%s: %s with a label that is not one of the model's classes, such as %q", file.Name(), count(e.unknownLabelCount, "row"), e.unknownLabel)
	}
	return e, nil
}

// readLabeledBatches yields the rows that have a target, as the samples of a model. Stop at the first error.
func (a *app) readLabeledBatches(ctx context.Context, m *model, in *inputFlags, file *source.Source) iter.Seq2[*dataset, error] {
	return func(yield func(*dataset, error) bool) {
		if m.Definition().Preparation == nil || file.Format() == source.LIBSVM {
			batches(ctx, m, in, file, true)(func(batch data.Batch, err error) bool {
				return yield(&dataset{name: file.Name(), Batch: batch}, err)
			})
			return
		}
		for t, err := range file.Tables(ctx, in.roles) {
			var assigned *table.Dataset
			var d *dataset
			if err == nil {
				assigned, err = t.Assign(in.roles)
			}
			if err == nil {
				d, err = a.prepareLabeled(ctx, m, file.Name(), assigned)
			}
			if !yield(d, err) {
				return
			}
		}
	}
}

// checkTargetKnown returns an error if the file is a table, and neither the model nor the flags name its target.
func checkTargetKnown(m *model, in *inputFlags, file *source.Source) error {
	if file.Format() != source.LIBSVM && in.roles.Target == "" && !hasStoredTarget(m) {
		return fmt.Errorf("the model doesn't know which column of %s is the target: say which with --target", file.Name())
	}
	return nil
}

// prepareLabeled returns the rows that have a target, as the samples of a model that has a preparation.
func (a *app) prepareLabeled(ctx context.Context, m *model, name string, assigned *table.Dataset) (_ *dataset, err error) {
	p := m.Definition().Preparation
	if hasStoredTarget(m) {
		if assigned, err = p.Assign(assigned.Table); err != nil {
			return nil, err
		}
	}
	d := tableDataset(name, assigned)
	d.X, err = p.Apply(ctx, assigned.Table, a.threads)
	return d, err
}

func (a *app) noteSkippedRows(name string, rowCount int) {
	if rowCount > 0 {
		a.notef("%s: left out %s without a target", name, count(rowCount, "row"))
	}
}
