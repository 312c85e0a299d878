package svmcli

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const fourRows = "1 1:1\n1 1:2\n-1 1:-1\n-1 1:-2\n"

func TestErrorsNameTheirCauseAndKeepTheOutput(t *testing.T) {
	model, precomputed := makeTempPath(t), makeTempPath(t)
	Train.runOrFail(t, writeTempFile(t, fourRows), model)
	Train.runOrFail(t, "-t", "4", writeTempFile(t, "1 0:1 1:1 2:0\n2 0:2 1:0 2:1\n"), precomputed)
	cut, scaling := writeTempFile(t, strings.TrimSuffix(readFile(t, model), " \n")), writeTempFile(t, "y\n0 1\n2 2\nx\n0 1\n1 0 1e-300\n")
	for _, c := range []struct {
		command           Command
		args, rows, cause string
	}{
		{Train, "-c 1x DATA OUT", fourRows, `-c needs a finite number, not "1x"`},
		{Train, "-g nan DATA OUT", fourRows, "-g needs a finite number"},
		{Train, "-wx 2 DATA OUT", fourRows, "-wx needs a finite number"},
		{Train, "-w1 -2 DATA OUT", fourRows, "the weight of class 1"},
		{Train, "-c 0 DATA OUT", fourRows, "C is 0"},
		{Train, "-e 0 DATA OUT", fourRows, "tolerance is 0"},
		{Train, "-m 0 DATA OUT", fourRows, "cache size is 0"},
		{Train, "-g -1 DATA OUT", fourRows, "gamma is -1"},
		{Train, "-s 2 -n 0 DATA OUT", fourRows, "nu is 0"},
		{Train, "-s 3 -p -1 DATA OUT", fourRows, "epsilon is -1"},
		{Train, "-s 5 DATA OUT", fourRows, "from 0 to 4"},
		{Train, "-t 1 -d 2.5 DATA OUT", fourRows, "needs an integer"},
		{Train, "-v 1 DATA", fourRows, "from 2"},
		{Train, "-z 1 DATA OUT", fourRows, "unknown option -z"},
		{Train, "-s 1 -n 0.9 DATA OUT", fourRows + "3 1:7\n", "infeasible"},
		{Train, "-s 1 -n 0.9 -v 2 DATA", fourRows + "3 1:7\n3 1:8\n1 1:3\n1 1:4\n", "infeasible"},
		{Train, "-v 2 DATA", "1 1:1\n2 1:2\n3 1:3\n", "a class of its own"},
		{Train, "-v 2 DATA", "1 1:1\n", "2 rows"},
		{Train, "DATA OUT", "# nothing\n", "has no rows"},
		{Train, "DATA OUT", "1 1:1\n\n2 1:x\n", `:3: the value in "1:x"`},
		{Train, "DATA OUT", "1 0.5 0.7\n", ":1: "},
		{Train, "DATA OUT", "1 1:nan\n", "not a finite number"},
		{Train, "DATA OUT", "1 1:1\n\n0.2 1:1\n0.7 1:2\n", ":3: the label 0.2"},
		{Train, "DATA OUT", "3000000000 1:1\n1 1:2\n", "not a 32-bit integer"},
		{Train, "DATA OUT", "cat 1:1\ndog 1:2\n", `:1: the label "cat" is text`},
		{Train, "-t 4 DATA OUT", fourRows, ":1: a row of a precomputed kernel"},
		{Train, "-t 4 DATA OUT", "1 0:1 1:1 2:0\n2 0:2 1:0\n", ":2: the precomputed kernel ends at column 1"},
		{Train, "-t 1 -d 900 -g 9 DATA OUT", fourRows, "overflow"},
		{Train, "DATA DATA", fourRows, "is an input"},
		{Train, "DATA DATA/model", fourRows, "can't write"},
		{Train, "DATA.missing OUT", "", "file.missing"},
		{Predict, "-b 1 DATA MODEL OUT", fourRows, "no probabilities"},
		{Predict, "DATA MODEL OUT", fourRows + "1 2:1 1:1\n", ":5: "},
		{Predict, "DATA CUT OUT", fourRows, "truncated"},
		{Predict, "MODEL DATA OUT", fourRows, "not part of a LIBSVM model"},
		{Predict, "DATA MODEL MODEL", fourRows, "is an input"},
		{Predict, "DATA PRECOMPUTED OUT", "1 0:0 1:1 2:1\n1 0:0 1:1\n", ":2: the precomputed kernel ends"},
		{Scale, "-l 1 DATA", fourRows, "lower limit"},
		{Scale, "-y 1 1 DATA", fourRows, "lower limit"},
		{Scale, "-s OUT -r RANGE DATA", fourRows, "together"},
		{Scale, "-r MODEL DATA", fourRows, ":1: a range file"},
		{Scale, "-r RANGE DATA", "2 1:0\n3 1:0\n", ":2: the label 3"},
		{Scale, "-r RANGE DATA", "2 1:1e300\n", ":1: scaling feature 1 overflows"},
		{Scale, "-y 0 1 -s OUT DATA", "cat 1:1\n", "text"},
	} {
		out := writeTempFile(t, "before")
		paths := strings.NewReplacer("DATA", writeTempFile(t, c.rows), "OUT", out, "MODEL", model, "CUT", cut, "PRECOMPUTED", precomputed, "RANGE", scaling)
		args := strings.Fields(c.args)
		for i := range args {
			args[i] = paths.Replace(args[i])
		}
		status, _, stderr := c.command.runCaptured(t, "", args...)
		if status != 1 || !strings.Contains(stderr, c.cause) {
			t.Errorf("%s: status %d and %q, expected 1 and %q", c.args, status, stderr, c.cause)
		}
		if files, _ := os.ReadDir(filepath.Dir(out)); readFile(t, out) != "before" || len(files) != 1 {
			t.Errorf("%s: the output is now %q, among %v", c.args, readFile(t, out), files)
		}
	}
}

func TestUsage(t *testing.T) {
	for _, command := range []Command{Train, Predict, Scale} {
		for _, args := range []string{"", "--help", "-b", "-l", "-y 1"} {
			if status, stdout, _ := command.runCaptured(t, "", buildArgs(args)...); status != 1 || !strings.HasPrefix(stdout, "Usage: svm-") {
				t.Errorf("%q: status %d and %q", args, status, stdout)
			}
		}
	}
}

func TestDefaultModelPathAndWarnings(t *testing.T) {
	rows := writeTempFile(t, fourRows)
	t.Chdir(t.TempDir())
	status, stdout, stderr := Train.runCaptured(t, "", "-q", "-w5", "2", rows)
	if status != 0 || stdout != "" || !strings.Contains(stderr, "class 5") || !strings.Contains(readFile(t, "file.model"), "\nlabel 1 -1\n") {
		t.Errorf("status %d, %q and %q", status, stdout, stderr)
	}
	if status, _, stderr = Train.runCaptured(t, "", rows, "model", "-c", "8"); status != 0 || !strings.Contains(stderr, "ignored: -c 8") {
		t.Errorf("status %d and %q", status, stderr)
	}
}

func TestPipesAndIrregularRows(t *testing.T) {
	_, clean, _ := Train.runCaptured(t, fourRows, "-q", "-", "-")
	_, untidy, _ := Train.runCaptured(t, "# title\r\n+1 qid:3 1:1\r\n\r\n1.0\t1:2 # note\r\n-1 1:-1\r\n-1 1:-2", "-q", "-m", "9000", "-", "-")
	if clean != untidy || !strings.HasPrefix(clean, "svm_type") {
		t.Errorf("the model is %q, expected %q", untidy, clean)
	}
	const score = "Accuracy = 100% (4/4) (classification)\n"
	if _, stdout, _ := Predict.runCaptured(t, fourRows, "-", writeTempFile(t, clean), "-"); stdout != "1\n1\n-1\n-1\n"+score {
		t.Errorf("to standard output: %q", stdout)
	}
	if _, stdout, _ := Predict.runCaptured(t, clean, writeTempFile(t, fourRows), "-", os.DevNull); stdout != score {
		t.Errorf("to the null device: %q", stdout)
	}
	if _, stdout, _ := Scale.runCaptured(t, "cat 1:1 2000000000:4\ndog 1:3\n", "-"); stdout != "cat 1:-1 2000000000:1 \ndog 1:1 2000000000:-1 \n" {
		t.Errorf("scaled: %q", stdout)
	}
}

func TestCancellingKeepsTheOutput(t *testing.T) {
	model, out := makeTempPath(t), writeTempFile(t, "before")
	Train.runOrFail(t, writeTempFile(t, fourRows), model)
	ctx, cancel := context.WithCancel(t.Context())
	rows, feed := io.Pipe()
	defer feed.Close()
	go func() {
		_, _ = io.WriteString(feed, fourRows)
		cancel()
	}()
	if status := Predict.Run(ctx, []string{"-", model, out}, rows, io.Discard, io.Discard); status == 0 || readFile(t, out) != "before" {
		t.Errorf("status %d, and the output is %q", status, readFile(t, out))
	}
}

func TestCrossValidationWithProbabilitiesAndAtTheLargestNu(t *testing.T) {
	rows := writeTempFile(t, formatRows(samples(1, 93, 1, 2, 2)))
	for _, options := range []string{"-b 1", "-s 1 -n 0.6666"} {
		if rate := numbersIn(Train.runOrFail(t, buildArgs("-q -v 5 "+options, rows)...)); len(rate) != 1 || rate[0] < 75 {
			t.Errorf("%s: the rate is %v", options, rate)
		}
	}
}

func TestScoreFarFromZero(t *testing.T) {
	var s score
	s.add([]float64{1e9 + 1, 1e9 + 2, 1e9 + 3}, []float64{1e9 + 1, 1e9 + 3, 1e9 + 2})
	if math.Abs(s.squaredCorrelation()-0.25) > 1e-6 || s.meanSquaredError() != 2.0/3 || s.correct != 1 {
		t.Errorf("r² is %v, and the error %v", s.squaredCorrelation(), s.meanSquaredError())
	}
}
