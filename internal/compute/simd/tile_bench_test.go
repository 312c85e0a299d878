package simd

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// saturators has a routine for each assembled set that does only float32 multiply-adds, and returns how many.
var saturators = map[string]func() int{}

// rate calls work, which returns the operations that it did, and gives their number in a nanosecond.
func rate(work func() int) float64 {
	start := time.Now()
	operations := work()
	return float64(operations) / float64(time.Since(start).Nanoseconds())
}

// BenchmarkDenseTile times the dense tile, counting only the product's operations: the bare product, and the fused RBF
// from products and from differences. It reports the median ratio to the processor's peak, which it measures between
// calls, because the clock's frequency drifts. Time per operation includes both.
func BenchmarkDenseTile(b *testing.B) {
	const rows = 384
	r, saturate := For[float32](), saturators[Active.Name]
	if saturate == nil {
		b.Skip("no assembly to measure the peak with")
	}
	for _, kind := range []struct {
		name        string
		combination Combination
		decay       bool
	}{{"linear", Product, false}, {"rbf", Product, true}, {"differences", SquaredDifference, true}} {
		for _, depth := range []int{8, 22, 100, 200, 784} {
			tile := Tile[float32]{Rows: make([]int32, rows), Values: make([]float32, rows*depth), Depth: depth,
				Panel: make([]float32, depth*r.DenseWidth), RowTerm: make([]float32, rows), ColumnTerm: make([]float32, r.DenseWidth),
				Decay: kind.decay, Scale: -1, Coef: make([]float32, rows), Sums: make([]float64, r.DenseWidth)}
			for i := range tile.Rows {
				tile.Rows[i] = int32(i)
			}
			// Pages that were never written would all be one page in the cache.
			for _, values := range [][]float32{tile.Values, tile.Panel} {
				for i := range values {
					values[i] = float32(i%7) / 64
				}
			}
			b.Run(fmt.Sprintf("%s/features=%d", kind.name, depth), func(b *testing.B) {
				var speeds, shares []float64
				for b.Loop() {
					speed := rate(func() int { r.Dense[kind.combination](&tile); return rows * r.DenseWidth * depth })
					speeds, shares = append(speeds, speed), append(shares, speed/rate(saturate))
				}
				b.ReportMetric(median(speeds)/float64(depth), "values/ns")
				b.ReportMetric(2*median(speeds), "GFLOP/s")
				b.ReportMetric(100*median(shares), "%peak")
			})
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkSparseTile times the fused RBF tiles on rows with 14 of 120 features.
func BenchmarkSparseTile(b *testing.B) {
	const rows, features, entries = 96, 120, 14
	r := For[float32]()
	tile := Tile[float32]{Rows: make([]int32, rows), Values: make([]float32, rows*entries), Starts: []int{0},
		Panel: make([]float32, features*r.SparseWidth), Marks: make([]byte, features*r.SparseWidth),
		RowTerm: make([]float32, rows), ColumnTerm: make([]float32, r.SparseWidth),
		Decay: true, Scale: -1, Coef: make([]float32, rows), Sums: make([]float64, r.SparseWidth)}
	for i := range tile.Rows {
		tile.Rows[i], tile.Starts = int32(i), append(tile.Starts, (i+1)*entries)
		for k := range entries {
			tile.Slots = append(tile.Slots, int32((i*7+k*k)%features))
		}
	}
	for name, routine := range map[string]func(*Tile[float32]){"values": r.Sparse, "indicators": r.Indicator} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				routine(&tile)
			}
			b.ReportMetric(float64(b.N*rows*r.SparseWidth)/float64(b.Elapsed().Nanoseconds()), "values/ns")
		})
	}
}
