package tune

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// FitMulti is [Settings.Fit] for several targets, with methods as in [mercer.Settings.FitMulti]. Each target has a search
// of its own, and an equal share of what is left of Timeout. Those that end with the same kernel share its values. A
// target of two classes, one of which has a single row, can't be cross-validated: it gets the defaults and no Search.
// Checkpoint and Predictions must be zero.
func (s Settings) FitMulti[S any](ctx context.Context, methods []mercer.Method, k kernel.Kernel[S], x data.Samples[S], y data.Targets) (*mercer.MultiModel[S], error) {
	p, err := train.NewMultiProblem(s.applyTask(methods), x, y, s.Weights)
	if err != nil {
		return nil, err
	}
	return s.searchEach(ctx, p, k, false, func(s Settings, target int, y data.Target) (*mercer.Model[S], error) {
		return s.Fit(ctx, train.SelectMethod(methods, target), k, x, y)
	})
}

// FitMultiTable is [Settings.FitMulti] for the targets of a table.
func (s Settings) FitMultiTable(ctx context.Context, methods []mercer.Method, k kernel.Numeric, d *table.Dataset) (*mercer.MultiModel[data.Vector], error) {
	p, err := s.newMultiTableProblem(ctx, methods, k, d)
	if err != nil {
		return nil, err
	}
	return s.searchEach(ctx, p, k, false, func(s Settings, target int, y data.Target) (*mercer.Model[data.Vector], error) {
		if single := selectCompleteTarget(d, target, y); single != nil {
			return s.FitTable(ctx, train.SelectMethod(methods, target), k, single)
		}
		return s.Fit(ctx, train.SelectMethod(methods, target), k, p.X, y)
	})
}

// FitAutoMulti is [Settings.FitAuto] for each of several targets, as in [Settings.FitMulti].
func (s Settings) FitAutoMulti(ctx context.Context, x data.Samples[data.Vector], y data.Targets) (*mercer.MultiModel[data.Vector], error) {
	p, err := train.NewMultiProblem(s.applyTask(nil), x, y, s.Weights)
	if err != nil {
		return nil, err
	}
	return s.searchEach(ctx, p, kernel.Numeric(kernel.RBF{}), true, func(s Settings, _ int, y data.Target) (*mercer.Model[data.Vector], error) {
		return s.FitAuto(ctx, x, y)
	})
}

// FitAutoMultiTable is [Settings.FitAutoMulti] for the targets of a table.
func (s Settings) FitAutoMultiTable(ctx context.Context, d *table.Dataset) (*mercer.MultiModel[data.Vector], error) {
	p, err := s.newMultiTableProblem(ctx, nil, kernel.RBF{}, d)
	if err != nil {
		return nil, err
	}
	return s.searchEach(ctx, p, kernel.Numeric(kernel.RBF{}), true, func(s Settings, target int, y data.Target) (*mercer.Model[data.Vector], error) {
		if single := selectCompleteTarget(d, target, y); single != nil {
			return s.FitAutoTable(ctx, single)
		}
		return s.FitAuto(ctx, p.X, y)
	})
}

// applyTask replaces each nil method by the default of s.Task, if that is set.
func (s Settings) applyTask(methods []mercer.Method) []mercer.Method {
	if s.Task == nil {
		return methods
	}
	resolved := make([]mercer.Method, max(1, len(methods)))
	for i := range resolved {
		resolved[i] = s.resolveMethod(train.SelectMethod(methods, i), data.Target{})
	}
	return resolved
}

// newMultiTableProblem moves a table's weights and groups to the settings.
func (s *Settings) newMultiTableProblem(ctx context.Context, methods []mercer.Method, k kernel.Numeric, d *table.Dataset) (*train.MultiProblem[data.Vector], error) {
	p, err := train.NewMultiTableProblem(ctx, (*dataset.Settings)(&s.Settings), s.applyTask(methods), k, d)
	if err != nil || d.Groups == nil {
		return p, err
	} else if s.Groups != nil {
		return nil, errors.New("both the table and the settings have groups")
	}
	s.Groups = d.Groups
	return p, nil
}

// selectCompleteTarget returns the table of one target, whose converted values are y, without weights and groups. It
// returns nil if the target is missing in some rows, since the others alone would give another preparation.
func selectCompleteTarget(d *table.Dataset, target int, y data.Target) *table.Dataset {
	single := d.SelectTarget(target)
	if single.Table.Len() < d.Table.Len() {
		return nil
	}
	single.Y, single.Weights, single.Groups = y, nil, nil
	return single
}

// targetSearch tunes and fits one target.
type targetSearch[S any] func(s Settings, target int, y data.Target) (*mercer.Model[S], error)

// searchEach gives probabilities to a target that can't be searched if isAutomatic is set, as all the others get them.
func (s Settings) searchEach[S any](ctx context.Context, p *train.MultiProblem[S], k kernel.Kernel[S], isAutomatic bool, search targetSearch[S]) (*mercer.MultiModel[S], error) {
	switch err := cmp.Or(kernel.Validate(k), s.checkTask()); {
	case err != nil:
		return nil, err
	case s.Checkpoint != "":
		return nil, errors.New("a checkpoint holds the search of one target: tune each target by itself, or without one")
	case s.Predictions != nil:
		return nil, errors.New("out-of-fold predictions are of one target: tune each target by itself to get them")
	}
	if err := p.CheckEach(dataset.Settings(s.Settings), func(target int, fitSettings dataset.Settings, y data.Target) error {
		own := s
		own.Settings = mercer.Settings(fitSettings)
		if _, _, err := own.resolveThreshold(p.Methods[target].Task(), y); err != nil {
			return err
		}
		_, err := own.selectScoring(p.Methods[target], y, nil, nil)
		return err
	}); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(s.Timeout)
	joined, fitError := p.FitEach(dataset.Settings(s.Settings), k, func(target int, fitSettings dataset.Settings, y data.Target) (*mercer.Definition[S], error) {
		own := s
		if own.Settings = mercer.Settings(fitSettings); s.Timeout > 0 {
			own.Timeout = max(1, time.Until(deadline)/time.Duration(len(p.Methods)-target))
		}
		var model *mercer.Model[S]
		var err error
		if p.HasSingleMinorityRow(target, own.Weights) {
			own.Probability = own.Probability || isAutomatic || own.Metric == metric.LogLoss
			model, err = own.Settings.Fit(ctx, p.Methods[target], k, p.X, y)
		} else {
			model, err = search(own, target, y)
		}
		if model == nil {
			return nil, err
		}
		return new(model.Definition()), err
	})
	if joined == nil {
		return nil, fitError
	}
	models := make([]*mercer.Model[S], len(joined.Targets))
	for i, target := range joined.Targets {
		var err error
		if models[i], err = mercer.NewModel(target.Definition); err != nil {
			return nil, err
		}
	}
	model, err := mercer.NewMultiModel(joined.Names(), models)
	return model, errors.Join(err, fitError)
}
