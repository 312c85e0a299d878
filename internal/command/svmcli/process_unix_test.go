//go:build unix

package svmcli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const asPredict = "MERCER_TEST_AS_SVM_PREDICT"

func TestMain(m *testing.M) {
	if os.Getenv(asPredict) != "" {
		Main(Predict)
	}
	m.Run()
}

func predictProcess(t *testing.T, rows, out string) *exec.Cmd {
	model := makeTempPath(t)
	Train.runOrFail(t, writeTempFile(t, fourRows), model)
	cmd := exec.CommandContext(t.Context(), os.Args[0], rows, model, out)
	cmd.Env = append(os.Environ(), asPredict+"=1")
	return cmd
}

func TestStandardOutputIsAppendedTo(t *testing.T) {
	path := writeTempFile(t, "before\n")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := predictProcess(t, writeTempFile(t, fourRows), "/dev/stdout")
	cmd.Stdout = log
	if err := cmd.Run(); err != nil || readFile(t, path) != "before\n1\n1\n-1\n-1\nAccuracy = 100% (4/4) (classification)\n" {
		t.Errorf("%v: the log is %q", err, readFile(t, path))
	}
}

func TestInterruptLeavesOnlyTheOldOutput(t *testing.T) {
	out := writeTempFile(t, "before")
	cmd := predictProcess(t, "/dev/stdin", out)
	feed, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(feed, fourRows)
	files := func() int {
		entries, _ := os.ReadDir(filepath.Dir(out))
		return len(entries)
	}
	for start := time.Now(); files() == 1 && time.Since(start) < time.Minute; {
		time.Sleep(time.Millisecond)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || readFile(t, out) != "before" || files() != 1 {
		t.Errorf("%v: the output is %q, among %d files", err, readFile(t, out), files())
	}
}
