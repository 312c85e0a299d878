package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

func (a *app) inspect() *cobra.Command {
	var (
		in                                                         inputFlags
		alpha, vectors, linear, quadratic, trials, weights, asJSON bool
		margins                                                    string
	)
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Show what a model consists of",
		Long: `Describe a model, or write one part of it as CSV, in the units and with the names of your own columns. MODEL can
also be one of LIBSVM's.`,
		Example: `  mercer inspect model
  mercer inspect model --linear
  mercer inspect model --margins train.csv`,
		Args: requireArguments("MODEL"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			m, multi, err := a.loadAnyModel(ctx, args[0], margins)
			writesCSV := alpha || vectors || linear || quadratic || trials || weights || margins != ""
			if multi != nil && in.roles.Target == "" && !writesCSV {
				return a.inspectMulti(multi, asJSON)
			} else if multi != nil {
				m, err = selectTarget(multi, &in.roles.Target)
			}
			if err != nil {
				return err
			}
			if vectors || linear || quadratic {
				if err := a.reserveWorkspace(m, "undoing the model's scaling", unscalingWorkspace(m)); err != nil {
					return err
				}
			}
			if asJSON {
				return a.printJSON(newModelReport(m))
			}
			return a.write(ctx, "", func(w io.Writer) error {
				switch out := (&csvWriter{w: w}); {
				case alpha:
					return writeAlpha(out, m)
				case vectors:
					return writeVectors(out, m)
				case linear:
					return writeHyperplanes(out, m)
				case quadratic:
					return writeQuadrics(out, m)
				case trials:
					return writeTrials(out, m.Definition().Search)
				case weights:
					return writeWeights(out, m)
				case margins != "":
					return a.writeMargins(ctx, out, m, &in, margins)
				}
				return describe(m).print(w)
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&alpha, "alpha", false, "write the alpha and the signed coefficient of each support vector")
	flags.BoolVar(&vectors, "vectors", false, "write the support vectors")
	flags.StringVar(&margins, "margins", "", "write the margin of each row of `DATA`")
	flags.BoolVar(&linear, "linear", false, "write w and b of f(x) = <w,x> + b, for a linear kernel")
	flags.BoolVar(&quadratic, "quadratic", false, "write Q, p and b of f(x) = <x,Qx> + sqrt(2)<x,p> + b, for a quadratic kernel")
	flags.BoolVar(&trials, "trials", false, "write the trials of the search that chose the parameters")
	flags.BoolVar(&weights, "learned-weights", false, "write the share of each column in the distances of a learned kernel")
	addJSON(cmd, &asJSON)
	cmd.MarkFlagsMutuallyExclusive("alpha", "vectors", "margins", "linear", "quadratic", "trials", "learned-weights", "json")
	in.add(cmd)
	return cmd
}

// vectorCells numbers a support vector and its training row, both from 1. LIBSVM's models don't have the row.
func vectorCells(out *csvWriter, m *model, vector int) *csvWriter {
	if rows := m.Definition().Rows; rows != nil {
		return out.numbers(float64(vector+1), float64(rows[vector]+1))
	}
	return out.numbers(float64(vector + 1)).text("")
}

func writeAlpha(out *csvWriter, m *model) error {
	err, names := out.text("function", "vector", "row", "alpha", "coefficient").end(), functionNames(m)
	for i, f := range m.Definition().Functions {
		for k := 0; k < len(f.Coef) && err == nil; k++ {
			err = vectorCells(out.text(names[i]), m, f.Vectors[k]).numbers(math.Abs(f.Coef[k]), f.Coef[k]).end()
		}
	}
	return err
}

func writeWeights(out *csvWriter, m *model) error {
	columns := m.ColumnWeights()
	if columns == nil {
		return errors.New("the model has no learned weights: they come from 'mercer tune' or --learn-weights")
	}
	err := out.text("column", "share").end()
	for i := 0; i < len(columns) && err == nil; i++ {
		err = out.text(columns[i].Name).numbers(columns[i].Share).end()
	}
	return err
}

func writeVectors(out *csvWriter, m *model) error {
	x, name := m.SupportVectors(), featureNames(m.Definition().Preparation)
	features := feature.Inputs(x)
	out.text("vector", "row")
	for _, feature := range features {
		out.text(name(feature))
	}
	err, row := out.end(), make([]float64, len(features))
	for i := 0; i < x.Len() && err == nil; i++ {
		clear(row)
		for feature, value := range x.At(i).NonZeros() {
			column, _ := slices.BinarySearch(features, feature)
			row[column] = value
		}
		err = vectorCells(out, m, i).numbers(row...).end()
	}
	return err
}

// termWriter writes the coefficients of a model's functions, one to a row. It keeps the first error.
type termWriter struct {
	out       *csvWriter
	functions []string
	name      func(feature int) string
	err       error
}

func newTermWriter(out *csvWriter, m *model, header ...string) *termWriter {
	return &termWriter{out, functionNames(m), featureNames(m.Definition().Preparation), out.text(header...).end()}
}

func (t *termWriter) add(function int, value float64, cells ...string) {
	if t.err == nil {
		t.err = t.out.text(t.functions[function]).text(cells...).numbers(value).end()
	}
}

func writeHyperplanes(out *csvWriter, m *model) error {
	planes, err := m.Hyperplanes()
	if err != nil {
		return err
	}
	t := newTermWriter(out, m, "function", "term", "feature", "value")
	for i, plane := range planes {
		for k, w := range plane.W.Value {
			t.add(i, w, "w", t.name(plane.W.Feature(k)))
		}
		t.add(i, plane.B, "b", "")
	}
	return t.err
}

func writeQuadrics(out *csvWriter, m *model) error {
	quadrics, err := m.Quadrics()
	if err != nil {
		return err
	}
	t := newTermWriter(out, m, "function", "term", "feature", "other_feature", "value")
	for i, q := range quadrics {
		for a, first := range q.Features {
			for b, second := range q.Features {
				t.add(i, q.Q[a][b], "Q", t.name(first), t.name(second))
			}
		}
		for a, feature := range q.Features {
			t.add(i, q.P[a], "p", t.name(feature), "")
		}
		t.add(i, q.B, "b", "", "")
	}
	return t.err
}

func (a *app) writeMargins(ctx context.Context, out *csvWriter, m *model, in *inputFlags, path string) error {
	task := m.Definition().Method.Task()
	if task == mercer.Projection {
		return modelspec.ErrProjection
	}
	d, err := a.loadForModel(ctx, m, in, path, task != mercer.Novelty)
	if err != nil {
		return err
	}
	if task == mercer.Regression {
		err = out.text("line", "residual").end()
	} else {
		err = out.text("line", "margin").end()
	}
	return cmp.Or(err, d.forEachBatch(len(m.Definition().Functions), func(part *dataset, x data.Samples[data.Vector]) error {
		margins, err := m.Margins(ctx, x, part.Y)
		err = part.locateError(err)
		for i := 0; i < len(margins) && err == nil; i++ {
			err = out.numbers(float64(part.Lines[i]), margins[i]).end()
		}
		return err
	}))
}
