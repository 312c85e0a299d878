package onnx_test

import (
	"errors"
	"io"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/onnx"
)

func TestIntervals(t *testing.T) {
	t.Parallel()
	plain, x := expansion(kernel.RBF{Gamma: 0.5}, scattered(1, 20, 3, 1)), scattered(2, 50, 5, 0.8)
	terms := []mercer.ScaleTerm{
		{Feature: 2, Knots: []float64{-1, 0, 1}, Values: []float64{1, -1, 0.5}},
		{Feature: -1, Knots: []float64{-0.5, 2}, Values: []float64{-0.3, 0.7}},
		{Feature: 5, Knots: []float64{0, 0.5}, Values: []float64{0.2, -0.4}}, // No vector has this feature.
	}
	var trials []trial
	for name, intervals := range map[string]mercer.Intervals{
		"constant": {}, "adaptive": {Scale: terms}, "prediction only": {Scale: terms[1:2]}, "non-negative": {Scale: terms, NonNegative: true},
	} {
		d := plain.Definition()
		d.Intervals, intervals.Rows, intervals.Levels, intervals.Multipliers = &intervals, 3, []float64{0.25, 0.5, 0.75}, []float64{1, 2, 3}
		m := must(mercer.NewModel(d))
		trials = append(trials, trial{name: name, model: m, x: x, options: onnx.Options{IntervalLevel: 0.4}}, trial{name: name + " without a level", model: m, x: x})
		if err := (onnx.Options{IntervalLevel: 0.8}).Write(t.Context(), io.Discard, m); err == nil {
			t.Errorf("%s: 3 calibration rows gave an interval at level 0.8", name)
		}
	}
	run(t, trials...)
	if err := (onnx.Options{IntervalLevel: 0.9}).Write(t.Context(), io.Discard, plain); !errors.Is(err, mercer.ErrNoIntervals) {
		t.Errorf("a model without intervals gave the error %v", err)
	}
}
