package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

func (a *app) pca() *cobra.Command {
	t := trainFlags{fit: fitFlags{name: mercer.KernelPCA{}.Name()}}
	cmd := &cobra.Command{
		Use:   "pca DATA --components N -o MODEL",
		Short: "Fit kernel PCA, as a transform that predict applies",
		Long: `Find the principal components of the rows in the kernel's feature space. The model keeps the preparation and
scaling of the columns, and 'mercer predict' writes the components of any rows. A --target column is left out.

` + kernelHelp,
		Example: `  mercer kernel pca customers.csv --drop churned --components 2 -o pca.model
  mercer predict pca.model customers.csv -o components.csv
  mercer kernel pca large.svm --components 20 --centers 1000 -o pca.model`,
		Args: requireArguments("DATA"),
		RunE: a.newTrainingAction(&t, func(ctx context.Context, path string) error { return a.trainAndSave(ctx, &t, path) }),
	}
	flags, f := cmd.Flags(), &t.fit
	f.flags = flags
	flags.StringVarP(&t.output, "output", "o", "", "the `MODEL` file to write (required)")
	flags.Var(value(&f.hyperparameters.Components, "N", atLeast(1)), "components", "number of components (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("components"))
	f.kernelFlags.add(cmd, data.ScaleAuto)
	flags.Var(value(&f.settings.Tolerance, "X", positive), "tolerance", "largest relative residual of an eigenvector (default 0.00001)")
	f.addCentersAndSeed()
	t.input.addRoles(cmd)
	t.input.add(cmd)
	addJSON(cmd, &t.json)
	return cmd
}

func isProjection(m *model) bool { return m.Definition().Method.Task() == mercer.Projection }

// checkPredictive returns an error for a model whose predictions can't be compared with a target.
func checkPredictive(m *model) error {
	if isProjection(m) {
		return errors.New("the model is kernel PCA, which has no target to be scored against: 'mercer predict' writes its components, and 'mercer inspect' their variance")
	}
	return nil
}

func listComponentNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = "component_" + strconv.Itoa(i+1)
	}
	return names
}

// addEigenvalues lists the first eigenvalues of kernel PCA, each with its share of the variance in feature space.
func (f *summaryLines) addEigenvalues(s mercer.Summary) {
	const maxListed = 8
	var items []string
	var sum float64
	positiveCount, trace := 0, max(s.Trace, math.SmallestNonzeroFloat64)
	for i, eigenvalue := range s.Eigenvalues {
		if sum += eigenvalue; eigenvalue > 0 {
			positiveCount++
		}
		if i < maxListed {
			items = append(items, fmt.Sprintf("%.6g (%.3g%%)", eigenvalue, 100*eigenvalue/trace))
		} else if i == maxListed {
			items = append(items, fmt.Sprintf("and %d more (inspect --json)", len(s.Eigenvalues)-i))
		}
	}
	f.addf("eigenvalues", "%s", strings.Join(items, ", "))
	f.addf("variance", "%.3g%% in %s", 100*sum/trace, count(len(s.Eigenvalues), "component"))
	if positiveCount < len(s.Eigenvalues) {
		f.addf("rank", "%d, so the later components are zero", positiveCount)
	}
}
