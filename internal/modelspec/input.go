package modelspec

import (
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// Input describes the length of a model's numeric samples. The zero value, for which it is unknown, accepts any.
type Input struct {
	// Features is the last feature that a training sample listed. A dense sample that is shorter is an error.
	Features int `json:"features"`
	// Fixed reports that the training samples were dense, so that a longer dense sample is an error too.
	Fixed bool `json:"fixed,omitzero"`
	// Magnitude is the largest absolute value in a sample of the training rows, or 0 if it is unknown. It changes no prediction.
	Magnitude float64 `json:"magnitude,omitzero"`
}

// MagnitudeRowCount is the maximum number of rows in the sample of [Input.Magnitude].
const MagnitudeRowCount = 256

// MeasureInput returns an error if the dense rows of x differ in length.
func MeasureInput[S any](rows data.Samples[S]) (input Input, err error) {
	x, numeric := any(rows).(data.Samples[data.Vector])
	if !numeric {
		return input, nil
	}
	for v := range samples.Stride(x, MagnitudeRowCount) {
		if stats := simd.Active.ComputeStats(v.Value); max(-stats.Low, stats.High) > input.Magnitude {
			input.Magnitude = max(-stats.Low, stats.High)
		}
	}
	input.Fixed = true
	firstDense, length := -1, 0
	for row := range x.Len() {
		v := x.At(row)
		if len(v.Value) > 0 {
			input.Features = max(input.Features, v.Feature(len(v.Value)-1))
		}
		switch {
		case !v.HasFixedLength():
			input.Fixed = false
		case firstDense < 0:
			firstDense, length = row, len(v.Value)
		case len(v.Value) != length:
			return input, &data.RowError{Row: row, Err: fmt.Errorf("the dense sample has %d features, but row %d has %d", len(v.Value), firstDense+1, length)}
		}
	}
	return input, nil
}

// ResolveInput returns d.Input, with what the preparation or the serial numbers of a precomputed kernel imply.
func ResolveInput[S any](d *Definition[S]) Input {
	input := d.Input
	if d.Preparation != nil {
		input = Input{Features: len(d.Preparation.Features()), Fixed: true}
	}
	for i := 0; i < d.Vectors.Len() && kerneltree.IsPrecomputed(d.Kernel); i++ {
		input.Features = max(input.Features, kernel.Serial(any(d.Vectors.At(i)).(data.Vector)))
	}
	return input
}

// FeatureRange returns 1, or 0 if the model reads that feature, and the last feature that it reads. A training sample may
// have had later ones: see [Input.Features].
func FeatureRange(d *Definition[data.Vector]) (first, last int) {
	switch {
	case kerneltree.IsPrecomputed(d.Kernel):
		return 1, ResolveInput(&Definition[data.Vector]{Kernel: d.Kernel, Vectors: d.Vectors, Input: Input{Features: 1}}).Features
	case d.Scaling != nil && len(d.Scaling.Encoding) > 0: // The vectors have the encoding's features.
		return d.Scaling.Encoding.InputRange()
	}
	first, last = samples.FeatureRange(d.Vectors)
	if d.Scaling != nil {
		for _, m := range slices.Concat(d.Scaling.Shifted, d.Scaling.Scaled) {
			first, last = min(first, m.Feature), max(last, m.Feature)
		}
	}
	kerneltree.Contains(d.Kernel, func(part kernel.Numeric) bool {
		if columns, ok := part.(kernel.Columns); ok && len(columns.Features) > 0 {
			last = max(last, slices.Max(columns.Features))
		}
		return false
	})
	return first, max(last, 1)
}

// CheckLength returns an error if v has the wrong length. A sparse sample may omit any feature, except that a precomputed
// kernel's row which starts with 0:serial and lists every column must not stop early.
func CheckLength(in Input, v data.Vector, precomputed bool) error {
	length := len(v.Value)
	if precomputed && length > 0 {
		if last := v.Feature(length - 1); last < in.Features && (v.Index == nil || last == length-1) {
			return fmt.Errorf("the row of the precomputed kernel ends at column %d, but the model needs %d columns", last, in.Features)
		}
	}
	if v.HasFixedLength() && (length < in.Features || in.Fixed && length > in.Features) {
		return fmt.Errorf("the dense sample has %d features, but the model has %d", length, in.Features)
	}
	return nil
}
