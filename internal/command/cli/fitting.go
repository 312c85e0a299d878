package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// kernelFlags choose a kernel, and the scale of the features that it sees.
type kernelFlags struct {
	expression string
	parameters kernel.Parameters
	scale      data.Scale
}

const kernelHelp = `A kernel is a name or an expression, such as "rbf(gamma=0.5)" or "(linear+1)^2 + laplace[1-3]". A width
that you leave out comes from the data. The Gaussian's width has three spellings:
  exp(-g*d^2)        --gamma g
  exp(-d^2/(2*s^2))  --kernel "rbf(stddev=s)"
  exp(-d^2/s)        --kernel "rbf(divisor=s)"`

func (k *kernelFlags) add(cmd *cobra.Command, scale data.Scale) {
	flags, p := cmd.Flags(), &k.parameters
	names := kernelspec.Names()
	flags.StringVar(&k.expression, "kernel", "rbf", strings.Join(names, "|")+", or an `EXPRESSION`")
	registerCompletions(cmd, "kernel", names...)
	flags.Var(value(&p.Gamma, "X", optional(positive)), "gamma", "what multiplies the distance or inner product (default: from the data)")
	flags.Var(value(&p.Degree, "N", optional(atLeast(1))), "degree", "degree of poly (default 3)")
	flags.Var(value(&p.Coef0, "X", optional(finite)), "coef0", "constant term of poly (default 1) or sigmoid (default 0)")
	flags.TextVar(&k.scale, "scale", scale, "auto|none|standard|minmax: the `WAY` to bring columns to one scale")
	registerCompletions(cmd, "scale", "auto", "none", "standard", "minmax")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedName() == "sigma" {
			return errors.New("there is no --sigma, because texts mean different things by it.\n" + kernelHelp)
		}
		return usageError(cmd, err)
	})
}

func (k *kernelFlags) kernel() (kernel.Numeric, error) {
	parsed, err := kernel.ParseWith(k.expression, k.parameters)
	if err != nil {
		return nil, fmt.Errorf("--kernel %.80s: %w", k.expression, err)
	}
	return parsed, nil
}

// fitFlags are those of every command that fits a model.
type fitFlags struct {
	kernelFlags
	flags           *pflag.FlagSet
	name            string
	hyperparameters modelspec.Hyperparameters
	settings        mercer.Settings
	scored          bool // The fit is scored against the target, even if it doesn't use it.
}

// listUnusedFlags returns the flags of a fit that do not apply to a method.
func listUnusedFlags(d *modelspec.MethodDescriptor) (unused []string) {
	for flag, applies := range map[string]bool{"cost": d.Has("C"), "lambda": d.Has("Lambda"), "nu": d.Has("Nu"), "epsilon": d.Has("Epsilon"),
		"no-bias": d.Has("NoBias"), "class-weights": d.Has("ClassWeights"), "probability": d.Probabilities != modelspec.NoProbabilities || d.Task() == mercer.Regression, "centers": d.SupportsCenters} {
		if !applies {
			unused = append(unused, flag)
		}
	}
	slices.Sort(unused)
	return unused
}

func (f *fitFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.flags = flags
	var names []string
	for _, d := range modelspec.Methods() {
		if d.Task() != mercer.Projection { // It has its own command.
			names = append(names, d.Name())
		}
	}
	addChoice(cmd, flags, &f.name, "method", "what to fit (default: svc or svr, from the target)", names...)
	f.kernelFlags.add(cmd, data.ScaleAuto)
	flags.VarP(value(&f.hyperparameters.C, "X", positive), "cost", "C", "what multiplies the summed loss (default 1; for svr and nu-svr, 2 deviations of the target)")
	flags.Var(value(&f.hyperparameters.Lambda, "X", positive), "lambda", "weight of |w|^2 beside the mean loss, in place of C = 1/(2*lambda*rows)")
	flags.Var(value(&f.hyperparameters.Nu, "X", share), "nu", "bound on the share of margin errors or outliers (default 0.5; 0.05 for one-class)")
	flags.Var(value(&f.hyperparameters.Epsilon, "X", optional(notNegative)), "epsilon", "error that costs svr nothing (default 0.1 deviations of the target)")
	flags.BoolVar(&f.hyperparameters.NoBias, "no-bias", false, "leave out the constant term")
	flags.Var(value(&f.hyperparameters.ClassWeights, "LIST", f.addClassWeights), "class-weights", "balanced, or factors such as spam=5,ham=1")
	flags.BoolVar(&f.settings.Probability, "probability", false, "calibrate probabilities, or a regression's prediction intervals, which takes five more fits")
	flags.BoolVar(&f.settings.LearnWeights, "learn-weights", false, "learn a weight for each feature of a distance kernel")
	flags.Var(value(&f.settings.Tolerance, "X", positive), "tolerance", "optimality gap that counts as converged (default 0.001; less for ridge)")
	flags.TextVar(&f.settings.Space, "space", mercer.SpaceAuto, "auto|kernel|lifted: fit by `WAY` of kernel values or of explicit features")
	registerCompletions(cmd, "space", "auto", "kernel", "lifted")
	f.addCentersAndSeed()
}

func (f *fitFlags) addCentersAndSeed() {
	f.flags.Var(value(&f.settings.Centers, "M", atLeast(1)), "centers", "fit on so many rows as centers, in time linear in the rows (default: exact)")
	f.flags.Uint64Var(&f.settings.Seed, "seed", 0, "`N` decides whatever is random")
}

func (f *fitFlags) addClassWeights(list string) (mercer.ClassWeights, error) {
	weights := f.hyperparameters.ClassWeights
	items, err := csv.NewReader(strings.NewReader(list)).Read()
	if err != nil {
		return weights, errors.New("it must be balanced, or a list of LABEL=FACTOR")
	}
	for _, item := range items {
		if item = strings.TrimSpace(item); item == "balanced" {
			weights.Balanced = true
			continue
		}
		label, text, _ := strings.CutLast(item, "=") // A label may be "<=50K".
		factor, err := positive(text)
		if err != nil {
			return weights, fmt.Errorf("%q must be balanced, or LABEL=FACTOR with a factor above 0", item)
		}
		if _, repeated := weights.ByLabel[label]; repeated {
			return weights, fmt.Errorf("class %s has two weights", label)
		} else if weights.ByLabel == nil {
			weights.ByLabel = map[string]float64{}
		}
		weights.ByLabel[label] = factor
	}
	return weights, nil
}

// check validates the flags, before any data is read.
func (f *fitFlags) check() error {
	if f.hyperparameters.C != 0 && f.hyperparameters.Lambda != 0 {
		return errors.New("-C and --lambda say the same thing: give only one")
	}
	_, err := f.kernel()
	if err == nil && f.name != "" {
		_, err = f.method(data.Target{})
	}
	return err
}

func (f *fitFlags) needsTarget() bool {
	return f.scored || f.name == "" || modelspec.LookupMethod(f.name).Task().HasTarget()
}

// method returns the method that was named, or else the one that suits y.
func (f *fitFlags) method(y data.Target) (mercer.Method, error) {
	name, why := f.name, ""
	if name == "" {
		name, why = mercer.MethodFor(y).Name(), ", which suits this target: choose another with --method"
	}
	d := modelspec.LookupMethod(name)
	for _, flag := range listUnusedFlags(d) {
		if given := findGivenFlag(f.flags, flag); given != "" {
			return nil, fmt.Errorf("%s is not used by the method %s%s", given, name, why)
		}
	}
	return d.New(f.hyperparameters), nil
}

// omitDefault returns nil, which lets a search or a threshold goal select the method, if no flag names or configures it.
func (f *fitFlags) omitDefault(method mercer.Method) mercer.Method {
	if (f.scored || f.settings.Threshold.NeedsScores()) && f.name == "" && reflect.DeepEqual(method, mercer.SVC{}) {
		return nil
	}
	return method
}

// settings returns those of the flags and limits. Call it once the data is loaded, since that takes from the memory.
func (a *app) settings(f *fitFlags) mercer.Settings {
	s := f.settings
	s.Scale, s.Threads, s.Memory = f.scale, a.threads, a.availableMemory()
	return s
}

// fit shows its progress. If it doesn't converge it warns, and returns the model that it reached.
func (a *app) fit(ctx context.Context, f *fitFlags, d *dataset) (*model, error) {
	return a.fitWith(ctx, f, d, "fitting", func(s mercer.Settings) (fitter, tableFitter) { return s.Fit, s.FitTable })
}

type (
	fitter      func(context.Context, mercer.Method, kernel.Numeric, data.Samples[data.Vector], data.Target) (*model, error)
	tableFitter func(context.Context, mercer.Method, kernel.Numeric, *table.Dataset) (*model, error)
)

func (a *app) fitWith(ctx context.Context, f *fitFlags, d *dataset, title string, fitters func(mercer.Settings) (fitter, tableFitter)) (m *model, err error) {
	method, err := f.method(d.Y)
	if err != nil {
		return nil, err
	}
	k, err := f.kernel()
	if err != nil {
		return nil, err
	}
	method = f.omitDefault(method)
	s, done := a.startFit(f, title)
	if fit, fitTable := fitters(s); d.stream != nil {
		s.Memory = d.memory // which includes the stream's sample
		m, err = s.FitStream(ctx, method, k, d.stream)
	} else if d.table != nil {
		m, err = fitTable(ctx, method, k, d.table)
	} else {
		m, err = fit(ctx, method, k, d.X, d.Y)
	}
	done()
	if err := a.checkFitError(d, err); err != nil {
		return nil, err
	}
	if m.Summary().Indefinite {
		a.notef("mercer: warning: the kernel fails Mercer's test on these rows, so this may not be the best model: see 'mercer kernel check'")
	}
	return m.WithThreads(a.threads), nil
}

// startFit returns the settings of a fit that shows its progress, until done is called.
func (a *app) startFit(f *fitFlags, title string) (_ mercer.Settings, done func()) {
	s := a.settings(f)
	if info, err := os.Stat(s.Checkpoint); err == nil && info.Size() > 0 {
		a.notef("mercer: found the checkpoint %s", s.Checkpoint)
	}
	report, done := a.progress(title)
	s.Progress = func(p mercer.Progress) {
		if p.Long > 0 {
			a.notef("mercer: an exact fit to so many rows may take about %s: --centers 2000 is far quicker, and often nearly as accurate",
				strings.TrimSpace(humanize.RelTime(time.Time{}, time.Time{}.Add(p.Long), "", "")))
		} else if report != nil {
			report(p.Fraction)
		}
	}
	return s, done
}

// checkFitError only warns about a fit that did not converge.
func (a *app) checkFitError(d *dataset, err error) error {
	if errors.Is(err, mercer.ErrNotConverged) {
		a.notef("mercer: warning: %v", err)
		return nil
	}
	return d.locateError(err)
}
