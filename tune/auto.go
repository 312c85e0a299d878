package tune

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/weights"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// FitAuto finds the best kernel machine that it can for x and y, and fits it to all the rows. It compares kernels that
// it learns from the rows with the RBF model that [Settings.Fit] would tune. A classifier always has probabilities.
//
// Unless Folds or FoldOf is set, it scores only as many of five folds as it takes to hold out enough rows. Grid, Scale,
// Scaling and Space must be zero.
func (s Settings) FitAuto(ctx context.Context, x data.Samples[data.Vector], y data.Target) (*mercer.Model[data.Vector], error) {
	return s.fitAuto(ctx, sampleSource[data.Vector]{x, y})
}

// FitAutoTable is [Settings.FitAuto] for a table. For a learned kernel, the preparation and the knots of the encoding
// come from all the rows, since they don't depend on the target. In time order they come from each fold's training rows.
func (s Settings) FitAutoTable(ctx context.Context, d *table.Dataset) (*mercer.Model[data.Vector], error) {
	rows, err := s.newTableSource(nil, kernel.RBF{}, d)
	if err != nil {
		return nil, err
	}
	return s.fitAuto(ctx, rows)
}

const (
	// screeningRows is the number of training rows of a fit in the first round.
	screeningRows = 1200
	// A learned kernel needs minLearningRows. Its score needs fewer held-out rows than a search for C and gamma does.
	minLearningRows, learnedHeldOutRows, svmHeldOutRows = 50, 300, 2000
	// Features that share a scale are like pixels or embeddings if there are minUniformFeatures. Beyond maxUniformFeatures,
	// no kernel is learned for them.
	minUniformFeatures, maxUniformFeatures = 16, 256
)

// autoSearch compares candidates in two rounds. The first has one fold, a subsample and briefly learned kernels. The
// second gives the survivors every row and every scored fold.
type autoSearch struct {
	*searchState[data.Vector]
	x           data.Samples[data.Vector]
	preparation *table.Preparation // of x, or nil
	original    rowSource[data.Vector]
	// comparison is the metric by which a learned kernel is compared with the RBF model, which may have no probabilities.
	comparison metric.Metric
	// favorsRBF makes a learned kernel prove that it is better. Otherwise the RBF model must.
	favorsRBF    bool
	featureCount int
	candidates   []mercer.Candidate
}

func (s Settings) fitAuto(ctx context.Context, d rowSource[data.Vector]) (*mercer.Model[data.Vector], error) {
	if s.Grid != nil || s.Scale != data.ScaleAuto || s.Scaling != nil || s.Space != mercer.SpaceAuto {
		return nil, errors.New("the automatic search chooses the grid, the scaling and the space: Grid, Scale, Scaling and Space must be zero")
	}
	return s.searchWithoutTargetOutliers(nil, d, func(d rowSource[data.Vector]) (model *mercer.Model[data.Vector], err error) {
		a, err := newAutoSearch(ctx, s, d)
		if err != nil {
			return nil, err
		}
		err = a.withCheckpoint(ctx, func(ctx context.Context) (err error) {
			model, err = a.run(ctx)
			return err
		})
		return model, err
	})
}

func newAutoSearch(ctx context.Context, s Settings, d rowSource[data.Vector]) (*autoSearch, error) {
	preparation, x, err := prepareAllRows(ctx, s, d)
	if err != nil {
		return nil, err
	}
	y, method := d.target(), mercer.Method(mercer.Ridge{})
	if s.resolveMethod(nil, y).Task() == mercer.Classification {
		// The multinomial loss costs in proportion to the classes, and pairs of classes don't.
		const maxLogisticClasses = 12
		if classes, _ := samples.SumClassWeights(y, nil); classes.Len() > maxLogisticClasses {
			method = mercer.SVC{}
		} else {
			method = mercer.Logistic{}
		}
		s.Probability = false
	}
	s.LearnWeights = false
	rows := d
	if s.Times == nil { // In time order, a held-out date must lie beyond the training range, as a future one will.
		rows = sampleSource[data.Vector]{x, y}
	}
	c, err := newSearchState(ctx, exec.EnvFrom(ctx), s, method, kernel.Numeric(kernel.RBF{}), rows)
	if err != nil {
		return nil, err
	}
	if c.reversesFolds = s.Times != nil; c.reversesFolds { // The first folds are scored, and the latest resemble the future most.
		c.allFolds = reverseFolds(c.allFolds, c.Folds)
	}
	a := &autoSearch{searchState: c, x: x, preparation: preparation, original: d, comparison: cmp.Or(s.Metric, metric.Accuracy)}
	c.study.foldOf = a.selectFolds(learnedHeldOutRows)
	c.Folds = slices.Max(c.study.foldOf) + 1
	if s.Metric == 0 && method.Task() == mercer.Regression {
		a.comparison = metric.RMSE
	} else if s.Metric == 0 && c.study.scoring.Classes.Len() == 2 && isImbalanced(y, s.Weights) {
		a.comparison = metric.AUC
	}
	s.Centers = a.selectCenters(y.Len())
	return a, c.configure(method, s)
}

// prepareAllRows returns the samples of d, and their preparation if d is a table.
func prepareAllRows(ctx context.Context, s Settings, d rowSource[data.Vector]) (*table.Preparation, data.Samples[data.Vector], error) {
	if t, isTable := d.(tableSource); isTable {
		return train.PrepareTable(ctx, t.rows, dataset.Settings(s.Settings), t.task, t.kernel)
	}
	x, err := d.samples(ctx, dataset.Settings(s.Settings))
	return nil, x, err
}

// selectFolds returns the fold of each row, with −1 in place of the folds that are not needed to hold out rowCount rows.
func (a *autoSearch) selectFolds(rowCount int) []int {
	if a.settings.Folds != 0 || a.settings.FoldOf != nil {
		return a.allFolds
	}
	return crossval.LimitFolds(a.allFolds, rowCount)
}

// inspectFeatures sets favorsRBF and featureCount, and reports whether a kernel can be learned.
func (a *autoSearch) inspectFeatures() bool {
	const maxRows = 2000
	rows := a.study.sampleTrainingRows(noFold, maxRows)
	x := data.Subset(a.x, rows)
	features := weights.NewTable(x, nil, false, a.settings.Seed, nil)
	scaling, _ := data.Scaler{Threads: a.settings.Threads}.Learn(x)
	isUniform := scaling == nil && features.FeatureCount() >= minUniformFeatures
	a.favorsRBF, a.featureCount = isUniform || features.Truncated, features.FeatureCount()
	return len(rows) >= minLearningRows && features.FeatureCount() > 0 && (!isUniform || features.FeatureCount() <= maxUniformFeatures)
}

func (a *autoSearch) run(ctx context.Context) (*mercer.Model[data.Vector], error) {
	if !a.inspectFeatures() {
		return a.tuneRBFAlone(ctx)
	}
	const expectedFitCount = 12
	a.progress.setRemainingFits(expectedFitCount)
	screened, err := a.screenLearned(ctx)
	if err != nil {
		return nil, err
	} else if len(screened) == 0 {
		return a.tuneRBFAlone(ctx)
	}
	rbfError, err := a.screenRBF(ctx)
	if err != nil {
		return nil, err
	}
	// The learned kernels will improve more than the RBF model, since they have had few steps.
	const learnedHandicap, uniformMargin = 0.97, 0.85
	ratio := learnedHandicap * screened[0].comparisonError / rbfError
	if a.favorsRBF && ratio > 1 && !a.TimedOut {
		return a.tuneRBFAlone(ctx)
	}
	best, err := a.validateLearned(ctx, screened)
	if err != nil {
		return nil, err
	} else if best == nil {
		return a.tuneRBFAlone(ctx)
	}
	if !a.TimedOut && (a.favorsRBF && ratio > uniformMargin || a.isSignificant(ratio)) {
		rbf, err := a.tuneRBF(ctx, a.comparison)
		if err != nil {
			return nil, err
		}
		if ratio := best.comparisonError / a.computeRBFError(rbf); a.favorsRBF && ratio > 1 || a.isSignificant(ratio) {
			return a.fitRBF(ctx, rbf)
		}
	}
	return a.fitLearned(ctx, best)
}

// isSignificant reports whether a ratio of two errors exceeds 1 by more than its standard error, roughly estimated from
// the number of held-out rows that contribute to an error.
func (a *autoSearch) isSignificant(ratio float64) bool {
	const minMargin = 0.02
	rows := listHeldOutRows(a.study.foldOf)
	count := float64(len(rows)) / 2
	if a.study.method.Task() == mercer.Classification {
		_, totals := samples.SumClassWeights(a.study.y.Subset(rows), nil)
		count = (float64(len(rows)) - slices.Max(totals)) / 5
	}
	return ratio > 1+max(minMargin, 1/math.Sqrt(count))
}

// toError turns a score into a positive number for which lower is better.
func toError(m metric.Metric, score *float64) float64 {
	switch {
	case score == nil:
		return math.Inf(1)
	case m.HigherIsBetter():
		return max(1-*score, 1e-12)
	}
	return max(*score, math.SmallestNonzeroFloat64)
}

// recordCandidate returns the index of the new candidate.
func (a *autoSearch) recordCandidate(description string, round, rowCount int, m metric.Metric, score *float64) int {
	a.candidates = append(a.candidates, mercer.Candidate{Description: description, Round: round, Rows: rowCount, Metric: m.String(), Score: score})
	return len(a.candidates) - 1
}
