package cli

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/metric"
)

// addSearch tells how a model's parameters were chosen. s may be nil, and positiveClass empty.
func (f *summaryLines) addSearch(s *mercer.Search, positiveClass string) {
	if s == nil {
		return
	}
	trials := count(len(s.Trials), "trial")
	if failed := len(listFailedTrials(s)); failed > 0 {
		trials += fmt.Sprintf(" (%d failed)", failed)
	}
	if s.TimedOut {
		trials += ", until the time ran out"
	}
	best, found := s.Winner()
	if point := best.String(); point != "" {
		trials += "; the best has " + point
	}
	if len(s.Candidates) > 1 {
		trials = count(len(s.Candidates), "candidate") + ", and for the chosen one " + trials
	}
	f.addf("search", "%s", trials)
	if !found {
		return
	}
	text := fmt.Sprintf("%.6g by cross-validation", *best.Score)
	if s.Folds == 1 {
		text = fmt.Sprintf("%.6g on held-out rows", *best.Score)
	}
	if m := new(metric.Metric); m.UnmarshalText([]byte(s.Metric)) == nil {
		text += describePositiveClass(*m, positiveClass)
	}
	if s.TimeOrdered {
		text += ", in time order"
	}
	if s.ClippedTargets > 0 {
		text += ", with " + count(s.ClippedTargets, "outlier") + " of the target clipped"
	}
	if s.ClassWeighted {
		text += ", with the class weights"
	}
	if len(best.Scores) > 1 {
		text += fmt.Sprintf(" (standard deviation %.2g over %s)", stat.PopStdDev(best.Scores, nil), count(len(best.Scores), "fold"))
	}
	f.addf(escapeControlCodes(s.Metric), "%s", text)
	if s.Baseline != nil {
		f.addf("baseline", "%.6g for the best constant prediction", *s.Baseline)
	}
}

func listFailedTrials(s *mercer.Search) (failed []mercer.Trial) {
	for _, t := range s.Trials {
		if t.Score == nil {
			failed = append(failed, t)
		}
	}
	return failed
}

// writeTrials leaves empty the cells that a trial has no value for.
func writeTrials(out *csvWriter, s *mercer.Search) error {
	if s == nil {
		return errors.New("the model has no trials, since it doesn't come from 'mercer tune'")
	}
	err := out.text(s.Parameters()...).text(s.Metric, "fault").end()
	for i := 0; i < len(s.Trials) && err == nil; i++ {
		t := s.Trials[i]
		for _, value := range t.Values() {
			out.numbers(value)
		}
		if t.Score != nil {
			out.numbers(*t.Score)
		} else {
			out.text("")
		}
		err = out.text(t.Fault).end()
	}
	return err
}
