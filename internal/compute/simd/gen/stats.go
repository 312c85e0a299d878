package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// computeStats keeps two running results of each kind, from vector 2 on.
func (t target) computeStats() string {
	const negatedLow, high, fraction, sum, squares = 2, 4, 6, 8, 10
	const roundDown = operand.U8(9)
	name := t.function("computeStats", "func(x []float64) (negatedLow, high, fraction, sum, squares float64)")
	x, other, zero := t.v(0), t.v(1), t.v(squares+2)
	for n := negatedLow; n <= squares+2; n++ {
		t.zero(t.v(n))
	}
	add := func(from, to reg.Register) { t.packed("VADD", from, to, to) }
	t.along([]string{"x"}, func(of element) {
		for v := range t.unroll() {
			t.move(of("x", v), x)
			t.atLeast(x, t.v(high+v%2))
			t.packed("VSUB", x, zero, other)
			t.atLeast(other, t.v(negatedLow+v%2))
			t.packed(pick(t.wide(), "VRNDSCALE", "VROUND"), roundDown, x, other)
			t.packed("VSUB", other, x, other)
			t.atLeast(other, t.v(fraction+v%2))
			add(x, t.v(sum+v%2))
			t.packed("VFMADD231", x, x, t.v(squares+v%2))
		}
	})
	t.returnMaximum(negatedLow, "negatedLow")
	t.returnMaximum(high, "high")
	t.returnMaximum(fraction, "fraction")
	t.returnFolded(sum, "sum", add)
	t.returnFolded(squares, "squares", add)
	finish()
	return name
}

// sumSquares keeps four running sums, from vector 2 on.
func (t target) sumSquares() string {
	const sums = 2
	name := t.function("sumSquares", "func(x []$T) (sum float64)")
	double, x := target{t.set, t.bytes, 8}, t.v(0)
	for v := range double.unroll() {
		double.zero(t.v(sums + v))
	}
	double.along([]string{"x"}, func(of element) {
		for v := range double.unroll() {
			emit(pick(t.single(), "VCVTPS2PD", "VMOVUPD"), t.narrowed(of("x", v)), x)
			double.packed("VFMADD231", x, x, t.v(sums+v))
		}
	})
	add := func(from, to reg.Register) { double.packed("VADD", from, to, to) }
	add(t.v(sums+2), t.v(sums))
	add(t.v(sums+3), t.v(sums+1))
	double.returnFolded(sums, "sum", add)
	finish()
	return name
}
