package mercer

import "github.com/mercer-ml/mercer/internal/modelspec"

// The types below are defined in an internal package that training, prediction and the model file share. Run
// "go doc -all ./internal/modelspec" in the module for the documentation of each field.

// Definition is everything that a model consists of:
//
//   - Method and Kernel, with their defaults filled in.
//   - Preparation, which turns the rows of a table into samples, and Scaling, which is applied to a sample before the
//     kernel. Either may be nil. Input is the shape that new samples are checked against.
//   - Classes, with an entry for each class of a classifier, in sorted order.
//   - Vectors, the scaled support vectors, and Rows, the training row of each from 0, or nil if those are unknown.
//   - Functions, which give the scores. A support vector classifier has one for each of [Model.Pairs], which is positive
//     for the later class. So has a logistic model of two classes; with more, it has one for each class. A regression or
//     a one-class model has one.
//   - Calibration, if a support vector machine was fitted with [Settings.Probability].
//   - Intervals, if a regression was tuned or fitted with [Settings.Probability].
//   - Threshold, if it replaces the default decision rule.
//   - PositiveClass, if [Model.PositiveClass] is not that of the threshold, or else outliers or the later class.
//   - FeatureWeights and TargetTransform, if the fit learned them.
//   - Summary, and Search if the model comes from package tune.
type Definition[S any] = modelspec.Definition[S]

// Function is f(x) = Σᵢ Coef[i]·k(vector Vectors[i], x) + Bias. In a classifier, Coef[i] is yᵢ·αᵢ.
type Function = modelspec.Function

// Input describes the length of a model's numeric samples. A dense sample with fewer than Features is an error, and so
// is a longer one if Fixed is set. The zero value accepts any length.
type Input = modelspec.Input

// Summary describes the fit that made a model: its Rows, Objective, Gap, Tolerance, Space, Centers and KernelValues,
// whether it Converged or else the Obstacle, whether the kernel was Indefinite, and each of its Problems.
type Summary = modelspec.Summary

// ProblemSummary describes one optimization, such as that of a pair of classes: its Objective, its Iterations and the
// parameter that Nu Implied, which is C in a [NuSVC] and Epsilon in a [NuSVR].
type ProblemSummary = modelspec.ProblemSummary

// Calibration turns a support vector machine's scores into probabilities. A classifier has Sigmoids, one for each
// function. A regression has the LaplaceScale of its errors, and a one-class model has ten quantiles as Marks.
type Calibration = modelspec.Calibration

// Sigmoid gives the later class of a pair the probability 1/(1 + exp(−(Slope·score + Offset))).
type Sigmoid = modelspec.Sigmoid

// FeatureWeight gives the Share of a Feature in the distances of a learned kernel. A model's shares sum to 1.
type FeatureWeight = modelspec.FeatureWeight

// TargetTransform reduces the skew of a regression's target. The function is fitted to (y + Shift)^Power, or to
// ln(y + Shift) if Power is 0.
type TargetTransform = modelspec.TargetTransform

// Search records how package tune chose a model's parameters: the Metric, the Folds, the Trials, the index of the Best
// (or −1), whether it TimedOut, and the Baseline score of a constant. Its method Winner returns the best trial.
type Search = modelspec.Search

// Candidate is one comparison of a kind of model in an automatic search.
type Candidate = modelspec.Candidate

// Trial is the cross-validation of one [Point]: its Score and the Scores of its folds, or else its error as Fault.
type Trial = modelspec.Trial

// Point has the values of C, Nu, Gamma, Degree and Epsilon that a trial used. Those that were not searched are zero.
type Point = modelspec.Point
