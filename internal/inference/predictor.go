// Package inference evaluates a fitted model: its functions in dual form (dual.go) or on explicit features
// (primal.go), and the rule that turns their scores into classes and probabilities (rule.go, vote.go).
package inference

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Predictor evaluates a definition on new samples. It is immutable, and safe for concurrent use.
type Predictor[S any] struct {
	Rule
	Definition modelspec.Definition[S]
	// RecordEncoder may be called only if the definition has a preparation.
	RecordEncoder func() *table.RecordEncoder

	evaluator func() (gram.Evaluator[S], error)
	input     func() modelspec.Input
	biases    []float64

	checkSample   func(S) error
	isPrecomputed bool
}

// NewPredictor takes a valid definition. It does no work until the first prediction.
func NewPredictor[S any](d modelspec.Definition[S]) *Predictor[S] {
	p := &Predictor[S]{Rule: NewRule(&d), Definition: d, biases: make([]float64, len(d.Functions)),
		checkSample: kerneltree.NewSampleCheck(d.Kernel), isPrecomputed: kerneltree.IsPrecomputed(d.Kernel)}
	for i, f := range d.Functions {
		p.biases[i] = f.Bias
	}
	p.input = sync.OnceValue(func() modelspec.Input { return modelspec.ResolveInput(&p.Definition) })
	p.RecordEncoder = sync.OnceValue(d.Preparation.NewRecordEncoder)
	p.evaluator = sync.OnceValues(func() (gram.Evaluator[S], error) {
		if primal := newPrimal(&p.Definition); primal != nil {
			return primal, nil
		}
		return newDual(&p.Definition)
	})
	return p
}

// WithVoting returns a predictor that shares p's evaluator, and has no calibration and no threshold.
func (p *Predictor[S]) WithVoting(firstWinsTies bool) *Predictor[S] {
	voting := *p
	voting.Definition.Calibration, voting.Definition.Threshold = nil, nil
	voting.Rule = NewRule(&voting.Definition)
	voting.firstWinsTies = firstWinsTies
	return &voting
}

// ValidateAndScale returns new samples as the kernel sees them. x may be nil.
func (p *Predictor[S]) ValidateAndScale(x data.Samples[S], pool *parallel.Pool) (data.Samples[S], error) {
	if x == nil {
		return data.Slice[S]{}, nil
	} else if scored := p.findScores(x); scored != nil {
		return scored, nil
	}
	input := p.input()
	err := samples.CheckEach(x, pool, func(sample S) error {
		if v, numeric := any(&sample).(*data.Vector); numeric {
			if err := modelspec.CheckLength(input, *v, p.isPrecomputed); err != nil {
				return err
			}
		}
		return p.checkSample(sample)
	})
	if err != nil || p.Definition.Scaling == nil {
		return x, err
	}
	return any(p.Definition.Scaling.ApplyAll(any(x).(data.Samples[data.Vector]), pool.Threads())).(data.Samples[S]), nil
}

// VisitScores calls visit concurrently with the float64 scores of each scaled sample. It must not retain them.
func (p *Predictor[S]) VisitScores(ctx context.Context, scaled data.Samples[S], pool *parallel.Pool, visit gram.Visit) error {
	if scored := p.findScores(scaled); scored != nil {
		return scored.visitScores(ctx, pool, visit)
	}
	evaluator, err := p.evaluator()
	if err != nil {
		return err
	}
	return evaluator.Exact(ctx, scaled, pool, func(row int, sums []float64) { visit(row, p.addBias(sums)) })
}

// Predict returns the prediction for each scaled sample. Where signs decide, it estimates the scores in float32, and
// recomputes in float64 each sample whose prediction the rounding error could change.
func (p *Predictor[S]) Predict(ctx context.Context, scaled data.Samples[S], pool *parallel.Pool) ([]float64, error) {
	predictions, undecided := make([]float64, scaled.Len()), scaled
	var undecidedRows []int // or nil, if those are all rows
	if p.usesSignsOnly() && p.findScores(scaled) == nil {
		evaluator, err := p.evaluator()
		if err != nil {
			return nil, err
		}
		if bounds, estimate := evaluator.Estimate(scaled.Len(), pool); bounds != nil {
			if err := estimate(ctx, scaled, pool, func(row int, sums []float64) { predictions[row] = p.Decide(p.addBias(sums), bounds) }); err != nil {
				return nil, err
			}
			undecidedRows = make([]int, 0, 16)
			for row, value := range predictions {
				if math.IsNaN(value) {
					undecidedRows = append(undecidedRows, row)
				}
			}
			undecided = data.Subset(scaled, undecidedRows)
		}
	}
	err := p.VisitScores(ctx, undecided, pool, func(row int, scores []float64) {
		if undecidedRows != nil {
			row = undecidedRows[row]
		}
		predictions[row] = p.Decide(scores, nil)
	})
	if row := slices.IndexFunc(predictions, math.IsNaN); err == nil && row >= 0 {
		err = &data.RowError{Row: row, Err: solver.ErrOverflow}
	}
	return predictions, err
}

// MapScores returns a row of the given width for each scaled sample, which fill computes from its scores.
func (p *Predictor[S]) MapScores(ctx context.Context, scaled data.Samples[S], pool *parallel.Pool, width int, fill func(dst, scores []float64)) ([][]float64, error) {
	rows, values := make([][]float64, scaled.Len()), make([]float64, scaled.Len()*width)
	err := p.VisitScores(ctx, scaled, pool, func(i int, scores []float64) {
		if number.AllFinite(scores) {
			rows[i] = values[i*width : (i+1)*width : (i+1)*width]
			fill(rows[i], scores)
		}
	})
	if err != nil {
		return nil, err
	}
	if row := slices.IndexFunc(rows, func(row []float64) bool { return row == nil }); row >= 0 {
		return nil, &data.RowError{Row: row, Err: solver.ErrOverflow}
	}
	return rows, nil
}

// Scores returns the value of each function for each scaled sample.
func (p *Predictor[S]) Scores(ctx context.Context, scaled data.Samples[S], pool *parallel.Pool) ([][]float64, error) {
	return p.MapScores(ctx, scaled, pool, len(p.biases), func(dst, scores []float64) { copy(dst, scores) })
}

// sampleScratch is the memory for predicting one sample.
type sampleScratch struct {
	scaled data.Vector
	scores []float64
}

// PredictOne validates, scales and predicts one sample, on the caller's goroutine.
func (p *Predictor[S]) PredictOne(sample S) (float64, error) { return p.PredictOneInto(nil, sample) }

// PredictOneInto is PredictOne that also fills probabilities, unless that is nil.
func (p *Predictor[S]) PredictOneInto(probabilities []float64, sample S) (float64, error) {
	s := buffer.Get[sampleScratch]()
	defer buffer.Put(s)
	if v, numeric := any(&sample).(*data.Vector); numeric {
		if err := cmp.Or(v.Check(), modelspec.CheckLength(p.input(), *v, p.isPrecomputed)); err != nil {
			return 0, err
		}
		*v = p.Definition.Scaling.Apply(*v, &s.scaled)
	}
	evaluator, err := p.evaluator()
	if err := cmp.Or(err, p.checkSample(sample)); err != nil {
		return 0, err
	}
	scores := buffer.Resize(&s.scores, len(p.biases))
	if p.usesSignsOnly() && probabilities == nil {
		if bounds := evaluator.EstimateOne(scores, sample); bounds != nil {
			if prediction := p.Decide(p.addBias(scores), bounds); !math.IsNaN(prediction) {
				return prediction, nil
			}
		}
	}
	if err := evaluator.One(scores, sample); err != nil {
		return 0, err
	}
	if prediction := p.Decide(p.addBias(scores), nil); !math.IsNaN(prediction) {
		if probabilities != nil {
			p.FillProbabilities(probabilities, scores)
		}
		return prediction, nil
	}
	return 0, solver.ErrOverflow
}

func (p *Predictor[S]) addBias(sums []float64) []float64 {
	floats.Add(sums, p.biases)
	return sums
}
