package gram

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

func TestOnlyWhatIsAFlagInEveryRowIsKeptApart(t *testing.T) {
	for _, s := range shapes {
		x := s.draw(rand.New(rand.NewPCG(1, 2)), 300, s.features)
		f := newVectors(x, nil).binaryFeatures()
		if mixed := strings.HasPrefix(s.name, "categories"); (f != nil) != mixed {
			t.Errorf("%s has the flags %v", s.name, f)
		} else if mixed {
			x[299] = data.Vector{Index: []int{2}, Value: []float64{2}}
			if late := newVectors(x, nil).binaryFeatures(); late.count != f.count-1 || late.of(2) != noSlot {
				t.Errorf("%s has %d flags, and %d after a 2 in its last row", s.name, f.count, late.count)
			}
		}
	}
}

func TestNewSamplesMayHaveAnyValuesForFlags(t *testing.T) {
	s := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == "categories" })]
	r, k := rand.New(rand.NewPCG(1, 2)), kernel.RBF{Gamma: 0.02}
	x := s.draw(r, 100, s.features)
	v := newVectors(x, nil)
	f := newMixedBinary[float64](v, v.binaryFeatures(), leaf{sum: simd.SquaredDifference})
	vectors, coef := pick(r, 50, len(x))
	e := NewExpansion[data.Vector](k, x, []Sum{{vectors, coef}}, []int{len(x)})
	for _, c := range []struct {
		sample data.Vector
		held   bool
	}{{x[3], true}, {data.Vector{}, true}, {data.Point(0, 1, 0.5), false}, {data.Point(slices.Repeat([]float64{1}, s.features)...), false}} {
		if held := f.newQueryLayout().load(data.Slice[data.Vector]{c.sample}, nil); held != c.held {
			t.Errorf("the form holds %v: %v", c.sample, held)
		}
		var want float64
		for i, vector := range vectors {
			want += coef[i] * k.Eval(x[vector], c.sample)
		}
		got := []float64{0}
		if checkNoError(t, e.One(got, c.sample)); math.Abs(got[0]-want) > 1e-12 {
			t.Errorf("%v gives %v, want %v", c.sample, got[0], want)
		}
	}
}

func TestAnOddSampleLeavesItsNeighboursSumsAlone(t *testing.T) {
	for _, s := range shapes {
		r := rand.New(rand.NewPCG(1, 2))
		x, queries := s.draw(r, 100, s.features), s.draw(r, 90, s.features)
		vectors, coef := pick(r, 50, len(x))
		e := NewExpansion(kernel.Resolve[data.Vector](kernel.RBF{}, x, nil), x, []Sum{{vectors, coef}}, []int{len(x)})
		sums := func(queries data.Slice[data.Vector], threads int) []float64 {
			got := make([]float64, len(queries))
			if err := e.Exact(t.Context(), queries, parallel.New(threads), func(i int, sums []float64) { got[i] = sums[0] }); err != nil {
				t.Fatal(err)
			}
			return got
		}
		want := sums(queries, 1)
		queries[40] = data.Point(0, 0.5)
		want[40] = sums(queries[40:41], 1)[0]
		if !slices.Equal(sums(queries, 1), want) || !slices.Equal(sums(queries, 0), want) {
			t.Errorf("%s: the sums depend on the other samples", s.name)
		}
	}
}

func TestRareFlagsTakeNoRoomInEveryColumn(t *testing.T) {
	const numbers, levels = 30, 1600
	r, x := rand.New(rand.NewPCG(1, 2)), make(data.Slice[data.Vector], 4000)
	for i := range x {
		for feature := range numbers {
			x[i].Index, x[i].Value = append(x[i].Index, 1+feature), append(x[i].Value, r.Float64())
		}
		x[i].Index, x[i].Value = append(x[i].Index, 1+numbers+i%levels), append(x[i].Value, 1)
	}
	if shared, column := NewTiledSource(kernel.RBF{Gamma: 0.1}, x, nil).Bytes(); shared+column > 50*numbers {
		t.Errorf("a sample takes %v bytes, and %v as a column", shared, column)
	}
}

func TestWeightedBinaryFeaturesMatchEval(t *testing.T) {
	random, x := rand.New(rand.NewPCG(1, 2)), make(data.Slice[data.Vector], 70)
	for i := range x {
		values, category := make([]float64, 42), 2+random.IntN(40)
		values[0], values[1], values[category] = random.Float64(), random.Float64(), float64(5*category)*BinaryStep
		x[i] = data.Point(values...)
	}
	if f := newVectors(x, nil).binaryFeatures(); f == nil || f.others.features != 2 {
		t.Fatalf("the binary features are %+v", f)
	}
	for _, k := range []kernel.Numeric{kernel.Manhattan{Gamma: 0.5}, kernel.Laplace{Sigma: 2}, kernel.RBF{Gamma: 0.1}, kernel.ChiSquared{Gamma: 0.5}} {
		rows := slices.Collect(slices.Chunk(make([]float32, len(x)*len(x)), len(x)))
		if err := NewTiledSource(k, x, nil).Single().Columns(Range(len(x))).Fill(t.Context(), rows, Range(len(x))); err != nil {
			t.Fatal(err)
		}
		for i, row := range rows {
			for j, value := range row {
				if expected := k.Eval(x[i], x[j]); !(math.Abs(float64(value)-expected) < 1e-6) {
					t.Fatalf("%T: entry (%d, %d) is %v, expected %v", k, i, j, value, expected)
				}
			}
		}
	}
}
