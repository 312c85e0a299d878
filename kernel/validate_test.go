package kernel_test

import (
	"math"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func TestValidate(t *testing.T) {
	cycle := &normalized{}
	cycle.Kernel = cycle
	var doubling kernel.Numeric = linear
	for range 60 {
		doubling = sum{doubling, doubling}
	}
	for says, kernels := range map[string][]kernel.Numeric{
		"nil": {nil, (*kernel.RBF)(nil), kernel.Func[data.Vector](nil), sum{linear, nil}, normalized{}},
		"positive": {
			kernel.RBF{Gamma: -1}, &kernel.Laplace{Sigma: math.NaN()}, kernel.Manhattan{Gamma: math.Inf(1)},
			kernel.RBFFromStdDev(-1), kernel.RBFFromStdDev(0), kernel.RBFFromDivisor(math.Inf(1)), affine{Kernel: linear},
		},
		"finite":      {kernel.Sigmoid{Coef0: math.NaN()}, affine{Kernel: linear, Factor: 1, Offset: math.Inf(-1)}},
		"whole":       {kernel.Polynomial{}, power{Kernel: linear, Exponent: kernel.MaxDegree + 1}},
		"0.5, 1.5":    {kernel.Matern{}},
		"at least":    {sum{}, product{}, kernel.Columns{Kernel: linear}},
		"ascending":   {kernel.Columns{Kernel: linear, Features: []int{2, 2}}},
		"precomputed": {sum{kernel.Precomputed{}}},
		"nested":      {cycle},
		"parts":       {doubling},
	} {
		for i, k := range kernels {
			if err := kernel.Validate(k); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%s, case %d: %v", says, i, err)
			}
		}
	}
	for _, k := range []kernel.Numeric{open, &kernel.Precomputed{}, embedding{kernel.RBF{Gamma: -1}}} {
		if err := kernel.Validate(k); err != nil {
			t.Errorf("%#v: %v", k, err)
		}
	}
}

func TestCheckSample(t *testing.T) {
	k := sum{kernel.RBF{}, kernel.Columns{Kernel: &kernel.ChiSquared{}, Features: []int{2}}}
	if err := kernel.CheckSample(k, data.Point(-1, 0)); err != nil {
		t.Error(err)
	}
	if err := kernel.CheckSample(k, data.Point(1, -2)); err == nil || !strings.Contains(err.Error(), "feature 2 is -2") {
		t.Error(err)
	}
}
