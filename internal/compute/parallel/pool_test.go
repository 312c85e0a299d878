package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestNestedLoopsRunEachIterationOnceOnNoMoreThreadsThanAllowed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	for _, pool := range []*Pool{nil, New(1), New(3), New(0)} {
		var runs [7][100]atomic.Int32
		var running atomic.Int32
		pool.For(len(runs), func(outer int) {
			pool.Ranges(len(runs[outer]), 1+outer, func(lo, hi int) {
				// The worker that took the slot of a blocked thread may run one more loop after that thread resumes.
				if now := int(running.Add(1)); now > 2*pool.Threads()-1 {
					t.Errorf("%d iterations at once on %d threads", now, pool.Threads())
				}
				if lo%40 == 0 {
					time.Sleep(2 * spinDuration)
				}
				for i := lo; i < hi; i++ {
					runs[outer][i].Add(1)
				}
				running.Add(-1)
			})
		})
		for outer := range runs {
			for i := range runs[outer] {
				if count := runs[outer][i].Load(); count != 1 {
					t.Fatalf("iteration %d, %d ran %d times", outer, i, count)
				}
			}
		}
	}
}
