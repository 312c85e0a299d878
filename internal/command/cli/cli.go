// Package cli is the mercer command: flags, progress and printing.
//
// Each command is a file with a method of app that returns it, and a line in [app.root]. Commands share groups of
// flags, each of which has an add method to declare them and other methods to act on them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/modelfile"
)

// Exit statuses.
const (
	statusFailed      = 1
	statusInterrupted = 130
)

// app is one run of the command.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	limits
	args    []string
	cluster Cluster // nil in mercer, which delegates to mercer-cluster
}

// Run runs the command with the given arguments, and returns its exit status. Cancelling ctx interrupts it. A command
// that uses a cluster is delegated to the mercer-cluster executable, with this process's standard streams.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, overhead: localOverhead, args: args}
	return a.execute(ctx)
}

// Main runs the command on the process's arguments and standard streams, and exits. Only mercer-cluster passes a cluster.
func Main(cluster Cluster) {
	memlimit.TuneCollector()
	go modelfile.PrepareHeaderCodec()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, overhead: localOverhead, args: os.Args[1:], cluster: cluster}
	if cluster != nil {
		a.overhead = clusterOverhead
	}
	os.Exit(a.execute(newSignalContext()))
}

func (a *app) execute(ctx context.Context) (status int) {
	root := a.root()
	root.SetArgs(append([]string{}, a.args...))
	err := root.ExecuteContext(ctx)
	switch delegated, isDelegated := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return 0
	case isDelegated:
		return delegated.ExitCode()
	case ctx.Err() != nil:
		fmt.Fprintln(a.stderr, "mercer: interrupted")
		return statusInterrupted
	}
	fmt.Fprintln(a.stderr, "mercer:", err)
	return statusFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "mercer",
		Short: "Train, score and inspect kernel machines",
		Long: `Mercer trains support vector machines and other kernel methods.

DATA is LIBSVM text, CSV, TSV, Parquet, Excel, JSON Lines, ARFF or NumPy, compressed or not.
A dash is standard input.`,
		Example: `  mercer demo
  mercer train penguins.csv --target species -o penguins.model
  mercer predict penguins.model new.csv`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	root.SetUsageFunc(printUsage)
	a.addLimits(root)
	constructors := map[string]func() *cobra.Command{
		"train": a.train, "tune": a.tune, "predict": a.predict, "evaluate": a.evaluate, "inspect": a.inspect, "report": a.report, "export": a.export,
		"shrink": a.shrink, "kernel": a.kernel, "generate": a.generate, "demo": a.demo, "worker": a.worker, "clean": a.clean,
	}
	if len(a.args) > 0 && constructors[a.args[0]] != nil { // Declaring the others would take a tenth of a small job's time.
		root.AddCommand(constructors[a.args[0]]())
		root.CompletionOptions.DisableDefaultCmd = true
		return root
	}
	for _, newCommand := range constructors {
		root.AddCommand(newCommand()) // Help sorts them.
	}
	root.Version = version()
	return root
}

// moduleVersion returns the tag or pseudo-version that this executable was built from.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func version() string {
	return fmt.Sprintf("%s (%s, %s/%s, %s)", moduleVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, mercer.InstructionSet())
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
}

// requireArguments requires exactly the named arguments.
func requireArguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		} else if len(args) > len(names) {
			return usageError(cmd, fmt.Errorf("the argument %q is one too many", args[len(names)]))
		}
		return nil
	}
}

// cleanupTimeout is the time that cancelled work has to return. After that it is assumed to be blocked in a system call.
const cleanupTimeout = 800 * time.Millisecond

// newAction returns a handler that runs a command's work within the limits.
func (a *app) newAction(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if uses, err := usesCluster(cmd); err != nil {
			return err
		} else if uses && a.cluster == nil {
			return delegate(cmd.Context(), a.args)
		} else if err := checkCallerVersion(); uses && err != nil {
			return err
		}
		ctx, release, err := a.applyLimits(cmd.Context())
		if err != nil {
			return err
		}
		defer release()
		done := make(chan error, 1)
		go func() {
			growStack(0)
			done <- work(ctx, args)
		}()
		select {
		case err = <-done:
		case <-ctx.Done():
			select {
			case err = <-done:
			case <-time.After(cleanupTimeout):
				err = abandonWork(ctx)
			case <-a.memoryExhausted:
				err = abandonWork(ctx)
			}
		}
		if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
			return context.Cause(ctx)
		}
		return err
	}
}

// notef tells the user something that is not a result.
func (a *app) notef(format string, args ...any) { fmt.Fprintf(a.stderr, format+"\n", args...) }
