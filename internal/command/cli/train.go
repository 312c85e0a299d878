package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/fileio/output"
	"github.com/mercer-ml/mercer/metric"
)

// trainFlags are those of a command that turns a data file into a model file.
type trainFlags struct {
	fit        fitFlags
	input      inputFlags
	where      clusterFlags
	output     string
	json       bool
	timeColumn string
	// streams is set if the command can do without all the rows in memory.
	streams bool
}

func (t *trainFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&t.output, "output", "o", "", "the `MODEL` file to write (required)")
	t.fit.add(cmd)
	t.input.addRoles(cmd)
	t.input.add(cmd)
	t.input.addLabels(cmd)
	cmd.Flags().StringVar(&t.fit.settings.Checkpoint, "checkpoint", "", "keep the work so far in `FILE`, and resume from it if it is there")
	t.where.add(cmd)
	addJSON(cmd, &t.json)
}

func addJSON(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "json", false, "print one JSON object instead of the summary")
}

// newTrainingAction returns the action of such a command. It checks all that it can before the work, and joins any cluster.
func (a *app) newTrainingAction(t *trainFlags, work func(ctx context.Context, path string) error) func(*cobra.Command, []string) error {
	return a.newAction(func(ctx context.Context, args []string) error {
		if isStdout(t.output) {
			return errors.New("name the model's file with -o")
		}
		if err := cmp.Or(t.fit.check(), t.checkDecisions(), a.checkOutput(t.output, args[0], t.input.labels), a.checkCheckpoint(t, args[0])); err != nil {
			return err
		}
		c, err := a.dial(ctx, t.where)
		if err != nil {
			return err
		} else if c == nil {
			return work(ctx, args[0])
		}
		defer c.Close()
		return work(c.Attach(ctx), args[0])
	})
}

func (a *app) checkCheckpoint(t *trainFlags, input string) error {
	path := t.fit.settings.Checkpoint
	if path == "" {
		return nil
	} else if isStdout(path) {
		return errors.New("--checkpoint needs a file")
	}
	if isSameOutput(path, t.output) {
		return errors.New("the checkpoint and the model can't be the same file")
	}
	return a.checkOutput(path, input, t.input.labels)
}

// isSameOutput reports whether two paths name one file, which need not exist yet.
func isSameOutput(path, otherPath string) bool {
	directory, _ := os.Stat(filepath.Dir(path))
	other, _ := os.Stat(filepath.Dir(otherPath))
	return os.SameFile(directory, other) && filepath.Base(path) == filepath.Base(otherPath) || output.CheckDistinct(nil, nil, path, otherPath) != nil
}

// saveAndRemoveCheckpoint saves the model, and only then removes its checkpoint. One stays if a search that ran out of time can go on.
func (a *app) saveAndRemoveCheckpoint(ctx context.Context, t *trainFlags, m *model) error {
	err, search := a.save(ctx, m, t.output), m.Definition().Search
	if err != nil || t.fit.settings.Checkpoint == "" || search != nil && search.TimedOut {
		return err
	}
	return checkpoint.Remove(t.fit.settings.Checkpoint)
}

func (a *app) loadTraining(ctx context.Context, t *trainFlags, path string) (*dataset, error) {
	s := &t.fit.settings
	needsFolds := s.Threshold.NeedsScores() || t.timeColumn != ""
	if t.streams && s.Centers > 0 && a.memory > 0 && !needsFolds {
		return a.loadStream(ctx, t, path)
	}
	t.input.options.MultiLabel = t.fit.needsTarget()
	d, err := a.load(ctx, &t.input, path, t.fit.needsTarget() || s.Threshold.NeedsScores())
	if err == nil && t.fit.needsTarget() {
		err = d.findTargets()
	}
	if err == nil && t.timeColumn != "" {
		s.Times, err = d.table.Table.ParseTimes(t.timeColumn)
	}
	return d, err
}

type trainReport struct {
	modelReport
	LoadSeconds    float64 `json:"load_seconds"`
	FitSeconds     float64 `json:"fit_seconds"`
	InstructionSet string  `json:"instruction_set"`
}

func (a *app) train() *cobra.Command {
	t := trainFlags{streams: true}
	cmd := &cobra.Command{
		Use:   "train DATA -o MODEL",
		Short: "Fit a model to a file",
		Long: `Fit a model to LIBSVM text or a table. The model keeps the preparation and scaling of the columns, and
applies them to whatever it predicts.

` + kernelHelp,
		Example: `  mercer train train.svm -o model
  mercer train train.svm -o model -C 10 --gamma 0.5 --scale none
  mercer train churn.csv --target churned --drop name,phone --class-weights balanced -o model
  mercer train houses.parquet --target price --method nu-svr --kernel laplace -o model
  mercer train huge.svm.gz --method logistic --centers 2000 --memory 1GB -o model`,
		Args: requireArguments("DATA"),
		RunE: a.newTrainingAction(&t, func(ctx context.Context, path string) error { return a.trainAndSave(ctx, &t, path) }),
	}
	t.add(cmd)
	t.addDecisions(cmd)
	addMetricFlag(cmd, &t.fit.settings.Threshold.Metric, metric.Metric.ScoresClasses, " for --threshold best (default: f1 if a class is rare, else accuracy)")
	return cmd
}

// trainAndSave fits a model to a file, saves it, and prints its summary.
func (a *app) trainAndSave(ctx context.Context, t *trainFlags, path string) error {
	start := time.Now()
	d, err := a.loadTraining(ctx, t, path)
	if err != nil {
		return err
	}
	if d.stream != nil {
		defer d.stream.Close()
	} else if d.targets.Names != nil {
		return a.trainMulti(ctx, t, d, time.Since(start))
	}
	loaded := time.Now()
	m, err := a.fit(ctx, &t.fit, d)
	if err != nil {
		return err
	}
	fit, load := time.Since(loaded).Seconds(), loaded.Sub(start).Seconds()
	if err := a.saveAndRemoveCheckpoint(ctx, t, m); err != nil {
		return err
	}
	if t.json {
		return a.printJSON(trainReport{newModelReport(m), load, fit, mercer.InstructionSet()})
	}
	summary := describe(m)
	summary.addf("time", "%.3f s to read, %.3f s to fit (%s)", load, fit, mercer.InstructionSet())
	summary.addf("saved as", "%s", t.output)
	return summary.print(a.stdout)
}
