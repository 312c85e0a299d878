package dataset

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train/weights"
	"github.com/mercer-ml/mercer/kernel"
)

// learnWeights multiplies the scaled d.Samples by a learned weight for each feature, folds those into d.Scaling, and sets
// d.Kernel to k with its default widths.
func (d *Dataset[S]) learnWeights(ctx context.Context, k kernel.Kernel[S], fences data.Fences) error {
	x, numeric := any(d.Samples).(data.Samples[data.Vector])
	profile, isDistance := selectProfile(k)
	switch {
	case !d.Task.HasTarget():
		return errors.New("feature weights are learned from a target, and a one-class model or kernel PCA has none")
	case !numeric || !isDistance:
		return errors.New("feature weights need a kernel of distances, such as rbf, laplace, manhattan or matern")
	case d.Scaling != nil && len(d.Scaling.Encoding) > 0:
		return errors.New("feature weights can't be learned on top of an encoding")
	}
	threads, winsorized := d.Env.Pool.Threads(), x
	if !fences.IsEmpty() {
		winsorized = fences.Winsorize(x)
	}
	target := weights.Target{Values: d.Y, ClassCount: d.Classes.Len(), Weights: d.Weights}
	factors, shares, err := weights.LearnFactors(ctx, winsorized, target, profile, d.Seed, d.Env.Pool)
	if err != nil {
		return err
	}
	maps.DeleteFunc(factors, func(feature int, _ float64) bool { return kerneltree.NeedsInputUnit(any(k).(kernel.Numeric), feature) })
	weighting := multiplyFactors(nil, factors)
	d.Scaling, d.featureWeights = multiplyFactors(d.Scaling, factors), modelspec.ListFeatureWeights(shares)
	if err := d.Scaling.Check(); err != nil {
		return err
	}
	d.Samples = any(d.Scaling.ApplyAll(any(d.selectDistinct(d.inputs.x)).(data.Samples[data.Vector]), threads)).(data.Samples[S])
	if fences.IsEmpty() {
		d.Kernel = kernel.ResolveOn(k, d.Samples, d.Weights, threads)
	} else {
		d.Kernel = kernel.ResolveOn(k, any(weighting.ApplyAll(winsorized, threads)).(data.Samples[S]), d.Weights, threads)
	}
	// A worker must get these weights, which it might not learn to the last digit on another processor.
	d.inputs.settings.Scaling, d.inputs.settings.LearnWeights = d.Scaling, false
	return nil
}

// selectProfile returns the profile that is nearest to the first distance kernel in k, if there is one.
func selectProfile[S any](k kernel.Kernel[S]) (profile weights.Profile, found bool) {
	found = kerneltree.Contains(k, func(part kernel.Kernel[S]) bool {
		formula := kernelspec.FormulaOf(part)
		switch {
		case formula.Metric == kernelspec.Manhattan || formula.Metric == kernelspec.ChiSquared:
			profile = weights.Manhattan
		case formula.Transform != nil:
			profile = weights.Matern
		case formula.Metric == kernelspec.Euclidean:
			profile = weights.Laplace
		default:
			profile = weights.Gaussian
		}
		return formula.Metric.IsDistance()
	})
	return profile, found
}

// multiplyFactors returns a copy of scaling, which may be nil, with the given features multiplied by their factors.
func multiplyFactors(scaling *data.Scaling, factors map[int]float64) *data.Scaling {
	result, remaining := new(data.Scaling), maps.Clone(factors)
	if scaling != nil {
		result.Shifted, result.Scaled = slices.Clone(scaling.Shifted), slices.Clone(scaling.Scaled)
	}
	for _, list := range [][]data.FeatureMap{result.Shifted, result.Scaled} {
		for i, m := range list {
			if factor, found := remaining[m.Feature]; found {
				list[i].Factor *= factor
				delete(remaining, m.Feature)
			}
		}
	}
	for feature, factor := range remaining {
		result.Scaled = append(result.Scaled, data.FeatureMap{Feature: feature, Factor: factor})
	}
	slices.SortFunc(result.Scaled, func(a, b data.FeatureMap) int { return a.Feature - b.Feature })
	return result
}
