package bench

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/mercer-ml/mercer/internal/peer"
)

const (
	tolerance = 0.001
	epsilon   = 0.1 // of ε-SVR's loss
)

// A formulation is one kind of SVM, as each program names it. oneDAL has no one-class SVM.
type formulation struct {
	mercer, oneDAL string
	libsvm         int
	regression     bool
	epsilon        float64
}

var (
	svc      = formulation{mercer: "svc", libsvm: 0, oneDAL: "SVC"}
	nuSVC    = formulation{mercer: "nu-svc", libsvm: 1, oneDAL: "NuSVC"}
	oneClass = formulation{mercer: "one-class", libsvm: 2}
	svr      = formulation{mercer: "svr", libsvm: 3, oneDAL: "SVR", regression: true, epsilon: epsilon}
	nuSVR    = formulation{mercer: "nu-svr", libsvm: 4, oneDAL: "NuSVR", regression: true}
)

// A problem is an SVM with the RBF kernel on a dataset. Parameters that its formulation lacks are zero.
type problem struct {
	name         string
	data         dataset // by default, the set with the problem's name
	form         formulation
	c, gamma, nu float64
	// The reference values, for when LIBSVM doesn't finish. Without a score, it has no timeout.
	objective, score *float64
}

func (p problem) dataset() dataset {
	p.data.source = cmp.Or(p.data.source, p.name)
	return p.data
}

// flags appends the problem's parameters to args, under a program's names for them.
func (p problem) flags(args []string, c, gamma, nu, eps, tol string) []string {
	names := []string{c, gamma, nu, eps, tol}
	for i, value := range []float64{p.c, p.gamma, p.nu, p.form.epsilon, tolerance} {
		if value != 0 {
			args = append(args, names[i], decimal(value))
		}
	}
	return args
}

func (p problem) mercerFlags() []string {
	return p.flags([]string{"--method", p.form.mercer, "--kernel", "rbf"}, "-C", "--gamma", "--nu", "--epsilon", "--tolerance")
}

func (p problem) libsvmFlags() []string {
	return p.flags([]string{"-s", strconv.Itoa(p.form.libsvm), "-t", "2"}, "-c", "-g", "-n", "-p", "-e")
}

func (p problem) oneDAL() estimator {
	return estimator{
		Module: "sklearnex.svm", Class: p.form.oneDAL, Regression: p.form.regression,
		Caches: []int{200, 4000}, Precision: "float32",
		Parameters: parameters{Kernel: "rbf", C: p.c, Gamma: p.gamma, Nu: p.nu, Epsilon: p.form.epsilon, Tolerance: tolerance},
	}
}

func problemSuite(name, title string, problems ...problem) suite {
	s := suite{
		name: name, title: title,
		legend: "RBF kernel, tolerance 0.001, no scaling, all cores. Times are in seconds, and each ratio is the faster " +
			"peer's time over Mercer's.\nLIBSVM is timed as a whole process; \">\" means that it was cut off, and then it " +
			"predicts nothing. oneDAL has float32\ndata in memory and the better of a 200 MB and a 4,000 MB cache. " +
			"Memory is the peak of the whole process.",
		tables: [][]string{
			{"Fit: Mercer", "oneDAL", "LIBSVM", "Ratio", "Predict: Mercer", "oneDAL", "LIBSVM", "Ratio"},
			{"Objective: Mercer", "Reference", "Score: Mercer", "oneDAL", "Reference", "MB: Mercer", "oneDAL", "LIBSVM"},
			append([]string{"AVX2: fit", "Ratio", "Predict", "Ratio"}, coreHeadings...),
		},
		commands: []string{"mercer"},
		peers:    []peer.Program{peer.OneDAL, peer.SVMTrain, peer.SVMPredict},
	}
	for _, p := range problems {
		s.cases = append(s.cases, benchCase{p.name, p.measure})
	}
	return s
}

func (p problem) measure(ctx context.Context, l *runner) (r row, err error) {
	f, err := l.prepare(ctx, p.dataset())
	if err != nil {
		return r, err
	}
	ours, err := l.mercer(ctx, &r, f, p.mercerFlags()...)
	if err != nil {
		return r, err
	}
	var oneDAL result
	if p.form.oneDAL != "" {
		if oneDAL, err = l.python(ctx, peer.OneDAL, f, p.oneDAL()); err != nil {
			return r, err
		}
	}
	var timeout float64
	if p.score != nil && oneDAL.fit.finished() {
		timeout = max(1.1*oneDAL.fit.seconds, 1) // with a margin for a slow first run
	}
	libsvm, err := l.libsvm(ctx, f, timeout, p.libsvmFlags()...)
	if err != nil {
		return r, err
	}
	p.compare(&r, ours.result, oneDAL, libsvm)
	if l.Capped {
		r.cells[2], err = p.measureCapped(ctx, l, &r, f, ours.result, oneDAL, libsvm)
	}
	return r, err
}

// compare judges Mercer by LIBSVM's result, or else by the recorded one. A peer's time counts whatever its score, which
// can only lower the ratio.
func (p problem) compare(r *row, ours, oneDAL, libsvm result) {
	objective, score := cmp.Or(libsvm.objective, p.objective), cmp.Or(libsvm.score, p.score)
	r.checkClose("objective", ours.objective, objective, objectiveTolerance)
	r.checkClose("score", ours.score, score, scoreTolerance)
	if oneDAL.score != nil && score != nil && math.Abs(*oneDAL.score-*score) > scoreTolerance(*score) {
		r.addNote("oneDAL misses the score, but its time is counted")
	}
	r.cells = [][]cell{{
		seconds(ours.fit), seconds(oneDAL.fit), seconds(libsvm.fit),
		speedup(ours.fit, oneDAL.fit, libsvm.fit),
		seconds(ours.predict), seconds(oneDAL.predict), seconds(libsvm.predict),
		speedup(ours.predict, oneDAL.predict, libsvm.predict),
	}, {
		number("%.3f", ours.objective), number("%.3f", objective),
		number("%.4f", ours.score), number("%.4f", oneDAL.score), number("%.4f", score),
		megabytes(ours.peak), megabytes(oneDAL.peak), megabytes(libsvm.peak),
	}, nil}
}
