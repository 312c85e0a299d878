package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/kernel"
)

// MultiProblem is samples with several valid targets, and a method for each.
type MultiProblem[S any] struct {
	X       data.Samples[S]
	Y       data.Targets
	Methods []modelspec.Method
	// requested has the methods that were given to [NewMultiProblem].
	requested []modelspec.Method
	// preparation gave X, or is nil.
	preparation *table.Preparation
}

// NewMultiProblem validates the targets. methods has one for each target, or one for all, or none. A nil method is the
// default for its target.
func NewMultiProblem[S any](methods []modelspec.Method, x data.Samples[S], y data.Targets, weights []float64) (*MultiProblem[S], error) {
	if x == nil || x.Len() == 0 {
		return nil, errors.New("there are no rows to fit")
	}
	resolved, err := resolveMethods(methods, y, x.Len(), weights)
	return &MultiProblem[S]{X: x, Y: y, Methods: resolved, requested: methods}, err
}

// SelectMethod returns the method of a target among those given to [NewMultiProblem], or nil.
func SelectMethod(methods []modelspec.Method, target int) modelspec.Method {
	if len(methods) == 0 {
		return nil
	}
	return methods[target%len(methods)]
}

func resolveMethods(methods []modelspec.Method, y data.Targets, rowCount int, weights []float64) ([]modelspec.Method, error) {
	if err := cmp.Or(y.Check(rowCount), samples.CheckRows(rowCount, data.Numbers(make([]float64, rowCount)...), weights)); err != nil {
		return nil, err
	} else if len(methods) > 1 && len(methods) != len(y.Columns) {
		return nil, fmt.Errorf("there are %d targets, but %d methods", len(y.Columns), len(methods))
	}
	resolved := make([]modelspec.Method, len(y.Columns))
	for i, column := range y.Columns {
		known := column.Subset(column.KnownRows())
		if known.Len() == 0 {
			return nil, fmt.Errorf("target %q is missing in every row", y.Names[i])
		}
		resolved[i] = modelspec.ResolveMethod(SelectMethod(methods, i), known)
		filled, _ := maskMissing(column, nil)
		if err := cmp.Or(modelspec.CheckMethod(resolved[i]), samples.CheckRows(rowCount, filled, nil)); err != nil {
			return nil, nameTarget(y.Names[i], err)
		} else if task := resolved[i].Task(); task != modelspec.Classification && task != modelspec.Regression {
			return nil, fmt.Errorf("%s ignores the target, so it can't be fitted to several", resolved[i].Name())
		}
	}
	return resolved, nil
}

// NewMultiTableProblem prepares the columns of d once, for all its targets. It moves d's weights to s.
func NewMultiTableProblem(ctx context.Context, s *dataset.Settings, methods []modelspec.Method, k kernel.Numeric, d *table.Dataset) (*MultiProblem[data.Vector], error) {
	switch {
	case d == nil || d.Table == nil || d.Table.Len() == 0:
		return nil, errors.New("there are no rows to fit")
	case d.Weights != nil && s.Weights != nil:
		return nil, errors.New("both the table and the settings have weights")
	case d.Weights != nil:
		s.Weights = d.Weights
	}
	resolved, err := resolveMethods(methods, d.Targets, d.Table.Len(), s.Weights)
	if err != nil {
		return nil, err
	}
	p := &MultiProblem[data.Vector]{Y: data.Targets{Names: d.Targets.Names}, Methods: resolved, requested: methods}
	for i, column := range d.Targets.Columns {
		converted, err := ConvertTarget(d.SelectTarget(i), resolved[i].Task())
		if err != nil {
			return nil, nameTarget(p.Y.Names[i], err)
		}
		y := data.Target{Values: slices.Clone(column.Values), Names: converted.Y.Names}
		for index, row := range column.KnownRows() {
			y.Values[row] = converted.Y.Values[index]
		}
		p.Y.Columns = append(p.Y.Columns, y)
	}
	p.preparation, p.X, err = PrepareTable(ctx, *d, *s, resolved[0].Task(), k)
	if err == nil && s.Memory > 0 {
		s.Memory = max(1, s.Memory-int64(samples.Bytes(p.X)))
	}
	return p, err
}

// maskMissing gives weight zero to the rows whose target is NaN, and a known value in its place.
func maskMissing(y data.Target, weights []float64) (data.Target, []float64) {
	if !slices.ContainsFunc(y.Values, math.IsNaN) {
		return y, weights
	}
	filled, masked := slices.Clone(y.Values), slices.Clone(weights)
	if weights == nil {
		masked = slices.Repeat([]float64{1}, y.Len())
	}
	// Known values are repeated in turn, so that the target still looks like classes or like a quantity.
	known := y.KnownRows()
	for row, value := range y.Values {
		if math.IsNaN(value) {
			filled[row], masked[row] = y.Values[known[row%len(known)]], 0
		}
	}
	return data.Target{Values: filled, Names: y.Names}, masked
}

// selectTarget returns the settings and the values of one target's fit. A threshold applies to the targets of two
// classes, if there are any, but is not selected for a class of one row.
func (p *MultiProblem[S]) selectTarget(target int, s dataset.Settings) (dataset.Settings, data.Target) {
	y, weights := maskMissing(p.Y.Columns[target], s.Weights)
	if s.Threshold != (modelspec.ThresholdGoal{}) {
		isBinary := func(target int) bool { return len(p.countClassRows(target, s.Weights)) == 2 }
		for other := range p.Methods {
			if isBinary(other) {
				if !isBinary(target) {
					s.Threshold = modelspec.ThresholdGoal{}
				} else if s.Threshold.NeedsScores() && p.HasSingleMinorityRow(target, s.Weights) {
					s.Threshold = modelspec.ThresholdGoal{Positive: s.Threshold.Positive}
				}
				break
			}
		}
	}
	s.Weights = weights
	return s, y
}

// countClassRows returns the number of rows with a positive weight in each class of a target, or nil for a regression.
func (p *MultiProblem[S]) countClassRows(target int, weights []float64) []int {
	counts := map[float64]int{}
	for row, value := range p.Y.Columns[target].Values {
		if p.Methods[target].Task() == modelspec.Classification && !math.IsNaN(value) && samples.RowWeight(weights, row) > 0 {
			counts[value]++
		}
	}
	return slices.Collect(maps.Values(counts))
}

// HasSingleMinorityRow reports whether a target has two classes, one with a single row, and so can't be cross-validated.
func (p *MultiProblem[S]) HasSingleMinorityRow(target int, weights []float64) bool {
	counts := p.countClassRows(target, weights)
	return len(counts) == 2 && slices.Min(counts) == 1
}

// TargetFitter fits one target, whose missing rows have weight zero in s.
type TargetFitter[S any] func(target int, s dataset.Settings, y data.Target) (*modelspec.Definition[S], error)

// CheckEach calls check for each target that needs a fit, so that a later target's error precedes the earlier ones' work.
func (p *MultiProblem[S]) CheckEach(s dataset.Settings, check func(target int, s dataset.Settings, y data.Target) error) error {
	for target, name := range p.Y.Names {
		if own, y := p.selectTarget(target, s); len(p.countClassRows(target, own.Weights)) != 1 {
			if err := check(target, own, y); err != nil {
				return nameTarget(name, err)
			}
		}
	}
	return nil
}

// checkClassSettings returns an error unless the threshold, the positive class and the class weights suit a target.
func (p *MultiProblem[S]) checkClassSettings(target int, s dataset.Settings, y data.Target) error {
	method := p.Methods[target]
	_, thresholdError := threshold.NewSelector(s.Threshold, method.Task(), y, s.Weights)
	_, classError := threshold.SelectPositiveClass(s.Threshold.Positive, method.Task(), y, s.Weights)
	if err := cmp.Or(thresholdError, classError); err != nil {
		return err
	}
	weights := modelspec.HyperparametersOf(method).ClassWeights.ByLabel
	if len(weights) == 0 {
		return nil
	}
	classes, _ := samples.SumClassWeights(y, s.Weights)
	for _, label := range slices.Sorted(maps.Keys(weights)) {
		if _, err := modelspec.FindWeightedClass(classes, label); err != nil {
			return err
		}
	}
	return nil
}

// FitEach calls fit for each target in turn, and joins the results. A class target that has the same class in every row,
// as a label that never occurs does, gets a constant model with the kernel k, unless all are such.
func (p *MultiProblem[S]) FitEach(s dataset.Settings, k kernel.Kernel[S], fit TargetFitter[S]) (*modelspec.MultiDefinition[S], error) {
	input, err := modelspec.MeasureInput(p.X)
	if err := cmp.Or(err, p.CheckEach(s, p.checkClassSettings)); err != nil {
		return nil, err
	}
	var builder modelspec.MultiBuilder[S]
	var convergenceError error
	constantCount := 0
	for target, name := range p.Y.Names {
		own, y := p.selectTarget(target, s)
		if s.Progress != nil {
			own.Progress = func(r progress.Report) {
				r.Fraction = (float64(target) + r.Fraction) / float64(len(p.Methods))
				s.Progress(r)
			}
		}
		d := p.fitConstant(target, y, own.Weights, k)
		if d != nil && constantCount+1 < len(p.Methods) {
			d.Input, d.Scaling, constantCount = input, s.Scaling, constantCount+1
		} else if d, err = fit(target, own, y); d == nil {
			return nil, nameTarget(name, err)
		} else if err != nil {
			convergenceError = cmp.Or(convergenceError, nameTarget(name, err))
		}
		if p.preparation != nil {
			d.Preparation = p.preparation.SelectTarget(name, y.Names)
		}
		if err := builder.Add(name, *d); err != nil {
			return nil, err
		}
	}
	definition, err := builder.Build()
	return definition, cmp.Or(err, convergenceError)
}

// fitConstant returns a model without functions if the target is of classes and has only one. Otherwise it returns nil.
func (p *MultiProblem[S]) fitConstant(target int, y data.Target, weights []float64, k kernel.Kernel[S]) *modelspec.Definition[S] {
	if len(p.countClassRows(target, weights)) != 1 {
		return nil
	}
	first := max(0, slices.IndexFunc(weights, func(weight float64) bool { return weight > 0 }))
	class := data.Numbers(y.Values[first])
	if y.Names != nil {
		class = data.Labels(y.Label(first))
	}
	return &modelspec.Definition[S]{Method: modelspec.ResolveMethod(nil, class), Kernel: kernel.Resolve(k, data.Span(p.X, 0, 1), nil), Classes: class,
		Vectors: data.Slice[S]{}, Calibration: new(modelspec.Calibration), Summary: modelspec.Summary{Rows: y.Len(), Converged: true}}
}
