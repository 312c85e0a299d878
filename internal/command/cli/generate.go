package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/source"
)

func shapeNames() (names []string) {
	for _, shape := range generate.Shapes() {
		names = append(names, string(shape))
	}
	return names
}

func addSet(cmd *cobra.Command, set *generate.Set) {
	cmd.ValidArgs = shapeNames()
	flags := cmd.Flags()
	flags.Var(value(&set.Rows, "N", atLeast(1)), "rows", fmt.Sprintf("number of rows (default %d)", set.Rows))
	flags.Var(value(&set.Classes, "N", atLeast(2)), "classes", "number of blobs (default 3) or spiral arms (default 2)")
	flags.Var(value(&set.Noise, "X", notNegative), "noise", fmt.Sprintf("standard deviation of the noise (default %v)", set.Noise))
}

func (a *app) generate() *cobra.Command {
	set, path := generate.Set{Rows: 1000}, ""
	cmd := &cobra.Command{
		Use:   "generate " + strings.Join(shapeNames(), "|"),
		Short: "Write a data set to try things on",
		Long:  "Write a data set in LIBSVM's text format. Its shape lies in features 1 and 2. All but surface have classes.",
		Example: `  mercer generate spirals --rows 5000 -o train.svm
  mercer generate spirals --seed 1 -o test.svm
  mercer generate checkerboard --rows 100000 | mercer train - -C 100 --gamma 20 -o model`,
		Args: requireArguments("the shape"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			set.Shape = generate.Shape(args[0])
			if err := cmp.Or(set.Check(), checkExtension(path, source.LIBSVM)); err != nil {
				return err
			}
			return a.write(ctx, path, func(w io.Writer) error { return set.Write(w, a.threads) })
		}),
	}
	addSet(cmd, &set)
	cmd.Flags().Var(value(&set.Extra, "N", atLeast(0)), "extra", "further features that say nothing about the target")
	cmd.Flags().Uint64Var(&set.Seed, "seed", 0, "`N` decides the rows")
	addOutput(cmd, &path)
	return cmd
}

func addOutput(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "output", "o", "", "the `FILE` to write (default: standard output)")
}
