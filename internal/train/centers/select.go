package centers

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/internal/solver/nystrom"
)

// selectCenters samples a quarter of the centers uniformly, and fits those roughly. It samples the rest in proportion to
// the gradient of the loss under that fit, since the exact solution's coefficients are proportional to its own gradient.
func (t trainer) selectCenters(ctx context.Context, subproblems []*subproblem) (centers []int32, err error) {
	if t.Axes != nil {
		for _, q := range subproblems {
			q.centers = t.Axes.Samples
		}
		return t.Axes.Samples, nil
	}
	priorities := make([]float64, len(t.Y))
	for _, q := range subproblems {
		for i, sample := range q.Samples {
			priorities[sample] = q.Weights[i]
		}
	}
	if t.Centers < len(t.Y) && t.Centers >= 8 {
		centers = sampleCenters(nil, t.Centers/4, slices.Clone(priorities), t.Seed)
		if err := t.assignCenters(ctx, subproblems, centers, minPairCenters/4); err != nil {
			return nil, err
		}
		gradientNorms, err := t.fitRoughly(ctx, subproblems)
		if err != nil {
			return nil, err
		}
		const uniformShare = 0.05
		var total float64
		for _, norm := range gradientNorms {
			total += norm
		}
		for sample, norm := range gradientNorms {
			priorities[sample] = uniformShare*priorities[sample]/t.TotalWeight + norm/max(total, 1e-300)
		}
	}
	centers = sampleCenters(centers, t.Centers, priorities, t.Seed)
	return centers, t.assignCenters(ctx, subproblems, centers, minPairCenters)
}

// fitRoughly solves each subproblem on its subsample, and returns the weighted L1 norm of each sample's loss gradient.
func (t trainer) fitRoughly(ctx context.Context, subproblems []*subproblem) (gradientNorms []float64, err error) {
	err = t.forEach(ctx, len(subproblems), func(ctx context.Context, i int) (err error) {
		q := subproblems[i]
		b := q.newBlock(t.Problem, q.WeightedSamples, t.env.Pool)
		q.solution, err = t.solve(ctx, q, nystrom.Problem{Rows: b, Sample: b}, roughSettings)
		return err
	})
	gradientNorms = make([]float64, len(t.Y))
	for i := 0; i < len(subproblems) && err == nil; i++ {
		err = t.addGradientNorms(ctx, gradientNorms, subproblems[i])
	}
	return gradientNorms, err
}

func (t trainer) addGradientNorms(ctx context.Context, norms []float64, q *subproblem) error {
	b, width := q.newBlock(t.Problem, q.WeightedSamples, t.env.Pool), t.objective.Loss.Width()
	scores, err := b.Scores(ctx, q.solution)
	if err != nil {
		return err
	}
	rowScores, gradient, curvature := make([]float64, width), make([]float64, width), make([]float64, width)
	for i, sample := range q.Samples {
		for c := range rowScores {
			rowScores[c] = scores[c][i]
		}
		t.objective.Loss.At(b.Y[i], rowScores, gradient, curvature)
		for _, g := range gradient {
			norms[sample] += b.Weights[i] * math.Abs(g)
		}
	}
	return nil
}

// assignCenters extends the centers of each subproblem from all that are selected so far. A pair of classes is filled up
// to minPairCount.
func (t trainer) assignCenters(ctx context.Context, subproblems []*subproblem, centers []int32, minPairCount int) error {
	if len(subproblems) == 1 {
		subproblems[0].centers = slices.Clone(centers)
		return nil
	}
	selector, err := newPairCenterSelector(ctx, t.Matrix, t.Members, t.Y, centers, minPairCount, t.env.Pool)
	if err != nil {
		return err
	}
	t.env.Pool.For(len(subproblems), func(i int) {
		q := subproblems[i]
		q.centers = selector.appendCenters(q.centers, q.Classes[0], q.Classes[1])
	})
	return nil
}

// sampleCenters extends centers to count by weighted sampling without replacement (Efraimidis and Spirakis, 2006). It
// overwrites the priorities of the existing centers.
func sampleCenters(centers []int32, count int, priorities []float64, seed uint64) []int32 {
	for _, center := range centers {
		priorities[center] = 0
	}
	type candidate struct {
		key    float64
		sample int32
	}
	random, missing, maxKey := rand.New(rand.NewPCG(seed, uint64(count))), count-len(centers), math.Inf(1)
	var best []candidate
	truncate := func() {
		slices.SortFunc(best, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.sample, b.sample)) })
		best = best[:min(len(best), missing)]
	}
	for sample, priority := range priorities {
		if !(priority > 0) || missing == 0 {
			continue
		}
		if key := random.ExpFloat64() / priority; key <= maxKey {
			if best = append(best, candidate{key, int32(sample)}); len(best) >= 2*missing {
				truncate()
				maxKey = best[missing-1].key
			}
		}
	}
	truncate()
	for _, c := range best {
		centers = append(centers, c.sample)
	}
	return centers
}
