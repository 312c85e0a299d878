package mercer

import (
	"cmp"
	"context"
	"errors"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// The default and the maximum of the number of permutations of [Settings.ComputeMMD].
const (
	DefaultPermutations = train.DefaultPermutations
	MaxPermutations     = train.MaxPermutations
)

// MMD is the result of a two-sample test by the maximum mean discrepancy (Gretton et al., 2012).
type MMD[S any] struct {
	// Statistic is the unbiased estimate of MMD². It is near zero, and may be negative, if the distributions are equal.
	Statistic float64
	// PValue is (1 + the permutations whose statistic is at least as large) / (1 + Permutations). If the rows are independent
	// and from one distribution, it is at most α with probability at most α.
	PValue       float64
	Permutations int
	// Kernel has its default widths filled in. It, Scaling and Preparation come from the pooled rows. The last two may be nil.
	Kernel      kernel.Kernel[S]
	Scaling     *data.Scaling
	Preparation *table.Preparation
	// Indefinite reports that the kernel failed Mercer's test. PValue is still valid, but Statistic is then no distance.
	Indefinite bool
}

// ComputeMMD tests whether x and other come from the same distribution. 0 permutations stands for [DefaultPermutations].
// The time is proportional to the permutations and to the square of the rows, and the memory to their product: one bit each.
//
// It uses the settings Scale, Scaling, Seed, Threads, Memory and Progress. With a precomputed kernel, x and other are the
// first and the remaining rows of the pooled matrix. A [RowError] numbers the rows of other after those of x.
func (s Settings) ComputeMMD[S any](ctx context.Context, k kernel.Kernel[S], x, other data.Samples[S], permutations int) (MMD[S], error) {
	r, err := train.ComputeMMD(ctx, dataset.Settings(s), KernelPCA{}, k, x, other, permutations)
	if err != nil {
		return MMD[S]{}, err
	}
	return MMD[S]{Statistic: r.Statistic, PValue: r.PValue, Permutations: r.Permutations,
		Kernel: r.Pooled.Kernel, Scaling: r.Pooled.Scaling, Indefinite: r.Pooled.IsIndefinite}, nil
}

// ComputeTableMMD is [Settings.ComputeMMD] for two tables with the same columns, which it prepares with
// [table.Learner.LearnPooled]. Columns that have a role, such as the target, are left out.
func (s Settings) ComputeTableMMD(ctx context.Context, k kernel.Numeric, d, other *table.Dataset, permutations int) (r MMD[data.Vector], err error) {
	if err := kernel.Validate(k); err != nil {
		return r, err
	} else if d == nil || other == nil || d.Table == nil || other.Table == nil {
		return r, errors.New("the two-sample test needs two tables")
	} else if d.Weights != nil || other.Weights != nil || d.Groups != nil || other.Groups != nil {
		return r, errors.New("the two-sample test permutes single rows, so it takes no weights and no groups")
	}
	preparation, err := table.Learner{Threads: s.Threads, Precomputed: kerneltree.IsPrecomputed(k)}.LearnPooled(ctx, d, other)
	if err != nil {
		return r, err
	}
	x, errFirst := preparation.Apply(ctx, d.Table, s.Threads)
	otherX, errOther := preparation.Apply(ctx, other.Table, s.Threads)
	if err := cmp.Or(errFirst, errOther); err != nil {
		return r, err
	}
	if r, err = s.ComputeMMD(ctx, k, x, otherX, permutations); err == nil {
		r.Preparation = preparation
	}
	return r, err
}
