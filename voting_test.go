package mercer_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/kernel"
)

func TestWithVotingGivesTiesToTheEarliestClass(t *testing.T) {
	const classCount = 6
	x, y := clouds(1, 240, classCount)
	queries, _ := clouds(2, 2000, classCount)
	for row := range y.Values { // Labels that are unrelated to the rows give many ties.
		y.Values[row] = float64(row / 7 % classCount)
	}
	model := fitWith(t, mercer.Settings{Probability: true}, mercer.SVC{}, kernel.RBF{}, x, y)
	earliest := succeeded(model.WithVoting(mercer.EarliestClass).Predict(t.Context(), queries))
	largest := succeeded(model.WithVoting(mercer.LargestMargin).Predict(t.Context(), queries))
	for row, scores := range succeeded(model.Scores(t.Context(), queries)) {
		votes, pair := make([]int, classCount), 0
		for earlier, later := range model.Pairs() {
			if scores[pair] > 0 {
				votes[later]++
			} else {
				votes[earlier]++
			}
			pair++
		}
		if expected := slices.Index(votes, slices.Max(votes)); int(earliest.Values[row]) != expected || votes[int(largest.Values[row])] != votes[expected] {
			t.Fatalf("row %d has the votes %v, but the predictions %v and %v", row, votes, earliest.Values[row], largest.Values[row])
		}
	}
	if slices.Equal(earliest.Values, largest.Values) || !model.HasProbabilities() {
		t.Error("expected some ties, and the original model to keep its calibration")
	}
}

func TestMaxIterationsStopsTheSolver(t *testing.T) {
	x, y := clouds(1, 300, 2)
	model, err := mercer.Settings{MaxIterations: 7}.Fit(t.Context(), mercer.SVC{C: 10}, kernel.RBF{}, x, y)
	if !errors.Is(err, mercer.ErrNotConverged) || model.Summary().Problems[0].Iterations != 7 {
		t.Fatalf("got the error %v, expected ErrNotConverged after 7 iterations", err)
	}
}
