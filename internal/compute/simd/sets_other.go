//go:build !(amd64 || arm64) || purego

package simd

func listAssemblySets() []*Set { return nil }
