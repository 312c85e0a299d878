package memlimit

import (
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// ProcessLimit is the hard limit that a command sets for --memory. Like Go's soft limit, it applies to the whole
// process. A program that only imports the library has none.
type ProcessLimit struct {
	// TotalBytes is the value of --memory, and HeapBytes is the part of it that heap objects may occupy.
	TotalBytes, HeapBytes int64
}

var processLimit atomic.Pointer[ProcessLimit]

// SetProcessLimit installs limit, or removes the limit if that is nil. It returns the previous limit.
func SetProcessLimit(limit *ProcessLimit) (previous *ProcessLimit) { return processLimit.Swap(limit) }

// allocatedBytes includes unreachable objects that have not been collected.
func allocatedBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// AvailableBytes returns how much the heap may grow under the [ProcessLimit], or [math.MaxInt64] if none is set. Under a
// limit it runs a garbage collection first.
func AvailableBytes() int64 {
	limit := processLimit.Load()
	if limit == nil {
		return math.MaxInt64
	}
	debug.FreeOSMemory()
	return max(0, limit.HeapBytes-allocatedBytes())
}

// CheckAllocation returns an error if allocating the given bytes would exceed the [ProcessLimit]. The operation, such
// as "loading the model", starts the message. It runs a garbage collection only if the bytes do not fit without one.
func CheckAllocation(operation string, bytes int64) error {
	limit := processLimit.Load()
	if limit == nil || bytes <= limit.HeapBytes-allocatedBytes() {
		return nil
	}
	if available := AvailableBytes(); bytes > available {
		return fmt.Errorf("%s needs another %s, but %s is left of the %s that --memory allows", operation,
			humanize.Bytes(uint64(bytes)), humanize.Bytes(uint64(available)), humanize.Bytes(uint64(limit.TotalBytes)))
	}
	return nil
}
