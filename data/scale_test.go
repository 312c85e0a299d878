package data

import (
	"encoding/json/v2"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func featureValues(x Samples[Vector], feature int) []float64 {
	values := make([]float64, x.Len())
	for i := range values {
		for f, value := range x.At(i).NonZeros() {
			if f == feature {
				values[i] = value
			}
		}
	}
	return values
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func TestScalingReachesItsMoments(t *testing.T) {
	for _, density := range []float64{0.2, 0.8} {
		x := randomRows(rand.New(rand.NewPCG(1, 3)), 500, 6, density)
		standard, minMax := LearnScaling(x, nil, ScaleStandard, 0), LearnScaling(x, nil, ScaleMinMax, 0)
		shifted := density > 0.5
		for feature := 1; feature <= 6; feature++ {
			var mean, square float64
			for _, value := range featureValues(standard.ApplyAll(x, 0), feature) {
				mean, square = mean+value/500, square+value*value/500
			}
			if !near(square-mean*mean, 1) || near(mean, 0) != shifted {
				t.Errorf("density %v: mean %v, mean square %v", density, mean, square)
			}
			values := featureValues(minMax.ApplyAll(x, 0), feature)
			if low, high := slices.Min(values), slices.Max(values); !near(high-low, 2) || shifted && !near(high, 1) {
				t.Errorf("density %v: range %v to %v", density, low, high)
			}
		}
		var buf Vector
		for _, v := range x {
			for got, want := range Zip(standard.Invert(standard.Apply(v, &buf), nil), v) {
				if !near(got, want) {
					t.Fatalf("%v came back as %v", want, got)
				}
			}
		}
		if testing.AllocsPerRun(5, func() { standard.Apply(x[0], &buf); standard.Apply(x[1], &buf) }) > 0 {
			t.Error("Apply allocates")
		}
	}
}

func TestWeightsAreRepeats(t *testing.T) {
	x := randomRows(rand.New(rand.NewPCG(1, 4)), 90, 5, 0.55)
	weights := make([]float64, len(x))
	var repeated Slice[Vector]
	for i, v := range x {
		weights[i], repeated = float64(i%3), append(repeated, slices.Repeat([]Vector{v}, i%3)...)
	}
	for _, mode := range []Scale{ScaleAuto, ScaleStandard, ScaleMinMax} {
		weighted, plain := LearnScaling(x, weights, mode, 0), LearnScaling(repeated, nil, mode, 0)
		for _, v := range x {
			for got, want := range Zip(weighted.Apply(v, nil), plain.Apply(v, nil)) {
				if !near(got, want) {
					t.Fatalf("%v: %v with weights, %v with repeats", mode, got, want)
				}
			}
		}
	}
}

func TestScalingHardColumns(t *testing.T) {
	const far = math.MaxInt32
	features := []int{0, 2, 3, 4, far}
	x := Slice[Vector]{
		{Index: features, Value: []float64{-1.5e308, 1e15, 7e8, 1e-300, 10}},
		{Index: features, Value: []float64{1.5e308, 1e15 + 1, 7e8, 3e-300, 30}},
	}
	for _, mode := range []Scale{ScaleAuto, ScaleStandard, ScaleMinMax} {
		s := LearnScaling(x, nil, mode, 0)
		got := s.Apply(Vector{Index: []int{0, 2, 3, 4, 9, far}, Value: []float64{1.5e308, 1e15 + 1, 5, 3e-300, 42, 30}}, nil)
		for a, b := range Zip(got, Vector{Index: []int{0, 2, 4, 9, far}, Value: []float64{1, 1, 1, 42, 1}}) {
			if !near(a, b) || s.Check() != nil {
				t.Fatalf("%v: got %v", mode, got)
			}
		}
	}
}

func TestAutoScale(t *testing.T) {
	var random *rand.Rand
	sometimes := func(chance, value float64) float64 {
		if random.Float64() < chance {
			return value
		}
		return 0
	}
	for name, c := range map[string]struct {
		features, changed int
		value             func(feature int) float64
	}{
		"binary": {20, 0, func(f int) float64 { return sometimes(float64(f)/20, 1) }},
		"unit":   {20, 0, func(int) float64 { return 2*random.Float64() - 1 }},
		"pixels": {50, 0, func(f int) float64 {
			if f <= 8 {
				return sometimes(0.02, 3)
			}
			return float64(random.IntN(256))
		}},
		"word counts": {500, 0, func(f int) float64 { return sometimes(0.4/math.Sqrt(float64(f)), float64(1+random.IntN(1+f%9))) }},
		"tf-idf":      {500, 0, func(f int) float64 { return sometimes(0.02, random.Float64()/float64(1+f%9)) }},
		"mixed units": {3, 3, func(f int) float64 { return random.Float64() * math.Pow(10, float64(f)) }},
		"tiny":        {3, 3, func(int) float64 { return random.Float64() * 1e-8 }},
		"age and one-hot": {30, 1, func(f int) float64 {
			if f == 1 {
				return float64(18 + random.IntN(60))
			}
			return sometimes(0.1, 1)
		}},
		"a rate and many one-hot": {400, 1, func(f int) float64 {
			if f == 1 {
				return random.Float64() / 1000
			}
			return sometimes(0.01, 1)
		}},
	} {
		random = rand.New(rand.NewPCG(1, 5)) // Each case has its own sequence, since the map's order is random.
		x := make(Slice[Vector], 400)
		for i := range x {
			for f := range c.features {
				x[i].Value = append(x[i].Value, c.value(f+1))
			}
		}
		changed := 0
		if s := LearnScaling(x, nil, ScaleAuto, 0); s != nil {
			changed = len(s.Shifted) + len(s.Scaled)
		}
		if changed != c.changed {
			t.Errorf("%s: %d features change, want %d", name, changed, c.changed)
		}
	}
}

func TestScalingIsReproducible(t *testing.T) {
	x := randomRows(rand.New(rand.NewPCG(1, 6)), 20_000, 10, 0.5)
	want := LearnScaling(x, nil, ScaleStandard, 1)
	text, _ := json.Marshal(LearnScaling(x, nil, ScaleStandard, 8))
	var got *Scaling
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestMalformedScalings(t *testing.T) {
	one := FeatureMap{Feature: 1, Factor: 1}
	for _, s := range []*Scaling{
		{Shifted: []FeatureMap{one, one}},
		{Shifted: []FeatureMap{one}, Scaled: []FeatureMap{one}},
		{Scaled: []FeatureMap{{Feature: 1, Center: 1}}},
		{Scaled: []FeatureMap{{Feature: 1, Factor: math.Inf(1)}}},
	} {
		if s.Check() == nil {
			t.Errorf("%v passed", s)
		}
	}
	var mode Scale
	if _, err := Scale(9).MarshalText(); err == nil || mode.UnmarshalText([]byte("MinMax")) != nil || mode != ScaleMinMax {
		t.Errorf("text marshalling: %v, %v", err, mode)
	}
}
