package centers

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// selectClassPrototypes returns up to count of the model's vectors, equally many for each class. With few vectors for
// each class and a narrow kernel, covering the classes matters more to the vote than the largest errors do.
func (r *reducedSetFit) selectClassPrototypes(ctx context.Context, count, vectorCount int) ([]int32, error) {
	const maxPrototypes, maxSamples = 64, 600
	prototypes, errs := make([][]int32, len(r.members)), make([]error, len(r.members))
	r.pool.For(len(r.members), func(class int) {
		members := r.members[class]
		end, _ := slices.BinarySearch(members, int32(vectorCount))
		prototypes[class], errs[class] = r.selectForward(ctx, SubsampleEvenly(members[:end], maxSamples), SubsampleEvenly(members, maxSamples),
			min(maxPrototypes, count/len(r.members)))
	})
	return slices.Concat(prototypes...), cmp.Or(errs...)
}

// selectForward greedily selects up to count candidates whose kernel columns fit the constant 1 on the rows, by
// orthogonal least squares.
func (r *reducedSetFit) selectForward(ctx context.Context, candidates, rows []int32, count int) (selected []int32, err error) {
	const minResidual = 1e-6 // of a column's squared norm
	if count == 0 || len(candidates) == 0 {
		return nil, nil
	}
	values := make([]float64, len(candidates)*len(rows))
	if err := r.matrix.Double().Block(ctx, values, len(rows), candidates, rows); err != nil {
		return nil, err
	}
	columns, floors := slices.Collect(slices.Chunk(values, len(rows))), make([]float64, len(candidates))
	for j, column := range columns {
		floors[j] = minResidual * floats.Dot(column, column)
	}
	for range count {
		best, maxGain := -1, 0.0
		for j, column := range columns {
			if sum, squaredNorm := floats.Sum(column), floats.Dot(column, column); squaredNorm > floors[j] && sum*sum/squaredNorm > maxGain {
				best, maxGain = j, sum*sum/squaredNorm
			}
		}
		if best < 0 {
			break
		}
		selected = append(selected, candidates[best])
		direction := dataset.Scale(columns[best], 1/floats.Norm(columns[best], 2))
		for _, column := range columns {
			floats.AddScaled(column, -floats.Dot(column, direction), direction)
		}
	}
	return selected, nil
}

// voteLoss is the squared error of a score that only votes. An error away from zero cannot change the vote, and has a
// smaller weight.
type voteLoss struct{}

func (voteLoss) Width() int { return 1 }

func (voteLoss) At(y float64, scores, gradient, curvature []float64) float64 {
	const overshootWeight = 0.05
	residual, weight := scores[0]-y, 1.0
	if residual*y > 0 {
		weight = overshootWeight
	}
	gradient[0], curvature[0] = 2*weight*residual, 2*weight
	return weight * residual * residual
}
