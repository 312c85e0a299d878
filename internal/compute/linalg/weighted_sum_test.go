package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

func TestAddWeightedMatchesPlainSums(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for count := 1; count < 15; count++ {
		depth, columns := 1+r.IntN(2*MaxRunLength), simd.Pad*(1+r.IntN(20))
		lines, sums, coef := make([][]float32, depth), New(count, columns), New(count, depth)
		for i := range lines {
			for range columns {
				lines[i] = append(lines[i], r.Float32())
			}
			for c := range coef {
				coef[c][i] = r.NormFloat64()
			}
		}
		AddWeighted(sums, lines, coef)
		AddWeighted(sums, lines, coef)
		for c, sum := range sums {
			for j, actual := range sum {
				var expected float64
				for i, line := range lines {
					expected += 2 * coef[c][i] * float64(line[j])
				}
				if math.Abs(actual-expected) > 1e-4 {
					t.Fatalf("sum %d of %d, column %d: %v, expected %v", c, count, j, actual, expected)
				}
			}
		}
	}
}

func TestAddDotsMatchesPlainSums(t *testing.T) {
	checkAddDots[float32](t, 1e-3)
	checkAddDots[float64](t, 1e-11)
}

func checkAddDots[T simd.Float](t *testing.T, tolerance float64) {
	t.Helper()
	const lineCount, first = 13, 2
	r := rand.New(rand.NewPCG(1, 2))
	var lineBuffer, vectorBuffer Buffer[T]
	for _, size := range [][2]int{{1, 5}, {4, 2000}, {26, 64}} {
		count, depth := size[0], size[1]
		lines, vectors, sums := newRandomMatrix(r, lineCount, depth), newRandomMatrix(r, count, depth), New(count, first+lineCount)
		for range 2 {
			AddDots(sums, first, lineBuffer.Convert(lines, 0, depth), vectorBuffer.Convert(vectors, 0, depth))
		}
		for c, vector := range vectors {
			for i, line := range lines {
				if expected := 2 * floats.Dot(vector, line); !(math.Abs(sums[c][first+i]-expected) < tolerance) {
					t.Fatalf("%d vectors: sum (%d, %d) is %v, expected %v", count, c, i, sums[c][first+i], expected)
				}
			}
		}
	}
}
