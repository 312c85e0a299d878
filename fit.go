// Package mercer fits kernel machines.
//
// A fit takes a [Method], a kernel from package kernel, and samples and a target from package data. It returns a
// [Model], which is immutable and safe for concurrent use. The same data, method, kernel and settings give the same
// model on any number of threads.
package mercer

import (
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/svm"
	"github.com/mercer-ml/mercer/kernel"
)

// Settings are the choices that every method has. The zero value suits raw data.
type Settings struct {
	// Scale says how numeric features are brought to a common scale. A kernel's parameters refer to the scaled
	// features. The model keeps the scaling, and applies it to whatever it predicts.
	Scale data.Scale
	// Scaling, if not nil, is applied in place of one that Scale would learn.
	Scaling *data.Scaling `json:",omitzero"`
	// LearnWeights multiplies each scaled feature by a weight that is learned from the rows and their target, so that
	// irrelevant features stop counting. It needs a kernel of distances, and a method other than [OneClass].
	LearnWeights bool `json:",omitzero"`
	// Weights has one for each row, or is nil. Weight 2 is the same as repeating a row, and 0 as dropping it.
	Weights []float64
	// Tolerance is the largest violation of the optimality conditions that counts as converged, as in LIBSVM. The
	// default is 0.001 (of the target's order of magnitude, in a regression), and 0.00001 of that for [Ridge].
	Tolerance float64
	// MaxIterations, if positive, stops each optimization of an exact support vector machine after so many SMO steps. The
	// fit then returns [ErrNotConverged].
	MaxIterations int `json:",omitzero"`
	// Probability calibrates a support vector machine's scores, so that the model has [Model.Probabilities]. That takes
	// five more fits, each on four fifths of the rows. The probabilities follow Weights, but not class weights. In any
	// regression, it calibrates [Model.Intervals] instead, by up to five more fits.
	Probability bool
	// Threshold sets the decision threshold of a two-class or one-class model. Unless it is a fixed value, that takes five
	// more fits, each on four fifths of the rows, and a nil method is [Logistic] if one class has 60% of the weight and the
	// kernel is known to be positive definite.
	Threshold ThresholdGoal `json:",omitzero"`
	// Times has the time of each row, in any unit, or is nil. Every cross-validation is then in time order, including those
	// of Probability and Threshold: a fold is scored by a fit to rows that are strictly earlier than all of its own.
	Times []float64 `json:",omitzero"`
	// Space says whether the fit works on kernel values or on explicit features. By default the quicker is chosen.
	Space Space
	// Centers, if set, makes each function a sum over at most so many of the rows, which the fit chooses (the Nyström
	// method). Its time is then linear in the rows. It suits [Logistic] and [Ridge], and [SVC] and [SVR], whose losses
	// it squares. Tolerance then bounds the root mean square error of the scores, through the duality gap, and its default
	// is ten times as large.
	Centers int
	// Seed decides whatever is random.
	Seed uint64
	// Threads limits the threads. The default is GOMAXPROCS.
	Threads int `json:"-"`
	// Memory limits, in bytes, what the fit takes beyond the samples that it is given. A fit that can't stay inside
	// is refused. By default it takes what it needs, and more where that saves time: up to a quarter of what the process may
	// have, and at most 2 GiB.
	Memory int64
	// Progress, if set, is called often, and by one goroutine at a time.
	Progress func(Progress) `json:"-"`
	// Checkpoint, if set, names a file in which the fit keeps its state, about every second. If the file is there, the fit
	// resumes from it, and reaches the same optimum to within the tolerance. A file from other data, from other settings
	// than Threads and Memory, or from another version is refused. Delete the file once the model is safe.
	Checkpoint string `json:"-"`
}

// Progress is how far a fit has come:
//
//   - Fraction is a rough estimate from 0 to 1, which never falls.
//   - Gap is the latest optimality gap, which the fit is reducing to the tolerance.
//   - Long is set in one report, before an exact fit that is likely to take five minutes or more. It is a rough estimate
//     of that time, which [Settings.Centers] would cut.
type Progress = progress.Report

// Space is where a fit does its arithmetic. It changes the time and the memory, not the optimum.
type Space = modelspec.Space

const (
	// SpaceAuto is whichever of the others a cost model finds quicker.
	SpaceAuto = modelspec.SpaceAuto
	// SpaceKernel works on kernel values. A pass over n rows of d features costs O(n²·d).
	SpaceKernel = modelspec.SpaceKernel
	// SpaceLifted works on the explicit features of feature.Exact, which the kernel must have. At degree p a pass costs O(n·dᵖ).
	SpaceLifted = modelspec.SpaceLifted
)

const (
	// MaxClasses is the maximum number of classes of a target.
	MaxClasses = modelspec.MaxClasses
	// MaxRows is the maximum number of rows of one exact fit.
	MaxRows = samples.MaxRows
	// MaxCenters is the maximum of [Settings.Centers]. That many take 14 GB.
	MaxCenters = dataset.MaxCenters
)

// RowError is an error in one row of the samples, the target or the weights.
type RowError = data.RowError

// ErrNotConverged is wrapped by the error of a fit that stopped short of the tolerance. Such a fit also returns the
// model that it had reached.
var ErrNotConverged = modelspec.ErrNotConverged

// ErrNoMargin is wrapped by the error of a [NuSVC] whose Nu is so small that the reduced convex hulls of two classes meet.
var ErrNoMargin = svm.ErrNoMargin

// Fit is [Settings.Fit] with the default settings.
func Fit[S any](ctx context.Context, method Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Model[S], error) {
	return Settings{}.Fit(ctx, method, k, x, y)
}

// Fit fits a method with the kernel k to the samples x and their target y. A nil method stands for [MethodFor](y).
// It stops within a second if the context is cancelled.
func (s Settings) Fit[S any](ctx context.Context, method Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Model[S], error) {
	return wrapDefinition(train.Fit(ctx, exec.EnvFrom(ctx), dataset.Settings(s), method, k, x, y))
}

// InstructionSet names the vector instructions in use: avx512, avx2, neon or purego. The environment variable
// MERCER_SIMD can name a slower one.
func InstructionSet() string { return simd.Active.Name }
