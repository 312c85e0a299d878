package svmcli

import (
	"cmp"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/libsvm"
)

var formats = flag.String("formats", "", "a `folder` of models, predictions, data and ranges that other programs wrote")

// TestStoredFiles checks every file in a directory, or in a small one of its own.
//
// SET/CASE/model gives SET/CASE/predictions on data/SET, and model_prob gives predictions_prob. NAME.svmmodel predicts
// NAME.svmdata, and gives NAME.out with -b 1 if that exists. Files in ranges are ranges, and the rest are data.
func TestStoredFiles(t *testing.T) {
	directory := *formats
	if directory == "" {
		directory = writeFixtures(t)
	}
	counts := map[string]int{}
	err := filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			counts[checkStored(t, path)]++
		}
		return err
	})
	if t.Log(counts); err != nil || len(counts) < 5 {
		t.Errorf("found %v: %v", counts, err)
	}
}

func checkStored(t *testing.T, path string) (outcome string) {
	dir, name := filepath.Split(path)
	switch stem, old := strings.CutSuffix(name, ".svmmodel"); {
	case strings.HasPrefix(name, "predictions") || strings.HasSuffix(name, ".out"):
		return "predictions"
	case name == "model" || name == "model_prob":
		rows := filepath.Join(dir, "..", "..", "data", filepath.Base(filepath.Join(dir, "..")))
		return checkModel(t, path, rows, filepath.Join(dir, strings.Replace(name, "model", "predictions", 1)), name != "model")
	case old:
		set, _, _ := strings.Cut(stem, "_")
		return checkModel(t, path, filepath.Join(dir, set+".svmdata"), filepath.Join(dir, stem+".out"), true)
	case filepath.Base(dir) == "ranges":
		Scale.runOrFail(t, "-r", path, writeTempFile(t, "1 1:1\n"))
		return "ranges read"
	}
	status, _, stderr := Scale.runCaptured(t, "", "-l", "0", path)
	if status == 0 {
		return "data read"
	}
	if t.Log(strings.TrimSpace(stderr)); !strings.Contains(name, "invalid") && !strings.Contains(name, "multilabel") {
		t.Errorf("%s is refused", path)
	}
	return "data refused"
}

func checkModel(t *testing.T, model, rows, stored string, probability bool) (outcome string) {
	x, _, err := data.ReadFile(rows)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := libsvm.ReadModel(t.Context(), strings.NewReader(readFile(t, model)), model)
	if err == nil {
		_, err = opened.Predict(t.Context(), x)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(stored); err != nil {
		ours.predictions(t, "", rows, model)
		return "models without predictions"
	}
	options, tolerance := "", 1e-10
	if probability {
		options, tolerance = "-b 1", 1.1e-6
	}
	// Old versions of LIBSVM put two classes through the coupling too, which stops short of their exact probabilities.
	if strings.HasSuffix(model, ".svmmodel") && opened.Definition().Classes.Len() == 2 {
		tolerance = 0.005
		predictBoth(t, options, rows, model)
	}
	actual, _ := ours.predictions(t, options, rows, model)
	if actual == readFile(t, stored) {
		return "models with the same bytes"
	}
	assertTextsAgree(t, model, actual, readFile(t, stored), tolerance)
	return "models with the same numbers"
}

// writeFixtures has files whose predictions follow from their formulas.
func writeFixtures(t *testing.T) string {
	const classifier = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 1\nlabel 4 3\nprobA -1\nprobB 0\nnr_sv 1 1\nSV\n1 1:2 \n-1 1:1 \n"
	directory := t.TempDir()
	for name, content := range map[string]string{
		"data/set":               "3 1:0\n4 1:3\n",
		"set/a/model":            classifier, // x − 1
		"set/a/predictions":      "3\n4\n",
		"set/a/model_prob":       classifier,
		"set/a/predictions_prob": "labels 4 3\n3 0.268941 0.731059\n4 0.880797 0.119203\n",
		"set/b/model":            "svm_type nu_svr\nkernel_type rbf\ngamma 0.25\nnr_class 2\ntotal_sv 1\nrho -1\nSV\n2 1:1 \n",
		"set/b/predictions":      "2.55760156614281\n1.73575888234288\n",
		"ranges/range":           "x\n-1 1\n1 0 4\n",
		"other/invalid":          "label 1:2\n1 1:3\n",
	} {
		path := filepath.Join(directory, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}
