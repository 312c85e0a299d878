//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func listAssemblySets() []*Set {
	switch x86 := &cpu.X86; {
	case !x86.HasAVX2 || !x86.HasFMA || !x86.HasBMI1:
		return nil
	case !x86.HasAVX512F || !x86.HasAVX512DQ || !x86.HasAVX512VL || !x86.HasAVX512BW:
		return []*Set{&avx2}
	case !x86.HasAVX512VNNI:
		return []*Set{&avx2, avx512.withIntegerTiles(&avx2)}
	}
	return []*Set{&avx2, &avx512}
}
