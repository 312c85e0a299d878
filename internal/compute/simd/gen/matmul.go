package main

import (
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// inShrinkingGroups covers index … end-1 with groups of each size in turn. The last size is 1.
func inShrinkingGroups(index reg.Register, end operand.Mem, sizes []int, body func(size int)) {
	spilled := asm.AllocLocal(8)
	for _, size := range sizes {
		last := asm.GP64()
		asm.MOVQ(end, last)
		asm.SUBQ(operand.U32(size-1), last)
		asm.MOVQ(last, spilled)
		loop(index, spilled, size, func() { body(size) })
	}
}

// eachRowAddress passes the address of element from in count rows of a slice of slices, from row first on.
func (t target) eachRowAddress(headers, first, from reg.Register, count int, use func(row int, address reg.Register)) {
	word := asm.GP64() // A slice header is three words.
	asm.LEAQ(indexed(first, first, 2), word)
	asm.LEAQ(indexed(headers, word, 8), headers)
	for row := range count {
		address := asm.GP64()
		asm.MOVQ(at(headers).Offset(24*row), address)
		asm.LEAQ(indexed(address, from, t.size), address)
		use(row, address)
	}
}

func (t target) rowAddresses(headers, first, from reg.Register, count int) (rows []reg.Register) {
	t.eachRowAddress(headers, first, from, count, func(_ int, address reg.Register) { rows = append(rows, address) })
	return rows
}

// addProduct keeps a few rows of Coef in the L1 cache, and streams the panels past them.
func (t target) addProduct() string {
	name := t.function("addProduct", "func(t *Update[$T])")
	b := t.newBlock(min(t.tileVectors(), 32/t.lanes()), "")
	field := func(name string) operand.Mem { return address(b.args.Field(name)) }
	inShrinkingGroups(b.position, address(b.args.Field("Sums").Len()), []int{tileRows, 4, 2, 1}, func(rows int) {
		b.rows = rows
		coef := t.rowAddresses(b.slice("Coef"), b.position, load(b.args.Field("From")), rows)
		panel, column := b.slice("Panels"), zeroed()
		loop(column, field("Columns"), b.vectors*t.lanes(), func() {
			b.clearSums()
			line, stride, feature := asm.GP64(), load(b.args.Field("Stride")), zeroed()
			asm.MOVQ(panel, line)
			loop(feature, field("Depth"), 1, func() {
				for v := range b.vectors {
					b.move(at(line).Offset(v*b.bytes), b.free(v))
				}
				b.each(func(row, v int) {
					x := b.free(b.vectors + row%2)
					if v == 0 {
						b.broadcast(indexed(coef[row], feature, b.size), x)
					}
					b.packed("VFMADD231", x, b.free(v), b.sum(row, v))
				})
				asm.LEAQ(indexed(line, stride, t.size), line)
			})
			asm.LEAQ(indexed(panel, load(b.args.Field("PanelSize")), t.size), panel)
			first := load(b.args.Field("Column"))
			asm.ADDQ(column, first)
			t.eachRowAddress(b.slice("Sums"), b.position, first, rows, func(row int, sums reg.Register) {
				b.addLine(row, at(sums))
				for v := range b.vectors {
					b.move(b.sum(row, v), at(sums).Offset(v*b.bytes))
				}
			})
		})
	})
	finish()
	return name
}

// dotRows multiplies three rows of a by four of b at a time, which fills the registers of AVX2.
func (t target) dotRows() string {
	name := t.function("dotRows", "func(out []$T, a, b [][]$T, from, depth int)")
	rowsOf := func(slice string, first reg.Register, count int) []reg.Register {
		return t.rowAddresses(load(asm.Param(slice).Base()), first, load(asm.Param("from")), count)
	}
	j := zeroed()
	inShrinkingGroups(j, address(asm.Param("b").Len()), []int{4, 1}, func(columns int) {
		right, i := rowsOf("b", j, columns), zeroed()
		inShrinkingGroups(i, address(asm.Param("a").Len()), []int{3, 2, 1}, func(rows int) {
			b, left, feature := block{target: t, rows: rows, vectors: columns}, rowsOf("a", i, rows), zeroed()
			b.clearSums()
			loop(feature, load(asm.Param("depth")), t.lanes(), func() {
				for row := range rows {
					t.move(indexed(left[row], feature, t.size), b.free(row))
				}
				for column := range columns {
					t.move(indexed(right[column], feature, t.size), b.free(rows))
					for row := range rows {
						t.packed("VFMADD231", b.free(row), b.free(rows), b.sum(row, column))
					}
				}
			})
			out, stride, offset := load(asm.Param("out").Base()), load(asm.Param("b").Len()), asm.GP64()
			asm.MOVQ(stride, offset)
			asm.IMULQ(i, offset)
			asm.ADDQ(j, offset)
			b.each(func(row, column int) {
				sum := row*columns + column
				t.foldLanes(sum, b.freeIndex(0), func(from, to reg.Register) { t.packed("VADD", from, to, to) })
				emit(pick(t.single(), "VMOVSS", "VMOVSD"), vector(sum, 16), indexed(out, offset, t.size).Offset(column*t.size))
				if column == columns-1 {
					asm.ADDQ(stride, offset)
				}
			})
		})
	})
	finish()
	return name
}

// addSparseProduct adds up a row's entries in as many independent sums as fill eight vectors.
func (t target) addSparseProduct() string {
	name := t.function("addSparseProduct", "func(sums []$T, a *SparseRows[$T], b []$T)")
	b := block{target: t, args: asm.Dereference(asm.Param("a")), vectors: 32 / t.lanes()}
	b.rows = max(1, 8/b.vectors)
	starts, slots, values, right := b.slice("Starts"), b.slice("Slots"), b.slice("Values"), load(asm.Param("b").Base())
	sums, position, end := load(asm.Param("sums").Base()), zeroed(), asm.AllocLocal(8)
	loop(position, load(asm.Param("sums").Len()), 32, func() {
		entry, last := asm.GP64(), asm.GP64()
		asm.MOVLQSX(at(starts), entry)
		asm.MOVLQSX(at(starts).Offset(4), last)
		asm.MOVQ(last, end)
		asm.ADDQ(operand.U8(4), starts)
		b.clearSums()
		inShrinkingGroups(entry, end, slices.Compact([]int{b.rows, 1}), func(count int) {
			for k := range count {
				line := asm.GP64()
				asm.MOVLQSX(indexed(slots, entry, 4).Offset(4*k), line)
				asm.SHLQ(operand.U8(bits.TrailingZeros(uint(32*t.size))), line)
				asm.ADDQ(right, line)
				t.broadcast(indexed(values, entry, t.size).Offset(k*t.size), b.free(0))
				for v := range b.vectors {
					t.packed("VFMADD231", at(line).Offset(v*t.bytes), b.free(0), b.sum(k, v))
				}
			}
		})
		out := indexed(sums, position, t.size)
		b.addLine(0, out)
		for v := range b.vectors {
			for k := 1; k < b.rows; k++ {
				t.packed("VADD", b.sum(k, v), b.sum(0, v), b.sum(0, v))
			}
			t.move(b.sum(0, v), out.Offset(v*t.bytes))
		}
	})
	finish()
	return name
}
