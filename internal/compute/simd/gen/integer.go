package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// dotProduct is NEON with the extension that multiplies bytes. It has only an integer tile.
const dotProduct = "dotProduct"

func (t target) integersPerWord() int { return pick(t.wide() || t.set == dotProduct, 4, 2) }

// wordProducts returns what sets a block's sums to the products of its rows with the panel. It is given a block of one
// row, in case there is work to do before the first.
func wordProducts(first block) func(block) {
	switch {
	case first.set == dotProduct:
		return unsignedProducts(first)
	case first.neon():
		return block.multiplyHalves
	}
	return func(b block) {
		b.clearSums()
		b.multiply("Words", b.rowNumbers(), combination{add: func(t target, x, z, sum reg.Register, spare [2]reg.Register) {
			if t.wide() {
				emit("VPDPBUSD", x, z, sum)
				return
			}
			emit("VPMADDWD", x, z, spare[0])
			emit("VPADDD", spare[0], sum, sum)
		}})
	}
}

func (t target) integerTile() string {
	name := t.function("integer", "func(t *IntegerTile[$T])")
	b := target{t.set, t.bytes, 4}.newDenseBlock()
	multiply := wordProducts(b)
	inGroups(b.position, address(b.args.Field("Rows").Len()), tileRows, func(rows int) {
		b.rows = rows
		multiply(b)
		b.broadcast(address(b.args.Field("Factor")), b.free(1))
		b.eachTerm(b.rowNumbers(), func(sum reg.Register, columnTerm operand.Mem) {
			emit("VPMULLD", b.free(1), sum, sum)
			emit("VPADDD", b.free(0), sum, sum)
			emit("VPADDD", columnTerm, sum, sum)
		})
		b.eachOutput(t.size, func(row int, out operand.Mem) {
			for v := range b.vectors {
				n := row*b.vectors + v
				if t.single() {
					emit("VCVTDQ2PS", t.v(n), t.v(n))
					t.move(t.v(n), out.Offset(v*t.bytes))
					continue
				}
				t.widen("VCVTDQ2PD", n, b.freeIndex(0), func(half int, values reg.Register) {
					t.move(values, out.Offset((2*v+half)*t.bytes))
				})
			}
		})
	})
	finish()
	return name
}
