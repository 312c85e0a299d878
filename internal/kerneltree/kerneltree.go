// Package kerneltree answers questions about the structure of a kernel: its parts, its validity, its degree and its
// explicit feature map. Unless a function says otherwise, the kernel must be free of pointers, as kernel.Resolve makes it.
package kerneltree

import (
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// parts returns the kernels that k combines directly.
func parts[S any](k kernel.Kernel[S]) []kernel.Kernel[S] {
	switch k := any(k).(type) {
	case kernel.Sum[S]:
		return k
	case kernel.Product[S]:
		return k
	case kernel.Affine[S]:
		return []kernel.Kernel[S]{k.Kernel}
	case kernel.Power[S]:
		return []kernel.Kernel[S]{k.Kernel}
	case kernel.Normalized[S]:
		return []kernel.Kernel[S]{k.Kernel}
	case kernel.Columns:
		return []kernel.Kernel[S]{k.Kernel.(kernel.Kernel[S])}
	}
	return nil
}

// Contains reports whether matches is true of k or of any kernel inside it.
func Contains[S any](k kernel.Kernel[S], matches func(part kernel.Kernel[S]) bool) bool {
	return matches(k) || slices.ContainsFunc(parts(k), func(part kernel.Kernel[S]) bool { return Contains(part, matches) })
}

// Dereference replaces each pointer to a built-in kernel inside the valid kernel k by its value.
func Dereference[S any](k kernel.Kernel[S]) kernel.Kernel[S] {
	return kernel.MapGammas(k, func(gamma float64) float64 { return gamma })
}

// NewSampleCheck returns [kernel.CheckSample] for the valid kernel k. It costs nothing if k is defined on every sample.
func NewSampleCheck[S any](k kernel.Kernel[S]) func(S) error {
	if !Contains(Dereference(k), func(part kernel.Kernel[S]) bool {
		d := kernelspec.Lookup(part)
		return d != nil && d.NonNegativeFeatures
	}) {
		return func(S) error { return nil }
	}
	return func(sample S) error { return kernel.CheckSample(k, sample) }
}

// IsLinear reports whether k is the linear kernel itself.
func IsLinear[S any](k kernel.Kernel[S]) bool {
	_, isLinear := any(k).(kernel.Linear)
	return isLinear
}

// IsPrecomputed reports whether k is the precomputed kernel, or a pointer to it.
func IsPrecomputed[S any](k kernel.Kernel[S]) bool {
	switch any(k).(type) {
	case kernel.Precomputed, *kernel.Precomputed:
		return true
	}
	return false
}

// IsPositiveDefinite reports whether k satisfies Mercer's condition by construction.
func IsPositiveDefinite[S any](k kernel.Kernel[S]) bool {
	return !Contains(k, func(part kernel.Kernel[S]) bool {
		switch part := any(part).(type) {
		case kernel.Affine[S]:
			return part.Offset < 0
		case kernel.Spectrum:
			return false
		}
		return parts(part) == nil && !kernelspec.FormulaOf(part).PositiveDefinite
	})
}

// UsesInnerProduct reports whether k depends on the position of the origin.
func UsesInnerProduct[S any](k kernel.Kernel[S]) bool {
	return Contains(k, func(part kernel.Kernel[S]) bool { return kernelspec.FormulaOf(part).Metric == kernelspec.InnerProduct })
}

// HasLinearTrend reports whether k has a linear part, which continues a trend beyond the training rows.
func HasLinearTrend(k kernel.Numeric) bool {
	return Contains(k, func(part kernel.Numeric) bool {
		polynomial, isPolynomial := part.(kernel.Polynomial)
		return IsLinear(part) || isPolynomial && polynomial.Degree == 1
	})
}

// NeedsInputUnit reports whether a part of k that sees the feature has a parameter in that feature's own unit.
func NeedsInputUnit(k kernel.Numeric, feature int) bool {
	if columns, ok := k.(kernel.Columns); ok {
		if _, isSelected := slices.BinarySearch(columns.Features, feature); !isSelected {
			return false
		}
	}
	if d := kernelspec.Lookup(k); d != nil {
		return d.InputUnits
	}
	return slices.ContainsFunc(parts(k), func(part kernel.Numeric) bool { return NeedsInputUnit(part, feature) })
}

// CheckColumns returns an error if a column subset in k lists a feature outside those of the samples.
func CheckColumns[S any](k kernel.Kernel[S], featureRange func() (first, last int)) (err error) {
	Contains(k, func(part kernel.Kernel[S]) bool {
		if columns, ok := any(part).(kernel.Columns); ok {
			first, last := featureRange()
			if i := slices.IndexFunc(columns.Features, func(f int) bool { return f < first || f > last }); i >= 0 {
				err = fmt.Errorf("the kernel names feature %d, but the samples have features %d to %d", columns.Features[i], first, last)
			}
		}
		return err != nil
	})
	return err
}
