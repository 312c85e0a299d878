package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/tune"
)

// checkPredictionsOutput validates --predictions and --id, before any data is read.
func (a *app) checkPredictionsOutput(t *tuneFlags, input string) error {
	switch path, checkpoint := t.predictionsPath, t.fit.settings.Checkpoint; {
	case path == "" && t.input.options.Copy != nil:
		return errors.New("--id needs --predictions: to leave a column out of the model, use --drop")
	case path == "":
		return nil
	case isStdout(path):
		return errors.New("--predictions needs a file, since the summary goes to standard output")
	case isSameOutput(path, t.output), checkpoint != "" && isSameOutput(path, checkpoint):
		return errors.New("--predictions can't be the same file as the model or the checkpoint")
	default:
		return cmp.Or(checkExtension(path, source.CSV), a.checkOutput(path, input, t.input.labels, t.foldFile))
	}
}

// outOfFoldColumns follow those of --id.
var outOfFoldColumns = []string{"line", "fold", "target", "prediction"}

// newPredictionsWriter asks the search for its predictions, if the flags want them. The result writes them after the search.
func (a *app) newPredictionsWriter(t *tuneFlags, d *dataset) (_ func(context.Context) error, err error) {
	if t.predictionsPath == "" {
		return func(context.Context) error { return nil }, nil
	}
	var ids copiedColumns
	if d.table != nil {
		ids.names, ids.rows, err = d.table.Table.Copied()
	}
	t.search.Predictions = new(tune.Predictions)
	return func(ctx context.Context) error {
		return a.write(ctx, t.predictionsPath, func(w io.Writer) error { return writeOutOfFold(&csvWriter{w: w}, &ids, d.Lines, t.search.Predictions) })
	}, cmp.Or(err, ids.checkNames(t.listReservedColumns(d)))
}

// listReservedColumns returns every column that the predictions can have. Only the search decides whether those are scores
// or probabilities.
func (t *tuneFlags) listReservedColumns(d *dataset) []string {
	method, err := t.fit.method(d.Y)
	if err != nil || d.table == nil || method.Task() == mercer.Regression { // The search reports the error.
		return outOfFoldColumns
	}
	classes := data.Numbers(-1, 1)
	if method.Task() == mercer.Classification {
		classes, _ = samples.SumClassWeights(d.table.ForClassification().Y, nil)
	}
	return slices.Concat(outOfFoldColumns, listScoreColumns(classes), prefixLabels("probability_", classes))
}

// listScoreColumns returns one name for two classes, and otherwise one for each.
func listScoreColumns(classes data.Target) []string {
	if classes.Len() == 2 {
		return []string{"score"}
	}
	return prefixLabels("score_", classes)
}

// writeOutOfFold writes a row for each of lines, so that the file aligns with the data. A row that no fold held out has
// empty cells.
func writeOutOfFold(out *csvWriter, ids *copiedColumns, lines []int, p *tune.Predictions) error {
	names, columns, first := prefixLabels("probability_", p.Classes), p.Probabilities, 0
	if columns == nil {
		names, columns = listScoreColumns(p.Classes), p.ClassScores
		first = p.Classes.Len() - len(names)
	}
	err, next := ids.writeHeader(out, slices.Concat(outOfFoldColumns, names)), 0
	for row := 0; row < len(lines) && err == nil; row++ {
		ids.writeNext(out)
		if out.numbers(float64(lines[row])); next == len(p.Rows) || p.Rows[next] != row {
			out.text(make([]string, len(outOfFoldColumns)-1+len(names))...)
		} else {
			if out.numbers(float64(p.Folds[next])).label(p.Truth, next).label(p.Predicted, next); columns != nil {
				out.numbers(columns[next][first:]...)
			}
			next++
		}
		err = out.end()
	}
	return err
}
