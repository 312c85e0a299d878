package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

type shrinkReport struct {
	Before int           `json:"support_vectors_before"`
	After  int           `json:"support_vectors"`
	Change mercer.Change `json:"change"`
}

func (a *app) shrink() *cobra.Command {
	var (
		input        inputFlags
		output, rows string
		vectors      int
		asJSON       bool
	)
	cmd := &cobra.Command{
		Use:   "shrink MODEL --vectors N -o SMALLER",
		Short: "Imitate a model with fewer vectors, to predict sooner",
		Long: `Fit a model with fewer vectors to the scores of another, and say how far the scores moved. The fit and the
comparison use the model's own vectors or, better, the rows of --data, which need no target.`,
		Example: "  mercer shrink model --vectors 500 --data train.svm -o small",
		Args:    requireArguments("MODEL"),
	}
	cmd.RunE = a.newAction(func(ctx context.Context, args []string) error {
		if isStdout(output) {
			return errors.New("name the model's file with -o")
		}
		if err := errors.Join(a.checkOutput(output, args[0]), a.checkOutput(output, rows)); err != nil {
			return err
		}
		m, err := a.loadModel(ctx, &input.roles.Target, args[0], rows)
		if err != nil {
			return err
		}
		d, where := &dataset{name: args[0]}, "the model's own vectors"
		d.X = new(data.Matrix)
		if rows != "" {
			if d, err = a.loadForModel(ctx, m, &input, rows, false); err != nil {
				return err
			}
			where = count(d.X.Len(), "row") + " of " + d.name
		}
		if err := a.reserveWorkspace(m, "shrinking the model", shrinkWorkspace); err != nil {
			return err
		}
		small, change, err := m.WithThreads(a.threads).Shrink(ctx, vectors, d.X)
		if err != nil {
			return d.locateError(err)
		}
		if err := a.save(ctx, small, output); err != nil {
			return err
		}
		if m.HasIntervals() && !small.HasIntervals() {
			a.notef("The smaller model has no prediction intervals, since its errors differ. For both, use --centers with tune or train.")
		}
		r := shrinkReport{m.Definition().Vectors.Len(), small.Definition().Vectors.Len(), change}
		if asJSON {
			return a.printJSON(r)
		}
		var f summaryLines
		f.addf("support vectors", "%d, from %d", r.After, r.Before)
		f.addf("compared on", "%s", where)
		f.addf("scores moved", "%.3g (root mean square), at most %.3g; their spread is %.3g", change.RMS, change.Largest, change.Spread)
		if m.Definition().Method.Task() != mercer.Regression && !isProjection(m) {
			f.addf("predictions changed", "%d of %d", change.Predictions, change.Rows)
		}
		f.addf("saved as", "%s", output)
		return f.print(a.stdout)
	})
	cmd.Flags().Var(value(&vectors, "N", atLeast(1)), "vectors", "most vectors to keep (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("vectors"))
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `MODEL` file to write (required)")
	cmd.Flags().StringVar(&rows, "data", "", "a `FILE` of rows like those to be predicted")
	input.add(cmd)
	addJSON(cmd, &asJSON)
	return cmd
}
