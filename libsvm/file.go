// Package libsvm reads and writes LIBSVM's model and range files, and trains and predicts by LIBSVM's rules.
//
// [ReadModel] opens a model file as a Mercer model, and [Export] goes the other way. A [File] is the model as LIBSVM
// sees it. Its order of classes and its rules for ties and probabilities differ from Mercer's.
package libsvm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/kernel"
)

// Type is a formulation, numbered as in svm-train's -s.
type Type int

// The formulations.
const (
	CSVC Type = iota
	NuSVC
	OneClass
	EpsilonSVR
	NuSVR
)

var typeNames = []string{"c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"}

// Task returns the kind of thing that t predicts.
func (t Type) Task() mercer.Task {
	switch t {
	case CSVC, NuSVC:
		return mercer.Classification
	case OneClass:
		return mercer.Novelty
	default:
		return mercer.Regression
	}
}

// KernelType is one of LIBSVM's kernels, numbered as in svm-train's -t.
type KernelType int

// The kernels.
const (
	Linear KernelType = iota
	Polynomial
	RBF
	Sigmoid
	Precomputed
)

var kernelNames = []string{"linear", "polynomial", "rbf", "sigmoid", "precomputed"}

// Kernel is a kernel as LIBSVM states it. Each type ignores the parameters that it doesn't have.
type Kernel struct {
	Type         KernelType
	Degree       int
	Gamma, Coef0 float64
}

func (k Kernel) hasDegree() bool { return k.Type == Polynomial }
func (k Kernel) hasCoef0() bool  { return k.Type == Polynomial || k.Type == Sigmoid }
func (k Kernel) hasGamma() bool  { return k.hasCoef0() || k.Type == RBF }

func (k Kernel) numeric() kernel.Numeric {
	// To package kernel, a zero is a parameter still to be chosen. Here it makes the kernel constant.
	if k.hasGamma() && k.Gamma == 0 || k.hasDegree() && k.Degree == 0 {
		value := 1.0
		switch k.Type {
		case Polynomial:
			value = math.Pow(k.Coef0, float64(k.Degree))
		case Sigmoid:
			value = math.Tanh(k.Coef0)
		default:
		}
		return kernel.Func[data.Vector](func(_, _ data.Vector) float64 { return value })
	}
	switch k.Type {
	case Polynomial:
		return kernel.Polynomial{Degree: k.Degree, Gamma: k.Gamma, Coef0: k.Coef0}
	case RBF:
		return kernel.RBF{Gamma: k.Gamma}
	case Sigmoid:
		return kernel.Sigmoid{Gamma: k.Gamma, Coef0: k.Coef0}
	case Precomputed:
		return kernel.Precomputed{}
	default:
		return kernel.Linear{}
	}
}

// File is the content of a model file. It is immutable, and safe for concurrent use.
type File struct {
	kind   Type
	kernel Kernel
	// A classifier has a label and a count of vectors for each class. Its vectors are grouped by class.
	labels []float64
	counts []int
	// These have an entry for each function, which is Σ coef·K − rho and positive for the earlier class of its pair.
	rho, probA, probB []float64
	marks             []float64 // of a one-class model's probabilities
	vectors           data.Samples[data.Vector]
	coef              []float64 // classes−1 for each vector

	scorer func() (*mercer.Model[data.Vector], error) // made on first use
}

// Type returns the formulation.
func (f *File) Type() Type { return f.kind }

// Labels returns a classifier's labels in the order of the file, which is that of its probabilities.
func (f *File) Labels() []float64 { return slices.Clone(f.labels) }

// Vectors returns the number of support vectors.
func (f *File) Vectors() int { return f.vectors.Len() }

// classes is nr_class, which is 2 for a model without classes.
func (f *File) classes() int {
	if f.kind.Task() != mercer.Classification {
		return 2
	}
	return len(f.labels)
}

// pairIndex returns the position among the pairs of the classes a and b, in either order, and whether a is the later
// (1) or the earlier (−1).
func pairIndex(classes, a, b int) (index int, sign float64) {
	if sign = -1; a > b {
		a, b, sign = b, a, 1
	}
	return a*(2*classes-a-1)/2 + b - a - 1, sign
}

// getCoefColumn returns where a vector of the given class stores its coefficient against class other.
func getCoefColumn(class, other int) int {
	if other > class {
		return other - 1
	}
	return other
}

// term locates the coefficient of one support vector in one function.
type term struct{ function, vector, coefIndex int }

// terms yields a term for each entry of coef.
func (f *File) terms(yield func(term) bool) {
	counts, vector := f.counts, 0
	if counts == nil {
		counts = []int{len(f.coef), 0}
	}
	for class, count := range counts {
		for range count {
			for other := range counts {
				function, _ := pairIndex(len(counts), class, other)
				if other != class && !yield(term{function, vector, vector*(len(counts)-1) + getCoefColumn(class, other)}) {
					return
				}
			}
			vector++
		}
	}
}

// functions returns the file's functions, in its own order and with its own signs.
func (f *File) functions() []mercer.Function {
	functions := make([]mercer.Function, len(f.rho))
	for i, rho := range f.rho {
		functions[i].Bias = -rho
	}
	for t := range f.terms {
		if coef, function := f.coef[t.coefIndex], &functions[t.function]; coef != 0 {
			function.Vectors, function.Coef = append(function.Vectors, t.vector), append(function.Coef, coef)
		}
	}
	return functions
}

// Model returns f as a Mercer model, which sorts its classes and follows Mercer's rules. The file doesn't hold C, Nu or
// Epsilon, so those are zero in the model's method, and its summary is empty.
func (f *File) Model() (*mercer.Model[data.Vector], error) {
	const bytesPerCoefficient, bytesPerFunction = 32, 128 // including the growth of slices
	nonZeroCount := int64(floats.Count(func(coef float64) bool { return coef != 0 }, f.coef))
	if err := memlimit.CheckAllocation("loading the model", bytesPerCoefficient*nonZeroCount+bytesPerFunction*int64(len(f.rho))); err != nil {
		return nil, err
	}
	methods := []mercer.Method{mercer.SVC{}, mercer.NuSVC{}, mercer.OneClass{}, mercer.SVR{}, mercer.NuSVR{}}
	d := mercer.Definition[data.Vector]{Method: methods[f.kind], Kernel: f.kernel.numeric(), Vectors: f.vectors, Functions: f.functions()}
	d.Classes = data.Numbers(slices.Sorted(slices.Values(f.labels))...)
	if f.HasProbabilities() {
		d.Calibration = &mercer.Calibration{Sigmoids: make([]mercer.Sigmoid, len(f.probB)), LaplaceScale: f.LaplaceScale(), Marks: f.marks}
	}
	functions := slices.Clone(d.Functions)
	for i, functionIndex := range f.functionIndices(d.Classes.Values) {
		function := functions[i]
		for k := range function.Coef {
			function.Coef[k] *= functionIndex.sign
		}
		function.Bias *= functionIndex.sign
		if d.Functions[functionIndex.index] = function; f.probB != nil {
			d.Calibration.Sigmoids[functionIndex.index] = mercer.Sigmoid{Slope: -f.probA[i], Offset: -functionIndex.sign * f.probB[i]}
		}
	}
	return mercer.NewModel(d)
}

// functionIndex says which of a Mercer model's functions a file's function is, and the sign between the two.
type functionIndex struct {
	index int
	sign  float64
}

// functionIndices returns the functionIndex of each function, given the sorted classes.
func (f *File) functionIndices(classes []float64) []functionIndex {
	if f.labels == nil {
		return []functionIndex{{0, 1}}
	}
	var functionIndices []functionIndex
	for a, b := range calibrate.Pairs(len(f.labels)) {
		a, _ = slices.BinarySearch(classes, f.labels[a])
		b, _ = slices.BinarySearch(classes, f.labels[b])
		index, sign := pairIndex(len(classes), a, b)
		functionIndices = append(functionIndices, functionIndex{index, sign})
	}
	return functionIndices
}

// checkLabel reports whether a model file can hold a label.
func checkLabel(label float64) error {
	if label != math.Trunc(label) || label < math.MinInt32 || label > math.MaxInt32 {
		return fmt.Errorf("the label %v is not a 32-bit integer, and a LIBSVM model holds no other: renumber the classes, or use a regression", label)
	}
	return nil
}
