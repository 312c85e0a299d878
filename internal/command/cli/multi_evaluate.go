package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/metric"
)

// multiEvaluation accumulates the results of each target of a model.
type multiEvaluation struct {
	model   *multiModel
	targets []*evaluation
	// labels is nil unless every target has two classes.
	labels                 *evaluate.LabelTotals
	rowCount, skippedCount int
	seconds                float64
	// unknownLabels are those of LIBSVM text for which the model has no target.
	unknownLabels map[string]bool
}

// multiBatch is rows with the truth of each target, on the rows that have it.
type multiBatch struct {
	*dataset
	outcomes []evaluate.LabelOutcome
}

func (a *app) evaluateMulti(ctx context.Context, m *multiModel, in *inputFlags, path string, asJSON bool) error {
	in.options.MultiLabel = true
	file, err := a.openForModel(ctx, m.Target(0), in, path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := checkTargetKnown(m.Target(0), in, file); err != nil {
		return err
	}
	e, classes := &multiEvaluation{model: m, unknownLabels: map[string]bool{}}, make([]data.Target, m.Len())
	for i := range classes {
		e.targets, classes[i] = append(e.targets, newEvaluation(m.Target(i), m.Len())), m.Target(i).Definition().Classes
		if e.targets[i].EarlierIsPositive {
			classes[i] = classes[i].Subset([]int{1, 0})
		}
	}
	e.labels = evaluate.NewLabelTotals(classes)
	for batch, err := range e.readBatches(ctx, in, file, a.threads) {
		if err != nil {
			return err
		} else if err := e.addBatch(ctx, batch); err != nil {
			return batch.locateError(err)
		}
	}
	a.noteSkippedRows(file.Name(), e.skippedCount)
	for i, name := range m.Names() {
		t := e.targets[i]
		if err := t.computeScores(ctx); err != nil {
			return &data.Error{File: file.Name(), Err: fmt.Errorf("target %q: %w", name, err)}
		} else if t.unknownLabelCount > 0 {
			a.notef("%s: target %q has %s with a label that is not one of its classes, such as %q", file.Name(), name, count(t.unknownLabelCount, "row"), t.unknownLabel)
		}
	}
	if len(e.unknownLabels) > 0 {
		a.notef("%s: left out %s that the model doesn't have", file.Name(), count(len(e.unknownLabels), "label"))
	}
	if asJSON {
		return a.printJSON(e.report())
	}
	return e.print(a.stdout)
}

// readBatches yields batches whose scores take little memory. Stop at the first error.
func (e *multiEvaluation) readBatches(ctx context.Context, in *inputFlags, file *source.Source, threads int) iter.Seq2[multiBatch, error] {
	return func(yield func(multiBatch, error) bool) {
		if file.Format() == source.LIBSVM {
			for batch, err := range file.Batches(ctx, e.model.Target(0).Definition().Preparation, true) {
				b := multiBatch{dataset: &dataset{name: file.Name(), Batch: batch}}
				if err == nil {
					b.outcomes, err = e.matchLabels(batch.Y)
				}
				if !yield(b, b.locateError(err)) {
					return
				}
			}
			return
		}
		for t, err := range file.Tables(ctx, in.roles) {
			b := multiBatch{dataset: &dataset{name: file.Name()}}
			if err == nil {
				err = e.prepareTable(ctx, &b, t, in.roles, threads)
			}
			if !yield(b, b.locateError(err)) {
				return
			}
		}
	}
}

// matchLabels turns lists of labels into the truth of each target, which is 1 in the rows that list its name.
func (e *multiEvaluation) matchLabels(y data.Target) ([]evaluate.LabelOutcome, error) {
	names, rows := e.model.Names(), y.KnownRows()
	for i, name := range names {
		classes := e.model.Target(i).Definition().Classes
		if classes.Len() == 0 || classes.Names != nil || slices.ContainsFunc(classes.Values, func(class float64) bool { return class != 0 && class != 1 }) {
			return nil, fmt.Errorf("LIBSVM text lists the labels of each row, but the model's target %q is not a label with the classes 0 and 1", name)
		}
	}
	targets, unknown := data.MatchLabels(y, names)
	for _, label := range unknown {
		e.unknownLabels[label] = true
	}
	outcomes := make([]evaluate.LabelOutcome, len(names))
	for i, truth := range targets.Columns {
		outcomes[i] = evaluate.LabelOutcome{Rows: rows, Truth: truth}
	}
	return outcomes, nil
}

// prepareTable fills in b from the rows of a table that have any target. Unless the model knows its columns, the roles name them.
func (e *multiEvaluation) prepareTable(ctx context.Context, b *multiBatch, t *table.Table, roles table.Roles, threads int) (err error) {
	first := selectLargestTarget(e.model)
	selectTarget := func(i int) (*table.Dataset, error) { return e.model.Target(i).Definition().Preparation.Assign(t) }
	var assigned *table.Dataset
	if !hasStoredTarget(first) {
		if assigned, err = t.Assign(roles); err != nil {
			return err
		}
		order, err := matchTargets(e.model.Names(), assigned.Targets.Names)
		if err != nil {
			return err
		}
		selectTarget = func(i int) (*table.Dataset, error) { return assigned.SelectTarget(order[i]), nil }
	}
	datasets, rows := make([]*table.Dataset, e.model.Len()), []int{}
	for i := range datasets {
		if datasets[i], err = selectTarget(i); err != nil {
			return err
		}
		rows = append(rows, datasets[i].Table.FindRows(t)...)
	}
	slices.Sort(rows)
	labeled := t.Subset(slices.Compact(rows))
	b.Lines, e.skippedCount = labeled.Lines(), e.skippedCount+t.Len()-labeled.Len()
	for _, d := range datasets {
		b.outcomes = append(b.outcomes, evaluate.LabelOutcome{Rows: d.Table.FindRows(labeled), Truth: d.Y, Weights: d.Weights})
	}
	if p := first.Definition().Preparation; p != nil {
		b.X, err = p.Apply(ctx, labeled, threads)
	} else {
		lowest, highest := modelspec.FeatureRange(new(first.Definition()))
		b.X, err = assigned.Numbered(lowest, max(highest, first.Definition().Input.Features))
	}
	return err
}

// matchTargets returns the index in found of each expected target: by name if found has them all, and otherwise by position.
func matchTargets(expected, found []string) ([]int, error) {
	byName, byPosition := make([]int, len(expected)), make([]int, len(expected))
	for i, name := range expected {
		byName[i], byPosition[i] = slices.Index(found, name), i
	}
	switch {
	case !slices.Contains(byName, -1):
		return byName, nil
	case len(found) != len(expected):
		return nil, fmt.Errorf("the model has %d targets, but %d columns of targets were given", len(expected), max(1, len(found)))
	}
	return byPosition, nil
}

// addBatch scores runs of rows, each few enough that the scores of all the targets take little memory.
func (e *multiEvaluation) addBatch(ctx context.Context, b multiBatch) error {
	const maxScores = 1 << 20
	size := 1 + maxScores/countScores(e.model)
	for lo := 0; lo < b.X.Len(); lo += size {
		hi, start := min(lo+size, b.X.Len()), time.Now()
		x, err := e.model.Precompute(ctx, data.Span(b.X, lo, hi))
		if e.seconds += time.Since(start).Seconds(); err != nil {
			return shard.OffsetRowError(err, lo)
		}
		outcomes := make([]evaluate.LabelOutcome, len(b.outcomes))
		for i, all := range b.outcomes {
			outcomes[i] = all.Slice(lo, hi)
			if err := e.targets[i].addOutcome(ctx, x, &outcomes[i]); err != nil {
				return fmt.Errorf("target %q: %w", e.model.Names()[i], err)
			}
		}
		if e.rowCount += hi - lo; e.labels != nil {
			e.labels.AddBatch(hi-lo, outcomes)
		}
	}
	return nil
}

// countScores returns the number of values that the model's targets compute for a row, with a few for their results.
func countScores(m *multiModel) (total int) {
	for i := range m.Len() {
		d := m.Target(i).Definition()
		total += len(d.Functions) + d.Classes.Len() + 4
	}
	return total
}

// addOutcome adds one target's results on the rows of x that o has, and sets o.Predicted.
func (e *evaluation) addOutcome(ctx context.Context, x data.Samples[data.Vector], o *evaluate.LabelOutcome) error {
	if len(o.Rows) == 0 {
		return nil
	} else if err := checkTarget(e.model.Definition().Method.Task(), o.Truth); err != nil {
		return err
	}
	e.countUnknownLabels(o.Truth)
	var all metric.Results
	if err := e.predict(ctx, x, &all); err != nil {
		return err
	}
	o.Predicted = all.Predicted.Subset(o.Rows)
	return e.AddBatch(metric.Results{Truth: o.Truth, Weights: o.Weights, Predicted: o.Predicted, Classes: all.Classes,
		Scores: selectRows(all.Scores, o.Rows), Probabilities: selectRows(all.Probabilities, o.Rows)})
}

func selectRows(all [][]float64, rows []int) (selected [][]float64) {
	for i := 0; i < len(rows) && all != nil; i++ {
		selected = append(selected, all[rows[i]])
	}
	return selected
}

type multiEvaluationReport struct {
	Rows           int     `json:"rows"`
	PredictSeconds float64 `json:"predict_seconds"`
	*evaluate.LabelScores
	Targets []targetEvaluationReport `json:"targets"`
}

type targetEvaluationReport struct {
	Name string `json:"name"`
	evaluationReport
}

func (e *multiEvaluation) report() multiEvaluationReport {
	r := multiEvaluationReport{Rows: e.rowCount, PredictSeconds: e.seconds}
	if e.labels != nil {
		r.LabelScores = new(e.labels.ComputeScores())
	}
	for i, name := range e.model.Names() {
		r.Targets = append(r.Targets, targetEvaluationReport{name, e.targets[i].report()})
	}
	return r
}

// print writes the scores of all labels together, and then a line for each target.
func (e *multiEvaluation) print(w io.Writer) error {
	r := e.report()
	var summary summaryLines
	if s := r.LabelScores; s != nil {
		summary.addf("subset_accuracy", "%.6g", s.SubsetAccuracy)
		summary.addf("hamming_loss", "%.6g", s.HammingLoss)
		summary.addf("micro_f1", "%.6g", s.MicroF1)
		summary.addf("macro_f1", "%.6g", s.MacroF1)
	}
	summary.addf("rows", "%d", r.Rows)
	summary.addf("time", "%.3f s to predict", r.PredictSeconds)
	var classifiers, regressions []targetEvaluationReport
	for i, t := range r.Targets {
		if e.model.Target(i).Definition().Classes.Len() > 0 {
			classifiers = append(classifiers, t)
		} else {
			regressions = append(regressions, t)
		}
	}
	return cmp.Or(summary.print(w), printScoreGrid(w, classifiers), printScoreGrid(w, regressions))
}

// printScoreGrid writes a line for each target, if there are any, and a column for each metric that one of them has.
func printScoreGrid(w io.Writer, targets []targetEvaluationReport) error {
	if targets == nil {
		return nil
	}
	metrics := slices.DeleteFunc(metric.All(), func(m metric.Metric) bool {
		return !slices.ContainsFunc(targets, func(t targetEvaluationReport) bool { _, found := t.Scores[m.String()]; return found })
	})
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(grid, "\ntarget\trows")
	hasPositiveClass := slices.ContainsFunc(targets, func(t targetEvaluationReport) bool { return t.PositiveClass != "" })
	if hasPositiveClass {
		fmt.Fprint(grid, "\tpositive")
	}
	for _, m := range metrics {
		fmt.Fprintf(grid, "\t%s (baseline)", m)
	}
	for _, t := range targets {
		fmt.Fprintf(grid, "\n%s\t%d", escapeControlCodes(t.Name), t.Rows)
		if hasPositiveClass {
			fmt.Fprintf(grid, "\t%s", cmp.Or(escapeControlCodes(t.PositiveClass), "-"))
		}
		for _, m := range metrics {
			if score, found := t.Scores[m.String()]; found {
				fmt.Fprintf(grid, "\t%.5g (%.3g)", score, t.Baseline[m.String()])
			} else {
				fmt.Fprint(grid, "\t-")
			}
		}
	}
	fmt.Fprintln(grid)
	return grid.Flush()
}
