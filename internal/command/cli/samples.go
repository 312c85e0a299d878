package cli

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// openForModel opens a data file for a model.
func (a *app) openForModel(ctx context.Context, m *model, in *inputFlags, path string) (*source.Source, error) {
	if in.roles.Target != "" && hasStoredTarget(m) {
		return nil, errors.New("the model remembers its target, so leave out --target")
	}
	return a.open(ctx, in, path, m.Definition().Preparation)
}

func hasStoredTarget(m *model) bool { return hasTargetColumn(m.Definition().Preparation) }

func hasTargetColumn(p *table.Preparation) bool {
	return p != nil && slices.ContainsFunc(p.Columns, func(c table.Column) bool { return c.Use == table.Target })
}

// batches yields a file's rows as the samples of a model. Unless it is labeled, every row gives one.
func batches(ctx context.Context, m *model, in *inputFlags, file *source.Source, labeled bool) iter.Seq2[data.Batch, error] {
	d := m.Definition()
	if _, precomputed := d.Kernel.(kernel.Precomputed); precomputed || d.Preparation != nil || file.Format() == source.LIBSVM {
		return file.Batches(ctx, d.Preparation, labeled)
	}
	first, last := modelspec.FeatureRange(&d)
	last = max(last, d.Input.Features)
	if labeled {
		return file.Numbered(ctx, first, last, table.Roles{Target: in.roles.Target})
	}
	return file.Numbered(ctx, first, last, table.Roles{Drop: []string{in.roles.Target}})
}

// loadForModel reads a file as the samples of a model. Unless it is labeled, rows need no target.
func (a *app) loadForModel(ctx context.Context, m *model, in *inputFlags, path string, labeled bool) (*dataset, error) {
	file, err := a.openForModel(ctx, m, in, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p, isTable := m.Definition().Preparation, file.Format() != source.LIBSVM
	if err := checkTargetKnown(m, in, file); labeled && err != nil {
		return nil, err
	}
	switch {
	case !isTable && p == nil:
		return loadSamples(ctx, file, labeled)
	case !isTable || !labeled || p == nil:
		all, err := joinSamples(batches(ctx, m, in, file, labeled))
		return newDataset(file, all, err)
	}
	all, err := file.Dataset(ctx, in.roles)
	if err != nil {
		return nil, err
	}
	d, err := a.prepareLabeled(ctx, m, file.Name(), all)
	if err != nil {
		return nil, err
	}
	return a.validateDataset(d)
}
