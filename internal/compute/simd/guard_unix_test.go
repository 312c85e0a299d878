//go:build unix

package simd

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guarded copies values between two pages that fault when touched, up against the first or the second.
func guarded[E any](t *testing.T, values []E, atEnd bool) []E {
	t.Helper()
	page, size := os.Getpagesize(), len(values)*int(unsafe.Sizeof(*new(E)))
	usable := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[page:page+usable], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	if atEnd {
		page += usable - size
	}
	placed := unsafe.Slice((*E)(unsafe.Pointer(&memory[page])), len(values))
	copy(placed, values)
	return placed
}
