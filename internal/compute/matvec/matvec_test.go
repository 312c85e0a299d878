package matvec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

// The row counts end in a block of fewer rows than a tile, and in a strip with and without padding.
func TestProductMatchesEvalWithAnyCacheAndThreadCount(t *testing.T) {
	const featureCount = 48
	k, random := kernel.RBF{Gamma: 0.02}, rand.New(rand.NewPCG(1, 1))
	for rowCount, width := range map[int]int{stripColumns + blockRows + 3: 1, stripColumns + 32: 5} {
		x, v := make(data.Slice[data.Vector], rowCount), linalg.New(width, rowCount)
		for i := range x {
			values := make([]float64, featureCount)
			for j := range values {
				values[j] = math.Sin(float64(i*featureCount+j) * float64(i+1))
			}
			x[i] = data.Point(values...)
			for _, vector := range v {
				vector[i] = float64(random.IntN(21) - 10)
			}
		}
		multiplyTwice := func(extraBytes int, pool *parallel.Pool) linalg.Matrix {
			dst, product := linalg.New(width, rowCount), New(gram.NewTiledSource(k, x, pool).Double(), rowCount, width, extraBytes, pool)
			defer product.Release()
			for range 2 { // The second product reads the cache.
				if err := product.Multiply(t.Context(), dst, v); err != nil {
					t.Fatal(err)
				}
			}
			return dst.Columns(0, rowCount)
		}
		uncached, cached := multiplyTwice(0, nil), multiplyTwice(1<<26, parallel.New(2))
		if !slices.EqualFunc(uncached, cached, slices.Equal) {
			t.Errorf("%d rows: the cache or the thread count changes the product", rowCount)
		}
		row := make([]float64, rowCount)
		for i := rowCount - 1; i >= 0; i -= 7 {
			for j := range row {
				row[j] = k.Eval(x[i], x[j])
			}
			for c, vector := range v {
				if expected := floats.Dot(row, vector[:rowCount]); !(math.Abs(cached[c][i]-expected) < 1e-10) {
					t.Fatalf("%d rows: product[%d][%d] = %v, expected %v", rowCount, c, i, cached[c][i], expected)
				}
			}
		}
	}
}
