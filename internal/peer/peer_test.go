//go:build unix

package peer_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/internal/peer"
)

// fakePrefix makes $MERCER_PEERS a prefix that holds the given package records.
func fakePrefix(t *testing.T, records ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "peers")
	t.Setenv("MERCER_PEERS", dir)
	for _, record := range records {
		write(t, filepath.Join(dir, "conda-meta", record), "{}")
	}
	return dir
}

// fakeProgram puts a shell script first on PATH.
func fakeProgram(t *testing.T, name, script string) {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, name), "#!/bin/sh\n"+script+"\n")
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestSVMTrainOnPathIsNotTakenForLIBSVM(t *testing.T) {
	fakePrefix(t)
	fakeProgram(t, "svm-train", "")
	if path, err := peer.SVMTrain.Path(); err == nil || !strings.Contains(err.Error(), "libsvm") {
		t.Errorf("Path() = %q, %v; want an error that names the package", path, err)
	}
}

func TestPackageNamesMatchWhole(t *testing.T) {
	dir := fakePrefix(t, "scikit-learn-intelex-2025.1-py_0.json", "libsvm-337-h1_0.json")
	if _, err := peer.ScikitLearn.Path(); err == nil {
		t.Error("scikit-learn-intelex was taken for scikit-learn")
	}
	if path, err := peer.SVMScale.Path(); path != filepath.Join(dir, "bin", "svm-scale") {
		t.Errorf("Path() = %q, %v", path, err)
	}
	if got := peer.SVMScale.Packages(); !slices.Equal(got, []string{"libsvm 337"}) {
		t.Errorf("Packages() = %q", got)
	}
}

func TestInstallAddsOnlyWhatIsMissing(t *testing.T) {
	for name, test := range map[string]struct {
		records    []string
		start, end string
	}{
		"new prefix":    {nil, "create ", "conda-forge libsvm onnx onnxruntime\n"},
		"partly filled": {[]string{"libsvm-337-0.json", "onnx-1-0.json"}, "install ", "conda-forge onnxruntime\n"},
	} {
		t.Run(name, func(t *testing.T) {
			fakePrefix(t, test.records...)
			fakeProgram(t, "micromamba", `echo "called: $*"`)
			var log strings.Builder
			if err := peer.Install(t.Context(), &log, peer.SVMTrain, peer.SVMScale, peer.ONNXRuntime); err != nil {
				t.Fatal(err)
			}
			_, args, _ := strings.Cut(log.String(), "called: ")
			if !strings.HasPrefix(args, test.start) || !strings.HasSuffix(args, test.end) {
				t.Errorf("micromamba got %q", args)
			}
		})
	}
}

func TestInstallRunsNothingWhenComplete(t *testing.T) {
	fakePrefix(t, "libsvm-337-0.json")
	fakeProgram(t, "micromamba", "exit 1")
	if err := peer.Install(t.Context(), io.Discard, peer.SVMTrain); err != nil {
		t.Error(err)
	}
}

func TestPythonRunsWithoutOpenBLASOverrides(t *testing.T) {
	t.Setenv("OPENBLAS_CORETYPE", "Haswell")
	got := peer.ScikitLearn.Run(t, "-c", "import os; print(os.getenv('OPENBLAS_CORETYPE'))")
	if got != "None\n" {
		t.Errorf("Python saw %q", got)
	}
}
