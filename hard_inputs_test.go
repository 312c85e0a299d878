package mercer_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// These are labels, weights and rows that other kernel-machine libraries have mishandled.

func (c problem) classifies() bool { return c.method.Task() == mercer.Classification }

func TestHardCaseClassesAreSortedWhateverComesFirst(t *testing.T) {
	eachVariant(t, 30, everyKernel, func(t *testing.T, c problem, expression string) {
		if !c.classifies() {
			return
		}
		c = c.with(expression)
		c.y = data.Labels(slices.Repeat([]string{"pear", "apple", "fig"}, 10)...)
		model := c.mustFit(t)
		if names := model.Definition().Classes.Names; !slices.Equal(names, []string{"apple", "fig", "pear"}) {
			t.Errorf("the classes are %v", names)
		}
		c.checkOptimal(t, model)
	})
}

func TestHardCaseMarginsDecideATieOfVotes(t *testing.T) {
	// Class 1 beats 0, 0 beats 2, and 2 beats 1 by far.
	model, err := mercer.NewModel(mercer.Definition[data.Vector]{Method: mercer.SVC{}, Kernel: kernel.RBF{Gamma: 1}, Classes: data.Numbers(0, 1, 2),
		Vectors: data.Slice[data.Vector]{}, Functions: []mercer.Function{{Bias: 0.1}, {Bias: -0.1}, {Bias: 3}}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := model.Predict(t.Context(), data.Slice[data.Vector]{data.Point(1)}); err != nil || got.Values[0] != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestHardCaseFractionalLabelsAreDistinctClasses(t *testing.T) {
	eachVariant(t, 30, everyKernel, func(t *testing.T, c problem, expression string) {
		if !c.classifies() {
			return
		}
		c = c.with(expression)
		want, labels := ask(t, c.mustFit(t), c.x), []float64{0.2, 0.7, math.Nextafter(0.7, 1)}
		for row, class := range c.y.Values {
			c.y.Values[row], want.predicted[row] = labels[int(class)], labels[int(want.predicted[row])]
		}
		got := ask(t, c.mustFit(t), c.x)
		if want.wantAnswers(t, "fractional labels", got); !slices.Equal(got.predicted, want.predicted) {
			t.Errorf("predicted %v, want %v", got.predicted, want.predicted)
		}
	})
}

func (c problem) wantRefusal(t *testing.T, cause string) {
	t.Helper()
	if model, err := c.fit(t); model != nil || err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func TestHardCaseThousandsOfLabelsAreRefused(t *testing.T) {
	c := ringCase(30_000, 30_000, 2)
	c.kernel = tripwire(1, func() { t.Error("the kernel was used") })
	for _, v := range everyVariant {
		if c.method, c.settings = v.method, v.settings; c.classifies() {
			c.wantRefusal(t, "use a regression")
		}
	}
}

func TestHardCaseBadDataNamesItsCause(t *testing.T) {
	all := func(value float64) []float64 { return slices.Repeat([]float64{value}, 21) }
	eachVariant(t, 21, []string{"linear", "rbf"}, func(t *testing.T, c problem, expression string) {
		faults := map[string]func(c *problem){
			"no rows":                      func(c *problem) { c.x, c.y = nil, data.Target{} },
			"row 5: feature 2":             func(c *problem) { c.x[4] = data.Point(1, math.Inf(1)) },
			"row 6: feature 1":             func(c *problem) { c.x[5] = data.Point(math.NaN()) },
			"every row has weight zero":    func(c *problem) { c.settings.Weights = all(0) },
			"row 1: the weight is -1":      func(c *problem) { c.settings.Weights = all(-1) },
			"row 1: the weight is NaN":     func(c *problem) { c.settings.Weights = all(math.NaN()) },
			"the sum of the weights":       func(c *problem) { c.settings.Weights = all(1e308) },
			"21 rows, but 20 weights":      func(c *problem) { c.settings.Weights = all(1)[1:] },
			"the tolerance is NaN":         func(c *problem) { c.settings.Tolerance = math.NaN() },
			"the memory limit leaves 0 MB": func(c *problem) { c.settings.Memory = 1000 },
		}
		if c.settings.Space != mercer.SpaceLifted {
			faults["not numbers"] = func(c *problem) {
				c.kernel = kernel.Func[data.Vector](func(_, _ data.Vector) float64 { return math.NaN() })
			}
		}
		switch c.method.Task() {
		case mercer.Classification:
			faults["at least two classes"] = func(c *problem) { c.y.Values = all(1) }
			faults["every row is of class 2"] = func(c *problem) { c.settings.Weights = slices.Repeat([]float64{0, 0, 1}, 7) }
			faults["20 target values"] = func(c *problem) { c.y.Values = c.y.Values[1:] }
		case mercer.Regression:
			faults["row 3: the target is NaN"] = func(c *problem) { c.y.Values[2] = math.NaN() }
			faults["needs a numeric target"] = func(c *problem) { c.y.Names = []string{"a", "b", "c"} }
		default:
		}
		for cause, spoil := range faults {
			spoilt := c.with(expression).subset(upTo(21))
			spoil(&spoilt)
			spoilt.wantRefusal(t, cause)
		}
	})
}

// A reader that fails returns a nil matrix, which a careless program passes on.
func TestHardCaseNilSamplesHaveNoRows(t *testing.T) {
	y := data.Numbers(0, 1)
	model, err := mercer.Fit(t.Context(), nil, kernel.RBF{}, data.Slice[data.Vector]{data.Point(1), data.Point(2)}, y)
	if err != nil {
		t.Fatal(err)
	}
	for _, x := range []data.Samples[data.Vector]{nil, (*data.Matrix)(nil)} {
		if _, err := mercer.Fit(t.Context(), nil, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), "no rows") {
			t.Errorf("fitting a nil %T: %v", x, err)
		}
		if predicted, err := model.Predict(t.Context(), x); err != nil || predicted.Len() != 0 {
			t.Errorf("predicting a nil %T: %v, %v", x, predicted, err)
		}
	}
}

func TestHardCaseAPointerToAMethodIsThatMethod(t *testing.T) {
	x, y := clouds(1, 40, 2)
	for pointer, want := range map[*mercer.SVC]float64{nil: 1, {C: 3}: 3} {
		path := succeeded(mercer.Settings{}.NewPath(t.Context(), pointer, kernel.RBF{}, x, y))
		if _, isValue := path.Method().(mercer.SVC); !isValue {
			t.Errorf("the path's method is a %T", path.Method())
		}
		d := succeeded(mercer.Fit(t.Context(), pointer, kernel.RBF{}, x, y)).Definition()
		if got := d.Method.(mercer.SVC).C; got != want {
			t.Errorf("C is %v, want %v", got, want)
		}
		d.Method = pointer
		_, errModel := mercer.NewModel(d)
		_, errPath := path.Fit(pointer)
		if (errModel != nil) != (pointer == nil) || (errPath != nil) != (pointer == nil) {
			t.Errorf("%v gave the errors %v and %v", pointer, errModel, errPath)
		}
	}
}

func TestHardCaseBadParametersNameTheirCause(t *testing.T) {
	nan, unknown := math.NaN(), mercer.ClassWeights{ByLabel: map[string]float64{"7": 2}}
	for cause, methods := range map[string][]mercer.Method{
		"C is NaN":             {mercer.SVC{C: nan}, mercer.SVR{C: nan}, mercer.NuSVR{C: nan}, mercer.Logistic{C: nan}, mercer.Ridge{C: nan}},
		"C is -1":              {mercer.SVC{C: -1}, mercer.SVR{C: -1}, mercer.NuSVR{C: -1}, mercer.Logistic{C: -1}, mercer.Ridge{C: -1}},
		"nu is NaN":            {mercer.NuSVC{Nu: nan}, mercer.NuSVR{Nu: nan}, mercer.OneClass{Nu: nan}},
		"nu is 2":              {mercer.NuSVC{Nu: 2}, mercer.NuSVR{Nu: 2}, mercer.OneClass{Nu: 2}},
		"epsilon is -1":        {mercer.SVR{Epsilon: new(-1.0)}},
		"mutually exclusive":   {mercer.SVC{C: 1, Lambda: 1}, mercer.SVR{C: 1, Lambda: 1}, mercer.Logistic{C: 1, Lambda: 1}, mercer.Ridge{C: 1, Lambda: 1}},
		"no row of that class": {mercer.SVC{ClassWeights: unknown}, mercer.Logistic{ClassWeights: unknown}},
	} {
		c := ringCase(20, 2, 2)
		for _, c.method = range methods {
			c.wantRefusal(t, cause)
		}
	}
}

// Weights of 0 and 2 on single rows are among the invariants.
func TestHardCaseWeightZeroOnAClassDropsIt(t *testing.T) {
	eachVariant(t, 45, everyKernel, func(t *testing.T, c problem, expression string) {
		c = c.with(expression)
		kept := slices.DeleteFunc(upTo(45), func(row int) bool { return row%3 == 1 })
		without := c.subset(kept).mustFit(t)
		c.settings.Weights = slices.Repeat([]float64{1, 0, 1}, 15)
		model := c.mustFit(t)
		ask(t, without, c.x).wantAnswers(t, "weighted", ask(t, model, c.x))
		for v, row := range without.Definition().Rows {
			if got := model.Definition().Rows[v]; got != kept[row] {
				t.Fatalf("vector %d is said to be row %d, want %d", v, got, kept[row])
			}
		}
	})
}

func TestHardCaseAnInfeasibleNuIsRefusedAtOnce(t *testing.T) {
	for _, settings := range []mercer.Settings{onValues, lifted, calibrated} {
		c := ringCase(100, 2, 2).with("poly(degree=2)")
		for row := range c.y.Values {
			c.y.Values[row] = indicator(row%10 == 1)
		}
		c.method, c.settings = mercer.NuSVC{Nu: 0.5}, settings
		c.settings.Progress = func(mercer.Progress) { t.Error("the fit began") }
		c.wantRefusal(t, "the largest feasible nu is 0.2")

		c = c.mapped(func(row, _ int, value float64) float64 { return value + 3*c.y.Values[row] })
		c.method, c.settings = mercer.NuSVC{Nu: 0.2}, settings
		c.checkOptimal(t, c.mustFit(t))
	}
}

// The scores go with the kernel's values, which the unit makes tiny or huge.
func TestHardCaseOneClassKeepsAllButNuInside(t *testing.T) {
	for _, expression := range append([]string{"rbf(gamma=1e-6)"}, everyKernel...) {
		for _, unit := range []float64{1, 1e-7, 1e7} {
			if unit != 1 && (strings.Contains(expression, "1") || strings.Contains(expression, "periodic")) { // Its width or period doesn't follow the unit.
				continue
			}
			c := ringCase(100, 3, 3).mapped(func(_, _ int, value float64) float64 { return unit * (5 + value) }).with(expression)
			for _, nu := range []float64{1e-7, 0.004, 0.3} {
				c.method = mercer.OneClass{Nu: nu}
				outliers := slices.DeleteFunc(ask(t, c.mustFit(t), c.x).predicted, func(v float64) bool { return v > 0 })
				// The rows on the boundary make up the rest of nu.
				if count := float64(len(outliers)); count > nu*100 || count < math.Floor(nu*100/2) {
					t.Errorf("%s, unit %v, nu %v: %v outliers", expression, unit, nu, count)
				}
			}
		}
	}
}

// renumbered gives each row's features other numbers.
func (c problem) renumbered(index ...int) problem {
	c.x = slices.Clone(c.x)
	for row := range c.x {
		c.x[row].Index = index
	}
	return c
}

// numericKernels take any features.
var numericKernels = []string{"rbf", "linear", "laplace", "poly(degree=2)", "matern", "own", "manhattan", "cosine", "chi2"}

func TestHardCaseSizesPast32Bits(t *testing.T) {
	eachVariant(t, 30, numericKernels, func(t *testing.T, c problem, expression string) {
		c = c.with(expression).precise()
		want := c.ownScores(t)
		c = c.renumbered(0, 1<<31, 9_000_000_000_000)
		for _, c.settings.Memory = range []int64{16 << 20, 1<<32 + 1, math.MaxInt64} {
			wantTablesNear(t, "scores", c.ownScores(t), want, 2e-5*largest(want))
		}
	})
}

func TestHardCaseAFeatureNumberIsAnIdentity(t *testing.T) {
	eachVariant(t, 30, numericKernels, func(t *testing.T, c problem, expression string) {
		for _, c.scaled = range []bool{false, true} {
			model := c.mapped(func(_, feature int, value float64) float64 { return value * math.Pow10(feature-1) }).with(expression).renumbered(0, 1, 2).mustFit(t)
			for _, index := range [][]int{{1, 2}, {0, 1}, {2, 3}, {1, 1 << 40}} { // without the first, without the last, with a new one
				x := slices.Repeat(data.Slice[data.Vector]{{Index: index, Value: []float64{0.5, 0.25}}}, 40)
				want := scoresByEval(model, x)
				wantTablesNear(t, "scores", ask(t, model, x).scores, want, 1e-9*largest(want))
			}
		}
	})
}

func TestHardCaseOneRowGetsTheTrainingScale(t *testing.T) {
	eachVariant(t, 30, numericKernels[:5], func(t *testing.T, c problem, expression string) {
		c = c.with(expression).precise()
		other := c.mapped(func(_, feature int, value float64) float64 { return math.Pow(1000, float64(feature)) * (value + 20) })
		for _, scale := range []data.Scale{data.ScaleStandard, data.ScaleMinMax} {
			c.scaled, other.scaled, c.settings.Scale, other.settings.Scale = true, true, scale, scale
			want := c.ownScores(t)[7:8]
			wantTablesNear(t, scale.String(), ask(t, other.mustFit(t), other.x[7:8]).scores, want, 2e-5*largest(want))
		}
	})
}

func TestHardCaseAConstantColumnIsHarmless(t *testing.T) {
	eachVariant(t, 30, numericKernels[:5], func(t *testing.T, c problem, expression string) {
		for _, scale := range []data.Scale{data.ScaleAuto, data.ScaleStandard, data.ScaleMinMax} {
			c.scaled, c.settings.Scale = true, scale
			plain := c.mapped(func(_, feature int, value float64) float64 { return value * math.Pow(100, float64(feature)) }).with(expression).precise()
			padded, want := plain.subset(upTo(30)), plain.ownScores(t)
			for row, v := range plain.x {
				padded.x[row] = data.Point(slices.Concat(v.Value, []float64{0.1, 0, 1.7e9})...)
			}
			wantTablesNear(t, scale.String(), padded.ownScores(t), want, 2e-5*largest(want))
		}
	})
}

func TestHardCaseCentersThatRepeat(t *testing.T) {
	eachVariant(t, 36, everyKernel, func(t *testing.T, c problem, expression string) {
		if c.settings.Centers == 0 {
			return
		}
		for row := range c.x { // Their targets differ, so they aren't merged.
			c.x[row] = c.x[row%7]
		}
		for _, c := range []problem{c.with(expression), c.with("precomputed")} {
			if model := c.mustFit(t); model.Definition().Vectors.Len() > 12 {
				t.Errorf("%d vectors", model.Definition().Vectors.Len())
			} else {
				c.checkOptimal(t, model)
			}
		}
	})
}
