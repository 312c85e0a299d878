// Package report explains a model on one self-contained HTML page: its scores on some rows, its errors, the columns
// that it depends on, the search that chose it, and for two features a picture of it.
//
// The page has no script and loads nothing. Its size is bounded, whatever the number of rows, columns and classes.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kerneltree"
)

// Options are the optional parts of a report.
type Options struct {
	// Title heads the page, and Source names the rows: their file, say.
	Title, Source string
	// Weights has one for each row, or is nil.
	Weights []float64
	// Lines has the line of each row in its file, by which anomalous rows are listed. If it is nil, rows are numbered from 1.
	Lines []int
	// Seed decides which rows are sampled, and how columns are shuffled.
	Seed uint64
}

// Write writes the page for a model, the samples x and their true target y. For a model of a table, get x from its
// Definition().Preparation. A one-class model needs no target, and ignores one unless it marks both inliers and
// outliers: with 1 and −1, or with 0 and 1. Equal arguments give equal bytes.
func Write[S any](ctx context.Context, w io.Writer, m *mercer.Model[S], x data.Samples[S], y data.Target, options Options) error {
	s := &study[S]{source: options.Source, seed: options.Seed, model: m, x: x, Weights: options.Weights}
	if err := s.evaluateModel(ctx, y); err != nil {
		return err
	} else if options.Lines != nil && len(options.Lines) != x.Len() {
		return fmt.Errorf("there are %d samples, but %d entries in Options.Lines", x.Len(), len(options.Lines))
	}
	p := page{Title: cmp.Or(options.Title, "Model report"), Summary: s.summary(), Facts: s.facts(), Scores: s.scores}
	if !m.Summary().Converged && m.Summary().Rows > 0 {
		p.Notices = append(p.Notices, "The fit did not converge: "+clip(m.Summary().Obstacle, 400))
	}
	var explain func([]anomaly)
	if numeric, ok := any(s).(*study[data.Vector]); ok && !kerneltree.IsPrecomputed(m.Definition().Kernel) {
		if err := p.addFeatures(ctx, numeric); err != nil {
			return err
		}
		explain = func(rows []anomaly) { explainAnomalies(numeric, rows) }
	}
	p.Anomalies = s.listAnomalies(options.Lines, explain)
	if s.task() == mercer.Regression {
		p.add(residualFigures(s.Results, s.sample(mostDots))...)
	} else {
		p.Confusion = newConfusion(s.Results, s.className)
		p.add(s.rocFigure(), s.thresholdFigure(), s.calibrationFigure(), s.scoreFigure())
	}
	p.add(searchFigures(m.Definition().Search)...)
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := w.Write(p.renderHTML())
	return err
}

// page holds a report's content. All of the user's text is in plain strings, which renderHTML escapes.
type page struct {
	Title, Summary      string
	Notices             []string
	Scores, Facts       []fact
	Confusion           *confusion
	Importance, Weights *importance
	Effects             *effects
	Words               []*topWords
	Anomalies           *anomalies
	Map                 *figure
	Figures             []*figure
}

type fact struct{ Name, Value, Note string }

func (p *page) add(figures ...*figure) {
	p.Figures = append(p.Figures, slices.DeleteFunc(figures, func(f *figure) bool { return f == nil })...)
}

// addFeatures adds what needs samples that are vectors.
func (p *page) addFeatures(ctx context.Context, s *study[data.Vector]) (err error) {
	if isTrainingData(s) {
		p.Notices = append(p.Notices, "These are the rows that the model was fitted to. Expect it to do less well on new ones.")
	}
	p.Weights = listWeights(s.model.ColumnWeights())
	if p.Map, err = mapFigure(ctx, s); err != nil {
		return err
	}
	var ranked []*column
	if p.Importance, ranked, err = measureImportance(ctx, s); err != nil {
		return err
	}
	if p.Effects, err = measureEffects(ctx, s, ranked); err != nil {
		return err
	}
	p.Words, err = measureTopWords(ctx, s, ranked)
	return err
}

// isTrainingData reports whether support vectors lie at the rows that they came from.
func isTrainingData(s *study[data.Vector]) bool {
	d := s.model.Definition()
	if d.Summary.Rows != s.x.Len() || len(d.Rows) == 0 {
		return false
	}
	for i, row := range d.Rows[:min(len(d.Rows), 50)] {
		if row < 0 || row >= s.x.Len() {
			return false
		}
		for a, b := range data.Zip(d.Scaling.Apply(s.x.At(row), nil), d.Vectors.At(i)) {
			if a != b {
				return false
			}
		}
	}
	return true
}
