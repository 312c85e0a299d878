package report_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/report"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sample(set generate.Set) (*data.Matrix, data.Target) {
	x, y, err := set.Generate()
	return must(x, err), y
}

func write[S any](t *testing.T, m *mercer.Model[S], x data.Samples[S], y data.Target, options report.Options) string {
	t.Helper()
	var page strings.Builder
	if err := report.Write(t.Context(), &page, m, x, y, options); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`\bNaN\b|[+−-]Inf|ZgotmplZ|%!|#01000`).FindString(pictures.ReplaceAllString(page.String(), "")); bad != "" {
		t.Errorf("the page has %q", bad)
	}
	return page.String()
}

var pictures = regexp.MustCompile(`base64,[^"]*`)

// all returns the first group of each match.
func all(pattern, page string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func contains(t *testing.T, page string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestEveryMethod(t *testing.T) {
	t.Parallel()
	const common = "|Which columns matter|Direction of the effects|The model"
	moons, blobs, surface := generate.Set{Shape: generate.Moons}, generate.Set{Shape: generate.Blobs, Extra: 1}, generate.Set{Shape: generate.Surface}
	for _, c := range []struct {
		method      mercer.Method
		set         generate.Set
		probability bool
		sections    string
	}{
		{mercer.SVC{}, moons, true, "Decision boundary|Confusion matrix|ROC curve|Precision and recall|Calibration|Scores"},
		{mercer.NuSVC{}, blobs, false, "Confusion matrix|ROC curve"},
		{mercer.Logistic{}, blobs, false, "Confusion matrix|ROC curve|Calibration"},
		{mercer.OneClass{}, moons, false, "Decision boundary|Confusion matrix|ROC curve|Precision and recall|Scores"},
		{mercer.OneClass{}, blobs, true, "Scores"},
		{mercer.SVR{}, surface, false, "Predicted surface|Predictions|Residuals"},
		{mercer.NuSVR{}, blobs, false, "Predictions|Residuals"},
		{mercer.Ridge{}, surface, false, "Predicted surface|Predictions|Residuals"},
	} {
		c.set.Rows, c.set.Noise = 60, 0.1
		x, y := sample(c.set)
		m := must(mercer.Settings{Probability: c.probability}.Fit(t.Context(), c.method, kernel.RBF{}, x, y))
		page := write(t, m, x, y, report.Options{})
		if got := strings.Join(all(`<h2>(.*)</h2>`, page), "|"); got != c.sections+common {
			t.Errorf("%s has the sections %s", c.method.Name(), got)
		}
		contains(t, page, "rows that the model was fitted to")
		if c.set.Extra > 0 && page != write(t, m.WithThreads(1), x, y, report.Options{}) {
			t.Errorf("%s: a second page differs", c.method.Name())
		}
	}
}

// firstFeature predicts 1 where the first feature is positive.
func firstFeature() *mercer.Model[data.Vector] {
	return must(mercer.NewModel(mercer.Definition[data.Vector]{
		Method: mercer.SVC{}, Kernel: kernel.Linear{}, Classes: data.Numbers(-1, 1), Vectors: data.Slice[data.Vector]{data.Point(1)},
		Functions: []mercer.Function{{Vectors: []int{0}, Coef: []float64{1}}},
	}))
}

func TestScoresFollowWeights(t *testing.T) {
	t.Parallel()
	x := must(data.Dense([][]float64{{1}, {2}, {-1}, {-2}}))
	page := write(t, firstFeature(), x, data.Numbers(1, -1, -1, 1), report.Options{Weights: []float64{3, 1, 4, 0}})
	contains(t, page, "<dt>Accuracy</dt><dd>87.5%", "<dt>AUC</dt><dd>0.800", "<dt>F1</dt><dd>0.857")
	if got := fmt.Sprint(all(`--shade:\d+%">(\d+)`, page)); got != "[4 1 3]" || strings.Contains(page, "was fitted to") {
		t.Errorf("the confusion matrix has %s", got)
	}
}

func TestImportance(t *testing.T) {
	t.Parallel()
	x, y := sample(generate.Set{Shape: generate.XOR, Rows: 2000, Extra: 1})
	for i := range y.Values {
		y.Values[i] = math.Copysign(1, x.At(i).Value[0])
	}
	// Shuffling the one feature that counts leaves half of the predictions right.
	got := all(`</div></td><td>(.*)</td>`, write(t, firstFeature(), x, y, report.Options{}))
	if len(got) != 3 || math.Abs(must(strconv.ParseFloat(got[0], 64))-50) > 2 || got[1] != "0.0" || got[2] != "0.0" {
		t.Errorf("the columns lose %v", got)
	}
}

const markup = `</svg></title><b id="x">&amp;'{{.}}`

// markedUp has markup wherever a user's text can go.
func markedUp(t *testing.T, roles table.Roles) string {
	b := table.NewBuilder("test", []string{"x" + markup, "y" + markup, "kind" + markup, "class" + markup}, table.Options{})
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 60 {
		b.Number(random.Float64())
		b.Number(random.Float64())
		must(0, errors.Join(b.Text(fmt.Sprint(markup, i%6)), b.Text(fmt.Sprint(markup, i%2))))
	}
	d := must(b.Table().Assign(roles))
	m := must(mercer.Settings{Probability: true}.FitTable(t.Context(), mercer.SVC{}, kernel.RBF{}, d))
	m = searched(m, 20, false)
	return write(t, m, must(m.Definition().Preparation.Apply(t.Context(), d.Table, 0)), d.Y, report.Options{Title: markup, Source: markup})
}

func TestTablesKeepTheirColumnsAndText(t *testing.T) {
	t.Parallel()
	whole, plane := markedUp(t, table.Roles{Target: "4"}), markedUp(t, table.Roles{Target: "4", Drop: []string{"3"}})
	if got := all(`>([^<]*)</span></th><td class="bar"`, whole); len(got) != 3 || got[0] != "kind"+markup {
		t.Errorf("the columns are %q", got)
	}
	contains(t, plane, "Decision boundary")
	if strings.Contains(whole+plane, "<b id") {
		t.Error("text became markup")
	}
}

// searched returns the model with a search of one parameter or of three, in which some trials failed.
func searched(m *mercer.Model[data.Vector], trials int, three bool) *mercer.Model[data.Vector] {
	s, random := &mercer.Search{Metric: metric.LogLoss.String(), Folds: 5}, rand.New(rand.NewPCG(1, 1))
	for i := range trials {
		trial := mercer.Trial{Score: new(0.0)}
		draw := func() float64 {
			power := 3 * random.NormFloat64()
			*trial.Score += power * power / 100
			return math.Exp2(power)
		}
		if trial.C = draw(); three {
			trial.Gamma, trial.Nu = draw(), draw()
		}
		if s.Trials = append(s.Trials, trial); i%17 == 5 {
			s.Trials[i].Score = nil
		} else if *trial.Score < *s.Trials[s.Best].Score {
			s.Best = i
		}
	}
	d := m.Definition()
	d.Search = s
	return must(mercer.NewModel(d))
}

func TestSearch(t *testing.T) {
	t.Parallel()
	x, y := must(data.Dense([][]float64{{1}, {-1}})), data.Numbers(1, -1)
	for maps, trials := range []int{1, 30, 5000} {
		page := write(t, searched(firstFeature(), trials, maps == 2), x, y, report.Options{})
		if got := strings.Count(page, "<h2>Parameter search"); got != maps || len(page) > 1<<20 {
			t.Errorf("%d trials give %d maps in %d bytes", trials, got, len(page))
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	t.Parallel()
	x, y := sample(generate.Set{Shape: generate.Blobs, Classes: 100, Rows: 300, Extra: 1, Noise: 0.05})
	many := write(t, must(mercer.Fit(t.Context(), mercer.SVC{}, kernel.Linear{}, x, y)), x, y, report.Options{})
	contains(t, many, "30 of 100 classes")
	x, y = sample(generate.Set{Shape: generate.XOR, Rows: 50_000})
	long := write(t, firstFeature(), x, y, report.Options{})
	contains(t, long, "1,500 of 50,000 rows")
	if max(len(many), len(long)) > 1<<19 {
		t.Errorf("the pages have %d and %d bytes", len(many), len(long))
	}
}

func TestOddRows(t *testing.T) {
	t.Parallel()
	regression := firstFeature().Definition()
	regression.Method, regression.Classes = mercer.SVR{}, data.Target{}
	for _, rows := range [][][]float64{{{0, 0}}, {{1, 1}, {1, 1}}, {{1e9, 1e-300}, {1e9 + 1e-4, 2e-300}}, {{-1e150, 1e308}, {1e150, -1e308}}} {
		x, y := must(data.Dense(rows)), data.Numbers([]float64{1, 7}[:len(rows)]...)
		contains(t, write(t, firstFeature(), x, y, report.Options{}), "Accuracy")
		contains(t, write(t, must(mercer.NewModel(regression)), x, y, report.Options{}), "RMSE")
	}
	words, y := data.Slice[string]{"abab", "baba", "cdcd", "dcdc"}, data.Labels("a", "a", "c", "c")
	contains(t, write(t, must(mercer.Fit(t.Context(), mercer.SVC{}, kernel.Spectrum{Length: 2}, words, y)), words, y, report.Options{}), "<dd>100%")
}

func TestErrors(t *testing.T) {
	t.Parallel()
	x, y := must(data.Dense([][]float64{{1}, {-1}})), data.Numbers(1, -1)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	var page strings.Builder
	try := func(y data.Target, options report.Options) error {
		return report.Write(t.Context(), &page, firstFeature(), x, y, options)
	}
	for cause, err := range map[string]error{
		"no rows":       report.Write(t.Context(), &page, firstFeature(), nil, y, report.Options{}),
		"canceled":      report.Write(cancelled, &page, firstFeature(), x, y, report.Options{}),
		"1 entries":     try(data.Numbers(1), report.Options{}),
		"Options.Lines": try(y, report.Options{Lines: []int{1}}),
		"1 weights":     try(y, report.Options{Weights: []float64{1}}),
		"weight":        try(y, report.Options{Weights: []float64{0, 0}}),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) || page.Len() > 0 {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	x, y := sample(generate.Set{Shape: generate.Moons, Rows: 400, Noise: 0.2})
	m := must(mercer.Fit(b.Context(), mercer.SVC{}, kernel.RBF{}, x, y))
	for _, rows := range []int{400, 1_000_000} {
		x, y := sample(generate.Set{Shape: generate.Moons, Rows: rows, Noise: 0.2})
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				must(0, report.Write(b.Context(), io.Discard, m, x, y, report.Options{}))
			}
		})
	}
}

func TestImportanceWhenEveryPredictionIsTheMajorityClass(t *testing.T) {
	t.Parallel()
	x, y := sample(generate.Set{Shape: generate.XOR, Rows: 1000})
	for i := range y.Values {
		y.Values[i] = math.Copysign(1, x.At(i).Value[0]-0.7)
	}
	d := firstFeature().Definition()
	d.Functions = []mercer.Function{{Vectors: []int{0}, Coef: []float64{1}, Bias: -2}}
	for caption, calibration := range map[string]*mercer.Calibration{"The AUC lost": nil, "The rise in log loss": {Sigmoids: []mercer.Sigmoid{{Slope: 1}}}} {
		d.Calibration = calibration
		page := write(t, must(mercer.NewModel(d)), x, y, report.Options{})
		contains(t, page, caption, "Constant baseline: 50.0%", "Constant baseline: 0.500")
		if got := all(`</div></td><td>(.*)</td>`, page); len(got) != 2 || must(strconv.ParseFloat(got[0], 64)) < 0.1 || must(strconv.ParseFloat(got[1], 64)) != 0 {
			t.Errorf("%s: got %v", caption, got)
		}
	}
}
