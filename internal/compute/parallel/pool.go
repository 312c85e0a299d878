// Package parallel runs loops on a bounded number of threads.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// spinDuration is how long an idle worker spins, waiting for more work. A solver's loops come a fraction of a millisecond apart,
// which is about what waking a sleeping thread costs.
const spinDuration = 500 * time.Microsecond

// Pool shares a number of threads between loops, which may nest: a thread that runs out of outer iterations helps with
// the inner loops of the others. Idle workers exit, so it needs no Close. A nil Pool runs loops in order
// on the caller's goroutine.
type Pool struct {
	threads   int
	loopCount atomic.Int32 // len(loops), for polling without the lock

	mu          sync.Mutex
	loops       []*loop
	workerCount int
}

type loop struct {
	body       func(int)
	count      int64
	next, done atomic.Int64
	finished   chan struct{}
	firstPanic atomic.Pointer[panicError]
}

// panicError carries a panic from the goroutine of an iteration to that of the loop's caller.
type panicError struct {
	value any
	stack []byte
}

func (p *panicError) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

// Unwrap returns the original value, if that was an error.
func (p *panicError) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// New returns a pool of the given number of threads, or of GOMAXPROCS if that is fewer or threads is not positive.
func New(threads int) *Pool {
	if limit := runtime.GOMAXPROCS(0); threads <= 0 || threads > limit {
		threads = limit
	}
	return &Pool{threads: threads}
}

// Threads returns the maximum number of concurrent iterations.
func (p *Pool) Threads() int {
	if p == nil {
		return 1
	}
	return p.threads
}

// For calls body(0) … body(count-1), starting them in that order, and returns when all have. If one panics, the rest
// are skipped, and For panics once none is running: a user's kernel may be what failed, and its caller may recover.
func (p *Pool) For(count int, body func(i int)) {
	if count <= 1 || p.Threads() == 1 {
		for i := range count {
			body(i)
		}
		return
	}
	l := &loop{body: body, count: int64(count), finished: make(chan struct{})}
	p.mu.Lock()
	p.loops = append(p.loops, l)
	p.loopCount.Add(1)
	p.startWorkers(count - 1)
	p.mu.Unlock()

	p.runIterations(l)
	if !spinUntil(func() bool { return l.done.Load() == l.count }) {
		// The last iterations are long: release this thread's slot to a worker while blocked on them.
		p.adjustWorkerCount(-1)
		<-l.finished
		p.adjustWorkerCount(+1)
	}
	if firstPanic := l.firstPanic.Load(); firstPanic != nil {
		panic(firstPanic)
	}
}

// Ranges calls body on consecutive ranges of at most size that cover 0 … count-1.
func (p *Pool) Ranges(count, size int, body func(lo, hi int)) {
	p.For((count+size-1)/size, func(i int) { body(i*size, min(count, (i+1)*size)) })
}

// Parts is Ranges for a body that has a result. It returns those in order.
func (p *Pool) Parts[T any](count, size int, body func(lo, hi int) T) []T {
	results := make([]T, (count+size-1)/size)
	p.Ranges(count, size, func(lo, hi int) { results[lo/size] = body(lo, hi) })
	return results
}

func (p *Pool) adjustWorkerCount(delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workerCount += delta
	p.startWorkers(len(p.loops))
}

func (p *Pool) startWorkers(count int) {
	for ; count > 0 && p.workerCount < p.threads-1; count-- {
		p.workerCount++
		go p.runWorker()
	}
}

// runIterations runs iterations of l until none is left to start.
func (p *Pool) runIterations(l *loop) {
	for {
		i := l.next.Add(1) - 1
		if i >= l.count {
			return
		}
		if i == l.count-1 {
			p.mu.Lock()
			p.loops = slices.DeleteFunc(p.loops, func(other *loop) bool { return other == l })
			p.loopCount.Add(-1)
			p.mu.Unlock()
		}
		l.run(int(i))
	}
}

func (l *loop) run(i int) {
	defer func() {
		if value := recover(); value != nil {
			firstPanic, nested := value.(*panicError)
			if !nested {
				firstPanic = &panicError{value, debug.Stack()}
			}
			l.firstPanic.CompareAndSwap(nil, firstPanic)
		}
		if l.done.Add(1) == l.count {
			close(l.finished)
		}
	}()
	if l.firstPanic.Load() == nil {
		l.body(i)
	}
}

func (p *Pool) runWorker() {
	for {
		hasWork := spinUntil(func() bool { return p.loopCount.Load() > 0 })
		p.mu.Lock()
		if p.workerCount >= p.threads || !hasWork && len(p.loops) == 0 {
			p.workerCount--
			p.mu.Unlock()
			return
		}
		var outermost *loop
		if len(p.loops) > 0 {
			outermost = p.loops[0]
		}
		p.mu.Unlock()
		if outermost != nil {
			p.runIterations(outermost)
		}
	}
}

// spinUntil waits up to spinDuration for ready to hold.
func spinUntil(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < spinDuration; runtime.Gosched() {
		for range 2000 {
			if ready() {
				return true
			}
		}
	}
	return false
}
