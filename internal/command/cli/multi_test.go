package cli

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// putMultiFiles writes one data set in several forms. Its targets are two quantities and three labels.
func (s shell) putMultiFiles() {
	random := rand.New(rand.NewPCG(3, 4))
	table, features, indicators := []string{`u,v,"sum, total",wave,right,upper,far`}, []string{"u,v"}, []string{}
	var text []string
	for row := range 160 {
		u, v := math.Round(2000*random.Float64())/1000-1, math.Round(2000*random.Float64())/1000-1
		flags, list := make([]int, 3), []string{}
		for i, holds := range []bool{u > 0, v > 0, u*u+v*v > 0.7} {
			if holds {
				flags[i], list = 1, append(list, fmt.Sprint(i+1))
			}
		}
		wave := fmt.Sprintf("%.4f", math.Sin(2*u)*v+random.NormFloat64()/50)
		if row%10 == 0 {
			wave = ""
		}
		table = append(table, fmt.Sprintf("%.3f,%.3f,%.4f,%s,%s,%d,%d", u, v, u+v+random.NormFloat64()/50, wave, []string{"no", "yes"}[flags[0]], flags[1], flags[2]))
		features, indicators = append(features, fmt.Sprintf("%.3f,%.3f", u, v)), append(indicators, fmt.Sprintf("%d,%d,%d", flags[0], flags[1], flags[2]))
		text = append(text, fmt.Sprintf("%s 1:%.3f 2:%.3f", strings.Join(list, ","), u, v))
	}
	for name, lines := range map[string][]string{"t.csv": table, "X.csv": features, "Y.csv": indicators, "t.svm": text} {
		s.put(name, strings.Join(lines, "\n")+"\n")
	}
}

type multiScores struct {
	Rows           int     `json:"rows"`
	SubsetAccuracy float64 `json:"subset_accuracy"`
	HammingLoss    float64 `json:"hamming_loss"`
	MicroF1        float64 `json:"micro_f1"`
	MacroF1        float64 `json:"macro_f1"`
	Targets        []struct {
		Name     string  `json:"name"`
		Rows     int     `json:"rows"`
		RMSE     float64 `json:"rmse"`
		Accuracy float64 `json:"accuracy"`
	} `json:"targets"`
}

func (s shell) evaluateMulti(arguments string) (scores multiScores) {
	s.Helper()
	if err := json.Unmarshal([]byte(s.ok("evaluate "+arguments+" --json")), &scores); err != nil {
		s.Fatal(err)
	}
	return scores
}

func (s shell) checkHeader(line string, expected ...string) {
	s.Helper()
	if actual := s.table(line)[0]; !slices.Equal(actual, expected) {
		s.Errorf("mercer %s: the header is %q, expected %q", line, actual, expected)
	}
}

func TestSeveralTargetsMatchSingleModels(t *testing.T) {
	s := newShell(t)
	s.putMultiFiles()
	const flags = " --method ridge --scale none --gamma 1 -C 10 --tolerance 1e-9"
	s.prints("train t.csv --target wave,3 --drop 5,6,7 -o both"+flags, "160, for 2 targets")
	s.checkHeader("predict both X.csv --scores", "prediction_wave", "score_wave", "prediction_sum, total", "score_sum, total")
	scores := s.evaluateMulti("both t.csv")
	for i, c := range []struct{ name, roles string }{{"wave", "--target 4 --drop 3,5,6,7"}, {"sum, total", "--target 3 --drop 4,5,6,7"}} {
		s.ok("train t.csv -o single " + c.roles + flags)
		s.near(s.column("predict both X.csv", "prediction_"+c.name), s.column("predict single X.csv", "prediction")...)
		s.near([]float64{scores.Targets[i].RMSE, float64(scores.Targets[i].Rows)}, s.json("evaluate single t.csv").RMSE, []float64{144, 160}[i])
	}
}

func TestTargetNameWithAComma(t *testing.T) {
	s := newShell(t)
	s.put("c.csv", "a,b,\"a,b\",x\n1,5,0.5,1\n2,3,1.5,7\n4,4,2.25,2\n8,1,3.5,4\n")
	s.ok("train c.csv --target a,b -o m")
	s.checkHeader("predict m c.csv", "prediction")
	s.ok(`train c.csv --target "a,b",b -o m`)
	s.checkHeader("predict m c.csv", "prediction_a,b", "prediction_b")
}

func TestEveryFormOfLabelsGivesTheSameScores(t *testing.T) {
	s := newShell(t)
	s.putMultiFiles()
	var all []multiScores
	for _, c := range []struct{ train, evaluate string }{
		{"t.svm", "t.svm"}, {"t.svm", "X.csv --labels Y.csv"}, {"X.csv --labels Y.csv", "X.csv --labels Y.csv"}, {"t.csv --target right,upper,far --drop 3,4", "t.csv"},
	} {
		s.ok("train " + c.train + " --scale none --gamma 0.3 -o m")
		scores := s.evaluateMulti("m " + c.evaluate)
		all = append(all, scores)
		s.near([]float64{scores.SubsetAccuracy, scores.HammingLoss, scores.MicroF1, scores.MacroF1}, all[0].SubsetAccuracy, all[0].HammingLoss, all[0].MicroF1, all[0].MacroF1)
	}
	if all[0].Rows != 160 || all[0].SubsetAccuracy < 0.7 || all[0].SubsetAccuracy == 1 {
		t.Errorf("got %+v, expected 160 rows with some errors", all[0])
	}
}

func TestLabelScoresOfKnownErrors(t *testing.T) {
	s := newShell(t)
	s.put("train.svm", "1,2 1:1 2:1\n1 1:1 2:-1\n2 1:-1 2:1\n 1:-1 2:-1\n")
	// Label 1 has two true positives and a false positive. Label 2 has one true positive, and one error of each kind.
	s.put("test.svm", "1,2 1:1 2:1\n1,2,9 1:1 2:-1\n 1:1 2:1\n 1:-1 2:-1\n")
	s.ok("train train.svm --kernel linear -o m")
	scores := s.evaluateMulti("m test.svm")
	s.near([]float64{scores.SubsetAccuracy, scores.HammingLoss, scores.MicroF1, scores.MacroF1}, 2.0/4, 3.0/8, 6.0/9, (4.0/5+2.0/4)/2)
	if _, _, notes := s.run("evaluate m test.svm"); !strings.Contains(notes, "left out 1 label") {
		t.Errorf("the notes are %q, expected one about label 9", notes)
	}
}

func TestTunedTargetsHaveIntervalsAndProbabilities(t *testing.T) {
	s := newShell(t)
	s.putMultiFiles()
	s.prints("tune t.csv --target wave,right --drop 3,6,7 --threshold recall=0.9 -o m", "wave", "right")
	s.checkHeader("predict m t.csv --id u --interval 0.9 --probability", "u",
		"prediction_wave", "lower_wave", "upper_wave", "prediction_right", "probability_right_no", "probability_right_yes")
	s.prints("inspect m --target right", "recall=0.9")
	if scores := s.evaluateMulti("m t.csv"); scores.Targets[0].RMSE > 0.05 || scores.Targets[1].Accuracy < 0.85 {
		t.Errorf("got %+v, expected an RMSE below 0.05 and an accuracy above 0.85", scores)
	}
	s.ok("train t.svm --probability -o labels")
	s.near(s.column("predict labels t.svm --threshold 0", "prediction_2"), slices.Repeat([]float64{1}, 160)...)
}

func TestRareLabelsAreTuned(t *testing.T) {
	s := newShell(t)
	s.putMultiFiles()
	s.put("rare.svm", s.get("t.svm")+"1,7 1:3 2:3\n")
	if status, _, notes := s.run("tune rare.svm -C 1 --gamma 1 --threshold best -o m"); status != 0 || !strings.Contains(notes, "(7), a class has one row") {
		t.Errorf("status %d and %q, expected a warning about label 7", status, notes)
	}
}

func TestCommandsOfOneTargetNeedItsName(t *testing.T) {
	s := newShell(t)
	s.putMultiFiles()
	s.ok("train t.csv --target far,upper --drop 3,4,5 -o m")
	for _, line := range []string{"export m --format onnx -o m.onnx", "export m --format libsvm -o m.txt", "report m t.csv -o m.html", "inspect m --alpha",
		"inspect m --margins t.csv", "shrink m --vectors 30 -o small"} {
		s.fails(line, "select one with --target: far, upper")
		s.fails(line+" --target u", `no target "u"`)
		s.ok(line + " --target upper")
	}
	if accuracy := s.json("evaluate small t.csv").Accuracy; accuracy < 0.9 {
		t.Errorf("the shrunk model of one target has accuracy %v, expected 0.9", accuracy)
	}
	s.put("gap.svm", "1 1:1\n 1:2 2:1\n2 1:3\n")
	for line, cause := range map[string]string{
		"train t.csv --target far,upper --centers 10 --memory 200MB": "a streamed fit takes one target",
		"train t.csv --target far,upper --method one-class":          "takes one target",
		"train t.csv --target far,far":                               "listed twice",
		"train t.csv --target far,near":                              `no column "near"`,
		"train t.csv --target far,wave --epsilon 1":                  `target "far": --epsilon is not used`,
		"tune t.csv --target far,upper --checkpoint c":               "search of one target",
		"tune t.csv --target far,upper --predictions p.csv":          "predictions are of one target",
		"train t.svm --centers 10 --memory 200MB":                    "a streamed fit takes one target",
		"train gap.svm": "gap.svm:2: the row has no label",
	} {
		s.fails(line+" -o other", cause)
	}
	s.fails("kernel gram t.csv --target far,upper", "takes one target")
	s.fails("predict m t.csv --interval 0.9", "regression")
}
