package kernel

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Precomputed reads kernel values from the samples themselves, in LIBSVM's layout: feature j of a sample is its kernel
// value with training sample j, and feature 0 of a training sample is its own serial number, from 1.
type Precomputed struct{}

// Eval returns b's kernel value with the training sample a.
func (Precomputed) Eval(a, b data.Vector) float64 { return b.ValueOf(Serial(a)) }

func (Precomputed) formula() kernelspec.Formula {
	return kernelspec.Formula{Metric: kernelspec.Precomputed}
}

func init() { register[Precomputed](kernelspec.Descriptor{Name: "precomputed"}) }

// Serial returns the serial number of a training sample of a precomputed kernel, or 0 if it has none.
func Serial(v data.Vector) int { return int(v.ValueOf(0)) }
