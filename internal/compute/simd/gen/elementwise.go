package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// unroll vectors of float64 fill simd.Pad under AVX-512, and so divide it under every target.
func (t target) unroll() int { return min(4, 32/t.lanes()) }

// element addresses vector v of the slice argument with the given name, at the current step of a loop.
type element func(slice string, v int) operand.Mem

// along emits a loop over the slice arguments, t.unroll() vectors at a time. The first one gives the length.
func (t target) along(slices []string, body func(of element)) {
	bases := map[string]reg.Register{}
	for _, name := range slices {
		bases[name] = load(asm.Param(name).Base())
	}
	index := zeroed()
	loop(index, load(asm.Param(slices[0]).Len()), t.unroll()*t.lanes(), func() {
		body(func(slice string, v int) operand.Mem { return indexed(bases[slice], index, t.size).Offset(v * t.bytes) })
	})
}

// scalar broadcasts a scalar argument to vector n.
func (t target) scalar(name string, n int) reg.Register {
	t.broadcast(address(asm.Param(name)), t.v(n))
	return t.v(n)
}

// update finishes a routine that loads x to the first vectors, changes each, does the rest, and stores them.
func (t target) update(slices []string, change func(of element, v int), rest ...func(count int)) {
	t.along(slices, func(of element) {
		for v := range t.unroll() {
			t.move(of("x", v), t.v(v))
			change(of, v)
		}
		for _, f := range rest {
			f(t.unroll())
		}
		for v := range t.unroll() {
			t.move(t.v(v), of("x", v))
		}
	})
	finish()
}

func (t target) binary(name, stem string) string {
	name = t.function(name, "func(x, y []$T)")
	t.update([]string{"x", "y"}, func(of element, v int) { t.packed(stem, of("y", v), t.v(v), t.v(v)) })
	return name
}

func (t target) affine() string {
	name := t.function("affine", "func(x []$T, factor, offset $T)")
	factor, offset := t.scalar("factor", 13), t.scalar("offset", 14)
	t.update([]string{"x"}, func(_ element, v int) { t.packed("VFMADD213", offset, factor, t.v(v)) })
	return name
}

func (t target) invert() string {
	name := t.function("invert", "func(x []$T)")
	t.move(t.constant("one", 1), t.v(14))
	t.update([]string{"x"}, func(_ element, v int) { t.packed("VDIV", t.v(v), t.v(14), t.v(v)) })
	return name
}

func (t target) root() string {
	name := t.function("root", "func(x []$T)")
	t.zero(t.v(14))
	t.update([]string{"x"}, func(_ element, v int) { t.squareRoot(t.v(14), t.v(v)) })
	return name
}

func (t target) exp2() string {
	name := t.function("exp2", "func(x []$T, scale $T)")
	scale, highest := t.scalar("scale", t.registers()-3), t.v(t.registers()-2) // past the registers of power
	t.move(t.constant("highestExponent", t.exponentLimit()), highest)
	t.update([]string{"x"}, func(_ element, v int) {
		t.packed("VMUL", scale, t.v(v), t.v(v))
		t.packed("VMIN", t.v(v), highest, t.v(v))
	}, t.power)
	return name
}

// narrowed turns the address of a float64 in a loop into that of the target's float at the same index.
func (t target) narrowed(element operand.Mem) operand.Mem {
	element.Scale, element.Disp = uint8(t.size), element.Disp*t.size/8
	return element
}

func (t target) subtract() string {
	name := t.function("subtract", "func(dst []$T, x, y []float64)")
	double, difference := target{t.set, t.bytes, 8}, t.v(0)
	double.along([]string{"dst", "x", "y"}, func(of element) {
		for v := range double.unroll() {
			double.move(of("x", v), difference)
			double.packed("VSUB", of("y", v), difference, difference)
			if !t.single() {
				t.move(difference, of("dst", v))
				continue
			}
			half := vector(0, max(16, t.bytes/2))
			emit(pick(t.bytes == 32, "VCVTPD2PSY", "VCVTPD2PS"), difference, half)
			emit(pick(t.neon(), "VMOVSD", "VMOVUPS"), half, t.narrowed(of("dst", v)))
		}
	})
	finish()
	return name
}

func (t target) addRows() string {
	name := t.function("addRows", "func(sums []float64, rows [][]$T, from int, coef []float64)")
	double, position := target{t.set, t.bytes, 8}, zeroed()
	inGroups(position, address(asm.Param("rows").Len()), 4, func(count int) {
		headers, from, coef := load(asm.Param("rows").Base()), load(asm.Param("from")), load(asm.Param("coef").Base())
		word := asm.GP64() // A slice header is three words.
		asm.LEAQ(indexed(position, position, 2), word)
		rows := make([]reg.Register, count)
		for r := range rows {
			rows[r] = asm.GP64()
			asm.MOVQ(indexed(headers, word, 8).Offset(24*r), rows[r])
			asm.LEAQ(indexed(rows[r], from, t.size), rows[r])
			double.broadcast(indexed(coef, position, 8).Offset(8*r), t.v(8+r))
		}
		double.along([]string{"sums"}, func(of element) {
			for v := range double.unroll() {
				sum := of("sums", v)
				double.move(sum, t.v(v))
				for r, row := range rows {
					var value operand.Op = indexed(row, sum.Index, t.size).Offset(v * double.lanes() * t.size)
					if t.single() {
						emit("VCVTPS2PD", value, t.v(4+r))
						value = t.v(4 + r)
					}
					double.packed("VFMADD231", value, t.v(8+r), t.v(v))
				}
				double.move(t.v(v), sum)
			}
		})
	})
	finish()
	return name
}
