package libsvm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/kernel"
)

// newScorer returns a model whose scores are LIBSVM's decision values. Its classes are 0, 1, 2, ….
func (f *File) newScorer() (*mercer.Model[data.Vector], error) {
	d := mercer.Definition[data.Vector]{Method: mercer.SVR{}, Kernel: f.kernel.numeric(), Vectors: f.vectors, Functions: f.functions()}
	if f.kind.Task() != mercer.Regression {
		d.Method = mercer.SVC{}
		for class := range f.classes() {
			d.Classes.Values = append(d.Classes.Values, float64(class))
		}
	}
	return mercer.NewModel(d)
}

// validateAndGetScorer returns the scorer, once it has checked that x suits it.
func (f *File) validateAndGetScorer(x data.Samples[data.Vector]) (*mercer.Model[data.Vector], error) {
	if f.kernel.Type == Precomputed {
		if err := checkColumns(x, f.vectors); err != nil {
			return nil, err
		}
	}
	return f.scorer()
}

// checkColumns refuses a row of a precomputed kernel that stops before the column of one of the training rows.
func checkColumns(x, training data.Samples[data.Vector]) error {
	needed := 0
	for i := range training.Len() {
		needed = max(needed, kernel.Serial(training.At(i)))
	}
	for row := range x.Len() {
		if last := getLastFeature(x.At(row)); last < needed {
			return &mercer.RowError{Row: row, Err: fmt.Errorf("the precomputed kernel ends at column %d, but serial number %d is in use", last, needed)}
		}
	}
	return nil
}

// Predict returns what svm-predict writes for each sample: a label, a number, or 1 for normal and −1 for an outlier.
// Probabilities play no part, and a tie in votes goes to the earliest of [File.Labels].
func (f *File) Predict(ctx context.Context, x data.Samples[data.Vector]) ([]float64, error) {
	if len(f.rho) != 1 {
		predictions := make([]float64, x.Len())
		return predictions, f.eachScore(ctx, x, func(row int, scores, votes []float64) {
			clear(votes)
			for a := range votes {
				for b := a + 1; b < len(votes); b, scores = b+1, scores[1:] {
					var earlier float64 // set without a branch, which would be mispredicted half the time
					if scores[0] > 0 {
						earlier = 1
					}
					votes[a], votes[b] = votes[a]+earlier, votes[b]+1-earlier
				}
			}
			predictions[row] = f.labels[argMax(votes)]
		})
	}
	scorer, err := f.validateAndGetScorer(x)
	if err != nil {
		return nil, err
	}
	y, err := scorer.Predict(ctx, x)
	if f.kind.Task() != mercer.Regression {
		outcomes := f.outcomes()
		for row, positive := range y.Values {
			y.Values[row] = outcomes[1-int(positive)]
		}
	}
	return y.Values, err
}

// outcomes returns what a classifier or a one-class model can predict.
func (f *File) outcomes() []float64 {
	if f.kind == OneClass {
		return []float64{1, -1}
	}
	return f.labels
}

func argMax(values []float64) int { return slices.Index(values, slices.Max(values)) }

// HasProbabilities reports whether the model was trained with probabilities.
func (f *File) HasProbabilities() bool { return f.probA != nil || f.marks != nil }

// LaplaceScale returns the scale of the errors of a regression that has probabilities, and otherwise 0.
func (f *File) LaplaceScale() float64 {
	if f.kind.Task() != mercer.Regression || f.probA == nil {
		return 0
	}
	return f.probA[0]
}

// Probabilities returns what svm-predict -b 1 writes for each sample: a prediction, and the probability of each of
// [File.Labels]. For a one-class model the probabilities are those of normal and outlier.
func (f *File) Probabilities(ctx context.Context, x data.Samples[data.Vector]) (predictions []float64, probabilities [][]float64, err error) {
	if !f.HasProbabilities() || f.kind.Task() == mercer.Regression {
		return nil, nil, errors.New("the model has no class probabilities")
	}
	k := f.classes()
	predictions, probabilities = make([]float64, x.Len()), slices.Collect(slices.Chunk(make([]float64, x.Len()*k), k))
	return predictions, probabilities, f.eachScore(ctx, x, func(row int, scores, _ []float64) {
		p := probabilities[row]
		if f.kind == OneClass {
			p[0] = calibrate.Inlier(f.marks, scores[0])
			if p[1], predictions[row] = 1-p[0], -1; scores[0] > 0 {
				predictions[row] = 1
			}
			return
		}
		for i, score := range scores {
			scores[i] = calibrate.Pairwise(f.probA[i]*score + f.probB[i])
		}
		calibrate.Couple(p, scores, 0.005/float64(k))
		predictions[row] = f.labels[argMax(p)]
	})
}

// eachScore calls use, in parallel, with the scores of each row and with scratch space for a value for each class.
func (f *File) eachScore(ctx context.Context, x data.Samples[data.Vector], use func(row int, scores, classScratch []float64)) error {
	scorer, err := f.validateAndGetScorer(x)
	if err != nil {
		return err
	}
	const maxBatchScores = 1 << 21
	pool, size := parallel.New(0), max(16, maxBatchScores/max(1, len(f.rho)))
	for start := 0; start < x.Len(); start += size {
		rows := makeRange(start, min(x.Len(), start+size))
		scores, err := scorer.Scores(ctx, data.Subset(x, rows))
		if err != nil {
			return remapRowError(err, rows)
		}
		pool.Ranges(len(rows), max(1, size>>8), func(lo, hi int) {
			classScratch := make([]float64, f.classes())
			for i := lo; i < hi; i++ {
				use(rows[i], scores[i], classScratch)
			}
		})
	}
	return nil
}

func makeRange(lo, hi int) []int {
	rows := make([]int, hi-lo)
	for i := range rows {
		rows[i] = lo + i
	}
	return rows
}

// remapRowError turns an error in one of the given rows into one in the data that they came from.
func remapRowError(err error, rows []int) error {
	if rowErr, ok := errors.AsType[*mercer.RowError](err); ok {
		return &mercer.RowError{Row: rows[rowErr.Row], Err: rowErr.Err}
	}
	return err
}
