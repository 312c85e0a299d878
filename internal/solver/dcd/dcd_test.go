package dcd

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/kernel"
)

const rowCount, featureCount, penalty = 400, 4, 0.1

// newHingeProblem returns the dual of a linear SVC on two overlapping classes. A variable is yᵢ·αᵢ.
func newHingeProblem(ctx context.Context, constraint smo.Constraint) (smo.Problem, *gram.Factor, data.Slice[data.Vector]) {
	random, x := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount)
	p := smo.Problem{Blocks: make([]smo.VariableBlock, 1), Constraint: constraint}
	block := &p.Blocks[0]
	for i := range x {
		y := float64(2*(i%2) - 1)
		x[i] = data.Point(y+random.NormFloat64(), 1+random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
		block.Linear, block.Lower, block.Upper = append(block.Linear, -y), append(block.Lower, min(0, y*penalty)), append(block.Upper, max(0, y*penalty))
	}
	features := gram.Features{Len: rowCount, Dimension: featureCount, Values: featureCount, At: func(i int, _ *data.Vector) data.Vector { return x[i] }}
	factor, err := gram.Factored(ctx, gram.NewTiledSource(kernel.Linear{}, x, nil), features, nil)
	if err != nil {
		panic(err)
	}
	return p, factor, x
}

func TestGuessIsFeasibleAndNearTheOptimum(t *testing.T) {
	for _, constraint := range []smo.Constraint{smo.FixNothing, smo.FixTotal} {
		p, factor, x := newHingeProblem(t.Context(), constraint)
		values, block, w := Guess(t.Context(), p, factor, gram.Range(rowCount), 1e-3)[0], p.Blocks[0], make([]float64, featureCount)
		for i, value := range values {
			if floats.AddScaled(w, value, x[i].Value); value < block.Lower[i] || value > block.Upper[i] {
				t.Fatalf("values[%d] = %v, outside [%v, %v]", i, value, block.Lower[i], block.Upper[i])
			}
		}
		optimum, err := smo.Solve(t.Context(), p, factor, smo.Settings{Tolerance: 1e-8})
		if objective := floats.Dot(w, w)/2 + floats.Dot(block.Linear, values); err != nil || math.Abs(objective/optimum.Objective-1) > 0.01 {
			t.Errorf("constraint %v: objective = %v, optimum = %v, error = %v", constraint, objective, optimum.Objective, err)
		}
		if sum := floats.Sum(values); constraint == smo.FixTotal && math.Abs(sum) > penalty {
			t.Errorf("the variables sum to %v, expected about 0", sum)
		}
	}
}

func TestGuessIsNilAfterCancellationOrNaN(t *testing.T) {
	p, factor, _ := newHingeProblem(t.Context(), smo.FixTotal)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if Guess(ctx, p, factor, gram.Range(rowCount), 1e-3) != nil {
		t.Error("a canceled context gave values")
	}
	p.Blocks[0].Linear = slices.Repeat([]float64{math.NaN()}, rowCount)
	if Guess(t.Context(), p, factor, gram.Range(rowCount), 1e-3) != nil {
		t.Error("a NaN gradient gave values")
	}
}
