package onnx_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/onnx"
)

type model = mercer.Model[data.Vector]

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// trial is a model, and the same samples for Mercer and for onnxruntime.
type trial struct {
	name   string
	model  *model
	x      data.Samples[data.Vector]
	inputs map[string]any // nil for x as a matrix
	// tolerance is 1e-9 by default. failure is part of the error that the run should end in.
	tolerance float64
	failure   string
	options   onnx.Options
}

type outputs struct {
	Error         string      `json:"error"`
	Labels        []string    `json:"labels"`
	Prediction    []float64   `json:"prediction"`
	Scores        [][]float64 `json:"scores"`
	Probabilities [][]float64 `json:"probabilities"`
	Components    [][]float64 `json:"components"`
	Lower         []float64   `json:"lower"`
	Upper         []float64   `json:"upper"`
}

func denseRows(x data.Samples[data.Vector], first int) [][]float64 {
	rows, last := make([][]float64, x.Len()), data.Collect(x).Features()
	for i := range rows {
		rows[i] = make([]float64, last-first+1)
		for feature, value := range x.At(i).NonZeros() {
			rows[i][feature-first] = value
		}
	}
	return rows
}

// run has onnx check each exported model and onnxruntime run it, all in one process.
func run(t *testing.T, trials ...trial) {
	t.Helper()
	dir := t.TempDir()
	for i, c := range trials {
		var file bytes.Buffer
		if err := c.options.Write(t.Context(), &file, c.model); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if c.inputs == nil {
			c.inputs = map[string]any{"features": denseRows(c.x, 1)}
		}
		for extension, content := range map[string][]byte{"onnx": file.Bytes(), "json": must(json.Marshal(c.inputs))} {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%04d.%s", i, extension)), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	var results []outputs
	if err := json.Unmarshal([]byte(peer.ONNXRuntime.Run(t, "testdata/run.py", dir)), &results); err != nil {
		t.Fatal(err)
	}
	for i, c := range trials {
		t.Run(c.name, func(t *testing.T) { c.check(t, results[i]) })
	}
}

func (c trial) check(t *testing.T, got outputs) {
	if !strings.Contains(got.Error, c.failure) || got.Error != "" && c.failure == "" {
		t.Fatalf("the error is %q, want %q", got.Error, c.failure)
	} else if c.failure != "" {
		return
	}
	compare := func(what string, got, want [][]float64, tolerance float64) {
		if len(got) != len(want) {
			t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
		}
		for i := range want {
			if !slices.EqualFunc(got[i], want[i], func(a, b float64) bool { return math.Abs(a-b) <= tolerance*(1+math.Abs(b)) }) {
				t.Fatalf("%s of row %d: %v, want %v", what, i, got[i], want[i])
			}
		}
	}
	tolerance := max(c.tolerance, 1e-9)
	if c.model.Definition().Method.Task() == mercer.Projection {
		compare("components", got.Components, must(c.model.Transform(t.Context(), c.x)), tolerance)
		return
	}
	compare("scores", got.Scores, must(c.model.Scores(t.Context(), c.x)), tolerance)
	var probabilities [][]float64
	if c.model.HasProbabilities() {
		probabilities = must(c.model.Probabilities(t.Context(), c.x))
	}
	compare("probabilities", got.Probabilities, probabilities, tolerance)
	var lower, upper []float64
	if level := c.options.IntervalLevel; level != 0 {
		for _, interval := range must(c.model.Intervals(t.Context(), c.x, level)) {
			lower, upper = append(lower, interval.Lower), append(upper, interval.Upper)
		}
	}
	compare("intervals", [][]float64{got.Lower, got.Upper}, [][]float64{lower, upper}, tolerance)
	want := must(c.model.Predict(t.Context(), c.x))
	if want.Names == nil {
		compare("predictions", [][]float64{got.Prediction}, [][]float64{want.Values}, tolerance)
		return
	}
	for i := range want.Len() {
		if got.Labels[i] == want.Label(i) {
			continue
		}
		// Between classes that are equally probable, rounding decides.
		class := slices.Index(want.Names, got.Labels[i])
		if probabilities == nil || class < 0 || slices.Max(probabilities[i])-probabilities[i][class] > 1e-10 {
			t.Fatalf("row %d is %q, want %q", i, got.Labels[i], want.Label(i))
		}
	}
}
