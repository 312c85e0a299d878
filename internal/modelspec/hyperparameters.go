package modelspec

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Hyperparameters has the fields of all methods. A zero field stands for its default.
type Hyperparameters struct {
	C, Lambda, Nu float64
	Epsilon       *float64
	NoBias        bool
	ClassWeights  ClassWeights
	Components    int
}

// HyperparametersOf returns the fields of a dereferenced method. Those that it lacks are zero.
func HyperparametersOf(method Method) (h Hyperparameters) {
	for field, value := range reflect.ValueOf(&h).Elem().Fields() {
		if own := reflect.ValueOf(method).FieldByName(field.Name); own.IsValid() && own.Type() == field.Type {
			value.Set(own)
		}
	}
	return h
}

func (h Hyperparameters) check() error {
	if h.C != 0 && h.Lambda != 0 {
		return fmt.Errorf("the parameters C=%v and lambda=%v are mutually exclusive", h.C, h.Lambda)
	}
	if !(h.Nu >= 0 && h.Nu <= 1) {
		return fmt.Errorf("nu is %v, but must be above 0 and at most 1", h.Nu)
	}
	if h.Components < 0 || h.Components > MaxComponents {
		return fmt.Errorf("the number of components is %d, but must be from 1 to %d", h.Components, MaxComponents)
	}
	for label, weight := range h.ClassWeights.ByLabel {
		if !(weight > 0) || !number.IsFinite(weight) {
			return fmt.Errorf("the weight of class %s is %v, but must be finite and positive", label, weight)
		}
	}
	return cmp.Or(number.CheckNonNegative("C", h.C), number.CheckNonNegative("lambda", h.Lambda),
		number.CheckNonNegative("epsilon", *cmp.Or(h.Epsilon, new(0.0))))
}

// ClassWeights multiply the weight of each row by a factor for its class.
type ClassWeights struct {
	// Balanced gives every class the same total weight.
	Balanced bool `json:"balanced,omitzero"`
	// ByLabel has positive factors for some classes. The others have 1.
	ByLabel map[string]float64 `json:"by_label,omitempty"`
}
