package kernel_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

type (
	sum        = kernel.Sum[data.Vector]
	product    = kernel.Product[data.Vector]
	affine     = kernel.Affine[data.Vector]
	power      = kernel.Power[data.Vector]
	normalized = kernel.Normalized[data.Vector]
)

var linear = kernel.Linear{}

var expressions = map[string]kernel.Numeric{
	"rbf":                       kernel.RBF{},
	"Gaussian ( GAMMA = 2^-2)":  kernel.RBF{Gamma: 0.25},
	"rbf(stddev=2)":             kernel.RBF{Gamma: 0.125},
	"rbf(divisor=2)":            kernel.RBF{Gamma: 0.5},
	"laplace(gamma=4)":          kernel.Laplace{Sigma: 0.25},
	"manhattan(gamma=1e-3)":     kernel.Manhattan{Gamma: 0.001},
	"matern":                    kernel.Matern{Nu: 1.5},
	"matern(nu=5/2,length=3)":   kernel.Matern{Nu: 2.5, Length: 3},
	"chi2()":                    kernel.ChiSquared{},
	"poly":                      kernel.Polynomial{Degree: 3, Coef0: 1},
	"poly(coef0=0,degree=2)":    kernel.Polynomial{Degree: 2},
	"precomputed":               kernel.Precomputed{},
	"tanh(linear−1)":            kernel.Sigmoid{Gamma: 1, Coef0: -1},
	"tanh(2*linear)":            kernel.Sigmoid{Gamma: 2},
	"sigmoid(gamma=1,coef0=-1)": kernel.Sigmoid{Gamma: 1, Coef0: -1},
	"(linear+1)^5":              power{Kernel: affine{Kernel: linear, Factor: 1, Offset: 1}, Exponent: 5},
	"(-1+linear/4)^2":           power{Kernel: affine{Kernel: linear, Factor: 0.25, Offset: -1}, Exponent: 2},
	"rbf+cosine*linear^2":       sum{kernel.RBF{}, product{kernel.Cosine{}, power{Kernel: linear, Exponent: 2}}},
	"normalize(linear[7,1-3,2])": normalized{
		Kernel: kernel.Columns{Kernel: linear, Features: []int{1, 2, 3, 7}},
	},
}

func TestParse(t *testing.T) {
	for expression, want := range expressions {
		if got, err := kernel.Parse(expression); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", expression, got, err, want)
		}
	}
}

func TestParseErrorsPointAtTheFault(t *testing.T) {
	for _, c := range []struct {
		expression string
		column     int
		says       string
	}{
		{"", 1, "ends"},
		{"2+3", 1, "only a number"},
		{"rbf + rfb", 7, `no kernel "rfb"`},
		{"laplacian", 1, "manhattan"},
		{"rbf(sigma=2)", 5, "stddev=σ for exp(−d²/(2σ²)), or divisor=σ"},
		{"rbf(gamma=1,stddev=2)", 13, "give one"},
		{"rbf(gamma=1,gamma=2)", 13, "twice"},
		{"rbf(gamma=0)", 5, "positive"},
		{"rbf(stddev=1e200)", 1, "positive"},
		{"rbf(gamma=1e-999)", 11, "float64"},
		{"rbf(0.5)", 5, "gamma, stddev, divisor"},
		{"rbf(gamma=linear)", 11, "expected a number"},
		{"linear(gamma=1)", 8, "no parameters"},
		{"matern(nu=1)", 1, "0.5, 1.5 or 2.5"},
		{"poly(degree=2.5)", 6, "whole"},
		{"linear^0.5", 8, "whole"},
		{"linear−1 − rbf", 12, "subtracted"},
		{"0*rbf", 1, "positive"},
		{"rbf/0", 1, "finite"},
		{"(rbf", 5, `")"`},
		{"rbf linear", 5, "operator"},
		{"tanh(rbf)", 6, "tanh(gamma*linear"},
		{"rbf[]", 5, "column's number"},
		{"rbf[3-1]", 5, "backwards"},
		{"rbf[0-9223372036854775807]", 5, "more than"},
		{strings.Repeat("(", 1e6), 69, "nested"},
		{strings.Repeat("rbf+", 1e6), 4*kernel.MaxParts + 1, "parts"},
	} {
		_, err := kernel.Parse(c.expression)
		failure, ok := errors.AsType[*kernel.ExpressionError](err)
		if !ok || failure.Column != c.column || !strings.Contains(err.Error(), c.says) {
			t.Errorf("Parse(%.40q): %v; want column %d and %q", c.expression, err, c.column, c.says)
		}
	}
}

func TestParseWith(t *testing.T) {
	given := kernel.Parameters{Gamma: new(4.0), Degree: new(2), Coef0: new(0.0)}
	got, err := kernel.ParseWith("rbf(gamma=1) + laplace + poly + poly(coef0=3)", given)
	want := sum{
		kernel.RBF{Gamma: 1}, kernel.Laplace{Sigma: 0.25},
		kernel.Polynomial{Degree: 2, Gamma: 4}, kernel.Polynomial{Degree: 2, Gamma: 4, Coef0: 3},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	for expression, unused := range map[string]string{
		"linear": "gamma", "poly(gamma=2)": "gamma", "sigmoid": "degree", "poly(degree=2)": "degree", "poly(coef0=0)": "coef0",
	} {
		if _, err := kernel.ParseWith(expression, given); err == nil || !strings.HasPrefix(err.Error(), unused) {
			t.Errorf("%s: %v; want a complaint about %s", expression, err, unused)
		}
	}
	for _, bad := range []kernel.Parameters{{Gamma: new(0.0)}, {Degree: new(0)}} {
		if _, err := kernel.ParseWith("poly", bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func randomKernel(r *rand.Rand, depth int) kernel.Numeric {
	width := []float64{0, 1, r.ExpFloat64(), 1e-30 * r.Float64()}[r.IntN(4)]
	offset := []float64{0, r.NormFloat64()}[r.IntN(2)]
	if depth == 0 {
		return []kernel.Numeric{
			kernel.RBF{Gamma: width}, kernel.Laplace{Sigma: width}, kernel.Manhattan{Gamma: width},
			kernel.Matern{Nu: 2.5, Length: width}, kernel.ChiSquared{Gamma: width}, kernel.Cosine{}, linear,
			kernel.Polynomial{Degree: 2, Gamma: width, Coef0: offset}, kernel.Sigmoid{Gamma: width, Coef0: offset},
		}[r.IntN(9)]
	}
	a, b := randomKernel(r, depth-1), randomKernel(r, r.IntN(depth))
	return []kernel.Numeric{
		sum{a, b}, sum{b, a, b}, product{a, b}, product{b, a}, affine{Kernel: a, Factor: 1 + width, Offset: offset},
		power{Kernel: a, Exponent: 1 + r.IntN(3)}, normalized{Kernel: a},
		kernel.Columns{Kernel: a, Features: []int{r.IntN(2), 2, 3 + r.IntN(2)}},
	}[r.IntN(8)]
}

func checkRoundTrip(t *testing.T, k kernel.Numeric) {
	t.Helper()
	text, err := kernel.Format(k)
	if err != nil {
		t.Fatal(err)
	}
	if back, err := kernel.Parse(text); err != nil || !reflect.DeepEqual(back, k) {
		t.Fatalf("%#v became %q, then %#v, %v", k, text, back, err)
	}
}

func TestFormatRoundTrips(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		checkRoundTrip(t, randomKernel(r, r.IntN(5)))
	}
	var deepest kernel.Numeric = kernel.Sigmoid{Coef0: -1}
	for range kernel.MaxDepth {
		deepest = normalized{Kernel: deepest}
	}
	checkRoundTrip(t, deepest)
}

// embedding is a user's kernel that inherits a built-in one's methods.
type embedding struct{ kernel.RBF }

func TestFormatRefusesAUsersKernel(t *testing.T) {
	if text, err := kernel.Format(sum{linear, embedding{}}); err == nil {
		t.Errorf("got %q", text)
	}
}

func FuzzParse(f *testing.F) {
	for expression := range expressions {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		if k, err := kernel.Parse(expression); err == nil {
			checkRoundTrip(t, k)
		}
	})
}
