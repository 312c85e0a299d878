package modelspec

import (
	"fmt"
	"strconv"

	"github.com/mercer-ml/mercer/data"
)

// GetPositiveClass returns the index in [ListOutcomes] of the class that F1 and average precision score, and that a new
// threshold detects. It is 1 for a model without two outcomes.
func GetPositiveClass[S any](d *Definition[S]) int {
	switch {
	case d.PositiveClass != "":
		return FindClass(ListOutcomes(d), d.PositiveClass)
	case d.Threshold != nil:
		return d.Threshold.Class
	case d.Method.Task() == Novelty:
		return 0
	}
	return 1
}

// SetPositiveClass makes [GetPositiveClass] return class. It stores the label only if that is necessary.
func SetPositiveClass[S any](d *Definition[S], class int) {
	if d.PositiveClass = ""; GetPositiveClass(d) != class {
		d.PositiveClass = ListOutcomes(d).Label(class)
	}
}

// FindClass returns the index in classes of a label that a user wrote, or −1. Numeric classes match by value.
func FindClass(classes data.Target, label string) int {
	value, err := strconv.ParseFloat(label, 64)
	for i := range classes.Len() {
		if label == classes.Label(i) || classes.Names == nil && err == nil && value == classes.Values[i] {
			return i
		}
	}
	return -1
}

// FindWeightedClass is [FindClass] for a key of [ClassWeights.ByLabel]. It returns an error if no class has that label.
func FindWeightedClass(classes data.Target, label string) (int, error) {
	if class := FindClass(classes, label); class >= 0 {
		return class, nil
	}
	return 0, fmt.Errorf("there is a weight for class %s, but no row of that class", label)
}

// FindPositiveClass is [FindClass] for the outcomes of a model of the task. It returns an error unless there are two, and
// the label is one of them. Those of a one-class model are "outlier" (or −1) and "inlier".
func FindPositiveClass(task Task, outcomes data.Target, label string) (int, error) {
	switch {
	case task != Novelty:
		return findOutcome(task, outcomes, label)
	case label == "outlier" || FindClass(outcomes, label) == 0:
		return 0, nil
	case label == "inlier":
		return 1, nil
	}
	return 0, fmt.Errorf(`the positive class is %q, but that of a one-class model must be "outlier" or "inlier", since a file's 1 can mark either`, label)
}

func findOutcome(task Task, outcomes data.Target, label string) (int, error) {
	if err := checkTwoClasses("a positive class", task, outcomes.Len()); err != nil {
		return 0, err
	} else if class := FindClass(outcomes, label); class >= 0 {
		return class, nil
	}
	return 0, fmt.Errorf("the positive class is %q, but the classes are %q and %q", label, outcomes.Label(0), outcomes.Label(1))
}

func checkPositiveClass[S any](d *Definition[S]) (err error) {
	if d.PositiveClass != "" {
		_, err = findOutcome(d.Method.Task(), ListOutcomes(d), d.PositiveClass)
	}
	return err
}

// checkTwoClasses returns an error about subject unless a model of the task, with that many outcomes, has two classes.
func checkTwoClasses(subject string, task Task, outcomeCount int) error {
	switch {
	case task == Regression:
		return fmt.Errorf("%s needs two classes, but this is a regression", subject)
	case task == Projection:
		return fmt.Errorf("%s needs two classes, but this is kernel PCA", subject)
	case outcomeCount != 2:
		return fmt.Errorf("%s needs two classes, but there are %d", subject, outcomeCount)
	}
	return nil
}
