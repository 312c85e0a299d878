package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// The limits that Validate and Parse enforce.
const (
	MaxDepth   = 64      // combinations inside one another
	MaxParts   = 10_000  // kernels and combinations in all
	MaxDegree  = 1000    // of a Polynomial or a Power
	MaxColumns = 1 << 22 // features listed by all the Columns together
)

var (
	errTooDeep        = fmt.Errorf("the kernel is nested more than %d deep", MaxDepth)
	errTooManyParts   = fmt.Errorf("the kernel has more than %d parts", MaxParts)
	errTooManyColumns = fmt.Errorf("the kernel lists more than %d columns", MaxColumns)
)

// Validate reports the first part of k that is missing, out of range or past a limit. A kernel of your own passes,
// unless it has a method Validate() error that objects. Whether k is positive semi-definite is for package psd to test.
func Validate[S any](k Kernel[S]) error { return new(nodeCounts).validate(k, 0) }

// nodeCounts counts what the limits apply to.
type nodeCounts struct{ parts, columns int }

func (c *nodeCounts) validate[S any](k Kernel[S], depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	if c.parts++; c.parts > MaxParts {
		return errTooManyParts
	}
	k = dereference(k)
	switch k := any(k).(type) {
	case Precomputed:
		if depth > 0 {
			return errors.New("a precomputed kernel cannot be part of another")
		}
	case Columns:
		if c.columns += len(k.Features); c.columns > MaxColumns {
			return errTooManyColumns
		}
	}
	if err := validateOwnFields(k); err != nil {
		return err
	}
	for _, part := range parts(k) {
		if err := c.validate(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func validateOwnFields[S any](k Kernel[S]) error {
	if d := kernelspec.Lookup(k); d != nil {
		for i, value := range d.Values(k) {
			if err := checkParameter(d.Name+"'s "+d.Parameters[i].Name, d.Parameters[i], value); err != nil {
				return err
			}
		}
		return nil
	}
	switch k := any(k).(type) {
	case nil:
		return errors.New("the kernel, or a part of it, is nil")
	case Sum[S]:
		if len(k) == 0 {
			return errors.New("a sum needs at least one kernel")
		}
	case Product[S]:
		if len(k) == 0 {
			return errors.New("a product needs at least one kernel")
		}
	case Affine[S]:
		return cmp.Or(checkPositive("a kernel's factor", k.Factor), checkFinite("a kernel's offset", k.Offset))
	case Power[S]:
		return checkDegree("a kernel's exponent", float64(k.Exponent))
	case Columns:
		return checkFeatures(k.Features)
	case interface{ Validate() error }:
		return k.Validate()
	}
	return nil
}

func checkParameter(name string, parameter kernelspec.Parameter, value float64) error {
	switch choices := parameter.Choices; {
	case choices != nil && !slices.Contains(choices, value):
		others := strings.Trim(fmt.Sprint(choices[:len(choices)-1]), "[]")
		return fmt.Errorf("%s must be %s or %v, not %v", name, strings.ReplaceAll(others, " ", ", "), choices[len(choices)-1], value)
	case parameter.Kind == kernelspec.Degree:
		return checkDegree(name, value)
	case parameter.Kind == kernelspec.Coef0:
		return checkFinite(name, value)
	case parameter.Kind.IsWidth() && value == 0: // Resolve will choose it.
		return nil
	}
	return checkPositive(name, value)
}

func checkPositive(name string, value float64) error {
	if !isPositiveFinite(value) {
		return fmt.Errorf("%s must be a positive, finite number, not %v", name, value)
	}
	return nil
}

// isPositiveFinite reports whether value and its reciprocal are both positive and finite.
func isPositiveFinite(value float64) bool {
	return value > 0 && value <= math.MaxFloat64 && 1/value <= math.MaxFloat64
}

func checkFinite(name string, value float64) error {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%s must be a finite number, not %v", name, value)
	}
	return nil
}

func checkDegree(name string, value float64) error {
	if value < 1 || value > MaxDegree || value != math.Trunc(value) {
		return fmt.Errorf("%s must be a whole number from 1 to %d, not %v", name, MaxDegree, value)
	}
	return nil
}

func checkFeatures(features []int) error {
	if len(features) == 0 {
		return errors.New("a column subset needs at least one column")
	}
	if features[0] < 0 {
		return fmt.Errorf("a column subset has the negative column %d", features[0])
	}
	for i, feature := range features[1:] {
		if feature <= features[i] {
			return fmt.Errorf("a column subset must be strictly ascending, but %d follows %d", feature, features[i])
		}
	}
	return nil
}

// CheckSample reports whether the valid kernel k is undefined on s: ChiSquared takes no negative feature.
func CheckSample[S any](k Kernel[S], s S) error { return checkSample(k, s, nil) }

// CheckTrainingSample is [CheckSample] for a sample that others are compared with. Under Precomputed, such a sample
// needs its serial number.
func CheckTrainingSample[S any](k Kernel[S], s S) error {
	if _, ok := any(dereference(k)).(Precomputed); ok && Serial(any(s).(data.Vector)) < 1 {
		return errors.New("a row of a precomputed kernel needs its serial number, from 1, as feature 0")
	}
	return CheckSample(k, s)
}

func checkSample[S any](k Kernel[S], s S, within scope) error {
	k = dereference(k)
	if d := kernelspec.Lookup(k); d != nil && d.NonNegativeFeatures {
		for feature, value := range any(s).(data.Vector).NonZeros() {
			if value < 0 && within.has(feature) {
				return fmt.Errorf("feature %d is %v, but the %s kernel takes no negative values", feature, value, d.Name)
			}
		}
	} else if columns, ok := any(k).(Columns); ok {
		within = append(within, columns.Features)
	}
	for _, part := range parts(k) {
		if err := checkSample(part, s, within); err != nil {
			return err
		}
	}
	return nil
}
