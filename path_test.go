package mercer_test

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

func TestPathReachesTheOptimumOfSeparateFits(t *testing.T) {
	for shape, at := range map[generate.Shape]func(c float64) mercer.Method{
		generate.Blobs: func(c float64) mercer.Method { return mercer.SVC{C: c} },
		generate.Circles: func(c float64) mercer.Method {
			return mercer.SVC{C: c, ClassWeights: mercer.ClassWeights{Balanced: c > 2}}
		},
		generate.Surface: func(c float64) mercer.Method { return mercer.NuSVR{C: c, Nu: 0.3 + 0.2*math.Sin(c)} },
	} {
		x, y, err := generate.Set{Shape: shape, Rows: 151, Noise: 0.1}.Generate()
		if err != nil {
			t.Fatal(err)
		}
		s := mercer.Settings{Tolerance: 1e-4}
		path, err := s.NewPath(t.Context(), at(1), kernel.RBF{Gamma: 3}, x, y)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []float64{0.01, 0.3, 1, 7, 1e3, 1e4, 1e4, 0.5} {
			got, errPath := path.Fit(at(c))
			want, err := s.Fit(t.Context(), at(c), kernel.RBF{Gamma: 3}, x, y)
			if err != nil || errPath != nil {
				t.Fatal(err, errPath)
			}
			if got, want := got.Summary().Objective, want.Summary().Objective; math.Abs(got-want) > 1e-4*math.Abs(want) {
				t.Errorf("%v at C = %v: the objective is %v, want %v", shape, c, got, want)
			}
		}
		if _, err := path.Fit(mercer.Ridge{}); err == nil {
			t.Error("the path took another method")
		}
	}
}
