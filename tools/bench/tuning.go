package bench

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/peer"
)

func tuningSuite() suite {
	return suite{
		name: "tuning", title: "Searching for C and gamma",
		legend: "Both programs try LIBSVM's 110 points on the same five folds of data scaled to [−1, 1], and fit the best. " +
			"The peer is\nscikit-learn's GridSearchCV on all cores, with the data in memory; Mercer is timed as a whole " +
			"process. The difference is\nthe largest in any point's accuracy. The second table is Mercer's default search, " +
			"and its share of the grid's time.",
		tables: [][]string{
			{"Seconds: Mercer", "Peer", "Ratio", "Best: Mercer", "Peer", "Equal points", "Difference"},
			{"Seconds", "Share", "Best", "Trials"},
		},
		commands: []string{"mercer", "svm-scale"},
		peers:    []peer.Program{peer.ScikitLearn},
		cases:    []benchCase{tuning("svmguide1"), tuning("dna")},
	}
}

// A search is what the benchmark reads from the JSON of mercer tune, and from its peer.
type search struct {
	Best           *float64 `json:"best_score"`
	Trials         []trial  `json:"trials"`
	Seconds        float64  `json:"seconds"`
	InstructionSet string   `json:"instruction_set"`
}

type trial struct {
	C     float64 `json:"c"`
	Gamma float64 `json:"gamma"`
	Score float64 `json:"score"`
}

func tuning(source string) benchCase {
	return benchCase{"tune-" + source, func(ctx context.Context, l *runner) (r row, err error) {
		scaled, folds := l.path("scaled.svm"), l.path("folds")
		if err := l.writeScaledFolds(ctx, source, scaled, folds); err != nil {
			return r, err
		}
		flags := []string{"tune", scaled, "--scale", "none", "--fold-file", folds, "-o", l.path("model"), "--json"}
		adaptive, err := l.tune(ctx, flags)
		if err != nil {
			return r, err
		}
		ours, err := l.tune(ctx, append(flags, "--grid", "libsvm"))
		if err != nil {
			return r, err
		}
		theirs, err := l.gridSearch(ctx, scaled, folds)
		if err != nil {
			return r, err
		}
		equal, largest := r.compareTrials(ours.Trials, theirs.Trials)
		if *adaptive.Best < *ours.Best-scoreTolerance(*ours.Best) {
			r.addFailure("the default search fell short of the grid")
		}
		ourTime, peerTime := timing{seconds: ours.Seconds}, timing{seconds: theirs.Seconds}
		r.cells = [][]cell{{
			seconds(ourTime), seconds(peerTime), speedup(ourTime, peerTime), number("%.4f", ours.Best), number("%.4f", theirs.Best),
			number("%.0f", equal), number("%.4f", largest),
		}, {
			seconds(timing{seconds: adaptive.Seconds}), number("%.2f", new(adaptive.Seconds/ours.Seconds)),
			number("%.4f", adaptive.Best), number("%.0f", new(float64(len(adaptive.Trials)))),
		}}
		return r, nil
	}}
}

// writeScaledFolds writes a set's scaled training rows, and a fold for each: the rows of each class are assigned round-robin.
func (l *runner) writeScaledFolds(ctx context.Context, source, scaled, folds string) error {
	f, err := l.prepare(ctx, dataset{source: source})
	if err != nil {
		return err
	}
	if _, err := l.runOnce(ctx, job{path: filepath.Join(l.Bin, "svm-scale"), args: []string{f.train}, output: scaled}); err != nil {
		return err
	}
	text, err := os.ReadFile(scaled)
	if err != nil {
		return err
	}
	var foldText []byte
	seen := map[string]int{}
	for line := range strings.Lines(string(text)) {
		label, _, _ := strings.Cut(line, " ")
		foldText = fmt.Appendln(foldText, seen[label]%5)
		seen[label]++
	}
	return os.WriteFile(folds, foldText, 0o666)
}

func (l *runner) tune(ctx context.Context, args []string) (s search, err error) {
	p, err := l.runOurs(ctx, "mercer", job{args: args})
	if err == nil {
		err = json.Unmarshal([]byte(p.stdout), &s)
	}
	s.Seconds, l.instructionSet = p.seconds, s.InstructionSet
	return s, err
}

func (l *runner) gridSearch(ctx context.Context, scaled, folds string) (s search, err error) {
	p, err := l.runPeer(ctx, peer.ScikitLearn, job{args: []string{"-c", peersScript, "search", scaled, folds}})
	if err == nil && !l.Alone {
		err = json.Unmarshal([]byte(p.stdout), &s)
	}
	return s, err
}

// compareTrials returns how many points have the same score, and the largest difference. Two solvers that stop within
// the tolerance may still disagree on a row that lies on the boundary.
func (r *row) compareTrials(ours, theirs []trial) (equal, largest *float64) {
	if theirs == nil {
		return nil, nil
	}
	equal, largest = new(0.0), new(0.0)
	for _, expected := range theirs {
		i := slices.IndexFunc(ours, func(t trial) bool { return t.C == expected.C && t.Gamma == expected.Gamma })
		if i < 0 {
			r.addFailure("there is no trial at C = %v, gamma = %v", expected.C, expected.Gamma)
			continue
		}
		r.checkClose(fmt.Sprintf("score at C = %v, gamma = %v", expected.C, expected.Gamma), &ours[i].Score, &expected.Score, scoreTolerance)
		difference := math.Abs(ours[i].Score - expected.Score)
		if *largest = max(*largest, difference); difference < 1e-9 {
			*equal++
		}
	}
	return equal, largest
}
