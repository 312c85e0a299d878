package kernel

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Linear is ⟨x,z⟩.
type Linear struct{}

// Eval returns k(a, b).
func (Linear) Eval(a, b data.Vector) float64 { return dot(a, b) }

func (Linear) formula() kernelspec.Formula {
	return kernelspec.Formula{Metric: kernelspec.InnerProduct, Rate: 1, PositiveDefinite: true}
}

func init() { register[Linear](kernelspec.Descriptor{Name: "linear", GrowsWithNorm: true}) }
