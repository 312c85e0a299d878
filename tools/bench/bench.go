// Package bench times Mercer's commands beside their peers, checks that both reach the same result, and prints the
// ratios as Markdown.
//
// A suite is a table whose rows are cases. To add one, write a function that returns a suite and list it in suites.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/peer"
)

// Options says where the benchmark's files are and how much time it may spend.
type Options struct {
	// Data is the directory that holds NAME/train.svm.gz and, for some sets, NAME/test.svm.gz.
	Data string
	// Tables is the directory that holds NAME/train.csv.gz and NAME/test.csv.gz. The default is tabular, beside Data.
	Tables string
	// Cache is the directory in which converted data is kept between runs.
	Cache string
	// Bin is a directory that holds Mercer's commands. If it is empty they are built from the current module.
	Bin string
	// Python is an interpreter that has Mercer's package. If it is empty, the package is installed from the current module.
	Python string
	// Figures, if set, is the directory in which a suite that has a figure saves it, as NAME.svg.
	Figures string
	// Runs is the maximum number of repetitions of a short measurement. The fastest is reported.
	Runs int
	// Full lets LIBSVM run without a timeout.
	Full bool
	// Capped also times Mercer's SVMs with AVX2 at most, and on one core.
	Capped bool
	// Alone runs no peer, so results are checked only where a reference is recorded.
	Alone bool
}

// Run runs the named suites and cases, or the first suite if none is named. It writes tables to out and progress to
// log. A case that fails doesn't stop the others, but makes Run return an error at the end.
func Run(ctx context.Context, options Options, names []string, out, log io.Writer) error {
	selected, err := selectSuites(suites(), names)
	if err != nil {
		return err
	}
	if options.Runs < 1 {
		return fmt.Errorf("the number of runs must be at least 1, not %d", options.Runs)
	}
	if _, err := os.ReadDir(options.Data); err != nil {
		return fmt.Errorf("the data directory: %w", err)
	}
	tempDirectory, err := os.MkdirTemp("", "mercer-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDirectory)
	l := &runner{Options: options, tempDirectory: tempDirectory, log: log}
	peers, err := l.installDependencies(ctx, selected)
	if err != nil {
		return err
	}

	if idle, err := l.runOnce(ctx, job{path: "true"}); err == nil {
		l.baselinePeak = idle.peak
	}

	var failed []string
	for _, s := range selected {
		rows := s.run(ctx, l)
		s.print(out, rows)
		if s.draw != nil && l.Figures != "" {
			if err := s.draw(rows, filepath.Join(l.Figures, s.name+".svg")); err != nil {
				return err
			}
		}
		for _, r := range rows {
			if len(r.failures) > 0 {
				failed = append(failed, r.name)
			}
		}
		if ctx.Err() != nil {
			break
		}
	}
	l.printSetting(out, peers)
	if failed != nil {
		err = fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return errors.Join(context.Cause(ctx), err)
}

// installDependencies builds the commands and installs the peers that the suites need, and returns those peers.
func (l *runner) installDependencies(ctx context.Context, selected []suite) ([]peer.Program, error) {
	var peers []peer.Program
	var packages []string
	for _, s := range selected {
		peers = append(peers, s.peers...)
		for _, name := range s.commands {
			packages = append(packages, "github.com/mercer-ml/mercer/cmd/"+name)
		}
	}
	if l.Bin == "" && packages != nil {
		l.Bin = l.path("bin")
		// The tag keeps the C library out, as in the release archives, which are built without cgo.
		args := append([]string{"build", "-tags", "netgo", "-o", l.Bin + string(filepath.Separator)}, packages...)
		if _, err := l.runOnce(ctx, job{path: "go", args: args}); err != nil {
			return nil, err
		}
	}
	// With a bare name, the command would be looked up on PATH, where LIBSVM's may come first.
	var err error
	if l.Bin, err = filepath.Abs(l.Bin); err != nil || l.Alone {
		return nil, err
	}
	return peers, peer.Install(ctx, l.log, peers...)
}

func (l *runner) printSetting(out io.Writer, peers []peer.Program) {
	var packages []string
	for _, p := range peers {
		packages = append(packages, p.Packages()...)
	}
	slices.Sort(packages)
	fmt.Fprintf(out, "## Setting\n\n- Processor: %s, %d cores, %s/%s\n",
		cmp.Or(cpuid.CPU.BrandName, "unknown"), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	fmt.Fprintf(out, "- Mercer: %s, instruction set %s\n", runtime.Version(), cmp.Or(l.instructionSet, mercer.InstructionSet()))
	fmt.Fprintf(out, "- Peers: %s\n", cmp.Or(strings.Join(slices.Compact(packages), ", "), "none"))
	if l.baselinePeak > 0 {
		fmt.Fprintf(out, "- No peak of memory is seen as less than the benchmark's own, about %v MB.\n", megabytes(l.baselinePeak))
	}
	fmt.Fprintf(out, "- Unless a table says otherwise, each time is the best of up to %d runs; none is added after %d s.\n", l.Runs, repeatSeconds)
}
