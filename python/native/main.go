//go:build cshared

// Command native is the shared library that the Python package loads. It has the module's only cgo, behind a build tag
// that ./... does not set. Package bridge documents the four functions.
//
//	go build -tags cshared -buildmode=c-shared -o libmercer.so ./python/native
package main

// #include <stdint.h>
import "C"

import (
	"unsafe"

	"github.com/mercer-ml/mercer/python/internal/bridge"
)

//export mercer_start
func mercer_start(handle C.int64_t, request unsafe.Pointer, size C.int64_t) {
	bridge.Start(int64(handle), unsafe.Slice((*byte)(request), size))
}

//export mercer_wait
func mercer_wait(handle C.int64_t, fraction *C.double) C.int64_t {
	size, done := bridge.Wait(int64(handle))
	if fraction != nil {
		*fraction = C.double(done)
	}
	return C.int64_t(size)
}

//export mercer_read
func mercer_read(handle, index C.int64_t, destination unsafe.Pointer, size C.int64_t) {
	bridge.Read(int64(handle), int(index), unsafe.Slice((*byte)(destination), size))
}

//export mercer_release
func mercer_release(handle C.int64_t) { bridge.Release(int64(handle)) }

func main() {}
