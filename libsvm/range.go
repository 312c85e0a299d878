package libsvm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// Span is an interval of numbers.
type Span struct{ Min, Max float64 }

// FeatureSpan is the values that a feature took.
type FeatureSpan struct {
	Feature int
	Span
}

// Range is the content of svm-scale's range file. It maps each span linearly onto its limits, and clips nothing.
type Range struct {
	Limits Span
	// Features are in ascending order. One that is not listed, or whose span is a point, is dropped.
	Features []FeatureSpan
	// Target is nil if labels stay as they are.
	Target *TargetRange
}

// TargetRange is the part of a [Range] that scales labels.
type TargetRange struct{ Limits, Span Span }

func sortedSpans(spans map[int]Span) []FeatureSpan {
	features := make([]FeatureSpan, 0, len(spans))
	for _, feature := range slices.Sorted(maps.Keys(spans)) {
		features = append(features, FeatureSpan{feature, spans[feature]})
	}
	return features
}

// Write writes the range file, byte for byte as svm-scale does.
func (r *Range) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	if t := r.Target; t != nil {
		fmt.Fprintf(out, "y\n%.17g %.17g\n%.17g %.17g\n", t.Limits.Min, t.Limits.Max, t.Span.Min, t.Span.Max)
	}
	fmt.Fprintf(out, "x\n%.17g %.17g\n", r.Limits.Min, r.Limits.Max)
	for _, f := range r.Features {
		fmt.Fprintf(out, "%d %.17g %.17g\n", f.Feature, f.Min, f.Max)
	}
	return out.Flush()
}

// ReadRange reads a range file. The name is for messages. An error in the file gives a [*data.Error].
func ReadRange(ctx context.Context, source io.Reader, name string) (*Range, error) {
	t, err := openText(ctx, source, name)
	if err != nil {
		return nil, err
	}
	defer t.stream.Close()
	r := new(Range)
	if err := r.readLimits(t); errors.Is(err, io.EOF) {
		return nil, t.locate(t.line, errors.New("the file is truncated: it ends before the limits of x"))
	} else if err != nil {
		return nil, err
	}
	for previous := -1; ctx.Err() == nil; {
		values, err := t.numbers(3, "a feature, its minimum and its maximum")
		if errors.Is(err, io.EOF) {
			return r, nil
		} else if err != nil {
			return nil, err
		}
		feature := values[0]
		if feature != math.Trunc(feature) || feature <= float64(previous) || feature >= min(1<<53, math.MaxInt) {
			return nil, t.locate(t.line, fmt.Errorf("the feature is %v, but must be an integer from %d to 2⁵³", feature, previous+1))
		}
		previous, r.Features = int(feature), append(r.Features, FeatureSpan{int(feature), Span{values[1], values[2]}})
	}
	return nil, ctx.Err()
}

func (r *Range) readLimits(t *text) error {
	fields, err := t.fields()
	if err == nil && len(fields) == 1 && string(fields[0]) == "y" {
		r.Target = new(TargetRange)
		if r.Target.Limits, err = t.limits(); err != nil {
			return err
		}
		var span []float64
		if span, err = t.numbers(2, "the smallest and the largest label"); err != nil {
			return err
		}
		r.Target.Span = Span{span[0], span[1]}
		fields, err = t.fields()
	}
	if err != nil {
		return err
	}
	if len(fields) != 1 || string(fields[0]) != "x" {
		return t.locate(t.line, fmt.Errorf("a range file has x alone on this line, but here is %s", input.Quote(fields[0])))
	}
	r.Limits, err = t.limits()
	return err
}

func (t *text) limits() (Span, error) {
	values, err := t.numbers(2, "a lower and an upper limit")
	if err != nil {
		return Span{}, err
	}
	if values[0] >= values[1] {
		return Span{}, t.locate(t.line, fmt.Errorf("the lower limit %v is not below the upper limit %v", values[0], values[1]))
	}
	return Span{values[0], values[1]}, nil
}

// numbers reads a line that must hold count numbers.
func (t *text) numbers(count int, meaning string) ([]float64, error) {
	fields, err := t.fields()
	if err != nil {
		return nil, err
	}
	if len(fields) != count {
		return nil, t.locate(t.line, fmt.Errorf("the line has %d values, but needs %d: %s", len(fields), count, meaning))
	}
	values := make([]float64, count)
	if err := parseNumbers(values, fields); err != nil {
		return nil, t.locate(t.line, err)
	}
	return values, nil
}
