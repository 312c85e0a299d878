package tune

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// rowSource is samples, or a table that is not yet prepared. A fold holds rows out by giving them weight zero, so they
// keep their indices, which errors and precomputed kernels refer to.
type rowSource[S any] interface {
	target() data.Target
	replaceTarget(y data.Target) rowSource[S]
	// samples returns one for every row. Any preparation is learned from the rows that have weight.
	samples(ctx context.Context, s dataset.Settings) (data.Samples[S], error)
	fit(ctx context.Context, env exec.Env, s dataset.Settings, method mercer.Method, k kernel.Kernel[S]) (*mercer.Definition[S], error)
}

type sampleSource[S any] struct {
	x data.Samples[S]
	y data.Target
}

func (r sampleSource[S]) target() data.Target { return r.y }

func (r sampleSource[S]) replaceTarget(y data.Target) rowSource[S] { return sampleSource[S]{r.x, y} }

func (r sampleSource[S]) samples(context.Context, dataset.Settings) (data.Samples[S], error) {
	return r.x, nil
}

func (r sampleSource[S]) fit(ctx context.Context, env exec.Env, s dataset.Settings, method mercer.Method, k kernel.Kernel[S]) (*mercer.Definition[S], error) {
	return train.Fit(ctx, env, s, method, k, r.x, r.y)
}

// tableSource has no weights of its own.
type tableSource struct {
	rows   table.Dataset
	task   mercer.Task
	kernel kernel.Numeric
}

// resolveMethod dereferences a method, and replaces nil by the default for s.Task, or else for the target y.
func (s Settings) resolveMethod(method mercer.Method, y data.Target) mercer.Method {
	if modelspec.Dereference(method) == nil && s.Task != nil && s.checkTask() == nil {
		return modelspec.DefaultMethod(*s.Task)
	}
	return modelspec.ResolveMethod(method, y)
}

func (s Settings) checkTask() error {
	if s.Task != nil && *s.Task != mercer.Classification && *s.Task != mercer.Regression {
		return fmt.Errorf("Settings.Task is %d, but must be Classification or Regression", *s.Task)
	}
	return nil
}

// newTableSource moves a table's weights and groups to the settings.
func (s *Settings) newTableSource(method mercer.Method, k kernel.Numeric, d *table.Dataset) (rowSource[data.Vector], error) {
	switch {
	case d == nil || d.Table == nil || d.Table.Len() == 0:
		return nil, errors.New("there are no rows to fit")
	case d.Y.Len() == 0:
		return nil, errors.New("the table has no target column")
	case d.Weights != nil && s.Weights != nil, d.Groups != nil && s.Groups != nil:
		return nil, errors.New("both the table and the settings have weights, or groups")
	case s.Weights != nil && len(s.Weights) != d.Table.Len():
		return nil, fmt.Errorf("there are %d rows, but %d weights", d.Table.Len(), len(s.Weights))
	}
	task := s.resolveMethod(method, d.Y).Task()
	d, err := train.ConvertTarget(d, task)
	if err != nil {
		return nil, err
	}
	r := tableSource{*d, task, k}
	if d.Weights != nil {
		s.Weights, r.rows.Weights = d.Weights, nil
	}
	if d.Groups != nil {
		s.Groups = d.Groups
	}
	return r, nil
}

func (r tableSource) target() data.Target { return r.rows.Y }

func (r tableSource) replaceTarget(y data.Target) rowSource[data.Vector] {
	r.rows.Y = y
	return r
}

func (r tableSource) samples(ctx context.Context, s dataset.Settings) (data.Samples[data.Vector], error) {
	_, x, err := train.PrepareTable(ctx, r.rows, s, r.task, r.kernel)
	return x, err
}

func (r tableSource) fit(ctx context.Context, env exec.Env, s dataset.Settings, method mercer.Method, k kernel.Numeric) (*mercer.Definition[data.Vector], error) {
	return train.FitTable(ctx, env, s, method, k, &r.rows)
}
