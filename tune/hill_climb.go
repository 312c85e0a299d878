package tune

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
)

// hillClimber is the state of the adaptive search.
type hillClimber[S any] struct {
	*searchState[S]
	space   searchSpace
	visited []gridIndex // parallel to Trials, unless the timeout has expired
}

// hillClimb evaluates the points near the center of the space, and distant ones if none of those beats the baseline.
// It then moves to the best neighbor while that improves the score, and halves the step if the optimum is sharp.
func (c *searchState[S]) hillClimb(ctx context.Context, space searchSpace) error {
	const (
		minRelativeGain = 5e-4
		step            = 2
	)
	h := hillClimber[S]{searchState: c, space: space}
	var center gridIndex
	for i, a := range space {
		center[i] = a.center
	}
	near := combineOffsets(center, len(space), func(axis int) []int { return space[axis].near })
	err := h.visit(ctx, near, len(near))
	if err == nil && !c.TimedOut && !c.beatsBaseline() {
		err = h.visit(ctx, combineOffsets(center, len(space), func(axis int) []int { return space[axis].far }), len(near))
	}
	for err == nil && c.Best >= 0 && !c.TimedOut {
		previous := c.Best
		err = h.visit(ctx, space.listNeighbors(h.visited[previous], step), len(near)/2)
		if c.relativeGain(c.Trials[c.Best], c.Trials[previous]) < minRelativeGain {
			break
		}
	}
	if err == nil && c.Best >= 0 && !c.TimedOut && h.isOptimumSharp(step) {
		err = h.visit(ctx, space.listNeighbors(h.visited[c.Best], 1), 0)
	}
	return err
}

// visit runs a trial for each unvisited index. laterTrialCount estimates how many trials follow these.
func (h *hillClimber[S]) visit(ctx context.Context, indices []gridIndex, laterTrialCount int) error {
	var points []mercer.Point
	for _, index := range indices {
		if point, inside := h.space.pointAt(index); inside && !slices.Contains(h.visited, index) {
			h.visited, points = append(h.visited, index), append(points, point)
		}
	}
	h.progress.setRemainingFits((len(points) + laterTrialCount) * h.Folds)
	return h.runTrials(ctx, h.env, points)
}

// isOptimumSharp reports whether the score drops steeply on some side of the best point. A parabola through three
// points rises above the middle one by at most an eighth of that drop.
func (h *hillClimber[S]) isOptimumSharp(step int) bool {
	const minRelativeDrop = 0.01
	for axis := range h.space {
		for _, offset := range []int{-step, step} {
			index := h.visited[h.Best]
			index[axis] += offset
			if i := slices.Index(h.visited, index); i >= 0 && (h.Trials[i].Score == nil || h.relativeGain(h.Trials[h.Best], h.Trials[i]) > minRelativeDrop) {
				return true
			}
		}
	}
	return false
}

// beatsBaseline reports whether the best trial is significantly better than a constant prediction.
func (c *searchState[S]) beatsBaseline() bool {
	best, found := c.Winner()
	if !found || c.Baseline == nil {
		return found
	}
	const standardErrorCount = 3
	margin := 1e-3 * math.Abs(*c.Baseline)
	if foldCount := len(best.Scores); foldCount > 1 {
		margin += standardErrorCount * stat.StdErr(stat.StdDev(best.Scores, nil), float64(foldCount))
	}
	return c.study.scoring.Metric.Better(*best.Score, *c.Baseline) && math.Abs(*best.Score-*c.Baseline) > margin
}
