package buffer

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func populate(words []uint64) { advise(words, unix.MADV_POPULATE_WRITE) }
func discard(words []uint64)  { advise(words, unix.MADV_DONTNEED) }

// advise can fail harmlessly, as it does if words don't start on one of the system's pages.
func advise(words []uint64, advice int) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
	// The system would round the length up, into memory that may be another object's.
	_ = unix.Madvise(bytes[:len(bytes)&^(unix.Getpagesize()-1)], advice)
}
