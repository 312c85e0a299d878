package dataset

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// Under the linear kernel, features far from the origin make kernel values so large that their differences are lost.
// Where the coefficients sum to zero, shifting the origin changes only the bias, so such a fit runs on shifted samples.

// shiftOrigin sets d.Origin, and returns the samples of the kernel matrix.
func (d *Dataset[S]) shiftOrigin(hasFreeBias bool, threads int) data.Samples[S] {
	if !hasFreeBias || !kerneltree.IsLinear(d.Kernel) {
		return d.Samples
	}
	x := any(d.Samples).(data.Samples[data.Vector])
	if d.Origin = samples.FindOriginShift(x); d.Origin != nil && d.Centers > 0 {
		d.useFirstSampleAsOrigin(x.At(0))
	}
	return any(d.Origin.ApplyAll(x, threads)).(data.Samples[S])
}

// useFirstSampleAsOrigin is for a fit on centers, whose coefficients need not sum to zero. The sample at the origin can
// make them do so, at the cost of one center.
func (d *Dataset[S]) useFirstSampleAsOrigin(first data.Vector) {
	if d.Centers == 1 {
		d.Origin = nil
		return
	}
	if d.Centers < d.Samples.Len() {
		d.Centers--
	}
	d.Origin = &data.Scaling{}
	for feature, value := range first.NonZeros() {
		d.Origin.Shifted = append(d.Origin.Shifted, data.FeatureMap{Feature: feature, Center: value, Factor: 1})
	}
}

// restoreOrigin converts functions of the shifted samples to functions of d.Samples.
func (d *Dataset[S]) restoreOrigin(functions []modelspec.Function) {
	if d.Origin == nil {
		return
	}
	x, shift := any(d.MatrixSamples).(data.Samples[data.Vector]), d.Origin.Apply(data.Vector{}, nil)
	products := make([]float64, x.Len())
	for i := range products {
		products[i] = kernel.Linear{}.Eval(x.At(i), shift)
	}
	for i := range functions {
		f := &functions[i]
		if d.Centers > 0 && d.Axes == nil {
			if !slices.Contains(f.Vectors, 0) {
				f.Vectors, f.Coef = append(f.Vectors, 0), append(f.Coef, 0)
			}
			f.Coef[slices.Index(f.Vectors, 0)] -= floats.Sum(f.Coef)
		}
		for k, sample := range f.Vectors {
			f.Bias += f.Coef[k] * products[sample]
		}
	}
}
