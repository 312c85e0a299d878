package bench

import (
	"context"
	"errors"

	"github.com/mercer-ml/mercer/internal/peer"
)

func methodSuite() suite {
	return suite{
		name: "methods", title: "Ridge, logistic regression, linear SVMs and other kernels",
		legend: "Ridge is against scikit-learn's KernelRidge, on 10,000 rows of ijcnn1 in float64. Logistic regression " +
			"is exact, with\nthe RBF kernel, and has no peer. The linear SVM has no bias, and is timed as a whole " +
			"process against LIBLINEAR's dual\nsolver for the hinge loss, at the tolerance in its name. The last table " +
			"gives the time of an SVM fit on ijcnn1 for each\nkernel value that it computes.",
		tables: [][]string{
			{"Seconds: Mercer", "Peer", "Ratio", "Score: Mercer", "Peer", "MB: Mercer", "Peer"},
			{"ns a value", "With RBF", "Relative cost"},
		},
		commands: []string{"mercer"},
		peers:    []peer.Program{peer.ScikitLearn, peer.LinearTrain, peer.LinearPredict},
		cases: []benchCase{
			{"ridge-ijcnn1", ridge},
			{"logistic-a9a", logistic},
			linear{source: "a9a", c: 1, tolerance: 0.1, twoClasses: true}.benchCase(),
			linear{source: "a9a", c: 1, tolerance: tolerance, twoClasses: true}.benchCase(),
			linear{source: "news20", c: 0.01, tolerance: 0.1}.benchCase(),
			linear{source: "news20", c: 0.01, tolerance: tolerance}.benchCase(),
			kernelCost("laplace", "laplace(gamma=1)"),
			kernelCost("sum", "rbf(gamma=2) + poly(degree=2, gamma=0.5, coef0=1)"),
		},
	}
}

func methodCells(ours, theirs result) [][]cell {
	return [][]cell{{
		seconds(ours.fit), seconds(theirs.fit), speedup(ours.fit, theirs.fit),
		number("%.4f", ours.score), number("%.4f", theirs.score), megabytes(ours.peak), megabytes(theirs.peak),
	}, nil}
}

func ridge(ctx context.Context, l *runner) (r row, err error) {
	const alpha = 0.1 // of Σ (y − f)² + α‖w‖², which is ½‖w‖² + C Σ (y − f)² with C = 1/(2α)
	f, err := l.prepare(ctx, dataset{source: ijcnn1.name, rows: 10_000})
	if err != nil {
		return r, err
	}
	ours, err := l.mercer(ctx, &r, f,
		"--method", "ridge", "--no-bias", "-C", decimal(1/(2*alpha)), "--kernel", "rbf", "--gamma", decimal(ijcnn1.gamma))
	if err != nil {
		return r, err
	}
	theirs, err := l.python(ctx, peer.ScikitLearn, f, estimator{
		Module: "sklearn.kernel_ridge", Class: "KernelRidge", Precision: "float64", Regression: true,
		Parameters: parameters{Kernel: "rbf", Gamma: ijcnn1.gamma, Alpha: alpha},
	})
	if err != nil {
		return r, err
	}
	r.checkClose("RMSE", ours.score, theirs.score, func(float64) float64 { return 1e-4 })
	r.cells = methodCells(ours.result, theirs)
	return r, nil
}

func logistic(ctx context.Context, l *runner) (r row, err error) {
	const maxBytes = 2e9
	f, err := l.prepare(ctx, a9a.dataset())
	if err != nil {
		return r, err
	}
	ours, err := l.mercer(ctx, &r, f,
		"--method", "logistic", "-C", decimal(a9a.c), "--kernel", "rbf", "--gamma", decimal(a9a.gamma))
	if err != nil {
		return r, err
	}
	if ours.peak >= maxBytes {
		r.addFailure("it took more than %v MB", megabytes(maxBytes))
	}
	r.cells = methodCells(ours.result, result{})
	return r, nil
}

// linear is a linear SVM. With more than two classes LIBLINEAR fits one against the rest and Mercer one against one,
// so their results are shown but can't be required to agree.
type linear struct {
	source       string
	c, tolerance float64
	twoClasses   bool
}

func (p linear) benchCase() benchCase {
	return benchCase{"linear-" + p.source + "-" + decimal(p.tolerance), p.measure}
}

func (p linear) measure(ctx context.Context, l *runner) (r row, err error) {
	f, err := l.prepare(ctx, dataset{source: p.source})
	if err != nil {
		return r, err
	}
	c, tol, model := decimal(p.c), decimal(p.tolerance), l.path("model")
	ours, err := l.mercer(ctx, &r, f, "--method", "svc", "--no-bias", "--kernel", "linear", "-C", c, "--tolerance", tol)
	if err != nil {
		return r, err
	}
	ours.fit = ours.training
	training, err := l.runPeer(ctx, peer.LinearTrain, job{args: []string{"-s", "3", "-c", c, "-e", tol, f.train, model}})
	if err != nil {
		return r, err
	}
	prediction, err := l.runPeer(ctx, peer.LinearPredict, job{args: []string{f.test, model, l.path("predictions")}})
	if err != nil {
		return r, err
	}
	theirs := result{fit: training.timing, peak: max(training.peak, prediction.peak), score: parseScore(prediction.stdout)}
	if p.twoClasses {
		r.checkClose("score", ours.score, theirs.score, scoreTolerance)
	} else {
		r.addNote("LIBLINEAR fits one class against the rest, so the scores may differ")
	}
	if iterationLimitLine.MatchString(training.stdout) {
		r.addNote("LIBLINEAR stopped at its limit of iterations, but its time is counted")
	} else if p.twoClasses && p.tolerance <= tolerance {
		r.checkClose("objective", ours.objective, parseLastNumber(linearObjectiveLine, training.stdout), objectiveTolerance)
	}
	r.cells = methodCells(ours.result, theirs)
	return r, nil
}

func kernelCost(name, expression string) benchCase {
	return benchCase{"cost-" + name, func(ctx context.Context, l *runner) (r row, err error) {
		f, err := l.prepare(ctx, ijcnn1.dataset())
		if err != nil {
			return r, err
		}
		var nanoseconds [2]float64
		for i, kernel := range []string{expression, "rbf(gamma=" + decimal(ijcnn1.gamma) + ")"} {
			fit, err := l.mercer(ctx, &r, f,
				"--method", "svc", "--kernel", kernel, "-C", decimal(ijcnn1.c), "--tolerance", decimal(tolerance))
			if err != nil {
				return r, err
			}
			if fit.kernelValues == 0 {
				return r, errors.New("mercer train reported no kernel_values")
			}
			nanoseconds[i] = 1e9 * fit.fit.seconds / fit.kernelValues
		}
		relative := nanoseconds[0] / nanoseconds[1]
		r.cells = [][]cell{nil, {number("%.3f", &nanoseconds[0]), number("%.3f", &nanoseconds[1]), number("%.2f", &relative)}}
		return r, nil
	}}
}
