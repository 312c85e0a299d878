package modelspec

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Search records how package tune chose a model's parameters.
type Search struct {
	// Metric names the score, as package metric does.
	Metric string `json:"metric"`
	// ClassWeighted reports that the metric weighted each row by the method's class weights.
	ClassWeighted bool `json:"class_weighted,omitzero"`
	// ClippedTargets counts the isolated outliers of a regression's target, which the scores and the fit saw clipped.
	ClippedTargets int `json:"clipped_targets,omitzero"`
	// Baseline is the score of the best constant prediction on the held-out rows, or nil if that is unknown.
	Baseline *float64 `json:"baseline,omitzero"`
	Folds    int      `json:"folds"`
	// TimeOrdered reports that each fold was scored on rows later than all that it trained on.
	TimeOrdered bool `json:"time_ordered,omitzero"`
	// Candidates lists the kinds of model that an automatic search compared. Trials are those of the one that it chose.
	Candidates []Candidate `json:"candidates,omitzero"`
	// Trials are in the order in which they were planned.
	Trials []Trial `json:"trials"`
	// Best is the index of the best trial, or -1 if the timeout expired before any had finished.
	Best int `json:"best"`
	// TimedOut reports that the search was cut short.
	TimedOut bool `json:"timed_out,omitzero"`
}

// Candidate is one comparison of a kind of model in an automatic search.
type Candidate struct {
	Description string `json:"description"`
	// Rows is the number of rows that each of its fits had. Rounds differ in their rows and folds.
	Rows  int `json:"rows"`
	Round int `json:"round"`
	// Metric names the score, which is that of the candidate's best trial, or nil if it has none.
	Metric string   `json:"metric"`
	Score  *float64 `json:"score"`
	Chosen bool     `json:"chosen,omitzero"`
}

// Point has a value for each parameter that is searched. The others are zero.
type Point struct {
	C  float64 `json:"c,omitzero"`
	Nu float64 `json:"nu,omitzero"`
	// Gamma is that of the first part of the kernel that left it open. See [kernel.Gammas].
	Gamma   float64  `json:"gamma,omitzero"`
	Degree  int      `json:"degree,omitzero"`
	Epsilon *float64 `json:"epsilon,omitzero"`
}

// Values yields the name and the value of each parameter that is searched.
func (p Point) Values() iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		names := []string{"C", "nu", "gamma", "degree"}
		for i, value := range []float64{p.C, p.Nu, p.Gamma, float64(p.Degree)} {
			if value != 0 && !yield(names[i], value) {
				return
			}
		}
		if p.Epsilon != nil {
			yield("epsilon", *p.Epsilon)
		}
	}
}

// String lists the values, as in "C=8, gamma=0.5".
func (p Point) String() string {
	var list []string
	for name, value := range p.Values() {
		list = append(list, fmt.Sprintf("%s=%.6g", name, value))
	}
	return strings.Join(list, ", ")
}

func (p Point) names() (names []string) {
	for name := range p.Values() {
		names = append(names, name)
	}
	return names
}

// Trial is the cross-validation of one point.
type Trial struct {
	Point
	// Score is that of the pooled held-out predictions, or for AUC usually the mean of Scores, which has one for each
	// fold on whose rows alone the metric is defined. Both are nil if there is a Fault.
	Score  *float64  `json:"score"`
	Scores []float64 `json:"fold_scores,omitzero"`
	// Fault is the error of a failed trial, such as a fit that is infeasible or did not converge.
	Fault string `json:"fault,omitzero"`
}

// Winner returns the trial that the model's parameters came from, if there is one. s may be nil.
func (s *Search) Winner() (Trial, bool) {
	if s == nil || s.Best < 0 {
		return Trial{}, false
	}
	return s.Trials[s.Best], true
}

// Parameters names those that were searched, in the order of [Point.Values].
func (s *Search) Parameters() []string {
	if len(s.Trials) == 0 {
		return nil
	}
	return s.Trials[0].names()
}

func (s *Search) check() error {
	if s == nil {
		return nil
	}
	if s.Best < -1 || s.Best >= len(s.Trials) || s.Best >= 0 && s.Trials[s.Best].Score == nil {
		return errors.New("the search's best trial is not one that has a score")
	}
	if s.Baseline != nil && !number.IsFinite(*s.Baseline) {
		return fmt.Errorf("the search's baseline score is %v, but must be finite", *s.Baseline)
	}
	for i, t := range s.Trials {
		valid := slices.Equal(t.names(), s.Parameters()) && (t.Score == nil || number.IsFinite(*t.Score)) && number.AllFinite(t.Scores)
		for _, value := range t.Values() {
			valid = valid && number.IsFinite(value)
		}
		if !valid {
			return fmt.Errorf("trial %d of the search has other parameters than the first, or a number that is not finite", i+1)
		}
	}
	return nil
}
