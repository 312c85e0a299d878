package mercer

import (
	"iter"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// Model is a fitted kernel machine over samples of type S. It is immutable, and safe for concurrent use.
type Model[S any] struct {
	predictor *inference.Predictor[S]
	threads   int
}

// NewModel checks a definition and returns its model. The caller must not change the definition's contents afterwards.
func NewModel[S any](d Definition[S]) (*Model[S], error) {
	if err := modelspec.Check(&d); err != nil {
		return nil, err
	}
	return wrapDefinition(&d, nil)
}

// wrapDefinition returns the model of a valid definition, or nil for nil, and passes err through.
func wrapDefinition[S any](d *Definition[S], err error) (*Model[S], error) {
	if d == nil {
		return nil, err
	}
	return &Model[S]{predictor: inference.NewPredictor(*d)}, err
}

// Definition returns what the model consists of. Its contents are the model's own, and must not be changed.
func (m *Model[S]) Definition() Definition[S] { return m.predictor.Definition }

// Summary describes the fit that made the model.
func (m *Model[S]) Summary() Summary { return m.predictor.Definition.Summary }

// WithThreads returns the same model, limited to the given number of threads when it predicts. 0 means all.
func (m *Model[S]) WithThreads(threads int) *Model[S] {
	limited := *m
	limited.threads = threads
	return &limited
}

// TieBreak selects among the classes that have the most votes.
type TieBreak int

const (
	// LargestMargin selects the class with the largest sum of margins, as every model does by default.
	LargestMargin TieBreak = iota
	// EarliestClass selects the first class in sorted order, as scikit-learn does by default.
	EarliestClass
)

// WithVoting returns the same model without its [Calibration] and its [Threshold], so that the votes of its pairs decide
// the class. The two share their memory. A model file does not store the tie break.
func (m *Model[S]) WithVoting(ties TieBreak) *Model[S] {
	voting := *m
	voting.predictor = m.predictor.WithVoting(ties == EarliestClass)
	return &voting
}

func (m *Model[S]) pool() *parallel.Pool { return parallel.New(m.threads) }

// Pairs yields the indices in [Definition.Classes] of each pair of classes, in the order of their functions. It
// yields nothing if each class has a function of its own.
func (m *Model[S]) Pairs() iter.Seq2[int, int] {
	if modelspec.IsMultinomial(&m.predictor.Definition) {
		return calibrate.Pairs(0)
	}
	return calibrate.Pairs(m.predictor.Definition.Classes.Len())
}
