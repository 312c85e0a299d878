package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the inner loops that take another shape on NEON.

// multiplyByElement runs over the features of dense rows a vector at a time, with an instruction that multiplies by
// one lane. Six rows fill the registers: 24 sums, a vector of each row, and two that the panel streams through. In
// float32, that is 96 multiply-adds for 22 loads. Each of prepare changes a row's vector before it is used.
func (b block) multiplyByElement(name string, rows []reg.Register, c combination, opcode string, prepare ...func(x reg.Register)) {
	b.locate(name, rows)
	panel := b.slice("Panel")
	multiply := func(feature reg.Register, features int) {
		read := pick(features == 1, b.broadcast, b.move)
		for row := range rows {
			read(indexed(rows[row], feature, b.size), b.free(row))
			for _, f := range prepare {
				f(b.free(row))
			}
		}
		for n := range features * b.vectors {
			z := b.free(b.rows + n%2)
			b.move(at(panel).Offset(n*b.bytes), z)
			for row := range rows {
				emit(opcode, b.free(row), z, b.sum(row, n%b.vectors), operand.U8(n/b.vectors))
			}
		}
		asm.ADDQ(operand.U32(features*b.vectors*b.bytes), panel)
	}
	b.eachFeatureBlock(c, func(feature reg.Register, end operand.Mem) {
		inGroups(feature, end, b.lanes(), func(features int) { multiply(feature, features) })
	})
}

// unsignedProducts multiplies signed bytes by unsigned ones with UDOT, since few processors have the mixed USDOT. It
// adds 128 to the rows' bytes, and so starts each sum from −128 times the sum of its column, which it finds first.
func unsignedProducts(first block) func(block) {
	offset, starts := first.bits("byteOffset", 0x80808080), asm.AllocLocal(first.vectors*first.bytes)
	first.clearSums()
	first.move(offset, first.free(0))
	panel := first.slice("Panel")
	loop(zeroed(), address(first.args.Field("Depth")), 1, func() {
		first.each(func(_, v int) {
			first.move(at(panel).Offset(v*first.bytes), first.free(1))
			emit("VUDOTElement", first.free(0), first.free(1), first.v(v), operand.U8(0))
		})
		asm.ADDQ(operand.U32(first.vectors*first.bytes), panel)
	})
	first.each(func(_, v int) {
		first.integer("VNEG", first.v(v), first.v(v))
		first.move(first.v(v), starts.Offset(v*first.bytes))
	})
	return func(b block) {
		b.each(func(row, v int) { b.move(starts.Offset(v*b.bytes), b.sum(row, v)) })
		b.multiplyByElement("Words", b.rowNumbers(), combination{}, "VUDOTElement", func(x reg.Register) { b.packed("VXOR", offset, x, x) })
	}
}

// multiplyHalves multiplies 16-bit integers with widening. Its loads put the two halves of each word in two registers.
func (b block) multiplyHalves() {
	b.clearSums()
	rows := b.rowNumbers()
	b.locate("Words", rows)
	panel := b.slice("Panel")
	b.eachFeature(combination{}, func(feature reg.Register) {
		for v := 0; v < b.vectors; v += 2 {
			emit("VLD2", at(panel), b.free(v), b.free(v+1))
			asm.ADDQ(operand.U32(2*b.bytes), panel)
		}
		for row := range rows {
			emit("VLD2R", indexed(rows[row], feature, b.size), b.free(b.vectors), b.free(b.vectors+1))
			for half := range 2 {
				for v := range b.vectors {
					emit(pick(v%2 == 0, "VSMLAL", "VSMLAL2"), b.free(b.vectors+half), b.free(v-v%2+half), b.sum(row, v))
				}
			}
		}
	})
}

// weighAbove is markAbove without an instruction that gathers a bit from each lane: it adds up the lanes' bits.
func (t target) weighAbove(next func(v int) reg.Register, limit, hits reg.Register) {
	total := t.v(1)
	t.zero(total)
	for v := range t.unroll() {
		x := next(v)
		t.packed("VFCMGT", limit, x, x)
		t.packed("VAND", t.lanesOf(fmt.Sprint("laneBits", v), func(lane int) uint64 { return 1 << (v*t.lanes() + lane) }), x, x)
		t.packed("VOR", x, total, total)
	}
	emit("VADDP", total, total)
	asm.VMOVQ(total, hits)
	asm.TESTQ(hits, hits)
}
