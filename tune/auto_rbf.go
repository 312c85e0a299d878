package tune

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// newRBFSearch returns a search of the RBF kernel that shares a's deadline, progress and checkpoint.
func (a *autoSearch) newRBFSearch(ctx context.Context, name string, s Settings, method mercer.Method, d rowSource[data.Vector]) (*searchState[data.Vector], error) {
	s.Checkpoint, s.Folds, s.Groups = "", 0, nil
	s.Probability = s.Probability || s.Threshold.Value != nil // The threshold is a probability.
	c, err := newSearchState(ctx, exec.Env{Executor: a.env.Executor, Checkpoint: a.env.Checkpoint.Child(name)}, s, method, kernel.Numeric(kernel.RBF{}), d)
	if err == nil {
		c.deadline, c.progress = a.deadline, a.progress
	}
	return c, err
}

// screenRBF returns the lowest error of a few RBF models on the rows of the first round, or +Inf if none succeeds.
func (a *autoSearch) screenRBF(ctx context.Context) (float64, error) {
	st, s := a.study, a.settings
	training := st.sampleTrainingRows(0, screeningRows)
	rows := slices.Concat(training, st.folds().ListRows(0))
	s.FoldOf, s.Weights, s.Metric, s.Centers = make([]int, len(rows)), make([]float64, len(rows)), a.comparison, 0
	for i, row := range rows {
		if s.Weights[i] = samples.RowWeight(a.settings.Weights, row); i < len(training) {
			s.FoldOf[i] = -1
		}
	}
	s.Times = selectValues(s.Times, rows)
	x, err := st.samples(ctx, 0)
	if err != nil {
		return 0, err
	}
	c, err := a.newRBFSearch(ctx, "screen RBF", s, s.resolveMethod(nil, st.y), sampleSource[data.Vector]{data.Subset(x, rows), st.y.Subset(rows)})
	if err != nil {
		return math.Inf(1), context.Cause(ctx) // The subsample may not suit the metric, which the whole data does.
	}
	var points []mercer.Point
	for _, gammaFactor := range []float64{0.25, 1, 4} {
		for _, costFactor := range []float64{1, 8} {
			points = append(points, mercer.Point{C: costFactor * c.defaultC, Gamma: gammaFactor * c.study.defaultGamma()})
		}
	}
	if err := c.runTrials(ctx, c.env, points); err != nil {
		return 0, err
	}
	a.recordRBF(c, 1, len(training))
	return a.computeRBFError(c), nil
}

// tuneRBF runs the adaptive search on at least the folds of the learned kernels. A zero metric is its default one.
func (a *autoSearch) tuneRBF(ctx context.Context, m metric.Metric) (*searchState[data.Vector], error) {
	// An exact SVM is feasible for more rows than an exact smooth loss is.
	const maxExactRows, centers = 60_000, 2000
	s, foldOf := a.settings, a.selectFolds(svmHeldOutRows)
	if s.FoldOf, s.Metric = foldOf, m; s.Centers == 0 && len(foldOf) > maxExactRows && !a.favorsRBF {
		s.Centers = centers
	}
	c, err := a.newRBFSearch(ctx, "tune RBF", s, nil, a.original)
	if err != nil {
		return nil, err
	}
	if err := c.search(ctx); err != nil {
		return nil, err
	}
	a.recordRBF(c, 2, len(c.study.sampleTrainingRows(0, len(foldOf))))
	return c, nil
}

// tuneRBFAlone is for when no learned kernel remains.
func (a *autoSearch) tuneRBFAlone(ctx context.Context) (*mercer.Model[data.Vector], error) {
	c, err := a.tuneRBF(ctx, a.settings.Metric)
	if err != nil {
		return nil, err
	}
	return a.fitRBF(ctx, c)
}

// fitRBF fits the winner of c, which must be the last candidate.
func (a *autoSearch) fitRBF(ctx context.Context, c *searchState[data.Vector]) (*mercer.Model[data.Vector], error) {
	a.candidates[len(a.candidates)-1].Chosen = true
	c.Candidates, c.TimedOut, c.allFolds, c.reversesFolds, c.settings.Groups = a.candidates, a.TimedOut, a.allFolds, a.reversesFolds, a.settings.Groups
	c.settings.Probability = c.settings.Probability || c.study.method.Task() == mercer.Classification
	return c.fitWinner(ctx)
}

func (a *autoSearch) recordRBF(c *searchState[data.Vector], round, rowCount int) {
	best, _ := c.Winner()
	a.TimedOut = a.TimedOut || c.TimedOut
	a.recordCandidate(c.study.method.Name()+", rbf", round, rowCount, c.study.scoring.Metric, best.Score)
}

// computeRBFError returns the error of the best trial of c, on the folds that the learned kernels are scored on.
func (a *autoSearch) computeRBFError(c *searchState[data.Vector]) float64 {
	best, _ := c.Winner()
	if c.Folds > a.Folds && len(best.Scores) == c.Folds {
		best.Score = new(stat.Mean(best.Scores[:a.Folds], nil))
	}
	return toError(a.comparison, best.Score)
}
