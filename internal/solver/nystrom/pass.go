package nystrom

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// A vector has a row for each score, with a coefficient for each center in use and then the bias.
type vector = linalg.Matrix

// pass is what the jobs of one pass over the rows share. It asks for the summed loss and its gradient at Point or, if
// there is a Direction, for the product of its Hessian with that.
type pass struct {
	Basis            []int // the indices of the centers in use
	Point, Direction vector
	Double           bool

	loss   loss.Loss
	blocks Blocks
	// acquireCache returns a block's blockCache, and a function to call with whether the block's pass was completed.
	acquireCache func(block int) (*blockCache, func(completed bool))
}

// blockCache holds a block's data from one pass to the next.
type blockCache struct {
	storeValues, storeCurvature bool // the values, and the curvature
	values                      valueCache
	curvature                   linalg.Matrix // at the latest point, times the weights
}

// cacheBytes is the memory for each part of a blockCache. Values is zero if recomputing them is faster.
type cacheBytes struct{ Curvature, Values int }

// sums are what a pass adds up over its blocks.
type sums struct {
	Vector vector
	// Curvature is the trace of the Hessian in the scores, and SquaredGradient the squared norm of the gradient in them.
	Loss, Curvature, SquaredGradient float64
	Rows                             int
	// memory holds Vector in the result of a block.
	memory *linalg.Buffer[float64]
}

// add consumes other.
func (s *sums) add(other sums) {
	s.Loss, s.Curvature, s.SquaredGradient, s.Rows = s.Loss+other.Loss, s.Curvature+other.Curvature, s.SquaredGradient+other.SquaredGradient, s.Rows+other.Rows
	for c, row := range other.Vector {
		floats.Add(s.Vector[c], row)
	}
	if other.memory != nil { // As garbage, the results of a fit would take as much memory as the cached values.
		buffer.Put(other.memory)
	}
}

// blockJob is the share of a pass that comes from a run of blocks.
type blockJob struct{ First, End int }

// splitBlockJobs splits by block count alone, so that the sums are the same wherever the jobs run.
func splitBlockJobs(blocks int) (jobs []blockJob) {
	size := (blocks + exec.MaxTasks - 1) / exec.MaxTasks
	for first := 0; first < blocks; first += size {
		jobs = append(jobs, blockJob{first, min(blocks, first+size)})
	}
	return jobs
}

type blockScratch struct {
	scores, curvature, sampledCurvature linalg.Buffer[float64]
	selected                            []int32
}

// Run implements exec.Job.
func (j blockJob) Run(ctx context.Context, _ exec.Env, p pass) (total sums, err error) {
	for block := j.First; block < j.End; block++ {
		partial, err := p.runBlock(ctx, block)
		if err != nil {
			return sums{}, err
		}
		if total.Vector == nil {
			total = partial
		} else {
			total.add(partial)
		}
	}
	return total, nil
}

func (p pass) runBlock(ctx context.Context, block int) (total sums, err error) {
	b, release, err := p.blocks.Load(ctx, block)
	if err != nil {
		return sums{}, err
	}
	defer release()
	if len(b.Rows) == 0 {
		return sums{}, nil
	}
	m, releaseCache := p.acquireCache(block)
	defer func() { releaseCache(err == nil) }()
	scratch := buffer.Get[blockScratch]()
	defer buffer.Put(scratch)
	b.Centers = gather(b.Centers, p.Basis)
	k := product{Block: b, double: p.Double}
	if m.storeValues {
		k.cache = &m.values
	}
	width, n, biasIndex := p.loss.Width(), len(b.Rows), len(b.Centers)
	total.memory = buffer.Get[linalg.Buffer[float64]]()
	total.Vector = total.memory.Zeros(width, biasIndex+1)
	newRequest := func(v vector) productRequest {
		r := productRequest{scores: scratch.scores.Resize(width, n), coef: v}
		for c, row := range r.scores {
			clear(row)
			simd.Active.Double.Affine(row, 1, v[c][biasIndex])
		}
		return r
	}
	curvature, isStale := m.curvature, p.Direction == nil || m.curvature == nil
	if curvature == nil && m.storeCurvature {
		curvature = linalg.New(width, n)
		m.curvature = curvature
	} else if curvature == nil {
		curvature = scratch.curvature.Resize(width, n)
	}
	var r productRequest
	if p.Direction == nil {
		r = newRequest(p.Point)
		r.transform = newLossDifferentiator(p.loss, b, r.scores, curvature, &total)
	} else {
		if isStale {
			r = newRequest(p.Point)
			err = k.run(ctx, r)
			newLossDifferentiator(p.loss, b, r.scores, curvature, new(sums))(0, n)
		}
		var selected []int32
		if p.subsamplesHessian() {
			selected, curvature = subsampleByCurvature(b.Weights, curvature, scratch)
			n = len(selected)
		}
		r = newRequest(p.Direction)
		r.selected, r.transform = selected, func(lo, hi int) { multiplyLossHessian(r.scores, curvature, lo, hi) }
	}
	r.sums, total.Rows = total.Vector, n
	err = cmp.Or(err, k.run(ctx, r))
	for c, row := range total.Vector {
		row[biasIndex] = floats.Sum(r.scores[c][:n])
	}
	return total, err
}

// subsamplesHessian reports whether a product with the Hessian leaves out most rows of low curvature. The curvature of a rare
// class is spread thinly over those, so a softmax needs many rows for each center, and a problem that is well conditioned.
func (p pass) subsamplesHessian() bool {
	const minRowsPerCenter = 10
	if p.loss.Width() > 1 {
		return !p.Double && p.blocks.Count() >= minRowsPerCenter*len(p.Basis)
	}
	return p.loss != loss.Squared{}
}

// subsampleByCurvature returns the positions of the rows that make up nearly all of the Hessian, with their curvatures. Most
// of a classifier's are so far from the boundary that they add little, so those are subsampled and reweighted.
func subsampleByCurvature(weights []float64, curvature linalg.Matrix, s *blockScratch) ([]int32, linalg.Matrix) {
	width, n := len(curvature), len(weights)
	sampled := s.sampledCurvature.Zeros(width+1, n)
	traces := sampled[width][:n]
	for _, row := range curvature {
		for i, weight := range weights {
			traces[i] += getHessianDiagonal(row[i], weight, width)
		}
	}
	threshold := floats.Sum(traces) / float64(2*n)
	selected, accumulated := buffer.Resize(&s.selected, n)[:0], threshold/2
	for i, trace := range traces {
		factor := 1.0
		if trace < threshold {
			if accumulated += trace; accumulated < threshold {
				continue
			}
			accumulated, factor = accumulated-threshold, threshold/trace
		}
		for c, row := range curvature {
			sampled[c][len(selected)] = factor * row[i]
		}
		selected = append(selected, int32(i))
	}
	return selected, sampled[:width]
}

// newLossDifferentiator returns a function that replaces the scores of a block's rows from lo up to hi by the gradient of
// their weighted loss, sets their curvature, and adds to total.
func newLossDifferentiator(rowLoss loss.Loss, b Block, scores, curvature linalg.Matrix, total *sums) func(lo, hi int) {
	const cacheLinePadding = 16 // Threads must not write to the same cache line.
	width := len(scores)
	scratch := make([]float64, 3*width+cacheLinePadding)
	f, gradient, d := scratch[:width], scratch[width:2*width], scratch[2*width:3*width]
	return func(lo, hi int) {
		lossSum, curvatureSum, squaredGradient := total.Loss, total.Curvature, total.SquaredGradient
		for i := lo; i < hi; i++ {
			for c := range f {
				f[c] = scores[c][i]
			}
			weight := b.Weights[i]
			lossSum += weight * rowLoss.At(b.Y[i], f, gradient, d)
			for c, g := range gradient {
				scores[c][i], curvature[c][i] = weight*g, weight*d[c]
				curvatureSum, squaredGradient = curvatureSum+getHessianDiagonal(weight*d[c], weight, width), squaredGradient+weight*g*weight*g
			}
		}
		total.Loss, total.Curvature, total.SquaredGradient = lossSum, curvatureSum, squaredGradient
	}
}

// getHessianDiagonal returns an entry of the Hessian in a row's scores, from one of its weighted curvatures.
func getHessianDiagonal(d, weight float64, width int) float64 {
	if width == 1 || weight == 0 {
		return d
	}
	return max(0, d*(1-d/weight))
}

// multiplyLossHessian multiplies the scores of the rows from lo up to hi by the Hessian in them.
func multiplyLossHessian(scores, curvature linalg.Matrix, lo, hi int) {
	for i := lo; i < hi && len(scores) > 1; i++ {
		var mean, total float64
		for c, d := range curvature {
			mean, total = mean+d[i]*scores[c][i], total+d[i]
		}
		mean /= max(total, 1e-300)
		for _, row := range scores {
			row[i] -= mean
		}
	}
	for c, row := range scores {
		floats.Mul(row[lo:hi], curvature[c][lo:hi])
	}
}

func gather[I int | int32](samples []int32, indices []I) []int32 {
	gathered := make([]int32, len(indices))
	for i, index := range indices {
		gathered[i] = samples[index]
	}
	return gathered
}

// maxPendingBytes limits the size of the job results that are not yet summed.
const maxPendingBytes = 4 << 20

// runJobs adds the results of a pass's jobs to total, in the order of the blocks.
func (s *optimizer) runJobs(ctx context.Context, p pass, total *sums) error {
	p.loss, p.blocks, p.acquireCache = s.Loss, s.Rows, func(block int) (*blockCache, func(bool)) { return &s.caches[block], func(bool) {} }
	batch := exec.Batch[pass, sums, blockJob]{Shared: p, RequiredBytes: s.jobBytes(), OnResult: func(_ int, partial sums) { total.add(partial) }}
	env, jobs := s.Env, splitBlockJobs(s.Rows.Len())
	env.MemoryBudget = s.maxConcurrency * batch.RequiredBytes
	batchSize := max(2*s.Pool.Threads(), maxPendingBytes/(8*len(p.Point)*len(p.Point[0])))
	if s.Share != nil && s.IsDistributed() { // Results arrive one at a time, so all jobs form one batch.
		batch.Remote, batchSize = s.describeRemoteJobs(p, len(jobs)), exec.MaxTasks
	}
	for batch.Jobs = range slices.Chunk(jobs, batchSize) {
		if _, err := batch.Run(ctx, env); err != nil {
			return err
		}
	}
	return nil
}

// runPass runs a pass, and adds the penalty's share to its vector. The results are added in the order of the blocks.
func (s *optimizer) runPass(ctx context.Context, point, direction vector) (sums, error) {
	total := sums{Vector: s.newVector()}
	penalized, penalty, squaredNorms := point, s.newVector(), make([]float64, len(point))
	if direction != nil {
		penalized = direction
	}
	var err error
	s.Pool.For(1+len(point), func(task int) { // The penalty's products are serial, so they overlap with the jobs.
		if c := task - 1; c >= 0 {
			squaredNorms[c] = s.basis.multiplyKernel(penalty[c], penalized[c])
		} else {
			err = s.runJobs(ctx, pass{Basis: s.basis.indices, Point: point, Direction: direction, Double: s.stats.Double}, &total)
		}
	})
	if err != nil {
		return sums{}, err
	}
	s.stats.Passes++
	s.stats.KernelValues += 2 * int64(total.Rows) * int64(s.basis.size())
	total.add(sums{Vector: penalty, Loss: floats.Sum(squaredNorms) / 2})
	for _, row := range total.Vector {
		if s.NoBias {
			row[s.basis.size()] = 0
		}
	}
	return total, nil
}
