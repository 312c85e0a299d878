package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transpose takes a vector's worth of rows at a time. It loads four words of every fourth row into the 16-byte parts of
// one vector, so that the shuffles stay inside those parts, where every instruction set has them.
func (t target) transpose() string {
	const side = 4
	name := t.function("transpose", "func(dst, words []uint32, depth int, rows []int32, flip uint32)")
	flip, addresses := t.scalar("flip", 2*side), asm.AllocLocal(8*t.lanes())
	count, first, stride := address(asm.Param("rows").Len()), zeroed(), load(asm.Param("rows").Len())
	asm.SHLQ(operand.U8(2), stride)
	loop(first, count, t.lanes(), func() {
		rows, words, depth := load(asm.Param("rows").Base()), load(asm.Param("words").Base()), load(asm.Param("depth"))
		for n := range t.lanes() {
			row := asm.GP64()
			asm.MOVLQSX(indexed(rows, first, 4).Offset(4*n), row)
			asm.IMULQ(depth, row)
			asm.LEAQ(indexed(words, row, 4), row)
			asm.MOVQ(row, addresses.Offset(8*n))
		}
		out, word := load(asm.Param("dst").Base()), zeroed()
		asm.LEAQ(indexed(out, first, 4), out)
		source := func(n int) operand.Mem {
			row := asm.GP64()
			asm.MOVQ(addresses.Offset(8*n), row)
			return indexed(row, word, 4)
		}
		write := func(v reg.Register) {
			t.packed("VXOR", flip, v, v)
			t.move(v, at(out))
			asm.ADDQ(stride, out)
		}
		inGroups(word, address(asm.Param("depth")), side, func(size int) {
			if size == 1 {
				for n := range t.lanes() {
					value := asm.GP64()
					asm.MOVLQSX(source(n), value)
					asm.MOVL(value.As32(), at(out).Offset(4*n))
				}
				t.move(at(out), t.v(0))
				write(t.v(0))
				return
			}
			for n := range t.lanes() {
				if v, part := n%side, n/side; part == 0 {
					t.move(source(n), vector(v, 16))
				} else {
					emit(pick(t.wide(), "VINSERTF32X4", "VINSERTF128"), operand.U8(part), source(n), t.v(v), t.v(v))
				}
			}
			for n := range side {
				emit(pick(n < 2, "VUNPCKLPS", "VUNPCKHPS"), t.v(n%2*2+1), t.v(n%2*2), t.v(side+n))
			}
			for n := range side {
				emit(pick(n%2 == 0, "VUNPCKLPD", "VUNPCKHPD"), t.v(side+n/2*2+1), t.v(side+n/2*2), t.v(n))
				write(t.v(n))
			}
		})
	})
	finish()
	return name
}
