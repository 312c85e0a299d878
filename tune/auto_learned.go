package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/weights"
)

const (
	// The learning steps of the first round, of the second, and on all the rows at the end.
	screeningSteps, validationSteps, refiningSteps = 40, 70, 25
	// maxValidationRows limits the training rows of a fit in the second round.
	maxValidationRows = 50_000
	// maxFinalRows limits those of the final fit, unless the settings have centers. More would add little to so few centers.
	maxFinalRows = 150_000
	// maxPathRows is the most training rows for which the second round tries several values of C.
	maxPathRows = 2000
	// maxThreeTermFeatures is the most features for which a kernel has three terms.
	maxThreeTermFeatures = 48
	// costStep is the ratio between those values.
	costStep = 4.0
)

// selectCenters returns the centers for a smooth fit to so many rows, unless the settings have them. 0 is an exact fit.
func (a *autoSearch) selectCenters(rowCount int) int {
	maxExactRows := 25_000
	if a.study.scoring.Classes.Len() == 2 { // That fit takes a third of the iterations.
		maxExactRows = 40_000
	}
	switch {
	case a.settings.Centers > 0 || rowCount <= maxExactRows:
		return a.settings.Centers
	case a.x.Len() > 4*maxValidationRows:
		return 2000
	}
	return 3000
}

// listRecipes returns the kinds of learned kernel that suit the target, the most often useful one first.
func (s *study[S]) listRecipes(featureCount int) []recipe {
	manhattan, matern := weights.Term{Profile: weights.Manhattan}, weights.Term{Profile: weights.Matern, Mixed: true}
	// Laplace's term suits a rough target, and Matérn's a smooth one. A second Manhattan term frees the first to be additive.
	rough := weights.Spec{Terms: []weights.Term{manhattan, {Profile: weights.Laplace, Mixed: true}, matern}}
	probit := weights.Spec{Terms: []weights.Term{manhattan, matern, {Profile: weights.Manhattan, ShortRange: true}}, Probit: true}
	if s.settings.Centers > 0 { // They are too sparse for a short range.
		rough.Terms, probit.Terms = probit.Terms[:2], probit.Terms[:2]
	} else if featureCount > maxThreeTermFeatures {
		rough.Terms, probit.Terms = rough.Terms[:2], probit.Terms[:2]
	}
	switch s.scoring.Classes.Len() {
	case 0:
	case 2:
		// The probit likelihood suits classes that overlap, and the Gaussian one finds labels that neighbors share.
		return []recipe{{Spec: probit}, {Spec: rough}}
	default:
		return []recipe{{Spec: rough}}
	}
	values := s.y.Subset(s.sampleTrainingRows(noFold, len(s.foldOf))).Values
	slices.Sort(values)
	const minSkewness, logSkewness = 0.7, 1.3
	skewness, recipes := stat.Skew(values, nil), []recipe{{Spec: rough}}
	if values[0] < 0 || !(skewness > minSkewness) {
		return recipes
	}
	recipes = append(recipes, recipe{rough, &mercer.TargetTransform{Power: 0.5, Factor: 1}})
	if skewness > logSkewness {
		logarithm := &mercer.TargetTransform{Factor: 1}
		if zeroCount, _ := slices.BinarySearch(values, math.SmallestNonzeroFloat64); zeroCount > 0 {
			logarithm.Shift = values[zeroCount+(len(values)-zeroCount)/4]
		}
		recipes = append(recipes, recipe{rough, logarithm})
	}
	slices.Reverse(recipes)
	return recipes
}

// learnedCandidate is a recipe with its results on some folds.
type learnedCandidate struct {
	recipe
	index int // in autoSearch.candidates
	// parameters has those of each fold.
	parameters [][]float64
	trials     []mercer.Trial
	best       int
	// These belong to the best trial.
	costFactor  float64
	predictions []prediction // of each fold, uncalibrated
	evaluation
}

// penalizedLoss breaks near ties in favor of the probit likelihood, which is the right one for classes.
func (c *learnedCandidate) penalizedLoss() float64 {
	if c.Spec.Probit {
		return 0.95 * c.loss
	}
	return c.loss
}

// runLearnJobs returns a result for each job. After the deadline, it sets TimedOut and leaves unfinished results zero.
func (a *autoSearch) runLearnJobs(ctx context.Context, jobs []learnJob) ([]learnResult, error) {
	jobContext, cancel := a.withDeadline(ctx)
	defer cancel()
	results, err := exec.Batch[*study[data.Vector], learnResult, learnJob]{Shared: a.study, Jobs: jobs, RequiredBytes: a.jobBytes,
		Remote: a.describeRemote(learnJobs, len(jobs), len(jobs)), OnRestored: func(learnJob) { a.progress.addFits(1) }}.Run(jobContext, a.env)
	if err != nil && jobContext.Err() == nil || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	a.TimedOut = a.TimedOut || err != nil
	return append(results, make([]learnResult, len(jobs)-len(results))...), nil
}

// runRound runs each list of jobs, which has one for each of the first folds. It returns the candidates that have a
// score, the best first.
func (a *autoSearch) runRound(ctx context.Context, round int, jobLists [][]learnJob) (candidates []*learnedCandidate, err error) {
	results, err := a.runLearnJobs(ctx, slices.Concat(jobLists...))
	if err != nil {
		return nil, err
	}
	for _, jobs := range jobLists {
		own := results[:len(jobs)]
		if results = results[len(jobs):]; slices.ContainsFunc(own, func(r learnResult) bool { return len(r.Predictions) < len(jobs[0].CostFactors) }) {
			continue
		}
		c := a.selectCost(jobs[0], own)
		c.index = a.recordCandidate(c.describe(a.study.method), round, own[0].RowCount, a.comparison, c.comparisonScore)
		if c.trials[c.best].Score != nil {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(x, y *learnedCandidate) int { return cmp.Compare(x.penalizedLoss(), y.penalizedLoss()) })
	return candidates, nil
}

// selectCost keeps to the middle cost factor, unless another is clearly better.
func (a *autoSearch) selectCost(j learnJob, results []learnResult) *learnedCandidate {
	const minGain = 0.01
	c, bestLoss := &learnedCandidate{recipe: j.Recipe}, math.Inf(1)
	for _, r := range results {
		c.parameters = append(c.parameters, r.Parameters)
	}
	for i, factor := range j.CostFactors {
		var predictions []prediction
		for _, r := range results {
			predictions = append(predictions, r.Predictions[i])
		}
		e := a.evaluate(j.Recipe, predictions)
		loss := e.loss
		if c.trials = append(c.trials, e.trial); i != len(j.CostFactors)/2 {
			loss *= 1 + minGain
		}
		if loss < bestLoss || i == 0 {
			c.best, c.costFactor, c.predictions, c.evaluation, bestLoss = i, factor, predictions, e, loss
		}
	}
	return c
}

// screenLearned is the first round.
func (a *autoSearch) screenLearned(ctx context.Context) ([]*learnedCandidate, error) {
	factors := []float64{1 / costStep, 1, costStep}
	if a.study.method.Task() == mercer.Regression { // The marginal likelihood is of the very model that is fitted.
		factors = []float64{1}
	}
	var jobLists [][]learnJob
	for _, r := range a.study.listRecipes(a.featureCount) {
		jobLists = append(jobLists, []learnJob{{Recipe: r, Schedule: weights.Schedule{Steps: screeningSteps}, MaxRows: screeningRows, CostFactors: factors}})
	}
	return a.runRound(ctx, 1, jobLists)
}

// validateLearned is the second round. It returns the best candidate, which is one of the first round after a timeout, or
// nil if every fit failed.
func (a *autoSearch) validateLearned(ctx context.Context, screened []*learnedCandidate) (*learnedCandidate, error) {
	// A subsample favors the probit likelihood, but has no bias between transforms.
	const maxLossRatio = 1.12
	if a.study.method.Task() == mercer.Regression || a.x.Len() <= maxPathRows {
		screened = screened[:1]
	}
	steps := a.scaleSteps(validationSteps)
	var jobLists [][]learnJob
	for i, c := range screened {
		if i > 0 && (c.Spec.Probit || c.loss > maxLossRatio*screened[0].loss) {
			break
		}
		j := learnJob{Recipe: c.recipe, MaxRows: maxValidationRows, CostFactors: []float64{c.costFactor}}
		if a.x.Len() <= maxPathRows {
			j.CostFactors = []float64{1 / costStep, 1, costStep}
		}
		var jobs []learnJob
		for j.Fold = range a.Folds {
			// The first round has learned from the rows of every other fold, so those can't start from its result.
			if j.Schedule = a.scheduleColdStart(); j.Fold == 0 {
				j.Schedule = weights.Schedule{Steps: steps, Start: c.parameters[0]}
			}
			jobs = append(jobs, j)
		}
		jobLists = append(jobLists, jobs)
	}
	candidates, err := a.runRound(ctx, 2, jobLists)
	if len(candidates) > 0 {
		return candidates[0], nil
	} else if err == nil && a.TimedOut {
		return screened[0], nil
	}
	return nil, err
}

// fitLearned refines the mean of the folds' kernels on all the rows, and fits it.
func (a *autoSearch) fitLearned(ctx context.Context, c *learnedCandidate) (*mercer.Model[data.Vector], error) {
	a.env = a.env.Child("fit learned", c.recipe, c.parameters)
	o, err := a.predictLearned(ctx, c)
	if err != nil {
		return nil, err
	}
	st, s := a.study, train.WithoutOutOfFold(dataset.Settings(a.settings.Settings), a.study.method.Task())
	k, _, err := st.learnKernel(ctx, a.env, a.x, c.recipe, a.scheduleFinalLearning(c), s.Weights)
	if err != nil {
		return nil, err
	}
	y, rowCount := c.transformTarget(st.y, s.Weights), st.y.Len()
	if s.Centers == 0 {
		rowCount = maxFinalRows
	}
	s.Weights = st.reweightSample(st.sampleTrainingRows(noFold, rowCount), s.Weights)
	s.Centers, s.Probability = a.selectCenters(y.Len()), s.Probability || st.method.Task() == mercer.Classification
	point := c.trial.Point
	if s.Times != nil { // The kernel is not the folds', so it has its own scale.
		point.C = number.Round(c.costFactor*suggestCost(st.method, c.recipe, k, s.Weights), 3)
	}
	d, err := a.fitFinal(ctx, sampleSource[data.Vector]{a.x, y}, st.configureFit(s, k, y), point, k.Kernel)
	if d != nil {
		c.applyCalibration(d)
		d.Preparation, d.FeatureWeights = a.preparation, modelspec.ListFeatureWeights(k.Shares)
	}
	a.candidates[c.index].Chosen = true
	a.Trials, a.Best, a.Folds, a.Candidates = c.trials, c.best, len(c.parameters), a.candidates
	return a.buildModel(ctx, d, o, err)
}

// scheduleColdStart returns the schedule of a kernel that has no parameters to start from.
func (a *autoSearch) scheduleColdStart() weights.Schedule {
	return weights.Schedule{Steps: screeningSteps/2 + a.scaleSteps(validationSteps)}
}

// scheduleFinalLearning starts from the mean of the folds' parameters, except in time order, where each fold has its own
// features and knots.
func (a *autoSearch) scheduleFinalLearning(c *learnedCandidate) weights.Schedule {
	if a.settings.Times != nil {
		return a.scheduleColdStart()
	}
	schedule := weights.Schedule{Steps: a.scaleSteps(refiningSteps), Start: make([]float64, len(c.parameters[0])), Refine: true}
	for _, parameters := range c.parameters {
		floats.AddScaled(schedule.Start, 1/float64(len(c.parameters)), parameters)
	}
	return schedule
}

// scaleSteps gives more learning steps to more rows, which support more detail and take longer to fit anyway.
func (a *autoSearch) scaleSteps(steps int) int {
	return int(float64(steps) * min(max(math.Sqrt(float64(a.x.Len())/6000), 0.55), 4))
}

// applyCalibration scales the scores of a logistic model, or sets the transform of a regression's target.
func (c *learnedCandidate) applyCalibration(d *mercer.Definition[data.Vector]) {
	if c.Transform != nil {
		d.TargetTransform = &mercer.TargetTransform{Power: c.Transform.Power, Shift: c.Transform.Shift, Factor: c.calibration}
		return
	}
	d.Functions = slices.Clone(d.Functions)
	for i, f := range d.Functions {
		d.Functions[i].Coef, d.Functions[i].Bias = floats.ScaleTo(make([]float64, len(f.Coef)), c.calibration, f.Coef), c.calibration*f.Bias
	}
}
