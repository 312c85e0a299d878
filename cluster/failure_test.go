package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// scenario is one workload, with a worker that has completed part of it.
type scenario struct {
	kind           string
	client, worker *process
	workers        []*process
}

// TestProcessFailures kills each kind of process during each of the four workloads, which have separate namespaces.
func TestProcessFailures(t *testing.T) {
	for _, failure := range []string{"worker", "client", "server"} {
		t.Run(failure, func(t *testing.T) {
			c := newConfig(t)
			scenarios := make([]scenario, len(workloadNames))
			forEach := func(step func(*scenario)) {
				for i := range scenarios {
					step(&scenarios[i])
				}
			}
			for i, kind := range workloadNames {
				blockFrom := map[bool]string{false: "3", true: "12"}[kind == "blocks"] // The second pass is the first whose tasks have an affinity.
				scenarios[i] = scenario{kind: kind, worker: startProcess(t, c, kind, blockFrom)}
			}
			forEach(func(s *scenario) {
				s.worker.waitForLine(t, "worker")
				s.client = startProcess(t, c, s.kind, s.kind)
			})
			forEach(func(s *scenario) { s.worker.waitForLine(t, "blocked") })
			switch failure {
			case "worker":
				forEach(func(s *scenario) {
					fmt.Fprintln(s.worker.input)
					time.Sleep(10 * time.Millisecond)
					s.worker.kill()
					s.workers = append(s.workers, startProcess(t, c, s.kind, "1000"))
				})
			case "client":
				forEach(func(s *scenario) {
					s.client.kill()
					s.client = startProcess(t, c, s.kind, s.kind)
				})
				forEach(func(s *scenario) { s.client.waitForLine(t, "joining") })
			case "server":
				restartServer(t, c)
			}
			finished := map[string][]string{}
			forEach(func(s *scenario) {
				finished[s.kind] = s.worker.listTasks()
				s.worker.input.Close()
			})
			forEach(func(s *scenario) {
				if got, expected := s.client.waitForLine(t, "result"), codec.Sum(must(workloads[s.kind](t.Context(), nil))); got != "result "+expected.String() {
					t.Errorf("%s: the result differs from one machine's", s.kind)
				}
				var later []string
				for _, w := range append([]*process{s.worker}, s.workers...) {
					w.kill()
					later = append(later, w.listTasks()...)
				}
				later = later[len(finished[s.kind]):]
				if len(later) == 0 || slices.ContainsFunc(later, func(task string) bool { return slices.Contains(finished[s.kind], task) }) {
					t.Errorf("%s: tasks %v came before the failure, and %v after it", s.kind, finished[s.kind], later)
				}
			})
		})
	}
}

// restartServer also checks that a running job survives the restart.
func restartServer(t *testing.T, c Config) {
	t.Helper()
	c.HeartbeatTimeout, c.Threads = time.Hour, 1 // The restart must not outlast it.
	startWorker(t, c)
	name := c.Store
	t.Cleanup(startHangingProbe(t, dialForCancellation(t, c), name))
	shared.server.Kill()
	time.Sleep(2 * time.Second) // The worker polls the workflow during the outage.
	if err := shared.server.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(probeLog.filterByPrefix("stopped "+name)) > 0 {
		t.Error("a job was stopped by the outage")
	}
}

// probe is a job that fails, panics, hangs or reads data as its fields specify, and returns Number.
type probe struct {
	Number            int
	Fetch             codec.Hash `json:",omitzero"`
	Fail, Panic, Hang string     `json:",omitzero"`
}

// probeLog records the events of the probes in this process.
var probeLog = new(logBuffer)

func (p probe) Run(ctx context.Context, _ exec.Env, workerEnv exec.WorkerEnv) (_ int, err error) {
	switch {
	case p.Fail != "":
		probeLog.add(p.Fail)
		err = errors.New(p.Fail)
	case p.Panic != "":
		probeLog.add(p.Panic)
		panic(p.Panic)
	case p.Hang != "":
		probeLog.add(p.Hang)
		workerEnv.Progress(0.5)
		<-ctx.Done()
		probeLog.add("stopped " + p.Hang)
		err = ctx.Err()
	case p.Fetch != codec.Hash{}:
		_, err = workerEnv.Source(ctx, p.Fetch)
	}
	return p.Number, err
}

const probes exec.Kind[exec.WorkerEnv, int, probe] = "probes"

func init() {
	probes.Register(func(_ context.Context, workerEnv exec.WorkerEnv, _ string, _ []probe) (exec.WorkerEnv, error) {
		return workerEnv, nil
	})
}

func newProbeBatch(jobs ...probe) exec.Batch[exec.WorkerEnv, int, probe] {
	return exec.Batch[exec.WorkerEnv, int, probe]{Jobs: jobs, Remote: &exec.RemoteSpec[exec.WorkerEnv, int, probe]{Kind: probes,
		Share: func(context.Context, codec.Sink, *exec.RunOptions) (any, error) { return "", nil }}}
}

func sendBatch(ctx context.Context, remote exec.Remote, batch exec.Batch[exec.WorkerEnv, int, probe]) error {
	_, err := batch.Run(ctx, exec.Env{Executor: exec.Distributed{Remote: remote}})
	return err
}

func sendProbes(ctx context.Context, c *Client, jobs ...probe) error {
	return sendBatch(ctx, c.remote, newProbeBatch(jobs...))
}

func TestFailingJobIsNotRetried(t *testing.T) {
	c := newConfig(t)
	c.Memory = 100 << 20
	startWorker(t, c)
	client := dial(t, c)
	if err := sendProbes(t.Context(), client, probe{Fail: c.Store}); err == nil || err.Error() != c.Store {
		t.Errorf("a failure gave %v", err)
	}
	if err := sendProbes(t.Context(), client, probe{Panic: c.Store}); err == nil || !strings.HasSuffix(err.Error(), c.Store) {
		t.Errorf("a panic gave %v", err)
	}
	if runs := len(probeLog.filterByPrefix(c.Store)); runs != 2 {
		t.Errorf("two jobs ran %d times", runs)
	}
	large := newProbeBatch(probe{})
	large.RequiredBytes = 200 << 20
	if err := sendBatch(t.Context(), client.remote, large); err == nil || !strings.Contains(err.Error(), "memory limit of worker") {
		t.Errorf("a job that is too large gave %v", err)
	}
}

// expiredContext is a context whose deadline passes when it is cancelled.
type expiredContext struct{ context.Context }

func (d expiredContext) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestDeadlineReturnsPartialResults(t *testing.T) {
	c := newConfig(t)
	c.HeartbeatTimeout, c.Threads = shortHeartbeatTimeout, 1
	startWorker(t, c)
	startWorker(t, c)
	client := dialForCancellation(t, c)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := 0.0
	batch := newProbeBatch(probe{Hang: c.Store}, probe{Number: 7})
	batch.Remote.RunOptions = exec.RunOptions{Partial: true, Progress: func(fraction float64) {
		if done += fraction; done > 0.7 { // One has finished, and the other's heartbeat says half.
			cancel()
		}
	}}
	results := map[int]int{}
	batch.OnResult = func(i, number int) { results[i] = number }
	err := sendBatch(expiredContext{ctx}, client.remote, batch)
	if err == nil || len(results) != 1 || results[1] != 7 {
		t.Errorf("got %v and %v", results, err)
	}
	probeLog.waitForLine(t, "stopped "+c.Store)
}

// recordingRemote records the workflow ID of the last batch.
type recordingRemote struct {
	*remote
	id string
}

func (l *recordingRemote) Run(ctx context.Context, o exec.BatchRequest, t exec.RunOptions, visit func(int, []byte) error) error {
	l.id = (&batchRun{batchID: codec.Sum(must(codec.Encode(manifest{l.version, o})))}).workflowID()
	return l.remote.Run(ctx, o, t, visit)
}

func TestTenThousandJobsStayInsideTemporalsLimits(t *testing.T) {
	c := newConfig(t)
	startWorker(t, c)
	r, batch := &recordingRemote{remote: dial(t, c).remote}, newProbeBatch(make([]probe, 10_000)...)
	batch.Remote.KernelValues = math.Inf(1)
	for i := range batch.Jobs {
		batch.Jobs[i].Number = i
	}
	next := 0
	batch.OnResult = func(i, number int) {
		if i == next && number == next {
			next++
		}
	}
	if err := sendBatch(t.Context(), r, batch); err != nil || next != len(batch.Jobs) {
		t.Fatalf("%d results were right: %v", next, err)
	}
	var events, bytes, largest, pending, maxPending int
	for history := r.temporal.GetWorkflowHistory(t.Context(), r.id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event := must(history.Next())
		pending += map[enums.EventType]int{enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED: 1, enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED: -1}[event.GetEventType()]
		events, bytes, largest, maxPending = events+1, bytes+proto.Size(event), max(largest, proto.Size(event)), max(maxPending, pending)
	}
	t.Logf("%d events of %d bytes in all and %d at most; %d pending activities", events, bytes, largest, maxPending)
	// These are the sizes at which the server starts to warn. It refuses at four or five times as much.
	if events > 10_240 || bytes > 10<<20 || largest > 256<<10 || maxPending != exec.MaxTasks || maxPending > 2000/4 {
		t.Error("that is too near Temporal's limits")
	}
}
