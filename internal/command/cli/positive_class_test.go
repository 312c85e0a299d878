package cli

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/metric"
)

// putFraud writes a table whose rare class has the given label, beside "ok".
func (s shell) putFraud(rareLabel string) {
	random, text := rand.New(rand.NewPCG(2, 2)), "x,y,copy\n"
	for range 150 {
		x, label := random.NormFloat64(), "ok"
		if x+random.NormFloat64() > 1.2 {
			label = rareLabel
		}
		text += fmt.Sprintf("%.3f,%s,%s\n", x, label, label)
	}
	s.put("rows.csv", text)
}

// The scores of the positive class must not depend on whether its label sorts first.
func TestScoresAreOfThePositiveClass(t *testing.T) {
	for name, flags := range map[string]string{"default": "", "threshold": "--threshold 0.3", "named": "--threshold 0.3 --positive LABEL"} {
		t.Run(name, func(t *testing.T) { checkScoresOfPositiveClass(t, flags) })
	}
}

func checkScoresOfPositiveClass(t *testing.T, flags string) {
	s := newShell(t)
	type scores struct {
		BestScore        float64            `json:"best_score"`
		F1               float64            `json:"f1"`
		MicroF1          float64            `json:"micro_f1"`
		AveragePrecision float64            `json:"average_precision"`
		Baseline         map[string]float64 `json:"baseline"`
	}
	runJSON := func(line string) (r scores) {
		if err := json.Unmarshal([]byte(s.ok(line+" --json")), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	collectScores := func(label string) map[string]float64 {
		s.putFraud(label)
		fit := "rows.csv --method logistic -C 1 --gamma 0.5 " + strings.ReplaceAll(flags, "LABEL", label) + " -o m "
		s.ok("train " + fit + "--target y,copy")
		values := map[string]float64{"micro_f1": runJSON("evaluate m rows.csv").MicroF1}
		s.put("folds", strings.Repeat("0\n1\n", 75))
		for _, name := range []string{"f1", "average_precision"} {
			values["tuned "+name] = runJSON("tune " + fit + "--target y --drop copy --fold-file folds --metric " + name).BestScore
		}
		r := runJSON("evaluate m rows.csv")
		values["f1"], values["average_precision"] = r.F1, r.AveragePrecision
		values["baseline f1"], values["baseline average_precision"] = r.Baseline["f1"], r.Baseline["average_precision"]
		s.prints("inspect m", "cross-validation, of class "+label)
		s.prints("evaluate m rows.csv", "), of class "+label)
		s.prints("report m rows.csv", "Of class "+label+".")
		return values
	}
	actual := collectScores("fraud")
	for name, expected := range collectScores("theft") {
		if math.Abs(actual[name]-expected) > 1e-6 || expected == 0 {
			t.Errorf("%s is %v for the earlier class, and %v for the later", name, actual[name], expected)
		}
	}
}

func TestPositiveFlagSelectsTheScoredClass(t *testing.T) {
	s := newShell(t)
	s.putFraud("fraud")
	// checkF1 compares the reported F1 with that of a class in the confusion matrix.
	checkF1 := func(line, expectedLabel string, class int) {
		t.Helper()
		var r struct {
			F1            float64          `json:"f1"`
			PositiveClass string           `json:"positive_class"`
			Confusion     metric.Confusion `json:"confusion"`
		}
		if err := json.Unmarshal([]byte(s.ok(line+" --json")), &r); err != nil {
			t.Fatal(err)
		}
		counts := r.Confusion.Counts
		expected := 2 * counts[class][class] / (2*counts[class][class] + counts[0][1] + counts[1][0])
		if r.PositiveClass != expectedLabel || math.Abs(r.F1-expected) > 1e-9 {
			t.Errorf("%s: F1 is %v for class %q, expected %v for %q", line, r.F1, r.PositiveClass, expected, expectedLabel)
		}
	}
	const fit = "rows.csv --target y --drop copy -o m "
	for _, line := range []string{"train " + fit, "train " + fit + "--centers 20 --memory 200MB", "train " + fit + "--threshold recall=0.8", "tune " + fit} {
		s.ok(line)
		checkF1("evaluate m rows.csv", "fraud", 0)
		checkF1("evaluate m rows.csv --positive ok", "ok", 1)
	}
	s.ok("shrink m --vectors 5 -o small")
	checkF1("evaluate small rows.csv", "fraud", 0)
	if actual, expected := s.ok("predict m rows.csv --threshold 0.2"), s.ok("predict m rows.csv --threshold 0.2 --positive fraud"); actual != expected {
		t.Error("predict --threshold does not detect the model's positive class")
	}
	s.prints("report m rows.csv --positive ok", "Of class ok.")
	s.ok("train " + fit + "--positive ok")
	checkF1("evaluate m rows.csv", "ok", 1)

	s.put("signs.csv", "x,y\n0,1\n0.1,1\n0.2,1\n9,-1\n")
	s.put("flags.csv", "x,y\n0,0\n0.1,0\n0.2,0\n9,1\n")
	s.ok("train signs.csv --target y --method one-class --nu 0.5 -o m")
	checkF1("evaluate m signs.csv", "-1", 0)
	checkF1("evaluate m flags.csv", "1", 1)
	checkF1("evaluate m flags.csv --positive inlier", "0", 0)
	checkF1("evaluate m flags.csv --positive outlier", "1", 1)
	s.fails("evaluate m flags.csv --positive 1", `"outlier" or "inlier"`)
	s.fails("train flags.csv --target y --method one-class --threshold recall=0.8 --positive 1 -o other", `"outlier" or "inlier"`)
}

func TestShrinkDropsTheThresholdsMeasuredRecall(t *testing.T) {
	s := newShell(t)
	s.putFraud("fraud")
	s.prints("train rows.csv --target y --drop copy --method svc --threshold recall=0.8 -o m", "out of fold")
	s.ok("shrink m --vectors 2 -o small")
	if summary := s.ok("inspect small"); !strings.Contains(summary, "fraud if the score <= ") || strings.Contains(summary, "out of fold") {
		t.Errorf("the summary is %s", summary)
	}
}

func TestCopiedColumnClashPrecedesTheSearch(t *testing.T) {
	s := newShell(t)
	s.put("rows.csv", "score,probability_a,score_c,two,three,amount\n"+strings.Repeat("1,2,3,a,a,0.5\n2,3,4,b,b,1.25\n3,1,2,b,c,2.75\n", 4))
	const tune = "tune rows.csv --predictions p.csv --folds 2 -o m "
	for _, flags := range []string{"--target two --id score", "--target two --id probability_a", "--target three --id score_c"} {
		s.fails(tune+flags, "its own column")
		if _, err := os.Stat("m"); err == nil {
			t.Fatalf("%s: the model was fitted before the error", flags)
		}
	}
	s.ok(tune + "--target amount --id score --method ridge -C 1 --gamma 1")
}

// checkRecall returns the recall and the precision of the class churn. The recall must be near the one measured out of fold.
func checkRecall(s shell, fit string) (recall, precision float64) {
	var r struct {
		Threshold mercer.Threshold `json:"threshold"`
		Confusion metric.Confusion `json:"confusion"`
	}
	for _, line := range []string{"train rows.csv --target y --drop copy -o m " + fit, "evaluate m rows.csv"} {
		if err := json.Unmarshal([]byte(s.ok(line+" --json")), &r); err != nil {
			s.Fatal(err)
		}
	}
	counts := r.Confusion.Counts
	recall, precision = counts[0][0]/(counts[0][0]+counts[0][1]), counts[0][0]/(counts[0][0]+counts[1][0])
	if math.Abs(recall-r.Threshold.Recall) > 0.1 {
		s.Errorf("%s: the recall is %v, but was %v out of fold", fit, recall, r.Threshold.Recall)
	}
	return recall, precision
}

// The rare class is nowhere the more probable one, so the hinge loss gives every row the score 1.
func TestThresholdGoalOnOverlappingClasses(t *testing.T) {
	s, random, text := newShell(t), rand.New(rand.NewPCG(3, 3)), "x,y,copy\n"
	for row := range 450 {
		label := "stay"
		if row/3%10 < []int{0, 3, 4}[row%3] {
			label = "churn"
		}
		text += fmt.Sprintf("%.4f,%s,%s\n", float64(row%3)+random.NormFloat64()/100, label, label)
	}
	s.put("rows.csv", text)
	const prevalence = 7.0 / 30
	if recall, precision := checkRecall(s, "--threshold recall=0.8"); recall < 0.7 || precision < 1.3*prevalence {
		t.Errorf("the default method has recall %v and precision %v, expected about 0.8 and 0.35", recall, precision)
	}
	for _, goal := range []string{"recall=0.8", "best", "recall=0.8 --probability"} {
		checkRecall(s, "--method svc --threshold "+goal)
	}
	s.prints("train rows.csv --target y,copy --threshold best -o m", "y       logistic", "copy    logistic")
}
