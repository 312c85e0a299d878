package main

import (
	"fmt"
	"math/big"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// exponentLimit matches simd.SingleExponentLimit and simd.DoubleExponentLimit.
func (t target) exponentLimit() float64 { return pick(t.single(), 60.0, 960.0) }

// power replaces each x in the first count vectors by 2^x, as 2^⌊x⌋ times a polynomial in the fraction. NaN counts as
// very negative. As many vectors as the other registers allow go in step, since each is one long chain.
func (t target) power(count int) {
	scratch := pick(t.neon(), 3, 2)
	abreast := min(8, (t.registers()-count)/scratch)
	for first := 0; first < count; first += abreast {
		for _, step := range t.powerSteps() {
			for n := range min(abreast, count-first) {
				own := count + scratch*n
				step(t.v(first+n), t.v(own), [2]reg.Register{t.v(own + 1), t.v(own + scratch - 1)})
			}
		}
	}
}

// powerStep is an instruction on a vector x and its scratch registers. The polynomial from coefficient k on is in
// value[k%2]. Those are one register, except on NEON, whose multiply-add can only overwrite its addend.
type powerStep func(x, part reg.Register, value [2]reg.Register)

func (t target) powerSteps() []powerStep {
	const roundDown = operand.U8(9)
	c := powerCoefficients(pick(t.single(), 6, 11))
	coefficient := func(k int) operand.Mem { return t.constant(fmt.Sprint("power", k), c[k]) }
	steps := []powerStep{func(x, part reg.Register, value [2]reg.Register) {
		t.atLeast(t.constant("lowestExponent", -t.exponentLimit()), x)
		t.packed(pick(t.wide(), "VREDUCE", "VROUND"), roundDown, x, part)
		if !t.wide() {
			t.packed("VSUB", part, x, x)
		}
		t.move(coefficient(len(c)-1), value[(len(c)-1)%2])
	}}
	for k := len(c) - 2; k >= 0; k-- {
		steps = append(steps, func(x, part reg.Register, value [2]reg.Register) {
			if t.neon() {
				t.move(coefficient(k), value[k%2])
				t.packed("VFMADD231", value[(k+1)%2], x, value[k%2])
				return
			}
			t.packed("VFMADD213", coefficient(k), pick(t.wide(), part, x), value[0])
		})
	}
	return append(steps, func(x, part reg.Register, value [2]reg.Register) {
		if t.wide() {
			t.packed("VSCALEF", x, value[0], x)
			return
		}
		// Adding this leaves ⌊x⌋ in the low bits, from where it is shifted into the exponent.
		mantissa := pick(t.single(), 23, 52)
		t.packed("VADD", t.constant("integerShift", float64(int64(3)<<(mantissa-1))), part, part)
		t.integer("VPSLL", operand.U8(mantissa), part, part)
		t.integer("VPADD", part, value[0], x)
	})
}

// powerCoefficients approximates 2^x on [0, 1], exactly at 0. It economises the Taylor series of (2^x − 1)/x: each
// term above the degree is replaced by the rest of the Chebyshev polynomial that it leads, in exact arithmetic.
func powerCoefficients(degree int) []float64 {
	const terms = 24
	ln2, _ := new(big.Rat).SetString("0.693147180559945309417232121458176568")
	series := []*big.Rat{ln2}
	for k := int64(2); k <= terms; k++ {
		next := new(big.Rat).Mul(series[k-2], ln2)
		series = append(series, next.Quo(next, big.NewRat(k, 1)))
	}
	for n := terms - 1; n >= degree; n-- {
		// The coefficients of Tₙ(2x−1) follow each other by the ratio below.
		term := series[n]
		for k := int64(n); k > 0; k-- {
			term = new(big.Rat).Mul(term, big.NewRat(-k*(2*k-1), 2*(int64(n)+k-1)*(int64(n)-k+1)))
			series[k-1] = new(big.Rat).Sub(series[k-1], term)
		}
	}
	coefficients := []float64{1}
	for _, c := range series[:degree] {
		value, _ := c.Float64()
		coefficients = append(coefficients, value)
	}
	return coefficients
}
