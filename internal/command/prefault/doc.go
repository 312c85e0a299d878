// Package prefault maps the start of the heap on another thread while the other packages initialize. A small job otherwise
// spends a quarter of its time on page faults. A command imports it for that side effect, which only Linux has.
//
// It must import no package that initializes late, such as os or golang.org/x/sys/unix.
package prefault
