package libsvm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Spans returns the span of each feature that is not constant in x. A feature that a row doesn't list counts as zero,
// except for feature 0.
func Spans(x data.Samples[data.Vector]) []FeatureSpan {
	type featureStats struct {
		Span
		rows int
	}
	// Most data numbers its features from 1 without large gaps, and needs no map.
	const maxDenseFeature = 1 << 20
	var low []featureStats
	high := map[int]*featureStats{}
	for i := range x.Len() {
		v := x.At(i)
		if missing := min(getLastFeature(v), maxDenseFeature) + 1 - len(low); missing > 0 {
			low = append(low, make([]featureStats, missing)...)
		}
		for k, value := range v.Value {
			var t *featureStats
			if feature := v.Feature(k); feature < len(low) {
				t = &low[feature]
			} else if t = high[feature]; t == nil {
				t = new(featureStats)
				high[feature] = t
			}
			if t.rows++; value < t.Min || t.rows == 1 {
				t.Min = value
			}
			if value > t.Max || t.rows == 1 {
				t.Max = value
			}
		}
	}
	spans := map[int]Span{}
	add := func(feature int, t featureStats) {
		if t.rows < x.Len() && feature > 0 {
			t.Span = Span{min(t.Min, 0), max(t.Max, 0)}
		}
		if t.Min != t.Max {
			spans[feature] = t.Span
		}
	}
	for feature, t := range low {
		add(feature, t)
	}
	for feature, t := range high {
		add(feature, *t)
	}
	return sortedSpans(spans)
}

// mapOnto maps a value of s onto the limits. It rounds as svm-scale does.
func (s Span) mapOnto(limits Span, value float64) float64 {
	switch value {
	case s.Min:
		return limits.Min
	case s.Max:
		return limits.Max
	}
	return limits.Min + (limits.Max-limits.Min)*(value-s.Min)/(s.Max-s.Min)
}

// Scale writes the scaled rows, byte for byte as svm-scale does: features have six digits, and zeros are left out. It
// returns the number of features that it wrote.
func (r *Range) Scale(ctx context.Context, w io.Writer, x data.Samples[data.Vector], y data.Target) (written int, err error) {
	if y.Len() != x.Len() {
		return 0, fmt.Errorf("there are %d rows, but %d labels", x.Len(), y.Len())
	}
	if r.Target != nil && len(y.Names) > 0 {
		return 0, fmt.Errorf("the label %q is text, which can't be scaled", y.Names[0])
	}
	s, pool := newScaler(r), parallel.New(0)
	type outputChunk struct {
		text    []byte
		written int
		err     error
	}
	chunks := make([]outputChunk, 4*pool.Threads())
	for next := 0; next < x.Len(); {
		var boundaries []int
		for boundaries = append(boundaries, next); len(boundaries) <= len(chunks) && next < x.Len(); boundaries = append(boundaries, next) {
			const chunkBytes = 128 << 10
			for size := 0; size < chunkBytes && next < x.Len(); next++ {
				size += len(s.zeros) + 8*len(x.At(next).Value) + 8
			}
		}
		pool.For(len(boundaries)-1, func(i int) {
			p := outputChunk{text: chunks[i].text[:0]}
			for row := boundaries[i]; row < boundaries[i+1] && p.err == nil; row++ {
				var count int
				var rowErr error
				if p.text, count, rowErr = s.appendRow(p.text, x.At(row), y, row); rowErr != nil {
					p.err = &mercer.RowError{Row: row, Err: rowErr}
				}
				p.written += count
			}
			chunks[i] = p
		})
		for _, p := range chunks[:len(boundaries)-1] {
			if err := cmp.Or(p.err, ctx.Err()); err != nil {
				return written, err
			}
			if _, err := w.Write(p.text); err != nil {
				return written, err
			}
			written += p.written
		}
	}
	return written, nil
}

// scaler holds the text that most output consists of: that of zeros, and of the limits.
type scaler struct {
	*Range
	features []scaledFeature // and one past the last
	zeros    []byte          // a row that lists nothing
	limits   [2][]byte
	overflow int // a feature whose zero overflows, or 0
}

type scaledFeature struct {
	FeatureSpan
	key           []byte // "7:"
	offset, count int    // of the bytes and the pairs that come before it in zeros
}

func newScaler(r *Range) *scaler {
	s, count := &scaler{Range: r, limits: [2][]byte{appendRounded(nil, r.Limits.Min), appendRounded(nil, r.Limits.Max)}}, 0
	for _, f := range r.Features {
		if f.Min == f.Max {
			continue
		}
		key := append(strconv.AppendInt(nil, int64(f.Feature), 10), ':')
		s.features = append(s.features, scaledFeature{f, key, len(s.zeros), count})
		if value := f.mapOnto(r.Limits, 0); !isFinite(value) {
			s.overflow = f.Feature
		} else if value != 0 && f.Feature > 0 {
			s.zeros, count = appendRounded(append(s.zeros, key...), value), count+1
		}
	}
	s.features = append(s.features, scaledFeature{FeatureSpan{Feature: math.MaxInt}, nil, len(s.zeros), count})
	return s
}

// appendRounded appends a value as C's "%g " does.
func appendRounded(text []byte, value float64) []byte {
	return append(strconv.AppendFloat(text, value, 'g', 6, 64), ' ')
}

func isFinite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }

func (s *scaler) appendRow(text []byte, v data.Vector, y data.Target, row int) (_ []byte, count int, err error) {
	if text, err = s.appendLabel(text, y, row); err != nil {
		return text, 0, err
	}
	overflow, next := s.overflow, 0
	for k, value := range v.Value {
		feature, at := v.Feature(k), next
		if s.features[at].Feature < feature {
			at = s.search(at, feature)
		}
		f, from := &s.features[at], &s.features[next]
		if next = at; from.offset < f.offset {
			text, count = append(text, s.zeros[from.offset:f.offset]...), count+f.count-from.count
		}
		if f.Feature != feature || f.key == nil {
			continue
		}
		switch next, value = at+1, f.mapOnto(s.Limits, value); value {
		case 0:
			continue
		case s.Limits.Min:
			text = append(append(text, f.key...), s.limits[0]...)
		case s.Limits.Max:
			text = append(append(text, f.key...), s.limits[1]...)
		default:
			if text = appendRounded(append(text, f.key...), value); !isFinite(value) {
				overflow = feature
			}
		}
		count++
	}
	if overflow != 0 {
		return text, 0, fmt.Errorf("scaling feature %d overflows", overflow)
	}
	from := &s.features[next]
	return append(append(text, s.zeros[from.offset:]...), '\n'), count + s.features[len(s.features)-1].count - from.count, nil
}

// search returns the first position after from that has the feature or a later one.
func (s *scaler) search(from, feature int) int {
	// Features are distinct, so it is no further away than their difference, and just that far if none is missing.
	end := from + min(feature-s.features[from].Feature, len(s.features)-1-from)
	if s.features[end].Feature == feature {
		return end
	}
	at, _ := slices.BinarySearchFunc(s.features[from:end], feature, func(f scaledFeature, feature int) int { return f.Feature - feature })
	return from + at
}

func (s *scaler) appendLabel(text []byte, y data.Target, row int) ([]byte, error) {
	if y.Names != nil {
		return append(append(text, y.Label(row)...), ' '), nil
	}
	label := y.Values[row]
	if t := s.Target; t != nil {
		if label = t.Span.mapOnto(t.Limits, label); !isFinite(label) {
			return text, fmt.Errorf("the label %s can't be scaled from the span %v to %v", number.Format(y.Values[row]), t.Span.Min, t.Span.Max)
		}
	}
	return append(strconv.AppendFloat(text, label, 'g', 17, 64), ' '), nil
}
