package kernel

import (
	"math"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

func TestTripleWalksOnce(t *testing.T) {
	a, b, calls := data.Point(1, 2, 0), data.Point(3, -1, 5), 0
	var k Numeric = Func[data.Vector](func(a, b data.Vector) float64 { calls++; return Linear{}.Eval(a, b) })
	for range 4 {
		k = Normalized[data.Vector]{Sum[data.Vector]{RBF{0.1}, Product[data.Vector]{Cosine{}, k}}}
		k = Columns{Power[data.Vector]{Affine[data.Vector]{k, 2, 1}, 2}, []int{1, 3}}
	}
	got := evalTriple(k, a, b)
	if calls != 3 || math.Abs(got.aa-9)+math.Abs(got.bb-9)+math.Abs(got.ab-k.Eval(a, b)) > 1e-12 {
		t.Errorf("%d calls gave %v, want 3 calls and %v", calls, got, valueTriple{9, 9, k.Eval(a, b)})
	}
}
