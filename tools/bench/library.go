package bench

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"math"
	"path/filepath"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/peer"
)

//go:embed library.py
var libraryScript string

// A libraryResult is the median times of LIBSVM's library, and what it predicts for the training rows.
type libraryResult struct {
	Fit         float64   `json:"fit"`
	Predict     float64   `json:"predict"`
	Predictions []float64 `json:"predictions"`
}

// library times svm_train, unless it is given a model file, and svm_predict, on the first rows of each file.
func (l *runner) library(ctx context.Context, p problem, f files, model string, rows int) (reply libraryResult, err error) {
	if l.Alone {
		return reply, nil
	}
	interpreter, err := peer.ScikitLearn.Path()
	if err != nil {
		return reply, err
	}
	request, err := json.Marshal(map[string]any{
		"library": filepath.Join(filepath.Dir(interpreter), "..", "lib", "libsvm.so"),
		"train":   f.train, "test": f.test, "model": model, "rows": rows, "budget": microbenchmarkSeconds,
		"parameters": map[string]float64{
			"svm_type": float64(p.form.libsvm), "C": p.c, "gamma": p.gamma, "nu": p.nu, "p": p.form.epsilon, "eps": tolerance,
		},
	})
	if err != nil {
		return reply, err
	}
	run, err := l.runOnce(ctx, job{path: interpreter, args: []string{"-c", libraryScript, string(request)}})
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal([]byte(run.stdout), &reply)
	return reply, err
}

// check records a failure if over 2% of Mercer's predictions are not LIBSVM's. Some may differ: two fits agree only to
// the tolerance, and they break ties in the votes differently.
func (theirs libraryResult) check(r *row, m *model, train *data.Matrix) {
	differing := 0
	for i, expected := range theirs.Predictions {
		if actual, err := m.PredictOne(train.At(i)); err != nil || !(math.Abs(actual-expected) <= 10*tolerance) {
			differing++
		}
	}
	if differing > len(theirs.Predictions)/50 {
		r.addFailure("%d of %d predictions differ from LIBSVM's", differing, len(theirs.Predictions))
	}
}
