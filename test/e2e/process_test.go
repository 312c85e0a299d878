//go:build linux && !race

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/mercer-ml/mercer/internal/command/cli"
	"github.com/mercer-ml/mercer/internal/command/svmcli"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
)

// Each process is capped. The race detector's own memory would pass the cap.
const (
	maxMemoryBytes = 1 << 30
	maxCPUSeconds  = 20 // of processor time, which a busy machine doesn't stretch
	// longJobCPUSeconds replaces maxCPUSeconds if longJobVariable is set. Such a job takes about 12 s without assembly.
	longJobCPUSeconds = 600
)

// An injectedFailure is what happens to a process once a file reaches diskBytes.
type injectedFailure string

const (
	noFailure injectedFailure = "none"
	fullDisk  injectedFailure = "full disk"
	kill      injectedFailure = "kill"

	diskBytes       = 100
	failureVariable = "MERCER_TEST_FAILURE"
	longJobVariable = "MERCER_TEST_LONG_JOB"
	peakVariable    = "MERCER_TEST_RECORD_PEAK"
)

func TestMain(m *testing.M) {
	f := injectedFailure(os.Getenv(failureVariable))
	if f == "" {
		m.Run()
		return
	}
	f.applyLimits()
	os.Args = os.Args[1:]
	if executable := os.Getenv(peakVariable); executable != "" {
		os.Exit(recordPeakMemory(executable, os.Args[1:]))
	}
	if command, ok := map[string]svmcli.Command{"svm-train": svmcli.Train, "svm-predict": svmcli.Predict, "svm-scale": svmcli.Scale}[os.Args[0]]; ok {
		svmcli.Main(command)
	}
	memlimit.TuneCollector()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func (f injectedFailure) applyLimits() {
	limits := map[int]uint64{syscall.RLIMIT_DATA: maxMemoryBytes, syscall.RLIMIT_CPU: maxCPUSeconds, syscall.RLIMIT_CORE: 0}
	if os.Getenv(longJobVariable) != "" {
		limits[syscall.RLIMIT_CPU] = longJobCPUSeconds
	}
	if f != noFailure {
		limits[syscall.RLIMIT_FSIZE] = diskBytes
	}
	for resource, limit := range limits {
		must(0, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}))
	}
	if f == kill {
		// Go catches the signal that comes with the limit. By default it ends the process immediately.
		var byDefault [4]uint64
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGXFSZ), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// workDirectory is where commands run.
type workDirectory struct {
	*testing.T
	path string
}

// newWorkDirectory has some rows, and a model of them for each kind of command.
func newWorkDirectory(t *testing.T) workDirectory {
	f := workDirectory{t, t.TempDir()}
	var rows strings.Builder
	for i := range 60 {
		fmt.Fprint(&rows, 2*(i%2)-1)
		for feature := 1; feature <= 12; feature++ {
			fmt.Fprintf(&rows, " %d:%d.25", feature, feature*feature*(i*feature%7+i%2))
		}
		rows.WriteString("\n")
	}
	f.writeFile("rows", rows.String())
	for _, line := range []string{"mercer train rows -o model", "svm-train rows svm.model"} {
		if status, stderr := waitForExit(f.newCommand(noFailure, line)); status != 0 {
			t.Fatalf("%s: %s", line, stderr)
		}
	}
	return f
}

func (f workDirectory) joinPath(name string) string { return filepath.Join(f.path, name) }
func (f workDirectory) writeFile(name, content string) {
	must(0, os.WriteFile(f.joinPath(name), []byte(content), 0o666))
}
func (f workDirectory) readFile(name string) string {
	return string(must(os.ReadFile(f.joinPath(name))))
}
func (f workDirectory) listHiddenFiles() []string { return must(filepath.Glob(f.joinPath(".*"))) }

func (f workDirectory) newCommand(with injectedFailure, line string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), must(os.Executable()), strings.Fields(line)...)
	cmd.Dir, cmd.Stderr = f.path, new(bytes.Buffer)
	cmd.Env = append(os.Environ(), failureVariable+"="+string(with), "GOMAXPROCS=4", fmt.Sprint("GOMEMLIMIT=", maxMemoryBytes/2))
	return cmd
}

// waitForExit returns the status −1 if a signal ended the process.
func waitForExit(cmd *exec.Cmd) (status int, stderr string) {
	if cmd.Process == nil {
		must(0, cmd.Start())
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), cmd.Stderr.(*bytes.Buffer).String()
}

// expectRefusal requires a failure with one short message.
func (f workDirectory) expectRefusal(cmd *exec.Cmd, cause string) {
	f.Helper()
	if status, stderr := waitForExit(cmd); status != 1 || !strings.Contains(stderr, cause) || len(stderr) > 1000+len(cmd.String()) {
		f.Errorf("%.80s: status %d and %.400q, expected 1 and %q", strings.Join(cmd.Args[1:], " "), status, stderr, cause)
	}
}
