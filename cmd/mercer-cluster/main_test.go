//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mercer-ml/mercer/internal/peer"
)

// shell runs one mercer executable in the current directory.
type shell struct {
	*testing.T
	program, stdin string
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) newCommand(line string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), s.program, strings.Fields(line)...)
	cmd.Stdin = strings.NewReader(s.stdin)
	peer.DieWithParent(cmd)
	return cmd
}

// expectOutput checks a command's exit status, and that its combined output contains expected.
func (s shell) expectOutput(line string, status int, expected string) {
	s.Helper()
	cmd := s.newCommand(line)
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), expected) {
		s.Fatalf("mercer %s: got %v and %q, expected status %d and %q", line, err, output, status, expected)
	}
}

func (s shell) readFile(name string) string {
	s.Helper()
	content, err := os.ReadFile(name)
	s.check(err)
	return string(content)
}

func TestCommands(t *testing.T) {
	s, bin := shell{T: t}, t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", bin, ".", "../mercer").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// Executing a text/template, or any other reflective method call, adds over 6 MB of methods that are never used.
	if info, err := os.Stat(filepath.Join(bin, "mercer")); err != nil {
		t.Fatal(err)
	} else if info.Size() >= 22e6 {
		t.Errorf("the stripped mercer has %d bytes, expected under 22 MB", info.Size())
	}
	s.check(peer.Confine())
	t.Chdir(t.TempDir())
	// The Debian package also installs mercer as a symbolic link, with mercer-cluster beside its target.
	s.check(os.Symlink(filepath.Join(bin, "mercer"), "mercer"))
	t.Run("delegation", func(t *testing.T) { testDelegation(t, bin) })
	t.Run("cluster", testCluster)
}

func testDelegation(t *testing.T, bin string) {
	s, pathDirectory := shell{T: t, program: filepath.Join(t.TempDir(), "mercer")}, t.TempDir()
	t.Setenv("PATH", pathDirectory)
	s.check(os.Link(filepath.Join(bin, "mercer"), s.program))
	s.expectOutput("clean --store .", 1, "go install ./cmd/mercer ./cmd/mercer-cluster")
	s.expectOutput("worker --help", 0, "--cluster HOST:PORT")
	s.expectOutput("__complete predict --cl", 0, "--cluster")
	s.expectOutput("train - -o model --store store", 1, "both --cluster and --store")
	s.expectOutput("worker", 1, "both --cluster and --store")

	install := func(command string) {
		s.check(os.WriteFile(filepath.Join(pathDirectory, "mercer-cluster"), []byte("#!/bin/sh\n"+command+` "$@"`), 0o755))
	}
	install(filepath.Join(bin, "mercer-cluster"))
	s.expectOutput("clean --store "+t.TempDir(), 0, "0 objects")
	install("MERCER_CALLER_VERSION=$MERCER_CALLER_VERSION-old " + filepath.Join(bin, "mercer-cluster"))
	s.expectOutput("clean --store .", 1, "version mismatch")
	install(s.program)
	s.expectOutput("clean --store .", 1, "is a copy of mercer")
}

// compareDecisions checks that thresholds, intervals and copied columns give the same files with the cluster's flags.
func compareDecisions(s shell, flags string) {
	random, text := rand.New(rand.NewPCG(1, 2)), "key,day,load,yield,state\n"
	for row := range 90 {
		load, state := 4*random.Float64(), "ok"
		if load+random.NormFloat64()/2 > 3 {
			state = "failed"
		}
		text += fmt.Sprintf("=%03d,%d,%.3f,%.3f,%s\n", row, row/2, load, load*(1+random.NormFloat64()/5), state)
	}
	s.check(os.WriteFile("plant.csv", []byte(text), 0o666))
	const classes, quantity = " plant.csv --target state --drop key,yield ", " plant.csv --target yield --drop key,state "
	for _, line := range []string{
		"train" + classes + "--threshold recall=0.9",
		"tune" + classes + "--folds 2 --threshold best --id key --predictions held-out.csv",
		"predict fitted plant.csv --id key,day --probability",
		"predict fitted plant.csv --id key --scores --threshold 0.1",
		"train" + quantity + "--probability",
		"tune" + quantity + "--folds 2 --time-column day --method ridge --gamma 0.5 -C 4 --predictions held-out.csv",
		"predict fitted plant.csv --id key --interval 0.9",
	} {
		var outputs [2]string
		for i, location := range []string{"", flags} {
			s.check(os.WriteFile("held-out.csv", nil, 0o666))
			s.expectOutput(line+" -o output"+location, 0, "")
			outputs[i] = s.readFile("output") + s.readFile("held-out.csv")
		}
		if outputs[0] != outputs[1] {
			s.Errorf("mercer %s writes different files on a cluster", line)
		} else if !strings.HasPrefix(line, "predict") {
			s.check(os.Rename("output", "fitted"))
		}
	}
}

func testCluster(t *testing.T) {
	peer.Temporal.Require(t)
	s := shell{T: t, program: "./mercer"}
	server, err := peer.StartTemporal(t.Context(), t.TempDir())
	s.check(err)
	defer server.Kill()
	flags := " --cluster " + server.Address + " --store store"
	worker := s.newCommand("worker" + flags)
	log, err := worker.StderrPipe()
	s.check(errors.Join(err, worker.Start()))
	if line, err := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "is ready") {
		t.Fatalf("the worker printed %q: %v", line, err)
	}

	s.expectOutput("generate blobs --rows 300 -o blobs.svm", 0, "")
	s.stdin = s.readFile("blobs.svm")
	for _, line := range []string{"train - --kernel poly --probability", "tune blobs.svm -C 1 --folds 2", "predict model - --probability", "predict model - --scores", "predict model - --scores --probability"} {
		s.expectOutput(line+" -o local", 0, "")
		s.expectOutput(line+" -o remote"+flags, 0, "")
		if s.readFile("local") != s.readFile("remote") {
			t.Errorf("mercer %s writes a different file on a cluster", line)
		} else if strings.HasPrefix(line, "train") {
			s.check(os.Rename("local", "model"))
		}
	}
	compareDecisions(s, flags)
	s.stdin = "1:1\n\n# a comment\n1:2\n1:1e300\n1:3\n"
	s.expectOutput("predict model -"+flags, 1, "standard input:5: the kernel's values overflow")

	// SIGTERM gives status 0 only if it reaches the worker's handler.
	s.check(errors.Join(worker.Process.Signal(syscall.SIGTERM), worker.Wait()))
	s.expectOutput("clean --store store", 0, "kept")
	s.expectOutput("clean --store store --older-than 0", 0, "removed")
	if remaining, err := os.ReadDir("store/mercer/data"); err != nil || len(remaining) > 0 {
		t.Errorf("clean left %v: %v", remaining, err)
	}
}
