package libsvm_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/libsvm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// clusters has one for each label, in features of the given unit, beside an indicator, a constant and a sparse feature.
func clusters(seed uint64, unit float64, labels ...float64) (*data.Matrix, data.Target) {
	random := rand.New(rand.NewPCG(seed, 0))
	var rows [][]float64
	var y data.Target
	for i := range 90 {
		class := i % len(labels)
		sin, cos := math.Sincos(2 * math.Pi * float64(class) / float64(len(labels)))
		row := []float64{unit * (2 + sin + random.NormFloat64()/3), (cos + random.NormFloat64()/3) / unit, float64(random.IntN(2)), 1, 0}
		if random.IntN(5) == 0 {
			row[4] = unit * random.Float64()
		}
		rows, y.Values = append(rows, row), append(y.Values, labels[class])
	}
	return must(data.Dense(rows)), y
}

func writeToString(write func(io.Writer) error) string {
	var text bytes.Buffer
	must(0, write(&text))
	return text.String()
}

func near(tolerance float64) func(a, b float64) bool {
	return func(a, b float64) bool { return math.Abs(a-b) <= tolerance*max(1, math.Abs(b)) }
}

func sameRows(a, b [][]float64, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(a, b []float64) bool { return slices.EqualFunc(a, b, near(tolerance)) })
}

func TestKernelsThatReduceKeepTheirScores(t *testing.T) {
	x, y := clusters(1, 1, 7, -3, 2, 0)
	for _, expression := range []string{
		"linear", "rbf", "poly(degree=2)", "sigmoid(gamma=0.1)", "3*rbf + 2", "(2*linear + 1)^3", "linear^2", "linear + 2*linear",
		"rbf(gamma=1) * rbf(gamma=0.5)^2", "normalize(2*rbf + 1)", "poly(degree=2)^2", "poly(degree=2)[1,2]", "(linear[1-3] + 1)^2",
	} {
		// Without a bias the coefficients don't add up to zero, so a kernel's offset matters.
		for _, method := range []mercer.Method{mercer.SVC{}, mercer.SVC{NoBias: true}, mercer.SVR{NoBias: true}, mercer.OneClass{}} {
			model, err := mercer.Settings{Scale: data.ScaleNone}.Fit(t.Context(), method, must(kernel.Parse(expression)), x, y)
			// A constant replaces a poor function of an indefinite kernel, and must be exported too.
			if err != nil && (!errors.Is(err, mercer.ErrNotConverged) || !model.Summary().Indefinite) {
				t.Fatal(expression, err)
			}
			file, scaling, err := libsvm.Export(model)
			if err != nil || scaling != nil {
				t.Fatal(expression, scaling, err)
			}
			back := must(libsvm.ReadModel(t.Context(), strings.NewReader(writeToString(file.Write)), "model"))
			if !sameRows(must(back.Scores(t.Context(), x)), must(model.Scores(t.Context(), x)), 1e-9) {
				t.Errorf("%s with %s: the scores changed", method.Name(), expression)
			}
		}
	}
}

// A model that is trained in LIBSVM's order of classes has the same probabilities in Mercer's.
func TestModelSortsTheClasses(t *testing.T) {
	for _, labels := range [][]float64{{-1, 1}, {1, 2}, {2, 1}, {7, -3, 2, 0}, {4}} {
		x, y := clusters(2, 1, labels...)
		p := libsvm.Defaults()
		p.Probability = true
		file, _, err := p.Train(t.Context(), x, y.Values)
		model := must(must(file, err).Model())
		_, expected, err := file.Probabilities(t.Context(), x)
		for row, p := range must(expected, err) {
			expected[row] = nil
			for _, label := range model.Definition().Classes.Values {
				expected[row] = append(expected[row], p[slices.Index(file.Labels(), label)])
			}
		}
		if !sameRows(must(model.Probabilities(t.Context(), x)), expected, 0.01) { // LIBSVM's coupling stops early.
			t.Errorf("%v: the probabilities differ", labels)
		}
	}
}

func TestLIBSVMGivesMercersPredictions(t *testing.T) {
	for _, c := range []struct {
		settings mercer.Settings
		method   mercer.Method
		kernel   string
		labels   []float64
	}{
		{mercer.Settings{}, mercer.SVC{}, "rbf", []float64{-1, 1}},
		{mercer.Settings{Scale: data.ScaleMinMax}, mercer.NuSVC{}, "(linear + 1)^2", []float64{9, 3, 5}},
		{mercer.Settings{Probability: true}, mercer.SVC{NoBias: true}, "2*rbf + 1", []float64{9, 3, 5}},
		{mercer.Settings{Probability: true}, mercer.SVC{}, "linear", []float64{1, -1}},
		{mercer.Settings{Scale: data.ScaleStandard}, mercer.SVR{}, "rbf", []float64{0.5, 1.5, 2.25}},
		{mercer.Settings{}, mercer.NuSVR{}, "linear", []float64{0.5, 1.5}},
		{mercer.Settings{}, mercer.OneClass{}, "rbf", []float64{1}},
		{mercer.Settings{Threshold: mercer.ThresholdGoal{Value: new(0.9)}}, mercer.SVC{}, "2*rbf + 1", []float64{-1, 1}},
		{mercer.Settings{Threshold: mercer.ThresholdGoal{Value: new(-0.9), Positive: "3"}}, mercer.SVC{}, "rbf", []float64{3, 5}},
		{mercer.Settings{Threshold: mercer.ThresholdGoal{Value: new(0.1)}}, mercer.OneClass{}, "rbf", []float64{1}},
	} {
		x, y := clusters(3, 1000, c.labels...)
		model := must(c.settings.Fit(t.Context(), c.method, must(kernel.Parse(c.kernel)), x, y))
		file, scaling, err := libsvm.Export(model)
		if err != nil || scaling == nil {
			t.Fatal(scaling, err)
		}
		x, y = clusters(4, 1000, c.labels...)
		dir := t.TempDir()
		save := func(name, content string) string {
			return must(filepath.Join(dir, name), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		rows := save("rows", writeToString(func(w io.Writer) error { return data.Write(w, x, y) }))
		scaled, out := save("scaled", peer.SVMScale.Run(t, "-r", save("range", writeToString(scaling.Write)), rows)), save("out", "")
		probability := map[bool]string{false: "0", true: "1"}[c.settings.Probability]
		peer.SVMPredict.Run(t, "-b", probability, scaled, save("model", writeToString(file.Write)), out)
		var actual []float64
		for line := range strings.Lines(string(must(os.ReadFile(out)))) {
			if value, err := strconv.ParseFloat(strings.Fields(line)[0], 64); err == nil {
				actual = append(actual, value)
			}
		}
		if expected := must(model.Predict(t.Context(), x)).Values; !slices.EqualFunc(actual, expected, near(1e-4)) { // svm-scale prints six digits.
			t.Errorf("%s with %s: LIBSVM predicts %v, expected %v", c.method.Name(), c.kernel, actual, expected)
		}
	}
}

func TestExportRefusesWithTheReason(t *testing.T) {
	type definition = mercer.Definition[data.Vector]
	check := func(reason string, change func(*definition)) {
		t.Helper()
		d := definition{Method: mercer.SVC{}, Kernel: kernel.Linear{}, Classes: data.Numbers(1, 2), Vectors: data.Slice[data.Vector]{data.Point(1)},
			Functions: []mercer.Function{{Vectors: []int{0}, Coef: []float64{1}}}}
		change(&d)
		_, _, err := libsvm.Export(must(mercer.NewModel(d)))
		if (err == nil) != (reason == "") || err != nil && !strings.Contains(err.Error(), reason) {
			t.Errorf("the error is %v, expected %q", err, reason)
		}
	}
	for _, expression := range []string{"laplace", "rbf + linear", "rbf * linear", "rbf[1]", "(rbf + 1)^2", "normalize(linear)", "linear[1] + linear[2]"} {
		check("none of LIBSVM's", func(d *definition) { d.Kernel = must(kernel.Parse(expression)) })
	}
	check("written in Go", func(d *definition) { d.Kernel = kernel.Func[data.Vector](kernel.Linear{}.Eval) })
	check(`"cat" is text`, func(d *definition) { d.Classes = data.Labels("cat", "dog") })
	check("0.2 is not a 32-bit integer", func(d *definition) { d.Classes = data.Numbers(0.2, 0.7) })
	check("feature 0", func(d *definition) { d.Scaling = &data.Scaling{Shifted: []data.FeatureMap{{Center: 1, Factor: 1}}} })
	check("can't hold", func(d *definition) {
		d.Scaling = &data.Scaling{Shifted: []data.FeatureMap{{Feature: 1, Center: 1e20, Factor: 1}}}
	})
	for reason, column := range map[string]table.Column{
		"":                      {Name: "age", Use: table.Number},
		`values of column "age`: {Name: "age", Use: table.Number, Flagged: true},
		`category column "sex"`: {Name: "sex", Use: table.Category, Terms: []string{"female", "male"}},
	} {
		check(reason, func(d *definition) { d.Preparation = &table.Preparation{Columns: []table.Column{column}, Header: true} })
	}
}

func TestExportRefusesAThresholdOnProbabilities(t *testing.T) {
	x, y := clusters(3, 1, -1, 1)
	model := must(mercer.Settings{Threshold: mercer.ThresholdGoal{Value: new(0.2)}}.Fit(t.Context(), mercer.Logistic{}, kernel.RBF{}, x, y))
	if _, _, err := libsvm.Export(model); err == nil || !strings.Contains(err.Error(), "threshold") {
		t.Errorf("got the error %v", err)
	}
}

func TestAnExportedLogisticModelKeepsItsProbabilities(t *testing.T) {
	for _, labels := range [][]float64{{-1, 1}, {5, 2}} {
		x, y := clusters(3, 1, labels...)
		model := must(mercer.Settings{Scale: data.ScaleNone}.Fit(t.Context(), mercer.Logistic{}, kernel.RBF{}, x, y))
		file, _, err := libsvm.Export(model)
		var rows []byte
		for i := range x.Len() {
			rows = append(data.AppendVector(append(rows, '0'), x.At(i)), '\n')
		}
		directory := t.TempDir()
		rowsPath, modelPath, outputPath := filepath.Join(directory, "rows"), filepath.Join(directory, "model"), filepath.Join(directory, "output")
		must(0, os.WriteFile(rowsPath, rows, 0o600))
		must(0, os.WriteFile(modelPath, []byte(writeToString(must(file, err).Write)), 0o600))
		peer.SVMPredict.Run(t, "-b", "1", rowsPath, modelPath, outputPath)
		lines := strings.Split(string(must(os.ReadFile(outputPath))), "\n")[1:]
		for i, expected := range must(model.Probabilities(t.Context(), x)) {
			for k, label := range file.Labels() {
				actual := must(strconv.ParseFloat(strings.Fields(lines[i])[1+k], 64))
				if class := slices.Index(model.Definition().Classes.Values, label); !near(1e-6)(actual, expected[class]) {
					t.Fatalf("row %d, label %v: LIBSVM's probability is %v, expected %v", i, label, actual, expected[class])
				}
			}
		}
	}
}
