package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

// tuneFlags are those that tune has beside train's.
type tuneFlags struct {
	trainFlags
	search          tune.Settings
	foldFile        string
	predictionsPath string
}

type tuneReport struct {
	modelReport
	// The best trial's values, or none if the time ran out before there was one.
	BestScore      *float64      `json:"best_score"`
	BestParameters *mercer.Point `json:"best_parameters"`
	Metric         string        `json:"metric"`
	ClassWeighted  bool          `json:"class_weighted,omitzero"`
	ClippedTargets int           `json:"clipped_targets,omitzero"`
	// BaselineScore is that of the best constant prediction.
	BaselineScore  *float64           `json:"baseline_score"`
	Folds          int                `json:"folds"`
	TimeOrdered    bool               `json:"time_ordered,omitzero"`
	TimedOut       bool               `json:"timed_out"`
	Candidates     []mercer.Candidate `json:"candidates,omitzero"`
	Trials         []mercer.Trial     `json:"trials"`
	LoadSeconds    float64            `json:"load_seconds"`
	TuneSeconds    float64            `json:"tune_seconds"`
	InstructionSet string             `json:"instruction_set"`
}

func (a *app) tune() *cobra.Command {
	var t tuneFlags
	t.fit.scored = true
	run := a.newTrainingAction(&t.trainFlags, func(ctx context.Context, path string) error { return a.runTune(ctx, &t, path) })
	cmd := &cobra.Command{
		Use:   "tune DATA -o MODEL",
		Short: "Find the best kernel machine by cross-validation, and fit it",
		Long: `Learn a kernel from the rows, compare it with an RBF SVM on held-out rows, and fit the better to all the rows.

With --method, --kernel, --grid, --scale, --learn-weights=false or a parameter such as -C, search instead for the
best C, gamma, nu and epsilon. A parameter that you give is not searched, so giving them all only cross-validates.
Here --timeout ends the search, and the best model so far is then fitted.

` + gridHelp,
		Example: `  mercer tune penguins.csv --target species -o model
  mercer tune visits.csv --target relapse --group patient --metric auc --timeout 5m -o model
  mercer tune churn.csv --target churned --time-column date --threshold recall=0.8 -o model
  mercer tune train.svm --grid libsvm --json -o model
  mercer tune train.svm --grid "C=1,10,100 gamma=2^-7..2^1" -o model`,
		Args: requireArguments("DATA"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.search.Timeout, a.timeout = a.timeout, 0
			return run(cmd, args)
		},
	}
	flags, s := cmd.Flags(), &t.search
	flags.Var(value(&s.Folds, "K", atLeast(2)), "folds", "number of folds, all of which are then scored (default 5)")
	addMetricFlag(cmd, &s.Metric, func(metric.Metric) bool { return true }, " (default: from the target and the class weights)")
	flags.Var(value(&s.Grid, "GRID", parseGrid), "grid", "libsvm, or your own values (default: an adaptive search)")
	registerCompletions(cmd, "grid", "libsvm")
	addColumnFlag(flags, &t.input.roles.Group, "group", "the `COLUMN` whose equal values stay in one fold")
	flags.StringVar(&t.foldFile, "fold-file", "", "a `FILE` with the fold of each row, from 0, or -1 to never hold it out")
	flags.StringVar(&t.predictionsPath, "predictions", "", "write the out-of-fold predictions to a CSV `FILE`")
	t.add(cmd)
	t.addDecisions(cmd)
	t.input.addID(cmd)
	cmd.MarkFlagsMutuallyExclusive("time-column", "group")
	cmd.MarkFlagsMutuallyExclusive("fold-file", "folds")
	cmd.MarkFlagsMutuallyExclusive("fold-file", "group")
	return cmd
}

func (a *app) runTune(ctx context.Context, t *tuneFlags, path string) (err error) {
	start := time.Now()
	if t.foldFile != "" {
		if t.search.FoldOf, err = readFolds(t.foldFile); err != nil {
			return err
		} else if err := a.checkOutput(t.output, t.foldFile); err != nil {
			return err
		}
	}
	if g := t.search.Grid; g != nil && g.Degree != nil && t.fit.parameters.Degree != nil {
		return errors.New("--degree fixes the degree, so the grid can't have it too")
	}
	if err := a.checkPredictionsOutput(t, path); err != nil {
		return err
	}
	d, err := a.loadTraining(ctx, &t.trainFlags, path)
	if err != nil {
		return err
	}
	writePredictions, err := a.newPredictionsWriter(t, d)
	if err != nil {
		return err
	}
	load := time.Since(start)
	if t.search.Timeout > 0 {
		t.search.Timeout = max(1, t.search.Timeout-load)
	}
	if d.targets.Names != nil {
		return a.tuneMulti(ctx, t, d, load)
	}
	m, err := a.fitWith(ctx, &t.fit, d, "tuning", func(s mercer.Settings) (fitter, tableFitter) {
		if t.search.Settings = s; t.isAutomatic() {
			fit := func(ctx context.Context, _ mercer.Method, _ kernel.Numeric, x data.Samples[data.Vector], y data.Target) (*model, error) {
				return t.search.FitAuto(ctx, x, y)
			}
			return fit, func(ctx context.Context, _ mercer.Method, _ kernel.Numeric, d *table.Dataset) (*model, error) {
				return t.search.FitAutoTable(ctx, d)
			}
		}
		return t.search.Fit, t.search.FitTable
	})
	if err != nil {
		return err
	}
	search, seconds := m.Definition().Search, (time.Since(start) - load).Seconds()
	if err := a.saveAndRemoveCheckpoint(ctx, &t.trainFlags, m); err != nil {
		return err
	}
	if err := writePredictions(ctx); err != nil {
		return err
	}
	a.warnAboutSearch(search)
	if t.json {
		r := tuneReport{modelReport: newModelReport(m), Metric: search.Metric, Folds: search.Folds, TimeOrdered: search.TimeOrdered, TimedOut: search.TimedOut,
			ClassWeighted: search.ClassWeighted, ClippedTargets: search.ClippedTargets, BaselineScore: search.Baseline,
			Candidates: search.Candidates, Trials: search.Trials, LoadSeconds: load.Seconds(), TuneSeconds: seconds, InstructionSet: mercer.InstructionSet()}
		if best, found := search.Winner(); found {
			r.BestScore, r.BestParameters = best.Score, &best.Point
		}
		r.Search = nil
		return a.printJSON(r)
	}
	summary := describe(m)
	summary.addf("time", "%.3f s to read, %.3f s to search and fit (%s)", load.Seconds(), seconds, mercer.InstructionSet())
	summary.addf("saved as", "%s", t.output)
	return summary.print(a.stdout)
}

// isAutomatic reports whether no flag chooses or configures the method or the kernel.
func (t *tuneFlags) isAutomatic() bool {
	f := &t.fit
	if f.flags.Changed("learn-weights") && !f.settings.LearnWeights {
		return false
	}
	return findGivenFlag(f.flags, "method", "kernel", "grid", "cost", "lambda", "nu", "epsilon", "no-bias", "class-weights",
		"gamma", "degree", "coef0", "scale", "space") == ""
}

func readFolds(path string) ([]int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	folds, line := []int{}, 0
	for row := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line++; strings.TrimSpace(row) != "" {
			fold, err := strconv.Atoi(strings.TrimSpace(row))
			if err != nil || fold < -1 {
				return nil, fmt.Errorf("%s:%d: a fold is a whole number from 0, or -1", path, line)
			}
			folds = append(folds, fold)
		}
	}
	return folds, nil
}

func (a *app) warnAboutSearch(s *mercer.Search) {
	if s.Best < 0 {
		a.notef("mercer: warning: no trial finished within --timeout, so the model has the default parameters and no score")
	} else if s.TimedOut {
		a.notef("mercer: --timeout ended the search after %s", count(len(s.Trials), "trial"))
	}
	if failed := listFailedTrials(s); len(failed) > 0 {
		a.notef("mercer: warning: %s failed, such as %v: %s", count(len(failed), "trial"), failed[0].Point, escapeControlCodes(failed[0].Fault))
	}
}
