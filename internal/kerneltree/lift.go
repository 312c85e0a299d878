package kerneltree

import (
	"errors"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// LiftCost is the processor cycles that it takes to compute and store one explicit feature.
const LiftCost = 8

// Lift is a kernel's explicit feature map, with its size on some samples.
type Lift struct {
	Map       *feature.Explicit // nil for the linear kernel, whose features keep their numbers
	Dimension int
	// MeanNonZeros counts those of a lifted sample, and MeanInputNonZeros those of a sample itself.
	MeanNonZeros, MeanInputNonZeros float64
}

// NewLift returns an error if the kernel has no finite feature map.
func NewLift[S any](k kernel.Kernel[S], rows data.Samples[S]) (*Lift, error) {
	x, numeric := any(rows).(data.Samples[data.Vector])
	if !numeric {
		return nil, errors.New("only numeric samples can be lifted")
	}
	// Without inputs, this rejects a kernel before any pass over the samples.
	_, err := feature.Exact(any(k).(kernel.Numeric), nil)
	if err != nil {
		return nil, err
	}
	l := new(Lift)
	_, l.Dimension = samples.FeatureRange(x)
	const maxIdentityDimension, maxInspectedRows = 1 << 20, 256
	if !IsLinear(k) || l.Dimension > maxIdentityDimension {
		if l.Map, err = feature.Exact(any(k).(kernel.Numeric), feature.Inputs(x)); err != nil {
			return nil, err
		}
		l.Dimension = l.Map.Dimension()
	}
	count := min(x.Len(), maxInspectedRows)
	for i := range count {
		v := x.At(i * x.Len() / count)
		for range v.NonZeros() {
			l.MeanInputNonZeros += 1 / float64(count)
		}
		if l.Map == nil {
			l.MeanNonZeros = l.MeanInputNonZeros
		} else {
			l.MeanNonZeros += float64(l.Map.NonZeros(v)) / float64(count)
		}
	}
	return l, nil
}

// Apply returns the features of v, which may use the memory of buf.
func (l *Lift) Apply(v data.Vector, buf *data.Vector) data.Vector {
	if l.Map == nil {
		return v
	}
	return l.Map.Apply(v, buf)
}
