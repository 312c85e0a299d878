package tune

import (
	"sync"
	"time"

	"github.com/mercer-ml/mercer"
)

// progressTracker converts a count of finished fits into progress reports.
type progressTracker struct {
	report  func(mercer.Progress)
	start   time.Time
	timeout time.Duration

	mu            sync.Mutex
	remainingFits float64
	fraction      float64
}

func (p *progressTracker) setRemainingFits(fitCount int) { p.remainingFits = float64(fitCount) }

func (p *progressTracker) addFits(fitCount float64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fraction += (1 - p.fraction) * fitCount / max(1, fitCount, p.remainingFits)
	if p.remainingFits -= fitCount; p.timeout > 0 {
		p.fraction = min(1, max(p.fraction, float64(time.Since(p.start))/float64(p.timeout)))
	}
	p.report(mercer.Progress{Fraction: p.fraction})
}
