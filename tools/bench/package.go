package bench

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

//go:embed package.py
var packageScript string

// maxDenseFeatures is the width up to which every program gets dense rows.
const maxDenseFeatures = 2000

func packageSuite() suite {
	s := suite{
		name: "python", title: "The Python package",
		legend: "Median milliseconds to fit the first rows of a set, and to predict as many. All three have the same float64 rows " +
			"in memory,\ndense up to 2,000 features. Allowed is 1.1 times the Go API's time plus 1 ms. The import is timed after sklearn's own.",
		tables: [][]string{
			{"Fit: Go API", "Allowed", "Python", "sklearn.svm", "Ratio"},
			{"Predict: Go API", "Allowed", "Python", "sklearn.svm", "Ratio"},
			{"import mercer"},
		},
		cases: []benchCase{{"python-import", measureImport}},
	}
	for _, rows := range []int{100, 1000, 5000} {
		for _, p := range representativeProblems {
			s.cases = append(s.cases, benchCase{"python-" + p.first(rows).name, p.first(rows).measurePackage})
		}
	}
	return s
}

// runWithPackage runs a script in Options.Python. If that is empty, it first installs the package in a new environment.
func (l *runner) runWithPackage(ctx context.Context, script string, args ...string) (process, error) {
	if l.Python == "" {
		root, err := l.runOnce(ctx, job{path: "go", args: []string{"list", "-m", "-f", "{{.Dir}}"}})
		if err != nil {
			return process{}, err
		}
		interpreter := filepath.Join(l.path("venv"), "bin", "python")
		if _, err := l.runOnce(ctx, job{path: "python3", args: []string{"-m", "venv", l.path("venv")}}); err != nil {
			return process{}, err
		}
		if _, err := l.runOnce(ctx, job{path: interpreter, args: []string{"-m", "pip", "install", strings.TrimSpace(root.stdout)}}); err != nil {
			return process{}, err
		}
		l.Python = interpreter
	}
	return l.runOnce(ctx, job{path: l.Python, args: append([]string{"-c", script}, args...)})
}

func measureImport(ctx context.Context, l *runner) (r row, err error) {
	const script = "import sklearn, time; start = time.perf_counter(); import mercer; print(time.perf_counter() - start)"
	times := make([]float64, l.Runs)
	for i := range times {
		run, err := l.runWithPackage(ctx, script)
		if err != nil {
			return r, err
		}
		if times[i], err = strconv.ParseFloat(strings.TrimSpace(run.stdout), 64); err != nil {
			return r, err
		}
	}
	r.cells = [][]cell{nil, nil, {formatScaled(timing{seconds: slices.Min(times)}, 1e3)}}
	return r, nil
}

// convertToDense returns x as dense rows of the given width.
func convertToDense(x *data.Matrix, width int) (*data.Matrix, error) {
	values := make([]float64, x.Len()*width)
	for row := range x.Len() {
		for feature, value := range x.At(row).NonZeros() {
			if feature == 0 {
				return nil, fmt.Errorf("row %d has feature 0, which a dense row can't hold", row+1)
			}
			values[row*width+feature-1] = value
		}
	}
	return data.RowMajor(x.Len(), width, values)
}

func (p problem) measurePackage(ctx context.Context, l *runner) (r row, err error) {
	set, err := l.load(ctx, p.dataset())
	if err != nil {
		return r, err
	}
	width := max(set.train.X.Features(), set.test.X.Features())
	for _, batch := range []*data.Batch{&set.train, &set.test} {
		if width <= maxDenseFeatures && err == nil {
			batch.X, err = convertToDense(batch.X, width)
		}
	}
	if err != nil {
		return r, err
	}
	var m *model
	fit, err := measureMedians(ctx, func() (err error) { m, err = p.fit(ctx, set.train); return err })
	if err != nil {
		return r, err
	}
	predict, err := measureMedians(ctx, func() error { return errorOf(m.Predict(ctx, set.test.X)) })
	if err != nil {
		return r, err
	}
	request, err := json.Marshal(map[string]any{"train": set.files.train, "test": set.files.test, "is_dense": width <= maxDenseFeatures,
		"class_name": p.form.oneDAL, "parameters": p.oneDAL().Parameters, "budget": microbenchmarkSeconds, "is_alone": l.Alone})
	if err != nil {
		return r, err
	}
	run, err := l.runWithPackage(ctx, packageScript, string(request))
	if err != nil {
		return r, err
	}
	var reply struct {
		Mercer, Sklearn struct{ Fit, Predict float64 }
		DifferingShare  float64
	}
	if err := json.Unmarshal([]byte(run.stdout), &reply, json.MatchCaseInsensitiveNames(true)); err != nil {
		return r, err
	}
	if reply.DifferingShare > 0.02 {
		r.addFailure("%.1f%% of the predictions differ from scikit-learn's", 100*reply.DifferingShare)
	}
	formatRow := func(api timing, ours, theirs float64) []cell {
		return append([]cell{formatScaled(api, 1e3), formatScaled(timing{seconds: 1.1*api.seconds + 1e-3}, 1e3)},
			formatComparison(timing{seconds: ours}, timing{seconds: theirs})...)
	}
	r.cells = [][]cell{formatRow(fit[0], reply.Mercer.Fit, reply.Sklearn.Fit), formatRow(predict[0], reply.Mercer.Predict, reply.Sklearn.Predict), nil}
	return r, nil
}
