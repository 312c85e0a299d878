// Package progress combines the progress of concurrent jobs into one report.
package progress

import (
	"math"
	"sync"
	"time"
)

// Report is how far a fit has come. It is mercer.Progress, which documents the fields.
type Report struct {
	Fraction float64
	Gap      float64
	Long     time.Duration
}

// Tracker turns the optimality gaps of a fit's jobs into reports. It is safe for concurrent use.
type Tracker struct {
	report   func(Report)
	jobCount int

	mu           sync.Mutex
	finishedJobs float64
}

// NewTracker returns a tracker that calls report, which may be nil, from one goroutine at a time.
func NewTracker(report func(Report), jobCount int) *Tracker {
	return &Tracker{report: report, jobCount: jobCount}
}

// TrackJob returns the function that one job passes its gaps to. A gap tends to fall by a constant factor in equal times.
func (t *Tracker) TrackJob(tolerance float64) func(gap float64) {
	if t.report == nil {
		return func(float64) {}
	}
	var maxGap, reached float64
	return func(gap float64) {
		maxGap = max(maxGap, gap, 2*tolerance)
		fraction := max(reached, math.Log(maxGap/max(gap, tolerance))/math.Log(maxGap/tolerance))
		t.advance(fraction-reached, gap)
		reached = fraction
	}
}

// AddFraction counts a fraction of all jobs that finished in another process, or in an earlier run.
func (t *Tracker) AddFraction(fraction float64) {
	if t.report != nil {
		t.advance(fraction*float64(t.jobCount), 0)
	}
}

func (t *Tracker) advance(jobs, gap float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finishedJobs += jobs
	t.report(Report{Fraction: min(1, t.finishedJobs/float64(t.jobCount)), Gap: gap})
}
