package main

import (
	"bytes"
	"fmt"
	"log"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// avo lays out arguments and allocates general registers as arm64 needs them, so only its printer is replaced. Its
// registers become R0 to R15. An operand in memory is loaded to R16 or V31, from an address in one of R19 to R25.
const (
	wordScratch      = "R16"
	neonScratch      = 31
	firstAddress     = 19
	addressRegisters = 7
)

// spellings gives each instruction in arm64's terms. The letters a, b and c are its operands, s is the vector scratch
// register, and t is the arrangement of the lanes, which is read from the suffix that packed and integer add.
// VROUND always rounds down.
var spellings = map[string]string{
	"ADDQ": "ADD a, b", "SUBQ": "SUB a, b", "IMULQ": "MUL a, b", "INCQ": "ADD $1, a", "DECQ": "SUB $1, a",
	"ANDQ": "AND a, b", "XORQ": "EOR a, b", "SHLQ": "LSL a, b", "CMPQ": "CMP b, a", "CMPB": "CMP b, a", "TESTQ": "TST a, b",
	"TZCNTQ": "RBIT a, b; CLZ b, b", "BLSRQ": "SUB $1, a, " + wordScratch + "; ANDS " + wordScratch + ", a, b",
	"JMP": "B a", "JEQ": "BEQ a", "JNE": "BNE a", "JL": "BLT a", "JGE": "BGE a", "RET": "RET",
	"PCALIGN": "PCALIGN a", "VZEROUPPER": "",

	"VADD": "VFADD a.t, b.t, c.t", "VSUB": "VFSUB a.t, b.t, c.t", "VMUL": "VFMUL a.t, b.t, c.t", "VDIV": "VFDIV a.t, b.t, c.t",
	"VMIN": "VFMIN a.t, b.t, c.t", "VSQRT": "VFSQRT a.t, b.t", "VROUND": "VFRINTM b.t, c.t",
	"VFMADD231":  "VFMLA a.t, b.t, c.t",
	"VFMADD213":  "VMOV a.B16, s.B16; VFMLA b.t, c.t, s.t; VMOV s.B16, c.B16",
	"VFNMADD213": "VMOV a.B16, s.B16; VFMLS b.t, c.t, s.t; VMOV s.B16, c.B16",

	"VAND": "VAND a.B16, b.B16, c.B16", "VOR": "VORR a.B16, b.B16, c.B16", "VXOR": "VEOR a.B16, b.B16, c.B16",
	"VPADD": "VADD a.t, b.t, c.t", "VPADDB": "VADD a.B16, b.B16, c.B16", "VPMULL": "VMUL a.t, b.t, c.t",
	"VPSLL": "VSHL a, b.t, c.t", "VPSRL": "VUSHR a, b.t, c.t", "VPSRLDQ": "VEXT a, b.B16, b.B16, c.B16",
	"VPSHUFB":    "VTBL a.B16, [b.B16], c.B16",
	"VPUNPCKLBW": "VZIP1 a.B16, b.B16, c.B16", "VPUNPCKHBW": "VZIP2 a.B16, b.B16, c.B16",
	"VPUNPCKLWD": "VZIP1 a.H8, b.H8, c.H8", "VPUNPCKHWD": "VZIP2 a.H8, b.H8, c.H8",
	"VMOVQ": "VMOV a.D[0], b", "VUNPCKL": "VZIP1 a.t, b.t, c.t", "VUNPCKH": "VZIP2 a.t, b.t, c.t",

	"VCVTDQ2PS": "VSCVTF a.S4, b.S4", "VCVTQQ2PD": "VSCVTF a.D2, b.D2",
	"VCVTPD2PS": "VFCVTN a.D2, b.S2",
	"VCVTPS2PD": "VFCVTL a.S2, b.D2", "VCVTPS2PDUpper": "VFCVTL2 a.S4, b.D2",
	"VCVTDQ2PD": "VSXTL a.S2, b.D2; VSCVTF b.D2, b.D2", "VCVTDQ2PDUpper": "VSXTL2 a.S4, b.D2; VSCVTF b.D2, b.D2",

	// These have no equal on x86.
	"VFMAX": "VFMAX a.t, b.t, c.t", "VFMAXNM": "VFMAXNM a.t, b.t, c.t", "VFCMGT": "VFCMGT a.t, b.t, c.t",
	"VBIT": "VBIT a.B16, b.B16, c.B16", "VBIF": "VBIF a.B16, b.B16, c.B16",
	"VNEG": "VNEG a.t, b.t", "VADDP": "VADDP a.D2, a.D2, b.D2",
	"VSMLAL": "VSMLAL a.H4, b.H4, c.S4", "VSMLAL2": "VSMLAL2 a.H8, b.H8, c.S4",
	"VLD2": "VLD2 a, [b.H8, c.H8]", "VLD2R": "VLD2R a, [b.H8, c.H8]",
}

// encodings are the instructions that Go's assembler lacks. Those by element take the lane d of a.
var encodings = map[string]struct {
	word     uint32
	laneBits int
	comment  string
}{
	"VFABDPS":        {0x6ea0d400, 0, "VFABD a.S4, b.S4, c.S4"},
	"VFABDPD":        {0x6ee0d400, 0, "VFABD a.D2, b.D2, c.D2"},
	"VFMLAElementPS": {0x4f801000, 2, "VFMLA a.S[d], b.S4, c.S4"},
	"VFMLAElementPD": {0x4fc01000, 1, "VFMLA a.D[d], b.D2, c.D2"},
	"VUDOTElement":   {0x6f80e000, 2, "VUDOT a.B4[d], b.B16, c.S4"},
}

// transfers are the moves of x86, with the moves that take the same number of bytes to or from memory.
var transfers = map[string]string{
	"MOVQ": "MOVD", "MOVL": "MOVW", "MOVLQSX": "MOVW",
	"VMOVUPS": "FMOVQ", "VMOVUPD": "FMOVQ", "VMOVSS": "FMOVS", "VMOVSD": "FMOVD",
}

type arm64Printer struct {
	bytes.Buffer
	addresses []operand.Mem // what the address registers hold
}

func printARM64(file *ir.File) ([]byte, error) {
	var p arm64Printer
	fmt.Fprint(&p, header, "\n#include \"textflag.h\"\n")
	for _, section := range file.Sections {
		switch s := section.(type) {
		case *ir.Global:
			p.WriteByte('\n')
			for _, datum := range s.Data {
				fmt.Fprintf(&p, "DATA %s/%d, %s\n", operand.NewDataAddr(s.Symbol, datum.Offset).Asm(), datum.Value.Bytes(), datum.Value.Asm())
			}
			fmt.Fprintf(&p, "GLOBL %s(SB), %s, $%d\n", s.Symbol, s.Attributes.Asm(), s.Size)
		case *ir.Function:
			p.function(s)
		}
	}
	return p.Bytes(), nil
}

func (p *arm64Printer) function(f *ir.Function) {
	fmt.Fprintf(p, "\n// %s\nTEXT ·%s(SB), $%d-%d\n", f.Stub(), f.Name, f.FrameBytes(), f.ArgumentBytes())
	p.addresses = nil
	for _, node := range f.Nodes {
		switch n := node.(type) {
		case ir.Label:
			fmt.Fprintf(p, "%s:\n", n)
			p.addresses = nil
		case *ir.Instruction:
			if p.instruction(n.Opcode, n.Operands); len(n.OutputRegisters()) > 0 {
				p.addresses = nil
			}
		}
	}
}

func (p *arm64Printer) line(format string, args ...any) { fmt.Fprintf(p, "\t"+format+"\n", args...) }

func (p *arm64Printer) instruction(opcode string, operands []operand.Op) {
	if move, ok := transfers[opcode]; ok {
		p.transfer(move, operands[0], operands[1])
	} else if e, ok := encodings[opcode]; ok {
		word, lane := e.word|number(operands[0])<<16|number(operands[1])<<5|number(operands[2]), uint32(0)
		if e.laneBits > 0 {
			lane = uint32(operands[3].(operand.U8))
		}
		hl := lane << (2 - e.laneBits) // The fields H and L are bits 11 and 21.
		p.line("WORD $%#x // %s", word|hl>>1<<11|hl&1<<21,
			fill(e.comment, "", p.spell(operands[0]), p.spell(operands[1]), p.spell(operands[2]), fmt.Sprint(lane)))
	} else if size, ok := strings.CutPrefix(opcode, "VBROADCASTS"); ok {
		p.broadcast(size, operands[0].(operand.Mem), operands[1])
	} else if opcode == "LEAQ" {
		p.computeAddress(operands[0].(operand.Mem), p.spell(operands[1]))
	} else {
		p.translate(opcode, operands)
	}
}

func (p *arm64Printer) translate(opcode string, operands []operand.Op) {
	names := make([]string, len(operands))
	for i, op := range operands {
		if memory, ok := op.(operand.Mem); ok {
			names[i] = p.fetch(opcode, memory)
		} else {
			names[i] = p.spell(op)
		}
	}
	if opcode == "VXORPS" || opcode == "VXORPD" {
		if names[0] == names[1] { // Unlike x86, NEON would wait for the old value.
			p.line("VMOVI $0, %s.B16", names[2])
			return
		}
	}
	for text := range strings.SplitSeq(spelling(opcode, names), "; ") {
		if text != "" && text != fill("VMOV s.B16, s.B16", "") {
			p.line("%s", text)
		}
	}
}

func spelling(opcode string, operands []string) string {
	for _, form := range [][2]string{{"", ""}, {"PS", "S4"}, {"PD", "D2"}, {"D", "S4"}, {"Q", "D2"}} {
		stem, hasSuffix := strings.CutSuffix(opcode, form[0])
		if template, ok := spellings[stem]; ok && hasSuffix {
			return fill(template, form[1], operands...)
		}
	}
	log.Fatalf("arm64 has no spelling of %s", opcode)
	return ""
}

func fill(template, arrangement string, operands ...string) string {
	pairs := []string{"t", arrangement, "s", fmt.Sprint("V", neonScratch)}
	for i, name := range operands {
		pairs = append(pairs, string(rune('a'+i)), name)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// fetch returns what stands for an instruction's operand in memory.
func (p *arm64Printer) fetch(opcode string, memory operand.Mem) string {
	switch {
	case strings.HasPrefix(opcode, "VLD"):
		return "(" + p.pointer(memory) + ")"
	case strings.HasPrefix(opcode, "V"):
		scratch := vector(neonScratch, 16)
		p.transfer(pick(opcode == "VCVTPS2PD", "FMOVD", "FMOVQ"), memory, scratch)
		return p.spell(scratch)
	}
	p.line("%s %s, %s", pick(opcode == "CMPB", "MOVBU", "MOVD"), p.spell(memory), wordScratch)
	return wordScratch
}

func (p *arm64Printer) transfer(move string, from, to operand.Op) {
	name := func(op operand.Op) string { // Moves call the vector registers F.
		if operand.IsXMM(op) {
			return fmt.Sprint("F", number(op))
		}
		return p.spell(op)
	}
	p.line("%s %s, %s", move, name(from), name(to))
}

// broadcast fills a vector with a float, whose size is S or D.
func (p *arm64Printer) broadcast(size string, from operand.Mem, to operand.Op) {
	arrangement := pick(size == "S", "S4", "D2")
	switch {
	case isUniform(from):
		p.transfer("FMOVQ", from, to)
	case from.Base == reg.FramePointer:
		p.transfer("FMOV"+size, from, to)
		p.line("VDUP %s.%s[0], %[1]s.%[3]s", p.spell(to), size, arrangement)
	default:
		p.line("VLD1R (%s), [%s.%s]", p.pointer(from), p.spell(to), arrangement)
	}
}

func number(op operand.Op) uint32 { return uint32(op.(reg.Physical).PhysicalIndex()) }

// spell names an operand, after any instructions that its address takes.
func (p *arm64Printer) spell(op operand.Op) string {
	switch op := op.(type) {
	case reg.Physical:
		return fmt.Sprint(pick(op.Kind() == reg.KindVector, "V", "R"), number(op))
	case operand.Mem:
		switch op.Base {
		case reg.FramePointer:
			return op.Asm()
		case reg.StackPointer:
			return fmt.Sprintf("%d(RSP)", 8+op.Disp) // The frame starts with the return address.
		}
		return fmt.Sprintf("%d(%s)", op.Disp, p.pointer(op.Offset(-op.Disp)))
	case operand.U8, operand.U32:
		return fmt.Sprintf("$%d", op)
	}
	return op.Asm()
}

// pointer returns a register that holds an address. It serves again until a label or a change to a general register.
func (p *arm64Printer) pointer(m operand.Mem) string {
	if m.Base.Kind() == reg.KindGP && m.Index == nil && m.Disp == 0 {
		return p.spell(m.Base)
	}
	if i := slices.Index(p.addresses, m); i >= 0 {
		return fmt.Sprint("R", firstAddress+i)
	}
	if len(p.addresses) == addressRegisters {
		p.addresses = nil
	}
	name := fmt.Sprint("R", firstAddress+len(p.addresses))
	p.addresses = append(p.addresses, m)
	p.computeAddress(m, name)
	return name
}

func (p *arm64Printer) computeAddress(m operand.Mem, to string) {
	switch {
	case m.Base == reg.StaticBase:
		p.line("MOVD $%s, %s", m.Asm(), to)
	case m.Index == nil:
		p.line("MOVD $%s, %s", p.spell(m), to)
	default:
		p.line("ADD %s<<%d, %s, %s", p.spell(m.Index), bits.TrailingZeros8(m.Scale), p.spell(m.Base), to)
		if m.Disp != 0 {
			p.line("ADD $%d, %s", m.Disp, to)
		}
	}
}
