package mercer_test

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// These are numbers that have made other kernel-machine libraries hang, stall or lose their digits.

// penalised sets C, if the method has one.
func (c problem) penalised(penalty float64) problem {
	method := reflect.New(reflect.TypeOf(c.method)).Elem()
	method.Set(reflect.ValueOf(c.method))
	if field := method.FieldByName("C"); field.IsValid() {
		field.SetFloat(penalty)
	}
	c.method = method.Interface().(mercer.Method)
	return c
}

// wantOptimalOrCause accepts a refusal whose message has one of the causes.
func (c problem) wantOptimalOrCause(t *testing.T, causes ...string) {
	t.Helper()
	model, err := c.fit(t)
	if err == nil {
		c.checkOptimal(t, model)
		return
	}
	if errors.Is(err, mercer.ErrNotConverged) != (model != nil) || model != nil && model.Summary().Converged {
		t.Errorf("the model doesn't match the error: %v", err)
	}
	for _, cause := range causes {
		if strings.Contains(err.Error(), cause) {
			return
		}
	}
	t.Errorf("got %v, want one of %q", err, causes)
}

func TestHardCaseTwoRowsShareAHugeFeature(t *testing.T) {
	eachVariant(t, 6, []string{"poly(degree=2, gamma=1, coef0=0)", "linear"}, func(t *testing.T, c problem, expression string) {
		c = c.mapped(func(row, feature int, value float64) float64 { return value + 1e9*indicator(row < 2 && feature == 1) })
		c.with(expression).wantOptimalOrCause(t, "scale the features", "margin")
	})
}

func TestHardCaseDegreeSevenOnUnscaledData(t *testing.T) {
	eachVariant(t, 6, []string{"poly(degree=7, gamma=1)"}, func(t *testing.T, c problem, expression string) {
		c = c.mapped(func(_, _ int, value float64) float64 { return 1000 + 100*value })
		c.with(expression).wantOptimalOrCause(t, "scale the features", "margin")
	})
}

func TestHardCaseDegreeFourOnOneFeature(t *testing.T) {
	eachVariant(t, 60, []string{"poly(degree=4, gamma=1)"}, func(t *testing.T, c problem, expression string) {
		c = c.mapped(func(row, feature int, value float64) float64 {
			return indicator(feature == 0) * (float64(row%3) + value/4)
		})
		c = c.with(expression).penalised(100)
		c.checkOptimal(t, c.mustFit(t))
	})
}

func TestHardCaseHugeCWithATinyGamma(t *testing.T) {
	expressions := []string{"rbf(gamma=1e-4)", "laplace(sigma=1e4)", "poly(degree=2, gamma=1e-4)", "matern(length=100)", "manhattan(gamma=1e-4)"}
	eachVariant(t, 60, expressions, func(t *testing.T, c problem, expression string) {
		c = c.with(expression).penalised(1e5)
		c.checkOptimal(t, c.mustFit(t))
	})
}

func TestHardCaseUnscaledColumns(t *testing.T) {
	eachVariant(t, 60, []string{"linear", "rbf", "poly(degree=2)", "laplace"}, func(t *testing.T, c problem, expression string) {
		c = c.mapped(func(_, feature int, value float64) float64 { return value * []float64{1, 300, 0.01}[feature] })
		c = c.with(expression).penalised(100)
		c.checkOptimal(t, c.mustFit(t))
	})
}

var distanceKernels = []string{"rbf", "laplace", "manhattan", "matern(nu=2.5)", "rbf[1-2]*laplace + manhattan"}

// coarse rounds the values, so that adding an offset to them is exact.
func coarse(_, _ int, value float64) float64 { return math.Round(value*1024) / 1024 }

func TestHardCaseAnOffsetChangesNothing(t *testing.T) {
	eachVariant(t, 45, append([]string{"linear"}, distanceKernels...), func(t *testing.T, c problem, expression string) {
		near := c.mapped(coarse).with(expression).precise()
		model := near.mustFit(t)
		if p := parametersOf(model.Definition().Method); expression == "linear" && (p.noBias || c.method.Task() == mercer.Novelty) {
			return // The origin is a part of such a model.
		}
		want := ask(t, model, near.x).scores
		for _, offset := range []float64{1e4, 1e8} {
			far := near.mapped(func(_, _ int, value float64) float64 { return value + offset })
			wantTablesNear(t, "scores", far.ownScores(t), want, 2e-5*largest(want))
			far.settings = c.settings
			far.checkOptimal(t, far.mustFit(t))
		}
	})
}

func TestHardCaseTimeStampsUnderTheDefaultScaling(t *testing.T) {
	eachVariant(t, 45, numericKernels[:5], func(t *testing.T, c problem, expression string) {
		c.scaled = true
		near := c.mapped(func(_, feature int, value float64) float64 { return math.Round(value*1000) + 1e4*float64(feature) }).with(expression).precise()
		far, want := near.mapped(func(_, _ int, value float64) float64 { return value + 1.7e12 }), near.ownScores(t)
		wantTablesNear(t, "scores", far.ownScores(t), want, 2e-4*largest(want))
	})
}

func TestHardCaseTwoTightClustersFarApart(t *testing.T) {
	expressions := []string{"rbf(gamma=0.5)", "laplace(sigma=1)", "manhattan(gamma=1)", "matern(length=1)"}
	eachVariant(t, 60, expressions, func(t *testing.T, c problem, expression string) {
		apart := func(distance float64) problem {
			return c.mapped(func(row, feature int, value float64) float64 {
				return coarse(row, feature, value) + distance*float64(row/30)
			}).with(expression)
		}
		near, far := apart(100).precise(), apart(1e8)
		far.checkOptimal(t, far.mustFit(t))
		want := near.ownScores(t)
		wantTablesNear(t, "scores", ask(t, far.precise().mustFit(t), far.x).scores, want, 2e-5*largest(want))
	})
}

func TestHardCaseDegreeThirty(t *testing.T) {
	eachVariant(t, 6, []string{"poly(degree=30, gamma=0.01)"}, func(t *testing.T, c problem, expression string) {
		model := c.with(expression).mustFit(t)
		c.checkOptimal(t, model)
		distant := data.Slice[data.Vector]{c.x[0], data.Point(1e15, 1e15, 1e15)}
		_, inBatch := model.Predict(t.Context(), distant)
		_, alone := model.PredictOne(distant[1])
		for _, err := range []error{inBatch, alone} {
			if err == nil || !strings.Contains(err.Error(), "overflow") {
				t.Errorf("predicting a distant row gives %v", err)
			}
		}
		c.with("poly(degree=30, gamma=2)").wantOptimalOrCause(t, "scale the features", "margin") // past float32
		c.with("poly(degree=30, gamma=1e12)").wantRefusal(t, "overflow")
	})
}
