// Package centers fits functions that are sums over a subset of the samples (the Nyström method), in time linear in the
// rows. It selects the centers (select.go, pairs.go), and solves each subproblem with package nystrom. The same
// solver fits a reduced set to an existing model (reduced.go).
package centers

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// Objective is a method's objective, for a fit on centers.
type Objective struct {
	Loss loss.Loss
	// SubstituteLoss names Loss, if it is not the method's own.
	SubstituteLoss string
	NoBias         bool
	dataset.TargetMapping
	DefaultTolerance float64
}

// trainer holds what the subproblems of a fit share.
type trainer struct {
	*dataset.Problem
	objective Objective
	tolerance float64
	env       exec.Env
}

// subproblem is one optimization: that of a pair of classes, or of all rows.
type subproblem struct {
	dataset.TargetMapping
	// WeightedSamples are the subproblem's samples or, if isSubsampled is set, a part whose weights stand for all.
	dataset.WeightedSamples
	isSubsampled bool
	centers      []int32
	solution     nystrom.Solution
}

// Fit minimizes the objective over functions that are sums over p.Centers of the samples.
func Fit(ctx context.Context, env exec.Env, p *dataset.Problem, objective Objective) (s dataset.Solution, err error) {
	t := trainer{p, objective, objective.DefaultTolerance, env}
	if p.Centers < len(p.Y) {
		t.tolerance *= 10 // The restriction to centers moves the scores much further than this.
	}
	t.tolerance = cmp.Or(p.Tolerance, t.tolerance)
	var subproblems []*subproblem
	if mapping := objective.TargetMapping; mapping.IsPairwise {
		for a, b := range calibrate.Pairs(len(p.Members)) {
			mapping.Classes = [2]int{a, b}
			subproblems = append(subproblems, newSubproblem(p, mapping))
		}
	} else {
		subproblems = append(subproblems, newSubproblem(p, mapping))
	}
	p.Matrix.Single() // Prepares the samples with all threads.
	centers, err := t.selectCenters(ctx, subproblems)
	if err != nil {
		return s, err
	}
	tracker := progress.NewTracker(p.Progress, len(subproblems))
	if err := t.forEach(ctx, len(subproblems), func(ctx context.Context, i int) error { return t.solveAllRows(ctx, subproblems[i], tracker) }); err != nil {
		return s, err
	}
	s.Summary = modelspec.Summary{Converged: true, Tolerance: t.tolerance, Centers: len(centers), Loss: objective.SubstituteLoss}
	for _, q := range subproblems {
		for c, coef := range q.solution.Coef {
			s.Functions = append(s.Functions, newFunction(q.centers, coef, q.Unit, q.Offset+q.Unit*q.solution.Bias[c]))
		}
		summary := modelspec.Summarize(q.solution.Status, q.solution.Objective*q.Unit*q.Unit, q.solution.Gap*q.Unit, q.solution.Passes)
		summary.KernelValues, summary.Double = q.solution.KernelValues, q.solution.Double
		modelspec.MergeSummary(&s.Summary, summary)
	}
	if p.Probability && objective.SubstituteLoss != "" {
		s.Calibration, err = t.calibrate(ctx, subproblems)
	}
	return s, err
}

// newSubproblem subsamples each class to a number of rows that is ample for the centers.
func newSubproblem(p *dataset.Problem, mapping dataset.TargetMapping) *subproblem {
	const rowsPerCenter, minRows = 64, 100_000
	q, groups := &subproblem{TargetMapping: mapping}, p.Members
	if q.IsPairwise {
		groups = [][]int32{p.Members[q.Classes[0]], p.Members[q.Classes[1]]}
	} else if groups == nil {
		groups = [][]int32{gram.Range(len(p.Y))}
	}
	random, rowsPerGroup := rand.New(rand.NewPCG(p.Seed, 1)), max(minRows, rowsPerCenter*p.Centers)/len(groups)
	for _, group := range groups {
		probability := min(1, float64(rowsPerGroup)/float64(len(group)))
		if probability > 0.5 {
			probability = 1
		}
		for _, sample := range group {
			if probability == 1 || random.Float64() < probability {
				q.Append(sample, p.Weights[sample]/probability)
			}
		}
		q.isSubsampled = q.isSubsampled || probability < 1
	}
	return q
}

// newBlock returns the given samples as the solver's rows.
func (q *subproblem) newBlock(p *dataset.Problem, rows dataset.WeightedSamples, pool *parallel.Pool) nystrom.Block {
	b := nystrom.Block{Matrix: p.Matrix, Rows: rows.Samples, Centers: q.centers, Y: make([]float64, len(rows.Samples)), Weights: make([]float64, len(rows.Samples))}
	pool.Ranges(len(b.Rows), samples.RowsPerScan, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			b.Y[i], b.Weights[i] = q.Apply(p.Y[b.Rows[i]], rows.Weights[i])
		}
	})
	return b
}

// allRows returns every row of the subproblem.
func (q *subproblem) allRows(p *dataset.Problem, pool *parallel.Pool) nystrom.Blocks {
	switch {
	case p.Stream != nil:
		return p.Stream.Blocks(q.TargetMapping, q.centers)
	case !q.isSubsampled:
		return q.newBlock(p, q.WeightedSamples, pool)
	case !q.IsPairwise || len(p.Members) == 2:
		return q.newBlock(p, dataset.WeightedSamples{Samples: gram.Range(len(p.Y)), Weights: p.Weights}, pool)
	}
	pair := p.PairSamples(q.Classes)
	return q.newBlock(p, dataset.WeightedSamples{Samples: pair, Weights: p.WeightsOf(pair)}, pool)
}

// forEach runs one job for each subproblem. Under a memory limit, each needs the whole budget, so they run in turn.
func (t trainer) forEach(ctx context.Context, count int, run func(ctx context.Context, index int) error) error {
	env, requiredBytes := t.env, t.env.MemoryBudget
	if !t.IsMemoryLimited {
		env.MemoryBudget, requiredBytes = math.MaxInt, 0
	}
	return exec.ForEach(ctx, env, count, requiredBytes, func(ctx context.Context, _ exec.Env, i int) error { return run(ctx, i) })
}

// roughSettings are for a fit that only prepares another.
var roughSettings = nystrom.Settings{Tolerance: 0.1, Approximate: true}

// solve completes a problem that has only its rows, and starts from the subproblem's current solution.
func (t trainer) solve(ctx context.Context, q *subproblem, problem nystrom.Problem, settings nystrom.Settings) (nystrom.Solution, error) {
	problem.Loss, problem.NoBias, problem.Start, problem.Direct = t.objective.Loss, t.objective.NoBias, q.solution, t.Axes != nil
	env := t.env.Child(q.Classes, problem.Sample.Centers, problem.Sample.Rows, codec.Floats(problem.Sample.Weights), problem.Rows.Count(), settings.Tolerance)
	if !t.IsMemoryLimited {
		if env.MemoryBudget = memlimit.ExtraBytes(); q.IsPairwise && len(t.Members) > 2 { // With one score, cached values do not affect the iterates.
			env.MemoryBudget /= env.Pool.Threads()
		}
	}
	settings.Env, settings.Strict = env, t.IsMemoryLimited
	s, _, err := env.Checkpoint.Once(ctx, func() (nystrom.Solution, error) { return nystrom.Solve(ctx, problem, settings) })
	if err == nil && s.Status == solver.Overflow {
		err = solver.ErrOverflow
	}
	s.Passes, s.KernelValues = s.Passes+q.solution.Passes, s.KernelValues+q.solution.KernelValues
	return s, err
}

// solveAllRows solves a subproblem to the tolerance, after a rough fit to its subsample if that is a small part of its rows.
func (t trainer) solveAllRows(ctx context.Context, q *subproblem, tracker *progress.Tracker) (err error) {
	subsample := q.newBlock(t.Problem, q.WeightedSamples, t.env.Pool)
	problem := nystrom.Problem{Rows: subsample, Sample: subsample}
	if t.Stream != nil || q.isSubsampled {
		rows := q.allRows(t.Problem, t.env.Pool)
		if rows.Count() > 2*len(q.Samples) {
			if q.solution, err = t.solve(ctx, q, problem, roughSettings); err != nil {
				return err
			}
		}
		problem.Rows = rows
	}
	problem.Share = codec.StoreOnce(func(ctx context.Context, sink codec.Sink) (nystrom.Address, error) {
		return q.share(ctx, sink, t.Problem, problem.Rows)
	})
	reportGap := tracker.TrackJob(t.tolerance)
	settings := nystrom.Settings{Tolerance: t.tolerance / q.Unit, Approximate: t.EstimatesGap, Progress: func(gap float64) { reportGap(gap * q.Unit) }}
	if q.solution, err = t.solve(ctx, q, problem, settings); err == nil {
		reportGap(0)
	}
	return err
}

// newFunction returns the function with the coefficients scale·coef on the centers, without those that are zero.
func newFunction(centers []int32, coef []float64, scale, bias float64) modelspec.Function {
	f := modelspec.Function{Bias: bias}
	for j, value := range coef {
		if value != 0 {
			f.Vectors, f.Coef = append(f.Vectors, int(centers[j])), append(f.Coef, scale*value)
		}
	}
	return f
}
