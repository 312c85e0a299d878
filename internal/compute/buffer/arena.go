package buffer

import (
	"unsafe"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Arena allocates rows that are freed all at once. It grows a page at a time, and its released
// pages are reused by other arenas of any type. The zero Arena is empty.
type Arena[E Number] struct {
	pages     []*page
	unused    []E     // of the last page
	untouched []*page // that have never been touched
}

type page struct{ words []uint64 }

const pageBytes = 512 << 10

// selectPageBytes returns the usual size for short rows, and a whole number of long ones.
func selectPageBytes(rowBytes int) int {
	if 8*rowBytes <= pageBytes {
		return pageBytes
	}
	return (pageBytes + rowBytes - 1) / rowBytes * rowBytes
}

// Take returns n elements with any contents.
func (a *Arena[E]) Take(n int) []E {
	if len(a.unused) < n {
		p, size := Get[page](), int(unsafe.Sizeof(E(0)))
		if bytes := n * size; 8*len(p.words) < bytes || 8*len(p.words)%bytes > len(p.words) {
			// The page is too small, or more than an eighth of it would be left over.
			p.words = make([]uint64, (selectPageBytes(bytes)+7)/8)
			if len(a.pages) > 0 { // A small job may never reach most of its only page.
				a.untouched = append(a.untouched, p)
			}
		}
		a.unused, a.pages = unsafe.Slice((*E)(unsafe.Pointer(&p.words[0])), 8*len(p.words)/size), append(a.pages, p)
	}
	row := a.unused[:n:n]
	a.unused = a.unused[n:]
	return row
}

// Populate has the system map the new pages now, which takes half as long as a page fault at each first touch.
func (a *Arena[E]) Populate(pool *parallel.Pool) {
	if untouched := a.untouched; len(untouched) > 0 {
		pool.For(len(untouched), func(i int) { populate(untouched[i].words) })
		a.untouched = nil
	}
}

// Release frees every row.
func (a *Arena[E]) Release() {
	for _, p := range a.pages {
		Put(p)
	}
	clear(a.pages)
	*a = Arena[E]{pages: a.pages[:0]}
}

// ReleaseIdlePages returns about the given bytes of pooled pages to the operating system, before a large allocation.
// The garbage collector would free them only after the peak.
func ReleaseIdlePages(bytes int) {
	for bytes >= pageBytes {
		p := Get[page]()
		if p.words == nil {
			return
		}
		discard(p.words)
		bytes -= 8 * len(p.words)
	}
}
