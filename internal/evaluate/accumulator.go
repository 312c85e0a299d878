package evaluate

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/metric"
)

// Accumulator scores results that arrive in batches. It keeps their [Totals], and per row only what AUC or the median
// of a regression's target needs. Past a memory limit, it keeps a uniform sample of each class's rows for those.
type Accumulator struct {
	Totals
	RowCount int
	// EarlierIsPositive is as in [metric.Results].
	EarlierIsPositive bool

	task          mercer.Task
	classes       data.Target
	width         int                   // the number of values that are kept for a row, beside its weight
	reservoirSize int                   // in rows
	reservoirs    map[string]*reservoir // by true label, which is empty in a regression
	random        *rand.Rand
}

// reservoir is a uniform sample of rows (Vitter's algorithm R).
type reservoir struct {
	seenCount int
	// rows has, for each sampled row, its weight and then its values.
	rows []float64
}

// NewAccumulator returns one for a model's task and [Classes]. Its rows take at most about maxBytes, even while scored.
func NewAccumulator(task mercer.Task, classes data.Target, maxBytes int64) *Accumulator {
	const bytesPerRow, bytesPerValue, minReservoirSize = 200, 24, 100
	a := &Accumulator{task: task, classes: classes, width: 1, reservoirs: map[string]*reservoir{}, random: rand.New(rand.NewPCG(0, 0))}
	if classes.Len() > 2 {
		a.width = classes.Len()
	}
	rowCount := maxBytes / int64(bytesPerRow+bytesPerValue*a.width) / int64(max(1, classes.Len()))
	a.reservoirSize = int(min(max(rowCount, minReservoirSize), 1<<31-1))
	return a
}

// AddBatch adds r, which for a classifier must have what [Rank] gives.
func (a *Accumulator) AddBatch(r metric.Results) error {
	totals, err := ComputeTotals(a.task, r)
	if err != nil {
		return err
	}
	a.Add(totals)
	a.RowCount += r.Truth.Len()
	ranks, byValue := r.Probabilities, map[float64]*reservoir{}
	if ranks == nil {
		ranks = r.Scores
	}
	for row, truth := range r.Truth.Values {
		switch weight := samples.RowWeight(r.Weights, row); {
		case weight == 0:
		case a.task == mercer.Regression:
			a.sampleRow(a.getReservoir(""), weight, r.Truth.Values[row:row+1])
		default:
			if byValue[truth] == nil {
				byValue[truth] = a.getReservoir(r.Truth.Label(row))
			}
			a.sampleRow(byValue[truth], weight, ranks[row][len(ranks[row])-a.width:])
		}
	}
	return nil
}

func (a *Accumulator) getReservoir(label string) *reservoir {
	if a.reservoirs[label] == nil {
		a.reservoirs[label] = new(reservoir)
	}
	return a.reservoirs[label]
}

func (a *Accumulator) sampleRow(r *reservoir, weight float64, values []float64) {
	if r.seenCount++; r.seenCount <= a.reservoirSize {
		r.rows = append(append(r.rows, weight), values...)
	} else if index := a.random.IntN(r.seenCount); index < a.reservoirSize {
		row := r.rows[index*(1+a.width):]
		row[0] = weight
		copy(row[1:], values)
	}
}

// SampleSize returns the number of rows that are kept, or 0 if none had to be dropped.
func (a *Accumulator) SampleSize() int {
	keptCount, seenCount := 0, 0
	for _, r := range a.reservoirs {
		keptCount, seenCount = keptCount+min(r.seenCount, a.reservoirSize), seenCount+r.seenCount
	}
	if keptCount == seenCount {
		return 0
	}
	return keptCount
}

// buildSample returns the kept rows, with weights that undo the sampling. Its predictions are placeholders.
func (a *Accumulator) buildSample() metric.Results {
	sample, labels := metric.Results{Classes: a.classes, EarlierIsPositive: a.EarlierIsPositive}, slices.Sorted(maps.Keys(a.reservoirs))
	if a.task != mercer.Regression {
		sample.Truth.Names = labels
	}
	for class, label := range labels {
		r := a.reservoirs[label]
		for row := range slices.Chunk(r.rows, 1+a.width) {
			sample.Weights = append(sample.Weights, row[0]*max(1, float64(r.seenCount)/float64(a.reservoirSize)))
			if a.task == mercer.Regression {
				sample.Truth.Values = append(sample.Truth.Values, row[1])
			} else {
				sample.Truth.Values, sample.Scores = append(sample.Truth.Values, float64(class)), append(sample.Scores, row[1:])
			}
		}
	}
	sample.Predicted = sample.Truth
	return sample
}

// Scores is the function [Scores] for all the rows that were added.
func (a *Accumulator) Scores(ctx context.Context) ([]Score, error) {
	truth := metric.Results{Truth: data.Numbers(-a.TruthDeviation, a.TruthDeviation)} // has the variance of the rows
	if a.task != mercer.Regression {
		truth = a.ConfusionResults(a.classes)
		truth.EarlierIsPositive = a.EarlierIsPositive
	}
	return collectScores(ctx, a.task, func(m metric.Metric) (value float64, baselineRows metric.Results, err error) {
		if NeedsRanking(m) {
			value, err = m.Score(a.buildSample())
		} else if value, err = a.Score(m, a.classes, a.EarlierIsPositive); m == metric.MAE {
			return value, a.buildSample(), err
		}
		return value, truth, err
	})
}
