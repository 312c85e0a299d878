package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/kernel"
)

// findTargets sets d.targets if a table has several, or if LIBSVM text has a list of labels.
func (d *dataset) findTargets() (err error) {
	switch {
	case d.table != nil:
		d.targets = d.table.Targets
	case slices.ContainsFunc(d.Y.Names, func(labels string) bool { return strings.Contains(labels, ",") }):
		d.targets, err = data.SplitLabels(d.Y)
	case slices.Contains(d.Y.Names, ""): // It sorts first. Where no row has two labels, it is an omission.
		err = &mercer.RowError{Row: slices.Index(d.Y.Values, 0), Err: errors.New("the row has no label")}
	}
	return d.locateError(err)
}

// listMethods returns the method of each target, or nil where the fit selects it.
func (f *fitFlags) listMethods(targets data.Targets) ([]mercer.Method, error) {
	methods := make([]mercer.Method, len(targets.Columns))
	for i, y := range targets.Columns {
		var err error
		if methods[i], err = f.method(y.Subset(y.KnownRows())); err != nil {
			return nil, fmt.Errorf("target %q: %w", targets.Names[i], err)
		}
		methods[i] = f.omitDefault(methods[i])
	}
	return methods, nil
}

type multiFitter func(mercer.Settings, []mercer.Method, kernel.Numeric) (*multiModel, error)

type multiTrainReport struct {
	multiModelReport
	LoadSeconds    float64 `json:"load_seconds"`
	FitSeconds     float64 `json:"fit_seconds,omitzero"`
	TuneSeconds    float64 `json:"tune_seconds,omitzero"`
	InstructionSet string  `json:"instruction_set"`
}

// trainMulti fits, saves and describes a model of several targets, whose rows took the given time to load.
func (a *app) trainMulti(ctx context.Context, t *trainFlags, d *dataset, load time.Duration) error {
	return a.runMultiFit(ctx, t, d, load, func(s mercer.Settings, methods []mercer.Method, k kernel.Numeric) (*multiModel, error) {
		if d.table != nil {
			return s.FitMultiTable(ctx, methods, k, d.table)
		}
		return s.FitMulti(ctx, methods, k, d.X, d.targets)
	})
}

// tuneMulti is trainMulti with a search for each target.
func (a *app) tuneMulti(ctx context.Context, t *tuneFlags, d *dataset, load time.Duration) error {
	isManual := !t.isAutomatic()
	return a.runMultiFit(ctx, &t.trainFlags, d, load, func(s mercer.Settings, methods []mercer.Method, k kernel.Numeric) (*multiModel, error) {
		switch t.search.Settings = s; {
		case isManual && d.table != nil:
			return t.search.FitMultiTable(ctx, methods, k, d.table)
		case isManual:
			return t.search.FitMulti(ctx, methods, k, d.X, d.targets)
		case d.table != nil:
			return t.search.FitAutoMultiTable(ctx, d.table)
		}
		return t.search.FitAutoMulti(ctx, d.X, d.targets)
	})
}

func (a *app) runMultiFit(ctx context.Context, t *trainFlags, d *dataset, load time.Duration, fit multiFitter) error {
	methods, err := t.fit.listMethods(d.targets)
	if err != nil {
		return err
	}
	k, err := t.fit.kernel()
	if err != nil {
		return err
	}
	start, isSearch, title, action := time.Now(), t.fit.scored, "fitting", "fit"
	if isSearch {
		title, action = "tuning", "search and fit"
	}
	s, done := a.startFit(&t.fit, title)
	m, err := fit(s, methods, k)
	done()
	if err := a.checkFitError(d, err); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	if err := a.save(ctx, m, t.output); err != nil {
		return err
	} else if s.Checkpoint != "" {
		if err := checkpoint.Remove(s.Checkpoint); err != nil {
			return err
		}
	}
	a.warnAboutTargets(m, isSearch)
	if t.json {
		r := multiTrainReport{newMultiModelReport(m), load.Seconds(), seconds, 0, mercer.InstructionSet()}
		if isSearch {
			r.FitSeconds, r.TuneSeconds = 0, seconds
		}
		return a.printJSON(r)
	}
	summary := describeMulti(m)
	summary.addf("time", "%.3f s to read, %.3f s to %s (%s)", load.Seconds(), seconds, action, mercer.InstructionSet())
	summary.addf("saved as", "%s", t.output)
	return printMulti(a.stdout, summary, m)
}

// warnAboutTargets writes one line for each kind of problem, with the targets that have it.
func (a *app) warnAboutTargets(m *multiModel, isSearch bool) {
	type definition = mercer.Definition[data.Vector]
	for _, problem := range []struct {
		text    string
		applies func(definition) bool
	}{
		{"every row has the same class, which the model always predicts", func(d definition) bool { return d.Classes.Len() == 1 }},
		{"a class has one row, so the parameters are the defaults", func(d definition) bool { return isSearch && d.Search == nil && d.Classes.Len() > 1 }},
		{"--timeout ended the search", func(d definition) bool { return d.Search != nil && d.Search.TimedOut }},
		{"some trials failed", func(d definition) bool { return d.Search != nil && listFailedTrials(d.Search) != nil }},
		{"the kernel fails Mercer's test, so this may not be the best model", func(d definition) bool { return d.Summary.Indefinite }},
	} {
		var names []string
		for i, name := range m.Names() {
			if problem.applies(m.Target(i).Definition()) {
				names = append(names, name)
			}
		}
		if names != nil {
			a.notef("mercer: warning: for %s (%s), %s", count(len(names), "target"), abbreviateList(names), problem.text)
		}
	}
}
