package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/mmd"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// The default and the maximum of the number of permutations.
const (
	DefaultPermutations = 999
	MaxPermutations     = 100_000
)

// TwoSampleResult is the outcome of [ComputeMMD], and the pooled rows as the kernel saw them.
type TwoSampleResult[S any] struct {
	Statistic, PValue float64
	Permutations      int
	Pooled            *dataset.Dataset[S]
}

// ComputeMMD tests whether two samples come from one distribution. It prepares their pooled rows as a fit of the given
// method does, which must have no target. A [data.RowError] numbers the rows of other after those of x.
func ComputeMMD[S any](ctx context.Context, s dataset.Settings, method modelspec.Method, k kernel.Kernel[S], x, other data.Samples[S], permutations int) (r TwoSampleResult[S], err error) {
	r.Permutations = cmp.Or(permutations, DefaultPermutations)
	if err := cmp.Or(checkTwoSampleSettings(s, r.Permutations), kernel.Validate(k)); err != nil {
		return r, err
	}
	if x == nil || other == nil || min(x.Len(), other.Len()) < 2 {
		return r, errors.New("the two-sample test needs at least 2 rows in each sample")
	}
	pooled, rowOf := make(data.Slice[S], 0, x.Len()+other.Len()), make([]int, x.Len()+other.Len())
	for _, sample := range []data.Samples[S]{x, other} {
		for i := range sample.Len() {
			rowOf[len(pooled)], pooled = len(pooled), append(pooled, sample.At(i))
		}
	}
	if _, err := modelspec.MeasureInput[S](pooled); err != nil {
		return r, err
	}
	// The test is exact only if the scaling and the kernel's width can't depend on which sample a row is from. Both may be
	// estimated from rows at fixed positions, so the positions are random. A precomputed kernel has neither.
	if !kerneltree.IsPrecomputed(k) {
		rowOf = rand.New(rand.NewPCG(s.Seed, 0)).Perm(len(pooled))
	}
	s.Space = modelspec.SpaceKernel
	r.Pooled, err = dataset.New(ctx, exec.Env{}, s, method, k, data.Subset[S](pooled, rowOf), data.Target{})
	if rowError, ok := errors.AsType[*data.RowError](err); ok {
		rowError.Row = rowOf[rowError.Row]
	}
	if err != nil {
		return r, err
	}
	d := r.Pooled
	p := mmd.Problem{Matrix: d.Matrix.Double(), Indices: d.ListSampleOfRows(), Permutations: r.Permutations, Seed: s.Seed, Pool: d.Env.Pool,
		Progress: progress.NewTracker(s.Progress, 1).AddFraction}
	for position, row := range rowOf {
		if (row < x.Len()) == (x.Len() <= other.Len()) {
			p.Smaller = append(p.Smaller, position)
		}
	}
	requiredBytes := mmd.Bytes(len(pooled), r.Permutations, d.Env.Pool.Threads())
	if d.IsMemoryLimited && requiredBytes > float64(d.Env.MemoryBudget) {
		return r, dataset.MemoryError(int(requiredBytes), d.Env.MemoryBudget)
	} else if err := memlimit.CheckAllocation("the two-sample test", int64(requiredBytes)); err != nil {
		return r, err
	}
	r.Statistic, r.PValue, err = mmd.Test(ctx, p)
	return r, err
}

func checkTwoSampleSettings(s dataset.Settings, permutations int) error {
	if permutations < 1 || permutations > MaxPermutations {
		return fmt.Errorf("the number of permutations is %d, but must be from 1 to %d", permutations, MaxPermutations)
	}
	if s.Weights != nil || s.Centers != 0 || s.LearnWeights || s.Probability || s.Checkpoint != "" {
		return errors.New("the two-sample test takes no row weights, centers, learned weights, probabilities or checkpoint")
	}
	return s.Check()
}
