// Command mercer-bench times Mercer beside LIBSVM, oneDAL and other peers, and prints the ratios as Markdown.
//
// Run it inside Mercer's source tree, from which it builds the commands:
//
//	go run ./cmd/mercer-bench --data DIR [SUITE | CASE | all]...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/mercer-ml/mercer/tools/bench"
)

const usage = `Usage: mercer-bench --data DIR [flags] [SUITE | CASE | all]...

Times Mercer beside its peers, checks objective and score, and prints Markdown tables. The default suite is svm.
Missing peers are installed into $MERCER_PEERS with micromamba, or from Debian. MERCER_SIMD=avx2 or purego caps
Mercer's instruction set. The exit status is 1 if any case fails its checks.

`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mercer-bench:", err)
		os.Exit(1)
	}
}

func run() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	var options bench.Options
	flag.StringVar(&options.Data, "data", "", "the `directory` that holds NAME/train.svm.gz and NAME/test.svm.gz")
	flag.StringVar(&options.Tables, "tables", "", "the `directory` that holds NAME/train.csv.gz and NAME/test.csv.gz (default: tabular, beside --data)")
	flag.StringVar(&options.Cache, "cache", filepath.Join(cache, "mercer", "bench"), "the `directory` for converted data")
	flag.StringVar(&options.Bin, "bin", "", "use Mercer's commands in this `directory` instead of building them")
	flag.StringVar(&options.Python, "python", "", "use the Python package of this `interpreter` instead of installing it")
	flag.StringVar(&options.Figures, "figures", "", "save the suites' figures in this `directory`")
	flag.IntVar(&options.Runs, "runs", 3, "take the best of `N` runs of each short measurement")
	flag.BoolVar(&options.Full, "full", false, "let LIBSVM run to its end after it has lost")
	flag.BoolVar(&options.Capped, "capped", false, "also time Mercer's SVMs with AVX2 at most, and on one core")
	flag.BoolVar(&options.Alone, "alone", false, "run no peers; check Mercer against the recorded references")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr)
		bench.List(os.Stderr)
	}
	flag.Parse()
	if options.Data == "" {
		return errors.New("--data DIR is required, before any names (see --help)")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return bench.Run(ctx, options, flag.Args(), os.Stdout, os.Stderr)
}
