package dataset

import (
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver/smo"
)

// planMemory sets the memory budget of the fits. limit is Settings.Memory. If isJob is set, d.Env has the budget that a
// batch gave to the job.
func (d *Dataset[S]) planMemory(limit int64, isJob bool) error {
	sampleCount := len(d.Y)
	requiredBytes := d.SolverBytes(sampleCount)
	if isJob {
		d.Env.MemoryBudget += requiredBytes
	} else {
		cacheBytes := memlimit.ExtraBytesUpTo(16 * float64(sampleCount) * float64(sampleCount))
		d.Env.MemoryBudget = cacheBytes + max(requiredBytes, memlimit.ExtraBytesUpTo(float64(d.Env.Pool.Threads()*requiredBytes)))
	}
	if limit == 0 {
		return nil
	}
	sharedBytes, _ := d.Matrix.Bytes()
	usedBytes := int(sharedBytes+64) * sampleCount
	if d.Centers > 0 {
		usedBytes += (64 + 12*len(d.Members)) * sampleCount // for the subproblems
	}
	if d.Scaling != nil {
		usedBytes += samples.Bytes(d.Samples)
	}
	if d.Origin != nil {
		usedBytes += samples.Bytes(d.MatrixSamples)
	}
	d.BlockBytes = smo.MinBlockBytes
	minBytes := usedBytes + d.SolverBytes(sampleCount)
	if int64(minBytes) > limit {
		return MemoryError(minBytes, int(limit))
	}
	d.BlockBytes += int(min(limit-int64(minBytes), math.MaxInt32)) / 3
	d.Env.MemoryBudget, d.IsMemoryLimited = int(min(limit, math.MaxInt))-usedBytes, true
	return nil
}

// MemoryError reports a fit that does not fit in the memory limit.
func MemoryError(requiredBytes, availableBytes int) error {
	return fmt.Errorf("the fit needs %d MB beside its data, but the memory limit leaves %d MB", requiredBytes>>20+1, availableBytes>>20)
}

// SolverBytes returns the memory that the SVM solver needs for the given number of samples.
func (p *Problem) SolverBytes(sampleCount int) int {
	if p.Centers > 0 {
		return 0 // The solver on centers plans its own memory.
	}
	_, columnBytes := p.Matrix.Bytes()
	return smo.Settings{BlockBytes: p.BlockBytes}.Bytes(sampleCount) + sampleCount*int(columnBytes)
}
