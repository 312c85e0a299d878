package train

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/kernel"
)

// JointTrainer solves a problem exactly for each of some targets, which replace p.Y. Those of a classifier are 0 or 1.
type JointTrainer func(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters, targets [][]float64) ([]dataset.Solution, error)

var (
	jointTrainers = map[string]JointTrainer{}
	// jointRegression prepares the dataset of a joint fit, whose own target has too many values to be classes.
	jointRegression *modelspec.MethodDescriptor
)

// RegisterJoint adds a trainer that fits several targets in less time than it takes to fit each. Call it during package
// initialization, after [Register]. One of the methods must be a regression.
func RegisterJoint(method modelspec.Method, trainer JointTrainer) {
	if jointTrainers[method.Name()] = trainer; method.Task() == modelspec.Regression {
		jointRegression = modelspec.Describe(method)
	}
}

// canJoin reports whether a joint trainer can fit a target: exactly, with the same row weights as other targets.
func (p *MultiProblem[S]) canJoin(target int, s dataset.Settings) bool {
	method := p.Methods[target]
	s, y := p.selectTarget(target, s)
	if jointTrainers[method.Name()] == nil || s.Centers > 0 || s.LearnWeights || s.Threshold.IsSet() {
		return false
	} else if method.Task() == modelspec.Regression {
		return y.Names == nil
	}
	classWeights := modelspec.HyperparametersOf(method).ClassWeights
	return !classWeights.Balanced && len(classWeights.ByLabel) == 0 && len(p.countClassRows(target, s.Weights)) == 2
}

// listJoinable returns first and the later targets that have its method and are missing in the same rows.
func (p *MultiProblem[S]) listJoinable(first int, s dataset.Settings) []int {
	const maxJointTargets = 64 // More would save little time, and take memory in proportion.
	group := []int{first}
	for target := first + 1; target < len(p.Methods) && len(group) < maxJointTargets; target++ {
		if reflect.DeepEqual(p.Methods[target], p.Methods[first]) && slices.EqualFunc(p.Y.Columns[target].Values, p.Y.Columns[first].Values,
			func(a, b float64) bool { return math.IsNaN(a) == math.IsNaN(b) }) && p.canJoin(target, s) {
			group = append(group, target)
		}
	}
	return group
}

// fitJointly adds the definition of each target of a group to results. s gives weight zero to the rows that they lack.
func (p *MultiProblem[S]) fitJointly(ctx context.Context, env exec.Env, s dataset.Settings, k kernel.Kernel[S], group []int, results map[int]fitResult[S]) error {
	method := p.Methods[group[0]]
	if needsIntervals(s, method.Task()) {
		return p.fitJointlyWithIntervals(ctx, env, s, k, group, results)
	}
	// Rows are duplicates only if all their targets are equal, so the dataset's own target numbers the combinations.
	positiveLabel := s.Threshold.Positive
	s.Probability, s.Threshold = false, modelspec.ThresholdGoal{}
	path, err := prepare(ctx, env, s, jointRegression.New(modelspec.HyperparametersOf(method)), k, p.X, data.Numbers(p.combineTargets(group)...))
	if err != nil {
		return err
	}
	d, descriptor := path.Dataset, modelspec.Describe(method)
	datasets, targets := make([]*dataset.Dataset[S], len(group)), make([][]float64, len(group))
	for i, target := range group {
		if datasets[i], err = d.WithTarget(method.Task(), p.Y.Columns[target]); err != nil {
			return err
		}
		targets[i] = datasets[i].Y
	}
	path.reportEstimatedDuration(descriptor)
	h := d.ResolveDefaults(method)
	solutions, err := jointTrainers[method.Name()](ctx, d.Env, &d.Problem, h, targets)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	fits, errs := make([]fitResult[S], len(group)), make([]error, len(group))
	d.Env.Pool.For(len(group), func(i int) { // Each definition copies the vectors, which is much of a small fit.
		resolved := descriptor.New(h)
		positiveClass, classError := threshold.SelectPositiveClass(positiveLabel, method.Task(), p.Y.Columns[group[i]], s.Weights)
		if errs[i] = cmp.Or(classError, applyConstantBaseline(ctx, &datasets[i].Problem, resolved, &solutions[i])); errs[i] != nil {
			return
		}
		definition := new(datasets[i].BuildDefinition(resolved, solutions[i]))
		modelspec.SetPositiveClass(definition, positiveClass)
		fits[i] = fitResult[S]{definition, modelspec.ConvergenceError(solutions[i].Summary)}
	})
	if err := cmp.Or(context.Cause(ctx), cmp.Or(errs...)); err != nil {
		return err
	}
	for i, target := range group {
		results[target] = fits[i]
	}
	return nil
}

// fitJointlyWithIntervals is fitJointly with a cross-validation, whose folds all the targets share.
func (p *MultiProblem[S]) fitJointlyWithIntervals(ctx context.Context, env exec.Env, s dataset.Settings, k kernel.Kernel[S], group []int, results map[int]fitResult[S]) error {
	const task = modelspec.Regression
	first, _ := maskMissing(p.Y.Columns[group[0]], nil)
	folds, err := assignFolds(s, task, p.X, first)
	if err != nil {
		return err
	}
	pool, predictions := parallel.New(s.Threads), make([][]TrialPredictions, len(group))
	for fold := range folds.Count() + 1 { // The fit to all the rows comes last.
		if err := p.fitJointly(ctx, env.Child("fold", fold), selectFitSettings(s, task, folds, fold), k, group, results); err != nil {
			return err
		}
		for i := 0; i < len(group) && fold < folds.Count(); i++ {
			predictor := inference.NewPredictor(*results[group[i]].definition)
			heldOut, err := predictor.ValidateAndScale(data.Subset(p.X, folds.ListRows(fold)), pool)
			if err != nil {
				return err
			}
			values, err := predictor.Predict(ctx, heldOut, pool)
			if err != nil {
				return err
			}
			predictions[i] = append(predictions[i], TrialPredictions{Predicted: data.Numbers(values...)})
		}
	}
	for i, target := range group {
		y, _ := maskMissing(p.Y.Columns[target], nil)
		if err := ApplyOutOfFold(s, results[target].definition, p.X, y, JoinFolds(task, folds, predictions[i], y, s.Weights)); err != nil {
			return err
		}
	}
	return nil
}
