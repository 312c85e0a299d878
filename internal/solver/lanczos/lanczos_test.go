package lanczos_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/lanczos"
)

func TestSolveFindsTheLargestEntriesOfADiagonalMatrix(t *testing.T) {
	const order, count, blockSize = 400, 4, 6
	for name, c := range map[string]struct {
		eigenvalue    func(i int) float64 // descending
		minIterations int
	}{
		"evenly spaced, with restarts": {func(i int) float64 { return 1 - float64(i)/order }, 20},
		"triple":                       {func(i int) float64 { return 1 / float64(1+i/3) }, 1},
		"rank 2":                       {func(i int) float64 { return float64(max(0, 2-i)) }, 1},
		"mostly negative":              {func(i int) float64 { return 10 - float64(i) }, 1},
	} {
		multiply := func(_ context.Context, dst, v linalg.Matrix) error {
			for j, row := range v {
				for i := range order {
					dst[j][i] = c.eigenvalue(i) * row[i]
				}
			}
			return nil
		}
		problem := lanczos.Problem{Order: order, Count: count, Multiply: multiply, RoundingError: func(norm float64) float64 { return 1e-15 * norm }}
		s, err := lanczos.Solve(t.Context(), problem, lanczos.Settings{BlockSize: blockSize, Tolerance: 1e-9, Progress: func(float64) {}})
		if err != nil || s.Status != solver.Converged || s.Iterations < c.minIterations {
			t.Fatalf("%s: status %v after %d iterations, with the error %v", name, s.Status, s.Iterations, err)
		}
		images := linalg.New(len(s.Vectors), order)
		if err := multiply(t.Context(), images, s.Vectors); err != nil {
			t.Fatal(err)
		}
		for j := range count {
			floats.AddScaled(images[j], -c.eigenvalue(j), s.Vectors[j])
			if residual := floats.Norm(images[j], 2); math.Abs(s.Values[j]-c.eigenvalue(j)) > 1e-11 || residual > 1e-8 || math.Abs(floats.Norm(s.Vectors[j], 2)-1) > 1e-12 {
				t.Errorf("%s: eigenvalue %d is %v with the residual %g, expected %v", name, j, s.Values[j], residual, c.eigenvalue(j))
			}
		}
	}
}
