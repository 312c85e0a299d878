package cli

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// putChurn writes a table with an identifier, a date that three rows share, and a rare class.
func (s shell) putChurn() {
	random, text := rand.New(rand.NewPCG(1, 1)), "customer,day,usage,churned\n"
	for row := range 150 {
		usage := random.NormFloat64()
		label := map[bool]string{false: "no", true: "yes"}[usage+random.NormFloat64() > 1]
		text += fmt.Sprintf("%03d,%d/%d/2024,%.3f,%s\n", row, 1+row/3%25, 1+row/75, usage, label)
	}
	s.put("churn.csv", text)
}

func TestCopiedCellsSurviveVerbatim(t *testing.T) {
	s := newShell(t)
	s.put("train.csv", "x,y\n1,a\n2,b\n")
	s.ok("train train.csv --target y -o m")
	ids := []string{"007", "-007", "1.0", "1.10", "+5", "1e3", "12345678901234567890123", "1,000", `say "hi"`, "two\nlines", " padded ", "NA", "",
		"$5", "01/02/2024", "Ünï", "@name", "-Ab_c", "+44 20 7946", "-999"}
	csvText, jsonText := "Key,x\n", ""
	for _, id := range ids {
		csvText += `"` + strings.ReplaceAll(id, `"`, `""`) + "\",1\n"
		jsonText += `{"Key":` + strconv.Quote(id) + `,"x":1}` + "\n"
	}
	for _, input := range []string{csvText, jsonText} {
		rows := s.with(input).table("predict m - --id key,x --missing -999")
		for i, id := range append([]string{"Key"}, ids...) {
			if rows[i][0] != id || len(rows[i]) != 3 {
				t.Errorf("%q became %q", id, rows[i])
			}
		}
	}
	s.with("id,x\n0070,1\n2.50,2\n").prints("predict m - --id 1", "id,prediction\n0070,a\n2.50,b\n")
	s.with(`{"id":9007199254740993,"x":1}`).prints("predict m - --id id", "\n9007199254740993,a\n")
	s.with("id,x\n=1+1,1\n@SUM(A1),1\n-2+3,1\n").prints("predict m - --id id", "\n'=1+1,a\n'@SUM(A1),a\n'-2+3,a\n")
	s.with("id,x\n").prints("predict m - --id id", "id,prediction\n")
	s.fails("predict m train.csv --id absent", `no column "absent"`)
	s.with("prediction,x\n1,1\n").fails("predict m - --id prediction", "its own column")
	s.ok("train xor.svm -o numbered")
	s.with("a,id,b\n1,007,1\n").prints("predict numbered - --id id", "id,prediction\n007,-1\n")
	s.fails("predict numbered xor.svm --id 1", "--id is for tables")
}

func TestCopiedCellsStayWithTheirRowsAcrossBatches(t *testing.T) {
	s := newShell(t)
	s.put("train.csv", "x,y\n1,a\n2,b\n")
	s.ok("train train.csv --target y -o m")
	var input, expected strings.Builder
	input.WriteString("id,x\n")
	expected.WriteString("id,prediction\n")
	for row := range 130_000 {
		fmt.Fprintf(&input, "%d,%d\n", row, 1+row%7/4)
		fmt.Fprintf(&expected, "%d,%c\n", row, "ab"[row%7/4])
	}
	if s.with(input.String()).ok("predict m - --id id") != expected.String() {
		t.Error("the identifiers and the predictions are not aligned")
	}
}

func TestThresholdFlags(t *testing.T) {
	s := newShell(t)
	s.putChurn()
	const train = "train churn.csv --target churned --drop customer -o m "
	s.prints(train+"--probability --threshold recall=0.9 --time-column day", "yes if its probability >= 0.", "for recall=0.9")
	s.prints(train+"--method svc --metric balanced_accuracy --positive no --threshold best", "no if the score <= ", "for best balanced_accuracy")
	s.prints(train+"--probability --threshold 0.1 --json", `"threshold":{"class":1,"value":0.1}`)
	for flags, threshold := range map[string]float64{"": 0.1, "--threshold 0.4": 0.4} {
		rows := s.table("predict m churn.csv --id customer --scores --probability " + flags)
		if expected := []string{"customer", "prediction", "score", "probability_no", "probability_yes"}; !slices.Equal(rows[0], expected) {
			t.Fatalf("the header is %v", rows[0])
		}
		for _, row := range rows[1:] {
			if probability, _ := strconv.ParseFloat(row[4], 64); (probability >= threshold) != (row[1] == "yes") {
				t.Fatalf("at the threshold %v, there is the row %v", threshold, row)
			}
		}
	}
	s.near(s.column("predict m churn.csv --scores --probability", "probability_yes"), s.column("predict m churn.csv --probability", "probability_yes")...)
	s.near(s.column("predict m churn.csv --scores --probability", "score"), s.column("predict m churn.csv --scores", "score")...)
	s.put("gap.csv", "day,x,y\n1,1,a\n,2,b\n")
	for line, cause := range map[string]string{
		"predict m churn.csv --threshold best":                 "must be a number here",
		"predict m churn.csv --threshold 20":                   "from 0 to 1",
		"predict m churn.csv --positive no":                    "needs --threshold",
		train + "--threshold recall=80":                        "at most 1",
		train + "--metric f1":                                  "only to the threshold best",
		train + "--time-column day":                            "has neither",
		"tune churn.csv --target usage --threshold 1 -o m":     "this is a regression",
		"tune churn.csv --target usage --time-column 4 -o m":   `churn.csv:2: column "churned"`,
		"tune gap.csv --target y --time-column day -o m":       `gap.csv:3: column "day": the time is missing`,
		"tune moons.svm --time-column 1 -o m":                  "is for tables",
		"tune moons.svm --predictions m -o m":                  "same file",
		"tune churn.csv --target churned --id customer -o new": "needs --predictions",
	} {
		s.fails(line, cause)
	}
}

func TestTuneWritesOutOfFoldPredictions(t *testing.T) {
	s := newShell(t)
	s.putChurn()
	const tune = "tune churn.csv --target churned --drop customer -C 1 --gamma 0.5 --predictions p.csv --id customer -o m "
	var r struct {
		BestScore float64 `json:"best_score"`
	}
	if err := json.Unmarshal([]byte(s.ok(tune+"--method logistic --metric accuracy --json")), &r); err != nil {
		t.Fatal(err)
	}
	lines, correctCount := strings.Fields(s.get("p.csv")), 0.0
	for row, line := range lines[1:] {
		if cells := strings.Split(line, ","); cells[0] != fmt.Sprintf("%03d", row) || cells[1] != strconv.Itoa(row+2) {
			t.Fatalf("row %d is %s", row, line)
		} else if cells[3] == cells[4] {
			correctCount++
		}
	}
	if lines[0] != "customer,line,fold,target,prediction,probability_no,probability_yes" || math.Abs(correctCount/150-r.BestScore) > 1e-9 {
		t.Errorf("%s has %v correct rows, but the accuracy is %v", lines[0], correctCount, r.BestScore)
	}
	s.prints(tune+"--method svc --metric average_precision --time-column day", "average_precision", "in time order")
	if lines = strings.Fields(s.get("p.csv")); len(lines) != 151 || !strings.HasSuffix(lines[0], "prediction,score") || lines[1] != "000,2,,,," || !strings.HasPrefix(lines[150], "149,151,4,") {
		t.Errorf("in time order, the predictions are %v", lines)
	}
}

func TestEvaluateTakesOutlierFlags(t *testing.T) {
	s := newShell(t)
	s.put("usual.csv", "x\n1\n2\n3\n2.5\n1.5\n")
	s.ok("train usual.csv --method one-class --nu 0.3 -o m")
	evaluateLabels := func(outlier, inlier string, leadingCount int) (scores map[string]any) {
		// The leading rows fill whole batches with one label.
		text := "x,label\n" + strings.Repeat("50,"+outlier+"\n", leadingCount) + "2," + inlier + "\n60," + inlier + "\n"
		if err := json.Unmarshal([]byte(s.with(text).ok("evaluate m - --target label --json")), &scores); err != nil {
			t.Fatal(err)
		}
		delete(scores, "predict_seconds")
		return scores
	}
	for _, leadingCount := range []int{2, 130_000} {
		flags, signs := evaluateLabels("1", "0", leadingCount), evaluateLabels("-1", "1", leadingCount)
		expectedCounts := []any{[]any{1.0, 1.0}, []any{0.0, float64(leadingCount)}}
		if flags["accuracy"] != signs["accuracy"] || flags["auc"] != signs["auc"] || !reflect.DeepEqual(flags["confusion"].(map[string]any)["counts"], expectedCounts) {
			t.Errorf("0 and 1 give %v, but 1 and -1 give %v", flags, signs)
		}
	}
	if words, digits := evaluateLabels("True", "False", 2), evaluateLabels("1", "0", 2); !reflect.DeepEqual(words, digits) {
		t.Errorf("False and True give %v, but 0 and 1 give %v", words, digits)
	}
	s.put("flagged.csv", "x,odd\n1,no\n2,no\n3,no\n2.5,no\n1.5,no\n9,yes\n-8,yes\n")
	s.prints("tune flagged.csv --target odd --method one-class --folds 2 --threshold recall=1 -o tuned", "-1 if the score <= ")
	s.prints("evaluate tuned flagged.csv --json", `"labels":["0","1"]`)
	s.with("x,label\n1,0\n1,-1\n").fails("evaluate m - --target label", "0 (inlier) and 1 (outlier)")
}
