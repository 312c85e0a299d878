package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tagLimit matches simd.TagLimit.
const tagLimit = 1 << 12

// The selection routines compute in vectors 0 and 1, keep two running maxima of each kind from vector 2 on, tag with
// the vectors below, and have their scalars from vector 9 on.
const (
	bestVector     = 2
	slopeVector    = 4
	positionVector = 6
	strideVector   = 7
	maskVector     = 8
)

func (t target) startTags() {
	t.move(t.lanesOf("positions", func(lane int) uint64 { return uint64(lane) }), t.v(positionVector))
	t.move(t.bits("lanes"+t.set, uint64(t.lanes())), t.v(strideVector))
	t.move(t.bits("untagged", ^uint64(tagLimit-1)), t.v(maskVector))
}

// tag overwrites the low bits of x with the next positions.
func (t target) tag(x reg.Register) {
	switch {
	case t.neon():
		emit("VBIF", t.v(maskVector), t.v(positionVector), x)
	case t.wide():
		const firstAndSecondOrThird = operand.U8(0xea)
		t.integer("VPTERNLOG", firstAndSecondOrThird, t.v(positionVector), t.v(maskVector), x)
	default:
		t.packed("VAND", t.v(maskVector), x, x)
		t.packed("VOR", t.v(positionVector), x, x)
	}
	t.integer("VPADD", t.v(strideVector), t.v(positionVector), t.v(positionVector))
}

func (t target) startMaximum(first int, from operand.Mem) {
	t.move(from, t.v(first))
	t.move(from, t.v(first+1))
}

// raise takes x into the running maximum, unless it is NaN.
func (t target) raise(first, v int, x reg.Register) {
	best := t.v(first + v%2)
	if t.neon() { // A tagged infinity is a signalling NaN, which FMAXNM would not pass over.
		t.packed("VFCMGT", best, x, t.v(neonScratch))
		emit("VBIT", t.v(neonScratch), x, best)
		return
	}
	t.packed("VMAX", best, x, best)
}

func (t target) returnMaximum(first int, result string) {
	t.returnFolded(first, result, func(from, to reg.Register) { t.atLeast(from, to) })
}

// returnFolded folds the lanes of vector first and the next into one.
func (t target) returnFolded(first int, result string, fold func(from, to reg.Register)) {
	fold(t.v(first+1), t.v(first))
	t.foldLanes(first, first+1, fold)
	emit(pick(t.single(), "VMOVSS", "VMOVSD"), vector(first, 16), address(asm.Return(result)))
}

// foldLanes folds the lanes of vector n into its first lane. It overwrites vector spare.
func (t target) foldLanes(n, spare int, fold func(from, to reg.Register)) {
	for bytes := t.bytes; bytes > t.size; bytes /= 2 {
		size := max(16, bytes/2)
		if bytes > 16 {
			upperHalf(n, spare, bytes)
		} else {
			emit("VPSRLDQ", operand.U8(bytes/2), vector(n, 16), vector(spare, 16))
		}
		fold(vector(spare, size), vector(n, size))
	}
}

func (t target) lowest() operand.Mem { return t.constant("lowest", math.Inf(-1)) }

func (t target) selectUp() string {
	name := t.function("selectUp", "func(score, upRow, lowRow, mask []$T, step $T) (tagged $T)")
	step, x, change := t.scalar("step", 9), t.v(0), t.v(1)
	t.startTags()
	t.startMaximum(bestVector, t.lowest())
	t.along([]string{"score", "upRow", "lowRow", "mask"}, func(of element) {
		for v := range t.unroll() {
			t.move(of("upRow", v), change)
			t.packed("VSUB", of("lowRow", v), change, change)
			t.packed("VFNMADD213", of("score", v), step, change)
			t.move(change, of("score", v))
			t.packed("VADD", of("mask", v), change, x)
			t.tag(x)
			t.raise(bestVector, v, x)
		}
	})
	t.returnMaximum(bestVector, "tagged")
	finish()
	return name
}

func (t target) selectLow() string {
	name := t.function("selectLow", "func(score, mask, halfDiagonal, row []$T, upScore, upHalfDiagonal, minCurvature $T) (slope, tagged $T)")
	upScore, upHalfDiagonal, minCurvature, zero := t.scalar("upScore", 9), t.scalar("upHalfDiagonal", 10), t.scalar("minCurvature", 11), t.v(12)
	slope, curvature := t.v(0), t.v(1)
	t.zero(zero)
	t.startTags()
	t.startMaximum(bestVector, t.constant("zero", 0))
	t.startMaximum(slopeVector, t.constant("zero", 0))
	t.along([]string{"score", "mask", "halfDiagonal", "row"}, func(of element) {
		for v := range t.unroll() {
			t.packed("VSUB", of("score", v), upScore, slope)
			t.packed("VSUB", of("mask", v), slope, slope)
			t.atLeast(zero, slope)
			t.raise(slopeVector, v, slope)
			t.packed("VADD", of("halfDiagonal", v), upHalfDiagonal, curvature)
			t.packed("VSUB", of("row", v), curvature, curvature)
			t.atLeast(minCurvature, curvature)
			t.packed("VMUL", slope, slope, slope)
			t.packed("VDIV", curvature, slope, slope)
			t.tag(slope)
			t.raise(bestVector, v, slope)
		}
	})
	t.returnMaximum(slopeVector, "slope")
	t.returnMaximum(bestVector, "tagged")
	finish()
	return name
}

// signedSum computes sign·x + offset in vector 0.
func (t target) signedSum(of element, v int, sign reg.Register) reg.Register {
	t.move(of("x", v), t.v(0))
	t.packed("VFMADD213", of("offset", v), sign, t.v(0))
	return t.v(0)
}

func (t target) maxScore() string {
	name := t.function("maxScore", "func(x, offset []float64, sign float64) (highest float64)")
	sign := t.scalar("sign", 9)
	t.startMaximum(bestVector, t.lowest())
	t.along([]string{"x", "offset"}, func(of element) {
		for v := range t.unroll() {
			t.raise(bestVector, v, t.signedSum(of, v, sign))
		}
	})
	t.returnMaximum(bestVector, "highest")
	finish()
	return name
}

// markAbove sets a bit in hits for each lane of a step's vectors that is above limit, and compares hits with zero.
func (t target) markAbove(next func(v int) reg.Register, limit, hits reg.Register) {
	const greater = operand.U8(0x1e)
	bits := asm.GP64()
	asm.XORQ(hits, hits)
	for v := range t.unroll() {
		if x := next(v); t.wide() {
			t.packed("VCMP", greater, limit, x, reg.K1)
			asm.KMOVB(reg.K1, bits.As32())
		} else {
			t.packed("VCMP", greater, limit, x, x)
			asm.VMOVMSKPD(x, bits.As32())
		}
		asm.SHLQ(operand.U8(v*t.lanes()), bits)
		asm.ORQ(bits, hits)
	}
}

func (t target) findAbove() string {
	name := t.function("findAbove", "func(found []int32, x, offset []float64, sign, limit float64) (count int)")
	sign, limit := t.scalar("sign", 9), t.scalar("limit", 10)
	found, count := load(asm.Param("found").Base()), zeroed()
	t.along([]string{"x", "offset"}, func(of element) {
		hits, bits := asm.GP64(), asm.GP64()
		mark := pick(t.neon(), t.weighAbove, t.markAbove)
		mark(func(v int) reg.Register { return t.signedSum(of, v, sign) }, limit, hits)
		when(func() {
			next := label("hit")
			asm.Label(next)
			asm.TZCNTQ(hits, bits)
			asm.ADDQ(of("x", 0).Index, bits)
			asm.MOVL(bits.As32(), indexed(found, count, 4))
			asm.INCQ(count)
			asm.BLSRQ(hits, hits)
			asm.JNE(operand.LabelRef(next))
		})
	})
	asm.Store(count, asm.Return("count"))
	finish()
	return name
}
