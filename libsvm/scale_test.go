package libsvm

import (
	"io"
	"testing"

	"github.com/mercer-ml/mercer/data/generate"
)

func BenchmarkScale(b *testing.B) {
	x, y, err := generate.Set{Shape: generate.Moons, Rows: 50000, Extra: 20}.Generate()
	for err == nil && b.Loop() {
		r := Range{Limits: Span{-1, 1}, Features: Spans(x)}
		_, err = r.Scale(b.Context(), io.Discard, x, y)
	}
	if err != nil {
		b.Fatal(err)
	}
}
