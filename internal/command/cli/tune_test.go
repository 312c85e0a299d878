package cli

import (
	"encoding/json/v2"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/tune"
)

func TestTune(t *testing.T) {
	s := newShell(t)
	text := "size,patient,kind\n"
	for i := range 40 {
		text += fmt.Sprintf("%d,p%d,%s\n", i%2*1000+i*i%37, i/4, []string{"small", "large"}[i%2])
	}
	s.put("t.csv", text)
	var r struct {
		BestScore float64        `json:"best_score"`
		Best      mercer.Point   `json:"best_parameters"`
		Trials    []mercer.Trial `json:"trials"`
	}
	if err := json.Unmarshal([]byte(s.ok("tune t.csv --target kind --group patient --grid libsvm --gamma 1 --metric F1 -o m --json")), &r); err != nil {
		t.Fatal(err)
	}
	if r.BestScore != 1 || r.Best.C == 0 || r.Best.Gamma != 0 || len(r.Trials) != 11 || len(r.Trials[0].Scores) != 5 {
		t.Errorf("%+v", r)
	}
	s.prints("inspect m", "11 trials", "by cross-validation", "0.666667 for the best constant prediction")
	s.near(s.column("inspect m --trials", "C")[:2], 1.0/32, 1.0/8)
	s.prints("report m t.csv", "Parameter search")

	s.put("folds", strings.Repeat("0\n0\n1\n1\n", 10))
	s.prints("tune t.csv --target kind --fold-file folds -C 1 --gamma 1 -o m", "1 trial", "2 folds")
	s.prints("report m t.csv", "Accuracy")
	s.prints("tune t.csv --target kind --timeout 1ns -o m", "until the time ran out", "saved as")
	s.prints("report m t.csv", "Accuracy")
	s.fails("tune t.csv --target kind --fold-file t.csv -o m", "t.csv:1")
	s.fails("tune t.csv --target kind -C 1 --grid C=1,2 -o m", "values of C")
	s.fails("tune xor.svm --group 1 -o m", "--group is for tables")
}

func TestParseGrid(t *testing.T) {
	got, err := parseGrid("C = 1, 1e3; Gamma=2^-1..2^1,10^2 degree=2 epsilon=0")
	want := &tune.Grid{C: []float64{1, 1000}, Gamma: []float64{0.5, 1, 2, 100}, Degree: []int{2}, Epsilon: []float64{0}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, text := range []string{"", "1,2", "C=", "C= gamma=1", "sigma=1", "C=-1", "C=2^1..3^2", "C=2^0..2^99999", "degree=1.5"} {
		if _, err := parseGrid(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTuneLearnsAKernelUnlessAFlagChoosesTheModel(t *testing.T) {
	s := newShell(t)
	s.ok("generate moons --rows 120 --extra 2 -o noisy.svm")
	s.prints("tune noisy.svm --folds 2 -o m", "learned encoding", "weights", "candidates")
	s.prints("inspect m --learned-weights", "column,share", "x4,")
	s.prints("inspect m --vectors", "vector,row,x1,x2,x3,x4\n")
	s.prints("predict m noisy.svm --probability", "probability_1")
	s.prints("report m noisy.svm", "Learned weights", "feature 1")
	s.fails("export m --format libsvm -o m.txt", "--kernel rbf")
	for _, flags := range []string{"--kernel rbf", "--learn-weights=false", "--gamma 1"} {
		s.prints("tune noisy.svm --folds 2 -o m "+flags, "rbf(gamma=")
		s.fails("inspect m --learned-weights", "no learned weights")
	}
	s.prints("train noisy.svm --learn-weights -o m", "weights")
	s.fails("train noisy.svm --learn-weights --kernel linear -o m", "kernel of distances")
}
