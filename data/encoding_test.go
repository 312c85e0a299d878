package data_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

func newEncoding() data.Encoding {
	warps := func() []data.Warp {
		return []data.Warp{{Feature: 1, Knots: []float64{0, 2, 10}, Values: []float64{-1, 0, 2}}, {Feature: 3, Knots: []float64{0, 1}, Values: []float64{0, 4}}}
	}
	return data.Encoding{{Warps: warps()}, {Warps: warps(), Mixing: [][]float64{{1, 0.5}, nil}}}
}

func TestEncodingInterpolatesClampsAndMixes(t *testing.T) {
	s := &data.Scaling{Encoding: newEncoding()}
	for _, c := range []struct {
		input    data.Vector
		expected []float64
	}{
		{data.Point(6, 9, 1), []float64{1, 4, 4, 4}},
		{data.Point(-5), []float64{-1, 0, -2, 0}},
		{data.Vector{Index: []int{1, 3}, Value: []float64{math.MaxFloat64, 0.25}}, []float64{2, 1, 4.5, 1}},
	} {
		if actual := s.Apply(c.input, nil).Value; !slices.Equal(actual, c.expected) {
			t.Errorf("%v is encoded as %v, expected %v", c.input, actual, c.expected)
		}
	}
	if v := s.Invert(s.Apply(data.Point(6, 9, 1), nil), nil); !slices.Equal(v.Index, []int{1, 3}) || !slices.Equal(v.Value, []float64{6, 1}) {
		t.Errorf("the inverse is %v", v)
	}
}

func TestMalformedEncodingsAreRejected(t *testing.T) {
	if err := (&data.Scaling{Encoding: newEncoding()}).Check(); err != nil {
		t.Fatal(err)
	}
	for name, corrupt := range map[string]func(data.Encoding){
		"equal knots":       func(e data.Encoding) { e[0].Warps[0].Knots[1] = 0 },
		"one knot":          func(e data.Encoding) { e[0].Warps[1].Knots, e[0].Warps[1].Values = []float64{0}, []float64{0} },
		"missing value":     func(e data.Encoding) { e[1].Warps[0].Values = []float64{0, 1} },
		"NaN value":         func(e data.Encoding) { e[1].Warps[0].Values[0] = math.NaN() },
		"repeated feature":  func(e data.Encoding) { e[0].Warps[1].Feature = 1 },
		"short mixing row":  func(e data.Encoding) { e[1].Mixing[0] = []float64{1} },
		"missing row":       func(e data.Encoding) { e[1].Mixing = e[1].Mixing[:1] },
		"mixed first block": func(e data.Encoding) { e[0] = e[1] },
		"empty block":       func(e data.Encoding) { e[1] = data.EncodingBlock{} },
	} {
		e := newEncoding()
		if corrupt(e); (&data.Scaling{Encoding: e}).Check() == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
