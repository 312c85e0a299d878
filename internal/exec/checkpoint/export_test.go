package checkpoint

import (
	"sync/atomic"
	"time"
)

// Hurry makes every state worth saving. While the work stands still, settle waits until all of it has been written.
func Hurry() (settle func()) {
	var pauses atomic.Int64
	getWriteInterval = func(time.Duration) time.Duration {
		pauses.Add(1)
		return 0
	}
	return func() {
		for start := pauses.Load(); pauses.Load() < start+2; {
			time.Sleep(time.Millisecond)
		}
	}
}
