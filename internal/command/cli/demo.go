package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
)

func (a *app) demo() *cobra.Command {
	var f fitFlags
	set := generate.Set{Shape: generate.Spirals, Rows: 2000, Noise: 0.03}
	cmd := &cobra.Command{
		Use:   "demo [SHAPE]",
		Short: "Generate data, fit it, score it and draw the result",
		Long: `Generate data that no line separates, fit a model, score it on fresh rows, and draw what it predicts. It takes
the shapes of generate and the flags of train. With no method or kernel, it fits with -C 10 --gamma 5.`,
		Example: `  mercer demo
  mercer demo xor --kernel poly --degree 2
  mercer demo spirals --classes 3
  mercer demo moons --kernel linear`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				set.Shape = generate.Shape(args[0])
			}
			if err := f.check(); err != nil {
				return err
			}
			if findGivenFlag(f.flags, "method", "kernel", "lambda") == "" {
				f.hyperparameters.C, f.parameters.Gamma = cmp.Or(f.hyperparameters.C, 10), cmp.Or(f.parameters.Gamma, new(5.0))
			}
			set.Seed = f.settings.Seed
			return a.runDemo(ctx, set, &f)
		}),
	}
	addSet(cmd, &set)
	f.add(cmd)
	return cmd
}

func generateDataset(set generate.Set) (*dataset, error) {
	x, y, err := set.Generate()
	return &dataset{name: string(set.Shape), X: x, Y: y}, err
}

func (a *app) runDemo(ctx context.Context, set generate.Set, f *fitFlags) error {
	train, err := generateDataset(set)
	if err != nil {
		return err
	}
	set.Seed++
	test, err := generateDataset(set)
	if err != nil {
		return err
	}
	start := time.Now()
	m, err := a.fit(ctx, f, train)
	if err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	columns := terminalWidth(a.stdout)
	picture, err := draw(ctx, m, train, min(64, max(16, cmp.Or(columns, 64))), columns > 0 && os.Getenv("NO_COLOR") == "")
	if err != nil {
		return err
	}
	summary := describe(m)
	summary.addf("time", "%.3f s to fit (%s)", seconds, mercer.InstructionSet())
	if f.needsTarget() {
		e, err := evaluateOn(ctx, m, test)
		if err != nil {
			return err
		}
		summary.addf(e.scores[0].Metric.String(), "%.4f on %s", e.scores[0].Value, count(set.Rows, "fresh row"))
	}
	fmt.Fprintf(a.stdout, "%s\n", picture)
	return summary.print(a.stdout)
}
