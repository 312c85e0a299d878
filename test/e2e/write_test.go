//go:build linux && !race

package e2e

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// writers read the file rows or a model, and write the file out.
var writers = []string{
	"mercer train rows -o out", "mercer tune rows -o out", "mercer predict model rows -o out", "mercer shrink model --vectors 5 -o out",
	"mercer export model --format libsvm -o out", "mercer export model --format onnx -o out", "mercer report model rows -o out",
	"svm-train rows out", "svm-predict rows svm.model out", "svm-scale -s out rows",
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	f := newWorkDirectory(t)
	for _, line := range writers {
		f.writeFile("out", "old")
		f.writeFile("out.range", "old")
		f.expectRefusal(f.newCommand(fullDisk, line), "can't write out: file too large")
		if f.readFile("out") != "old" || f.readFile("out.range") != "old" || f.listHiddenFiles() != nil {
			t.Errorf("%s: a full disk left %.20q, %.20q and %v", line, f.readFile("out"), f.readFile("out.range"), f.listHiddenFiles())
		}
		if status, stderr := waitForExit(f.newCommand(kill, line)); status != -1 || f.readFile("out") != "old" || f.readFile("out.range") != "old" {
			t.Errorf("%s: a kill left %.20q, with status %d and %s", line, f.readFile("out"), status, stderr)
		}
		for _, path := range f.listHiddenFiles() {
			must(0, os.Remove(path))
		}
	}
}

func TestAFailedWriteLeavesNoNewFile(t *testing.T) {
	f := newWorkDirectory(t)
	for _, with := range []injectedFailure{fullDisk, kill} {
		waitForExit(f.newCommand(with, "svm-train rows new"))
		if _, err := os.Stat(f.joinPath("new")); err == nil {
			t.Errorf("a %s left part of a model", with)
		}
	}
}

func TestAnUnwritableStdoutIsAFailure(t *testing.T) {
	f := newWorkDirectory(t)
	reader, closed, err := os.Pipe()
	must(0, errors.Join(err, reader.Close()))
	defer closed.Close()
	full := must(os.OpenFile("/dev/full", os.O_WRONLY, 0))
	defer full.Close()
	for _, line := range []string{"mercer train rows -o out", "svm-train rows out", "svm-predict rows svm.model out", "svm-scale -s out rows", "mercer predict model rows"} {
		f.writeFile("out", "old")
		waitForExit(f.newCommand(noFailure, line))
		whole := f.readFile("out")
		for _, stdout := range []*os.File{closed, full} {
			f.writeFile("out", "old")
			cmd := f.newCommand(noFailure, line)
			cmd.Stdout = stdout
			if status, _ := waitForExit(cmd); status == 0 || f.readFile("out") != "old" && f.readFile("out") != whole || f.listHiddenFiles() != nil {
				t.Errorf("%s > %s: status %d, and it left %.20q and %v", line, stdout.Name(), status, f.readFile("out"), f.listHiddenFiles())
			}
		}
	}
}

func TestAnInputIsNeverTheOutput(t *testing.T) {
	f := newWorkDirectory(t)
	for _, link := range []func(old, name string) error{os.Symlink, os.Link} {
		for _, line := range writers {
			input := "model"
			if strings.Contains(line, "rows") {
				input = "rows"
			}
			before := f.readFile(input)
			must(0, link(f.joinPath(input), f.joinPath("out")))
			if f.expectRefusal(f.newCommand(noFailure, line), input+" is an input"); f.readFile(input) != before {
				t.Fatalf("%s changed its input", line)
			}
			must(0, os.Remove(f.joinPath("out")))
		}
	}
	rows := must(os.OpenFile(f.joinPath("rows"), os.O_RDWR|os.O_APPEND, 0))
	defer rows.Close()
	for _, line := range []string{"mercer train - -o rows", "svm-train - rows", "svm-predict - svm.model rows", "svm-scale -s rows -"} {
		cmd := f.newCommand(noFailure, line)
		cmd.Stdin = rows
		f.expectRefusal(cmd, "standard input is an input")
	}
	for _, line := range []string{"mercer predict model rows", "svm-train rows -", "svm-predict rows svm.model /dev/stdout", "svm-scale rows"} {
		cmd := f.newCommand(noFailure, line)
		cmd.Stdout = rows
		f.expectRefusal(cmd, "rows is an input")
	}
}

func TestInterruptLeavesTheOldModel(t *testing.T) {
	f := newWorkDirectory(t)
	waitForExit(f.newCommand(noFailure, "mercer generate checkerboard --rows 200000 --noise 1 -o many"))
	for _, line := range []string{"mercer train - -o out -C 1000", "svm-train -c 1000 - out"} {
		f.writeFile("out", "old")
		cmd := f.newCommand(noFailure, line)
		stdinPipe := must(cmd.StdinPipe())
		must(0, cmd.Start())
		must(io.WriteString(stdinPipe, f.readFile("many")))
		must(0, stdinPipe.Close())
		time.Sleep(300 * time.Millisecond) // The result is the same if the fit has not yet begun.
		must(0, cmd.Process.Signal(os.Interrupt))
		if status, stderr := waitForExit(cmd); status != 130 && cmd.ProcessState.String() != "signal: interrupt" || f.readFile("out") != "old" || f.listHiddenFiles() != nil {
			t.Errorf("%s: %v and %q left %.20q and %v", line, cmd.ProcessState, stderr, f.readFile("out"), f.listHiddenFiles())
		}
	}
}

func TestOutputMayHaveTheLongestName(t *testing.T) {
	f := newWorkDirectory(t)
	name := strings.Repeat("é", 127)
	for _, line := range []string{"mercer train rows -o ", "svm-train rows "} {
		if status, stderr := waitForExit(f.newCommand(noFailure, line+name)); status != 0 || f.readFile(name) == "" || f.listHiddenFiles() != nil {
			t.Errorf("%s: status %d: %s", line, status, stderr)
		}
		f.expectRefusal(f.newCommand(noFailure, strings.Replace(line, "rows", "absent", 1)+name+"é"), "file name too long")
	}
}
