// Package train fits a method to samples, a table or a stream, and returns the model's definition.
//
// Package dataset prepares the rows. The method's registered [Trainer], from package svm or smooth, then solves the
// problem: exactly, or through package centers.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/outofcore"
	"github.com/mercer-ml/mercer/internal/train/threshold"
	"github.com/mercer-ml/mercer/kernel"
)

// Trainer solves a problem. Every default of h has been filled in.
type Trainer func(ctx context.Context, env exec.Env, p *dataset.Problem, h modelspec.Hyperparameters) (dataset.Solution, error)

var trainers = map[string]Trainer{}

// Register adds a method. Call it during package initialization.
func Register(descriptor modelspec.MethodDescriptor, trainer Trainer) {
	modelspec.RegisterMethod(descriptor)
	trainers[descriptor.Name()] = trainer
}

// Fit returns the definition of a model. If the fit did not converge, it also returns an error that wraps
// modelspec.ErrNotConverged.
func Fit[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*modelspec.Definition[S], error) {
	return fitSamples(ctx, env, s, method, k, x, y, reuseSamples(x))
}

func fitSamples[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target, prepareFold foldSamples[S]) (*modelspec.Definition[S], error) {
	if method = resolveMethodForGoal(method, s, k, y); NeedsOutOfFold(s, method.Task()) {
		return fitWithOutOfFold(ctx, env, s, method, k, x, y, prepareFold)
	}
	p, err := prepare(ctx, env, s, method, k, x, y)
	if err != nil {
		return nil, err
	}
	return p.fitWithCheckpoint(ctx, s.Checkpoint, nil)
}

// Path fits one method repeatedly, with different hyperparameters, to the same prepared samples and kernel. It is not
// safe for concurrent use.
type Path[S any] struct {
	// Method is the one that the path was made for.
	Method        modelspec.Method
	Dataset       *dataset.Dataset[S]
	threshold     *modelspec.Threshold // if the settings fix one
	positiveClass int
	trials        []modelspec.Definition[S] // Their functions refer to the dataset's samples.
}

// NewPath prepares the samples for fits of which each is warm-started from the previous one.
func NewPath[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Path[S], error) {
	if s.Checkpoint != "" {
		return nil, errors.New("a path takes no checkpoint")
	} else if s.Threshold.NeedsScores() {
		return nil, errors.New("a path takes only a fixed threshold")
	}
	p, err := prepare(ctx, env, s, method, k, x, y)
	if err == nil {
		p.Dataset.WarmStarts = new(sync.Map)
	}
	return p, err
}

func prepare[S any](ctx context.Context, env exec.Env, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Path[S], error) {
	method = modelspec.ResolveMethod(method, y)
	if err := cmp.Or(s.Check(), modelspec.CheckMethod(method), kernel.Validate(k)); err != nil {
		return nil, err
	}
	if s.Centers > 0 && !modelspec.Describe(method).SupportsCenters {
		var names []string
		for _, d := range modelspec.Methods() {
			if d.SupportsCenters {
				names = append(names, d.Name())
			}
		}
		return nil, fmt.Errorf("%s can't be fitted on centers: use one of %s", method.Name(), strings.Join(names, ", "))
	}
	d, err := dataset.New(ctx, env, s, method, k, x, y)
	if err != nil {
		return nil, err
	}
	p := &Path[S]{Method: method, Dataset: d}
	selector, err := threshold.NewSelector(s.Threshold, d.Task, y, s.Weights)
	if err == nil {
		p.positiveClass, err = threshold.SelectPositiveClass(s.Threshold.Positive, d.Task, y, s.Weights)
	}
	if err == nil && s.Threshold.Value != nil {
		p.threshold = &modelspec.Threshold{Class: selector.Positive, Value: *s.Threshold.Value}
		err = modelspec.CheckThresholdValue(p.threshold.Value, d.Task == modelspec.Classification && (s.Probability || modelspec.HasLogOdds(method)))
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// fitWithCheckpoint fits the path's method, with a checkpoint unless file is empty. stream may be nil.
func (p *Path[S]) fitWithCheckpoint(ctx context.Context, file string, stream *outofcore.Stream) (definition *modelspec.Definition[S], err error) {
	identity, err := p.computeIdentity(ctx, file, stream)
	if err != nil {
		return nil, err
	}
	err = runWithCheckpoint(ctx, p.Dataset.Env, file, identity, func(ctx context.Context, env exec.Env) (err error) {
		p.Dataset.Env = env
		definition, err = p.Fit(ctx, p.Method)
		return err
	})
	return definition, err
}

// computeIdentity returns that of the checkpoint, or zero if file is empty. stream may be nil.
func (p *Path[S]) computeIdentity(ctx context.Context, file string, stream *outofcore.Stream) (_ codec.Hash, err error) {
	if file == "" {
		return codec.Hash{}, nil
	}
	var blocks []codec.Hash
	if stream != nil {
		if blocks, err = stream.PutBlocks(ctx, codec.Discard); err != nil {
			return codec.Hash{}, err
		}
	}
	return p.Dataset.Identity(ctx, blocks)
}

// runWithCheckpoint calls work with the checkpoint in its environment, unless file is empty.
func runWithCheckpoint(ctx context.Context, env exec.Env, file string, identity codec.Hash, work func(context.Context, exec.Env) error) error {
	if file == "" {
		return work(ctx, env)
	}
	return checkpoint.Run(ctx, file, identity, func(ctx context.Context, root *checkpoint.Node) error {
		env.Checkpoint = root
		return work(ctx, env)
	})
}

// Fit is like the function [Fit]. The method must have the type and the NoBias of p.Method.
func (p *Path[S]) Fit(ctx context.Context, method modelspec.Method) (*modelspec.Definition[S], error) {
	method, solution, err := p.solve(ctx, method)
	if err != nil {
		return nil, err
	}
	d := p.Dataset.BuildDefinition(method, solution)
	d.Threshold = p.threshold
	modelspec.SetPositiveClass(&d, p.positiveClass)
	return &d, modelspec.ConvergenceError(solution.Summary)
}

// solve also returns the method with its defaults filled in.
func (p *Path[S]) solve(ctx context.Context, method modelspec.Method) (_ modelspec.Method, s dataset.Solution, err error) {
	if method = modelspec.Dereference(method); reflect.TypeOf(method) != reflect.TypeOf(p.Method) || modelspec.HasFreeBias(method) != modelspec.HasFreeBias(p.Method) {
		return nil, s, fmt.Errorf("the path was made for %s, whose type and bias can't change along it", p.Method.Name())
	}
	if err := modelspec.CheckMethod(method); err != nil {
		return nil, s, err
	}
	d, descriptor := p.Dataset, modelspec.Describe(method)
	if d.Probability && descriptor.Probabilities == modelspec.NoProbabilities {
		return nil, s, fmt.Errorf("%s has no probabilities, and a path calibrates no prediction intervals", method.Name())
	}
	p.reportEstimatedDuration(descriptor)
	h := d.ResolveDefaults(method)
	resolved := descriptor.New(h)
	if s, err = trainers[method.Name()](ctx, d.Env.Child(modelspec.SerializeMethod(method)), &d.Problem, h); err == nil {
		err = applyConstantBaseline(ctx, &d.Problem, resolved, &s)
	}
	return resolved, s, cmp.Or(context.Cause(ctx), err)
}

// reportEstimatedDuration reports an exact fit that is likely to be long, if a fit on centers could replace it.
func (p *Path[S]) reportEstimatedDuration(descriptor *modelspec.MethodDescriptor) {
	const cyclesPerSecond, minRows, minDuration = 3e9, 20_000, 5 * time.Minute
	d, sampleCount := p.Dataset, float64(len(p.Dataset.Y))
	if d.Progress == nil || d.Centers > 0 || d.Space == modelspec.SpaceLifted || !descriptor.SupportsCenters || sampleCount < minRows {
		return
	}
	// A support vector machine computes its matrix about one and a half times, and a smooth loss multiplies by it often.
	matrices := 1.5
	if descriptor.SmoothLoss {
		matrices = 15
	}
	seconds := matrices * sampleCount * sampleCount * d.ValueCost() / cyclesPerSecond / float64(d.Env.Pool.Threads())
	if estimate := time.Duration(min(seconds, 1e9)) * time.Second; estimate >= minDuration {
		d.Progress(progress.Report{Long: estimate})
	}
}
