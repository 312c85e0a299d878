package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/psd"
)

func (a *app) kernel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kernel",
		Short: "Look at a kernel on your own rows, fit kernel PCA, or compare two files",
		Long: `Apply a kernel to the rows of a file, which need no labels. gram, check and lift use the values as they are,
unless you give --scale. pca and mmd scale them as train does.

` + kernelHelp,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.gram(), a.check(), a.lift(), a.pca(), a.mmd())
	return cmd
}

// studyFlags are those of a command that applies a kernel to a file, with no fit.
type studyFlags struct {
	kernelFlags
	input inputFlags
}

func (s *studyFlags) add(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	s.kernelFlags.add(cmd, data.ScaleNone)
	s.input.addRoles(cmd)
	s.input.add(cmd)
}

// study is a file's rows as a kernel sees them.
type study struct {
	*dataset
	x       data.Samples[data.Vector]
	kernel  kernel.Numeric
	scaling *data.Scaling
	name    func(feature int) string
}

// loadStudy resolves k, unless it is nil, and tells the user what it did to the columns and the kernel.
func (a *app) loadStudy(ctx context.Context, f *studyFlags, k kernel.Numeric, path string) (*study, error) {
	d, err := a.load(ctx, &f.input, path, false)
	if err != nil {
		return nil, err
	}
	s := &study{dataset: d, name: featureNames(nil)}
	var weights []float64
	if d.table != nil {
		p, err := a.prepareAll(ctx, d.table, f.input.roles)
		if err != nil {
			return nil, err
		}
		if d.X, err = p.Apply(ctx, d.table.Table, a.threads); err != nil {
			return nil, err
		}
		s.name, weights = featureNames(p), d.table.Weights
		a.notef("%s", strings.TrimSpace(p.Summary()))
	}
	s.scaling = data.LearnScaling(d.X, weights, f.scale, a.threads)
	s.x = s.scaling.ApplyAll(d.X, a.threads)
	a.notef("scaling: %s", describeScaling(s.scaling))
	if k == nil {
		return s, nil
	}
	for i := range s.x.Len() {
		if err := kernel.CheckTrainingSample(k, s.x.At(i)); err != nil {
			return nil, &data.Error{File: d.name, Line: d.Lines[i], Err: err}
		}
	}
	s.kernel = kernel.ResolveOn(k, s.x, weights, a.threads)
	a.notef("kernel: %s", formatKernel(s.kernel))
	return s, nil
}

// prepareAll keeps the numeric columns that a fit would ignore, since in a file of one row every column is constant.
func (a *app) prepareAll(ctx context.Context, d *table.Dataset, roles table.Roles) (*table.Preparation, error) {
	p, err := table.Learn(ctx, d, a.threads)
	if err != nil {
		if len(roles.Names()) > 0 {
			return nil, err
		}
		p = &table.Preparation{Header: d.Table.HasHeader()}
		for _, name := range d.Table.Columns() {
			p.Columns = append(p.Columns, table.Column{Name: name, Use: table.Constant})
		}
	}
	for i, c := range p.Columns {
		if slices.Contains([]table.Use{table.Constant, table.Identifier}, c.Use) && allNumbers(d.Table, i) {
			p.Columns[i] = table.Column{Name: c.Name, Use: table.Number}
		}
	}
	if err != nil && len(p.Names()) < len(p.Columns) {
		return nil, err
	}
	return p, nil
}

func allNumbers(t *table.Table, column int) bool {
	for row := range t.Len() {
		if _, numeric := number.Parse(t.Cell(row, column)); !numeric {
			return false
		}
	}
	return true
}

type checkReport struct {
	Kernel    string   `json:"kernel"`
	Scaled    bool     `json:"scaled"`
	Refuted   bool     `json:"refuted"`
	Tested    int      `json:"tested"`
	Rows      int      `json:"rows"`
	Tolerance float64  `json:"tolerance"`
	Witness   *witness `json:"witness,omitzero"`
}

// witness is a pair of rows with both of its kernel values, or rows with an α for which Value = αᵀKα is negative.
type witness struct {
	Rows   []int     `json:"rows"` // from 1
	Values []float64 `json:"values,omitzero"`
	Alpha  []float64 `json:"alpha,omitzero"`
	Value  float64   `json:"value,omitzero"`
}

func newWitness(r psd.Result) *witness {
	var w witness
	switch {
	case r.Asymmetric != nil:
		w = witness{Rows: []int{r.Asymmetric.I, r.Asymmetric.J}, Values: []float64{r.Asymmetric.IJ, r.Asymmetric.JI}}
	case r.Indefinite != nil:
		w = witness{Rows: slices.Clone(r.Indefinite.Rows), Alpha: r.Indefinite.Alpha, Value: r.Indefinite.Value}
	default:
		return nil
	}
	for i := range w.Rows {
		w.Rows[i]++
	}
	return &w
}

func (a *app) check() *cobra.Command {
	var f studyFlags
	var options psd.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check DATA",
		Short: "Apply Mercer's test, and fail if it refutes the kernel",
		Long: `Test whether the kernel matrix of the rows is symmetric and positive semi-definite. A refutation comes with a
witness, and the exit status 1. A pass holds for these rows: it is not a proof.`,
		Example: `  mercer kernel check data.svm --kernel "(linear+1)^5"
  mercer kernel check data.svm --kernel "tanh(linear-1)" --json`,
		Args: requireArguments("DATA"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			k, err := f.kernel()
			if err != nil {
				return err
			}
			s, err := a.loadStudy(ctx, &f, k, args[0])
			if err != nil {
				return err
			}
			options.Threads = a.threads
			r, err := psd.Check(ctx, s.kernel, s.x, options)
			if err != nil {
				return s.locateError(err)
			}
			if asJSON {
				err = a.printJSON(checkReport{formatKernel(s.kernel), s.scaling != nil, r.Refuted(), r.Tested, r.Total, r.Tolerance, newWitness(r)})
			} else {
				_, err = fmt.Fprintln(a.stdout, r)
			}
			if err == nil && r.Refuted() {
				return errors.New("the kernel is refuted")
			}
			return err
		}),
	}
	f.add(cmd)
	cmd.Flags().Var(value(&options.Rows, "N", atLeast(1)), "rows", fmt.Sprintf("most rows to test (default %d)", psd.DefaultRows))
	cmd.Flags().Var(value(&options.Roundoff, "X", positive), "roundoff", "relative error of a kernel value, such as 1e-5 for six digits")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 0, "`N` decides which rows are tested")
	addJSON(cmd, &asJSON)
	return cmd
}
