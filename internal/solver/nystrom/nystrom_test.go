package nystrom

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/kernel"
)

var testKernel = kernel.RBF{Gamma: 0.5}

// newNoisyBlock returns two overlapping classes in two features. The matrix of 100 or more centers is numerically singular.
func newNoisyBlock(t *testing.T, rowCount, centerCount int, weight float64) (Block, data.Slice[data.Vector]) {
	t.Helper()
	random, x, y := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount), make([]float64, rowCount)
	for i := range x {
		a, b := random.NormFloat64(), random.NormFloat64()
		if x[i] = data.Point(a, b); b+0.5*random.NormFloat64() > math.Sin(2*a) {
			y[i] = 1
		}
	}
	return Block{gram.NewTiledSource(testKernel, x, nil), gram.Range(rowCount), gram.Range(centerCount), y, slices.Repeat([]float64{weight}, rowCount)}, x
}

func mustSolve(t *testing.T, p Problem, settings Settings) Solution {
	t.Helper()
	s, err := Solve(t.Context(), p, settings)
	if err != nil || s.Status != solver.Converged {
		t.Fatalf("status = %v, gap = %g, error = %v", s.Status, s.Gap, err)
	}
	return s
}

func TestBasisFactorsASingularMatrix(t *testing.T) {
	b, x := newNoisyBlock(t, 300, 300, 1)
	pivots, factor, err := selectPivots(t.Context(), b, nil)
	if err != nil || len(pivots) <= linalg.Block || len(pivots) > 200 {
		t.Fatalf("rank = %d, expected 65 to 200; error = %v", len(pivots), err)
	}
	for i := range x {
		for j := range i + 1 {
			var product float64
			for _, row := range factor {
				product += row[i] * row[j]
			}
			if expected := testKernel.Eval(x[i], x[j]); math.Abs(product-expected) > 2e-10 {
				t.Fatalf("RᵀR[%d, %d] = %v, expected %v", i, j, product, expected)
			}
		}
	}
}

// The penalty and the scores are evaluated without the solver's matrices, and the slope along each center must vanish.
func TestSolutionIsStationary(t *testing.T) {
	for _, testLoss := range []loss.Loss{loss.SquaredHinge{}, loss.Squared{}, loss.Squared{Epsilon: 0.2}, loss.Logistic{Classes: 2}} {
		b, x := newNoisyBlock(t, 500, 100, 10)
		s := mustSolve(t, Problem{Loss: testLoss, Rows: b, Sample: b}, Settings{Tolerance: 1e-7})
		gradient, objective := make([]float64, len(b.Centers)+1), 0.0
		for i, row := range x {
			values, slope := make([]float64, len(b.Centers)), []float64{0}
			for j := range values {
				values[j] = testKernel.Eval(x[j], row)
			}
			output := floats.Dot(values, s.Coef[0])
			objective += 10 * testLoss.At(b.Y[i], []float64{output + s.Bias[0]}, slope, []float64{0})
			if floats.AddScaled(gradient, 10*slope[0], append(values, 1)); i < len(values) {
				gradient[i], objective = gradient[i]+output, objective+s.Coef[0][i]*output/2
			}
		}
		for j, slope := range gradient {
			if isUsed := j == len(b.Centers) || s.Coef[0][j] != 0; isUsed && math.Abs(slope) > 1e-4 {
				t.Errorf("%#v: gradient[%d] = %g", testLoss, j, slope)
			}
		}
		if math.Abs(s.Objective/objective-1) > 1e-7 {
			t.Errorf("%#v: objective = %v, expected %v", testLoss, s.Objective, objective)
		}
	}
}

func TestPassCountDoesNotGrowWithTheRows(t *testing.T) {
	for _, rowCount := range []int{3000, 30_000} {
		b, _ := newNoisyBlock(t, rowCount, 150, 100)
		p := Problem{Loss: loss.SquaredHinge{}, Rows: b, Sample: b}
		s := mustSolve(t, p, Settings{Tolerance: 0.01})
		p.Start = s
		precise := mustSolve(t, p, Settings{Tolerance: 1e-4})
		if s.Passes > 100 || s.Objective > precise.Objective*(1+1e-4) {
			t.Errorf("%d rows: %d passes, objective = %v, optimum = %v", rowCount, s.Passes, s.Objective, precise.Objective)
		}
	}
}

func TestSolutionDoesNotDependOnThreads(t *testing.T) {
	b, _ := newNoisyBlock(t, 5000, 100, 1)
	p := Problem{Loss: loss.SquaredHinge{}, Rows: b, Sample: b}
	if !reflect.DeepEqual(mustSolve(t, p, Settings{Tolerance: 0.01}), mustSolve(t, p, Settings{Tolerance: 0.01, Pool: parallel.New(3)})) {
		t.Error("1 and 3 threads give different solutions")
	}
}

func TestCachedValuesDoNotChangeTheSolution(t *testing.T) {
	const rowCount, featureCount = 2500, 40
	random, x := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount)
	for i := range x {
		values := make([]float64, featureCount)
		for j := range values {
			values[j] = random.NormFloat64()
		}
		values[i%3] += 3
		x[i] = data.Point(values...)
	}
	for _, classCount := range []int{2, 3} {
		b := Block{gram.NewTiledSource(kernel.RBF{Gamma: 0.01}, x, nil), gram.Range(rowCount), gram.Range(60), nil, slices.Repeat([]float64{1}, rowCount)}
		for i := range x {
			b.Y = append(b.Y, float64(min(i%3, classCount-1)))
		}
		p := Problem{Loss: loss.Logistic{Classes: classCount}, Rows: b, Sample: b}
		// The smaller budget holds the preconditioner, but not the values of a block.
		uncached, cached := mustSolve(t, p, Settings{Tolerance: 0.01, MemoryBudget: 1 << 18}), mustSolve(t, p, Settings{Tolerance: 0.01, MemoryBudget: 1 << 26})
		if !reflect.DeepEqual(uncached, cached) {
			t.Errorf("%d classes: objective = %v with cached values, and %v without", classCount, cached.Objective, uncached.Objective)
		}
	}
}

func TestStrictMemoryLimit(t *testing.T) {
	b, _ := newNoisyBlock(t, 100, 100, 1)
	_, err := Solve(t.Context(), Problem{Loss: loss.Squared{}, Rows: b, Sample: b}, Settings{Tolerance: 0.01, MemoryBudget: 1 << 10, Strict: true})
	if _, ok := errors.AsType[*MemoryError](err); !ok {
		t.Errorf("error = %v, expected a MemoryError", err)
	}
}
