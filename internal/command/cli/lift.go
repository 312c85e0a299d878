package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/feature"
)

func (a *app) gram() *cobra.Command {
	var f mapFlags
	cmd := &cobra.Command{
		Use:   "gram DATA",
		Short: "Write the kernel matrix",
		Long:  "Write the kernel's value for every pair of rows. With --format libsvm, the result suits --kernel precomputed.",
		Example: `  mercer kernel gram xor.svm --kernel "(linear+1)^2"
  mercer kernel gram train.svm --kernel laplace --format libsvm -o train.gram`,
		Args: requireArguments("DATA"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			k, err := f.kernel()
			if err != nil {
				return err
			}
			return a.mapFile(ctx, &f, k, args[0], func(s *study) (namedMap, error) {
				m, err := feature.Gram(s.kernel, s.x)
				return namedMap{m, numbered("row"), true}, err
			})
		}),
	}
	f.add(cmd)
	return cmd
}

func (a *app) lift() *cobra.Command {
	var f mapFlags
	var kind string
	random := randomMap{features: 100}
	cmd := &cobra.Command{
		Use:   "lift DATA",
		Short: "Write the features that a kernel stands for",
		Long: `Write each row's image under a feature map:
  monomials  every product of up to --degree columns (the default without --kernel)
  compact    weighted monomials whose inner product is the kernel (the default for a polynomial kernel)
  full       the same inner product from tensor powers, in which x1*x2 and x2*x1 are apart
  eigen      from the eigenvectors of the kernel matrix, for any valid kernel (the default for the others)
  nystrom    at most --features that approximate any valid kernel, from so many rows drawn as centers
  fourier    --features random ones that approximate rbf, laplace, matern or manhattan`,
		Example: `  echo 2 3 | mercer kernel lift - --degree 2
  mercer kernel lift points.csv --kernel "(linear+1)^2" --map full
  mercer kernel lift points.csv --kernel rbf --gamma 0.5`,
		Args: requireArguments("DATA"),
	}
	cmd.RunE = a.newAction(func(ctx context.Context, args []string) error {
		drawn := kind == "nystrom" || kind == "fourier"
		if flag := findGivenFlag(cmd.Flags(), "features", "seed"); flag != "" && !drawn {
			return fmt.Errorf("%s is used only by --map nystrom and --map fourier", flag)
		}
		if kind == "monomials" || kind == "" && !cmd.Flags().Changed("kernel") {
			if flag := findGivenFlag(cmd.Flags(), "kernel", "gamma", "coef0"); flag != "" {
				return fmt.Errorf("%s is not used by plain monomials: give --kernel, and any --map but monomials", flag)
			} else if f.parameters.Degree == nil {
				return errors.New("give --degree for plain monomials, or a --kernel")
			}
			return a.mapFile(ctx, &f, nil, args[0], func(s *study) (namedMap, error) {
				return s.named(feature.Monomials(*f.parameters.Degree, feature.Inputs(s.x)))
			})
		}
		k, err := f.kernel()
		if err != nil {
			return err
		}
		return a.mapFile(ctx, &f, k, args[0], func(s *study) (namedMap, error) {
			if drawn {
				return random.draw(ctx, s, kind, a.mapOptions())
			}
			return s.lift(ctx, kind, a.mapOptions())
		})
	})
	addChoice(cmd, cmd.Flags(), &kind, "map", "which feature map", "monomials", "compact", "full", "eigen", "nystrom", "fourier")
	cmd.Flags().Var(value(&random.features, "N", atLeast(1)), "features", "number of nystrom or fourier features (default 100)")
	cmd.Flags().Uint64Var(&random.seed, "seed", 0, "`N` decides the nystrom or fourier features")
	f.add(cmd)
	cmd.Flags().Lookup("kernel").DefValue = ""
	return cmd
}

// randomMap is the size and the seed of a map that approximates a kernel.
type randomMap struct {
	features int
	seed     uint64
}

func (r randomMap) draw(ctx context.Context, s *study, kind string, options feature.Options) (m namedMap, err error) {
	if m.name = numbered(kind); kind == "nystrom" {
		m.Map, err = feature.Nystrom(ctx, s.kernel, feature.Draw(s.x, r.features, r.seed), options)
	} else {
		m.Map, err = feature.Fourier(s.kernel, feature.Inputs(s.x), r.features, r.seed, options)
	}
	return m, err
}

func (s *study) lift(ctx context.Context, kind string, options feature.Options) (namedMap, error) {
	if kind == "full" {
		return s.named(feature.Full(s.kernel, feature.Inputs(s.x)))
	}
	if kind != "eigen" {
		if m, err := feature.Exact(s.kernel, feature.Inputs(s.x)); kind == "compact" || !errors.Is(err, feature.ErrNoFiniteMap) {
			return s.named(m, err)
		}
	}
	m, err := feature.Eigen(ctx, s.kernel, s.x, options)
	return namedMap{Map: m, name: numbered("eigen")}, err
}

func (s *study) named(m *feature.Explicit, err error) (namedMap, error) {
	return namedMap{Map: m, name: func(feature int) string { return m.Name(feature, s.name) }}, err
}
