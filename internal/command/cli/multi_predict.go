package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
)

// setTargets makes p predict each target of m. A flag applies to the targets that it suits, if there are any.
func (p *predictor) setTargets(m *multiModel, cutoff thresholdFlags, remote clusterFlags) (err error) {
	switch {
	case remote != clusterFlags{}:
		return errors.New("a worker predicts one target, and this model has several: leave out --cluster")
	case cutoff.value != nil:
		m, err = m.WithThreshold(*cutoff.value, cutoff.positive)
	default:
		_, err = cutoff.apply(nil)
	}
	if err != nil {
		return err
	}
	p.multi, p.Model = m, selectLargestTarget(m)
	tasks := make([]mercer.Task, m.Len())
	for i := range tasks {
		tasks[i] = m.Target(i).Definition().Method.Task()
	}
	for i, name := range m.Names() {
		t := predictor{Predictor: p.Predictor}
		if t.Model = m.Target(i); tasks[i] == mercer.Regression && slices.Contains(tasks, mercer.Classification) {
			t.Probability = false
		}
		if tasks[i] != mercer.Regression && slices.Contains(tasks, mercer.Regression) {
			t.IntervalLevel = 0
		}
		if err := t.check(); err != nil {
			return fmt.Errorf("target %q: %w", name, err)
		}
		p.targets = append(p.targets, t)
	}
	return nil
}

// selectLargestTarget returns the model with the most vectors, which stands for all where only the input matters.
func selectLargestTarget(m *multiModel) *model {
	largest := m.Target(0)
	for i := range m.Len() {
		if m.Target(i).Definition().Vectors.Len() > largest.Definition().Vectors.Len() {
			largest = m.Target(i)
		}
	}
	return largest
}

// listTargetColumns puts the name of each target after the first word of each of its columns.
func (p *predictor) listTargetColumns() (columns []string) {
	for i, name := range p.multi.Names() {
		for _, column := range p.targets[i].header() {
			word, _, _ := strings.Cut(column, "_")
			columns = append(columns, word+"_"+name+column[len(word):])
		}
	}
	return columns
}

// writeTargets writes a row with the columns of every target for each row of the parts.
func (p *predictor) writeTargets(ctx context.Context, parts iter.Seq2[part, error], writeHeader func() error) error {
	results := make([]shard.Result, len(p.targets))
	for part, err := range parts {
		if err != nil {
			return err
		}
		x, err := p.multi.Precompute(ctx, part.x)
		for i := 0; i < len(results) && err == nil; i++ {
			results[i], err = p.targets[i].Predict(ctx, x)
		}
		if err != nil {
			return part.locateError(err)
		}
		err = writeHeader()
		for row := 0; row < x.Len() && err == nil; row++ {
			p.ids.writeNext(&p.out)
			for _, r := range results {
				if p.out.label(r.Predicted, row); r.Columns != nil {
					p.out.numbers(r.Columns[row]...)
				}
			}
			err = p.out.end()
		}
		if err != nil {
			return err
		}
	}
	return writeHeader()
}
