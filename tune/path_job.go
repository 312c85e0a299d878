package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/crossval"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// study holds the inputs that all jobs of a search share.
type study[S any] struct {
	// samples returns one for every row, with the preparation learned from the rows outside the fold.
	samples  func(ctx context.Context, fold int) (data.Samples[S], error)
	y        data.Target
	settings dataset.Settings // of one job
	method   mercer.Method
	kernel   kernel.Kernel[S]
	gammas   []float64 // of the kernel, with the default values of the free ones
	scoring  scoring
	foldOf   []int
	onFit    func() // is called after each fit
}

// pathJob scores points that share a kernel on one fold. Each fit is warm-started from the previous one.
type pathJob[S any] struct {
	Fold   int
	Points []mercer.Point
	// KeepsPredictions makes each result a prediction instead of a score.
	KeepsPredictions bool
}

// maxBatchPoints is the maximum number of points of a path that are scored together.
const maxBatchPoints = 12

func (s *study[S]) folds() crossval.Folds {
	return crossval.Folds{Of: s.foldOf, Times: s.settings.Times}
}

// trainingSettings returns the settings of a fit that holds out the fold.
func (s *study[S]) trainingSettings(fold int) dataset.Settings {
	settings := s.settings
	settings.Weights = s.folds().ListTrainingWeights(fold, s.settings.Weights)
	return settings
}

// Run implements exec.Job.
func (j pathJob[S]) Run(ctx context.Context, env exec.Env, s *study[S]) (results []foldResult, err error) {
	settings, heldOutRows := s.trainingSettings(j.Fold), s.folds().ListRows(j.Fold)
	x, err := s.samples(ctx, j.Fold)
	if err != nil {
		return nil, err
	}
	method, truth := s.dropHeldOutClassWeights(settings.Weights), s.selectTruth(heldOutRows)
	path, err := train.NewPath(ctx, env, settings, method, s.kernelAt(j.Points[0]), x, s.y)
	if err != nil {
		return nil, err
	}
	var unconvergedC float64 // the smallest C at which a fit did not converge
	for points := range slices.Chunk(j.Points, maxBatchPoints) {
		batch := make([]foldResult, len(points))
		for i, point := range points {
			if unconvergedC != 0 {
				batch[i].Error = fmt.Sprintf("not tried, since the fit did not converge at C=%.6g", unconvergedC)
			} else if err := path.FitTrial(ctx, methodAt(method, point)); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				if batch[i].Error = err.Error(); errors.Is(err, mercer.ErrNotConverged) {
					unconvergedC = point.C
				} else if batch[i].MemoryLimited = settings.Memory > 0; batch[i].MemoryLimited {
					env.Checkpoint.SkipResult()
				}
			}
			s.onFit()
		}
		predictions, err := path.PredictTrials(ctx, data.Subset(x, heldOutRows), j.KeepsPredictions || s.scoring.Threshold != nil || evaluate.NeedsRanks(s.scoring.Metric))
		if rowError, ok := errors.AsType[*mercer.RowError](err); ok {
			rowError.Row = heldOutRows[rowError.Row]
		}
		if err != nil {
			return nil, err
		}
		for i := range batch {
			if batch[i].Error == "" {
				batch[i], predictions = j.summarize(s, predictions[0], truth), predictions[1:]
			}
		}
		results = append(results, batch...)
	}
	return results, nil
}

func (j pathJob[S]) summarize(s *study[S], f train.TrialPredictions, truth metric.Results) foldResult {
	if j.KeepsPredictions && f.Err == nil {
		return foldResult{Prediction: &f}
	}
	return s.scoreFold(f, truth)
}
