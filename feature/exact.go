package feature

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// MaxDimension is the most features that an [Explicit] map can number.
const MaxDimension = min(1<<50, math.MaxInt)

// ErrNoFiniteMap is what [Exact] and [Full] report, wrapped, for a kernel that they cannot write out.
var ErrNoFiniteMap = errors.New("the kernel has no finite feature map")

// Inputs returns the features that any sample of x lists, in ascending order.
func Inputs(x data.Samples[data.Vector]) []int {
	const lowFeatures = 1 << 16 // these are marked in a table, which is much quicker than a map
	low, high, dense := make([]bool, lowFeatures), map[int]bool{}, 0
	for i := range x.Len() {
		v := x.At(i)
		if v.Index == nil {
			dense = max(dense, len(v.Value))
		}
		for _, feature := range v.Index {
			if uint(feature) < lowFeatures {
				low[feature] = true
			} else {
				high[feature] = true
			}
		}
	}
	inputs := slices.Collect(maps.Keys(high))
	for feature := range max(lowFeatures, dense+1) {
		if feature >= 1 && feature <= dense || feature < lowFeatures && low[feature] {
			inputs = append(inputs, feature)
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// Monomials returns the map to all products of up to degree of the input features, unweighted. They are ordered by
// degree, with pure powers before mixed terms: 1, x₁, x₂, x₁², x₂², x₁x₂.
func Monomials(degree int, inputs []int) (*Explicit, error) {
	if err := validate(kernel.Polynomial{Degree: degree}, inputs); err != nil {
		return nil, err
	}
	return newExplicit(newPolynomial(selection(slices.Clone(inputs)), 1, slices.Repeat([]float64{1}, degree+1), false))
}

// Exact returns a map φ with ⟨φ(x), φ(z)⟩ = k(x, z) whenever x or z has no features but the inputs. The kernel is
// Linear, Polynomial or Cosine, or any combination of them without a negative offset. A polynomial gets the compact
// map: [Monomials], each with a weight.
func Exact(k kernel.Numeric, inputs []int) (*Explicit, error) {
	if err := validate(k, inputs); err != nil {
		return nil, err
	}
	c := compiler{inputs: slices.Clone(inputs)}
	root, err := c.compile(resolveUnitGammas(k))
	if err != nil {
		return nil, err
	}
	return newExplicit(root)
}

// Full returns a polynomial kernel's map by tensor powers, highest first, in which x₁x₂ and x₂x₁ are separate features.
// For (⟨x,z⟩+1)² it is [vec(xxᵀ), √2·x, 1]. It has the same inner products as [Exact], and more features.
func Full(k kernel.Numeric, inputs []int) (*Explicit, error) {
	compact, err := Exact(k, inputs)
	if err != nil {
		return nil, err
	}
	p, ok := compact.root.(*polynomial)
	if !ok {
		return nil, errors.New("the full map is for a polynomial kernel, such as poly(degree=2) or (linear+1)^2")
	}
	var terms concatenation
	for degree, weight := range slices.Backward(p.weights) {
		if weight != 0 {
			factors := slices.Repeat([]node{scaled(p.inner, p.scale)}, degree)
			terms = append(terms, newTensor(append(factors, constant(weight))))
		}
	}
	return newExplicit(terms)
}

func validate(k kernel.Numeric, inputs []int) error {
	for i, feature := range inputs {
		if feature < 0 || i > 0 && feature <= inputs[i-1] {
			return fmt.Errorf("the input features must ascend from 0 or more, and %d does not", feature)
		}
	}
	return kernel.Validate(k)
}

// resolveUnitGammas turns pointers to kernels into values, and a zero gamma into the 1 that it counts as.
func resolveUnitGammas[S any](k kernel.Kernel[S]) kernel.Kernel[S] {
	return kernel.MapGammas(k, func(gamma float64) float64 { return cmp.Or(gamma, 1) })
}

// compiler builds the map of a kernel that lies within some column subsets.
type compiler struct {
	inputs  selection
	subsets [][]int
}

func (c compiler) compile(k kernel.Numeric) (node, error) {
	if equivalent := kernelspec.FormulaOf(k).Equivalent; equivalent != nil {
		k = equivalent.(kernel.Numeric)
	}
	switch k := k.(type) {
	case kernel.Linear:
		return c.inputs, nil
	case kernel.Normalized[data.Vector]:
		return c.normalize(k.Kernel)
	case kernel.Affine[data.Vector]:
		return c.power(k, 1)
	case kernel.Power[data.Vector]:
		return c.power(k.Kernel, k.Exponent)
	case kernel.Sum[data.Vector]:
		terms, err := c.compileAll(k)
		return concatenation(terms), err
	case kernel.Product[data.Vector]:
		factors, err := c.compileAll(k)
		if err != nil {
			return nil, err
		}
		return newTensor(factors), nil
	case kernel.Columns:
		kept := slices.DeleteFunc(slices.Clone(k.Features), func(feature int) bool {
			_, found := slices.BinarySearch(c.inputs, feature)
			return !found
		})
		return compiler{kept, append(c.subsets, k.Features)}.compile(k.Kernel)
	}
	return nil, fmt.Errorf("%w: only linear, poly and cosine kernels and their combinations do", ErrNoFiniteMap)
}

func (c compiler) compileAll(kernels []kernel.Numeric) (nodes []node, err error) {
	nodes = make([]node, len(kernels))
	for i, k := range kernels {
		if nodes[i], err = c.compile(k); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (c compiler) normalize(k kernel.Numeric) (node, error) {
	inner, err := c.compile(k)
	for _, features := range c.subsets {
		k = kernel.Columns{Kernel: k, Features: features}
	}
	return normalization{inner, k}, err
}

// power expands (factor·k + offset)ᵖ by the binomial theorem.
func (c compiler) power(base kernel.Numeric, p int) (node, error) {
	affine, ok := base.(kernel.Affine[data.Vector])
	if !ok {
		affine = kernel.Affine[data.Vector]{Kernel: base, Factor: 1}
	}
	if affine.Offset < 0 {
		return nil, fmt.Errorf("%w: it has the negative offset %v", ErrNoFiniteMap, affine.Offset)
	}
	inner, err := c.compile(affine.Kernel)
	if err != nil {
		return nil, err
	}
	weights := make([]float64, p+1)
	for q := range weights {
		weights[q] = math.Sqrt(binomial(float64(p), q)) * math.Pow(affine.Offset, float64(p-q)/2)
	}
	return newPolynomial(inner, math.Sqrt(affine.Factor), weights, true), nil
}
