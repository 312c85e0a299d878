package bridge

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// init requests huge pages for the part of the heap that small fits cycle through, which is as large as the ballast. Page
// faults otherwise take a third of the time of a process's first fits. The pages are not touched here.
func init() {
	_ = unix.Madvise(make([]byte, ballastBytes), unix.MADV_HUGEPAGE) // A failure loses only the gain.
	runtime.GC()
}
