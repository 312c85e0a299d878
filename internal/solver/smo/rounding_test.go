package smo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/kernel"
)

// generateWideRows returns rows of low intrinsic dimension with noisy labels. A tenth of them form a distant cluster, whose
// kernel values have the largest rounding errors.
func generateWideRows(rowCount, featureCount int) (rows data.Slice[data.Vector], labels []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range rowCount {
		a, b, values := random.NormFloat64(), random.NormFloat64(), make([]float64, featureCount)
		for k := range values {
			values[k] = 5 + a*math.Sin(float64(k)) + b*math.Cos(float64(3*k)) + 0.2*random.NormFloat64() + 2.5*float64(boolToInt(i%10 == 3))
		}
		rows, labels = append(rows, data.Point(values...)), append(labels, math.Copysign(1, a*b+0.5*random.NormFloat64()))
	}
	return rows, labels
}

func newClassificationProblem(labels []float64, c float64) Problem {
	block := VariableBlock{Linear: floats.ScaleTo(make([]float64, len(labels)), -1, labels)}
	for _, label := range labels {
		block.Lower, block.Upper = append(block.Lower, min(0, c*label)), append(block.Upper, max(0, c*label))
	}
	return Problem{Blocks: []VariableBlock{block}}
}

func evaluateMatrix(k kernel.Numeric, rows data.Slice[data.Vector]) [][]float64 {
	matrix := make([][]float64, len(rows))
	for i := range matrix {
		matrix[i] = make([]float64, len(rows))
		for j := range i + 1 {
			matrix[i][j] = k.Eval(rows[i], rows[j])
			matrix[j][i] = matrix[i][j]
		}
	}
	return matrix
}

// computeExactGap evaluates the optimality conditions on a kernel matrix from Eval.
func computeExactGap(matrix [][]float64, block VariableBlock, coef []float64) float64 {
	high, low := math.Inf(-1), math.Inf(1)
	for i, row := range matrix {
		score := -floats.Dot(row, coef) - block.Linear[i]
		if coef[i] < block.Upper[i] {
			high = max(high, score)
		}
		if coef[i] > block.Lower[i] {
			low = min(low, score)
		}
	}
	return high - low
}

func TestCachedWideRowsMeetTheReportedGap(t *testing.T) {
	const rowCount, featureCount = 600, 400
	rows, labels := generateWideRows(rowCount, featureCount)
	k := kernel.RBF{Gamma: 0.3 / featureCount}
	matrix, pool := evaluateMatrix(k, rows), parallel.New(0)
	source := gram.NewTiledSource(kernel.Numeric(k), rows, pool)
	for c, expectsFloat64 := range map[float64]bool{1: false, 300: true} {
		var first []float64
		for _, cacheBytes := range []int{1 << 30, 1 << 20} {
			problem := newClassificationProblem(labels, c)
			// The smallest block holds fewer than rowCount variables, so that the solver uses the cache.
			s, err := Solve(t.Context(), problem, source, Settings{Tolerance: 1e-3, CacheBytes: cacheBytes, BlockBytes: MinBlockBytes, Pool: pool})
			if err != nil || s.Status != solver.Converged || s.Double != expectsFloat64 {
				t.Fatalf("C = %v: error %v, status %v, float64 %v", c, err, s.Status, s.Double)
			}
			if gap := computeExactGap(matrix, problem.Blocks[0], s.Coef); gap > s.Gap || s.Gap > 1e-3 {
				t.Errorf("C = %v: the gap is %g, and the reported one %g", c, gap, s.Gap)
			}
			if first == nil {
				first = s.Coef
			} else if !slices.Equal(first, s.Coef) {
				t.Errorf("C = %v: a cache of %d bytes changed the solution", c, cacheBytes)
			}
		}
	}
}

func TestRowsSortedByClassMeetTheTolerance(t *testing.T) {
	const rowCount, categoryCount, levelCount, tolerance = 700, 20, 5, 1e-3
	random, rows, labels := rand.New(rand.NewPCG(1, 2)), make(data.Slice[data.Vector], rowCount), make([]float64, rowCount)
	for i := range rows {
		values := make([]float64, categoryCount*levelCount)
		for category := range categoryCount {
			values[category*levelCount+random.IntN(levelCount)] = 1
		}
		rows[i], labels[i] = data.Point(values...), float64(2*(2*i/rowCount)-1)
	}
	k := kernel.Numeric(kernel.RBF{Gamma: 0.1 / categoryCount})
	matrix, source := evaluateMatrix(k, rows), gram.NewTiledSource(k, rows, nil)
	for _, c := range []float64{60, 100, 160} {
		problem := newClassificationProblem(labels, c)
		// The smallest block holds fewer than rowCount variables, so that tiles update the outputs.
		s, err := Solve(t.Context(), problem, source, Settings{Tolerance: tolerance, CacheBytes: 1 << 26, BlockBytes: MinBlockBytes})
		if err != nil || s.Status != solver.Converged {
			t.Fatalf("C = %v: error %v, status %v", c, err, s.Status)
		}
		if gap := computeExactGap(matrix, problem.Blocks[0], s.Coef); gap > tolerance {
			t.Errorf("C = %v: the gap is %g, and the reported one %g", c, gap, s.Gap)
		}
	}
}

func TestWideRowsMeetAToleranceBelowTheErrorOfExpandedDistances(t *testing.T) {
	const rowCount, featureCount, tolerance = 150, 400, 1e-3
	rows, labels := generateWideRows(rowCount+1, featureCount)
	rows[2], labels[2] = rows[1], -labels[1] // These two coefficients reach C, which scales the rounding error.
	rbf, samples := kernel.RBF{Gamma: 0.5 / featureCount}, gram.Range(rowCount + 1)[1:]
	for _, k := range []kernel.Numeric{rbf, kernel.Affine[data.Vector]{Kernel: rbf, Factor: 0.5}} {
		problem := newClassificationProblem(labels[1:], 1e11)
		s, err := Solve(t.Context(), problem, gram.Subset(gram.NewTiledSource(k, rows, nil), samples), Settings{Tolerance: tolerance})
		if err != nil || s.Status != solver.Converged {
			t.Fatalf("%v: error %v, status %v, gap %g", k, err, s.Status, s.Gap)
		}
		// The reference sums terms of size C, and so has a rounding error of its own.
		if gap := computeExactGap(evaluateMatrix(k, rows[1:]), problem.Blocks[0], s.Coef); gap > 2*tolerance {
			t.Errorf("%v: the gap is %g, expected at most %g", k, gap, 2*tolerance)
		}
	}
}
