package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// A test starts this program again, in a role, for a process that it can kill.
const roleVariable = "MERCER_TEST_ROLE"

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := runRole(role, Config{Address: os.Args[1], Store: os.Args[2], HeartbeatTimeout: shortHeartbeatTimeout, Threads: 1}); err != nil {
			fmt.Println("failed:", err)
		}
		return
	}
	// No test may read real credentials or query the instance metadata service.
	if err := peer.Confine(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if shared.server != nil {
		shared.server.Kill()
	}
	os.RemoveAll(shared.dir)
}

const shortHeartbeatTimeout = 4 * time.Second

// runRole runs a client if role names a workload, and a worker if it is a number. From the task with that number on, the
// worker blocks after each task until it reads a line or EOF.
func runRole(role string, c Config) error {
	ctx := context.Background()
	c.Log = func(line string) { fmt.Println(line) }
	if blockFrom, err := strconv.Atoi(role); err == nil {
		var mu sync.Mutex
		input := bufio.NewScanner(os.Stdin)
		c.Log = func(line string) {
			mu.Lock()
			defer mu.Unlock()
			if fmt.Println(line); strings.HasPrefix(line, "finished") {
				if blockFrom--; blockFrom <= 0 {
					fmt.Println("blocked")
					input.Scan()
				}
			}
		}
		return Work(ctx, c)
	}
	dialConfig := c
	dialConfig.HeartbeatTimeout = time.Minute // A busy machine is slow to start a worker.
	client, err := Dial(ctx, dialConfig)
	if err != nil {
		return err
	}
	client.remote.HeartbeatTimeout = c.HeartbeatTimeout
	result, err := workloads[role](client.Attach(ctx), client)
	if err == nil {
		fmt.Println("result", codec.Sum(result))
	}
	return err
}

var shared struct {
	sync.Once
	dir    string
	server *peer.Server
	err    error
}

// newConfig returns a store of the test's own, and the server that the tests share.
func newConfig(t *testing.T) Config {
	t.Helper()
	peer.Temporal.Require(t)
	shared.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "temporal"); shared.err == nil { //nolint:usetesting // It outlasts the test.
			shared.server, shared.err = peer.StartTemporal(t.Context(), shared.dir, append(workloadNames, "empty", "upgrade", "outage")...)
		}
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return Config{Address: shared.server.Address, Store: t.TempDir()}
}

// must fails a test by a panic, which can be used around any call.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// logBuffer collects the logBuffer that a worker or a client logs.
type logBuffer struct {
	mu  sync.Mutex
	all []string
}

func (l *logBuffer) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, line)
}

func (l *logBuffer) filterByPrefix(prefix string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.all), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

// waitForLine returns the first line that starts with the prefix.
func (l *logBuffer) waitForLine(t *testing.T, prefix string) string {
	t.Helper()
	waitUntil(func() bool { return len(l.filterByPrefix(prefix))+len(l.filterByPrefix("failed")) > 0 })
	found := l.filterByPrefix(prefix)
	if len(found) == 0 || len(l.filterByPrefix("failed")) > 0 {
		t.Fatalf("no line starts with %q, or one with \"failed\":\n%s", prefix, strings.Join(l.filterByPrefix(""), "\n"))
	}
	return found[0]
}

// waitUntil polls condition until it holds, or for 3 minutes.
func waitUntil(condition func() bool) {
	for start := time.Now(); !condition() && time.Since(start) < 3*time.Minute; {
		time.Sleep(5 * time.Millisecond)
	}
}

// listTasks returns the names of the tasks that a worker has finished.
func (l *logBuffer) listTasks() (names []string) {
	for _, line := range l.filterByPrefix("finished") {
		names = append(names, strings.Fields(line)[2])
	}
	return names
}

// startWorker runs a worker in this process until the test ends.
func startWorker(t *testing.T, c Config) *logBuffer {
	t.Helper()
	logs, done := new(logBuffer), make(chan struct{})
	c.Log = logs.add
	go func() {
		defer close(done)
		if err := Work(t.Context(), c); err != nil {
			logs.add("failed: " + err.Error())
		}
	}()
	t.Cleanup(func() { <-done })
	logs.waitForLine(t, "worker")
	return logs
}

func dial(t *testing.T, c Config) *Client {
	t.Helper()
	client, err := Dial(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// untimedTerminationClient removes the deadline of TerminateWorkflow, which a loaded server can miss. The workflow's
// hanging job would then never stop, and would be retried on the workers of later tests.
type untimedTerminationClient struct{ client.Client }

func (c untimedTerminationClient) TerminateWorkflow(ctx context.Context, workflowID, runID, reason string, details ...any) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return c.Client.TerminateWorkflow(context.WithoutCancel(ctx), workflowID, runID, reason, details...)
}

// dialForCancellation is dial for a test that cancels a hanging job.
func dialForCancellation(t *testing.T, c Config) *Client {
	t.Helper()
	client := dial(t, c)
	client.remote.temporal = untimedTerminationClient{client.remote.temporal}
	return client
}

// process is this program in a role.
type process struct {
	logBuffer
	input io.WriteCloser
	kill  func()
}

func startProcess(t *testing.T, c Config, namespace, role string) *process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), c.Address, c.Store)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role, "TEMPORAL_NAMESPACE="+namespace), os.Stderr
	peer.DieWithParent(cmd)
	p, output := &process{input: must(cmd.StdinPipe())}, bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for output.Scan() {
			p.add(output.Text())
		}
	})
	p.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		reading.Wait()
		_ = cmd.Wait()
	})
	t.Cleanup(p.kill)
	return p
}

func generateBlobs(rows, classes int) (*data.Matrix, data.Target) {
	x, y, err := generate.Set{Shape: generate.Blobs, Rows: rows, Classes: classes, Extra: 2, Noise: 0.4}.Generate()
	return must(x, err), y
}

func encodeModel(m *mercer.Model[data.Vector], err error) ([]byte, error) {
	var content bytes.Buffer
	if err == nil {
		_, err = m.WriteTo(&content)
	}
	return content.Bytes(), err
}

// fitStream fits rows that don't fit in its memory.
func fitStream(ctx context.Context, method mercer.Method, k kernel.Numeric, x *data.Matrix, y data.Target) ([]byte, error) {
	stream, err := mercer.Settings{Memory: 4 << 20}.ReadStream(ctx, func(yield func(data.Batch, error) bool) { yield(data.Batch{X: x, Y: y}, nil) })
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return encodeModel(mercer.Settings{Centers: 24}.FitStream(ctx, method, k, stream))
}

// predict returns the results for some parts, from the cluster or else from this machine.
func predict(ctx context.Context, c *Client, p shard.Predictor, parts ...data.Samples[data.Vector]) (all []byte, err error) {
	add := func(r shard.Result, predictErr error) {
		all, err = append(all, must(codec.Encode(r))...), errors.Join(err, predictErr)
	}
	if c == nil {
		for _, x := range parts {
			add(p.Predict(ctx, x))
		}
		return all, err
	}
	columns := map[[2]bool]Columns{{true, false}: Scores, {false, true}: Probabilities}[[2]bool{p.Scores, p.Probability}]
	for r, err := range c.Predict(ctx, p.Model, columns, func(yield func(data.Samples[data.Vector], error) bool) {
		for _, x := range parts {
			if !yield(x, nil) {
				return
			}
		}
	}) {
		add(shard.Result(r), err)
	}
	return all, err
}

var workloadNames = []string{"trials", "pairs", "blocks", "shards"}

// workloads has an entry for each kind of job. The client is nil on one machine.
var workloads = map[string]func(context.Context, *Client) ([]byte, error){
	"trials": func(ctx context.Context, _ *Client) ([]byte, error) {
		x, y := generateBlobs(600, 3)
		return encodeModel(tune.Settings{Folds: 3, Grid: &tune.Grid{C: []float64{1, 10}, Gamma: []float64{0.1, 1, 3}}}.Fit(ctx, nil, kernel.RBF{}, x, y))
	},
	"pairs": func(ctx context.Context, _ *Client) ([]byte, error) {
		x, y := generateBlobs(1500, 6)
		return encodeModel(mercer.Settings{Probability: true}.Fit(ctx, mercer.SVC{C: 3}, kernel.RBF{}, x, y))
	},
	"blocks": func(ctx context.Context, _ *Client) ([]byte, error) {
		x, y := generateBlobs(8000, 2)
		return fitStream(ctx, mercer.Logistic{}, kernel.RBF{}, x, y)
	},
	"shards": func(ctx context.Context, c *Client) ([]byte, error) {
		x, y := generateBlobs(20, 3)
		m, err := mercer.Fit(context.Background(), nil, kernel.RBF{}, x, y)
		var wide []data.Samples[data.Vector] // Six parts fill a shard.
		for part := range 36 {
			values := make([]float64, 50*2000)
			for row := range 50 {
				values[row*2000], values[row*2000+1] = float64(part)/36, float64(row)/50
			}
			wide = append(wide, must(data.RowMajor(50, 2000, values)).AsPadded())
		}
		result, predictErr := predict(ctx, c, shard.Predictor{Model: m, Scores: true}, wide...)
		return result, cmp.Or(err, predictErr)
	},
}
