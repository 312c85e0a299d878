package modelspec

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/mercer-ml/mercer/data"
)

// Method is a way to fit a model: one of the structs of package mercer, whose fields are some of [Hyperparameters].
type Method interface {
	// Name is the method's name on the command line and in model files.
	Name() string
	Task() Task
}

// Task is the kind of value that a model predicts.
type Task int

// The tasks. Package mercer documents them.
const (
	Classification Task = iota
	Regression
	Novelty
	Projection
)

// MaxClasses is the maximum number of classes of a target.
const MaxClasses = 1000

// ProbabilitySource says how a method gets probabilities.
type ProbabilitySource int

// The sources of probabilities.
const (
	NoProbabilities ProbabilitySource = iota + 1
	// Calibrated fits them to held-out scores, on request.
	Calibrated
	// LogOdds has scores that are log-odds. With more than two classes, each class has its own function.
	LogOdds
)

// MethodDescriptor describes one method. Validation, defaults, tuning, the model file and the command's flags read it,
// and keep no list of methods themselves.
type MethodDescriptor struct {
	// Method is the zero value of the method's struct.
	Method
	Probabilities ProbabilitySource
	// IsDefault marks the method that fits a target of its task when none is given.
	IsDefault bool
	// SmoothLoss is set if the loss is differentiable, so that the solver multiplies by the whole kernel matrix.
	SmoothLoss bool
	// SupportsCenters is set if the method can be fitted on Nyström centers.
	SupportsCenters bool
	// UsesTargetUnit is set if C and Epsilon have the unit of the target.
	UsesTargetUnit bool
	// DefaultNu is required if the method has Nu.
	DefaultNu float64
}

var descriptors []*MethodDescriptor

// RegisterMethod adds a descriptor. Call it during package initialization.
func RegisterMethod(d MethodDescriptor) { descriptors = append(descriptors, &d) }

// Methods returns every descriptor, in the order of registration.
func Methods() []*MethodDescriptor { return descriptors }

// LookupMethod returns nil if no method has the name.
func LookupMethod(name string) *MethodDescriptor {
	for _, d := range descriptors {
		if d.Name() == name {
			return d
		}
	}
	return nil
}

// Describe returns the descriptor of a method that has passed [CheckMethod].
func Describe(method Method) *MethodDescriptor { return LookupMethod(method.Name()) }

// Has reports whether the method has the field of [Hyperparameters] with the given name.
func (d *MethodDescriptor) Has(field string) bool {
	_, found := reflect.TypeOf(d.Method).FieldByName(field)
	return found
}

// New returns the method with those of the hyperparameters that it has.
func (d *MethodDescriptor) New(h Hyperparameters) Method {
	method := reflect.New(reflect.TypeOf(d.Method)).Elem()
	for field, value := range method.Fields() {
		value.Set(reflect.ValueOf(h).FieldByName(field.Name))
	}
	return method.Interface().(Method)
}

// Dereference returns the registered struct that a method points to or embeds, and nil for a nil pointer. It returns any
// other method unchanged, for [CheckMethod] to reject.
func Dereference(method Method) Method {
	value := reflect.Indirect(reflect.ValueOf(method))
	switch {
	case !value.IsValid():
		return nil
	case isRegistered(value.Type()):
		return value.Interface().(Method)
	case value.Kind() != reflect.Struct:
		return method
	}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if field.Anonymous && field.IsExported() && field.Type.Implements(reflect.TypeFor[Method]()) {
			fieldValue, err := value.FieldByIndexErr(field.Index)
			if err != nil { // The path to the field has a nil pointer.
				return nil
			}
			embedded, _ := reflect.TypeAssert[Method](fieldValue)
			return Dereference(embedded)
		}
	}
	return method
}

func isRegistered(methodType reflect.Type) bool {
	return slices.ContainsFunc(descriptors, func(d *MethodDescriptor) bool { return reflect.TypeOf(d.Method) == methodType })
}

// CheckMethod returns an error unless a dereferenced method has a registered type and valid hyperparameters.
func CheckMethod(method Method) error {
	if !isRegistered(reflect.TypeOf(method)) {
		return fmt.Errorf("%T is not a method of package mercer", method)
	}
	return HyperparametersOf(method).check()
}

// HasFreeBias reports whether a method optimizes the bias, so that each function's coefficients sum to zero.
func HasFreeBias(method Method) bool {
	return method.Task() != Novelty && !HyperparametersOf(method).NoBias
}

// ResolveMethod dereferences a method, and replaces nil by the default for the target y.
func ResolveMethod(method Method, y data.Target) Method {
	if method = Dereference(method); method != nil {
		return method
	}
	return DefaultMethod(inferTask(y))
}

// DefaultMethod returns the default method of Classification or Regression.
func DefaultMethod(task Task) Method {
	return descriptors[slices.IndexFunc(descriptors, func(d *MethodDescriptor) bool { return d.IsDefault && d.Task() == task })].Method
}

// inferTask implements the rule that mercer.MethodFor documents.
func inferTask(y data.Target) Task {
	counts, isInteger := map[float64]int{}, true
	low, high, minCount := math.Inf(1), math.Inf(-1), y.Len()
	for _, value := range y.Values {
		if counts[value]++; len(counts) > MaxClasses && y.Names == nil {
			return Regression
		}
		low, high, isInteger = min(low, value), max(high, value), isInteger && value == math.Trunc(value)
	}
	for _, count := range counts {
		minCount = min(minCount, count)
	}
	distinct := len(counts)
	repeats := 3*distinct <= y.Len()
	if y.Names != nil || distinct <= 2 || distinct <= 5 && repeats ||
		isInteger && (distinct <= 20 && repeats || minCount >= 3 && high-low < 2*float64(distinct)) {
		return Classification
	}
	return Regression
}

// SerializedMethod is the form in which a worker receives a method.
type SerializedMethod struct {
	Name            string
	Hyperparameters Hyperparameters
}

// SerializeMethod is the inverse of [SerializedMethod.Method].
func SerializeMethod(method Method) SerializedMethod {
	return SerializedMethod{method.Name(), HyperparametersOf(method)}
}

// Method returns an error if the name is unknown.
func (s SerializedMethod) Method() (Method, error) {
	d := LookupMethod(s.Name)
	if d == nil {
		return nil, fmt.Errorf("unknown method %q", s.Name)
	}
	return d.New(s.Hyperparameters), nil
}
