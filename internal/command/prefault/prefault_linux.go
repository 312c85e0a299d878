package prefault

import (
	"syscall"
	"unsafe"
)

const (
	// chunkBytes is the size and alignment of the units in which the runtime maps its heap. The heap starts at a random
	// offset in the first.
	chunkBytes = 4 << 20
	// probeBytes is the smallest allocation that bypasses the runtime's page cache, and so lies at the end of the heap.
	probeBytes = 128 << 10
	// madvisePopulateWrite is MADV_POPULATE_WRITE, which maps pages without changing their content.
	madvisePopulateWrite = 23
)

// If the runtime or the system behaves otherwise than assumed here, only the gain is lost.
func init() {
	start := allocateUntouched(probeBytes)
	if remainingBytes := -start % chunkBytes; remainingBytes < chunkBytes/2 {
		start = allocateUntouched(remainingBytes+probeBytes) - probeBytes // which makes the runtime map the next chunk
	}
	go func() {
		length := chunkBytes - start%chunkBytes
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, length, syscall.MADV_HUGEPAGE)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, length, madvisePopulateWrite)
	}()
}

// allocateUntouched allocates garbage, and returns the address of its end.
func allocateUntouched(bytes uintptr) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, bytes)))) + bytes
}
