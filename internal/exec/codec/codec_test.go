package codec

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

func TestNumbersKeepEveryBit(t *testing.T) {
	type both struct {
		Bulk Floats
		Each []float64
	}
	same := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	for _, values := range [][]float64{nil, {0, math.Copysign(0, -1), 0.5, math.Inf(-1)}, {0.1, 5e-324, math.MaxFloat64, 1 + 0x1p-52, 0x1p-25}} {
		content, err := Encode(both{values, values})
		got, fault := Decode[both](content)
		if err != nil || fault != nil || !slices.EqualFunc(got.Bulk, values, same) || !slices.EqualFunc(got.Each, values, same) {
			t.Errorf("%v came back as %v (%v, %v)", values, got, err, fault)
		}
	}
}

func TestMapsHaveOneKey(t *testing.T) {
	m, keys := map[float64]string{}, map[Hash]bool{}
	for i := range 50 {
		m[float64(i)/3] = "x"
	}
	for range 20 {
		key, _ := Key(m)
		keys[key] = true
	}
	if len(keys) != 1 || keys[Hash{}] {
		t.Errorf("the keys are %v", keys)
	}
}

func TestDecodingIsBounded(t *testing.T) {
	huge, deep := []byte{0x9a, 0x7f, 0xff, 0xff, 0xff, 0}, bytes.Repeat([]byte{0x81}, 1<<20)
	for _, content := range [][]byte{huge, deep, {0x81, 0x42, 8, 0}, {0x81, 0x41, 0}, nil} {
		if _, err := Decode[[]Floats](content); err == nil {
			t.Errorf("%.8x was accepted", content)
		}
	}
}

func TestASealCoversTheName(t *testing.T) {
	sealed := AppendChecksum("a", []byte("content"))
	if content, err := VerifyChecksum("a", sealed); err != nil || string(content) != "content" {
		t.Errorf("got %q and %v", content, err)
	}
	for name, bad := range map[string][]byte{"b": sealed, "a": sealed[1:], "": nil} {
		if _, err := VerifyChecksum(name, bad); err == nil {
			t.Errorf("%q was accepted as %q", bad, name)
		}
	}
}
