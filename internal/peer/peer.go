// Package peer finds and installs the outside programs that Mercer is tested and timed against.
//
// Programs from conda-forge live in one prefix: $MERCER_PEERS, or mercer/peers in the user's cache directory. They are
// never looked up on PATH, where Mercer's own svm-train may come first. Programs from Debian are looked up on PATH.
package peer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Program is an outside program and the packages that provide it.
type Program struct {
	name   string
	conda  []string
	debian string
}

// LIBSVM's commands.
var (
	SVMTrain   = Program{name: "svm-train", conda: []string{"libsvm"}}
	SVMPredict = Program{name: "svm-predict", conda: []string{"libsvm"}}
	SVMScale   = Program{name: "svm-scale", conda: []string{"libsvm"}}
)

// Python, with the libraries that each name promises, and NumPy.
var (
	ScikitLearn = Program{name: "python", conda: []string{"scikit-learn"}}
	OneDAL      = Program{name: "python", conda: []string{"scikit-learn", "scikit-learn-intelex"}}
	Boosting    = Program{name: "python", conda: []string{"scikit-learn", "pandas", "lightgbm", "catboost"}}
	ONNXRuntime = Program{name: "python", conda: []string{"onnx", "onnxruntime"}}
	Embedder    = Program{name: "python", conda: []string{"onnx", "onnxruntime", "tokenizers", "huggingface_hub"}}
)

// The servers of a cluster.
var (
	Temporal  = Program{name: "temporal", conda: []string{"temporalio-cli"}}
	SeaweedFS = Program{name: "weed", conda: []string{"seaweedfs"}}
)

// Programs from Debian.
var (
	LinearTrain   = Program{name: "liblinear-train", debian: "liblinear-tools"}
	LinearPredict = Program{name: "liblinear-predict", debian: "liblinear-tools"}
	Chromium      = Program{name: "chromium", debian: "chromium"}
)

// ForTests lists the programs without which some test is skipped.
var ForTests = []Program{SVMTrain, SVMPredict, SVMScale, ScikitLearn, ONNXRuntime, Temporal, SeaweedFS, Chromium}

// Path returns the program's file, or an error that says what is not installed.
func (p Program) Path() (string, error) {
	if p.debian != "" {
		path, err := exec.LookPath(p.name)
		if err != nil {
			return "", fmt.Errorf("%w (Debian's package is %s)", err, p.debian)
		}
		return path, nil
	}
	dir, err := prefix()
	if err != nil {
		return "", err
	}
	if missing := missingPackages(dir, p.conda); len(missing) > 0 {
		return "", fmt.Errorf("%s lacks conda-forge's %s", dir, strings.Join(missing, " and "))
	}
	return filepath.Join(dir, "bin", p.name), nil
}

// Command returns a command that runs the program with the environment of [Environ].
func (p Program) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	path, err := p.Path()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = Environ()
	return cmd, nil
}

// Environ returns this process's environment without the settings that would hold NumPy to slower code, or make
// Python load libraries from outside the prefix.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONHOME", "PYTHONPATH"}, name)
	})
	return append(env, "PYTHONNOUSERSITE=1")
}

func prefix() (string, error) {
	if dir := os.Getenv("MERCER_PEERS"); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no directory for the peers; set MERCER_PEERS: %w", err)
	}
	return filepath.Join(cache, "mercer", "peers"), nil
}

// installedVersions maps the name of each package in a prefix to its version. Conda records a package as
// conda-meta/NAME-VERSION-BUILD.json, where only NAME may hold a dash.
func installedVersions(dir string) map[string]string {
	records, _ := os.ReadDir(filepath.Join(dir, "conda-meta")) // a prefix that does not exist has no packages
	versions := map[string]string{}
	for _, record := range records {
		parts := strings.Split(record.Name(), "-")
		if n := len(parts); n >= 3 {
			versions[strings.Join(parts[:n-2], "-")] = parts[n-2]
		}
	}
	return versions
}

func missingPackages(dir string, packages []string) []string {
	versions := installedVersions(dir)
	return slices.DeleteFunc(slices.Clone(packages), func(name string) bool { return versions[name] != "" })
}

// Packages names the installed packages that provide the program, those from conda-forge with their versions.
func (p Program) Packages() []string {
	if p.debian != "" {
		return []string{"Debian's " + p.debian}
	}
	dir, err := prefix()
	if err != nil {
		return nil
	}
	var packages []string
	for name, version := range installedVersions(dir) {
		if slices.Contains(p.conda, name) {
			packages = append(packages, name+" "+version)
		}
	}
	slices.Sort(packages)
	return packages
}
