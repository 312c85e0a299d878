package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// denseRow is the transposed dense tile: a block's rows stand for successive panels, all multiplied by one sample. The
// sums of a single panel would be too few to keep the pipelines full.
func (t target) denseRow(c combination) string {
	name := t.function("row"+c.name, "func(t *Tile[$T])")
	b := t.newBlock(t.tileVectors(), "")
	line := b.vectors * b.bytes
	sample := func() []reg.Register {
		number := asm.GP64()
		asm.MOVLQSX(at(b.slice("Rows")), number)
		return []reg.Register{number}
	}
	inGroups(b.position, address(b.args.Field("Panels")), c.rows, func(count int) {
		b.rows = count
		panels := make([]reg.Register, count)
		for row := range panels {
			panels[row] = asm.GP64()
			asm.LEAQ(at(b.position).Offset(row), panels[row])
		}
		b.locateIn("Panel", "PanelSize", b.size, panels)
		b.start(c, func() {
			b.broadcast(indexed(b.slice("RowTerm"), sample()[0], b.size), b.free(0))
			terms, first := b.slice("ColumnTerm"), asm.GP64()
			asm.MOVQ(b.position, first)
			asm.SHLQ(operand.U8(bits.TrailingZeros(uint(line))), first)
			b.each(func(row, v int) {
				b.packed("VADD", indexed(terms, first, 1).Offset(row*line+v*b.bytes), b.free(0), b.sum(row, v))
			})
		}, func() {
			b.eachLookup(sample(), func(_ int, offset reg.Register) {
				for row, panel := range panels {
					b.addLine(row, indexed(panel, offset, 1))
				}
			})
		})
		values := sample()
		b.locate("Values", values)
		x, z, spare := b.free(0), b.free(1), [2]reg.Register{b.free(2), b.free(3)}
		b.eachFeature(c, func(feature reg.Register) {
			b.broadcast(indexed(values[0], feature, b.size), x)
			b.each(func(row, v int) {
				b.move(at(panels[row]).Offset(v*b.bytes), z)
				c.add(t, x, z, b.sum(row, v), spare)
			})
			for _, panel := range panels {
				asm.ADDQ(operand.U32(line), panel)
			}
		})
		b.apply()
		b.store()
	})
	finish()
	return name
}
