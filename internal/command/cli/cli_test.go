package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

func TestDemo(t *testing.T) {
	s := newShell(t)
	stdout := s.ok("demo")
	_, last, _ := strings.Cut(stdout, "accuracy")
	if accuracy, _ := strconv.ParseFloat(strings.Fields(last)[0], 64); accuracy < 0.99 || !strings.Contains(stdout, "░░░") {
		t.Errorf("demo printed\n%s", stdout)
	}
	for _, line := range append(shapeNames(), "--method one-class", "xor --kernel poly --degree 2") {
		if stdout := s.ok("demo --rows 100 " + line); strings.Contains(stdout, "\x1b") {
			t.Errorf("demo %s sent colors to a pipe", line)
		}
	}
}

func TestXOR(t *testing.T) {
	s := newShell(t)
	s.ok("train xor.svm -o m --kernel (linear+1)^2 -C 10 --tolerance 1e-9")
	s.prints("kernel gram xor.svm --kernel (linear+1)^2", "row1,row2,row3,row4\n9,1,1,1\n1,9,1,1\n1,1,9,1\n1,1,1,9\n")
	s.near(s.column("inspect m --alpha", "alpha"), 0.125, 0.125, 0.125, 0.125)
	s.near(s.column("inspect m --quadratic", "value"), 0, -0.5, -0.5, 0, 0, 0, 0)
	s.near(s.column("inspect m --margins xor.svm", "margin"), 1, 1, 1, 1)
	s.near(s.with("1:2 2:3\n").column("predict m - --scores", "score"), -6)
	s.prints("predict m xor.svm", "prediction\n-1\n1\n1\n-1\n")
	for _, space := range []string{"kernel", "lifted"} {
		s.prints("train xor.svm -o other --kernel (linear+1)^2 --json --space "+space, `"space":"`+space)
	}
	s.fails("inspect m --linear", "degree 1")
}

func TestDefaultsSuitRawData(t *testing.T) {
	s, r := newShell(t), rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"train", "test"} {
		var text strings.Builder
		for range 1000 {
			a, b := r.NormFloat64(), r.NormFloat64()
			fmt.Fprintf(&text, "%t 1:%g 2:%g\n", a*a+b*b < 1.4, 5000+300*a, b/100)
		}
		s.put(name, text.String())
	}
	s.ok("train train -o m")
	if accuracy := s.json("evaluate m test").Accuracy; accuracy < 0.96 {
		t.Errorf("accuracy %v", accuracy)
	}
}

func TestEveryMethod(t *testing.T) {
	s := newShell(t)
	s.ok("generate surface --rows 200 -o surface.svm")
	for _, choice := range modelspec.Methods() {
		name, file := choice.Name(), "moons.svm"
		if choice.Task() == mercer.Projection {
			continue // It is fitted by kernel pca, which has its own tests.
		} else if choice.Task() == mercer.Regression {
			file = "surface.svm"
		}
		if trained := s.json("train " + file + " -o m --gamma 4 --method " + name); !trained.Converged || s.json("inspect m").Method != name {
			t.Errorf("%s: %+v", name, trained)
		}
		r := s.json("evaluate m " + file)
		if ok := [...]bool{r.Accuracy > 0.9, r.RMSE > 0 && r.RMSE < 0.2, r.Accuracy > 0.3}; !ok[choice.Task()] {
			t.Errorf("%s: %+v", name, r)
		}
		s.near(s.column("predict m "+file+" --scores", "prediction"), s.column("predict m "+file, "prediction")...)
	}
	s.prints("train surface.svm -o m --json", `"method":"svr"`, "load_seconds", "fit_seconds", "gap", "instruction_set", "kernel_values")
	s.prints("evaluate m surface.svm --json", "predict_seconds", "mae", "r2")
	s.with("1:1\n1:2\n1:4\n").ok("train - -o m --method one-class")
	s.with("1 1:1\n\n2 1:2\n").fails("evaluate m -", "standard input:3: the label is 2")
}

func TestTable(t *testing.T) {
	s := newShell(t)
	s.put("t.csv", "=size;note;kind\n1000;a;=1+1\n1100,5;b;=1+1\n1200;a;=1+1\n1500;a;\n3000;b;-1\n3100;a;-1\n3300;b;-1\n")
	s.fails("train t.csv -o m", "--target (=size, note, kind)")
	s.prints("train t.csv -o m --target kind --drop note --kernel linear -C 100 --tolerance 1e-9", "dropped", "=size")
	s.with("other,=size\nx,900\ny,4000\n").prints("predict m -", "prediction\n'=1+1\n-1\n")
	if rows := s.table("predict m t.csv"); len(rows) != 8 {
		t.Errorf("%d rows of output for 7 of input", len(rows))
	}
	s.near(s.column("inspect m --vectors", "'=size"), 1200, 3000)
	s.near(s.column("inspect m --linear", "value"), -1.0/900, 2100.0/900)
	s.near(s.column("inspect m --margins t.csv", "line"), 2, 3, 4, 6, 7, 8)
	if r := s.json("evaluate m t.csv"); r.Accuracy != 1 {
		t.Errorf("%+v", r)
	}
	s.fails("evaluate m xor.svm", "trained on a table")
	s.put("latin.csv", "a,b\n1,caf\xe9\n2,caf\xe9\n8,th\xe9\n9,th\xe9\n")
	s.prints("train latin.csv -o m --target 2 --encoding latin1", "café, thé")
}

func TestWeights(t *testing.T) {
	s := newShell(t)
	s.put("weighted.csv", "x,w,y\n0.1,2,<=5\n0.5,1,<=5\n0.4,1,>5\n0.9,1,>5\n")
	s.put("repeated.csv", "x,y\n0.1,<=5\n0.1,<=5\n0.5,<=5\n0.4,>5\n0.9,>5\n")
	objective := func(line string) []float64 {
		return []float64{s.json("train -o m --target y --gamma 1 --tolerance 1e-9 " + line).Objective}
	}
	s.near(objective("weighted.csv --weights w"), objective("repeated.csv")...)
	s.near(objective("repeated.csv --class-weights balanced -C 1.2"), objective("repeated.csv --class-weights <=5=1,>5=1.5")...)
}

func TestProbability(t *testing.T) {
	s := newShell(t)
	s.ok("generate blobs --rows 90 -o blobs.svm")
	s.ok("train blobs.svm -o m")
	s.fails("predict m blobs.svm --probability", "train it with --probability")
	s.prints("predict m blobs.svm --scores", "prediction,score_2_vs_1,score_3_vs_1,score_3_vs_2\n")
	s.ok("train blobs.svm -o m --probability")
	predicted := s.column("predict m blobs.svm --probability", "prediction")
	for i, p := range s.column("predict m blobs.svm --probability", "probability_2") {
		if p > 0.5 != (predicted[i] == 2) {
			t.Errorf("row %d is of class %v, and of class 2 with probability %v", i+1, predicted[i], p)
		}
	}
	s.ok("train blobs.svm -o logistic --method logistic --probability")
	s.prints("predict logistic blobs.svm --scores", "prediction,score_1,score_2,score_3\n")
	s.prints("evaluate m blobs.svm", "log_loss", "auc", "true \\ predicted")
}

func TestLIBSVMModels(t *testing.T) {
	s := newShell(t)
	s.ok("train moons.svm -o m --scale none")
	s.ok("export m --format libsvm -o m.txt")
	s.near(s.column("predict m.txt moons.svm --scores", "score"), s.column("predict m moons.svm --scores", "score")...)
	s.with(s.get("m.txt")).prints("inspect -", "rbf")
	s.with(s.get("m")).prints("evaluate - moons.svm", "accuracy")
	s.ok("train moons.svm -o m --scale minmax")
	s.ok("export m --format libsvm -o m.txt")
	if !strings.HasPrefix(s.get("m.txt.range"), "x\n") {
		t.Error("no range file")
	}
	s.fails("export m --format libsvm", "two files")
	s.ok("train moons.svm -o m --scale none")
	s.ok("export m --format libsvm -o m.txt")
	s.fails("inspect m.txt.range", "open m.txt.range")
	s.ok("train moons.svm -o m --kernel laplace")
	s.fails("export m --format libsvm -o m.txt", "LIBSVM")
}

func TestKernelCommands(t *testing.T) {
	s := newShell(t)
	for _, point := range []string{"2,3\n", "2 3", "1:2 2:3\n"} {
		s.with(point).prints("kernel lift - --degree 2", "1,x1,x2,x1^2,x2^2,x1*x2\n1,2,3,4,9,6\n")
	}
	s.with("id,b,c\n1,500,7\n2,300,7\n3,100,7\n").prints("kernel lift - --degree 1", "1,id,b,c\n1,1,500,7\n")
	for name, width := range map[string]int{"compact": 6, "full": 7, "eigen": 1} {
		row, norm := s.with("2,3\n").table("kernel lift - --kernel (linear+1)^2 --map " + name)[1], 0.0
		for _, cell := range row {
			x, _ := strconv.ParseFloat(cell, 64)
			norm += x * x
		}
		s.near([]float64{norm, float64(len(row))}, 196, float64(width))
	}
	s.fails("kernel lift moons.svm --degree 1000 --memory 100MB", "--memory")
	for spelling, want := range map[string]float64{"--gamma 2": -8, "--kernel rbf(stddev=2)": -0.5, "--kernel rbf(divisor=2)": -2} {
		s.near(s.column("kernel gram xor.svm "+spelling, "row1")[1:2], math.Exp(want))
	}
	s.ok("kernel gram moons.svm --gamma 1 --format libsvm -o gram")
	s.near([]float64{s.json("train gram -o m --kernel precomputed --tolerance 1e-9").Objective},
		s.json("train moons.svm -o m --gamma 1 --scale none --tolerance 1e-9").Objective)
	s.with("yes 1:2\nno 1:3\n").prints("kernel gram - --kernel linear --format libsvm", "yes 0:1 1:4 2:6\nno 0:2 1:6 2:9\n")
	s.ok("kernel check moons.svm --kernel (linear+1)^5")
	status, stdout, stderr := s.run("kernel check moons.svm --kernel tanh(linear-1) --json")
	if status != 1 || s.parse(stdout).Witness.Value >= 0 || !strings.Contains(stderr, "scaling: none") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestBadInputLeavesTheOutput(t *testing.T) {
	s := newShell(t)
	s.ok("train moons.svm -o m")
	s.put("cut", s.get("m")[:700])
	s.put("old", "precious")
	for name, content := range map[string]string{
		"malformed": "1 1:1\n-1 1:x\n", "nan": "1 1:1\n-1 1:nan\n", "single": "1 1:1\n1 1:2\n", "empty.svm": "",
		"negative": "# note\n1 1:1\n\n-1 1:-2\n",
	} {
		s.put(name, content)
	}
	for line, cause := range map[string]string{
		"train malformed": "malformed:2:", "train nan": "nan:2:", "train single": "two classes", "train empty.svm": "empty.svm: the file is empty",
		"train absent": "absent", "train negative --kernel chi2": "negative:4:", "train": "DATA is missing",
		"train xor.svm -C 0": "above 0", "train xor.svm -C NaN": "above 0", "train xor.svm --gamma 0": "above 0",
		"train xor.svm --method nu-svc --nu 0": "above 0", "train xor.svm --tolerance 0": "above 0",
		"train xor.svm --nu 0.5": "--nu is not used", "train absent --method one-class -C 1": "-C is not used",
		"train xor.svm --degree 2": "degree", "train xor.svm --kernel linear --gamma 1": "gamma",
		"train xor.svm --sigma 1": "rbf(stddev=s)", "train xor.svm -C 1 --lambda 1": "only one",
		"train xor.svm --target y": "--target is for tables", "train xor.svm --class-weights 7=2": "class 7",
		"train xor.svm --device cuda": "no GPU support", "train xor.svm --memory 500": "at least",
		"train xor.svm --method forest": "one of svc", "train old": "old is an input", "predict m ./old": "old is an input",
		"predict cut xor.svm": "truncated", "predict xor.svm m": "not a model", "predict m malformed": "malformed:2:",
		"predict - -": "both", "generate cubes": "cubes", "export m": "format", "kernel gram negative --kernel chi2": "negative:4:",
	} {
		if s.fails(line+" -o old", cause); s.get("old") != "precious" {
			t.Fatalf("mercer %s changed the output", line)
		}
	}
	s.fails("train malformed -o absent/m", "can't write absent/m")
	s.fails("train malformed -o .", "directory")
	s.fails("train xor.svm", "-o")
	if left, _ := filepath.Glob(".*"); left != nil {
		t.Errorf("temporary files remain: %v", left)
	}
}

func TestUnconvergedFitIsSaved(t *testing.T) {
	s := newShell(t)
	status, stdout, stderr := s.run("train moons.svm -o m --tolerance 1e-300 --json")
	if status != 0 || s.parse(stdout).Converged || !strings.Contains(stderr, "warning: the fit did not converge: ") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
	s.prints("inspect m", "no, with gap")
}

func TestStopsWhileReading(t *testing.T) {
	s := newShell(t)
	s.ok("train moons.svm -o m")
	s.put("old", "precious")
	for _, line := range []string{"train - -o old", "predict m - -o old", "predict - xor.svm -o old"} {
		stdin, silent := io.Pipe()
		var stderr bytes.Buffer
		if status := Run(t.Context(), strings.Fields(line+" --timeout 10ms"), stdin, io.Discard, &stderr); status != statusFailed ||
			!strings.Contains(stderr.String(), "--timeout after 10ms") {
			t.Errorf("%s: status %d: %s", line, status, &stderr)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(10*time.Millisecond, interrupt)
		if status := Run(ctx, strings.Fields(line), stdin, io.Discard, io.Discard); status != statusInterrupted || s.get("old") != "precious" {
			t.Errorf("%s: status %d", line, status)
		}
		silent.Close()
	}
}

func TestModelIgnoresThreadsAndLimits(t *testing.T) {
	s := newShell(t)
	s.ok("train moons.svm -o a --threads 1 --device cpu")
	s.with(s.get("moons.svm")).ok("train - -o b --memory 1GB --device auto --timeout 1h")
	if s.get("a") != s.get("b") {
		t.Error("the models differ")
	}
}

func TestCellsStayText(t *testing.T) {
	for cell, want := range map[string]string{
		"=A1": "'=A1", "+x": "'+x", "-2+3": "'-2+3", "@SUM": "'@SUM", " =1": "' =1", "\t1": "\"'\t1\"", "a;=1": `"a;=1"`,
		`say "a"`: `"say ""a"""`, "-1": "-1", "+1.5e3": "+1.5e3", "<=50K": "<=50K",
	} {
		var got strings.Builder
		if err := (&csvWriter{w: &got}).text(cell).end(); err != nil || got.String() != want+"\n" {
			t.Errorf("%q became %q, want %q", cell, &got, want)
		}
	}
}

func TestHelp(t *testing.T) {
	s := newShell(t)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			s.prints(strings.TrimPrefix(cmd.CommandPath(), "mercer")+" --help", "Examples:")
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(new(app).root())
	s.prints("--version", "mercer version")
	s.prints("completion bash", "__mercer")
	s.prints("__complete train --method n", "nu-svc")
	s.fails("trian", "train")
}
