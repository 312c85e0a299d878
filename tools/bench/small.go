package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/libsvm"
)

type model = mercer.Model[data.Vector]

// representativeProblems has a problem for each kind of data: narrow, binary, text, wide, of many classes, and a regression.
var representativeProblems = []problem{covtype, a9a, reuters, fashion06, letter, cadata}

// first returns the problem on the first rows of its files.
func (p problem) first(rows int) problem {
	p.data = p.dataset()
	p.name, p.data.rows = fmt.Sprint(p.name, "-", rows), rows
	return p
}

// fit solves one of representativeProblems through the Go API.
func (p problem) fit(ctx context.Context, train data.Batch) (*model, error) {
	var method mercer.Method = mercer.SVC{C: p.c}
	if p.form.regression {
		method = mercer.SVR{C: p.c, Epsilon: &p.form.epsilon}
	}
	return mercer.Settings{Scale: data.ScaleNone, Tolerance: tolerance}.Fit(ctx, method, kernel.RBF{Gamma: p.gamma}, train.X, train.Y)
}

// A loaded dataset is one that is in memory too.
type loaded struct {
	files       files
	train, test data.Batch
}

func (l *runner) load(ctx context.Context, d dataset) (set loaded, err error) {
	if set.files, err = l.prepare(ctx, d); err != nil {
		return set, err
	}
	if set.train, err = (data.Reader{}).ReadFile(ctx, set.files.train); err != nil {
		return set, err
	}
	set.test, err = data.Reader{}.ReadFile(ctx, set.files.test)
	return set, err
}

func smallSuite() suite {
	s := suite{
		name: "small", title: "100 to 1,000 rows",
		legend: "Median milliseconds to fit the first rows of a set, and to predict as many. The first table sets the Go API " +
			"against\nLIBSVM's library, with the rows in memory and the cost of ctypes taken off. The others are whole processes,\nwhich write new files.",
		tables: [][]string{
			{"Fit: Go API", "LIBSVM", "Ratio", "Predict: Go API", "LIBSVM", "Ratio"},
			{"svm-train: Mercer", "LIBSVM", "Ratio", "mercer train", "Ratio"},
			{"svm-predict: Mercer", "LIBSVM", "Ratio", "mercer predict", "Ratio"},
		},
		commands: []string{"mercer", "svm-train", "svm-predict"},
		peers:    []peer.Program{peer.ScikitLearn, peer.SVMTrain, peer.SVMPredict},
	}
	for _, rows := range []int{100, 300, 1000} {
		for _, p := range representativeProblems {
			s.cases = append(s.cases, benchCase{p.first(rows).name, p.first(rows).small})
		}
	}
	return s
}

func (p problem) small(ctx context.Context, l *runner) (r row, err error) {
	set, err := l.load(ctx, p.dataset())
	if err != nil {
		return r, err
	}
	var m *model
	ours, err := measureMedians(ctx,
		func() (err error) { m, err = p.fit(ctx, set.train); return err },
		func() error { return errorOf(m.Predict(ctx, set.test.X)) })
	if err != nil {
		return r, err
	}
	theirs, err := l.library(ctx, p, set.files, "", set.test.X.Len())
	if err != nil {
		return r, err
	}
	theirs.check(&r, m, set.train.X)
	cells := [][]cell{slices.Concat(formatComparison(ours[0], timing{seconds: theirs.Fit}), formatComparison(ours[1], timing{seconds: theirs.Predict}))}

	f := set.files
	train := func(model string) []string { return append(p.libsvmFlags(), "-q", f.train, l.path(model)) }
	own := func(name string, args ...string) func() error {
		return l.newProcessOperation(ctx, filepath.Join(l.Bin, name), args...)
	}
	for _, processes := range [][]func() error{{
		l.newRemoveOperation("ours", "theirs", "model"),
		own("svm-train", train("ours")...),
		l.newPeerOperation(ctx, peer.SVMTrain, train("theirs")...),
		own("mercer", append([]string{"train", f.train, "-o", l.path("model"), "--scale", "none"}, p.mercerFlags()...)...),
	}, {
		l.newRemoveOperation("ours.out", "theirs.out", "model.out"),
		own("svm-predict", f.test, l.path("ours"), l.path("ours.out")),
		l.newPeerOperation(ctx, peer.SVMPredict, f.test, l.path("theirs"), l.path("theirs.out")),
		own("mercer", "predict", l.path("model"), f.test, "-o", l.path("model.out")),
	}} {
		t, err := measureMedians(ctx, processes...)
		if err != nil {
			return r, err
		}
		cells = append(cells, append(formatComparison(t[1], t[2]), formatScaled(t[3], 1e3), speedup(t[3], t[2])))
	}
	r.cells = cells
	return r, nil
}

func rowSuite() suite {
	s := suite{
		name: "row", title: "One row at a time",
		legend: "Median microseconds for a row: PredictOne against svm_predict in LIBSVM's library, on the same model and with " +
			"the cost\nof ctypes taken off. A number in a case's name is that of the training rows. A case fails if it allocates.",
		tables: [][]string{{"Vectors", "Mercer", "LIBSVM", "Ratio", "Allocations"}},
		peers:  []peer.Program{peer.ScikitLearn, peer.SVMPredict},
	}
	for _, p := range representativeProblems {
		s.cases = append(s.cases, benchCase{"row-" + p.first(300).name, p.first(300).oneRow}, benchCase{"row-" + p.name, p.oneRow})
	}
	return s
}

func (p problem) oneRow(ctx context.Context, l *runner) (r row, err error) {
	const rows = 100
	set, err := l.load(ctx, p.dataset())
	if err != nil {
		return r, err
	}
	m, err := p.fit(ctx, set.train)
	if err != nil {
		return r, err
	}
	predict := func() (err error) {
		for i := 0; i < rows && err == nil; i++ {
			_, err = m.PredictOne(set.test.X.At(i))
		}
		return err
	}
	runtime.GC() // so that collecting the fit's garbage isn't timed
	ours, err := measureMedians(ctx, predict)
	if err != nil {
		return r, err
	}
	allocations := testing.AllocsPerRun(3, func() { _ = predict() }) / rows // it has just succeeded
	if allocations > 0 {
		r.addFailure("a row allocates")
	}
	file, _, err := libsvm.Export(m)
	if err != nil {
		return r, err
	}
	if err := writeFile(l.path("model"), file.Write); err != nil {
		return r, err
	}
	theirs, err := l.library(ctx, p, set.files, l.path("model"), rows)
	if err != nil {
		return r, err
	}
	theirs.check(&r, m, set.train.X)
	library := timing{seconds: theirs.Predict}
	r.cells = [][]cell{{
		{text: fmt.Sprint(m.Definition().Vectors.Len())},
		formatScaled(ours[0], 1e6/rows), formatScaled(library, 1e6/rows), speedup(ours[0], library), number("%g", &allocations),
	}}
	return r, nil
}
