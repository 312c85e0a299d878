package cli

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	page "github.com/mercer-ml/mercer/report"
)

func (a *app) report() *cobra.Command {
	var in inputFlags
	var path, positive string
	var options page.Options
	cmd := &cobra.Command{
		Use:   "report MODEL DATA -o FILE.html",
		Short: "Explain a model on one HTML page",
		Long: `Write one self-contained HTML page with a model's scores on DATA, its errors, the columns that matter and, for two
features, its boundary. DATA needs the target, unless the model is one-class.`,
		Example: `  mercer report model test.csv -o report.html`,
		Args:    requireArguments("MODEL", "DATA"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			if err := a.checkOutput(path, args[0], args[1], in.labels); err != nil {
				return err
			}
			m, err := a.loadModel(ctx, &in.roles.Target, args[0], args[1])
			if err != nil {
				return err
			} else if err := checkPredictive(m); err != nil {
				return err
			}
			if positive != "" {
				if m, err = m.WithPositiveClass(positive); err != nil {
					return err
				}
			}
			d, err := a.loadForModel(ctx, m, &in, args[1], hasTarget(m) || in.labels != "")
			if err != nil {
				return err
			}
			if options.Source = filepath.Base(d.name); options.Title == "" && args[0] != "-" {
				options.Title = filepath.Base(args[0])
			}
			if options.Lines = d.Lines; d.table != nil {
				options.Weights = d.table.Weights
			}
			var html bytes.Buffer
			if err := page.Write(ctx, &html, m, d.X, d.Y, options); err != nil {
				return d.locateError(err)
			}
			return a.write(ctx, path, func(w io.Writer) error {
				_, err := html.WriteTo(w)
				return err
			})
		}),
	}
	addOutput(cmd, &path)
	cmd.Flags().StringVar(&options.Title, "title", "", "the `TEXT` that heads the page (default: the name of MODEL)")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 0, "`N` decides which rows are sampled, and how columns are shuffled")
	addPositive(cmd, &positive, "the scores and the explanations are about")
	in.add(cmd)
	in.addLabels(cmd)
	return cmd
}

// hasTarget reports whether the rows that a model was fitted to needed a target, or had a column for one.
func hasTarget(m *model) bool {
	return m.Definition().Method.Task() != mercer.Novelty || hasStoredTarget(m)
}
