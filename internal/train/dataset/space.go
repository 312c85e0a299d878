package dataset

import (
	"context"
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver/dcd"
	"github.com/mercer-ml/mercer/internal/solver/smo"
)

// selectSpace replaces the matrix by a factored one, if the space is lifted or explicit features are quicker.
func (d *Dataset[S]) selectSpace(ctx context.Context, space modelspec.Space, hasSmoothLoss bool) error {
	d.Space = modelspec.SpaceKernel
	if space == modelspec.SpaceKernel || space == modelspec.SpaceAuto && d.Centers > 0 {
		return nil
	}
	lift, err := kerneltree.NewLift(d.Kernel, d.MatrixSamples)
	if err == nil {
		err = d.factorMatrix(ctx, lift, space == modelspec.SpaceAuto, hasSmoothLoss)
	}
	if err != nil && space == modelspec.SpaceLifted {
		return fmt.Errorf("the fit can't be lifted: %w", err)
	}
	return nil
}

// isPrimalCheaper reports whether a fit is quicker on explicit features. It compares the cycles for one sample.
func (p *Problem) isPrimalCheaper(f gram.Features, hasSmoothLoss bool) bool {
	n, passCost, classes := float64(len(p.Y)), f.PassCost(), float64(max(2, len(p.Members)))
	if hasSmoothLoss {
		const products, passes = 10, 6 // A product is two passes, each of which waits for memory twice as long as it computes.
		scores := classes
		if classes == 2 {
			scores = 1
		}
		return passes*scores*passCost+kerneltree.LiftCost*f.Values/products < n*(p.ValueCost()+0.15*(scores-1))
	}
	// On kernel values, an SVM takes about as long as computing its matrix one and a half times, plus its steps.
	const matrices, stepCycles = 1.5, 0.5
	size := 2 * n / classes
	return dcd.Cost(f)+kerneltree.LiftCost*f.Values/(classes-1) < matrices*size*p.ValueCost()+stepCycles*min(size, 1000)
}

func (d *Dataset[S]) factorMatrix(ctx context.Context, lift *kerneltree.Lift, isOptional, hasSmoothLoss bool) error {
	x := any(d.MatrixSamples).(data.Samples[data.Vector])
	if isOptional && !d.isPrimalCheaper(listFeatures(lift, x), hasSmoothLoss) {
		return nil
	}
	requiredBytes := estimateFeatureBytes(lift, x)
	availableBytes := memlimit.ExtraBytesUpTo(2*requiredBytes + 2)
	if d.IsMemoryLimited {
		// The features save far more time than a large working set or a kernel cache, so they are allocated first.
		solverBytes := (&Problem{Matrix: d.Matrix, Centers: d.Centers, BlockBytes: smo.MinBlockBytes}).SolverBytes(x.Len())
		availableBytes = int(min(int64(d.Env.MemoryBudget-solverBytes), 8*math.MaxInt32)) // Features are numbered by int32.
	} else if isOptional {
		availableBytes /= 2 // The rest is for the solver.
	}
	if requiredBytes > float64(availableBytes) {
		return &feature.SizeError{Rows: x.Len(), Dimension: lift.Dimension, Bytes: requiredBytes, Limit: float64(availableBytes)}
	}
	factored, err := gram.Factored(ctx, d.Matrix, listFeatures(lift, x), d.Env.Pool)
	if err != nil {
		return err
	}
	if d.Space, d.Matrix = modelspec.SpaceLifted, factored; d.IsMemoryLimited {
		d.Env.MemoryBudget -= int(requiredBytes)
		d.BlockBytes = min(d.BlockBytes, smo.MinBlockBytes+(availableBytes-int(requiredBytes))/3)
	}
	return nil
}

func listFeatures(lift *kerneltree.Lift, x data.Samples[data.Vector]) gram.Features {
	return gram.Features{Len: x.Len(), Dimension: lift.Dimension, Values: lift.MeanNonZeros,
		At: func(i int, buf *data.Vector) data.Vector { return lift.Apply(x.At(i), buf) }}
}

// estimateFeatureBytes returns the memory for the explicit features of the samples, and for a weight vector.
func estimateFeatureBytes(lift *kerneltree.Lift, x data.Samples[data.Vector]) float64 {
	const rowBytes = 64
	overhead := rowBytes*float64(x.Len()) + 8*float64(lift.Dimension)
	if lift.Map == nil {
		return overhead + float64(samples.Bytes(x))
	}
	return overhead + lift.Map.Bytes(x)
}
