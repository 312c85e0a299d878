package dataset

import (
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

// Under the linear kernel, w is a sum over the unit vectors of the features, here called axes, with its own entries as
// coefficients. A fit with the axes as centers solves the primal problem directly. It is accurate at any scale of the
// features, whereas a sum over rows loses the small features to cancellation among the large ones.

// maxExactAxes is the largest number of features for which an exact fit may be solved on the axes.
const maxExactAxes = 2048

// AxisBasis describes the axes of a problem. They are the samples that follow its rows.
type AxisBasis struct {
	Samples []int32
	// Matrix returns that of the rows and the axes.
	Matrix func(ctx context.Context) (gram.Source, error)
}

// extendedSamples is some rows, followed by the unit vector of each of some features.
type extendedSamples struct {
	rows     data.Samples[data.Vector]
	rowCount int
	features []int
}

var unitValue = []float64{1}

func (e extendedSamples) Len() int { return e.rowCount + len(e.features) }

func (e extendedSamples) At(i int) data.Vector {
	if i < e.rowCount {
		return e.rows.At(i)
	}
	return data.Vector{Index: e.features[i-e.rowCount:][:1:1], Value: unitValue}
}

// appendAxes sets d.Axes and appends them to the samples, if the kernel is linear and the features are few enough.
func (d *Dataset[S]) appendAxes(ctx context.Context, hasSmoothLoss bool) (err error) {
	if !kerneltree.IsLinear(d.Kernel) || d.Centers == 0 && !hasSmoothLoss || d.Task == modelspec.Projection {
		return nil
	}
	features, maxCount := feature.Inputs(any(d.Samples).(data.Samples[data.Vector])), d.Centers
	if d.Centers == 0 {
		maxCount = min(maxExactAxes, len(d.Y))
	}
	if len(features) == 0 || len(features) > maxCount {
		return nil
	}
	extend := func(rows data.Samples[S]) data.Samples[S] {
		return any(extendedSamples{any(rows).(data.Samples[data.Vector]), len(d.Y), features}).(data.Samples[S])
	}
	d.Samples, d.MatrixSamples = extend(d.Samples), extend(d.MatrixSamples)
	var matrix gram.Source
	d.Axes = &AxisBasis{make([]int32, len(features)), func(ctx context.Context) (_ gram.Source, err error) {
		if matrix == nil {
			matrix, err = d.newAxisMatrix(ctx)
		}
		return matrix, err
	}}
	for i := range features {
		d.Axes.Samples[i] = int32(len(d.Y) + i)
	}
	if d.Centers > 0 {
		d.Matrix, err = d.Axes.Matrix(ctx)
	}
	return err
}

// newAxisMatrix returns a factored matrix, whose products take time linear in the features, unless the memory is limited.
func (d *Dataset[S]) newAxisMatrix(ctx context.Context) (gram.Source, error) {
	matrix, err := backend.New(d.Kernel).Matrix(d.MatrixSamples, d.Env.Pool)
	if err != nil || d.IsMemoryLimited {
		return matrix, err
	}
	lift, err := kerneltree.NewLift(d.Kernel, d.MatrixSamples)
	if err != nil {
		return nil, err
	}
	factored, err := gram.Factored(ctx, matrix, listFeatures(lift, any(d.MatrixSamples).(data.Samples[data.Vector])), d.Env.Pool)
	if err != nil {
		return nil, err
	}
	return factored, nil
}

// UsesAxes reports whether f is a sum over axes rather than rows.
func (p *Problem) UsesAxes(f modelspec.Function) bool {
	return len(f.Vectors) > 0 && f.Vectors[0] >= len(p.Y)
}

// withAxisVectors completes a definition whose functions are sums over axes. It has no Rows.
func (d *Dataset[S]) withAxisVectors(definition modelspec.Definition[S]) modelspec.Definition[S] {
	for _, f := range definition.Functions {
		for k := range f.Vectors {
			f.Vectors[k] -= len(d.Y)
		}
	}
	var axes data.Slice[S]
	for _, sample := range d.Axes.Samples {
		axes = append(axes, d.Samples.At(int(sample)))
	}
	definition.Vectors, definition.Summary.Space = samples.Copy(d.Kernel, axes, d.Env.Pool), modelspec.SpaceLifted
	return definition
}
