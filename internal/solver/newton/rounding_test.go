package newton

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/kernel"
)

// Under a wide kernel, the products of rows that are sorted by class add up long runs of terms with one sign.
func TestOutputErrorBoundHoldsForRowsSortedByClass(t *testing.T) {
	const rowCount, classCount, featureCount = 600, 4, 3
	random, x, y := rand.New(rand.NewPCG(1, 2)), make(data.Slice[data.Vector], rowCount), make([]float64, rowCount)
	for i := range x {
		y[i] = float64(i * classCount / rowCount)
		values := make([]float64, featureCount)
		for j := range values {
			values[j] = random.NormFloat64() + 0.3*y[i]
		}
		x[i] = data.Point(values...)
	}
	k := kernel.RBF{Gamma: 1e-4 / featureCount}
	p := Problem{Loss: loss.Logistic{Classes: classCount}, Y: [][]float64{y}, Weights: slices.Repeat([]float64{1}, rowCount)}
	s, err := Solve(t.Context(), p, gram.NewTiledSource(k, x, nil), Settings{Tolerance: 1e-3, ExtraBytes: 1 << 24, Progress: func(float64) {}})
	if err != nil || s.Status != solver.Converged {
		t.Fatalf("error = %v, status = %v", err, s.Status)
	}
	var maxError float64
	for i := range x {
		outputs := make([]float64, classCount)
		for j := range x {
			value := k.Eval(x[i], x[j])
			for c, coef := range s.Coef {
				outputs[c] += coef[j] * value
			}
		}
		for c, output := range outputs {
			maxError = max(maxError, math.Abs(output-s.End.outputs[c][i]))
		}
	}
	if bound := (&optimizer{squaredOutputError: s.End.squaredOutputError}).boundGapError(); !(maxError <= bound) {
		t.Errorf("the largest error of an output is %g, and its bound %g", maxError, bound)
	}
}
