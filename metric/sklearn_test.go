package metric_test

import (
	"encoding/json/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/metric"
)

const scikitLearnScores = `
import json, sys
import numpy as np
from sklearn import calibration, metrics as m

def judge(r):
    y, guess = np.array(r["Truth"]["Values"]), np.array(r["Predicted"]["Values"])
    p, w = np.array(r["Probabilities"]), np.array(r["Weights"])
    two, weights = p.shape[1] == 2, dict(sample_weight=w)
    fpr, tpr, _ = m.roc_curve(y == 1, p[:, 1], drop_intermediate=False, **weights)
    precision, recall, thresholds = m.precision_recall_curve(y == 1, p[:, 1], **weights)
    repeats = w.astype(int)
    observed, predicted = calibration.calibration_curve((y == 1).repeat(repeats), p[:, 1].repeat(repeats), n_bins=4)
    return dict(
        Scores=dict(
            accuracy=m.accuracy_score(y, guess, **weights),
            balanced_accuracy=m.balanced_accuracy_score(y, guess, **weights),
            f1=m.f1_score(y, guess, average="binary" if two else "macro", **weights),
            macro_f1=m.f1_score(y, guess, average="macro", **weights),
            auc=m.roc_auc_score(y, p[:, 1] if two else p, multi_class="ovr", **weights),
            average_precision=m.average_precision_score(y if two else np.eye(p.shape[1])[y.astype(int)], p[:, 1] if two else p, **weights),
            log_loss=m.log_loss(y, p, **weights),
            rmse=m.root_mean_squared_error(y, guess, **weights),
            mae=m.mean_absolute_error(y, guess, **weights),
            r2=m.r2_score(y, guess, **weights),
        ),
        Confusion=m.confusion_matrix(y, guess, **weights).ravel().tolist(),
        ROC=np.c_[fpr, tpr].ravel().tolist(),
        PrecisionRecall=np.c_[thresholds, precision[:-1], recall[:-1]][::-1].ravel().tolist(),
        Calibration=np.c_[predicted, observed].ravel().tolist(),
    )

print(json.dumps([judge(json.loads(argument)) for argument in sys.argv[1:]]))
`

type verdict struct {
	Scores                                       map[metric.Metric]float64
	Confusion, ROC, PrecisionRecall, Calibration []float64
}

func TestAgreesWithScikitLearn(t *testing.T) {
	cases := []metric.Results{randomResults(1, 2), randomResults(2, 3), randomResults(3, 6)}
	args := []string{"-c", scikitLearnScores}
	for _, r := range cases {
		args = append(args, string(must(json.Marshal(r))))
	}
	var verdicts []verdict
	if err := json.Unmarshal([]byte(peer.ScikitLearn.Run(t, args...)), &verdicts); err != nil {
		t.Fatal(err)
	}
	for i, r := range cases {
		same := func(what string, got, want []float64) {
			if !slices.EqualFunc(got, want, near) {
				t.Errorf("%d classes, %s: got %v, scikit-learn has %v", r.Classes.Len(), what, got, want)
			}
		}
		for _, m := range metric.All() {
			same(m.String(), []float64{score(t, m, r)}, []float64{verdicts[i].Scores[m]})
		}
		var roc, precisionRecall, calibration []float64
		for _, point := range must(r.ROC(1)) {
			roc = append(roc, point.FalsePositiveRate, point.TruePositiveRate)
		}
		for _, point := range must(r.PrecisionRecall(1)) {
			precisionRecall = append(precisionRecall, point.Threshold, point.Precision, point.Recall)
		}
		for _, bin := range must(r.Calibration(1, 4)) {
			calibration = append(calibration, bin.Predicted, bin.Observed)
		}
		same("confusion", slices.Concat(must(r.Confusion()).Counts...), verdicts[i].Confusion)
		same("ROC", roc, verdicts[i].ROC)
		same("precision and recall", precisionRecall, verdicts[i].PrecisionRecall)
		same("calibration", calibration, verdicts[i].Calibration)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
