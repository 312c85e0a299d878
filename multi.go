package mercer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/fileio/output"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelfile"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// MultiModel predicts several targets, or several labels for a sample. It has a [Model] for each. Those whose kernel and
// scaling are equal store each vector once, and compute each kernel value once. It is immutable, and safe for concurrent use.
type MultiModel[S any] struct {
	definition *modelspec.MultiDefinition[S]
	predictor  *inference.MultiPredictor[S]
	threads    int
}

// ErrSeveralTargets is wrapped by the error of giving [Load] or [Read] the file of a [MultiModel].
var ErrSeveralTargets = modelfile.ErrSeveralTargets

// FitMulti is [Settings.Fit] for several targets. methods has one for each target, or one for all, and nil stands for
// [MethodFor] each target. The targets share the scaling and the kernel, unless LearnWeights is set. Exact fits of [Ridge], and of
// [Logistic] to two classes, are solved together.
func (s Settings) FitMulti[S any](ctx context.Context, methods []Method, k kernel.Kernel[S], x data.Samples[S], y data.Targets) (*MultiModel[S], error) {
	p, err := train.NewMultiProblem(methods, x, y, s.Weights)
	if err != nil {
		return nil, err
	}
	return wrapMultiDefinition(train.FitMulti(ctx, exec.EnvFrom(ctx), dataset.Settings(s), k, p))
}

// FitMultiTable is [Settings.FitMulti] for the [table.Dataset.Targets] of a table, as [Settings.FitTable] is for one.
func (s Settings) FitMultiTable(ctx context.Context, methods []Method, k kernel.Numeric, d *table.Dataset) (*MultiModel[data.Vector], error) {
	settings := dataset.Settings(s)
	p, err := train.NewMultiTableProblem(ctx, &settings, methods, k, d)
	if err != nil {
		return nil, err
	}
	return wrapMultiDefinition(train.FitMulti(ctx, exec.EnvFrom(ctx), settings, k, p))
}

// NewMultiModel joins models that take the same input, under a distinct name for each.
func NewMultiModel[S any](names []string, models []*Model[S]) (*MultiModel[S], error) {
	if len(names) != len(models) {
		return nil, fmt.Errorf("there are %d models, but %d names", len(models), len(names))
	}
	var builder modelspec.MultiBuilder[S]
	for i, model := range models {
		if model == nil {
			return nil, fmt.Errorf("the model of target %q is nil", names[i])
		} else if err := builder.Add(names[i], model.Definition()); err != nil {
			return nil, err
		}
	}
	return wrapMultiDefinition(builder.Build())
}

// wrapMultiDefinition returns the model of a valid definition, or nil for nil, and passes err through.
func wrapMultiDefinition[S any](d *modelspec.MultiDefinition[S], err error) (*MultiModel[S], error) {
	if d == nil {
		return nil, err
	}
	return &MultiModel[S]{definition: d, predictor: inference.NewMultiPredictor(d)}, err
}

// Len returns the number of targets.
func (m *MultiModel[S]) Len() int { return len(m.definition.Targets) }

// Names returns the name of each target.
func (m *MultiModel[S]) Names() []string { return m.definition.Names() }

// Target returns the model of the target with the given index. It is complete, and can be saved or exported by itself.
func (m *MultiModel[S]) Target(index int) *Model[S] {
	return &Model[S]{predictor: m.predictor.Targets[index], threads: m.threads}
}

// VectorCounts returns the number of vectors of each distinct kernel. A prediction takes one kernel value for each vector.
func (m *MultiModel[S]) VectorCounts() (counts []int) {
	if m.definition.IsSingle() {
		return []int{m.definition.Targets[0].Vectors.Len()}
	}
	for _, basis := range m.definition.Bases {
		counts = append(counts, basis.Len())
	}
	return counts
}

// WithThreads is like [Model.WithThreads].
func (m *MultiModel[S]) WithThreads(threads int) *MultiModel[S] {
	return &MultiModel[S]{m.definition, m.predictor, threads}
}

// WithThreshold is [Model.WithThreshold] for each target that has two classes.
func (m *MultiModel[S]) WithThreshold(value float64, positive string) (*MultiModel[S], error) {
	return m.mapBinaryTargets("a threshold", func(target *Model[S]) (*Model[S], error) { return target.WithThreshold(value, positive) })
}

// WithPositiveClass is [Model.WithPositiveClass] for each target that has two classes.
func (m *MultiModel[S]) WithPositiveClass(label string) (*MultiModel[S], error) {
	return m.mapBinaryTargets("a positive class", func(target *Model[S]) (*Model[S], error) { return target.WithPositiveClass(label) })
}

// mapBinaryTargets replaces each target that has two classes. If there is none, it returns an error about subject.
func (m *MultiModel[S]) mapBinaryTargets(subject string, replace func(*Model[S]) (*Model[S], error)) (*MultiModel[S], error) {
	d, err := *m.definition, fmt.Errorf("%s needs two classes, but no target has two", subject)
	d.Targets = slices.Clone(d.Targets)
	for i := range d.Targets {
		if t := &d.Targets[i]; t.Classes.Len() == 2 {
			var changed *Model[S]
			if changed, err = replace(m.Target(i)); err != nil {
				return nil, fmt.Errorf("target %q: %w", t.Name, err)
			}
			t.Definition = changed.Definition()
		}
	}
	if err != nil {
		return nil, err
	}
	return &MultiModel[S]{&d, inference.NewMultiPredictor(&d), m.threads}, nil
}

// Precompute returns the samples x together with the scores of every target. Given those, the methods of each
// [MultiModel.Target], such as [Model.Probabilities], compute no kernel values.
func (m *MultiModel[S]) Precompute(ctx context.Context, x data.Samples[S]) (data.Samples[S], error) {
	return m.predictor.Precompute(ctx, x, m.Target(0).pool())
}

// Predict returns the predictions for each target.
func (m *MultiModel[S]) Predict(ctx context.Context, x data.Samples[S]) (data.Targets, error) {
	x, err := m.Precompute(ctx, x)
	predictions := data.Targets{Names: m.Names(), Columns: make([]data.Target, m.Len())}
	for i := 0; i < m.Len() && err == nil; i++ {
		predictions.Columns[i], err = m.Target(i).Predict(ctx, x)
	}
	if err != nil {
		return data.Targets{}, err
	}
	return predictions, nil
}

// PredictTable is like [Model.PredictTable].
func (m *MultiModel[S]) PredictTable(ctx context.Context, t *table.Table) (data.Targets, error) {
	preparation := m.definition.Targets[0].Preparation
	if preparation == nil {
		return data.Targets{}, errors.New("the model was not fitted to a table")
	} else if t == nil {
		return m.Predict(ctx, nil)
	}
	x, err := preparation.Apply(ctx, t, m.threads)
	if err != nil {
		return data.Targets{}, err
	}
	return m.Predict(ctx, any(x).(data.Samples[S]))
}

// Save is like [Model.Save].
func (m *MultiModel[S]) Save(path string) error {
	return output.Write(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}

// WriteTo is like [Model.WriteTo].
func (m *MultiModel[S]) WriteTo(w io.Writer) (int64, error) {
	return modelfile.WriteMulti(w, m.definition)
}

// LoadMulti is [Load] for the file of a [MultiModel]. The file of a [Model] gives one target, whose name is empty.
func LoadMulti(path string) (*MultiModel[data.Vector], error) {
	return wrapMultiDefinition(modelfile.LoadMulti[data.Vector](path, nil))
}

// ReadMulti is [LoadMulti] for a stream.
func ReadMulti(r io.Reader) (*MultiModel[data.Vector], error) {
	return ReadMultiWith[data.Vector](r, nil)
}

// ReadMultiWith is [ReadWith] for a [MultiModel].
func ReadMultiWith[S any](r io.Reader, k kernel.Kernel[S]) (*MultiModel[S], error) {
	return wrapMultiDefinition(modelfile.ReadMulti(r, k))
}
