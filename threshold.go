package mercer

import (
	"fmt"

	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/inference"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver"
)

// Threshold replaces the decision rule of a two-class or one-class model, and changes no score or probability:
//
//   - Class is the index of the positive class: 0 for the earlier class or outliers, 1 for the later class or inliers.
//   - Value is the minimum probability of the positive class, if the model is a classifier with probabilities. Otherwise
//     it is the minimum score of class 1, or the maximum score of class 0.
//   - Goal, Recall and Precision describe a value that was selected on out-of-fold scores.
type Threshold = modelspec.Threshold

// ThresholdGoal says how a fit sets its model's [Threshold]. Set one of the first four fields:
//
//   - Value is a fixed threshold.
//   - Best maximizes Metric. By default that is the F1 of the positive class if one class has 60% of the weight, and
//     otherwise accuracy.
//   - Recall selects the strictest threshold that reaches this recall.
//   - Precision selects the threshold with the highest recall that reaches this precision. It is an error if none does.
//
// Positive is the label of [Model.PositiveClass], and may be set without a threshold. By default that is −1 in a one-class
// model. Otherwise it is the later class, unless the labels are words, such as "fraud" and "ok" but not "no" and "yes",
// and the earlier class has at most 40% of the weight.
type ThresholdGoal = modelspec.ThresholdGoal

// ParseThreshold reads a goal as the command does: a number, "best", "recall=R" or "precision=P".
func ParseThreshold(text string) (ThresholdGoal, error) { return modelspec.ParseThreshold(text) }

// PositiveClass returns the label of the class that F1 and average precision score, and that a threshold detects by
// default. It is empty unless the model has two classes, or is one-class. [ThresholdGoal] says how a fit selects it.
func (m *Model[S]) PositiveClass() string {
	d := &m.predictor.Definition
	if classes := modelspec.ListOutcomes(d); classes.Len() == 2 {
		return classes.Label(modelspec.GetPositiveClass(d))
	}
	return ""
}

// WithPositiveClass returns a model with the same predictions, whose [Model.PositiveClass] has the given label.
// For a one-class model, label is "outlier" or "inlier".
func (m *Model[S]) WithPositiveClass(label string) (*Model[S], error) {
	d := m.Definition()
	class, err := modelspec.FindPositiveClass(d.Method.Task(), modelspec.ListOutcomes(&d), label)
	if err != nil {
		return nil, err
	}
	modelspec.SetPositiveClass(&d, class)
	return &Model[S]{inference.NewPredictor(d), m.threads}, nil
}

// WithThreshold returns the same model with another [Threshold] value. positive is the label of its positive class, or
// empty for [Model.PositiveClass].
func (m *Model[S]) WithThreshold(value float64, positive string) (_ *Model[S], err error) {
	d := m.Definition()
	classes, class := modelspec.ListOutcomes(&d), modelspec.GetPositiveClass(&d)
	if err := modelspec.CheckThresholdClasses(d.Method.Task(), classes.Len()); err != nil {
		return nil, err
	}
	if positive != "" {
		if class, err = modelspec.FindPositiveClass(d.Method.Task(), classes, positive); err != nil {
			return nil, err
		}
	}
	d.Threshold, d.PositiveClass = &Threshold{Class: class, Value: value}, ""
	if err := modelspec.CheckThreshold(&d); err != nil {
		return nil, err
	}
	return &Model[S]{inference.NewPredictor(d), m.threads}, nil
}

// ComputeProbabilities returns the row of [Model.Probabilities] that follows from one sample's [Model.Scores].
func (m *Model[S]) ComputeProbabilities(scores []float64) ([]float64, error) {
	if functionCount := len(m.predictor.Definition.Functions); !m.HasProbabilities() || len(scores) != functionCount {
		return nil, fmt.Errorf("probabilities need a model that has them, and its %d scores", functionCount)
	} else if !number.AllFinite(scores) {
		return nil, solver.ErrOverflow
	}
	probabilities := make([]float64, m.predictor.OutcomeCount())
	m.predictor.FillProbabilities(probabilities, scores)
	return probabilities, nil
}
