package dataset

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// minLeverageFactor is the least factor by which the weight of a sample with extreme leverage is lowered.
const minLeverageFactor = 1e-9

// ResolveShared learns the scaling and the kernel's default widths from x. It returns settings and a kernel under which
// a fit to any target has those, and the weights that samples with extreme leverage would get. classes, which may be
// nil, is as in data.Scaler.
func ResolveShared[S any](ctx context.Context, s Settings, k kernel.Kernel[S], x data.Samples[S], classes []float64) (Settings, kernel.Kernel[S], error) {
	d := &Dataset[S]{inputs: fitInputs[S]{settings: s}, Task: modelspec.Classification}
	if d.Env.Pool = parallel.New(s.Threads); classes == nil {
		d.Task, classes = modelspec.Regression, make([]float64, x.Len())
	}
	err := cmp.Or(samples.CheckRows(x.Len(), data.Numbers(classes...), s.Weights), samples.CheckEach(x, d.Env.Pool, kerneltree.NewSampleCheck(k)))
	if err != nil {
		return s, nil, err
	}
	if d.mergeDuplicates(x, classes); d.TotalWeight == 0 {
		return s, nil, errors.New("every row has weight zero")
	}
	original := slices.Clone(d.Weights)
	if err := d.scaleAndResolve(ctx, k, s); err != nil {
		return s, nil, err
	}
	if s.Scale, s.Scaling = data.ScaleNone, d.Scaling; !slices.Equal(original, d.Weights) {
		s.Weights = make([]float64, x.Len())
		for sample, weight := range d.Weights {
			// A sample at the limit has no influence, but its rounding errors would stall the solver.
			if factor := weight / original[sample]; factor > 2*minLeverageFactor {
				for row := range d.duplicates.Rows(sample) {
					s.Weights[row] = factor * d.rowWeight(row)
				}
			}
		}
	}
	return s, d.Kernel, nil
}

// WithTarget returns d for another task and target, which must be equal in the rows that d has merged.
func (d *Dataset[S]) WithTarget(task modelspec.Task, y data.Target) (*Dataset[S], error) {
	changed := *d
	changed.Task, changed.Y = task, y.Subset(d.duplicates.First).Values
	return &changed, changed.setClasses(y.Names, d.Env.Pool)
}
