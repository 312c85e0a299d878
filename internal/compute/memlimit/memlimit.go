// Package memlimit has the default memory budget and the process limit of --memory.
package memlimit

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	maxExtraBytes = 2 << 30
	// smallAllocationBytes is allocated without querying the system limit, since the query would slow a small fit by a tenth.
	smallAllocationBytes = 32 << 20
)

// runtimeLimit is GOMEMLIMIT. It is read before a command sets a limit of its own.
var runtimeLimit = debug.SetMemoryLimit(-1)

// getSystemLimit returns the minimum of the machine's memory, its container's limit and GOMEMLIMIT.
var getSystemLimit = sync.OnceValue(func() int64 { return minLimit(runtimeLimit, memlimit.FromSystem, memlimit.FromCgroup) })

func minLimit(bytes int64, providers ...memlimit.Provider) int64 {
	for _, provide := range providers {
		if other, err := provide(); err == nil && other > 0 {
			bytes = int64(min(uint64(bytes), other))
		}
	}
	return bytes
}

// ExtraBytes is the memory, in bytes, that a fit may take beyond what it needs, where that saves time: a quarter of what
// the process may have, and at most 2 GiB.
func ExtraBytes() int {
	return int(min(maxExtraBytes, max(smallAllocationBytes, getSystemLimit()/4), math.MaxInt))
}

// ExtraBytesUpTo is the minimum of requestedBytes and [ExtraBytes]. A small request does not query the system.
func ExtraBytesUpTo(requestedBytes float64) int {
	if requestedBytes <= smallAllocationBytes {
		return int(requestedBytes)
	}
	return int(min(requestedBytes, float64(ExtraBytes())))
}

// TuneCollector is for the start of a command. It defers the first collection until the heap reaches
// smallAllocationBytes, so that a small job has none. It then sets the soft memory limit to 90% of the system limit.
func TuneCollector() {
	const defaultPercent, defaultMinHeap = 100, 4 << 20
	percent := debug.SetGCPercent(defaultPercent * smallAllocationBytes / defaultMinHeap)
	if percent != defaultPercent { // GOGC is set.
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), func(percent int) {
		debug.SetGCPercent(percent)
		if debug.SetMemoryLimit(-1) == math.MaxInt64 {
			debug.SetMemoryLimit(getSystemLimit() / 10 * 9)
		}
	}, percent)
}
