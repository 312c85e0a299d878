// Package psd applies Mercer's test: a function is a kernel exactly when all its kernel matrices are symmetric and
// positive semi-definite.
//
// Samples can refute a kernel, and then [Check] returns a witness that a few calls to Eval confirm. They cannot prove
// one: a pass says only that the conditions hold on the rows tested.
package psd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// The default and the limit of Options.Rows. Time grows with its cube, and memory is 16·Rows² bytes.
const (
	DefaultRows = 1000
	MaxRows     = 10_000
)

// Options adjusts the test. The zero value is the default.
type Options struct {
	// Rows is the most rows whose kernel matrix is tested. Of more, Check takes a few with the smallest and largest
	// k(x,x), and draws the rest at random.
	Rows int
	Seed uint64
	// Roundoff bounds the error of a kernel value, relative to √(k(x,x)·k(z,z)). Zero derives it from the kernel and the
	// samples. Set it if the values are less precise than float64: 1e-5 suits a matrix saved with six digits.
	Roundoff float64
	Threads  int // zero means all
}

func (o Options) check() error {
	if o.Rows < 0 || o.Rows > MaxRows {
		return fmt.Errorf("the number of rows to test must be from 1 to %d, not %d", MaxRows, o.Rows)
	}
	if !(o.Roundoff >= 0 && o.Roundoff < 1) {
		return fmt.Errorf("the roundoff must be at least 0 and below 1, not %v", o.Roundoff)
	}
	return nil
}

// Check applies Mercer's test to k on the samples x. A refutation is a result, not an error. The kernel is used as it
// is given: call kernel.Resolve first to test the one that a fit would use.
func Check[S any](ctx context.Context, k kernel.Kernel[S], x data.Samples[S], options Options) (Result, error) {
	if err := cmp.Or(kernel.Validate(k), options.check()); err != nil {
		return Result{}, err
	}
	if x == nil || x.Len() == 0 {
		return Result{}, errors.New("there are no samples to test the kernel on")
	}
	k = kernel.MapGammas(k, func(gamma float64) float64 { return gamma }) // turns pointers to kernels into values
	t := test[S]{k: k, x: x, pool: parallel.New(options.Threads)}
	if t.numbered, _ = any(x).(*samples.NumberedRows); t.numbered != nil {
		t.x = any(t.numbered.Matrix).(data.Samples[S])
	}
	diagonal, err := t.diagonal(ctx)
	if err != nil {
		return Result{}, err
	}
	t.rows = selectRows(diagonal, cmp.Or(options.Rows, DefaultRows), options.Seed)
	t.rounding = analyzeRounding(k, t.x, t.rows, diagonal)
	t.relative = cmp.Or(options.Roundoff, t.relative)

	// Blocks are quick, but may round worse than Eval. If Eval does not confirm what they suggest, it decides alone.
	result, isUnconfirmed, err := t.run(ctx, k)
	if isUnconfirmed {
		result, _, err = t.run(ctx, kernel.Func[S](k.Eval))
	}
	return result, err
}

type test[S any] struct {
	rounding
	k    kernel.Kernel[S]
	x    data.Samples[S]
	rows []int
	pool *parallel.Pool
	// numbered is set if x is a square kernel matrix, whose values are then read in place.
	numbered *samples.NumberedRows
}

func (t *test[S]) eval(i, j int) float64 {
	if t.numbered != nil {
		return t.numbered.Eval(i, j)
	}
	return t.k.Eval(t.x.At(i), t.x.At(j))
}

// diagonal checks every sample, and returns each k(x,x).
func (t *test[S]) diagonal(ctx context.Context) ([]float64, error) {
	if t.numbered != nil { // A fit has validated them.
		return t.numbered.CopyDiagonal(), nil
	}
	const rowsPerTask = 64
	diagonal := make([]float64, t.x.Len())
	errs := make([]error, len(diagonal)/rowsPerTask+1)
	t.pool.Ranges(len(diagonal), rowsPerTask, func(lo, hi int) {
		failure := &errs[lo/rowsPerTask]
		for i := lo; i < hi && *failure == nil && ctx.Err() == nil; i++ {
			if err := kernel.CheckTrainingSample(t.k, t.x.At(i)); err != nil {
				*failure = fmt.Errorf("row %d: %w", i+1, err)
				return
			}
			diagonal[i] = t.eval(i, i)
			*failure = checkFinite(diagonal[i], i, i)
		}
	})
	return diagonal, cmp.Or(ctx.Err(), cmp.Or(errs...))
}

func checkFinite(value float64, i, j int) error {
	if math.Abs(value) <= math.MaxFloat64 {
		return nil
	}
	return fmt.Errorf("the kernel is %v on rows %d and %d: it overflows float64 or is undefined there", value, i+1, j+1)
}

// selectRows returns the rows to test, in ascending order. Kernels tend to fail on extreme rows, which a draw would miss.
func selectRows(diagonal []float64, limit int, seed uint64) []int {
	rows := rand.New(rand.NewPCG(seed, 0)).Perm(len(diagonal))
	if len(rows) > limit {
		sign := 1.0
		for taken := range min(limit/4+1, 16) {
			extreme := slices.MinFunc(rows[taken:], func(i, j int) int {
				return cmp.Compare(sign*diagonal[i], sign*diagonal[j])
			})
			rows[slices.Index(rows, extreme)], rows[taken], sign = rows[taken], extreme, -sign
		}
		rows = rows[:limit]
	}
	slices.Sort(rows)
	return rows
}

// run tests the matrix that source gives. isUnconfirmed is set if that fails the test, but Eval does not confirm it.
func (t *test[S]) run(ctx context.Context, source kernel.Kernel[S]) (result Result, isUnconfirmed bool, err error) {
	n := len(t.rows)
	m, err := t.computeMatrix(ctx, source, t.rows)
	if err != nil {
		return Result{}, false, err
	}
	for at, value := range m.values {
		if err := checkFinite(value, t.rows[at/n], t.rows[at%n]); err != nil {
			return Result{}, false, err
		}
	}
	result = Result{Tested: n, Total: t.x.Len(), Tolerance: float64(n) * t.relativeErrorBound(n)}
	scales := m.equilibrate(2 * float64(n) * t.absolute)
	if i, j, excess := m.findMaxAsymmetry(t.rounding, scales); excess > 0 {
		pair := Asymmetry{I: t.rows[i], J: t.rows[j]}
		pair.IJ, pair.JI = t.eval(pair.I, pair.J), t.eval(pair.J, pair.I)
		if math.Abs(pair.IJ-pair.JI) > t.relative*scales[i]*scales[j]+t.absolute {
			result.Asymmetric = &pair
		}
		return result, result.Asymmetric == nil, nil
	}
	found, err := m.findNegativeDirections(ctx, result.Tolerance, t.pool)
	if err != nil {
		return Result{}, false, err
	}
	for _, d := range found {
		if result.Indefinite, err = t.confirmCandidate(ctx, d, scales); err != nil || result.Indefinite != nil {
			return result, false, err
		}
	}
	return result, len(found) > 0, nil
}
