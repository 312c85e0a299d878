package bench

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"slices"

	"github.com/mercer-ml/mercer/internal/peer"
)

// peerTimeoutFactor is how many times as long as Mercer's svm-train LIBSVM's may run.
const peerTimeoutFactor = 12

func commandSuite() suite {
	s := suite{
		name: "commands", title: "LIBSVM's commands",
		legend: "Whole processes with the same flags and files, in seconds. \">\" means that LIBSVM was cut off. " +
			"Both svm-predict\ncommands use the model that Mercer wrote.",
		tables:   [][]string{{"Mercer", "LIBSVM", "Ratio", "MB: Mercer", "LIBSVM"}},
		commands: []string{"svm-train", "svm-predict", "svm-scale"},
		peers:    []peer.Program{peer.SVMTrain, peer.SVMPredict, peer.SVMScale},
	}
	for _, p := range []problem{a9a, ijcnn1} {
		s.cases = append(s.cases,
			p.commandCase("train", p.train()),
			p.commandCase("train-b1", p.train("-b", "1")),
			p.commandCase("train-v5", p.crossValidate),
			p.commandCase("predict", p.predict),
			p.commandCase("scale", scale),
		)
	}
	return s
}

// commandComparison runs a command of Mercer's and of LIBSVM's, and records in the row whether they agree.
type commandComparison func(context.Context, *runner, *row, files) (ours, theirs process, err error)

func (p problem) commandCase(name string, run commandComparison) benchCase {
	return benchCase{name + "-" + p.name, func(ctx context.Context, l *runner) (r row, err error) {
		f, err := l.prepare(ctx, p.dataset())
		if err != nil {
			return r, err
		}
		ours, theirs, err := run(ctx, l, &r, f)
		r.cells = [][]cell{{
			seconds(ours.timing), seconds(theirs.timing), speedup(ours.timing, theirs.timing),
			megabytes(ours.peak), megabytes(theirs.peak),
		}}
		return r, err
	}}
}

func (l *runner) trainBoth(ctx context.Context, r *row, args ...string) (ours, theirs process, err error) {
	if ours, err = l.runOurs(ctx, "svm-train", job{args: args}); err != nil {
		return ours, theirs, err
	}
	if iterationLimitLine.MatchString(ours.stderr) {
		r.addFailure("the fit did not converge")
	}
	theirs, err = l.runPeer(ctx, peer.SVMTrain, job{args: args, timeout: peerTimeoutFactor * ours.seconds})
	return ours, theirs, err
}

func (p problem) train(extra ...string) commandComparison {
	return func(ctx context.Context, l *runner, r *row, f files) (ours, theirs process, err error) {
		ours, theirs, err = l.trainBoth(ctx, r, slices.Concat(p.libsvmFlags(), extra, []string{f.train, l.path("model")})...)
		if err == nil {
			// With -b 1, the fits on folds come before the model's own.
			expected := cmp.Or(parseLastNumber(objectiveLine, theirs.stdout), p.objective)
			r.checkClose("objective", parseLastNumber(objectiveLine, ours.stdout), expected, objectiveTolerance)
		}
		return ours, theirs, err
	}
}

func (p problem) crossValidate(ctx context.Context, l *runner, r *row, f files) (ours, theirs process, err error) {
	if ours, theirs, err = l.trainBoth(ctx, r, append(p.libsvmFlags(), "-v", "5", f.train)...); err == nil {
		r.checkClose("score", parseScore(ours.stdout), parseScore(theirs.stdout), scoreTolerance)
	}
	return ours, theirs, err
}

func (p problem) predict(ctx context.Context, l *runner, r *row, f files) (ours, theirs process, err error) {
	model := l.path("model")
	if _, err = l.runOurs(ctx, "svm-train", job{args: append(p.libsvmFlags(), f.train, model)}); err != nil {
		return ours, theirs, err
	}
	prediction := job{args: []string{f.test, model, l.path("predictions")}}
	if ours, err = l.runOurs(ctx, "svm-predict", prediction); err != nil {
		return ours, theirs, err
	}
	if theirs, err = l.runPeer(ctx, peer.SVMPredict, prediction); err == nil {
		r.checkClose("score", parseScore(ours.stdout), cmp.Or(parseScore(theirs.stdout), p.score), scoreTolerance)
	}
	return ours, theirs, err
}

func scale(ctx context.Context, l *runner, r *row, f files) (ours, theirs process, err error) {
	outputs := [2]string{l.path("ours.scaled"), l.path("theirs.scaled")}
	if ours, err = l.runOurs(ctx, "svm-scale", job{args: []string{f.train}, output: outputs[0]}); err != nil {
		return ours, theirs, err
	}
	theirs, err = l.runPeer(ctx, peer.SVMScale, job{args: []string{f.train}, output: outputs[1]})
	if err != nil || !theirs.finished() {
		return ours, theirs, err
	}
	var sums [2]string
	for i, output := range outputs {
		if sums[i], err = checksum(output); err != nil {
			return ours, theirs, err
		}
	}
	if sums[0] != sums[1] {
		r.addFailure("the output differs from LIBSVM's")
	}
	return ours, theirs, nil
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return string(sum.Sum(nil)), err
}
