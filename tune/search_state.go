package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/kernel"
)

// searchState is a running search.
type searchState[S any] struct {
	mercer.Search
	settings Settings
	rows     rowSource[S]
	study    *study[S]
	// selectsMethod is set if the search may replace SVC by Logistic. See selectMethod.
	selectsMethod bool
	// defaultC and defaultEpsilon are those of the method on all rows. The search starts from them.
	defaultC, defaultEpsilon float64
	sampleBytes              float64
	selector                 *threshold.Selector // or nil
	positiveClass            int
	// allFolds has the fold of each row, including the folds that are not scored. If reversesFolds is set, they are numbered
	// from the latest to the earliest.
	allFolds      []int
	reversesFolds bool

	env        exec.Env
	jobBytes   int
	shareStudy func(context.Context, codec.Sink) (serializedStudy, error)
	deadline   time.Time // is zero without a timeout
	progress   *progressTracker
	identity   codec.Hash // of the checkpoint
}

func newSearchState[S any](ctx context.Context, env exec.Env, s Settings, method mercer.Method, k kernel.Kernel[S], d rowSource[S]) (*searchState[S], error) {
	if err := s.checkTask(); err != nil {
		return nil, err
	}
	start, y := time.Now(), d.target()
	if s.resolveMethod(method, y).Task() == mercer.Novelty { // d keeps the labels, which a table's preparation stores.
		y = modelspec.ToNoveltyLabels(y)
	}
	fitSettings := dataset.Settings(s.Settings)
	// All rows are prepared once, to validate them, find duplicates and compute the default gamma.
	x, err := d.samples(ctx, fitSettings)
	if err != nil {
		return nil, err
	}
	fitSettings.Checkpoint, fitSettings.Progress, fitSettings.Threshold = "", nil, mercer.ThresholdGoal{}
	path, err := train.NewPath(ctx, env, fitSettings, s.resolveMethod(method, y), k, x, y)
	switch {
	case err != nil:
		return nil, err
	case path.Method.Task() == mercer.Projection:
		return nil, fmt.Errorf("%s has no predictions to score, so it can't be tuned or cross-validated", path.Method.Name())
	case y.Len() != x.Len():
		return nil, fmt.Errorf("there are %d rows, but %d targets to score against", x.Len(), y.Len())
	}
	selector, positiveClass, err := s.resolveThreshold(path.Method.Task(), y)
	if err != nil {
		return nil, err
	}
	st := &study[S]{y: y, settings: fitSettings, gammas: kernel.Gammas(path.Dataset.Kernel)}
	st.kernel = kerneltree.Dereference(k)
	c := &searchState[S]{settings: s, rows: d, env: env, study: st, selector: selector, positiveClass: positiveClass, sampleBytes: float64(samples.Bytes(x)),
		progress: &progressTracker{report: s.Progress, start: start, timeout: s.Timeout}}
	c.bindSamples()
	st.onFit = func() { c.progress.addFits(1) }
	defaults := path.Dataset.ResolveDefaults(modelspec.Describe(path.Method).Method)
	c.defaultC, c.defaultEpsilon = defaults.C, *defaults.Epsilon
	folds, err := crossval.Assign(crossval.Options{Count: s.Folds, Groups: s.Groups, FoldOf: s.FoldOf, Weights: s.Weights, Times: s.Times, Seed: s.Seed}, path.Method.Task(), x, y)
	if err != nil {
		return nil, err
	}
	st.foldOf, c.allFolds, c.Folds = folds.Of, folds.Of, folds.Count()
	if s.Timeout > 0 {
		c.deadline = start.Add(s.Timeout)
	}
	if err := c.configure(path.Method, s); err != nil {
		return nil, err
	}
	c.selectsMethod = method == nil && c.canSelectMethod()
	if s.Checkpoint != "" {
		c.identity, err = c.computeIdentity(ctx, path.Dataset.Kernel, x)
	}
	return c, err
}

func (c *searchState[S]) bindSamples() {
	c.study.samples = func(ctx context.Context, fold int) (data.Samples[S], error) {
		return c.rows.samples(ctx, c.study.trainingSettings(fold))
	}
}

// configure resets the search, to tune method with the Metric, Probability and Centers of s.
func (c *searchState[S]) configure(method mercer.Method, s Settings) (err error) {
	st := c.study
	st.method, st.settings.Centers, c.shareStudy = method, s.Centers, codec.StoreOnce(c.serializeStudy)
	if st.scoring, err = s.selectScoring(method, st.y, st.foldOf, c.selector); err != nil {
		return err
	}
	st.scoring.EarlierIsPositive = c.positiveClass == 0
	st.settings.Probability = s.calibratesTrials(method.Task(), st.scoring)
	if value := s.Threshold.Value; value != nil {
		isProbability := method.Task() == mercer.Classification && (s.Probability || st.settings.Probability || modelspec.HasLogOdds(method))
		if err := modelspec.CheckThresholdValue(*value, isProbability); err != nil {
			return err
		}
	}
	c.Search = mercer.Search{Metric: st.scoring.Metric.String(), ClassWeighted: st.scoring.ClassWeighted, Folds: c.Folds, Best: -1,
		Baseline: st.computeBaseline(), TimeOrdered: s.Times != nil}
	// Concurrent jobs use the threads. Threads without a job work inside the solvers of the others.
	pool := parallel.New(s.Threads)
	st.settings.Threads = max(1, pool.Threads()/c.Folds)
	limit := s.Memory
	if c.env.IsDistributed() { // Workers have their own limits.
		limit = 0
	}
	budget := st.planMemory(limit, pool.Threads(), c.sampleBytes)
	c.env.Pool, c.env.MemoryBudget, c.jobBytes, st.settings.Memory = pool, budget.total, budget.job, budget.fit
	return nil
}

// search returns an error unless a trial has succeeded or the timeout has expired.
func (c *searchState[S]) search(ctx context.Context) (err error) {
	if c.selectsMethod {
		if err := c.selectMethod(ctx); err != nil {
			return err
		}
	}
	free := findFreeParameters(c.study.method, c.study.kernel)
	if grid := c.settings.Grid; grid == nil {
		err = c.hillClimb(ctx, c.newSearchSpace(free))
	} else {
		var points []mercer.Point
		if points, err = grid.listPoints(free); err == nil {
			c.progress.setRemainingFits(len(points) * c.Folds)
			err = c.runTrials(ctx, c.env, points)
		}
	}
	switch {
	case err != nil || c.Best >= 0 || c.TimedOut:
		return err
	case len(c.Trials) == 1:
		return errors.New(c.Trials[0].Fault)
	}
	return fmt.Errorf("none of the %d trials succeeded; with %v: %s", len(c.Trials), c.Trials[0].Point, c.Trials[0].Fault)
}

// recordTrial appends t to the trials, and updates Best.
func (c *searchState[S]) recordTrial(t mercer.Trial) {
	const tieTolerance = 1e-12
	if best, found := c.Winner(); t.Score != nil && (!found || c.relativeGain(t, best) > tieTolerance ||
		c.relativeGain(t, best) >= -tieTolerance && compareComplexity(t.Point, best.Point) < 0) {
		c.Best = len(c.Trials)
	}
	c.Trials = append(c.Trials, t)
}

// relativeGain returns how much better a scored than b, as a fraction of the larger score.
func (c *searchState[S]) relativeGain(a, b mercer.Trial) float64 {
	gain := (*a.Score - *b.Score) / max(math.Abs(*a.Score), math.Abs(*b.Score), math.SmallestNonzeroFloat64)
	if !c.study.scoring.Metric.HigherIsBetter() {
		return -gain
	}
	return gain
}
