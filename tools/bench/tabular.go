package bench

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"path/filepath"

	"github.com/mercer-ml/mercer/internal/peer"
)

//go:embed tabular.py
var tabularScript string

func tabularSuite() suite {
	s := suite{
		name: "tabular", title: "Accuracy on tables, beside gradient boosting",
		legend: "Mercer is `mercer tune train.csv.gz --target label`, timed as a whole process. LightGBM and CatBoost have default " +
			"parameters\nand all cores, and only CatBoost's fit is timed. The error on the test file is the RMSE, the error rate, " +
			"or 1 − AUC for two\nclasses. Errors are divided by LightGBM's and times by CatBoost's, so lower is better.",
		tables:   [][]string{{"LightGBM's error", "Error: Mercer", "CatBoost", "Seconds: Mercer", "CatBoost", "Ratio"}},
		commands: []string{"mercer"},
		peers:    []peer.Program{peer.Boosting},
	}
	for _, table := range [][2]string{
		{"california", "rmse"}, {"bike-sharing", "rmse"}, {"ames", "rmse"}, {"compactiv", "rmse"}, {"wine", "accuracy"},
		{"bank-marketing", "auc"}, {"credit-risk", "auc"}, {"electricity", "auc"}, {"machine-failure", "auc"}, {"dry-bean", "accuracy"},
	} {
		s.cases = append(s.cases, tabularCase(table[0], table[1]))
	}
	return s
}

// A boostingResult is zero for a peer that didn't run.
type boostingResult struct {
	Seconds float64 `json:"seconds"`
	Error   float64 `json:"error"`
}

func tabularCase(name, metric string) benchCase {
	return benchCase{name, func(ctx context.Context, l *runner) (r row, err error) {
		directory := filepath.Join(cmp.Or(l.Tables, filepath.Join(l.Data, "..", "tabular")), name)
		train, test, model := filepath.Join(directory, "train.csv.gz"), filepath.Join(directory, "test.csv.gz"), l.path("model")
		tuned, err := l.tune(ctx, []string{"tune", train, "--target", "label", "-o", model, "--json"})
		if err != nil {
			return r, err
		}
		testError, err := l.measureTestError(ctx, model, test, metric)
		if err != nil {
			return r, err
		}
		var peers map[string]boostingResult
		p, err := l.runPeer(ctx, peer.Boosting, job{args: []string{"-c", tabularScript, train, test, metric}})
		if err == nil && !l.Alone {
			err = json.Unmarshal([]byte(p.stdout), &peers)
		}
		reference, catBoost := peers["lightgbm"].Error, peers["catboost"]
		r.cells = [][]cell{{{}, {text: fmt.Sprintf("%.4g", testError)}, {}, seconds(timing{seconds: tuned.Seconds}), seconds(timing{seconds: catBoost.Seconds}), {}}}
		if cells := r.cells[0]; reference > 0 {
			cells[0], cells[5] = number("%.5g", &reference), cell{ratio: tuned.Seconds / catBoost.Seconds}
			cells[1], cells[2] = cell{ratio: testError / reference}, cell{ratio: catBoost.Error / reference}
		}
		return r, err
	}}
}

// measureTestError returns the RMSE, or one minus any other metric.
func (l *runner) measureTestError(ctx context.Context, model, test, metric string) (float64, error) {
	p, err := l.runOnce(ctx, job{path: filepath.Join(l.Bin, "mercer"), args: []string{"evaluate", model, test, "--json"}})
	if err != nil {
		return 0, err
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(p.stdout), &fields); err != nil {
		return 0, err
	}
	score, found := fields[metric].(float64)
	if !found {
		return 0, fmt.Errorf("mercer evaluate reported no %s", metric)
	} else if metric == "rmse" {
		return score, nil
	}
	return 1 - score, nil
}
