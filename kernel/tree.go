package kernel

import (
	"math"
	"reflect"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// This file walks combinations with type switches. Methods would not do: a user's kernel that embeds a built-in one
// would inherit them, and be mistaken for it.

// dereference turns a pointer to one of this package's kernels into a value, and a nil pointer or function into nil.
func dereference[S any](k Kernel[S]) Kernel[S] {
	v := reflect.ValueOf(k)
	switch pointer := v.Kind() == reflect.Pointer; {
	case (pointer || v.Kind() == reflect.Func) && v.IsNil():
		return nil
	case pointer && v.Type().Elem().PkgPath() == reflect.TypeFor[RBF]().PkgPath():
		return dereference(v.Elem().Interface().(Kernel[S]))
	}
	return k
}

// parts returns the kernels that k combines.
func parts[S any](k Kernel[S]) []Kernel[S] {
	switch k := any(k).(type) {
	case Sum[S]:
		return k
	case Product[S]:
		return k
	case Affine[S]:
		return []Kernel[S]{k.Kernel}
	case Power[S]:
		return []Kernel[S]{k.Kernel}
	case Normalized[S]:
		return []Kernel[S]{k.Kernel}
	case Columns:
		inner, _ := k.Kernel.(Kernel[S]) // S is data.Vector, so only nil fails.
		return []Kernel[S]{inner}
	}
	return nil
}

// scope holds the features of each Columns around a kernel.
type scope [][]int

func (s scope) has(feature int) bool {
	for _, features := range s {
		if _, ok := slices.BinarySearch(features, feature); !ok {
			return false
		}
	}
	return true
}

// rewrite returns a copy of k, free of pointers to built-in kernels, in which replace has been applied from left to
// right to each numeric kernel that is not a combination.
func rewrite[S any](k Kernel[S], within scope, replace func(Numeric, scope) Numeric) Kernel[S] {
	k = dereference(k)
	if columns, ok := any(k).(Columns); ok {
		within = append(within, columns.Features)
	}
	inner := slices.Clone(parts(k))
	for i, part := range inner {
		inner[i] = rewrite(part, within, replace)
	}
	switch k := any(k).(type) {
	case Sum[S]:
		return Sum[S](inner)
	case Product[S]:
		return Product[S](inner)
	case Affine[S]:
		return Affine[S]{inner[0], k.Factor, k.Offset}
	case Power[S]:
		return Power[S]{inner[0], k.Exponent}
	case Normalized[S]:
		return Normalized[S]{inner[0]}
	case Columns:
		return any(Columns{inner[0].(Numeric), slices.Clone(k.Features)}).(Kernel[S])
	case Numeric:
		return replace(k, within).(Kernel[S])
	}
	return k
}

// valueTriple holds a kernel's values for two samples with themselves and with each other.
type valueTriple struct{ aa, bb, ab float64 }

func (v valueTriple) each(f func(float64) float64) valueTriple {
	return valueTriple{f(v.aa), f(v.bb), f(v.ab)}
}

func (v valueTriple) normalized() valueTriple {
	divide := func(ab, aa, bb float64) float64 {
		if aa <= 0 || bb <= 0 {
			return 0
		}
		return ab / (math.Sqrt(aa) * math.Sqrt(bb))
	}
	return valueTriple{divide(v.aa, v.aa, v.aa), divide(v.bb, v.bb, v.bb), divide(v.ab, v.aa, v.bb)}
}

// evalTriple returns the values of k in one walk. Three calls of Eval would triple again in each Normalized inside k.
func evalTriple[S any](k Kernel[S], a, b S) valueTriple {
	switch k := any(k).(type) {
	case Sum[S]:
		var sum valueTriple
		for _, term := range k {
			v := evalTriple(term, a, b)
			sum = valueTriple{sum.aa + v.aa, sum.bb + v.bb, sum.ab + v.ab}
		}
		return sum
	case Product[S]:
		product := valueTriple{1, 1, 1}
		for _, factor := range k {
			v := evalTriple(factor, a, b)
			product = valueTriple{product.aa * v.aa, product.bb * v.bb, product.ab * v.ab}
		}
		return product
	case Affine[S]:
		return evalTriple(k.Kernel, a, b).each(func(x float64) float64 { return k.Factor*x + k.Offset })
	case Power[S]:
		return evalTriple(k.Kernel, a, b).each(func(x float64) float64 { return math.Pow(x, float64(k.Exponent)) })
	case Normalized[S]:
		return evalTriple(k.Kernel, a, b).normalized()
	case Columns:
		return evalTriple(k.Kernel, k.Select(any(a).(data.Vector)), k.Select(any(b).(data.Vector)))
	}
	return valueTriple{k.Eval(a, a), k.Eval(b, b), k.Eval(a, b)}
}
