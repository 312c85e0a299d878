package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Scaling maps each feature that it lists by an increasing or constant function, and passes the others through. A nil Scaling changes
// nothing. Its two lists have no feature in common, and each is in ascending order.
type Scaling struct {
	// Shifted lists the features that have a center. They were mostly non-zero in training, so sparse data stays sparse.
	Shifted []FeatureMap `json:"shifted,omitempty"`
	// Scaled lists the features for which zero stays zero: their Center and Log.Origin are 0.
	Scaled []FeatureMap `json:"scaled,omitempty"`
	// Encoding, if set, takes the place of both lists, and maps a sample to new features.
	Encoding Encoding `json:"encoding,omitempty"`
}

// FeatureMap takes a feature's value x to (Log(x) − Center)·Factor. Factor is 0 for a feature that was constant.
type FeatureMap struct {
	Feature int          `json:"feature"`
	Center  float64      `json:"center,omitzero"`
	Factor  float64      `json:"factor"`
	Log     LogTransform `json:"log,omitzero"`
}

// LogTransform compresses a heavy tail: it takes x to ±ln(1 + |x − Origin|/Width), with the sign of x − Origin. The zero
// value is the identity.
type LogTransform struct {
	Origin float64 `json:"origin,omitzero"`
	Width  float64 `json:"width"`
}

func (t LogTransform) apply(x float64) float64 {
	if t.Width == 0 {
		return x
	}
	return math.Copysign(math.Log1p(clamp(math.Abs(x-t.Origin)/t.Width)), x-t.Origin)
}

func (t LogTransform) invert(y float64) float64 {
	if t.Width == 0 {
		return y
	}
	return clamp(t.Origin + math.Copysign(math.Expm1(math.Abs(y))*t.Width, y))
}

// CheckAffine returns an error that names a feature with a [LogTransform], if s has one, or if s has an [Encoding].
func (s *Scaling) CheckAffine() error {
	if s == nil {
		return nil
	} else if len(s.Encoding) > 0 {
		return errors.New("the model has a learned encoding of its features")
	}
	for _, m := range slices.Concat(s.Shifted, s.Scaled) {
		if m.Log.Width != 0 {
			return fmt.Errorf("the model takes the logarithm of feature %d, which has a heavy tail", m.Feature)
		}
	}
	return nil
}

func (m FeatureMap) apply(x float64) float64 { return m.applyAffine(m.Log.apply(x)) }

func (m FeatureMap) applyAffine(x float64) float64 {
	if y := (x - m.Center) * m.Factor; isFinite(y) || !isFinite(x) {
		return y
	}
	return clamp((x/2 - m.Center/2) * m.Factor * 2)
}

func (m FeatureMap) invert(y float64) float64 {
	if m.Factor == 0 {
		return m.Log.invert(m.Center)
	}
	return m.Log.invert(clamp((y/2/m.Factor + m.Center/2) * 2))
}

func clamp(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

// Check reports whether s is well formed, as one read from a file may not be.
func (s *Scaling) Check() error {
	if s == nil {
		return nil
	} else if len(s.Encoding) > 0 {
		if len(s.Shifted)+len(s.Scaled) > 0 {
			return errors.New("scaling: an encoding excludes shifted and scaled features")
		}
		return s.Encoding.check()
	}
	for _, maps := range [][]FeatureMap{s.Shifted, s.Scaled} {
		previous := -1
		for _, m := range maps {
			if m.Feature <= previous {
				return fmt.Errorf("scaling: %w", orderError(previous, m.Feature))
			}
			if !isFinite(m.Center) || !isFinite(m.Factor) || m.Factor < 0 {
				return fmt.Errorf("scaling: feature %d has center %v and factor %v", m.Feature, m.Center, m.Factor)
			}
			if !isFinite(m.Log.Origin) || !isFinite(m.Log.Width) || m.Log.Width < 0 {
				return fmt.Errorf("scaling: the logarithm of feature %d has origin %v and width %v", m.Feature, m.Log.Origin, m.Log.Width)
			}
			previous = m.Feature
		}
	}
	for _, m := range s.Scaled {
		if _, shifted := findMap(s.Shifted, m.Feature); shifted || m.Center != 0 || m.Log.Origin != 0 {
			return fmt.Errorf("scaling: feature %d is both shifted and not shifted", m.Feature)
		}
	}
	return nil
}

func findMap(maps []FeatureMap, feature int) (int, bool) {
	return slices.BinarySearchFunc(maps, feature, func(m FeatureMap, f int) int { return cmp.Compare(m.Feature, f) })
}

// Apply returns v scaled. The result uses the memory of buf, which grows as needed and must not be that of v, so it
// is valid until buf is used again. If buf is nil, the result has memory of its own.
func (s *Scaling) Apply(v Vector, buf *Vector) Vector { return s.transform(v, buf, false) }

// Invert takes a scaled vector back to the original units. It uses buf as [Scaling.Apply] does.
func (s *Scaling) Invert(v Vector, buf *Vector) Vector { return s.transform(v, buf, true) }

func (m FeatureMap) transform(x float64, inverse bool) float64 {
	if inverse {
		return m.invert(x)
	}
	return m.apply(x)
}

func (s *Scaling) transform(v Vector, buf *Vector, inverse bool) Vector {
	if s == nil {
		return v
	}
	if buf == nil {
		buf = new(Vector)
	}
	if len(s.Encoding) > 0 && inverse {
		return s.Encoding.invert(v, buf)
	} else if len(s.Encoding) > 0 {
		return s.Encoding.apply(v, buf)
	}
	n := len(s.Shifted)
	if v.Index != nil || n > 0 && (s.Shifted[0].Feature == 0 || s.Shifted[n-1].Feature > len(v.Value)) {
		return s.transformSparse(v, buf, inverse)
	}
	buf.Value = append(buf.Value[:0], v.Value...)
	for _, maps := range [...][]FeatureMap{s.Shifted, s.Scaled} {
		for _, m := range maps {
			if m.Feature > len(v.Value) {
				break
			}
			if m.Feature > 0 {
				buf.Value[m.Feature-1] = m.transform(v.Value[m.Feature-1], inverse)
			}
		}
	}
	return Vector{Value: buf.Value, Padded: v.Padded}
}

func (s *Scaling) transformSparse(v Vector, buf *Vector, inverse bool) Vector {
	index, values := buf.Index[:0], buf.Value[:0]
	emit := func(feature int, value float64) {
		if value != 0 {
			index, values = append(index, feature), append(values, value)
		}
	}
	shifted, scaled := s.Shifted, s.Scaled
	for k, value := range v.Value {
		feature := v.Feature(k)
		for ; len(shifted) > 0 && shifted[0].Feature < feature; shifted = shifted[1:] {
			emit(shifted[0].Feature, shifted[0].transform(0, inverse))
		}
		if len(shifted) > 0 && shifted[0].Feature == feature {
			value, shifted = shifted[0].transform(value, inverse), shifted[1:]
		} else if at, found := findMap(scaled, feature); found {
			value, scaled = scaled[at].transform(value, inverse), scaled[at+1:]
		}
		emit(feature, value)
	}
	for _, m := range shifted {
		emit(m.Feature, m.transform(0, inverse))
	}
	*buf = Vector{Index: index, Value: values}
	return *buf
}

// ApplyAll returns a scaled copy of x as a [*Matrix], or x itself if s is nil. It uses at most the given number of
// threads, or all if that is 0.
func (s *Scaling) ApplyAll(x Samples[Vector], threads int) Samples[Vector] {
	if s == nil {
		return x
	}
	const rowsPerPart = 2048
	parts := make([]*Matrix, (x.Len()+rowsPerPart-1)/rowsPerPart)
	parallel.New(threads).Ranges(x.Len(), rowsPerPart, func(lo, hi int) {
		var builder Builder
		var buf Vector
		for i := lo; i < hi; i++ {
			builder.Append(s.Apply(x.At(i), &buf))
		}
		parts[lo/rowsPerPart] = builder.Matrix()
	})
	return Stack(parts...)
}
