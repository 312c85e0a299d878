package parallel

// NewShared is [New] for a pool that several goroutines call on, each from within [Pool.Join].
func NewShared(threads int) *Pool {
	p := New(threads)
	p.workerCount-- // No slot is reserved for a caller.
	return p
}

// Join counts the caller as one of a shared pool's threads while it does some work.
func (p *Pool) Join(work func()) {
	p.adjustWorkerCount(+1)
	defer p.adjustWorkerCount(-1)
	work()
}
