package data

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

// heavyTailedRows has a normal feature with one outlier, a log-normal one, and a sparse log-normal one.
func heavyTailedRows(rowCount int) Slice[Vector] {
	random, x := rand.New(rand.NewPCG(2, 1)), make(Slice[Vector], rowCount)
	for i := range x {
		x[i] = Point(50+random.NormFloat64(), math.Exp(3*random.NormFloat64()), 0)
		if i%5 == 0 {
			x[i].Value[2] = math.Exp(3 * random.NormFloat64())
		}
	}
	x[3].Value[0] = 1e9
	return x
}

func TestAutoScaleWithOutliers(t *testing.T) {
	x := heavyTailedRows(30_000)
	scaling, fences := Scaler{Threads: 1}.Learn(x)
	if other, otherFences := (Scaler{Threads: 4}).Learn(x); !reflect.DeepEqual(scaling, other) || !reflect.DeepEqual(fences, otherFences) {
		t.Error("the result depends on the number of threads")
	}
	if m := scaling.Shifted[0]; math.Abs(m.Center-50) > 0.05 || math.Abs(m.Factor-1) > 0.05 || m.Log.Width != 0 {
		t.Errorf("the normal feature has %+v", m)
	}
	if scaling.Shifted[1].Log.Width == 0 || scaling.Scaled[0].Log.Width == 0 || scaling.Check() != nil || scaling.CheckAffine() == nil {
		t.Errorf("expected logarithms of features 2 and 3, got %+v", scaling)
	}
	if clipped, changed := fences.Clip(scaling.Apply(x[3], nil)); !changed || clipped.Value[0] > 6 {
		t.Errorf("the outlier is clipped to %v", clipped)
	}
	for _, v := range x[:100] {
		scaled := scaling.Apply(v, nil)
		if v.Value[2] == 0 && scaled.Value[2] != 0 {
			t.Fatalf("a zero of the sparse feature became %v", scaled.Value[2])
		}
		for got, expected := range Zip(scaling.Invert(scaled, nil), v) {
			if !near(got, expected) {
				t.Fatalf("%v came back as %v", expected, got)
			}
		}
	}
	if affine, _ := (Scaler{InnerProduct: true}).Learn(x); affine.CheckAffine() != nil {
		t.Errorf("the scaling for an inner product is %+v", affine)
	}
}

func TestValuesOfARareClassAreNotOutliers(t *testing.T) {
	random, x, classes := rand.New(rand.NewPCG(2, 2)), make(Slice[Vector], 2000), make([]float64, 2000)
	for i := range x {
		if x[i] = Point(100 + random.NormFloat64()); i < 20 {
			x[i].Value[0], classes[i] = 1e4*(1+random.Float64()), 1
		}
	}
	scaling, _ := Scaler{Classes: classes}.Learn(x)
	if gap := math.Abs(scaling.Apply(Point(1e4), nil).Value[0] - scaling.Apply(Point(2e4), nil).Value[0]); gap > 10 {
		t.Errorf("the rare class spans %v deviations", gap)
	}
}
