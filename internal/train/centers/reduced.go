package centers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// reducedSetFit fits a model's functions on a subset of its vectors, by least squares on their scores. Its samples are
// the model's vectors, followed by data rows.
type reducedSetFit struct {
	matrix    gram.Source
	pool      *parallel.Pool
	originals []modelspec.Function
	functions []modelspec.Function // the latest fit of each original
	targets   []nystrom.Block
	// cacheTargets is set if targets may keep each function's rows and scores between rounds.
	cacheTargets bool
	cacheBytes   int // for the kernel values of one function's fit

	// The remaining fields are nil unless the model votes among more than two classes.
	pairs   [][2]int
	classOf []float64 // predicted class index of each sample
	members [][]int32 // samples by predicted class
}

// FitReducedSet returns the model with at most count of its vectors. It adds them in up to four rounds: first class
// prototypes and those with large coefficients, and then by the squared error of the previous round's scores. The
// samples x are scaled already.
func FitReducedSet[S any](ctx context.Context, pool *parallel.Pool, predictor *inference.Predictor[S], count int, x data.Samples[S]) (modelspec.Definition[S], error) {
	d := predictor.Definition
	r, err := newReducedSetFit(ctx, pool, predictor, count, x)
	if err != nil {
		return d, err
	}
	priorities := make([]float64, d.Vectors.Len())
	for _, f := range d.Functions {
		for k, vector := range f.Vectors {
			priorities[vector] += math.Abs(f.Coef[k])
		}
	}
	centers, err := r.selectClassPrototypes(ctx, count*4/5, d.Vectors.Len())
	if err != nil {
		return d, err
	}
	sizes := slices.DeleteFunc([]int{(count + 3) / 4, (count + 1) / 2, (3*count + 3) / 4}, func(size int) bool { return size < len(centers) })
	if len(sizes) == 0 {
		sizes = []int{len(centers)}
	}
	for _, size := range slices.Compact(append(sizes, count)) {
		centers = sampleCenters(centers, size, priorities, 0)
		clear(priorities)
		if err := r.fitFunctions(ctx, centers, size == count, priorities); err != nil {
			return d, err
		}
	}
	return withFunctions(d, r.functions, r.pool), nil
}

func newReducedSetFit[S any](ctx context.Context, pool *parallel.Pool, predictor *inference.Predictor[S], count int, x data.Samples[S]) (r *reducedSetFit, err error) {
	const maxDataRows, bytesPerTarget = 20_000, 20
	d := predictor.Definition
	var allSamples data.Slice[S]
	for i := range d.Vectors.Len() {
		allSamples = append(allSamples, d.Vectors.At(i))
	}
	for _, row := range SubsampleEvenly(gram.Range(x.Len()), maxDataRows) {
		allSamples = append(allSamples, x.At(int(row)))
	}
	r = &reducedSetFit{pool: pool, originals: d.Functions, functions: make([]modelspec.Function, len(d.Functions)),
		targets: make([]nystrom.Block, len(d.Functions))}
	if r.matrix, err = backend.New(d.Kernel).Matrix(allSamples, pool); err != nil {
		return nil, err
	}
	concurrency := min(r.pool.Threads(), len(d.Functions))
	sharedBytes, columnBytes := r.matrix.Bytes()
	requiredBytes := float64(len(allSamples))*(sharedBytes+float64(concurrency)*columnBytes) + float64(concurrency)*2*float64(nystrom.MatrixBytes(count)) +
		16*min(float64(len(d.Functions))*float64(count), maxPairCoefficients+float64(d.Classes.Len())*float64(count))
	if err := memlimit.CheckAllocation("shrinking the model", int64(requiredBytes)); err != nil {
		return nil, err
	}
	spareBytes := max(0, min(float64(memlimit.ExtraBytes()), float64(memlimit.AvailableBytes())-requiredBytes)) / 4
	r.cacheBytes = int(spareBytes) / concurrency
	r.cacheTargets = bytesPerTarget*float64(len(allSamples))*float64(min(len(d.Functions), 2*max(1, d.Classes.Len()))) <= spareBytes
	r.matrix.Single() // Prepares the samples with all threads.
	if d.Classes.Len() <= 2 || modelspec.IsMultinomial(&d) {
		return r, nil
	}
	predicted, err := predictor.Predict(ctx, allSamples, pool)
	if err != nil {
		return nil, err
	}
	r.classOf, r.members = predicted, make([][]int32, d.Classes.Len())
	for sample, value := range predicted {
		class, _ := slices.BinarySearch(d.Classes.Values, value)
		r.classOf[sample], r.members[class] = float64(class), append(r.members[class], int32(sample))
	}
	for a, b := range calibrate.Pairs(d.Classes.Len()) {
		r.pairs = append(r.pairs, [2]int{a, b})
	}
	return r, nil
}

// fitFunctions fits every function on the centers, and adds the squared errors at the model's vectors to priorities.
// Unless final is set, the fits are approximate.
func (r *reducedSetFit) fitFunctions(ctx context.Context, centers []int32, final bool, priorities []float64) error {
	const batchSize = 64
	tolerance, pairCenters := 1e-2, minPairCenters/4
	if final {
		tolerance, pairCenters = 1e-3, minPairCenters
	}
	var selector *pairCenterSelector
	if r.pairs != nil {
		tolerance *= 10
		var err error
		if selector, err = newPairCenterSelector(ctx, r.matrix, r.members, r.classOf, centers, pairCenters, r.pool); err != nil {
			return err
		}
	}
	for first := 0; first < len(r.functions); first += batchSize {
		count := min(batchSize, len(r.functions)-first)
		residuals, errs := make([]nystrom.Block, count), make([]error, count)
		r.pool.For(count, func(i int) {
			b, err := r.getTarget(ctx, first+i)
			if err != nil {
				errs[i] = err
				return
			}
			if b.Centers = centers; selector != nil {
				b.Centers = selector.appendCenters(nil, r.pairs[first+i][0], r.pairs[first+i][1])
			}
			residuals[i], errs[i] = r.fitFunction(ctx, first+i, b, tolerance)
		})
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for _, b := range residuals { // The order is fixed, so that the sums do not depend on the threads.
			for i, row := range b.Rows {
				if int(row) < len(priorities) {
					priorities[row] += b.Weights[i] * b.Y[i] * b.Y[i]
				}
			}
		}
	}
	return nil
}

// getTarget returns the rows that a function is fitted on, with their weights and the original function's scores.
func (r *reducedSetFit) getTarget(ctx context.Context, index int) (nystrom.Block, error) {
	if r.targets[index].Rows != nil {
		return r.targets[index], nil
	}
	// C is large: the penalty only keeps the function smooth between the samples.
	const c, otherClassWeight = 1000, 0.01
	f, diagonal := r.originals[index], r.matrix.Diagonal()
	vectors := dataset.VectorIndices(f)
	// A vote is decided by the pairs of the winning class, so a pair's scores on other classes matter little.
	var rows, otherRows []int32
	if r.pairs == nil {
		rows = gram.Range(len(diagonal))
	} else {
		rows = slices.Concat(vectors, r.members[r.pairs[index][0]], r.members[r.pairs[index][1]])
		slices.Sort(rows)
		rows = slices.Compact(rows)
		for i, count := 0, min(len(diagonal), len(rows)/2); i < count; i++ {
			row := int32(int64(i) * int64(len(diagonal)) / int64(count))
			if _, found := slices.BinarySearch(rows, row); !found {
				otherRows = append(otherRows, row)
			}
		}
	}
	b := nystrom.Block{Matrix: r.matrix, Rows: append(rows, otherRows...)}
	var maxDiagonal float64
	for _, row := range b.Rows {
		maxDiagonal = max(maxDiagonal, math.Abs(diagonal[row]))
	}
	b.Y, b.Weights = slices.Repeat([]float64{f.Bias}, len(b.Rows)), slices.Repeat([]float64{c / cmp.Or(maxDiagonal, 1)}, len(b.Rows))
	floats.Scale(otherClassWeight, b.Weights[len(rows):])
	err := gram.AddProduct(ctx, b.Y, r.matrix.Double(), b.Rows, vectors, f.Coef)
	if r.cacheTargets && err == nil {
		r.targets[index] = b
	}
	return b, err
}

// fitFunction sets r.functions[index] from a fit to b. It returns b with the residuals as Y.
func (r *reducedSetFit) fitFunction(ctx context.Context, index int, b nystrom.Block, tolerance float64) (nystrom.Block, error) {
	f := modelspec.Function{Bias: r.originals[index].Bias}
	if r.functions[index] = f; len(b.Rows) == 0 {
		return b, nil
	}
	unit := dataset.DecimalUnit(b.Y, b.Weights)
	b.Y = dataset.Scale(b.Y, 1/unit)
	start := nystrom.Solution{Coef: [][]float64{{}}, Bias: []float64{f.Bias / unit}}
	p := nystrom.Problem{Loss: loss.Squared{}, NoBias: f.Bias == 0, Rows: b, Sample: b, Start: start}
	if r.pairs != nil {
		p.Loss = voteLoss{}
	}
	s, err := nystrom.Solve(ctx, p, nystrom.Settings{Tolerance: tolerance, Approximate: true, Pool: r.pool, MemoryBudget: r.cacheBytes})
	if err != nil || s.Coef == nil {
		return b, cmp.Or(err, solver.ErrOverflow)
	}
	r.functions[index] = newFunction(b.Centers, s.Coef[0], unit, unit*s.Bias[0])
	scores, err := b.Scores(ctx, s)
	if err != nil {
		return b, err
	}
	floats.Sub(b.Y, scores[0][:len(b.Y)])
	floats.Scale(unit, b.Y)
	return b, nil
}

// withFunctions returns d with other functions of its vectors, and with only the vectors that they use.
func withFunctions[S any](d modelspec.Definition[S], functions []modelspec.Function, pool *parallel.Pool) modelspec.Definition[S] {
	reduced, used := d, dataset.CompactVectors(functions, d.Vectors.Len())
	reduced.Functions, reduced.Rows = functions, nil
	reduced.Summary.ShrunkFrom = cmp.Or(d.Summary.ShrunkFrom, d.Vectors.Len())
	for i := 0; i < len(used) && d.Rows != nil; i++ {
		reduced.Rows = append(reduced.Rows, d.Rows[used[i]])
	}
	reduced.Vectors = samples.Copy(d.Kernel, data.Subset(d.Vectors, used), pool)
	return reduced
}
