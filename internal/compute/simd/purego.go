package simd

import (
	"math"
	"unsafe"
)

var pureGo = Set{Name: "purego", Single: pureRoutines[float32](), Double: pureRoutines[float64](), MaxScore: maxScore, FindAbove: findAbove,
	Transpose: Transpose[uint32], computeStats: computeStats}

func pureRoutines[T Float]() Routines[T] {
	r := Routines[T]{
		Lanes: 1, DenseWidth: pureWidth, SparseWidth: pureWidth, IntegerWidth: pureWidth, IntegersPerWord: 2,
		Sparse:    func(t *Tile[T]) { sparseTile(t, pureWidth) },
		Indicator: func(t *Tile[T]) { indicatorTile(t, pureWidth, 1) },
		Integer:   func(t *IntegerTile[T]) { integerTile(t, pureWidth, 2) },
		Add:       add[T], Mul: mul[T], Affine: affine[T], Invert: invert[T], Root: root[T], Exp2: exp2[T], AddRows: addRows[T],
		AddProduct: func(u *Update[T]) { addProduct(u, pureWidth) }, AddSparseProduct: addSparseProduct[T], DotRows: dotRows[T],
		Subtract: subtract[T], sumSquares: sumSquares[T],
		SelectUp: selectUp[T], SelectLow: selectLow[T],
	}
	if IsSingle[T]() {
		r.Lookup = func(t *Tile[T]) { lookupTile(t, pureWidth, 1) }
	}
	for combination := range combinations {
		r.Dense[combination] = func(t *Tile[T]) { denseTile(t, pureWidth, combination) }
		r.DenseRow[combination] = func(t *Tile[T]) { denseRow(t, pureWidth, combination) }
	}
	return r
}

// IsSingle reports whether T is float32.
func IsSingle[T Float]() bool { return SizeOf[T]() == 4 }

// SizeOf returns the bytes in a T.
func SizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// Roundoff returns the largest relative error of one rounding to T.
func Roundoff[T Float]() float64 {
	if IsSingle[T]() {
		return 0x1p-24
	}
	return 0x1p-53
}

// Underflow bounds the absolute error of a rounding to T that is too near zero for Roundoff to hold.
func Underflow[T Float]() float64 {
	if IsSingle[T]() {
		return 0x1p-126
	}
	return 0x1p-1022
}

// Exponents are clamped to these, so that no result, nor its product with a coefficient, is a slow subnormal number.
const (
	SingleExponentLimit = 60
	DoubleExponentLimit = 960
)

func exp2[T Float](x []T, scale T) {
	limit := float64(DoubleExponentLimit)
	if IsSingle[T]() {
		limit = SingleExponentLimit
	}
	for i, v := range x {
		exponent := float64(v * scale)
		if !(exponent > -limit) { // NaN is the ∞−∞ of two samples too far apart.
			exponent = -limit
		}
		x[i] = T(math.Exp(min(exponent, limit) * math.Ln2))
	}
}

func add[T Float](x, y []T) {
	for i, v := range y[:len(x)] {
		x[i] += v
	}
}

func mul[T Float](x, y []T) {
	for i, v := range y[:len(x)] {
		x[i] *= v
	}
}

func affine[T Float](x []T, factor, offset T) {
	for i, v := range x {
		x[i] = factor*v + offset
	}
}

func invert[T Float](x []T) {
	for i, v := range x {
		x[i] = 1 / v
	}
}

func root[T Float](x []T) {
	for i, v := range x {
		x[i] = T(math.Sqrt(float64(max(v, 0))))
	}
}

func addRows[T Float](sums []float64, rows [][]T, from int, coef []float64) {
	for r, row := range rows {
		for c, v := range row[from:][:len(sums)] {
			sums[c] += coef[r] * float64(v)
		}
	}
}

// Transpose is [Set.Transpose] for words of any size. Four must divide len(rows).
func Transpose[W uint32 | uint64](dst, words []W, depth int, rows []int32, flip W) {
	for r := 0; r < len(rows); r += 4 {
		a := words[int(rows[r])*depth:][:depth]
		b, c, d := words[int(rows[r+1])*depth:][:len(a)], words[int(rows[r+2])*depth:][:len(a)], words[int(rows[r+3])*depth:][:len(a)]
		for f, word := range a {
			to := dst[f*len(rows)+r:][:4]
			to[0], to[1], to[2], to[3] = word^flip, b[f]^flip, c[f]^flip, d[f]^flip
		}
	}
}

func subtract[T Float](dst []T, x, y []float64) {
	for i := range dst {
		dst[i] = T(x[i] - y[i])
	}
}
