package gram

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// shape describes random samples, each kind of which leads to another layout.
type shape struct {
	name     string
	features int
	density  func(feature int) float64
	value    func(r *rand.Rand) float64 // or nil, for binary features in the features that some rows lack
	index    int                        // multiplies the features' numbers
}

func always(int) float64 { return 1 }

var shapes = []shape{
	{"narrow", 3, always, (*rand.Rand).Float64, 1},
	{"wide", 70, always, (*rand.Rand).Float64, 1},
	{"too wide for the cache", 140, always, (*rand.Rand).Float64, 1},
	{"far from the origin", 5, always, func(r *rand.Rand) float64 { return 1e8 + r.Float64() }, 1},
	{"pixels", 161, func(int) float64 { return 0.7 }, func(r *rand.Rand) float64 { return float64(r.IntN(256)) }, 1},
	{"signed integers", 90, always, func(r *rand.Rand) float64 { return float64(r.IntN(7) - 3) }, 1},
	{"indicators", 80, func(int) float64 { return 0.08 }, func(*rand.Rand) float64 { return 1 }, 1},
	{"text", 1500, func(feature int) float64 { return 1.5 / float64(feature+2) }, (*rand.Rand).Float64, 3_000_000_007},
	{"categories", 60, func(feature int) float64 { return []float64{1, 0.04}[min(1, feature%12)] }, nil, 1},
	{"categories beside many numbers", 160, func(feature int) float64 { return []float64{1, 0.02}[min(1, feature%4)] }, nil, 1},
	{"empty", 0, always, nil, 1},
}

func (s shape) draw(r *rand.Rand, rows, features int) data.Slice[data.Vector] {
	x := make(data.Slice[data.Vector], rows)
	for i := range x {
		for feature := range features {
			if s.features == 0 || r.Float64() >= s.density(feature) {
				continue
			}
			value := 1.0
			if s.value != nil {
				value = s.value(r)
			} else if s.density(feature) == 1 {
				value = r.Float64()
			}
			x[i].Index, x[i].Value = append(x[i].Index, (feature+1)*s.index), append(x[i].Value, value)
		}
		if len(x[i].Value) == features && s.index == 1 && i%2 == 0 {
			x[i].Index = nil
		}
	}
	return x
}

func eachCase(t *testing.T, test func(t *testing.T, r *rand.Rand, s shape, k kernel.Numeric, x data.Slice[data.Vector])) {
	defer func(active *simd.Set) { simd.Active = active }(simd.Active)
	kernels := []kernel.Numeric{kernel.Func[data.Vector](kernel.Cosine{}.Eval)}
	names := slices.DeleteFunc(kernelspec.Names(), func(name string) bool { return name == "precomputed" })
	for _, expression := range append(names, "matern(nu=2.5)", "rq(alpha=0.3)", "periodic(period=7)", "poly(degree=5)", "2*rbf + laplace*cosine", "normalize(poly)", "rbf[1-2] + rbf^3") {
		k, err := kernel.Parse(expression)
		if err != nil {
			t.Fatal(err)
		}
		kernels = append(kernels, k)
	}
	for _, simd.Active = range simd.Available() {
		for _, s := range shapes {
			r := rand.New(rand.NewPCG(1, 2))
			x := s.draw(r, 150, s.features)
			for _, k := range kernels {
				if slices.ContainsFunc(x, func(v data.Vector) bool { return kernel.CheckSample(k, v) != nil }) {
					continue
				}
				name, _ := kernel.Format(k)
				t.Run(fmt.Sprint(simd.Active.Name, "/", s.name, "/", name), func(t *testing.T) { test(t, r, s, kernel.Resolve(k, x, nil), x) })
			}
		}
	}
}

func pick(r *rand.Rand, count, limit int) (indices []int32, coef []float64) {
	for range count {
		indices, coef = append(indices, r.Int32N(int32(limit))), append(coef, r.NormFloat64())
	}
	return indices, coef
}

func TestMatricesAreWithinTheirNoiseOfEval(t *testing.T) {
	eachCase(t, func(t *testing.T, r *rand.Rand, _ shape, k kernel.Numeric, x data.Slice[data.Vector]) {
		source := NewTiledSource(k, x, parallel.New(0))
		if single := source.Single(); single != nil {
			checkMatrix(t, r, single, k, x)
		}
		if traits := source.Double().Traits(); traits.RoundingError > 1e-6*traits.MaxAbsValue {
			t.Errorf("float64 has noise %g on values of size %g", traits.RoundingError, traits.MaxAbsValue)
		}
		checkMatrix(t, r, source.Double(), k, x)
		if got, want := source.Diagonal()[7], k.Eval(x[7], x[7]); got != want {
			t.Errorf("diagonal %v, want %v", got, want)
		}
	})
}

func checkMatrix[T simd.Float](t *testing.T, r *rand.Rand, m Matrix[T], k kernel.Numeric, x data.Slice[data.Vector]) {
	rows, coef := pick(r, 1+r.IntN(15), len(x))
	cols, _ := pick(r, 1+r.IntN(140), len(x))
	block, sums := make([]T, len(rows)*len(cols)), make([]float64, len(cols))
	checkNoError(t, m.Block(t.Context(), block, len(cols), rows, cols))
	columns := m.Columns(cols)
	defer columns.Release()
	checkNoError(t, columns.Accumulate(t.Context(), sums, rows, coef))
	allowed := 4*m.Traits().RoundingError + 1e-15*m.Traits().MaxAbsValue
	for j, col := range cols {
		var sum, total float64
		for i, row := range rows {
			want := k.Eval(x[row], x[col])
			if got := float64(block[i*len(cols)+j]); !(math.Abs(got-want) <= allowed) {
				t.Fatalf("%T K[%d,%d] = %v, want %v ± %g", block, row, col, got, want, allowed)
			}
			sum, total = sum+coef[i]*want, total+math.Abs(coef[i])
		}
		if !(math.Abs(sums[j]-sum) <= total*allowed) {
			t.Fatalf("%T sum %d is %v, want %v", block, j, sums[j], sum)
		}
	}
}

func TestExpansionsMatchEvalOnUnseenFeaturesAndValues(t *testing.T) {
	eachCase(t, func(t *testing.T, r *rand.Rand, s shape, k kernel.Numeric, x data.Slice[data.Vector]) {
		queries := s.draw(r, 5, s.features+2*min(1, int(1e7/max(1, slices.Max(append([]float64{0}, x[0].Value...))))))
		if r.IntN(2) == 0 && len(queries[3].Value) > 0 {
			queries[3].Value[0] += 0.5
		}
		sums := make([]Sum, []int{1, 3, 40}[r.IntN(3)])
		for i := range sums {
			sums[i].Vectors, sums[i].Coef = pick(r, 30, len(x))
		}
		if len(sums) == 1 && r.IntN(2) == 0 {
			_, sums[0].Coef = pick(r, len(x), 1)
			sums[0].Vectors = Range(len(x))
		}
		check := func(bounds []float64) Visit {
			return func(i int, got []float64) {
				for n, sum := range sums {
					var want, allowed float64
					for v, vector := range sum.Vectors {
						value := k.Eval(x[vector], queries[i])
						want, allowed = want+sum.Coef[v]*value, allowed+1e-12*(1+math.Abs(value))
					}
					if bounds != nil {
						allowed = bounds[n]
					}
					if !(math.Abs(got[n]-want) <= allowed) {
						t.Errorf("sum %d of sample %d is %v, want %v ± %g", n, i, got[n], want, allowed)
					}
				}
			}
		}
		e, one := NewExpansion(k, x, sums, []int{0, 7, 100, len(x)}), make([]float64, len(sums))
		bounds, estimate := e.Estimate(1e6, nil)
		if err := estimate(t.Context(), queries, nil, check(bounds)); err != nil {
			t.Fatal(err)
		}
		if err := e.Exact(t.Context(), queries, nil, check(nil)); err != nil {
			t.Fatal(err)
		}
		checkNoError(t, e.One(one, queries[3]))
		check(nil)(3, one)
		if bounds := e.EstimateOne(one, queries[3]); bounds != nil {
			check(bounds)(3, one)
		}
	})
}

func TestTheCostModelReachesEveryForm(t *testing.T) {
	if simd.Active.Single.Lanes == 1 {
		return // Without vectors, the integer layout never pays.
	}
	for name, want := range map[string]string{"narrow": "dense", "pixels": "integer", "indicators": "sparse", "text": "inverted"} {
		s := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })]
		x, got := s.draw(rand.New(rand.NewPCG(1, 2)), 150, s.features), ""
		switch f := compile[data.Vector, float32](newCompiler(x, nil), kernel.Resolve(kernel.RBF{}, x, nil)).(type) {
		case *denseLayout[float32]:
			got = "dense"
		case *integerLayout[float32]:
			got = "integer"
		case *sparseLayout[float32]:
			got = map[bool]string{false: "sparse", true: "inverted"}[f.tails > 0]
		}
		if got != want {
			t.Errorf("%s samples get the %s form, want %s", name, got, want)
		}
	}
}

// A solver narrows its columns, widens them again, and comes back to the same rows.
func TestNeitherTheCacheSizeNorThreadsChangeAResult(t *testing.T) {
	x := shapes[1].draw(rand.New(rand.NewPCG(1, 2)), 1200, 200)
	replay := func(wrap func(Matrix[float32], *parallel.Pool) Matrix[float32], threads int) (results []float64) {
		r, pool := rand.New(rand.NewPCG(3, 4)), parallel.New(threads)
		m := wrap(NewTiledSource(kernel.RBF{Gamma: 0.02}, x, pool).Single(), pool)
		for _, width := range []int{1200, 900, 100, 1200, 40} {
			columns, sums := m.Columns(Range(width)), make([]float64, width)
			for range 1 + r.IntN(8) {
				rows, coef := pick(r, 60, min(width, 90))
				checkNoError(t, columns.Accumulate(t.Context(), sums, rows, coef))
				block := make([]float32, 30*30)
				checkNoError(t, m.Block(t.Context(), block, 30, rows[:30], rows[30:]))
				results = append(results, float64(block[r.IntN(len(block))]))
			}
			columns.Release()
			results = append(results, sums...)
		}
		return results
	}
	uncached := func(m Matrix[float32], _ *parallel.Pool) Matrix[float32] { return m }
	cached := func(bytes int) func(Matrix[float32], *parallel.Pool) Matrix[float32] {
		return func(m Matrix[float32], pool *parallel.Pool) Matrix[float32] { return NewCache(m, len(x), bytes, pool) }
	}
	plain, want := replay(uncached, 1), replay(cached(1<<30), 1)
	if !slices.Equal(plain, replay(uncached, 0)) {
		t.Error("threads change the result")
	}
	if !slices.EqualFunc(plain, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Error("the cache changes the values")
	}
	for _, bytes := range []int{0, 100 << 10, 300 << 10} {
		if !slices.Equal(want, replay(cached(bytes), 0)) {
			t.Errorf("a cache of %d bytes changes the result", bytes)
		}
	}
}

func TestSumsTooManyForAPanelAreStillRight(t *testing.T) {
	r, k := rand.New(rand.NewPCG(1, 2)), kernel.RBF{Gamma: 1}
	x, sums := shapes[0].draw(r, 20, 3), make([]Sum, batchSums+1)
	for i := range sums {
		sums[i].Vectors, sums[i].Coef = pick(r, 1, len(x))
	}
	var visited atomic.Int32
	_, each := NewExpansion(k, x, sums, []int{len(x)}).Estimate(1e6, nil)
	err := each(t.Context(), x[:5], parallel.New(0), func(i int, got []float64) {
		visited.Add(1)
		for n, sum := range sums {
			if want := sum.Coef[0] * k.Eval(x[sum.Vectors[0]], x[i]); math.Abs(got[n]-want) > 1e-12 {
				t.Errorf("sum %d of sample %d is %v, want %v", n, i, got[n], want)
				return
			}
		}
	})
	if err != nil || visited.Load() != 5 {
		t.Errorf("visited %d of 5 samples: %v", visited.Load(), err)
	}
}

func checkNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
