package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/train/crossval"
)

// runTrials records a trial for each of the points, in their order. After the deadline it records those that are
// complete, and sets TimedOut.
func (c *searchState[S]) runTrials(ctx context.Context, env exec.Env, points []mercer.Point) error {
	// Finished trials are checkpointed by point, since the jobs depend on whether there is a timeout.
	trialNode := func(i int) *checkpoint.Node { return env.Checkpoint.Child("trial", points[i]) }
	trials := make([]*mercer.Trial, len(points))
	var pending []int
	for i := range points {
		if trial, found := trialNode(i).TakeState[mercer.Trial](); found {
			trials[i] = &trial
		} else {
			pending = append(pending, i)
		}
	}
	if restored := len(points) - len(pending); restored > 0 {
		c.progress.addFits(float64(restored * c.Folds))
	}
	jobContext, cancel := c.withDeadline(ctx)
	defer cancel()
	for _, paths := range c.scheduleBatches(points, pending) {
		results, err := c.runPaths(jobContext, env, points, paths)
		if err != nil && jobContext.Err() == nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		for i, foldResults := range results {
			if len(foldResults) == c.Folds {
				trials[i] = new(c.study.combineFolds(points[i], foldResults))
				if !slices.ContainsFunc(foldResults, func(r foldResult) bool { return r.MemoryLimited }) {
					trialNode(i).SaveState(trials[i])
				}
			}
		}
		if jobContext.Err() != nil {
			break
		}
	}
	for _, trial := range trials {
		if trial == nil {
			c.TimedOut = true
		} else {
			c.recordTrial(*trial)
		}
	}
	return nil
}

// withDeadline returns a context that ends with the search's timeout, if it has one.
func (c *searchState[S]) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, c.deadline)
}

// scheduleBatches groups the pending indices of points into paths, and those into batches that run one after another.
//
// Without a deadline there is one batch, and a path has all points that differ only in C, or in nu if they have no C.
// With one, a path has a single point: a trial needs all its folds, and none of them must wait for the larger values of
// C on another fold. The batches then move outward from the default parameters.
func (c *searchState[S]) scheduleBatches(points []mercer.Point, pending []int) (batches [][][]int) {
	distance := func(i int) float64 {
		d := logDistance(points[i].Gamma, c.study.defaultGamma())
		if c.deadline.IsZero() {
			return d
		}
		return math.Round((d + logDistance(points[i].C, c.defaultC)) / 2)
	}
	slices.SortStableFunc(pending, func(a, b int) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), compareComplexity(points[a], points[b]))
	})
	if !c.deadline.IsZero() {
		for _, equidistant := range crossval.GroupBy(pending, distance) {
			for batch := range slices.Chunk(equidistant, max(1, exec.MaxTasks/c.Folds)) {
				batches = append(batches, slices.Collect(slices.Chunk(batch, 1)))
			}
		}
	} else if len(pending) > 0 {
		batches = append(batches, crossval.GroupBy(pending, func(i int) [4]float64 {
			p := points[i]
			if p.C == 0 {
				p.Nu = 0
			}
			return [4]float64{p.Gamma, p.Nu, float64(p.Degree), *cmp.Or(p.Epsilon, new(0.0))}
		}))
	}
	return batches
}

// logDistance returns |log₂(value/reference)|, or 0 if value is 0, as it is for a parameter that is not searched.
func logDistance(value, reference float64) float64 {
	if value == 0 {
		return 0
	}
	return math.Abs(math.Log2(value / reference))
}

// runPaths runs each path on each fold. Even with an error, it returns the finished folds of each index of points.
func (c *searchState[S]) runPaths(ctx context.Context, env exec.Env, points []mercer.Point, paths [][]int) (map[int][]foldResult, error) {
	var jobs []pathJob[S]
	for _, path := range paths {
		var pathPoints []mercer.Point
		for _, i := range path {
			pathPoints = append(pathPoints, points[i])
		}
		for fold := range c.Folds {
			jobs = append(jobs, pathJob[S]{Fold: fold, Points: pathPoints})
		}
	}
	jobResults, err := c.runPathJobs(ctx, env, jobs)
	results := map[int][]foldResult{}
	for j, pathResults := range jobResults {
		for step, result := range pathResults {
			i := paths[j/c.Folds][step]
			results[i] = append(results[i], result)
		}
	}
	return results, err
}

func (c *searchState[S]) runPathJobs(ctx context.Context, env exec.Env, jobs []pathJob[S]) ([][]foldResult, error) {
	return exec.Batch[*study[S], []foldResult, pathJob[S]]{Shared: c.study, Jobs: jobs, RequiredBytes: c.jobBytes, Remote: c.describeRemote(exec.Kind[*study[S], []foldResult, pathJob[S]](trialJobs), len(jobs), countFits(jobs)),
		OnRestored: func(j pathJob[S]) { c.progress.addFits(float64(len(j.Points))) }}.Run(ctx, env)
}
