package mercer_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

var exhaustive = flag.Bool("exhaustive", false, "try every kernel and shape with every variant, instead of taking them in turn")

// A variant is a method, with the settings that send it down one path.
type variant struct {
	name     string
	method   mercer.Method
	settings mercer.Settings
}

var (
	onValues   = mercer.Settings{Space: mercer.SpaceKernel}
	lifted     = mercer.Settings{Space: mercer.SpaceLifted}
	calibrated = mercer.Settings{Probability: true}
	onCenters  = mercer.Settings{Centers: 12}
	balanced   = mercer.ClassWeights{Balanced: true}
)

var everyVariant = []variant{
	{"svc", mercer.SVC{C: 3}, onValues},
	{"svc without bias", mercer.SVC{C: 3, NoBias: true}, onValues},
	{"svc balanced", mercer.SVC{C: 3, ClassWeights: balanced}, mercer.Settings{}},
	{"svc calibrated", mercer.SVC{C: 3}, calibrated},
	{"svc lifted", mercer.SVC{C: 3}, lifted},
	{"svc on centers", mercer.SVC{C: 3}, onCenters},
	{"svc calibrated on centers", mercer.SVC{C: 3}, mercer.Settings{Centers: 12, Probability: true}},
	{"nu-svc", mercer.NuSVC{Nu: 0.63}, onValues},
	{"nu-svc calibrated", mercer.NuSVC{Nu: 0.63}, calibrated},
	{"nu-svc lifted", mercer.NuSVC{Nu: 0.63}, lifted},
	{"svr", mercer.SVR{}, onValues},
	{"svr without bias", mercer.SVR{NoBias: true}, onValues},
	{"svr calibrated", mercer.SVR{}, calibrated},
	{"svr lifted", mercer.SVR{}, lifted},
	{"svr on centers", mercer.SVR{}, onCenters},
	{"nu-svr", mercer.NuSVR{Nu: 0.43}, onValues},
	{"nu-svr calibrated", mercer.NuSVR{Nu: 0.43}, calibrated},
	{"nu-svr lifted", mercer.NuSVR{Nu: 0.43}, lifted},
	{"one-class", mercer.OneClass{Nu: 0.23}, onValues},
	{"one-class calibrated", mercer.OneClass{Nu: 0.23}, calibrated},
	{"one-class lifted", mercer.OneClass{Nu: 0.23}, lifted},
	{"logistic", mercer.Logistic{C: 3}, onValues},
	{"logistic without bias", mercer.Logistic{C: 3, NoBias: true, ClassWeights: balanced}, onValues},
	{"logistic lifted", mercer.Logistic{C: 3}, lifted},
	{"logistic on centers", mercer.Logistic{C: 3}, onCenters},
	{"ridge", mercer.Ridge{C: 3}, onValues},
	{"ridge without bias", mercer.Ridge{C: 3, NoBias: true}, onValues},
	{"ridge lifted", mercer.Ridge{C: 3}, lifted},
	{"ridge on centers", mercer.Ridge{C: 3, NoBias: true}, onCenters},
}

// everyKernel has an expression for each kind that is valid. "own" is one that only Eval can compute.
var everyKernel = withBuiltinKernels("rbf", "linear", "laplace", "poly(degree=2)", "matern(nu=2.5)", "own", "manhattan", "cosine", "chi2",
	"0.5*rbf[1-3] + normalize((linear + 1)^2)*matern", "precomputed")

// withBuiltinKernels appends each positive definite built-in kernel that no expression starts with.
func withBuiltinKernels(expressions ...string) []string {
	for _, name := range kernelspec.Names() {
		isListed := slices.ContainsFunc(expressions, func(expression string) bool { return strings.HasPrefix(expression, name) })
		if !isListed && kernelspec.FormulaOf(succeeded(kernel.Parse(name))).PositiveDefinite {
			expressions = append(expressions, name)
		}
	}
	return expressions
}

// kernels returns those of some expressions that the variant can take: all of them, or the one whose turn it is.
func (v variant) kernels(expressions []string, turn int) []string {
	if v.settings.Space == mercer.SpaceLifted {
		expressions = slices.DeleteFunc(slices.Clone(expressions), func(e string) bool {
			return e != "linear" && e != "cosine" && !strings.HasPrefix(e, "poly")
		})
	}
	if *exhaustive || len(expressions) == 0 {
		return expressions
	}
	return expressions[turn%len(expressions):][:1]
}

// eachVariant runs a test on rings of three classes, for each variant and its kernels among the given ones.
func eachVariant(t *testing.T, rows int, expressions []string, test func(t *testing.T, c problem, expression string)) {
	for turn, v := range everyVariant {
		for _, expression := range v.kernels(expressions, turn) {
			c := ringCase(rows, 3, 3)
			if c.method, c.settings = v.method, v.settings; v.method.Name() == "nu-svc" { // Rings overlap under a linear kernel.
				c = c.mapped(func(row, feature int, value float64) float64 { return value + 4*indicator(row%3 == feature) })
			}
			t.Run(v.name+"/"+expression, func(t *testing.T) { test(t, c, expression) })
		}
	}
}

// with gives a problem the kernel of an expression, and rows that suit it.
func (c problem) with(expression string) problem {
	switch expression {
	case "own":
		c.kernel = kernel.Func[data.Vector](kernel.Resolve[data.Vector](kernel.RBF{}, c.x, nil).Eval)
		return c
	case "chi2":
		c = c.mapped(func(_, _ int, value float64) float64 { return math.Abs(value) })
	case "precomputed":
		k, rows := kernel.Resolve[data.Vector](kernel.RBF{}, c.x, nil), make(data.Slice[data.Vector], len(c.x))
		for i, a := range c.x {
			rows[i] = data.Vector{Index: upTo(len(c.x) + 1), Value: []float64{float64(i + 1)}}
			for _, b := range c.x {
				rows[i].Value = append(rows[i].Value, k.Eval(a, b))
			}
		}
		c.x = rows
	}
	c.kernel = succeeded(kernel.Parse(expression))
	return c
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// A shape is a kind of data. Between them, the shapes reach every form of the kernel matrix.
type shape struct {
	name              string
	classes, features int
	// draw returns a value. It tends to be higher if the feature is a sign of the row's class.
	draw func(r *rand.Rand, feature int, sign float64) float64
}

func indicator(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func normal(r *rand.Rand, _ int, sign float64) float64 { return 1 + 2*sign + r.NormFloat64() }

var everyShape = []shape{
	{"narrow", 2, 4, normal},
	{"mixed units", 3, 7, func(r *rand.Rand, feature int, sign float64) float64 {
		return math.Pow10(feature-3) * (3 + normal(r, 0, sign))
	}},
	{"binary", 2, 60, func(r *rand.Rand, _ int, sign float64) float64 { return indicator(r.Float64() < 0.1+0.12*sign) }},
	{"small integers", 3, 48, func(r *rand.Rand, _ int, sign float64) float64 { return float64(r.IntN(9 + 4*int(sign))) }},
	{"text", 4, 300, func(r *rand.Rand, feature int, sign float64) float64 {
		return indicator(r.Float64() < (1+3*sign)/float64(2+feature)) * (0.1 + 0.4*r.Float64())
	}},
	{"many classes", 9, 10, normal},
	{"numbers and flags", 2, 40, func(r *rand.Rand, feature int, sign float64) float64 {
		if feature < 6 {
			return normal(r, feature, sign)
		}
		return indicator(r.Float64() < 0.04+0.06*sign)
	}},
}

// problem has sparse rows, of which every tenth repeats an earlier one. A regression's target is the class plus noise.
func (s shape) problem(v variant, rows int) problem {
	r, c := rand.New(rand.NewPCG(uint64(rows), 3)), problem{method: v.method, settings: v.settings, scaled: true}
	for row := range rows {
		x, class := data.Vector{Index: []int{}}, row%s.classes
		for feature := range s.features {
			if value := s.draw(r, feature, indicator(feature%s.classes == class)); value != 0 {
				x.Index, x.Value = append(x.Index, feature+1), append(x.Value, value)
			}
		}
		y := float64(class) + indicator(v.method.Task() == mercer.Regression)*r.NormFloat64()/2
		if row%10 == 9 {
			x, y = c.x[row-s.classes], c.y.Values[row-s.classes]
		}
		c.x, c.y.Values = append(c.x, x), append(c.y.Values, y)
	}
	return c
}

// largest returns the greatest magnitude in a table, or 1 if that is more.
func largest(table [][]float64) float64 {
	return max(1, floats.Norm(slices.Concat(table...), math.Inf(1)))
}
