package kernel

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Cosine is ⟨x,z⟩ / (‖x‖·‖z‖), and 0 if either vector is zero.
type Cosine struct{}

// Eval returns k(a, b).
func (Cosine) Eval(a, b data.Vector) float64 { return Normalized[data.Vector]{Linear{}}.Eval(a, b) }

func (Cosine) formula() kernelspec.Formula {
	return kernelspec.Formula{Metric: kernelspec.InnerProduct, Equivalent: Normalized[data.Vector]{Linear{}}, PositiveDefinite: true}
}

func init() { register[Cosine](kernelspec.Descriptor{Name: "cosine"}) }
