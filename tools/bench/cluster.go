package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mercer-ml/mercer/cluster"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/peer"
)

func clusterSuite() suite {
	return suite{
		name: "cluster", title: "One machine against a cluster on it",
		legend: "Each command runs in turn on one thread, and with one and with two workers of one thread, a development server and " +
			"a new directory\nas the store, all on this machine. A case fails if its output differs, and cluster-search also if one " +
			"worker takes over 1.1 times\nas long as no cluster, or two are not 1.7 times as fast as one. The last table is for tasks that do nothing.",
		tables: [][]string{
			{"Seconds: local", "One worker", "Two workers", "One / local", "One / two"},
			{"Batches", "Tasks", "MB: data", "Results"},
			{"ms for a batch of one task", "Tasks a second, in a batch of 500"},
		},
		commands: []string{"mercer", "mercer-cluster"},
		peers:    []peer.Program{peer.Temporal},
		cases: []benchCase{
			newClusterCase("cluster-search", newDatasetCommand("ijcnn1", "tune", "--grid", "C=0.5,2,8,32,128,512 gamma=2^-6..2^3")),
			newClusterCase("cluster-pairs", newDatasetCommand("news20", "train", "-C", "16", "--gamma", "0.0005")),
			newClusterCase("cluster-blocks", func(ctx context.Context, l *runner) ([]string, error) {
				rows, err := l.generateLargeDataset(ctx)
				return []string{"train", rows, "--method", "logistic", "--centers", "1000", "--memory", "300MB"}, err
			}),
			newClusterCase("cluster-shards", func(ctx context.Context, l *runner) ([]string, error) {
				rows, err := l.generateLargeDataset(ctx)
				if err == nil {
					_, err = l.runOurs(ctx, "mercer", job{args: []string{"generate", "moons", "--extra", "18", "--noise", "0.3", "--rows", "20000", "-o", l.path("few")}})
				}
				if err == nil {
					_, err = l.runOurs(ctx, "mercer", job{args: []string{"train", l.path("few"), "-o", l.path("model")}})
				}
				return []string{"predict", l.path("model"), rows, "--scores"}, err
			}),
			{"cluster-idle", measureTaskOverhead},
		},
	}
}

// A commandMaker prepares the files of a command, and returns its arguments.
type commandMaker func(context.Context, *runner) ([]string, error)

func newDatasetCommand(source, command string, flags ...string) commandMaker {
	return func(ctx context.Context, l *runner) ([]string, error) {
		f, err := l.prepare(ctx, dataset{source: source})
		return append([]string{command, f.train, "--scale", "none"}, flags...), err
	}
}

// generateLargeDataset writes a million rows of 20 features.
func (l *runner) generateLargeDataset(ctx context.Context) (path string, err error) {
	path = l.path("many")
	if _, err = os.Stat(path); err != nil {
		_, err = l.runOnce(ctx, job{path: filepath.Join(l.Bin, "mercer"), args: []string{"generate", "moons", "--extra", "18", "--noise", "0.3", "--rows", "1000000", "-o", path}})
	}
	return path, err
}

func (l *runner) startTemporal(ctx context.Context) (*peer.Server, error) {
	dir, err := os.MkdirTemp(l.tempDirectory, "temporal")
	if err != nil {
		return nil, err
	}
	return peer.StartTemporal(ctx, dir)
}

func newClusterCase(name string, command commandMaker) benchCase {
	return benchCase{name, func(ctx context.Context, l *runner) (r row, err error) {
		args, err := command(ctx, l)
		if err != nil {
			return r, err
		}
		server, err := l.startTemporal(ctx)
		if err != nil {
			return r, err
		}
		defer server.Kill()
		var times [3]timing
		var sums [3]string
		var store string
		// Interleaving the runs exposes each configuration equally to changes in the machine's load.
		for run := range l.Runs * len(times) {
			workers := run % len(times)
			store = l.path(fmt.Sprint(name, run))
			elapsed, err := l.withWorkers(ctx, workers, []string{"--cluster", server.Address, "--store", store}, args)
			if err != nil {
				return r, err
			} else if sums[workers], err = checksum(l.path("spread")); err != nil {
				return r, err
			} else if sums[workers] != sums[0] {
				r.addFailure("the output differs with %d workers", workers)
			}
			if run == workers || elapsed.seconds < times[workers].seconds {
				times[workers] = elapsed
			}
		}
		overhead, workerSpeedup := times[1].seconds/times[0].seconds, times[1].seconds/times[2].seconds
		if name == "cluster-search" && (overhead > 1.1 || workerSpeedup < 1.7) {
			r.addFailure("one worker takes %.2f times as long as none, and %.2f times as long as two", overhead, workerSpeedup)
		}
		stored, err := storeCells(store)
		r.cells = [][]cell{{seconds(times[0]), seconds(times[1]), seconds(times[2]), number("%.2f", &overhead), number("%.2f", &workerSpeedup)}, stored, nil}
		return r, err
	}}
}

// withWorkers times a command once the workers are ready. Without any, it runs by itself.
func (l *runner) withWorkers(ctx context.Context, workers int, clusterFlags, args []string) (timing, error) {
	program, args := filepath.Join(l.Bin, "mercer"), slices.Concat(args, []string{"--threads", "1", "-o", l.path("spread")})
	for range workers {
		worker := osexec.CommandContext(ctx, program, append([]string{"worker", "--threads", "1"}, clusterFlags...)...)
		peer.DieWithParent(worker)
		log, err := worker.StderrPipe()
		if err == nil {
			err = worker.Start()
		}
		if err != nil {
			return timing{}, err
		}
		defer func() { _, _ = worker.Process.Kill(), worker.Wait() }()
		if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "is ready") {
			return timing{}, fmt.Errorf("a worker did not start: %s", line)
		}
		go func() { _, _ = io.Copy(io.Discard, log) }()
	}
	if workers > 0 {
		args = append(args, clusterFlags...)
	}
	p, err := l.runOnce(ctx, job{path: program, args: args})
	fmt.Fprintf(l.log, "  %d workers: %v s\n", workers, seconds(p.timing))
	return p.timing, err
}

// storeCells counts what a run left in its store.
func storeCells(store string) ([]cell, error) {
	var batches, tasks, dataMB, resultMB float64
	err := filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		_, notTask := strconv.Atoi(entry.Name())
		switch directory := filepath.Base(filepath.Dir(path)); {
		case err != nil:
		case directory == "data":
			dataMB += float64(info.Size()) / 1e6
		case directory == "results":
			batches++
		case notTask == nil:
			tasks, resultMB = tasks+1, resultMB+float64(info.Size())/1e6
		}
		return err
	})
	return []cell{number("%.0f", &batches), number("%.0f", &tasks), number("%.1f", &dataMB), number("%.2f", &resultMB)}, err
}

type noopJob struct{}

func (noopJob) Run(context.Context, exec.Env, int) (bool, error) { return true, nil }

const noopJobs exec.Kind[int, bool, noopJob] = "idle"

func init() {
	noopJobs.Register(func(_ context.Context, _ exec.WorkerEnv, number int, _ []noopJob) (int, error) { return number, nil })
}

// measureTaskOverhead measures the cluster's own cost, with a worker in this process.
func measureTaskOverhead(ctx context.Context, l *runner) (r row, err error) {
	server, err := l.startTemporal(ctx)
	if err != nil {
		return r, err
	}
	defer server.Kill()
	config, stopped := cluster.Config{Address: server.Address, Store: l.path("idle")}, make(chan error)
	workerCtx, stop := context.WithCancel(ctx)
	go func() { stopped <- cluster.Work(workerCtx, config) }()
	defer func() {
		stop()
		err = errors.Join(err, <-stopped)
	}()
	client, err := cluster.Dial(ctx, config)
	if err != nil {
		return r, err
	}
	defer client.Close()
	const repeats = 21
	var times []float64
	for i, count := range append(slices.Repeat([]int{1}, repeats), exec.MaxTasks) {
		start, batch := time.Now(), exec.Batch[int, bool, noopJob]{Jobs: make([]noopJob, count), Remote: &exec.RemoteSpec[int, bool, noopJob]{
			Kind: noopJobs, KernelValues: math.Inf(1), Share: func(context.Context, codec.Sink, *exec.RunOptions) (any, error) { return i, nil }}}
		if _, err := batch.Run(ctx, exec.EnvFrom(client.Attach(ctx))); err != nil {
			return r, err
		}
		times = append(times, time.Since(start).Seconds())
	}
	slices.Sort(times[:repeats])
	r.cells = [][]cell{nil, nil, {number("%.0f", new(1000*times[repeats/2])), number("%.0f", new(exec.MaxTasks/times[repeats]))}}
	return r, nil
}
