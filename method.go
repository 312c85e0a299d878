package mercer

import (
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/smooth"
	"github.com/mercer-ml/mercer/internal/train/svm"
)

// Method is a way to fit a model: one of this package's structs, such as [SVC]. A zero field stands for its default.
// Its method Name returns its name on the command line and in model files, and Task what it predicts.
type Method = modelspec.Method

// Each method is a struct below, whose fields are some of the hyperparameters in package modelspec, and one registration.
func init() {
	train.Register(modelspec.MethodDescriptor{Method: SVC{}, Probabilities: modelspec.Calibrated, SupportsCenters: true, IsDefault: true}, svm.FitSVC)
	train.Register(modelspec.MethodDescriptor{Method: NuSVC{}, Probabilities: modelspec.Calibrated, DefaultNu: 0.5}, svm.FitNuSVC)
	train.Register(modelspec.MethodDescriptor{Method: SVR{}, Probabilities: modelspec.Calibrated, SupportsCenters: true, UsesTargetUnit: true, IsDefault: true}, svm.FitSVR)
	train.Register(modelspec.MethodDescriptor{Method: NuSVR{}, Probabilities: modelspec.Calibrated, UsesTargetUnit: true, DefaultNu: 0.5}, svm.FitNuSVR)
	train.Register(modelspec.MethodDescriptor{Method: OneClass{}, Probabilities: modelspec.Calibrated, DefaultNu: 0.05}, svm.FitOneClass)
	train.Register(modelspec.MethodDescriptor{Method: Logistic{}, Probabilities: modelspec.LogOdds, SmoothLoss: true, SupportsCenters: true}, smooth.FitLogistic)
	train.Register(modelspec.MethodDescriptor{Method: Ridge{}, Probabilities: modelspec.NoProbabilities, SmoothLoss: true, SupportsCenters: true}, smooth.FitRidge)
	train.RegisterJoint(Logistic{}, smooth.FitLogisticTargets)
	train.RegisterJoint(Ridge{}, smooth.FitRidgeTargets)
}

// Task is the kind of value that a model predicts.
type Task = modelspec.Task

const (
	// Classification predicts one of the target's classes.
	Classification = modelspec.Classification
	// Regression predicts a number.
	Regression = modelspec.Regression
	// Novelty predicts 1 for a sample like the training ones, and −1 for an outlier. It ignores the target.
	Novelty = modelspec.Novelty
)

// ClassWeights multiply the weight of each row by a factor for its class. Balanced gives every class the same total
// weight. ByLabel maps some labels to positive factors; the other classes have 1.
type ClassWeights = modelspec.ClassWeights

// MethodFor returns [SVC] if y looks like classes, and [SVR] if it looks like a quantity. Text is classes. Numbers are
// if there are only two; if they are whole, and at most 20 that repeat; if there are at most 5, which repeat; or if
// they are whole and each occurs at least three times, with few of the numbers between them missing.
func MethodFor(y data.Target) Method { return modelspec.ResolveMethod(nil, y) }

// SVC is the support vector classifier. It minimizes ½‖w‖² + C·Σ max(0, 1 − yᵢ·f(xᵢ)) for each pair of classes, and the
// pairs vote.
type SVC struct {
	// C is by default 1, over the mean row weight if that is below 1.
	C float64 `json:"c,omitzero"`
	// Lambda states the objective as (1/n)·Σ loss + Lambda·‖w‖², which is C = 1/(2·Lambda·n). Give it or C.
	Lambda float64 `json:"lambda,omitzero"`
	// NoBias leaves the constant term out of f.
	NoBias       bool         `json:"no_bias,omitzero"`
	ClassWeights ClassWeights `json:"class_weights,omitzero"`
}

// Name returns "svc".
func (SVC) Name() string { return "svc" }

// Task returns Classification.
func (SVC) Task() Task { return Classification }

// NuSVC is the support vector classifier that takes, in place of C, the share of rows that lie on or inside the margin.
type NuSVC struct {
	// Nu is at least the share of margin errors and at most the share of support vectors. It is 0.5 by default.
	Nu float64 `json:"nu,omitzero"`
}

// Name returns "nu-svc".
func (NuSVC) Name() string { return "nu-svc" }

// Task returns Classification.
func (NuSVC) Task() Task { return Classification }

// SVR is support vector regression. It minimizes ½‖w‖² + C·Σ max(0, |yᵢ − f(xᵢ)| − Epsilon).
//
// Its defaults are in the target's unit, which is its standard deviation with any outliers clipped.
type SVR struct {
	// C is by default two units, over the mean row weight if that is below 1.
	C float64 `json:"c,omitzero"`
	// Lambda states the objective as (1/n)·Σ loss + Lambda·‖w‖², which is C = 1/(2·Lambda·n). Give it or C.
	Lambda float64 `json:"lambda,omitzero"`
	// Epsilon is the error that costs nothing, such as new(0.5). It is a tenth of a unit by default.
	Epsilon *float64 `json:"epsilon,omitzero"`
	// NoBias leaves the constant term out of f.
	NoBias bool `json:"no_bias,omitzero"`
}

// Name returns "svr".
func (SVR) Name() string { return "svr" }

// Task returns Regression.
func (SVR) Task() Task { return Regression }

// NuSVR is support vector regression that takes, in place of Epsilon, the share of rows that lie outside the tube.
type NuSVR struct {
	// C has the default of [SVR].
	C float64 `json:"c,omitzero"`
	// Nu is at least the share of rows outside the tube and at most that of support vectors. It is 0.5 by default.
	Nu float64 `json:"nu,omitzero"`
}

// Name returns "nu-svr".
func (NuSVR) Name() string { return "nu-svr" }

// Task returns Regression.
func (NuSVR) Task() Task { return Regression }

// OneClass learns the region that its samples come from (Schölkopf et al., 2001).
type OneClass struct {
	// Nu is at least the share of training rows that are outliers and at most that of support vectors. It is 0.05 by
	// default.
	Nu float64 `json:"nu,omitzero"`
}

// Name returns "one-class".
func (OneClass) Name() string { return "one-class" }

// Task returns Novelty.
func (OneClass) Task() Task { return Novelty }

// Logistic is kernel logistic regression. It minimizes ½‖w‖² − C·Σ log P(yᵢ | xᵢ), as scikit-learn's LogisticRegression
// does. With two classes, f(x) is the log-odds of the later one. With more, each has a function, and P is their softmax.
// The model always has [Model.Probabilities], and its vectors are as in [Ridge].
type Logistic struct {
	// C is by default 1, over the mean row weight if that is below 1.
	C float64 `json:"c,omitzero"`
	// Lambda states the objective as (1/n)·Σ loss + Lambda·‖w‖², which is C = 1/(2·Lambda·n). Give it or C.
	Lambda float64 `json:"lambda,omitzero"`
	// NoBias leaves the constant term out of f.
	NoBias       bool         `json:"no_bias,omitzero"`
	ClassWeights ClassWeights `json:"class_weights,omitzero"`
}

// Name returns "logistic".
func (Logistic) Name() string { return "logistic" }

// Task returns Classification.
func (Logistic) Task() Task { return Classification }

// Ridge is kernel ridge regression. It minimizes ½‖w‖² + C·Σ (yᵢ − f(xᵢ))². With NoBias it is scikit-learn's KernelRidge,
// whose alpha is 1/(2·C). Every training row is one of the model's vectors, unless the kernel is linear and the features
// are so large that a sum over rows would lose w to rounding. Its vectors are then the features' unit vectors.
type Ridge struct {
	// C is by default 1, over the mean row weight if that is below 1. It has no unit: scaling the target only scales f.
	C float64 `json:"c,omitzero"`
	// Lambda states the objective as (1/n)·Σ loss + Lambda·‖w‖², which is C = 1/(2·Lambda·n). Give it or C.
	Lambda float64 `json:"lambda,omitzero"`
	// NoBias leaves the constant term out of f.
	NoBias bool `json:"no_bias,omitzero"`
}

// Name returns "ridge".
func (Ridge) Name() string { return "ridge" }

// Task returns Regression.
func (Ridge) Task() Task { return Regression }
