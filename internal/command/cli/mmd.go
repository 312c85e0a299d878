package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

type mmdFlags struct {
	kernelFlags
	input        inputFlags
	permutations int
	seed         uint64
	json         bool
}

type mmdReport struct {
	Statistic      float64            `json:"statistic"`
	PValue         float64            `json:"p_value"`
	Permutations   int                `json:"permutations"`
	Rows           [2]int             `json:"rows"`
	Kernel         string             `json:"kernel"`
	ScaledFeatures int                `json:"scaled_features"`
	Preparation    *table.Preparation `json:"preparation,omitzero"`
}

func (a *app) mmd() *cobra.Command {
	var f mmdFlags
	cmd := &cobra.Command{
		Use:   "mmd DATA OTHER",
		Short: "Test whether two files come from the same distribution",
		Long: `Compute the maximum mean discrepancy between the rows of two files, and its p-value from random permutations.
A small p-value means that the distributions differ. The exit status is 0 either way. Columns are matched by name, and
are prepared and scaled on the rows of both files together. Labels and a --target column are left out.

` + kernelHelp,
		Example: `  mercer kernel mmd january.csv february.csv --drop date
  mercer kernel mmd train.svm test.svm --permutations 9999 --json`,
		Args: requireArguments("DATA", "OTHER"),
		RunE: a.newAction(func(ctx context.Context, args []string) error { return a.runMMD(ctx, &f, args[0], args[1]) }),
	}
	cmd.Flags().Var(value(&f.permutations, "N", atLeast(1)), "permutations",
		fmt.Sprintf("number of permutations; the least p-value is 1/(N+1) (default %d)", mercer.DefaultPermutations))
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "`N` decides the permutations")
	f.add(cmd, data.ScaleAuto)
	f.input.addRoles(cmd)
	f.input.add(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("weights"))
	addJSON(cmd, &f.json)
	return cmd
}

func (a *app) runMMD(ctx context.Context, f *mmdFlags, path, otherPath string) error {
	k, err := f.kernel()
	if err != nil {
		return err
	} else if path == "-" && otherPath == "-" {
		return errors.New("DATA and OTHER can't both be standard input")
	}
	first, err := a.load(ctx, &f.input, path, false)
	if err != nil {
		return err
	}
	other, err := a.load(ctx, &f.input, otherPath, false)
	if err != nil {
		return err
	} else if (first.table == nil) != (other.table == nil) {
		return fmt.Errorf("%s and %s must both be tables, or both be LIBSVM text", first.name, other.name)
	}
	s := mercer.Settings{Scale: f.scale, Seed: f.seed, Threads: a.threads, Memory: a.availableMemory()}
	report, done := a.progress("testing")
	if report != nil {
		s.Progress = func(p mercer.Progress) { report(p.Fraction) }
	}
	var r mercer.MMD[data.Vector]
	if first.table != nil {
		r, err = s.ComputeTableMMD(ctx, k, first.table, other.table, f.permutations)
	} else {
		r, err = s.ComputeMMD(ctx, k, first.X, other.X, f.permutations)
	}
	done()
	if rowError, ok := errors.AsType[*mercer.RowError](err); ok && rowError.Row >= len(first.Lines) {
		return other.locateError(&mercer.RowError{Row: rowError.Row - len(first.Lines), Err: rowError.Err})
	} else if ok {
		return first.locateError(err)
	} else if err != nil {
		return err
	}
	return a.printMMD(f, r, first, other)
}

func (a *app) printMMD(f *mmdFlags, r mercer.MMD[data.Vector], first, other *dataset) error {
	if r.Indefinite {
		a.notef("mercer: warning: the kernel fails Mercer's test on these rows, so the test may miss a difference: see 'mercer kernel check'")
	}
	rowCounts := [2]int{len(first.Lines), len(other.Lines)}
	if f.json {
		return a.printJSON(mmdReport{r.Statistic, r.PValue, r.Permutations, rowCounts, formatKernel(r.Kernel), scaledFeatures(r.Scaling), r.Preparation})
	}
	var lines summaryLines
	lines.addf("rows", "%d and %d", rowCounts[0], rowCounts[1])
	lines.addf("kernel", "%s", formatKernel(r.Kernel))
	lines.addPreparation(r.Preparation)
	lines.addf("scaling", "%s", describeScaling(r.Scaling))
	lines.addf("squared MMD", "%.6g (unbiased)", r.Statistic)
	lines.addf("p-value", "%.4g, from %s", r.PValue, count(r.Permutations, "permutation"))
	return lines.print(a.stdout)
}
