package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tileRows = 6

// tileVectors gives three quarters of the registers to the sums.
func (t target) tileVectors() int { return pick(t.registers() > 16, 4, 2) }

// combination adds one feature's term to sum. The last spare register is free only if rows is below tileRows.
type combination struct {
	name string
	rows int
	add  func(t target, x, z, sum reg.Register, spare [2]reg.Register)
}

var combinations = []combination{
	{"Product", tileRows, func(t target, x, z, sum reg.Register, _ [2]reg.Register) {
		t.packed("VFMADD231", x, z, sum)
	}},
	{"SquaredDifference", tileRows, func(t target, x, z, sum reg.Register, spare [2]reg.Register) {
		t.packed("VSUB", z, x, spare[0])
		t.packed("VFMADD231", spare[0], spare[0], sum)
	}},
	{"AbsDifference", tileRows, func(t target, x, z, sum reg.Register, spare [2]reg.Register) {
		if t.neon() {
			t.packed("VFABD", z, x, spare[0])
		} else {
			t.packed("VSUB", z, x, spare[0])
			t.packed("VAND", t.bits("magnitude", 1<<(8*t.size-1)-1), spare[0], spare[0])
		}
		t.packed("VADD", spare[0], sum, sum)
	}},
	{"ChiSquared", 2, func(t target, x, z, sum reg.Register, spare [2]reg.Register) {
		t.packed("VSUB", z, x, spare[0])
		t.packed("VADD", z, x, spare[1])
		t.atLeast(t.constant("tiny", 1e-37), spare[1])
		t.packed("VDIV", spare[1], spare[0], spare[1])
		t.packed("VFMADD231", spare[0], spare[1], sum)
	}},
}

// block is a tile's registers: its sums first, and the free ones after them.
type block struct {
	target
	args          gotypes.Component
	position      reg.Register // of the block's first row in Rows
	rows, vectors int
	ahead         reg.Register // the next address to prefetch, or nil
	aheadStep     operand.Op   // the bytes that ahead advances by at each prefetch
}

// newBlock starts a routine's blocks. On x86 they prefetch what follows their panel in memory, which is the next one:
// a panel that comes from main memory would otherwise take longer to arrive than to multiply. depth is in rows of it.
func (t target) newBlock(vectors int, depth string) block {
	b := block{target: t, args: asm.Dereference(asm.Param("t")), position: zeroed(), rows: 1, vectors: vectors}
	if !t.neon() && depth != "" {
		b.ahead = load(b.args.Field(depth))
		asm.SHLQ(operand.U8(bits.TrailingZeros(uint(vectors*t.bytes))), b.ahead)
		asm.ADDQ(address(b.args.Field("Panel").Base()), b.ahead)
		b.aheadStep = operand.U8(vectors * t.bytes / prefetchGroups)
	}
	return b
}

// prefetchGroups is the number of groups of rows that the prefetches of one panel are spread over.
const prefetchGroups = 16

// newDenseBlock is newBlock for a tile whose every group of rows reads the whole panel. If there are fewer than prefetchGroups,
// each prefetches a larger share of the next panel, up to a cache line at a time.
func (t target) newDenseBlock() block {
	b := t.newBlock(t.tileVectors(), "Depth")
	if b.ahead == nil {
		return b
	}
	const cacheLineBytes = 64
	rowBytes, step, larger := b.vectors*b.bytes, asm.GP64(), asm.GP64()
	asm.MOVQ(operand.U32(rowBytes/prefetchGroups), step)
	limits := []int{prefetchGroups, 11, 8, 6, 4, 3, 2, 1}
	for i, groups := range limits[1:] {
		asm.MOVQ(operand.U32(min(cacheLineBytes, (rowBytes+groups-1)/groups)), larger)
		asm.CMPQ(address(b.args.Field("Rows").Len()), operand.U8(tileRows*limits[i]))
		asm.CMOVQLT(larger, step)
	}
	b.aheadStep = asm.AllocLocal(8)
	asm.MOVQ(step, b.aheadStep)
	return b
}

// prefetch asks for the next part of the next panel.
func (b block) prefetch() {
	if b.ahead != nil {
		asm.PREFETCHT1(at(b.ahead))
		asm.ADDQ(b.aheadStep, b.ahead)
	}
}

func (b block) sum(row, v int) reg.Register { return b.v(row*b.vectors + v) }
func (b block) freeIndex(n int) int         { return b.rows*b.vectors + n }
func (b block) free(n int) reg.Register     { return b.v(b.freeIndex(n)) }
func (b block) slice(name string) reg.Register {
	return load(b.args.Field(name).Base())
}

func (b block) each(f func(row, v int)) {
	for row := range b.rows {
		for v := range b.vectors {
			f(row, v)
		}
	}
}

func (b block) clearSums() { b.each(func(row, v int) { b.zero(b.sum(row, v)) }) }

func (b block) rowNumbers() []reg.Register {
	list := b.slice("Rows")
	numbers := make([]reg.Register, b.rows)
	for row := range numbers {
		numbers[row] = asm.GP64()
		asm.MOVLQSX(indexed(list, b.position, 4).Offset(4*row), numbers[row])
	}
	return numbers
}

// eachTerm puts RowTerm in the first free register and passes ColumnTerm's address, for each sum.
func (b block) eachTerm(numbers []reg.Register, f func(sum reg.Register, columnTerm operand.Mem)) {
	rowTerms, columnTerms := b.slice("RowTerm"), b.slice("ColumnTerm")
	b.each(func(row, v int) {
		if v == 0 {
			b.broadcast(indexed(rowTerms, numbers[row], b.size), b.free(0))
		}
		f(b.sum(row, v), at(columnTerms).Offset(v*b.bytes))
	})
}

func (b block) startFromTerms(numbers []reg.Register) {
	b.eachTerm(numbers, func(sum reg.Register, columnTerm operand.Mem) { b.packed("VADD", columnTerm, b.free(0), sum) })
}

// eachOutput passes the address in Out of each row, whose floats have the given size.
func (b block) eachOutput(size int, f func(row int, out operand.Mem)) {
	out, stride, offset := b.slice("Out"), load(b.args.Field("Stride")), asm.GP64()
	asm.MOVQ(stride, offset)
	asm.IMULQ(b.position, offset)
	for row := range b.rows {
		f(row, indexed(out, offset, size))
		asm.ADDQ(stride, offset)
	}
}

// locate turns the numbers of dense rows into their addresses in the slice with the given name.
func (b block) locate(name string, rows []reg.Register) {
	b.locateIn(name, "Depth", b.size, rows)
}

// locateIn is locate for rows whose length is in another field, and whose elements have the given size. It returns the length.
func (b block) locateIn(name, length string, size int, rows []reg.Register) reg.Register {
	values, depth := b.slice(name), load(b.args.Field(length))
	for _, row := range rows {
		asm.IMULQ(depth, row)
		asm.LEAQ(indexed(values, row, size), row)
	}
	return depth
}

// start sets a dense tile's sums to their terms and lookups, or to zero where it has neither.
func (b block) start(c combination, addTerms, addLookups func()) {
	if c.name == "Product" {
		addTerms()
	}
	asm.CMPQ(address(b.args.Field("Lookups")), operand.U8(0))
	if c.name == "Product" {
		when(addLookups)
	} else {
		when(func() { addTerms(); addLookups() }, b.clearSums)
	}
}

// eachLookup passes, for each of Lookups and each row, the offset in a panel that the row names.
func (b block) eachLookup(rows []reg.Register, f func(row int, offset reg.Register)) {
	count, k := b.locateIn("Slots", "Lookups", 4, rows), zeroed()
	loop(k, count, 1, func() {
		for row, slots := range rows {
			offset := asm.GP64()
			asm.MOVLQSX(indexed(slots, k, 4), offset)
			asm.SHLQ(operand.U8(bits.TrailingZeros(uint(b.vectors*b.bytes))), offset)
			f(row, offset)
		}
	})
}

// addLine adds a line of a panel to a row's sums.
func (b block) addLine(row int, line operand.Mem) {
	for v := range b.vectors {
		b.packed("VADD", line.Offset(v*b.bytes), b.sum(row, v), b.sum(row, v))
	}
}

// featuresPerBlock matches simd.FeaturesPerBlock.
const featuresPerBlock = 128

// eachFeatureBlock passes the first feature of each block, which body must advance to end. Products in float32 are summed
// from zero in each block, and the blocks' sums are added up on the stack. Anything else is one block.
func (b block) eachFeatureBlock(c combination, body func(feature reg.Register, end operand.Mem)) {
	feature, depth := zeroed(), address(b.args.Field("Depth"))
	if c.name != "Product" || !b.single() {
		body(feature, depth)
		return
	}
	totals, end := b.allocateVectors(b.freeIndex(0)), asm.AllocLocal(8)
	total := func(row, v int) operand.Mem { return totals.Offset((row*b.vectors + v) * b.bytes) }
	loop(feature, depth, 0, func() {
		b.each(func(row, v int) { b.move(b.sum(row, v), total(row, v)) })
		b.clearSums()
		limit, isInside := asm.GP64(), label("inside")
		asm.LEAQ(at(feature).Offset(featuresPerBlock), limit)
		asm.CMPQ(limit, depth)
		asm.JL(operand.LabelRef(isInside))
		asm.MOVQ(depth, limit)
		asm.Label(isInside)
		asm.MOVQ(limit, end)
		body(feature, end)
		b.each(func(row, v int) { b.packed("VADD", total(row, v), b.sum(row, v), b.sum(row, v)) })
	})
}

func (b block) eachFeature(c combination, body func(feature reg.Register)) {
	b.eachFeatureBlock(c, func(feature reg.Register, end operand.Mem) { loop(feature, end, 1, func() { body(feature) }) })
}

// multiply runs over the features of dense rows, and broadcasts each.
func (b block) multiply(name string, rows []reg.Register, c combination) {
	b.locate(name, rows)
	panel := b.slice("Panel")
	x, spare := b.free(b.vectors), [2]reg.Register{b.free(b.vectors + 1), b.free(b.vectors + 2)}
	b.eachFeature(c, func(feature reg.Register) {
		for v := range b.vectors {
			b.move(at(panel).Offset(v*b.bytes), b.free(v))
		}
		b.each(func(row, v int) {
			if v == 0 {
				b.broadcast(indexed(rows[row], feature, b.size), x)
			}
			c.add(b.target, x, b.free(v), b.sum(row, v), spare)
		})
		asm.ADDQ(operand.U32(b.vectors*b.bytes), panel)
		b.prefetch()
	})
}

func (b block) flag(name string) { asm.CMPB(address(b.args.Field(name)), operand.U8(0)) }
func (b block) hasCoef()         { asm.CMPQ(address(b.args.Field("Coef").Len()), operand.U8(0)) }

// apply applies the kernel's function.
func (b block) apply() {
	b.flag("Root")
	when(func() {
		b.zero(b.free(0))
		b.each(func(row, v int) { b.squareRoot(b.free(0), b.sum(row, v)) })
	})
	b.flag("Decay")
	when(func() {
		b.broadcast(address(b.args.Field("Scale")), b.free(0))
		b.each(func(row, v int) { b.packed("VMUL", b.free(0), b.sum(row, v), b.sum(row, v)) })
		b.power(b.freeIndex(0))
	})
}

func (b block) store() {
	b.eachOutput(b.size, func(row int, out operand.Mem) {
		for v := range b.vectors {
			b.move(b.sum(row, v), out.Offset(v*b.bytes))
		}
	})
}

// finish applies the kernel's function, and then stores the values or calls weigh with the address of their Coef.
func (b block) finish(weigh func(coef operand.Mem)) {
	b.apply()
	b.hasCoef()
	when(func() { weigh(indexed(b.slice("Coef"), b.position, b.size)) }, b.store)
}

// addToSums adds the first row's vectors to Sums, in float64.
func (b block) addToSums() {
	sums := b.slice("Sums")
	addTo := func(to operand.Mem, from reg.Register) {
		emit("VADDPD", to, from, from)
		emit("VMOVUPD", from, to)
	}
	for v := range b.vectors {
		to := at(sums).Offset(8 * v * b.lanes())
		if !b.single() {
			addTo(to, b.v(v))
			continue
		}
		b.widen("VCVTPS2PD", v, b.freeIndex(0), func(half int, values reg.Register) { addTo(to.Offset(half*b.bytes), values) })
	}
}

func (t target) denseTile(c combination) string {
	name := t.function("dense"+c.name, "func(t *Tile[$T])")
	b := t.newDenseBlock()
	inGroups(b.position, address(b.args.Field("Rows").Len()), c.rows, func(rows int) {
		b.rows = rows
		b.start(c, func() { b.startFromTerms(b.rowNumbers()) }, func() {
			panel := b.slice("Panel")
			b.eachLookup(b.rowNumbers(), func(row int, offset reg.Register) { b.addLine(row, indexed(panel, offset, 1)) })
		})
		numbers := b.rowNumbers()
		if c.name == "Product" && t.neon() {
			b.multiplyByElement("Values", numbers, c, pick(t.single(), "VFMLAElementPS", "VFMLAElementPD"))
		} else {
			b.multiply("Values", numbers, c)
		}
		b.finish(func(coef operand.Mem) {
			b.each(func(row, v int) {
				if v == 0 {
					t.broadcast(coef.Offset(row*t.size), b.free(0))
				}
				t.packed(pick(row == 0, "VMUL", "VFMADD231"), b.free(0), b.sum(row, v), b.sum(0, v))
			})
			b.addToSums()
		})
	})
	finish()
	return name
}

// saturate emits a routine that does nothing but a tile's multiply-adds, and returns how many it did. Only a benchmark
// refers to it, so programs are linked without it.
func (t target) saturate() string {
	const rounds = 10_000
	name := t.function("saturate", "func() (multiplyAdds int)")
	b := block{target: t, rows: tileRows, vectors: t.tileVectors()}
	for n := range b.freeIndex(1) {
		t.zero(t.v(n))
	}
	done, perRound := zeroed(), b.freeIndex(0)*t.lanes()
	loop(done, operand.U32(rounds*perRound), perRound, func() {
		b.each(func(row, v int) { t.packed("VFMADD231", b.free(0), b.free(0), b.sum(row, v)) })
	})
	asm.Store(done, asm.Return("multiplyAdds"))
	finish()
	return name
}
