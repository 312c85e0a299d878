//go:build !linux

package buffer

func populate([]uint64) {}
func discard([]uint64)  {}
