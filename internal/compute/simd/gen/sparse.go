package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sparseVectors is enough sums to fill every multiply-add pipeline: x86 has two of four stages, and NEON up to four.
func (t target) sparseVectors() int { return pick(t.neon(), 16, 8) }

// flushEvery is the number of sparse rows that are added up before the sum is widened to float64.
const flushEvery = 8

// eachEntry passes the index of each of a sparse row's entries, and the address of its feature in the named panel.
func (b block) eachEntry(row reg.Register, name string, rowBytes int, f func(entry reg.Register, columns operand.Mem)) {
	entry, end, bounds := asm.GP64(), asm.GP64(), indexed(b.slice("Starts"), row, 8)
	asm.MOVQ(bounds, entry)
	asm.MOVQ(bounds.Offset(8), end)
	slots, panel := b.slice("Slots"), b.slice(name)
	loop(entry, end, 1, func() {
		columns := asm.GP64()
		asm.MOVLQSX(indexed(slots, entry, 4), columns)
		asm.SHLQ(operand.U8(bits.TrailingZeros(uint(rowBytes))), columns)
		asm.ADDQ(panel, columns)
		f(entry, at(columns))
	})
}

func (b block) addProducts(row reg.Register) {
	values := b.slice("Values")
	b.eachEntry(row, "Panel", b.vectors*b.bytes, func(entry reg.Register, columns operand.Mem) {
		b.broadcast(indexed(values, entry, b.size), b.free(0))
		b.each(func(_, v int) { b.packed("VFMADD231", columns.Offset(v*b.bytes), b.free(0), b.v(v)) })
		b.prefetch()
	})
}

// countMatches counts in the bytes of the first free registers, so that one instruction serves four or eight vectors of columns.
func (b block) countMatches(row reg.Register, counters int) {
	for c := range counters {
		b.zero(b.free(c))
	}
	b.eachEntry(row, "Marks", counters*b.bytes, func(_ reg.Register, columns operand.Mem) {
		for c := range counters {
			emit("VPADDB", columns.Offset(c*b.bytes), b.free(c), b.free(c))
		}
	})
}

// testFlush compares the rows that are left after the current one with a multiple of flushEvery, which includes none.
func (b block) testFlush() {
	left := load(b.args.Field("Rows").Len())
	asm.SUBQ(b.position, left)
	asm.DECQ(left)
	asm.TESTQ(operand.U32(flushEvery-1), left)
}

func (b block) addMatches(row reg.Register) {
	counters := b.vectors / b.size
	count, factor := b.free(counters), b.free(counters+1)
	b.countMatches(row, counters)
	b.broadcast(address(b.args.Field("Factor")), factor)
	b.each(func(_, v int) {
		counter := b.free(v / b.size)
		if shift := v % b.size * 8; shift > 0 {
			b.integer("VPSRL", operand.U8(shift), counter, count)
			counter = count
		}
		b.packed("VAND", b.bits("lowByte", 0xff), counter, count)
		switch {
		case b.single():
			emit("VCVTDQ2PS", count, count)
		case b.wide() || b.neon():
			emit("VCVTQQ2PD", count, count)
		default: // AVX2 can't convert 64-bit integers, but they fit the low bits of 2⁵².
			b.packed("VOR", b.constant("twoTo52", 1<<52), count, count)
			b.packed("VSUB", b.constant("twoTo52", 1<<52), count, count)
		}
		b.packed("VFMADD231", count, factor, b.v(v))
	})
}

func (t target) sparseTile(name, depth string, addEntries func(b block, row reg.Register)) string {
	name = t.function(name, "func(t *Tile[$T])")
	b := t.newBlock(t.sparseVectors(), depth)
	count := address(b.args.Field("Rows").Len())

	// The weighted rows since the last flush are added up on the stack.
	pending := t.allocateVectors(b.vectors)
	clearPending := func() {
		t.zero(b.free(0))
		b.each(func(_, v int) { t.move(b.free(0), pending.Offset(v*t.bytes)) })
	}
	clearPending()

	loop(b.position, count, 1, func() {
		numbers := b.rowNumbers()
		b.startFromTerms(numbers)
		b.flag("Resume")
		when(func() {
			b.eachOutput(t.size, func(_ int, out operand.Mem) {
				b.each(func(_, v int) { t.packed("VADD", out.Offset(v*t.bytes), b.v(v), b.v(v)) })
			})
		})
		addEntries(b, numbers[0])
		b.finish(func(coef operand.Mem) {
			t.broadcast(coef, b.free(0))
			b.each(func(_, v int) { t.packed("VFMADD213", pending.Offset(v*t.bytes), b.free(0), b.v(v)) })
			b.testFlush()
			when(func() { b.each(func(_, v int) { t.move(b.v(v), pending.Offset(v*t.bytes)) }) }, func() {
				b.addToSums()
				clearPending()
			})
		})
	})
	finish()
	return name
}
