package gram

import (
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// lazyRows loads each sample into an allocated layout when it is first used. A solver turns to float64 only for the samples
// near a margin, and the memory of the others is then never touched. A nil lazyRows has every sample loaded.
type lazyRows[S any] struct {
	layout  rowLoader[S]
	x       data.Samples[S]
	entries int // in a row

	mu       sync.Mutex
	isLoaded []bool
}

// require returns once the samples are loaded.
func (l *lazyRows[S]) require(samples []int32, pool *parallel.Pool) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var missing []int
	for _, sample := range samples {
		if !l.isLoaded[sample] {
			l.isLoaded[sample], missing = true, append(missing, int(sample))
		}
	}
	pool.Ranges(len(missing), rowsPerTask(l.entries), func(lo, hi int) {
		for _, sample := range missing[lo:hi] {
			l.layout.loadRow(sample, l.x.At(sample))
		}
	})
}
