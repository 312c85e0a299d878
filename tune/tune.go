// Package tune scores a method by cross-validation, and searches for its best parameters.
//
// Whatever is learned from data, such as a table's preparation and the scaling, is learned in each fold from its
// training rows alone. Results don't depend on the number of threads.
package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// Settings say how to score and where to search. The zero value is an adaptive search on five stratified folds.
type Settings struct {
	// Settings are those of the fits. Threads and Memory limit the search as a whole, Seed also shuffles the folds, and
	// Progress restarts from zero for the final fit. Probability applies to each trial whose score it can change, and a
	// search by log loss turns it on. Checkpoint covers the search and the final fit, and can be resumed with another
	// Timeout. Times puts the folds in time order. With a Threshold, a metric of the predicted classes scores each trial at
	// its own threshold, and is the default metric of the goal Best.
	mercer.Settings
	// Task, if not nil, is [mercer.Classification] or [mercer.Regression]. A search without a method then does not infer
	// its task from the target, in which a few whole numbers look like classes.
	Task *mercer.Task `json:",omitzero"`
	// Metric is by default RMSE in a regression, and balanced accuracy for [mercer.OneClass]. For a classifier with
	// class weights, it is accuracy under those weights. If one class has 60% of the rows, it is log loss for a model
	// with probabilities, and balanced accuracy for any other. Otherwise, and with [LIBSVMGrid], it is accuracy.
	Metric metric.Metric
	// Folds is their number. The default is 5, or fewer if there are not as many rows or groups.
	Folds int
	// Groups, if not nil, has a number for each row. Rows with the same one stay in one fold.
	Groups []int
	// FoldOf, if not nil, has the fold that holds out each row, from 0. A row with −1 is never held out. It replaces
	// Folds and Groups. With Times, a fold trains only on the rows that are earlier than all of its own.
	FoldOf []int
	// Grid lists the points to try. Without one, the search adapts.
	Grid *Grid
	// Timeout, if positive, ends the search. The best point so far is then fitted, however long that takes.
	Timeout time.Duration
	// Predictions, if not nil, receives the out-of-fold predictions of the chosen parameters, on every fold.
	Predictions *Predictions `json:"-"`
}

// Fit is [Settings.Fit] with the default settings.
func Fit[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*mercer.Model[S], error) {
	return Settings{}.Fit(ctx, method, k, x, y)
}

// Fit searches the parameters that the method and the kernel leave at zero, and fits the best point to all the rows.
// The model's [mercer.Definition.Search] has every trial. A nil method stands for [mercer.MethodFor](y), except
// that the adaptive search selects [mercer.Logistic] for imbalanced classes that overlap. To score [mercer.OneClass], y
// must mark inliers with 1 and outliers with −1, or with 0 and 1; its fits don't see that.
func (s Settings) Fit[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*mercer.Model[S], error) {
	return s.fit(ctx, method, k, sampleSource[S]{x, y})
}

// FitTable is [Settings.Fit] for a table. Its weights and groups count as those of the settings.
func (s Settings) FitTable(ctx context.Context, method mercer.Method, k kernel.Numeric, d *table.Dataset) (*mercer.Model[data.Vector], error) {
	rows, err := s.newTableSource(method, k, d)
	if err != nil {
		return nil, err
	}
	return s.fit(ctx, method, k, rows)
}

// CrossValidate scores the method and the kernel as they are. It ignores Grid and Timeout.
func (s Settings) CrossValidate[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (Validation, error) {
	return s.crossValidate(ctx, method, k, sampleSource[S]{x, y})
}

// CrossValidateTable is [Settings.CrossValidate] for a table.
func (s Settings) CrossValidateTable(ctx context.Context, method mercer.Method, k kernel.Numeric, d *table.Dataset) (Validation, error) {
	rows, err := s.newTableSource(method, k, d)
	if err != nil {
		return Validation{}, err
	}
	return s.crossValidate(ctx, method, k, rows)
}

// Validation is the result of a cross-validation.
type Validation struct {
	// Score is that of the pooled held-out predictions. AUC and average precision are the mean over the folds, unless a
	// fold has only one class. Scores has one for each fold on whose rows alone the metric is defined.
	Score  float64
	Scores []float64
	// FoldOf has the fold of each row, as [Settings.FoldOf] takes it.
	FoldOf []int
}

func (s Settings) crossValidate[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], r rowSource[S]) (Validation, error) {
	s.Grid, s.Timeout = new(Grid), 0
	c, err := newSearchState(ctx, exec.EnvFrom(ctx), s, method, k, r)
	if err == nil {
		err = c.withCheckpoint(ctx, func(ctx context.Context) error {
			if err := c.search(ctx); err != nil || s.Predictions == nil {
				return err
			}
			o, err := c.predictOutOfFold(ctx, mercer.Point{}, c.study.foldOf)
			c.publish(o)
			return err
		})
	}
	if err != nil {
		return Validation{}, err
	}
	return Validation{*c.Trials[0].Score, c.Trials[0].Scores, c.study.foldOf}, nil
}

func (s Settings) fit[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], rows rowSource[S]) (*mercer.Model[S], error) {
	return s.searchWithoutTargetOutliers(method, rows, func(rows rowSource[S]) (*mercer.Model[S], error) {
		return s.searchAndFit(ctx, method, k, rows)
	})
}

func (s Settings) searchAndFit[S any](ctx context.Context, method mercer.Method, k kernel.Kernel[S], r rowSource[S]) (*mercer.Model[S], error) {
	c, err := newSearchState(ctx, exec.EnvFrom(ctx), s, method, k, r)
	if err != nil {
		return nil, err
	}
	var model *mercer.Model[S]
	err = c.withCheckpoint(ctx, func(ctx context.Context) (err error) {
		if err = c.search(ctx); err == nil {
			model, err = c.fitWinner(ctx)
		}
		return err
	})
	return model, err
}

// fitWinner fits the best point to all the rows. Without one, the zero point leaves every parameter at its default.
func (c *searchState[S]) fitWinner(ctx context.Context) (*mercer.Model[S], error) {
	s := dataset.Settings(c.settings.Settings)
	s.Probability, s.Centers = s.Probability || c.study.settings.Probability, c.study.settings.Centers
	best, _ := c.Winner()
	o, err := c.predictWinner(ctx)
	if err != nil {
		return nil, err
	} else if o != nil {
		s = train.WithoutOutOfFold(s, c.study.method.Task())
	}
	d, err := c.fitFinal(ctx, c.rows, s, best.Point, c.study.kernelAt(best.Point))
	return c.buildModel(ctx, d, o, err)
}

// fitFinal fits the method at a point to all the rows, with every thread. A fit that did not converge also returns its
// definition.
func (c *searchState[S]) fitFinal(ctx context.Context, rows rowSource[S], s dataset.Settings, point mercer.Point, k kernel.Kernel[S]) (definition *mercer.Definition[S], err error) {
	s.Checkpoint = ""
	env := exec.Env{Executor: c.env.Executor, Checkpoint: c.env.Checkpoint.Child(point)}
	err = exec.RunWithLocalFallback(env, c.deadline, func(env exec.Env) (err error) {
		definition, err = rows.fit(ctx, env, s, methodAt(c.study.method, point), k)
		return err
	})
	return definition, err
}

// buildModel adds the search to the results of fitFinal, and whatever follows from o, which may be nil.
func (c *searchState[S]) buildModel(ctx context.Context, definition *mercer.Definition[S], o *train.OutOfFold, fitError error) (*mercer.Model[S], error) {
	if definition == nil {
		return nil, fitError
	} else if err := c.applyOutOfFold(ctx, definition, o); err != nil {
		return nil, err
	}
	for i := 0; i < len(c.Trials) && c.reversesFolds; i++ {
		slices.Reverse(c.Trials[i].Scores)
	}
	definition.Search = new(c.Search)
	model, err := mercer.NewModel(*definition)
	return model, cmp.Or(err, fitError)
}
