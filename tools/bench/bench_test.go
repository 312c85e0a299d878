package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/internal/peer"
)

func newRunner(t *testing.T) *runner {
	t.Helper()
	return &runner{Data: t.TempDir(), Cache: t.TempDir(), Runs: 1, tempDirectory: t.TempDir(), log: io.Discard}
}

func writeGzip(t *testing.T, path, text string) {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	check(t, w.Close())
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepared returns the files of a set with the given training rows.
func prepared(t *testing.T, l *runner, d dataset, rows string) files {
	t.Helper()
	writeGzip(t, filepath.Join(l.Data, d.source, "train.svm.gz"), rows)
	f, err := l.prepare(t.Context(), d)
	check(t, err)
	return f
}

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{"all": true}
	for _, s := range suites() {
		for _, c := range append(s.cases, benchCase{name: s.name}) {
			if seen[c.name] {
				t.Errorf("%s is used twice", c.name)
			}
			seen[c.name] = true
		}
	}
}

func TestSelectSuites(t *testing.T) {
	for names, expected := range map[string]string{
		"":                 "svm:11 ",
		"check":            "check:7 ",
		"svm a9a w8a":      "svm:2 ",
		"dna formulations": "check:1 formulations:8 ",
	} {
		selected, err := selectSuites(suites(), strings.Fields(names))
		check(t, err)
		var actual strings.Builder
		for _, s := range selected {
			fmt.Fprintf(&actual, "%s:%d ", s.name, len(s.cases))
		}
		if actual.String() != expected {
			t.Errorf("%q chose %q, expected %q", names, &actual, expected)
		}
	}
	if _, err := selectSuites(suites(), []string{"svm", "a8a"}); err == nil {
		t.Error("an unknown name was accepted")
	}
}

func TestCompare(t *testing.T) {
	p := problem{objective: new(-1000.0), score: new(0.9)}
	elapsed := func(s float64) timing { return timing{seconds: s} }
	oneDAL, timedOut := result{fit: elapsed(4)}, result{fit: timing{seconds: 5, timedOut: true}}
	for name, test := range map[string]struct {
		objective, score *float64
		libsvm           result
		expected         string
	}{
		"recorded reference": {new(-1000.09), new(0.902), timedOut, "8.00×"},
		"LIBSVM is faster":   {new(-500.0), new(0.8), result{fit: elapsed(1), objective: new(-500.0), score: new(0.8)}, "2.00×"},
		"objective is off":   {new(-999.8), new(0.9), timedOut, "failed"},
		"objective is NaN":   {new(math.NaN()), new(0.9), timedOut, "failed"},
		"no objective":       {nil, new(0.9), timedOut, "failed"},
		"score is off":       {new(-1000.0), new(0.896), timedOut, "failed"},
	} {
		var r row
		p.compare(&r, result{fit: elapsed(0.5), objective: test.objective, score: test.score}, oneDAL, test.libsvm)
		if actual := formatColumns(0, svmSuite().tables[0], []row{r})[4][1]; actual != test.expected {
			t.Errorf("%s: the ratio is %s, expected %s", name, actual, test.expected)
		}
	}
}

func TestTable(t *testing.T) {
	ratio := func(theirs timing) [][]cell { return [][]cell{{speedup(timing{seconds: 1}, theirs)}} }
	var out strings.Builder
	suite{title: "Title", legend: "Legend.", tables: [][]string{{"Ratio"}}}.print(&out, []row{
		{name: "a", cells: ratio(timing{seconds: 2})},
		{name: "b", cells: ratio(timing{seconds: 8, timedOut: true}), notes: []string{"a note"}},
		{name: "c", cells: ratio(timing{seconds: 99}), failures: []string{"wrong"}},
		{name: "d", failures: []string{"two\nlines"}},
	})
	const expected = `## Title

Legend.

| Case           |            Ratio |
| -------------- | ---------------: |
| a              |            2.00× |
| b              |          > 8.00× |
| c              |           failed |
| d              |                – |
| Geometric mean | > 4.00× (2 of 4) |

- b: a note
- **c failed:** wrong
- **d failed:** two lines

`
	if out.String() != expected {
		t.Errorf("got:\n%s", &out)
	}
}

func TestPrepare(t *testing.T) {
	l := newRunner(t)
	const rows = "0 1:1\n3 2:1\n6 1:2 3:4\n0 4:1\n"
	for _, test := range []struct {
		d              dataset
		rows, expected string
	}{
		{dataset{source: "a"}, rows, rows},
		{dataset{source: "a"}, "1 1:1\n", "1 1:1\n"}, // a changed source is converted again
		{dataset{source: "a", rows: 2, relabel: classes(0, 6)}, rows, "0 1:1\n6 1:2 3:4\n"},
		{dataset{source: "a", rows: 3, relabel: split(3)}, rows, "-1 1:1\n-1 2:1\n1 1:2 3:4\n"},
	} {
		actual, err := os.ReadFile(prepared(t, l, test.d, test.rows).test)
		if string(actual) != test.expected {
			t.Errorf("got %q, %v; expected %q", actual, err, test.expected)
		}
	}
}

func TestReadImages(t *testing.T) {
	stem := filepath.Join(t.TempDir(), "train")
	images := make([]byte, imageHeader+2*fashionPixels)
	images[imageHeader], images[imageHeader+2], images[len(images)-1] = 7, 8, 255
	writeGzip(t, stem+imageSuffix, string(images))
	writeGzip(t, stem+labelSuffix, "8 bytes.\x09\x00")
	var out strings.Builder
	read := func(path string, emit emitter) error { return readImages(path, math.Abs, emit) }
	check(t, dataset{}.convert(t.Context(), sourceFile{stem + imageSuffix, read}, &out))
	if expected := "9 1:7 3:8\n0 784:255\n"; out.String() != expected {
		t.Errorf("got %q, expected %q", &out, expected)
	}
}

// Two far-apart points have K = I. Then each α is 1, and each pair's objective is −1.
func TestLIBSVMObjectiveIsSummedOverPairs(t *testing.T) {
	peer.SVMTrain.Require(t)
	l := newRunner(t)
	f := prepared(t, l, dataset{source: "far"}, "1 1:10\n2 1:20\n3 1:30\n")
	actual, err := l.libsvm(t.Context(), f, 0, problem{form: svc, c: 10, gamma: 1}.libsvmFlags()...)
	check(t, err)
	if *actual.objective != -3 || *actual.score != 1 || !actual.predict.finished() {
		t.Errorf("got objective %v and score %v in %+v", *actual.objective, *actual.score, actual)
	}
}

// With K = I, ridge predicts y/(1+α).
func TestPythonScoresDenseAndSparseData(t *testing.T) {
	peer.ScikitLearn.Require(t)
	for name, rows := range map[string]string{"dense": "2 1:10\n-2 1:20\n", "sparse": "2 1:10\n-2 9000:10\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newRunner(t)
			actual, err := l.python(t.Context(), peer.ScikitLearn, prepared(t, l, dataset{source: name}, rows), estimator{
				Module: "sklearn.kernel_ridge", Class: "KernelRidge", Precision: "float64", Regression: true,
				Parameters: parameters{Kernel: "rbf", Gamma: 1, Alpha: 3},
			})
			check(t, err)
			if math.Abs(*actual.score-1.5) > 1e-12 || !actual.fit.finished() {
				t.Errorf("got RMSE %v in %+v", *actual.score, actual)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	sleeper := job{path: peer.ScikitLearn.Require(t), args: []string{"-c", "import time; time.sleep(600)"}, timeout: 0.05}
	l := newRunner(t)
	l.Runs = 3
	runs, err := l.runRepeatedly(t.Context(), "sleeper", sleeper)
	check(t, err)
	if expected := []process{{seconds: 0.05, timedOut: true}}; !slices.Equal(runs, expected) {
		t.Errorf("got %+v", runs)
	}
}

func TestLIBSVMPassesTheCommandSuite(t *testing.T) {
	l := newRunner(t)
	l.Bin, l.Full = filepath.Dir(peer.SVMTrain.Require(t)), true
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "%d 1:%d 2:%d\n", i%2, i, i%3)
	}
	for _, p := range []problem{a9a, ijcnn1} {
		prepared(t, l, p.dataset(), rows.String())
	}
	var out strings.Builder
	check(t, Run(t.Context(), l.Options, []string{"commands"}, &out, io.Discard))
	if ratios := strings.Count(out.String(), "×"); ratios != 11 || strings.Contains(out.String(), "no reference") {
		t.Errorf("expected 10 checked ratios and their mean:\n%s", &out)
	}
}
