// Package nystrom fits kernel machines whose functions are sums over a few centers, in time linear in the rows.
//
// It follows Falkon (Rudi, Carratino and Rosasco, 2017; Meanti et al., 2020): conjugate gradients inside Newton steps,
// with a preconditioner that has a row for each center. The rows are seen only in passes, each a set of jobs on blocks
// whose results add up.
package nystrom

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// Problem is to minimize ½·Σ βᵀKβ + Σᵢ weightᵢ·Loss(yᵢ, fᵢ), where K is the centers' matrix, and each of a row's
// scores f is Σⱼ βⱼ·k(center j, row) + b.
type Problem struct {
	Loss   loss.Loss
	NoBias bool
	Rows   Blocks
	// Share, if set, stores Rows for the workers of a cluster. The passes over them then run there.
	Share func(context.Context, codec.Sink) (Address, error)
	// Sample is all the rows, or some of them whose weights stand for all.
	Sample Block
	// Start is a solution for the same centers or for the first few of them, or else zero.
	Start Solution
	// Direct makes the solver work in float64 and factor the Hessian of the whole Sample, as features of very different
	// scales require.
	Direct bool
}

// Settings say how far to solve a problem, and with what.
type Settings struct {
	// Tolerance is the gap at which the problem counts as solved.
	Tolerance float64
	// Approximate makes the gap an estimate from the preconditioner, which is smaller than the bound and proves nothing.
	Approximate bool
	// Env's memory budget limits the bytes that the solver takes. Unless Strict is set, it limits only the optional ones.
	exec.Env
	Strict bool
	// Progress, if set, gets the gap after each step.
	Progress func(gap float64)
}

// Solution is where the solver stopped.
type Solution struct {
	Status solver.Status
	// Coef has each score's β, and Bias its b. A center that depends on others has no coefficient but zero.
	Coef      [][]float64
	Bias      []float64
	Objective float64
	// Gap is √(2·G/H), where G is the duality gap, which bounds Objective minus its minimum, and H is the sum of the
	// rows' weighted curvatures. For the squared error it bounds the weighted root mean square error of the scores, and
	// for other losses it does so to second order. Convergence also requires G ≤ Objective/1000.
	Gap          float64
	Passes       int
	KernelValues int64
	// Double reports that float32 was too coarse.
	Double bool
}

// MemoryError reports that a problem needs more bytes than its memory budget.
type MemoryError struct{ RequiredBytes, AvailableBytes int }

func (e *MemoryError) Error() string {
	return fmt.Sprintf("the centers need %d MB, but the memory limit leaves %d MB: reduce the number of centers", e.RequiredBytes>>20+1, max(0, e.AvailableBytes)>>20)
}

type optimizer struct {
	Problem
	Settings
	basis          basis
	maxRowNorm     float64 // in the kernel's feature space, over the sample
	preconditioner preconditioner
	caches         []blockCache
	cacheBytes     cacheBytes
	save           func(checkpointState) // or nil
	abortOnError   func(error)
	maxConcurrency int
	// gapBeforeSubsampledStep is the estimated gap before the last step that used the preconditioner as the Hessian.
	// needsHessian is set once such a step has failed to halve it.
	gapBeforeSubsampledStep float64
	needsHessian            bool
	stats                   Solution
}

// checkpointState is what a checkpoint stores of a solver.
type checkpointState struct {
	Basis []int
	Point vector
	Stats Solution
}

// Solve solves p, from where its checkpoint left it. The result doesn't depend on the number of threads.
func Solve(ctx context.Context, p Problem, settings Settings) (Solution, error) {
	ctx, abortOnError, release := solver.WithAbort(ctx)
	defer release()
	s := &optimizer{abortOnError: abortOnError, Problem: p, Settings: settings, gapBeforeSubsampledStep: math.Inf(1), save: settings.Checkpoint.Saver[checkpointState](ctx)}
	point, err := s.prepare(ctx)
	defer s.releaseCaches()
	if point == nil {
		return Solution{Status: solver.Overflow}, err
	}
	if saved, found := s.Checkpoint.TakeState[checkpointState](); found && slices.Equal(saved.Basis, s.basis.indices) {
		point, s.stats.Passes, s.stats.KernelValues = saved.Point, saved.Stats.Passes, saved.Stats.KernelValues
		s.stats.Double = s.stats.Double || saved.Stats.Double
	}
	if point, err = s.run(ctx, point); err != nil {
		return Solution{}, err
	}
	r := s.toSolution(point)
	for c, compact := range r.Coef {
		r.Coef[c] = make([]float64, len(p.Sample.Centers))
		for j, index := range s.basis.indices {
			r.Coef[c][index] = compact[j]
		}
	}
	return r, context.Cause(ctx)
}

// releaseCaches lets the next fit reuse the memory of the cached values.
func (s *optimizer) releaseCaches() {
	for i := range s.caches {
		s.caches[i].values.release()
	}
}

// toSolution returns a solution with a coefficient for each center of the basis.
func (s *optimizer) toSolution(point vector) Solution {
	r := s.stats
	r.Coef = point.Columns(0, s.basis.size())
	for _, row := range point {
		r.Bias = append(r.Bias, row[s.basis.size()])
	}
	return r
}

func (s *optimizer) newVector() vector { return linalg.New(s.Loss.Width(), s.basis.size()+1) }

// MatrixBytes is the size of a square matrix over the centers and the bias. The solver needs two.
func MatrixBytes(centers int) int { return 8 * (centers + 1) * simd.Padded(centers+1) }

func (s *optimizer) jobBytes() int {
	const tileBytes = 2 << 20
	return s.Rows.Bytes() + 8*gramColumns*len(s.Sample.Centers) + tileBytes + 8*s.Loss.Width()*(4*s.Rows.MaxRowCount()+4*len(s.Sample.Centers))
}

// prepare selects the basis and allocates the memory. It returns the starting point, or nil if the kernel overflows.
func (s *optimizer) prepare(ctx context.Context) (point vector, err error) {
	count, width := len(s.Sample.Centers), s.Loss.Width()
	requiredBytes := 2*MatrixBytes(count) + 8*count*(gramColumns+linalg.Block+12*width) + 8*width*len(s.Sample.Rows) + maxPendingBytes + s.jobBytes()
	extraBytes := s.MemoryBudget
	if s.maxConcurrency = s.Pool.Threads(); s.Strict {
		if extraBytes -= requiredBytes; extraBytes < 0 {
			return nil, &MemoryError{requiredBytes, s.MemoryBudget}
		}
		// Half is reserved for jobs whatever the number of threads, which must not affect the iterates.
		s.maxConcurrency, extraBytes = 1+extraBytes/2/s.jobBytes(), extraBytes/2
	}
	diagonal := s.Sample.Matrix.Diagonal()
	if slices.ContainsFunc(s.Sample.Centers, func(center int32) bool { return !(math.Abs(diagonal[center]) <= 1e150) }) {
		return nil, nil
	}
	for _, row := range s.Sample.Rows {
		s.maxRowNorm = max(s.maxRowNorm, math.Sqrt(math.Abs(diagonal[row])))
	}
	pivots, factor, err := selectPivots(ctx, s.Sample, s.Pool)
	if err != nil {
		return nil, err
	}
	hessian := linalg.New(len(pivots)+1, len(pivots)+1)
	point, s.preconditioner.hessians = s.projectStart(factor), []linalg.Matrix{hessian}
	if s.basis, err = newBasis(ctx, s.Sample.Matrix, s.Sample.Centers, pivots, factor, hessian); err != nil {
		return nil, err
	}
	for _, row := range point {
		s.basis.solveUpper(row)
	}
	s.planCaches(extraBytes)
	return point, nil
}

// planCaches chooses the precision, and divides extraBytes between the preconditioner and the blocks' caches.
func (s *optimizer) planCaches(extraBytes int) {
	m, width := s.basis.size(), s.Loss.Width()
	cycles, fused := estimateProductCost(s.Sample.Matrix.Double(), width, m)
	single := s.Sample.Matrix.Single()
	if s.stats.Double = single == nil || s.Start.Double || s.Direct; !s.stats.Double {
		cycles, fused = estimateProductCost(single, width, m)
	}
	const rowCycles = 100
	rows := s.Rows.Count()
	extraBytes = s.planPreconditioner(float64(rows)*(float64(m)*cycles+rowCycles*float64(width)), extraBytes)
	s.caches = make([]blockCache, s.Rows.Len())
	longest := simd.Padded(s.Rows.MaxRowCount())
	if s.cacheBytes.Curvature = 8 * width * longest; !s.stats.Double && !fused && isWorthCaching(single) {
		s.cacheBytes.Values = (4*simd.Padded(m)+24)*longest/7*8 + 1<<19 // The pages of an arena have some slack.
	}
	for i := range s.caches {
		extraBytes -= s.cacheBytes.Curvature
		s.caches[i].storeCurvature = extraBytes >= 0
	}
	for i := 0; i < len(s.caches) && s.cacheBytes.Values > 0; i++ {
		extraBytes -= s.cacheBytes.Values
		s.caches[i].storeValues = extraBytes >= 0
	}
}

// projectStart returns the function in the span of the pivots that is nearest to Start, in whitened coordinates.
func (s *optimizer) projectStart(factor linalg.Matrix) vector {
	point := linalg.New(s.Loss.Width(), len(factor)+1)
	for c, coef := range s.Start.Coef {
		for r, row := range factor {
			point[c][r] = floats.Dot(row[:len(coef)], coef)
		}
		point[c][len(factor)] = s.Start.Bias[c]
	}
	return point
}

// saveCheckpoint passes the sum of the terms to the checkpoint, as the point to resume from.
func (s *optimizer) saveCheckpoint(terms ...vector) {
	if s.save != nil {
		point := s.newVector()
		for _, term := range terms {
			addScaled(point, 1, term)
		}
		s.save(checkpointState{s.basis.indices, point, s.stats})
	}
}
