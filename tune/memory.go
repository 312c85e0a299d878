package tune

import (
	"math"

	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/smo"
)

// memoryBudget divides memory, in bytes.
type memoryBudget struct {
	total, job int
	fit        int64 // the limit on the fits inside a job, or zero
}

// planMemory gives a job enough to run at full speed, so that under a limit fewer run at once. A fit's limit affects
// its solver's path, and so must not depend on the threads.
func (s *study[S]) planMemory(limit int64, threads int, sampleBytes float64) memoryBudget {
	const (
		rowBytes       = 200                     // for a fold's weights, targets and predictions
		warmStartBytes = 100 + 40*maxBatchPoints // for a row's part in the solutions so far, against each other class
		matrixBytes    = 1 << 30
	)
	rows, otherClassCount := float64(s.y.Len()), float64(max(1, s.scoring.Classes.Len()-1))
	// The overhead is the prepared samples and a model. In the fit the samples are scaled, and packed in two precisions.
	overhead := 3*sampleBytes + rows*(rowBytes+warmStartBytes*otherClassCount)
	fit := 5*sampleBytes + float64(smo.Settings{}.Bytes(s.y.Len()))
	if modelspec.Describe(s.method).SmoothLoss {
		fit += min(8*rows*rows, matrixBytes)
	}
	if m := min(float64(s.settings.Centers), rows); m > 0 {
		const passBytes = 32 << 20
		fit = 5*sampleBytes + rows*rowBytes + passBytes + 20*m*(m+1000)
	}
	bytes := func(value float64) int { return int(min(value, math.MaxInt/2)) }
	if limit == 0 {
		return memoryBudget{total: bytes(float64(memlimit.ExtraBytes()) + float64(threads)*(overhead+min(fit, matrixBytes/2))), job: bytes(overhead + fit)}
	}
	const maxJobs = 16 // Beyond that, a job has more use for the memory as a cache.
	job := min(float64(limit), max(overhead+fit, float64(limit)/maxJobs))
	return memoryBudget{bytes(float64(limit)), bytes(job), int64(max(job/2, job-overhead, 1))}
}
