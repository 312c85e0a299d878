package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// scaleAndResolve scales d.Samples, and sets d.Kernel to k with its default widths on them.
func (d *Dataset[S]) scaleAndResolve(ctx context.Context, k kernel.Kernel[S], s Settings) error {
	k = kerneltree.Dereference(k)
	fences, err := d.scale(s, k, parallel.New(s.Threads))
	if err != nil {
		return err
	}
	if s.LearnWeights {
		return d.learnWeights(ctx, k, fences)
	}
	if fences.IsEmpty() {
		d.Kernel = kernel.ResolveOn(k, d.Samples, d.Weights, s.Threads)
	} else {
		d.resolveWithOutliers(any(k).(kernel.Numeric), fences, s.Threads)
	}
	return nil
}

// scale scales d.Samples, and returns the fences of the features that have outliers.
func (d *Dataset[S]) scale(s Settings, k kernel.Kernel[S], pool *parallel.Pool) (data.Fences, error) {
	x, numeric := any(d.Samples).(data.Samples[data.Vector])
	mode := s.Scale
	if !numeric || kerneltree.IsPrecomputed(k) {
		if s.Scaling != nil {
			return data.Fences{}, errors.New("Settings.Scaling needs numeric features, and this kernel has none")
		} else if mode != data.ScaleAuto && mode != data.ScaleNone {
			return data.Fences{}, fmt.Errorf("scaling %q needs numeric features, and this kernel has none", mode)
		}
		return data.Fences{}, nil
	}
	if s.Scaling != nil {
		d.Scaling, d.Samples = s.Scaling, any(s.Scaling.ApplyAll(x, pool.Threads())).(data.Samples[S])
		return data.Fences{}, samples.CheckEach(d.Samples, pool, kerneltree.NewSampleCheck(k))
	}
	// Only its author knows what scaling would do to a kernel that has no expression.
	if _, err := kernel.Format(any(k).(kernel.Numeric)); err != nil && mode == data.ScaleAuto {
		return data.Fences{}, nil
	}
	scaler := data.Scaler{Mode: mode, Weights: d.Weights, Threads: pool.Threads()}
	scaler.Novelty, scaler.InnerProduct = d.Task == modelspec.Novelty, kerneltree.UsesInnerProduct(k)
	if d.Task == modelspec.Classification {
		scaler.Classes = d.Y
	}
	scaling, fences := scaler.Learn(x)
	if mode == data.ScaleAuto {
		scaling = withoutInputUnitFeatures(scaling, any(k).(kernel.Numeric))
	}
	if scaling == nil {
		return fences, nil
	}
	scaled := any(scaling.ApplyAll(x, pool.Threads())).(data.Samples[S])
	switch err := samples.CheckEach(scaled, pool, kerneltree.NewSampleCheck(k)); {
	case err == nil:
		d.Scaling, d.Samples = scaling, scaled
		return fences, nil
	case mode != data.ScaleAuto:
		return data.Fences{}, fmt.Errorf("scaling %q doesn't suit the kernel: %w", mode, errors.Unwrap(err))
	}
	return data.Fences{}, nil
}

// resolveWithOutliers chooses the kernel's widths on the winsorized samples, and lowers the weights of samples with
// extreme leverage: those for which k(x, x) is over maxLeverage times what it is after clipping. One of them would
// otherwise decide a linear or polynomial fit. A kernel of distances has none. Unlike clipping, weighting by the
// features alone leaves a regression unbiased.
func (d *Dataset[S]) resolveWithOutliers(k kernel.Numeric, fences data.Fences, threads int) {
	const maxLeverage = 25
	x := any(d.Samples).(data.Samples[data.Vector])
	k = kernel.ResolveOn(k, fences.Winsorize(x), d.Weights, threads)
	if d.Kernel = any(k).(kernel.Kernel[S]); !kerneltree.UsesInnerProduct(k) {
		return
	}
	d.TotalWeight = 0
	replacements := map[int]data.Vector{}
	for i := range d.Weights {
		v := x.At(i)
		if clipped, changed := fences.Clip(v); changed {
			if limit, norm := maxLeverage*k.Eval(clipped, clipped), k.Eval(v, v); 0 < limit && limit < norm {
				factor := (limit / norm) * (limit / norm)
				if d.Weights[i] *= max(factor, minLeverageFactor); factor < minLeverageFactor {
					replacements[i] = clipped // It has no influence either way, but its rounding errors would stall the solver.
				}
			}
		}
		d.TotalWeight += d.Weights[i]
	}
	if len(replacements) > 0 {
		rows := make(data.Slice[data.Vector], x.Len())
		for i := range rows {
			rows[i] = x.At(i)
		}
		for i, clipped := range replacements {
			rows[i] = clipped
		}
		d.Samples = any(rows).(data.Samples[S])
	}
}

// withoutInputUnitFeatures removes from a scaling, which may be nil, the features that k needs in their own unit.
func withoutInputUnitFeatures(scaling *data.Scaling, k kernel.Numeric) *data.Scaling {
	if scaling == nil {
		return nil
	}
	needsInputUnit := func(m data.FeatureMap) bool { return kerneltree.NeedsInputUnit(k, m.Feature) }
	scaling.Shifted, scaling.Scaled = slices.DeleteFunc(scaling.Shifted, needsInputUnit), slices.DeleteFunc(scaling.Scaled, needsInputUnit)
	if len(scaling.Shifted)+len(scaling.Scaled) == 0 {
		return nil
	}
	return scaling
}
