package inference

import (
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// MultiPredictor evaluates the models of several targets. Those of one basis share their kernel values.
type MultiPredictor[S any] struct {
	Targets []*Predictor[S]
	// bases has a predictor with the functions of all the targets of each basis.
	bases []*Predictor[S]
	// locations says where the scores of each target are.
	locations map[*Predictor[S]]scoreLocation
}

type scoreLocation struct{ basis, offset int }

// NewMultiPredictor takes a valid definition.
func NewMultiPredictor[S any](d *modelspec.MultiDefinition[S]) *MultiPredictor[S] {
	m := &MultiPredictor[S]{locations: map[*Predictor[S]]scoreLocation{}}
	joint := make([]modelspec.Definition[S], len(d.Bases))
	for _, t := range d.Targets {
		p := NewPredictor(t.Definition)
		if m.Targets = append(m.Targets, p); d.IsSingle() {
			break
		}
		functions := joint[t.Basis].Functions
		m.locations[p] = scoreLocation{t.Basis, len(functions)}
		for _, f := range t.Functions {
			vectors := make([]int, len(f.Vectors))
			for k, vector := range f.Vectors {
				vectors[k] = t.Indices[vector]
			}
			functions = append(functions, modelspec.Function{Vectors: vectors, Coef: f.Coef, Bias: f.Bias})
		}
		joint[t.Basis] = modelspec.Definition[S]{Method: t.Method, Kernel: t.Kernel, Preparation: t.Preparation, Input: t.Input, Scaling: t.Scaling,
			Vectors: d.Bases[t.Basis], Functions: functions}
	}
	for _, definition := range joint {
		m.bases = append(m.bases, NewPredictor(definition))
	}
	return m
}

// scoredBatch is samples with the scores of every target of a [MultiPredictor].
type scoredBatch[S any] struct {
	data.Samples[S]
	owner  *MultiPredictor[S]
	scaled []data.Samples[S] // for each basis
	scores [][][]float64     // for each basis and sample
}

// Precompute returns x together with the scores of all the targets, whose predictors then compute no kernel values for it.
func (m *MultiPredictor[S]) Precompute(ctx context.Context, x data.Samples[S], pool *parallel.Pool) (data.Samples[S], error) {
	if previous, isScored := x.(*scoredBatch[S]); x == nil || isScored && previous.owner == m {
		return x, nil
	}
	batch := &scoredBatch[S]{Samples: x, owner: m}
	for _, basis := range m.bases {
		scaled, err := basis.ValidateAndScale(x, pool)
		if err != nil {
			return nil, err
		}
		scores, err := basis.Scores(ctx, scaled, pool)
		if err != nil {
			return nil, err
		}
		batch.scaled, batch.scores = append(batch.scaled, scaled), append(batch.scores, scores)
	}
	return batch, nil
}

// scoredSamples is scaled samples with the scores of one predictor, which are the columns from offset on.
type scoredSamples[S any] struct {
	data.Samples[S]
	owner  *Predictor[S]
	scores [][]float64
	offset int
}

// findScores returns the scaled samples with p's scores if x has them, and otherwise nil.
func (p *Predictor[S]) findScores(x data.Samples[S]) *scoredSamples[S] {
	switch x := x.(type) {
	case *scoredSamples[S]:
		if x.owner == p {
			return x
		}
	case *scoredBatch[S]:
		if at, found := x.owner.locations[p]; found {
			return &scoredSamples[S]{x.scaled[at.basis], p, x.scores[at.basis], at.offset}
		}
	}
	return nil
}

// visitScores passes a copy of each sample's scores, since visit may change them.
func (s *scoredSamples[S]) visitScores(ctx context.Context, pool *parallel.Pool, visit gram.Visit) error {
	const rowsPerTask = 4096
	pool.Ranges(len(s.scores), rowsPerTask, func(lo, hi int) {
		scores := make([]float64, len(s.owner.biases))
		for row := lo; row < hi; row++ {
			copy(scores, s.scores[row][s.offset:])
			visit(row, scores)
		}
	})
	return context.Cause(ctx)
}
