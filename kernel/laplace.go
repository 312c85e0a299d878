package kernel

import (
	"cmp"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Laplace is exp(−‖x−z‖₂/Sigma), with the Euclidean distance. A fit chooses a zero Sigma from the data; elsewhere it
// counts as 1.
type Laplace struct{ Sigma float64 }

// Eval returns k(a, b).
func (k Laplace) Eval(a, b data.Vector) float64 {
	return math.Exp(-math.Sqrt(squaredDistance(a, b)) / cmp.Or(k.Sigma, 1))
}

func (k Laplace) formula() kernelspec.Formula { return Matern{Nu: 0.5, Length: k.Sigma}.formula() }

func init() {
	register[Laplace](kernelspec.Descriptor{
		Name: "laplace", Parameters: []kernelspec.Parameter{lengthParameter("sigma")},
		Ambiguous: map[string]string{
			"laplacian": `"laplacian" has two meanings: write laplace for the Euclidean distance, or manhattan for the L1 distance, as in scikit-learn`,
		},
	})
}
