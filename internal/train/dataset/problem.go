package dataset

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/robust"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
)

// Problem is what a trainer sees of the data: a kernel matrix over distinct samples, each with a target and a positive
// weight.
type Problem struct {
	Matrix      gram.Source
	Y           []float64 // an index into Classes, or the number to predict
	Weights     []float64
	TotalWeight float64
	// WeightUnit is the weight that counts as one row: the mean of the positive row weights, or 1 if that is larger.
	WeightUnit float64

	// timeShares is nil unless the calibration is in time order. It has the fraction of each sample in each block of time.
	timeShares [][CalibrationFoldCount + 1]float64

	Task    modelspec.Task
	Classes data.Target // one entry for each class, in sorted order
	Members [][]int32   // the samples of each class
	// Target returns the winsorized target of a regression.
	Target func() robust.Summary

	// IsPositiveDefinite is set if the kernel is so by construction, and IsIndefinite if it failed Mercer's test.
	IsPositiveDefinite, IsIndefinite bool

	Probability   bool
	Tolerance     float64 // or zero for the method's default
	MaxIterations int     // of SMO, or zero for the solver's own limit
	Seed          uint64
	Progress      func(progress.Report)
	// IsMemoryLimited is set if the memory budget of the environment is a hard limit.
	IsMemoryLimited bool
	BlockBytes      int // for the kernel block of a working set, or zero for the default

	Centers int // or zero for an exact fit
	// EstimatesGap makes a fit on centers stop on an estimate of its gap, not on a bound. It is set for a learned encoding
	// with an explicit tolerance, where the bound takes several times as long and changes no prediction.
	EstimatesGap bool
	Axes         *AxisBasis // or nil
	// Stream, if set, has all the rows, of which the samples are a weighted subsample.
	Stream RowStream
	// WarmStarts, if set, keeps each trainer's latest solutions between the fits of a path.
	WarmStarts *sync.Map
	// Share stores the problem for the workers of a cluster, which pass the hash to [OpenProblem].
	Share func(ctx context.Context, sink codec.Sink) (codec.Hash, error)
}

// DefaultTolerance is that of LIBSVM.
const DefaultTolerance = 1e-3

// Solution is what a trainer returns. Its functions refer to the problem's samples.
type Solution struct {
	Functions []modelspec.Function
	// Bounds has the limit on the magnitude of each coefficient of each function, or is nil if there are no limits.
	Bounds      [][]float64
	Calibration *modelspec.Calibration
	Summary     modelspec.Summary
}

// RowStream provides rows that do not fit in memory.
type RowStream interface {
	// Blocks returns the rows that have a positive weight under the mapping, with the given samples as centers.
	Blocks(mapping TargetMapping, centers []int32) nystrom.Blocks
}

// TargetMapping converts the target and the weight of a row to those that the solver on centers sees.
type TargetMapping struct {
	C []float64 // of each class, or of all rows of a regression
	// A regression is solved for (y − Offset)/Unit, after clipping y to Fences if those are set.
	Offset, Unit float64
	Fences       *robust.Fences
	// If IsPairwise is set, the two Classes become the targets 0 and 1, and other rows get weight zero.
	IsPairwise bool
	Classes    [2]int
}

// Apply returns the target and the weight for the solver.
func (m *TargetMapping) Apply(y, weight float64) (float64, float64) {
	if len(m.C) == 1 {
		if m.Fences != nil {
			y = m.Fences.Clip(y)
		}
		return (y - m.Offset) / m.Unit, weight * m.C[0]
	}
	weight *= m.C[int(y)]
	if !m.IsPairwise {
		return y, weight
	}
	if side := slices.Index(m.Classes[:], int(y)); side >= 0 {
		return float64(side), weight
	}
	return 0, 0
}

// PairSamples returns the samples of two classes, or all samples if the problem has no classes. They keep the order of
// the rows, so that the names of the classes do not affect the solver's path.
func (p *Problem) PairSamples(classes [2]int) []int32 {
	if p.Members == nil {
		return gram.Range(len(p.Y))
	}
	a, b := p.Members[classes[0]], p.Members[classes[1]]
	merged := make([]int32, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0] < a[0] {
			a, b = b, a
		}
		merged, a = append(merged, a[0]), a[1:]
	}
	return append(append(merged, a...), b...)
}

// WeightsOf returns the weight of each of the samples.
func (p *Problem) WeightsOf(samples []int32) []float64 {
	weights := make([]float64, len(samples))
	for i, sample := range samples {
		weights[i] = p.Weights[sample]
	}
	return weights
}

// ValueCost estimates the processor cycles of one kernel value.
func (p *Problem) ValueCost() float64 {
	if single := p.Matrix.Single(); single != nil {
		return single.Traits().Cost
	}
	return p.Matrix.Double().Traits().Cost
}

// Scale returns factor·values in a new slice.
func Scale(values []float64, factor float64) []float64 {
	return floats.ScaleTo(make([]float64, len(values)), factor, values)
}
