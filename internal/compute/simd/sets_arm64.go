//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// Every arm64 processor has NEON.
func listAssemblySets() []*Set {
	if cpu.ARM64.HasASIMDDP {
		return []*Set{neon.withIntegerTiles(&dotProduct)}
	}
	return []*Set{&neon}
}
