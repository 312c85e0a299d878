package onnx_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/onnx"
)

func sample(set generate.Set) (*data.Matrix, data.Target) {
	x, y, err := set.Generate()
	return must(x, err), y
}

// scattered returns positive samples with about the given share of features present.
func scattered(seed uint64, rows, features int, density float64) data.Slice[data.Vector] {
	random, x := rand.New(rand.NewPCG(seed, 0)), make(data.Slice[data.Vector], rows)
	for i := range x {
		for feature := range features {
			if random.Float64() < density {
				x[i].Index, x[i].Value = append(x[i].Index, feature+1), append(x[i].Value, random.Float64())
			}
		}
	}
	return x
}

// expansion returns a regression on all the vectors.
func expansion(k kernel.Numeric, vectors data.Samples[data.Vector]) *model {
	f := mercer.Function{Bias: 0.5}
	for i := range vectors.Len() {
		f.Vectors, f.Coef = append(f.Vectors, i), append(f.Coef, float64(i%5)-1.75)
	}
	return must(mercer.NewModel(mercer.Definition[data.Vector]{Method: mercer.SVR{}, Kernel: k, Vectors: vectors, Functions: []mercer.Function{f}}))
}

func TestMethods(t *testing.T) {
	t.Parallel()
	var trials []trial
	add := func(method mercer.Method, set generate.Set, k kernel.Numeric) {
		set.Rows, set.Extra, set.Noise = 120, 1, 0.3
		x, y := sample(set)
		set.Rows, set.Seed = 1100, 1 // more than one batch
		test, _ := sample(set)
		for _, probability := range []bool{false, method.Name() != "ridge"} {
			m := must(mercer.Settings{Scale: data.ScaleStandard, Probability: probability}.Fit(t.Context(), method, k, x, y))
			trials = append(trials, trial{name: fmt.Sprintf("%s %d %T %v", method.Name(), set.Classes, k, probability), model: m, x: test})
		}
	}
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.NuSVC{Nu: 0.2}, mercer.Logistic{}, mercer.OneClass{}} {
		add(method, generate.Set{Shape: generate.Moons}, kernel.RBF{})
		add(method, generate.Set{Shape: generate.Blobs, Classes: 5}, kernel.RBF{})
	}
	add(mercer.SVC{}, generate.Set{Shape: generate.Blobs, Classes: 12}, kernel.Linear{})
	for _, method := range []mercer.Method{mercer.SVR{}, mercer.NuSVR{}, mercer.Ridge{}} {
		add(method, generate.Set{Shape: generate.Surface}, kernel.RBF{})
	}
	x, y := sample(generate.Set{Shape: generate.Circles, Rows: 200, Noise: 0.1})
	for _, method := range []mercer.Method{mercer.SVC{}, mercer.Logistic{}, mercer.Ridge{}} {
		m := must(mercer.Settings{Space: mercer.SpaceLifted}.Fit(t.Context(), method, kernel.Polynomial{Degree: 2, Coef0: 1}, x, y))
		trials = append(trials, trial{name: "lifted " + method.Name(), model: m, x: x})
	}
	run(t, trials...)
}

func TestKernels(t *testing.T) {
	t.Parallel()
	var trials []trial
	names := slices.DeleteFunc(kernelspec.Names(), func(name string) bool { return name == "precomputed" })
	for _, expression := range append(names,
		"poly(degree=7, gamma=0.1)", "sigmoid(gamma=0.2, coef0=-1)", "rbf(gamma=1e7)", "laplace(sigma=2)",
		"manhattan(gamma=0.2)", "matern(nu=0.5)", "matern(nu=2.5, length=3)", "chi2(gamma=0.3)",
		"rq(alpha=0.3, length=2)", "normalize(periodic(period=3, length=2)[2-300])",
		"(linear + 1)^3 * rbf + 2*rbf(gamma=0.1)", "normalize(poly(degree=2)[1-3] + manhattan + cosine + chi2*matern)",
		"(rbf[2-400] + normalize(linear + 1))[1-3,7,350]", "rbf[900]",
	) {
		k, tolerance := must(kernel.Parse(expression)), 0.0
		if strings.Contains(expression, "laplace") || strings.Contains(expression, "nu=0.5") {
			tolerance = 1e-6
		}
		// The samples have features that the vectors lack, and include the vectors and zero.
		for _, size := range []struct {
			features int
			density  float64
		}{{5, 0.8}, {600, 0.004}} {
			vectors := scattered(1, 200, size.features, size.density)
			x := append(append(scattered(2, 10, size.features+2, size.density), vectors[:5]...), data.Vector{})
			trials = append(trials, trial{name: fmt.Sprint(expression, size), model: expansion(k, vectors), x: x, tolerance: tolerance})
		}
	}
	run(t, trials...)
}

func TestAwkwardInputs(t *testing.T) {
	t.Parallel()
	points := func(rows ...[]float64) *data.Matrix { return must(data.Dense(rows)) }
	rbf := expansion(kernel.RBF{Gamma: 0.5}, scattered(1, 20, 4, 1))
	zeroBased := data.Slice[data.Vector]{{Index: []int{0, 2}, Value: []float64{1, 2}}, {Index: []int{1}, Value: []float64{3}}}
	gram := data.Slice[data.Vector]{{Index: []int{0, 1}, Value: []float64{3, 1}}, {Index: []int{0, 1}, Value: []float64{1, 1}}}
	// Each class wins one pair, so the margins decide; at zero, the earlier class wins.
	tie := must(mercer.NewModel(mercer.Definition[data.Vector]{
		Method: mercer.SVC{}, Kernel: kernel.Linear{}, Classes: data.Labels("a", "b", "c"),
		Vectors: points([]float64{1, 0, 0}, []float64{0, 1, 0}, []float64{0, 0, 1}),
		Functions: []mercer.Function{
			{Vectors: []int{0}, Coef: []float64{1}}, {Vectors: []int{1}, Coef: []float64{-1}}, {Vectors: []int{2}, Coef: []float64{1}},
		},
	}))
	x, y := sample(generate.Set{Shape: generate.Blobs, Classes: 60, Rows: 300, Noise: 0.02})
	many := must(mercer.Settings{Probability: true}.Fit(t.Context(), mercer.SVC{C: 100}, kernel.RBF{Gamma: 20}, x, y))
	voting := many.Definition()
	voting.Calibration = nil
	few := data.Subset(x, []int{0, 1, 2, 3, 4, 5, 6, 7})
	run(t,
		trial{name: "time stamps", model: expansion(kernel.RBF{}, points([]float64{1e9}, []float64{1e9 + 1})), x: points([]float64{1e9 + 0.3})},
		trial{
			name: "far clusters", x: points([]float64{1e8 + 0.3}, []float64{-1e8 + 0.1}),
			model: expansion(kernel.RBF{}, points([]float64{1e8}, []float64{1e8 + 1}, []float64{-1e8})),
		},
		trial{name: "narrow input", model: rbf, x: scattered(2, 3, 2, 1)},
		trial{name: "one row", model: rbf, x: scattered(2, 1, 4, 1)},
		trial{name: "no rows", model: rbf, x: scattered(2, 0, 4, 1)},
		trial{name: "no vectors", model: expansion(kernel.RBF{}, &data.Matrix{}), x: scattered(2, 3, 2, 1)},
		trial{name: "feature 0", model: expansion(kernel.RBF{}, zeroBased), x: zeroBased, inputs: map[string]any{"features": denseRows(zeroBased, 0)}},
		trial{name: "precomputed", model: expansion(kernel.Precomputed{}, gram), x: scattered(2, 3, 4, 1)},
		trial{name: "ties", model: tie, x: points([]float64{3, 1, 2}, []float64{1, 3, 2}, []float64{1, 2, 5}, []float64{1, 1, 1}, []float64{0, 0, 0})},
		trial{name: "many classes", model: many, x: few},
		trial{name: "many votes", model: must(mercer.NewModel(voting)), x: few},
		trial{name: "NaN", model: tie, inputs: map[string]any{"features": [][]any{{1, nil}}}, failure: "not a finite number"},
		trial{name: "negative", model: expansion(kernel.ChiSquared{}, zeroBased), x: points([]float64{-1}), failure: "no negative feature"},
		trial{name: "overflow", model: expansion(kernel.Polynomial{Degree: 99}, zeroBased), x: points([]float64{1e9}), failure: "overflows"},
	)
}

func read(columns []string, rows [][]string) *table.Table {
	b := table.NewBuilder("test", columns, table.Options{})
	for _, row := range rows {
		for _, cell := range row {
			must(0, b.Text(cell))
		}
	}
	return b.Table()
}

func TestTables(t *testing.T) {
	t.Parallel()
	kinds := []string{"New York", "Éclair", "m²", "Acmes™", "a+b (c)", "A", "a", "x", "3", "-0.5", "", "NA.", "東京", "서울", "ΟΔΟΣ", "..", "[^-]"}
	spellings := append([]string{
		"  NEW \t york. ", "'new york'", "newyork", "new\u00a0york", "e\u0301CLAIR", "eclair", "M2", "acmesTM", "aab (c)", "X", "ｘ", "A.",
		"3.0", "+03", "30", "-.50", "0.5", "?", " ", "NA", "n/a", "NaN", "-nan", "NaT", "null", "<NA>", `\N`, "#N/A", "#DIV/0!", "#VALUE!",
		"#REF!", "#NAME?", "#NUM!", "#NULL!", "none", "οδοσ", "οδος", ".", "unseen",
	}, kinds...)
	random := rand.New(rand.NewPCG(1, 2))
	columns := []string{"scores", "when", "kind", "constant", "class", "amount"}
	draw := func(count int, kinds []string) (*table.Table, map[string]any) {
		var rows [][]string
		var numbers, days []any
		var cells []string
		for i := range count {
			number, when := random.NormFloat64(), time.Unix(1.6e9+random.Int64N(2e8), 0).UTC()
			row := []string{fmt.Sprint(number), when.Format(time.DateTime), kinds[i%len(kinds)], "1", []string{"no", "é", "yes"}[i%3], fmt.Sprint(number + float64(i%7))}
			numbers, days, cells = append(numbers, number), append(days, float64(when.Unix())/86400), append(cells, row[2])
			if i%7 == 0 {
				row[0], numbers[i] = "", nil
			}
			if i%5 == 0 {
				row[1], days[i] = "", nil
			}
			rows = append(rows, row)
		}
		return read(columns, rows), map[string]any{"scores_": numbers, "when": days, "kind": cells}
	}
	train, _ := draw(170, kinds)
	test, inputs := draw(len(spellings), spellings)
	var trials []trial
	for _, roles := range []table.Roles{
		{Target: "class", Drop: []string{"amount"}},
		{Target: "amount", Drop: []string{"class"}},
		{Target: "class", Drop: []string{"amount", "kind"}},
		{Target: "class", Drop: []string{"amount", "scores", "when"}},
	} {
		m := must(mercer.Settings{Probability: true}.FitTable(t.Context(), nil, kernel.RBF{}, must(train.Assign(roles))))
		trials = append(trials, trial{name: fmt.Sprint(roles), model: m, x: must(m.Definition().Preparation.Apply(t.Context(), test, 0)), inputs: inputs})
	}
	if when := trials[0].model.Definition().Preparation.Columns[1]; len(when.Periods) == 0 || !when.Flagged {
		t.Errorf("the dates test too little: %+v", when)
	}
	run(t, trials...)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	x := scattered(1, 5, 2, 1)
	own := kernel.Func[data.Vector](func(_, _ data.Vector) float64 { return 1 })
	text := expansion(kernel.RBF{}, x).Definition()
	text.Preparation = &table.Preparation{Columns: []table.Column{{Name: "review", Use: table.Text, Terms: []string{"a", "b"}, IDF: []float64{1, 1}}}}
	// Vectors this far apart are compared feature by feature, so they are written dense.
	wide := make(data.Slice[data.Vector], 17_000)
	for i := range wide {
		wide[i] = data.Vector{Index: []int{i + 1}, Value: []float64{1e9}}
	}
	for reason, m := range map[string]*model{
		"Go code":               expansion(kernel.Normalized[data.Vector]{Kernel: kernel.Sum[data.Vector]{kernel.RBF{}, own}}, x),
		`"review" is free text`: must(mercer.NewModel(text)),
		"feature 2000000000":    expansion(kernel.RBF{}, data.Slice[data.Vector]{{Index: []int{2e9}, Value: []float64{1}}}),
		"2 GB":                  expansion(kernel.RBF{}, wide),
	} {
		var file bytes.Buffer
		if err := onnx.Write(t.Context(), &file, m); !errors.Is(err, onnx.ErrUnsupported) || !strings.Contains(err.Error(), reason) || file.Len() > 0 {
			t.Errorf("%s: got %v and %d bytes", reason, err, file.Len())
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}, kernel.Manhattan{}} {
		var file bytes.Buffer
		err := onnx.Write(ctx, &file, expansion(k, scattered(1, 5, 2, 1)))
		if !errors.Is(err, context.Canceled) || errors.Is(err, onnx.ErrUnsupported) || file.Len() > 0 {
			t.Errorf("%T: got %v and %d bytes", k, err, file.Len())
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, vectors := range []int{100, 50_000} {
		m := expansion(kernel.RBF{}, scattered(1, vectors, 50, 1))
		b.Run(fmt.Sprint(vectors), func(b *testing.B) {
			for b.Loop() {
				must(0, onnx.Write(b.Context(), io.Discard, m))
			}
		})
	}
}
