// Package kernelspec holds the descriptor of each built-in kernel.
//
// Package kernel registers one from each kernel's own file. Parsing, formatting, validation, default widths, tile
// selection, tuning and the command's help read it, and keep no list of kernels themselves.
package kernelspec

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Descriptor describes one built-in kernel.
type Descriptor struct {
	// Name is the kernel's name in expressions and model files. Parse also accepts the Aliases.
	Name    string
	Aliases []string
	// Parameters has one entry for each field of the kernel's struct, in the same order.
	Parameters []Parameter
	// Ambiguous maps a name of the kernel or of a parameter that texts disagree on to the error that rejects it.
	Ambiguous map[string]string

	// NonNegativeFeatures is set if the kernel is undefined on a negative feature.
	NonNegativeFeatures bool
	// GrowsWithNorm is set if the kernel's values grow with the samples' norms, which has the effect of a larger C.
	GrowsWithNorm bool
	// InputUnits is set if a parameter is a quantity of the input, so that automatic scaling must leave its features alone.
	InputUnits bool

	// Type is the kernel's struct, and Formula describes one value of that type.
	Type    reflect.Type
	Formula func(kernel any) Formula
}

// Parameter describes one field of a kernel.
type Parameter struct {
	Name string
	Kind Kind
	// Default applies if an expression omits the parameter. That of a width is zero, which a fit replaces.
	Default float64
	// Choices, if set, are the only valid values.
	Choices []float64
	// Spellings are other ways to write a width.
	Spellings []Spelling
}

// Spelling is another name for a width, with the conversion to the parameter's own value.
type Spelling struct {
	Name    string
	Convert func(float64) float64
}

// Kind determines a parameter's valid range, and which of the flags --gamma, --degree and --coef0 sets it.
type Kind int

// The kinds of parameter.
const (
	Gamma    Kind = iota + 1 // a width that multiplies the metric
	Length                   // a width that is the reciprocal of gamma
	Degree                   // a whole, positive exponent
	Coef0                    // a finite constant term
	Positive                 // any other positive number
)

// IsWidth reports whether a zero value leaves the parameter to the data.
func (k Kind) IsWidth() bool { return k == Gamma || k == Length }

var byType = map[reflect.Type]*Descriptor{}

// Register adds a descriptor. Call it during package initialization.
func Register(d Descriptor) { byType[d.Type] = &d }

// Lookup returns nil unless kernel is a value of exactly a built-in type. A type that embeds one may have its own Eval.
func Lookup(kernel any) *Descriptor { return byType[reflect.TypeOf(kernel)] }

// All returns every descriptor, sorted by name.
func All() []*Descriptor {
	return slices.SortedFunc(maps.Values(byType), func(a, b *Descriptor) int { return strings.Compare(a.Name, b.Name) })
}

// Names returns the name of every built-in kernel, sorted.
func Names() (names []string) {
	for _, d := range All() {
		names = append(names, d.Name)
	}
	return names
}

// Index returns the index of the first parameter of one of the kinds, or -1. d may be nil.
func (d *Descriptor) Index(kinds ...Kind) int {
	if d == nil {
		return -1
	}
	return slices.IndexFunc(d.Parameters, func(p Parameter) bool { return slices.Contains(kinds, p.Kind) })
}

// Values returns the value of each of a kernel's parameters.
func (d *Descriptor) Values(kernel any) []float64 {
	values := make([]float64, len(d.Parameters))
	for i := range values {
		values[i] = reflect.ValueOf(kernel).Field(i).Convert(reflect.TypeFor[float64]()).Float()
	}
	return values
}

// New returns the kernel that has the given value for each parameter.
func (d *Descriptor) New(values []float64) any {
	kernel := reflect.New(d.Type).Elem()
	for i, value := range values {
		kernel.Field(i).Set(reflect.ValueOf(value).Convert(kernel.Field(i).Type()))
	}
	return kernel.Interface()
}

// With returns a copy of kernel in which the parameter at index has the given value.
func (d *Descriptor) With(kernel any, index int, value float64) any {
	values := d.Values(kernel)
	values[index] = value
	return d.New(values)
}
