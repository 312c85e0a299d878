package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// asm collects the routines of the architecture that is being written.
var asm *build.Context

// target is an instruction set at one precision.
type target struct {
	set   string
	bytes int // in a vector
	size  int // of a float
}

func (t target) wide() bool    { return t.bytes == 64 }
func (t target) neon() bool    { return t.bytes == 16 }
func (t target) single() bool  { return t.size == 4 }
func (t target) lanes() int    { return t.bytes / t.size }
func (t target) float() string { return fmt.Sprint("float", 8*t.size) }

// registers is the number of vector registers that routines may use. NEON's last one is the translator's.
func (t target) registers() int { return map[int]int{16: neonScratch, 32: 16, 64: 32}[t.bytes] }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// function starts a routine and returns its name. $T in the signature stands for the target's float.
func (t target) function(name, signature string) string {
	name = fmt.Sprint(name, "F", 8*t.size, strings.ToUpper(t.set))
	asm.Function(name)
	asm.SignatureExpr(strings.ReplaceAll(signature, "$T", t.float()))
	asm.Pragma("noescape")
	return name
}

func finish() {
	asm.VZEROUPPER()
	asm.RET()
}

// Vector registers are assigned by hand, since a tile uses them all.
func vector(n, bytes int) reg.Register {
	return reg.Vector.Lookup(reg.Index(n), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes])
}

func (t target) v(n int) reg.Register { return vector(n, t.bytes) }

// emit writes a vector instruction by name. Its operands count as inputs, which keeps their address registers live.
func emit(opcode string, operands ...operand.Op) {
	asm.Instruction(&ir.Instruction{Opcode: opcode, Operands: operands, Inputs: operands})
}

// packed emits the PS or PD form of an instruction, and integer the D or Q form.
func (t target) packed(stem string, operands ...operand.Op) {
	// A whole constant may straddle two cache lines, since the linker aligns it to only 32 bytes.
	suffix := pick(t.wide() && isUniform(operands[0]), ".BCST", "")
	emit(stem+pick(t.single(), "PS", "PD")+suffix, operands...)
}

func (t target) integer(stem string, operands ...operand.Op) {
	emit(stem+pick(t.single(), "D", "Q"), operands...)
}

func (t target) move(from, to operand.Op) {
	if isUniform(from) {
		t.broadcast(from, to)
	} else {
		t.packed("VMOVU", from, to)
	}
}

func (t target) zero(v reg.Register) { t.packed("VXOR", v, v, v) }

// atLeast raises x to floor, also where x is a quiet NaN.
func (t target) atLeast(floor operand.Op, x reg.Register) {
	t.packed(pick(t.neon(), "VFMAXNM", "VMAX"), floor, x, x)
}

// squareRoot replaces x by √max(x,0), and keeps NaN.
func (t target) squareRoot(zero, x reg.Register) {
	t.packed(pick(t.neon(), "VFMAX", "VMAX"), x, zero, x)
	t.packed("VSQRT", x, x)
}

func (t target) broadcast(from, to operand.Op) {
	emit("VBROADCAST"+pick(t.single(), "SS", "SD"), from, to)
}

// upperHalf copies the upper half of vector from, of the given size, to vector to.
func upperHalf(from, to, bytes int) {
	emit(pick(bytes == 64, "VEXTRACTF64X4", "VEXTRACTF128"), operand.U8(1), vector(from, bytes), vector(to, bytes/2))
}

// widen converts the 32-bit lanes of vector n to float64, and passes each half. It overwrites n and spare.
func (t target) widen(convert string, n, spare int, use func(half int, values reg.Register)) {
	if t.neon() {
		emit(convert+"Upper", t.v(n), t.v(spare))
	} else {
		upperHalf(n, spare, t.bytes)
	}
	for half, n := range []int{n, spare} {
		if half == 0 || !t.neon() {
			emit(convert, vector(n, max(16, t.bytes/2)), t.v(n))
		}
		use(half, t.v(n))
	}
}

var (
	constants map[string]operand.Mem
	uniform   = map[operand.Mem]bool{} // the constants whose lanes are all the same
)

func isUniform(op operand.Op) bool {
	memory, ok := op.(operand.Mem)
	return ok && uniform[memory]
}

// lanesOf returns a constant vector with the given bits in each lane.
func (t target) lanesOf(name string, bits func(lane int) uint64) operand.Mem {
	name = fmt.Sprint(name, "F", 8*t.size)
	if _, ok := constants[name]; !ok {
		constants[name] = operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
		asm.StaticGlobal(name)
		asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for at := 0; at < pick(t.neon(), 16, 64); at += 8 {
			lane := at / t.size
			asm.AddDatum(at, operand.U64(pick(t.single(), bits(lane)&math.MaxUint32|bits(lane+1)<<32, bits(lane))))
		}
	}
	return constants[name]
}

func (t target) bits(name string, bits uint64) operand.Mem {
	memory := t.lanesOf(name, func(int) uint64 { return bits })
	uniform[memory] = true
	return memory
}

func (t target) constant(name string, value float64) operand.Mem {
	return t.bits(name, pick(t.single(), uint64(math.Float32bits(float32(value))), math.Float64bits(value)))
}

func address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	check(err)
	return basic.Addr
}

func load(c gotypes.Component) reg.Register { return asm.Load(c, asm.GP64()) }

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

func indexed(base, index reg.Register, scale int) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: uint8(scale)}
}

// allocateVectors returns the address of aligned stack memory for count vectors.
func (t target) allocateVectors(count int) operand.Mem {
	base := asm.GP64()
	asm.LEAQ(asm.AllocLocal((count+1)*t.bytes).Offset(t.bytes), base)
	asm.ANDQ(operand.I8(-t.bytes), base)
	return at(base)
}

func zeroed() reg.Register {
	r := asm.GP64()
	asm.XORQ(r, r)
	return r
}

var labels int

func label(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// loop emits: while index < end { body; index += step }.
func loop(index reg.Register, end operand.Op, step int, body func()) {
	top, done := label("loop"), label("done")
	asm.CMPQ(index, end)
	asm.JGE(operand.LabelRef(done))
	emit("PCALIGN", operand.U8(32))
	asm.Label(top)
	body()
	if step != 0 {
		asm.ADDQ(operand.U32(step), index)
	}
	asm.CMPQ(index, end)
	asm.JL(operand.LabelRef(top))
	asm.Label(done)
}

// inGroups covers index … end-1 with groups of size, and then with groups of one.
func inGroups(index reg.Register, end operand.Mem, size int, body func(size int)) {
	last, spilled := asm.GP64(), asm.AllocLocal(8)
	asm.MOVQ(end, last)
	asm.SUBQ(operand.U32(size-1), last)
	asm.MOVQ(last, spilled)
	loop(index, spilled, size, func() { body(size) })
	loop(index, end, 1, func() { body(1) })
}

// when emits: if the last comparison found a difference { body } else { otherwise }.
func when(body func(), otherwise ...func()) {
	other, done := label("else"), label("end")
	asm.JEQ(operand.LabelRef(other))
	body()
	for _, f := range otherwise {
		asm.JMP(operand.LabelRef(done))
		asm.Label(other)
		f()
		other = done
	}
	asm.Label(other)
}
