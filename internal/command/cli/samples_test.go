package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestModelsReadTheOtherKindOfFile(t *testing.T) {
	s := newShell(t)
	var text, fromZero, labeled, bare strings.Builder
	for i := range 30 {
		a, b, y := float64(i*i%17)*100, float64(i*7%11)/10, i*7%11/6
		fmt.Fprintf(&text, "%d 1:%v 2:7 3:%v\n", y, a, b)
		fmt.Fprintf(&fromZero, "%d 0:%v 1:7 2:%v\n", y, a, b)
		fmt.Fprintf(&labeled, "%v,%d,7,%v\n", a, y, b)
		fmt.Fprintf(&bare, "%v,7,%v\n", a, b)
	}
	s.put("rows.svm", text.String())
	s.put("zero.svm", fromZero.String())
	s.put("rows.csv", "a,y,c,b\n"+labeled.String())
	s.put("gaps.csv", "a,y,c,b\n"+labeled.String()+",1,7,0.9\n")
	s.put("bare.csv", bare.String())
	for _, file := range []string{"rows.svm", "zero.svm"} {
		s.ok("train " + file + " -o text")
		want := s.column("predict text --scores "+file, "score")
		s.near(s.column("predict text bare.csv --scores", "score"), want...)
		s.near(s.column("predict text rows.csv --target y --scores", "score"), want...)
		s.near([]float64{s.json("evaluate text rows.csv --target y").Accuracy}, s.json("evaluate text "+file).Accuracy)
	}
	s.fails("predict text rows.csv", "if one is the target, say which")
	s.fails("evaluate text rows.csv", "say which with --target")
	s.fails("predict text gaps.csv --target y", `gaps.csv:32: column "a"`)

	s.ok("train gaps.csv --target y -o table")
	s.near(s.column("predict table rows.svm --scores", "score"), s.column("predict table rows.csv --scores", "score")...)
	s.near([]float64{s.json("evaluate table rows.svm").Accuracy}, s.json("evaluate table rows.csv").Accuracy)
	s.fails("predict table zero.svm", "zero.svm:2: there is a feature 0")
	s.ok("train rows.csv --target y --categories b -o table")
	s.fails("predict table rows.svm", `column "b" is not a plain number`)
}

func TestOneClassModelIsToldTheTarget(t *testing.T) {
	s := newShell(t)
	s.put("train.csv", "a,b\n0,0\n1,0\n0,1\n1,1\n")
	s.put("test.csv", "a,b,normal\n0.5,0.5,1\n9,9,-1\n")
	s.ok("train train.csv --method one-class --gamma 0.5 -o model")
	s.fails("evaluate model test.csv", "say which with --target")
	s.near([]float64{s.json("evaluate model test.csv --target normal").Accuracy}, 1)
}

func TestEvaluateScoresWhatPredictWrites(t *testing.T) {
	s := newShell(t)
	s.ok("generate blobs --rows 200 --classes 4 --noise 0.6 -o blobs.svm")
	for _, flags := range []string{"", "--probability", "--method logistic"} {
		s.ok("train blobs.svm -o m " + flags)
		rows := strings.Split(s.get("blobs.svm"), "\n")
		for i, class := range s.column("predict m blobs.svm", "prediction") {
			rows[i] = fmt.Sprint(class) + rows[i][1:]
		}
		s.put("predicted.svm", strings.Join(rows, "\n"))
		s.prints("evaluate m predicted.svm --json", `"accuracy":1,`)
	}
}

func TestEvaluateNotesUnknownLabels(t *testing.T) {
	s := newShell(t)
	s.ok("train xor.svm -o model")
	if _, _, notes := s.with("0 1:1 2:1\n1 1:1\n").run("evaluate model -"); !strings.Contains(notes, `1 row with a label`) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAmountsWithAUnitAreNotIgnored(t *testing.T) {
	s, rows := newShell(t), "length,x,y\n"
	for i := range 20 {
		rows += fmt.Sprintf("%d.5 mm,%d,%d\n", i, i%3, i%2)
	}
	if summary := s.with(rows).ok("train - --target y -o model"); !strings.Contains(summary, "length (mm)") {
		t.Errorf("the summary is %q", summary)
	}
	rows += "2 cm,0,0\n"
	s.with(rows).fails("train - --target y -o model", `:22: column "length": "2 cm" lacks the column's unit`)
	s.with(rows).ok("train - --target y --drop length -o model")
}
