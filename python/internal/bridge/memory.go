package bridge

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// idleDelay is how long freed memory is kept for the next fit, which would otherwise fault its pages in again.
const idleDelay = 500 * time.Millisecond

const ballastBytes = 16 << 20

// ballast is never touched, so it is not resident. It raises the collector's heap goal: with the runtime's minimum of 4 MB,
// every fourth small fit would run a collection, and lose its pooled buffers.
var ballast = make([]byte, ballastBytes)

var getIdleTimer = sync.OnceValue(func() *time.Timer { return time.AfterFunc(idleDelay, releaseMemory) })

// scheduleMemoryRelease runs releaseMemory after idleDelay, unless it is called again before then. Go collects garbage
// when it allocates, so a kernel cache or a deleted model would otherwise stay resident while Python does other work.
func scheduleMemoryRelease() { getIdleTimer().Reset(idleDelay) }

// releaseMemory returns unused memory to the operating system. If a job is running, its release schedules another call.
func releaseMemory() {
	for _, object := range objects.Range {
		if j, isJob := object.(*job); isJob && !j.isInline {
			return
		}
	}
	runtime.GC() // A sync.Pool keeps its contents for one collection.
	debug.FreeOSMemory()
	runtime.KeepAlive(ballast)
}
