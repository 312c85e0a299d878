package bench

import (
	"context"
	"math"
	"path/filepath"
	"strconv"

	"github.com/mercer-ml/mercer/internal/peer"
)

// centersProblem is logistic regression with the RBF kernel, on some centers or, with none, exact.
type centersProblem struct {
	source   string
	c, gamma float64
	centers  int
}

func (p centersProblem) flags(method string) []string {
	flags := []string{"--method", method, "-C", decimal(p.c), "--gamma", decimal(p.gamma)}
	if p.centers > 0 {
		flags = append(flags, "--centers", strconv.Itoa(p.centers))
	}
	return flags
}

func centersSuite() suite {
	s := suite{
		name: "centers", title: "Logistic regression on 2,000 centers",
		legend: "The peer is scikit-learn's Nystroem and then LogisticRegression, on float32 data in memory, at its default " +
			"tolerance.\nA case fails if Mercer's accuracy is lower by more than 0.001.\ncenters-moons is svc on 200 centers and a million " +
			"noisy rows of two features. It fails if that takes over 12 times as long as a tenth of them.",
		tables:   [][]string{{"Seconds: Mercer", "Peer", "Ratio", "Score: Mercer", "Peer", "MB: Mercer", "Peer"}, growthColumns},
		commands: []string{"mercer"},
		peers:    []peer.Program{peer.ScikitLearn},
	}
	for _, p := range []centersProblem{{ijcnn1.name, 100, 2, 2000}, {a9a.name, a9a.c, a9a.gamma, 2000}, {fashion, 10, 2.2e-7, 2000}} {
		s.cases = append(s.cases, benchCase{"centers-" + p.source, p.compare})
	}
	s.cases = append(s.cases, benchCase{"centers-moons", func(ctx context.Context, l *runner) (row, error) {
		r, err := measureGrowth(ctx, l, 1_000_000, 0, math.Inf(1), "--centers", "200")
		r.cells = append([][]cell{nil}, r.cells...)
		return r, err
	}})
	return s
}

func (p centersProblem) compare(ctx context.Context, l *runner) (r row, err error) {
	f, err := l.prepare(ctx, dataset{source: p.source})
	if err != nil {
		return r, err
	}
	ours, err := l.mercer(ctx, &r, f, p.flags("logistic")...)
	if err != nil {
		return r, err
	}
	theirs, err := l.python(ctx, peer.ScikitLearn, f, estimator{Module: "__main__", Class: "nystroem_logistic", Precision: "float32",
		Parameters: parameters{C: p.c, Gamma: p.gamma, Centers: p.centers}})
	if err != nil {
		return r, err
	}
	if theirs.score != nil && *ours.score < *theirs.score-0.001 {
		r.addFailure("the accuracy is %.4f, and the peer's is %.4f", *ours.score, *theirs.score)
	}
	r.cells = [][]cell{methodCells(ours.result, theirs)[0], nil}
	return r, nil
}

var growthColumns = []string{"Seconds", "MB", "Accuracy", "On a tenth: seconds", "MB", "Accuracy", "Growth"}

func streamSuite() suite {
	return suite{
		name: "stream", title: "Rows that don't fit in memory",
		legend: "The whole process of training logistic regression on 500 centers with --memory 1GB, from a file of generated " +
			"rows with\n20 features. A case fails if its peak is over the limit, or if ten times the rows take over 12 times as long.",
		tables:   [][]string{growthColumns},
		commands: []string{"mercer"},
		cases: []benchCase{{"stream-10m", func(ctx context.Context, l *runner) (row, error) {
			return measureGrowth(ctx, l, 10_000_000, 18, 1e9, "--method", "logistic", "--centers", "500", "--memory", "1000000000")
		}}},
	}
}

// measureGrowth trains on noisy moons with some extra features, and on a tenth as many rows. It fails the case if the time
// grows faster than the rows, or if the peak memory exceeds maxBytes.
func measureGrowth(ctx context.Context, l *runner, rows, extraFeatures int, maxBytes float64, flags ...string) (r row, err error) {
	f := files{l.path("moons.train"), l.path("moons.test")}
	generate := func(path string, rows, seed int) error {
		_, err := l.runOnce(ctx, job{path: filepath.Join(l.Bin, "mercer"), args: []string{
			"generate", "moons", "--extra", strconv.Itoa(extraFeatures), "--noise", "0.3", "--rows", strconv.Itoa(rows), "--seed", strconv.Itoa(seed), "-o", path,
		}})
		return err
	}
	if err := generate(f.test, 100_000, 1); err != nil {
		return r, err
	}
	var cells []cell
	var times []float64
	for _, count := range []int{rows, rows / 10} {
		if err := generate(f.train, count, 0); err != nil {
			return r, err
		}
		fit, err := l.mercer(ctx, &r, f, flags...)
		if err != nil {
			return r, err
		}
		if float64(fit.peak) > maxBytes {
			r.addFailure("%d rows took %v MB", count, megabytes(fit.peak))
		}
		cells, times = append(cells, seconds(fit.training), megabytes(fit.peak), number("%.4f", fit.score)), append(times, fit.training.seconds)
	}
	growth := times[0] / times[1]
	if growth > 12 {
		r.addFailure("ten times the rows took %.1f times as long", growth)
	}
	r.cells = [][]cell{append(cells, number("%.1f", &growth))}
	return r, nil
}
