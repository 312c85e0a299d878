package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestCentersWorkWithEveryCommand(t *testing.T) {
	s := newShell(t)
	s.ok("generate blobs --rows 300 -o blobs.svm")
	s.prints("train blobs.svm -o m --centers 20 --probability", "squared hinge", "20 (the Nyström")
	s.prints("inspect m", "squared hinge")
	s.ok("report m blobs.svm -o page.html")
	s.ok("export m --format onnx -o m.onnx")
	s.ok("train blobs.svm -o m --centers 20 --scale none")
	s.ok("export m --format libsvm -o m.txt")
	s.near(s.column("predict m.txt blobs.svm --scores", "score_2_vs_1"), s.column("predict m blobs.svm --scores", "score_2_vs_1")...)
	for _, method := range []string{"svc", "logistic"} {
		s.prints("tune moons.svm -o m --centers 16 --folds 3 --json --method "+method, `"centers":16`)
		if r := s.json("evaluate m moons.svm"); r.Accuracy < 0.97 {
			t.Errorf("%s: accuracy %v", method, r.Accuracy)
		}
	}
	s.fails("train moons.svm -o m --centers 5 --method nu-svc", "--centers is not used")
}

func TestStreamedTable(t *testing.T) {
	// The limit is on the whole process, in which cobra keeps the flags of every other test's commands.
	if alone := "-test.run=^" + t.Name() + "$"; !slices.Contains(os.Args, alone) {
		if output, err := exec.CommandContext(t.Context(), os.Args[0], alone).CombinedOutput(); err != nil { //nolint:gosec // It is this program.
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	s, r, temp := newShell(t), rand.New(rand.NewPCG(1, 1)), t.TempDir()
	t.Setenv("TMPDIR", temp)
	var text strings.Builder
	text.WriteString("id;size;kind;weight;label\n")
	for id := range 40_000 {
		size, kind := 500+100*r.NormFloat64(), r.IntN(2)
		row := fmt.Sprintf("%d;%.2f;%s;%d;%t\n", id, size, []string{"oak", "elm"}[kind], 1+id%2, (size > 500) == (kind == 0))
		text.WriteString(strings.ReplaceAll(row, ".", ","))
	}
	s.put("trees.csv", text.String())
	const flags = " -o m --target label --weights weight --centers 20 --memory 64MB"
	s.prints("train trees.csv"+flags, "of 40000 rows", "identifier")
	if accuracy := s.json("evaluate m trees.csv").Accuracy; accuracy < 0.99 {
		t.Errorf("accuracy %v", accuracy)
	}
	first := s.get("m")
	if s.with(text.String()).ok("train -" + flags); s.get("m") != first {
		t.Error("standard input gives another model")
	}
	s.with(text.String()+"40000;1,5;oak;-1;true\n").fails("train -"+flags, "standard input:40002")
	s.with("1 1:2\n0 1:x\n").fails("train - -o m --centers 5 --memory 64MB", "standard input:2")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestShrink(t *testing.T) {
	s := newShell(t)
	s.ok("train moons.svm -o m --method logistic -C 10")
	s.prints("shrink m --vectors 30 --data moons.svm -o small", "30, from 200", "0 of 200")
	s.prints("inspect small", "shrunk from")
	s.prints("shrink m --vectors 30 -o small --json", `"rms":`)
	s.fails("shrink m --vectors 30 -o m", "is an input")
}

func TestApproximateMaps(t *testing.T) {
	s := newShell(t)
	for _, kind := range []string{"nystrom", "fourier"} {
		rows := s.table("kernel lift xor.svm --kernel rbf --gamma 0.25 --features 4000 --map " + kind)
		var product float64
		for i := range rows[1] {
			var a, b float64
			if _, err := fmt.Sscan(rows[1][i]+" "+rows[2][i], &a, &b); err != nil {
				t.Fatal(err)
			}
			product += a * b
		}
		if product < 0.32 || product > 0.42 { // exp(−1)
			t.Errorf("%s: the inner product is %v", kind, product)
		}
	}
	s.fails("kernel lift xor.svm --kernel rbf --features 4", "only by --map")
}
