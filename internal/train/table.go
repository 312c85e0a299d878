package train

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// FitTable is [Fit] for a table. The definition includes the preparation of its columns.
func FitTable(ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Numeric, d *table.Dataset) (*modelspec.Definition[data.Vector], error) {
	method = modelspec.Dereference(method)
	switch {
	case d == nil || d.Table == nil || d.Table.Len() == 0:
		return nil, errors.New("there are no rows to fit")
	case d.Y.Len() == 0 && (method == nil || method.Task().HasTarget()):
		return nil, errors.New("the table has no target column")
	case d.Weights != nil && s.Weights != nil:
		return nil, errors.New("both the table and the settings have weights")
	}
	task := modelspec.ResolveMethod(method, d.Y).Task()
	d, err := ConvertTarget(d, task)
	if err != nil {
		return nil, err
	}
	if s.Weights == nil {
		s.Weights = d.Weights
	} else if err := samples.CheckRows(d.Table.Len(), data.Target{Values: make([]float64, d.Table.Len())}, s.Weights); err != nil {
		return nil, err
	}
	preparation, x, err := PrepareTable(ctx, *d, s, task, k)
	if err != nil {
		return nil, err
	}
	if s.Memory > 0 {
		copyCount := int64(1)
		if NeedsOutOfFold(s, task) { // Each fold prepares the rows again.
			copyCount++
		}
		s.Memory = max(1, s.Memory-copyCount*int64(samples.Bytes(x)))
	}
	definition, err := fitSamples(ctx, env, s, method, k, x, d.Y, func(ctx context.Context, s dataset.Settings) (data.Samples[data.Vector], error) {
		_, x, err := PrepareTable(ctx, *d, s, task, k)
		return x, err
	})
	if definition != nil {
		definition.Preparation = preparation
	}
	return definition, err
}

// ConvertTarget returns d with its target as labels or as numbers, whichever the task needs.
func ConvertTarget(d *table.Dataset, task modelspec.Task) (*table.Dataset, error) {
	switch task {
	case modelspec.Classification:
		d = d.ForClassification()
		return d, checkClassSizes(d.Y)
	case modelspec.Regression:
		return d.ForRegression(), nil
	default:
		return d, nil
	}
}

// PrepareTable learns the preparation from the rows that have a weight in s, and applies it to all rows.
func PrepareTable(ctx context.Context, d table.Dataset, s dataset.Settings, task modelspec.Task, k kernel.Numeric) (*table.Preparation, *data.Matrix, error) {
	if err := kernel.Validate(k); err != nil {
		return nil, nil, err
	}
	d.Weights = s.Weights
	learner := table.Learner{Threads: s.Threads, DetectNovelty: task == modelspec.Novelty, Precomputed: kerneltree.IsPrecomputed(k)}
	preparation, err := learner.Learn(ctx, &d)
	if err != nil {
		return nil, nil, err
	}
	preparation = extrapolateDates(preparation, task, k)
	x, err := preparation.Apply(ctx, d.Table, s.Threads)
	return preparation, x, err
}

// extrapolateDates lets dates run past the training range if the valid kernel k continues a trend there.
func extrapolateDates(preparation *table.Preparation, task modelspec.Task, k kernel.Numeric) *table.Preparation {
	if preparation != nil && task != modelspec.Novelty && kerneltree.HasLinearTrend(kerneltree.Dereference(k)) {
		return preparation.ExtrapolateDates()
	}
	return preparation
}

// checkClassSizes rejects a table's target that has a class for nearly every row, which is an identifier, a quantity or
// the result of a wrong separator.
func checkClassSizes(y data.Target) error {
	const minRows = 20
	classes := map[float64]bool{}
	for _, value := range y.Values {
		classes[value] = true
	}
	if y.Len() >= minRows && 10*len(classes) > 8*y.Len() {
		return fmt.Errorf("the target has %d classes in %d rows, such as %.40q, so few classes have a second example: "+
			"check the target column and the separator, or use a regression such as svr for a quantity", len(classes), y.Len(), y.Label(0))
	}
	return nil
}
