package kernel

import (
	"math"
	"reflect"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// builtin is a kernel of this package that has an expression. Its file defines the struct, Eval as the float64
// reference, the formula that the tiles compute, and the descriptor.
type builtin interface {
	Numeric
	formula() kernelspec.Formula
}

// register completes the descriptor of K, and registers it.
func register[K builtin](d kernelspec.Descriptor) {
	d.Type = reflect.TypeFor[K]()
	d.Formula = func(k any) kernelspec.Formula { return k.(K).formula() }
	kernelspec.Register(d)
}

var gammaParameter = kernelspec.Parameter{Name: "gamma", Kind: kernelspec.Gamma}

// lengthParameter describes a width that can also be written as its reciprocal, gamma.
func lengthParameter(name string) kernelspec.Parameter {
	return kernelspec.Parameter{Name: name, Kind: kernelspec.Length, Spellings: []kernelspec.Spelling{{Name: "gamma", Convert: reciprocal}}}
}

// defaultLength is the length at which a kernel of the Matérn family tends to the default RBF as it gets smoother.
func defaultLength(s kernelspec.Spread) float64 { return math.Sqrt(s.Variance / 2) }

// defaultProductGamma makes gamma·⟨x,x⟩ equal to 1 on average.
func defaultProductGamma(s kernelspec.Spread) float64 { return 1 / s.SquaredNorm }

func dot(a, b data.Vector) (sum float64) {
	if haveSameIndex(a, b) {
		for j, x := range a.Value {
			sum += x * b.Value[j]
		}
		return sum
	}
	for x, z := range data.Zip(a, b) {
		sum += x * z
	}
	return sum
}

func squaredDistance(a, b data.Vector) (sum float64) {
	if haveSameIndex(a, b) {
		for j, x := range a.Value {
			sum += (x - b.Value[j]) * (x - b.Value[j])
		}
		return sum
	}
	for x, z := range data.Zip(a, b) {
		sum += (x - z) * (x - z)
	}
	return sum
}

// haveSameIndex reports whether a and b list the same features, as dense rows do, so that they need no merging.
func haveSameIndex(a, b data.Vector) bool {
	return len(a.Value) == len(b.Value) && slices.Equal(a.Index, b.Index)
}
