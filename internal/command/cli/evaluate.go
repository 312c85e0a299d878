package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/metric"
)

func (a *app) evaluate() *cobra.Command {
	var in inputFlags
	var asJSON bool
	var positive string
	cmd := &cobra.Command{
		Use:   "evaluate MODEL DATA",
		Short: "Score a model on rows whose target is known",
		Long: `Score a model on rows whose target is known. For a one-class model, label inliers 1 and outliers -1, or
inliers 0 and outliers 1. MODEL can also be one of LIBSVM's.`,
		Example: `  mercer evaluate model test.svm
  mercer evaluate model test.csv --json`,
		Args: requireArguments("MODEL", "DATA"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			m, multi, err := a.loadAnyModel(ctx, args[0], args[1])
			if positive != "" && multi != nil {
				multi, err = multi.WithPositiveClass(positive)
			} else if positive != "" && err == nil {
				m, err = m.WithPositiveClass(positive)
			}
			if err != nil {
				return err
			} else if multi != nil {
				return a.evaluateMulti(ctx, multi, &in, args[1], asJSON)
			} else if err := checkPredictive(m); err != nil {
				return err
			}
			e, err := a.evaluateFile(ctx, m, &in, args[1])
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(e.report())
			}
			return e.print(a.stdout)
		}),
	}
	addJSON(cmd, &asJSON)
	addPositive(cmd, &positive, "f1 and average_precision score")
	in.add(cmd)
	in.addLabels(cmd)
	return cmd
}

// evaluation accumulates a model's results on labeled rows.
type evaluation struct {
	*evaluate.Accumulator
	model    *model
	classes  data.Target // of the Accumulator
	weighted bool
	seconds  float64
	// unknownLabel is the first label that is not one of the model's classes, as when a file has 0 for its -1.
	unknownLabel      string
	unknownLabelCount int
	// flagAccumulator reads the labels of a one-class model as outlier flags, while it is unknown whether they are.
	flagAccumulator  *evaluate.Accumulator
	usesOutlierFlags bool

	scores    []evaluate.Score // those that are defined, with accuracy or RMSE first
	confusion *metric.Confusion
}

// newEvaluation returns one of targetCount evaluations, which share the memory.
func newEvaluation(m *model, targetCount int) *evaluation {
	maxBytes := memlimit.AvailableBytes() / 2 / int64(targetCount) // The rest is for the batches.
	e, task := &evaluation{model: m, classes: evaluate.Classes(m)}, m.Definition().Method.Task()
	if task == mercer.Novelty {
		maxBytes /= 2
		e.flagAccumulator = evaluate.NewAccumulator(task, outlierFlagClasses, maxBytes)
		e.flagAccumulator.EarlierIsPositive = !evaluate.IsEarlierPositive(m)
	}
	e.Accumulator = evaluate.NewAccumulator(task, e.classes, maxBytes)
	e.EarlierIsPositive = evaluate.IsEarlierPositive(m)
	return e
}

func evaluateOn(ctx context.Context, m *model, d *dataset) (*evaluation, error) {
	e := newEvaluation(m, 1)
	if err := e.addRows(ctx, d); err != nil {
		return nil, err
	}
	return e, d.locateError(e.computeScores(ctx))
}

func (e *evaluation) addRows(ctx context.Context, d *dataset) (err error) {
	if d = new(*d); d.Y.Len() == 0 {
		return nil
	} else if d.Y, err = e.resolveLabels(d.Y); err != nil {
		return d.locateError(err)
	}
	e.countUnknownLabels(d.Y)
	var weights []float64
	if d.table != nil && d.table.Weights != nil {
		weights, e.weighted = d.table.Weights, true
	}
	return d.forEachBatch(e.model.Definition().Classes.Len(), func(part *dataset, x data.Samples[data.Vector]) error {
		r := metric.Results{Truth: part.Y}
		if weights != nil {
			r.Weights, weights = weights[:x.Len()], weights[x.Len():]
		}
		if err := e.predict(ctx, x, &r); err != nil {
			return part.locateError(err)
		}
		return part.locateError(e.addResults(r))
	})
}

func (e *evaluation) countUnknownLabels(y data.Target) {
	classIndex := evaluate.IndexLabels(e.model.Definition().Classes)
	for row := 0; row < y.Len() && len(classIndex) > 0; row++ {
		if _, known := classIndex[y.Label(row)]; !known {
			e.unknownLabel, e.unknownLabelCount = cmp.Or(e.unknownLabel, y.Label(row)), e.unknownLabelCount+1
		}
	}
}

func (e *evaluation) computeScores(ctx context.Context) (err error) {
	if e.RowCount == 0 {
		return errNoRows
	}
	if e.Confusion != nil {
		if confusion, err := e.ConfusionResults(e.classes).Confusion(); err == nil { // With thousands of classes there is none.
			e.confusion = &confusion
		}
	}
	e.scores, err = e.Scores(ctx)
	return err
}

// predict times the predictions alone, and then ranks the classes.
func (e *evaluation) predict(ctx context.Context, x data.Samples[data.Vector], r *metric.Results) (err error) {
	m, start := e.model, time.Now()
	if m.HasProbabilities() && len(m.Definition().Functions) > 1 { // The predictions come from these, so one pass gives both.
		err = evaluate.Rank(ctx, m, x, r)
		likeliest := make([]int, len(r.Probabilities))
		for row, p := range r.Probabilities {
			likeliest[row] = floats.MaxIdx(p)
		}
		r.Predicted, e.seconds = r.Classes.Subset(likeliest), e.seconds+time.Since(start).Seconds()
		return err
	}
	r.Predicted, err = m.Predict(ctx, x) // mostly in float32, which is too coarse to rank by
	e.seconds += time.Since(start).Seconds()
	if err != nil || m.Definition().Method.Task() == mercer.Regression {
		return err
	}
	return evaluate.Rank(ctx, m, x, r)
}

func checkTarget(task mercer.Task, y data.Target) error {
	if y.Names != nil && task != mercer.Classification {
		return fmt.Errorf("this model needs numbers for a target, but there is text such as %q", y.Label(0))
	}
	if row := slices.IndexFunc(y.Values, func(v float64) bool { return v != 1 && v != -1 }); row >= 0 && task == mercer.Novelty {
		return &mercer.RowError{Row: row, Err: fmt.Errorf("the label is %s, but a one-class model needs 1 (inlier) and -1 (outlier), or else 0 (inlier) and 1 (outlier)", y.Label(row))}
	}
	return nil
}

type evaluationReport struct {
	Rows           int               `json:"rows"`
	PredictSeconds float64           `json:"predict_seconds"`
	Confusion      *metric.Confusion `json:"confusion,omitzero"`
	// PositiveClass is the one that F1 and average precision score, if there are two.
	PositiveClass string `json:"positive_class,omitzero"`
	// Baseline has the scores of the best constant prediction.
	Baseline map[string]float64 `json:"baseline"`
	// SampleRows is set if --memory limited AUC, or the baseline of MAE, to a sample.
	SampleRows int                `json:"sample_rows,omitzero"`
	Scores     map[string]float64 `json:",embed"`
}

// getPositiveLabel returns the positive class as the rows write it, or "" unless there are two classes.
func (e *evaluation) getPositiveLabel() string {
	switch {
	case e.classes.Len() != 2:
		return ""
	case e.EarlierIsPositive:
		return e.classes.Label(0)
	}
	return e.classes.Label(1)
}

func (e *evaluation) report() evaluationReport {
	r := evaluationReport{e.RowCount, e.seconds, e.confusion, e.getPositiveLabel(), map[string]float64{}, e.SampleSize(), map[string]float64{}}
	for _, s := range e.scores {
		r.Scores[s.Metric.String()], r.Baseline[s.Metric.String()] = s.Value, s.Baseline
	}
	return r
}

func (e *evaluation) print(w io.Writer) error {
	var summary summaryLines
	for _, s := range e.scores {
		text := fmt.Sprintf("%-9.6g (constant baseline %.6g)", s.Value, s.Baseline) + describePositiveClass(s.Metric, e.getPositiveLabel())
		if size := e.SampleSize(); size > 0 && evaluate.NeedsRanking(s.Metric) {
			text += ", on a sample of " + count(size, "row")
		}
		summary.addf(s.Metric.String(), "%s", text)
	}
	if e.weighted {
		summary.addf("rows", "%d, with their weights", e.RowCount)
	} else {
		summary.addf("rows", "%d", e.RowCount)
	}
	summary.addf("time", "%.3f s to predict", e.seconds)
	const maxShownClasses = 30
	if err := summary.print(w); err != nil || e.confusion == nil || len(e.confusion.Labels) > maxShownClasses {
		return err
	}
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(grid, "\ntrue \\ predicted\t")
	for _, label := range e.confusion.Labels {
		fmt.Fprintf(grid, "%s\t", escapeControlCodes(label))
	}
	for i, counts := range e.confusion.Counts {
		fmt.Fprintf(grid, "\n%s\t", escapeControlCodes(e.confusion.Labels[i]))
		for _, n := range counts {
			fmt.Fprintf(grid, "%.9g\t", n)
		}
	}
	fmt.Fprintln(grid)
	return grid.Flush()
}
