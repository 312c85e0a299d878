package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// planeBytes and tableLength match simd.Table.
const (
	planeBytes  = 64
	tableLength = 16
)

// lookupBlock is the registers of the lookup tile: the sums, a counter for each four of them, a weight, and five more.
type lookupBlock struct {
	block
	counters int
}

func (b lookupBlock) weight() reg.Register     { return b.free(b.counters) }
func (b lookupBlock) spare(n int) reg.Register { return b.free(b.counters + 1 + n) }

// lookUp passes each vector of values that the counters select from one of the two tables. It finds the four bytes of the values
// apart, with byte shuffles, and interleaves them. prepare may change the indices first.
func (b lookupBlock) lookUp(table int, prepare func(indices reg.Register), use func(v int, values reg.Register)) {
	// The interleaving takes four successive bytes of each 16 for a vector, while a counter has a vector's bytes four apart.
	order := b.lanesOf("transposedBytes", func(lane int) uint64 { return 0x0c080400 + 0x01010101*uint64(lane%4) })
	planes := at(load(b.args.Field("Table"))).Offset(4 * table * planeBytes)
	for c := range b.counters {
		indices := b.spare(4)
		emit("VPSHUFB", order, b.free(c), indices)
		prepare(indices)
		for p := range 4 {
			b.move(planes.Offset(p*planeBytes), b.spare(p))
			emit("VPSHUFB", indices, b.spare(p), b.spare(p))
		}
		emit("VPUNPCKLBW", b.spare(1), b.spare(0), b.spare(4))
		emit("VPUNPCKHBW", b.spare(1), b.spare(0), b.spare(1))
		emit("VPUNPCKLBW", b.spare(3), b.spare(2), b.spare(0))
		emit("VPUNPCKHBW", b.spare(3), b.spare(2), b.spare(3))
		for v := range 4 {
			emit(pick(v%2 == 0, "VPUNPCKLWD", "VPUNPCKHWD"), b.spare(pick(v < 2, 0, 3)), b.spare(pick(v < 2, 4, 1)), b.spare(2))
			use(4*c+v, b.spare(2))
		}
	}
}

// eachValue counts the features that the current row shares with each column, and passes the table's values for those counts.
// It sets the weight to the row's term, and calls weigh before the first value.
func (b lookupBlock) eachValue(weigh func(), use func(v int, values reg.Register)) {
	row := b.rowNumbers()[0]
	b.countMatches(row, b.counters)
	b.broadcast(indexed(b.slice("RowTerm"), row, b.size), b.weight())
	weigh()
	length, bounds := asm.GP64(), indexed(b.slice("Starts"), row, 8)
	asm.MOVQ(bounds.Offset(8), length)
	asm.SUBQ(bounds, length)
	asm.TESTQ(operand.U32(0x100-tableLength), length)
	when(func() {
		upperValues := b.allocateVectors(b.vectors)
		maskIndices := func(indices reg.Register) { b.packed("VAND", b.bits("lowNibbles", 0x0f0f0f0f), indices, indices) }
		b.lookUp(1, func(indices reg.Register) {
			b.integer("VPSRL", operand.U8(bits.TrailingZeros(tableLength)), indices, indices)
			maskIndices(indices)
		}, func(v int, values reg.Register) { b.move(values, upperValues.Offset(v*b.bytes)) })
		b.lookUp(0, maskIndices, func(v int, values reg.Register) {
			b.packed("VMUL", upperValues.Offset(v*b.bytes), values, values)
			use(v, values)
		})
	}, func() { b.lookUp(0, func(reg.Register) {}, use) })
}

// lookupTile is for float32 only.
func (t target) lookupTile() string {
	name := t.function("lookup", "func(t *Tile[$T])")
	b := lookupBlock{t.newBlock(t.sparseVectors(), ""), t.sparseVectors() / t.size}
	count, columnTerms := address(b.args.Field("Rows").Len()), at(b.slice("ColumnTerm"))
	b.hasCoef()
	when(func() {
		b.clearSums()
		loop(b.position, count, 1, func() {
			b.eachValue(func() {
				b.broadcast(indexed(b.slice("Coef"), b.position, t.size), b.spare(0))
				t.packed("VMUL", b.spare(0), b.weight(), b.weight())
			}, func(v int, values reg.Register) { t.packed("VFMADD231", values, b.weight(), b.v(v)) })
			b.testFlush()
			when(func() {}, func() {
				b.each(func(_, v int) { t.packed("VMUL", columnTerms.Offset(v*t.bytes), b.v(v), b.v(v)) })
				b.addToSums()
				b.clearSums()
			})
		})
	}, func() {
		loop(b.position, count, 1, func() {
			b.eachValue(func() {}, func(v int, values reg.Register) { t.packed("VMUL", values, b.weight(), b.v(v)) })
			b.each(func(_, v int) { t.packed("VMUL", columnTerms.Offset(v*t.bytes), b.v(v), b.v(v)) })
			b.store()
		})
	})
	finish()
	return name
}
