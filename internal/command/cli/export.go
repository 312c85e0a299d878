package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/internal/fileio/output"
	"github.com/mercer-ml/mercer/libsvm"
	"github.com/mercer-ml/mercer/onnx"
)

// exporters write a model, which came from the file source, to path.
var exporters = map[string]func(a *app, ctx context.Context, m *model, source, path string, intervalLevel float64) error{
	"libsvm": (*app).exportLIBSVM,
	"onnx":   (*app).exportONNX,
}

func (a *app) export() *cobra.Command {
	var format, path, target string
	var intervalLevel float64
	cmd := &cobra.Command{
		Use:   "export MODEL --format FORMAT -o FILE",
		Short: "Write a model for another program",
		Long: `Write a model for another program, or say why that program can't express it.

libsvm: if the model scales its input, FILE.range is written too, for svm-scale -r. If not, an old one is removed.
onnx: one file that prepares and scales its input too.`,
		Example: `  mercer export model --format libsvm -o model.txt
  mercer export model --format onnx -o model.onnx`,
		Args: requireArguments("MODEL"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			if err := a.checkOutput(path, args[0]); err != nil {
				return err
			}
			m, err := a.loadModel(ctx, &target, args[0])
			if err != nil {
				return err
			}
			return exporters[format](a, ctx, m, args[0], path, intervalLevel)
		}),
	}
	addChoice(cmd, cmd.Flags(), &format, "format", "the format to write (required)", slices.Sorted(maps.Keys(exporters))...)
	cobra.CheckErr(cmd.MarkFlagRequired("format"))
	addInterval(cmd, &intervalLevel, "onnx: add the outputs lower and upper, a regression's prediction interval at this level, such as 0.9")
	cmd.Flags().StringVar(&target, "target", "", "the `NAME` of the target to export, if the model has several")
	addOutput(cmd, &path)
	return cmd
}

func (a *app) exportLIBSVM(ctx context.Context, m *model, source, path string, intervalLevel float64) error {
	if intervalLevel != 0 {
		return errors.New("LIBSVM's format can't hold prediction intervals: use --format onnx, or leave out --interval")
	}
	if err := a.reserveWorkspace(m, "exporting the model", libsvmWorkspace); err != nil {
		return err
	}
	rangePath := path + ".range"
	file, scaling, err := libsvm.Export(m)
	switch {
	case err != nil:
		return err
	case scaling == nil && isStdout(path):
		return a.write(ctx, path, file.Write)
	case scaling == nil:
		return output.WriteWith(path, file.Write, func() error { return a.removeStaleRange(rangePath, source) })
	case isStdout(path):
		return errors.New("the model scales its input, so it takes two files: name the first with -o")
	}
	if err := a.checkOutput(rangePath, source); err != nil {
		return err
	}
	err = output.WriteWith(path, file.Write, func() error { return a.write(ctx, rangePath, scaling.Write) })
	if err == nil {
		a.notef("The model scales its input. Prepare rows for it with: svm-scale -r %s", rangePath)
	}
	return err
}

// removeStaleRange removes the range file of an earlier export, with which svm-scale would prepare rows wrongly.
func (a *app) removeStaleRange(rangePath, source string) error {
	if info, _ := os.Stat(rangePath); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	if err := a.checkOutput(rangePath, source); err != nil {
		return err
	}
	if err := os.Remove(rangePath); err != nil {
		return err
	}
	a.notef("The model does not scale its input, so the old %s was removed.", rangePath)
	return nil
}

func (a *app) exportONNX(ctx context.Context, m *model, _, path string, intervalLevel float64) error {
	if err := checkIntervalLevel(m, intervalLevel); err != nil {
		return err
	}
	if err := a.reserveWorkspace(m, "exporting the model", onnxWorkspace); err != nil {
		return err
	}
	err := a.write(ctx, path, func(w io.Writer) error { return onnx.Options{IntervalLevel: intervalLevel}.Write(ctx, w, m) })
	if err == nil && intervalLevel == 0 && m.HasIntervals() {
		a.notef("The model has prediction intervals. To export them too, give their level, as in --interval 0.9.")
	}
	return err
}
