package generate_test

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
)

func Example() {
	x, y, err := generate.Set{Shape: generate.Spirals, Rows: 500, Noise: 0.02}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Len(), x.Features(), y.Values[:2])
	// Output: 500 2 [-1 1]
}

func TestNeighboursShareTheirTarget(t *testing.T) {
	for _, shape := range generate.Shapes() {
		x, y, _ := generate.Set{Shape: shape, Rows: 1500, Seed: 1}.Generate()
		agree := 0
		for i := range 300 {
			nearest, least := 0, math.Inf(1)
			for j := 300; j < x.Len(); j++ {
				a, b := x.At(i).Value, x.At(j).Value
				if d := math.Hypot(a[0]-b[0], a[1]-b[1]); d < least {
					nearest, least = j, d
				}
			}
			if math.Abs(y.Values[i]-y.Values[nearest]) < 0.3 {
				agree++
			}
			if v := x.At(i).Value; shape == generate.XOR && v[0]*v[1]*y.Values[i] > 0 {
				t.Fatalf("xor labels %v as %v", v, y.Values[i])
			}
		}
		if agree < 265 || slices.Min(y.Values) == slices.Max(y.Values) {
			t.Errorf("%s: %d of 300 agree", shape, agree)
		}
	}
}

func TestWriteMatchesGenerate(t *testing.T) {
	set := generate.Set{Shape: generate.Blobs, Rows: 3000, Extra: 98, Classes: 5, Noise: 0.1, Seed: 2}
	x, y, _ := set.Generate()
	var want, got bytes.Buffer
	if err := data.Write(&want, x, y); err != nil {
		t.Fatal(err)
	}
	if err := set.Write(&got, 2); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Error("the file differs from the matrix", err)
	}
	set.Seed++
	if other, _, _ := set.Generate(); other.At(0).Value[0] == x.At(0).Value[0] || x.Features() != 100 || slices.Max(y.Values) != 5 {
		t.Error("the seed, the extra features or the classes had no effect")
	}
}

func TestBadSets(t *testing.T) {
	for _, set := range []generate.Set{
		{Shape: "square", Rows: 1}, {Shape: generate.XOR}, {Shape: generate.XOR, Rows: 1, Classes: 3},
		{Shape: generate.Blobs, Rows: 1, Classes: 1}, {Shape: generate.XOR, Rows: 1, Extra: -1},
		{Shape: generate.XOR, Rows: 1, Noise: math.NaN()},
	} {
		if _, _, err := set.Generate(); err == nil {
			t.Errorf("%+v passed", set)
		}
	}
}
