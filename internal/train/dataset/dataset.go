// Package dataset turns training rows into the [Problem] that a trainer solves, and the trainer's [Solution] into a
// model definition. It validates the rows, merges duplicates, scales the features, resolves the kernel, and selects
// between kernel values and explicit features.
package dataset

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/robust"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/psd"
)

// Dataset is a problem together with what it takes to turn its solutions into model definitions.
type Dataset[S any] struct {
	Problem
	// Env is the environment of the fits, with the pool and the memory that the data leaves them.
	Env exec.Env
	// Kernel is resolved.
	Kernel  kernel.Kernel[S]
	Input   modelspec.Input
	Scaling *data.Scaling
	Samples data.Samples[S] // distinct and scaled
	// Origin, if set, shifts Samples to MatrixSamples, which the kernel matrix is made of.
	Origin        *data.Scaling
	MatrixSamples data.Samples[S]
	Space         modelspec.Space

	featureWeights []modelspec.FeatureWeight
	inputs         fitInputs[S]
	duplicates     samples.Duplicates
}

// New prepares the rows for a valid method and a valid kernel. If env has a pool, the fit is a job of a batch, and uses
// that pool and that memory budget. Otherwise the settings determine both.
func New[S any](ctx context.Context, env exec.Env, s Settings, method modelspec.Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Dataset[S], error) {
	if x == nil || x.Len() == 0 {
		return nil, errors.New("there are no rows to fit")
	}
	d := &Dataset[S]{Env: env, inputs: fitInputs[S]{s, method, x, y},
		Task: method.Task(), Probability: s.Probability, Tolerance: s.Tolerance, MaxIterations: s.MaxIterations,
		Seed: s.Seed, Progress: s.Progress, Centers: s.Centers}
	d.Share = codec.StoreOnce(d.serialize)
	d.Target = sync.OnceValue(func() robust.Summary { return robust.Winsorize(d.Y, d.Weights) })
	if !d.Task.HasTarget() {
		y = data.Target{Values: make([]float64, x.Len())}
	}
	if env.Pool == nil {
		d.Env.Pool = parallel.New(s.Threads)
	}
	err := cmp.Or(samples.CheckRows(x.Len(), y, s.Weights), checkTimes(x.Len(), s.Times), samples.CheckEach(x, d.Env.Pool, kerneltree.NewSampleCheck(k)))
	if err != nil {
		return nil, err
	}
	if d.Input, err = modelspec.MeasureInput(x); err != nil {
		return nil, err
	}
	if x, err = addSerialNumbers(k, x); err != nil {
		return nil, err
	}
	d.mergeDuplicates(x, y.Values)
	if err := d.setClasses(y.Names, d.Env.Pool); err != nil {
		return nil, err
	}
	if s.Probability && s.Times != nil && d.Task != modelspec.Novelty {
		d.splitByTime(s.Times)
	}
	if err := d.scaleAndResolve(ctx, k, s); err != nil {
		return nil, err
	}
	d.MatrixSamples = d.shiftOrigin(modelspec.HasFreeBias(method), s.Threads)
	if d.Matrix, err = backend.New(d.Kernel).Matrix(d.MatrixSamples, d.Env.Pool); err != nil {
		return nil, err
	}
	if err := d.planMemory(s.Memory, env.Pool != nil); err != nil {
		return nil, err
	}
	isEncoded := d.Scaling != nil && len(d.Scaling.Encoding) > 0
	d.EstimatesGap = isEncoded && s.Tolerance > 0
	featureRange := sync.OnceValues(func() (int, int) {
		if isEncoded {
			return 1, d.Scaling.Encoding.OutputCount()
		}
		return samples.FeatureRange(any(x).(data.Samples[data.Vector]))
	})
	if err := kerneltree.CheckColumns(d.Kernel, featureRange); err != nil {
		return nil, err
	}
	hasSmoothLoss := modelspec.Describe(method).SmoothLoss
	if err := d.selectSpace(ctx, s.Space, hasSmoothLoss); err != nil {
		return nil, err
	}
	if err := d.appendAxes(ctx, hasSmoothLoss); err != nil {
		return nil, err
	}
	d.IsPositiveDefinite = kerneltree.IsPositiveDefinite(d.Kernel)
	d.IsIndefinite = !d.IsPositiveDefinite && failsMercerTest(ctx, d.Kernel, d.Samples, s)
	return d, context.Cause(ctx)
}

// mergeDuplicates makes one sample of each group of equal rows, with their total weight.
func (d *Dataset[S]) mergeDuplicates(x data.Samples[S], y []float64) {
	rowWeights := d.inputs.settings.Weights
	d.duplicates = samples.FindDuplicates(x, y, rowWeights, d.Env.Pool)
	d.Y, d.Weights = make([]float64, len(d.duplicates.First)), make([]float64, len(d.duplicates.First))
	d.TotalWeight = floats.Sum(d.Env.Pool.Parts(len(d.Y), samples.RowsPerScan, func(lo, hi int) (total float64) {
		for sample := lo; sample < hi; sample++ {
			var weight float64
			for row := range d.duplicates.Rows(sample) {
				weight += d.rowWeight(row)
			}
			d.Y[sample], d.Weights[sample], total = y[d.duplicates.First[sample]], weight, total+weight
		}
		return total
	}))
	if d.WeightUnit = 1; rowWeights != nil {
		d.WeightUnit = min(1, d.TotalWeight/float64(floats.Count(func(weight float64) bool { return weight > 0 }, rowWeights)))
	}
	d.Samples = d.selectDistinct(x)
}

// selectDistinct returns the first row of each group of duplicates.
func (d *Dataset[S]) selectDistinct(x data.Samples[S]) data.Samples[S] {
	if len(d.Y) < x.Len() {
		return data.Subset(x, d.duplicates.First)
	}
	return x
}

func (d *Dataset[S]) rowWeight(row int) float64 {
	if weights := d.inputs.settings.Weights; weights != nil {
		return weights[row]
	}
	return 1
}

// failsMercerTest applies Mercer's test to so few samples that it takes a small part of a fit's time.
func failsMercerTest[S any](ctx context.Context, k kernel.Kernel[S], x data.Samples[S], s Settings) bool {
	options := psd.Options{Rows: 100, Seed: s.Seed, Threads: s.Threads}
	if kerneltree.IsPrecomputed(k) {
		options.Roundoff = 1e-5 // Files often have six digits.
	}
	result, err := psd.Check(ctx, k, x, options)
	return err == nil && result.Refuted() // The fit itself reports overflow and cancellation.
}
