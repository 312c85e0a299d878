// Package modelspec defines what a model consists of, and describes each method. Training produces a [Definition],
// package inference evaluates it, and package modelfile stores it. Package mercer exports these types by alias.
package modelspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// Definition is everything that a model consists of.
type Definition[S any] struct {
	// Method and Kernel have their defaults filled in.
	Method Method
	Kernel kernel.Kernel[S]
	// Preparation turns the rows of a table into samples. It is nil unless the model was fitted to a table.
	Preparation *table.Preparation
	// Input is the shape of the training samples, which new ones are checked against.
	Input Input
	// Scaling is applied to a sample before the kernel sees it. It may be nil.
	Scaling *data.Scaling
	// FeatureWeights is nil unless the fit learned weights. They describe Scaling, and don't affect predictions.
	FeatureWeights []FeatureWeight
	// TargetTransform is nil unless a regression was fitted to a transformed target.
	TargetTransform *TargetTransform
	// Classes has an entry for each class of a classifier, in sorted order.
	Classes data.Target
	// Vectors are the support vectors, scaled. Rows has the training row of each, from 0, unless that is unknown.
	Vectors data.Samples[S]
	Rows    []int
	// Functions give the scores. A support vector classifier has one for each pair of classes, which is positive for
	// the later class. So has a logistic model of two classes; with more, it has one for each class. A regression or a
	// one-class model has one, and kernel PCA one for each component.
	Functions []Function
	// Calibration is nil unless the model is a support vector machine that was fitted with probabilities.
	Calibration *Calibration
	// Intervals is nil unless the model is a regression that was tuned, or fitted with probabilities.
	Intervals *Intervals
	// Threshold is nil unless it replaces the default decision rule.
	Threshold *Threshold
	// PositiveClass is the label of the class of two that F1 and average precision score. If it is empty, that is the class
	// of Threshold, or else outliers or the later class. It changes no prediction.
	PositiveClass string
	Summary       Summary
	// Search is nil unless the model comes from package tune.
	Search *Search
}

// Function is f(x) = Σᵢ Coef[i]·k(vector Vectors[i], x) + Bias. In a classifier, Coef[i] is yᵢ·αᵢ.
type Function struct {
	Vectors []int
	Coef    []float64
	Bias    float64
}

// Check returns an error unless d is a consistent model. It dereferences d.Method.
func Check[S any](d *Definition[S]) error {
	if d.Method = Dereference(d.Method); d.Method == nil || d.Vectors == nil {
		return errors.New("a model needs a method and vectors")
	} else if err := CheckMethod(d.Method); err != nil {
		return err
	}
	if err := cmp.Or(kernel.Validate(d.Kernel), checkClasses(d), checkFunctions(d), d.Search.check(), checkLearned(d), checkProjection(d), CheckThreshold(d), d.Intervals.check(d.Method.Task()),
		number.CheckNonNegative("the number of features", float64(d.Input.Features)), d.Calibration.check(d.Method.Task(), len(d.Functions))); err != nil {
		return err
	}
	if err := checkPositiveClass(d); err != nil {
		return err
	}
	if err := samples.CheckEach(d.Vectors, nil, func(s S) error { return kernel.CheckTrainingSample(d.Kernel, s) }); err != nil {
		return fmt.Errorf("support vectors: %w", err)
	}
	if _, numeric := any(d.Vectors).(data.Samples[data.Vector]); !numeric && (d.Scaling != nil || d.Preparation != nil) {
		return errors.New("only numeric samples can be scaled or prepared")
	}
	if err := d.Scaling.Check(); err != nil || d.Preparation == nil {
		return err
	}
	return d.Preparation.Check()
}

func checkClasses[S any](d *Definition[S]) error {
	classes := d.Classes.Len()
	if classifies := d.Method.Task() == Classification; classifies != (classes > 0) || classes > MaxClasses {
		return fmt.Errorf("a model of method %s can't have %d classes", d.Method.Name(), classes)
	}
	if !slices.IsSorted(d.Classes.Values) || len(slices.Compact(slices.Clone(d.Classes.Values))) != classes {
		return errors.New("the classes must be sorted and distinct")
	}
	return samples.CheckRows(classes, d.Classes, nil)
}

func checkFunctions[S any](d *Definition[S]) error {
	expected := 1
	if classes := d.Classes.Len(); classes > 0 {
		expected = classes * (classes - 1) / 2
	}
	if IsMultinomial(d) {
		expected = d.Classes.Len()
	} else if d.Method.Task() == Projection {
		expected = len(d.Summary.Eigenvalues)
	}
	if HasLogOdds(d.Method) && d.Calibration != nil {
		return errors.New("a logistic model takes no calibration")
	}
	if len(d.Functions) != expected {
		return fmt.Errorf("the model has %d functions, but needs %d", len(d.Functions), expected)
	}
	if d.Vectors.Len() > samples.MaxRows || d.Rows != nil && len(d.Rows) != d.Vectors.Len() {
		return fmt.Errorf("the model has %d support vectors, and row numbers for %d", d.Vectors.Len(), len(d.Rows))
	}
	for i, f := range d.Functions {
		if len(f.Vectors) != len(f.Coef) || slices.ContainsFunc(f.Vectors, func(v int) bool { return v < 0 || v >= d.Vectors.Len() }) {
			return fmt.Errorf("function %d refers to support vectors that the model doesn't have", i+1)
		}
		if !number.IsFinite(f.Bias) || slices.ContainsFunc(f.Coef, func(c float64) bool { return !number.IsFinite(c) }) {
			return fmt.Errorf("function %d has a coefficient that is not finite", i+1)
		}
	}
	return nil
}

// HasLogOdds reports whether a method's scores are log-odds, so that it needs no calibration.
func HasLogOdds(method Method) bool { return Describe(method).Probabilities == LogOdds }

// IsMultinomial reports whether each class has its own function. Otherwise each pair of classes has one.
func IsMultinomial[S any](d *Definition[S]) bool { return d.Classes.Len() > 2 && HasLogOdds(d.Method) }
