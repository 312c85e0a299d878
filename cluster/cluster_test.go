package cluster

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
	"github.com/mercer-ml/mercer/internal/peer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

func expectSame(t *testing.T, c *Client, work func(context.Context, *Client) ([]byte, error)) {
	t.Helper()
	expected := must(work(t.Context(), nil))
	if got, err := work(c.Attach(t.Context()), c); err != nil || !bytes.Equal(got, expected) {
		t.Errorf("the cluster's result differs from one machine's (error: %v)", err)
	}
}

// startBucket returns an S3 server's address, once its bucket "mercer" takes objects.
func startBucket(t *testing.T) string {
	t.Helper()
	peer.SeaweedFS.Require(t)
	server := must(peer.StartS3(t.Context(), t.TempDir()))
	t.Cleanup(server.Kill)
	s := new(store)
	var client *s3.Client
	if err := s.openBucket(t.Context(), formatBucketURL(server.Address), true); err != nil || !s.bucket.As(&client) {
		t.Fatal(err)
	}
	defer s.bucket.Close()
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("mercer")}) // The write tells whether it worked.
		if err := s.writeObject(t.Context(), "mercer/notes", []byte("someone else's")); err == nil {
			return server.Address
		} else if time.Since(start) > time.Minute {
			t.Fatal(err)
		}
	}
}

func formatBucketURL(address string) string {
	return "s3://mercer?use_path_style=true&endpoint=http://" + address
}

// newProxy returns an unstarted proxy that forwards the requests that allow accepts.
func newProxy(t *testing.T, address string, transport http.RoundTripper, allow func(*http.Request) bool) *httptest.Server {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.Transport, forward.ErrorHandler = transport, func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if allow(r) {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestEveryKindOnS3(t *testing.T) {
	c, address := newConfig(t), startBucket(t)
	var mu sync.Mutex
	var workers [2]*logBuffer
	fetches := map[string][2]int{}
	for i := range workers {
		counter := newProxy(t, address, nil, func(r *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if _, key, isData := strings.Cut(r.URL.Path, "/data/"); isData && r.Method == http.MethodGet {
				counts := fetches[key]
				counts[i]++
				fetches[key] = counts
			}
			return true
		})
		counter.Start()
		c.Store, c.Threads = formatBucketURL(counter.Listener.Addr().String()), 1
		workers[i] = startWorker(t, c)
	}
	c.Store = formatBucketURL(address)
	client := dial(t, c)
	for _, kind := range workloadNames {
		t.Run(kind, func(t *testing.T) {
			expectSame(t, client, workloads[kind])
			if tasks := len(workers[0].filterByPrefix("finished "+kind)) + len(workers[1].filterByPrefix("finished "+kind)); tasks < 5 {
				t.Errorf("the workers had %d tasks", tasks)
			}
		})
	}
	mu.Lock()
	defer mu.Unlock()
	for key, counts := range fetches {
		if max(counts[0], counts[1]) > 1 {
			t.Errorf("the workers fetched %s %v times", key, counts)
		}
	}
	// Each block stays with the worker that has it.
	ownerOf := map[string]*logBuffer{}
	for _, w := range workers {
		for _, line := range w.filterByPrefix("finished blocks") {
			_, task, _ := strings.Cut(strings.Fields(line)[2], "/")
			if ownerOf[task] != nil && ownerOf[task] != w {
				t.Errorf("task %s of a pass went to both workers", task)
			}
			ownerOf[task] = w
		}
	}

	if young := must(Clean(t.Context(), c.Store, time.Hour)); young.Removed > 0 || young.Kept < len(fetches) {
		t.Errorf("of %d objects or more, all new: %+v", len(fetches), young)
	}
	all, again := must(Clean(t.Context(), c.Store, 0)), must(Clean(t.Context(), c.Store, 0))
	if all.Removed < len(fetches) || again != (Cleaned{}) || !must(client.remote.store.bucket.Exists(t.Context(), "mercer/notes")) {
		t.Errorf("cleaned %+v, and then %+v, or removed a file of someone else's", all, again)
	}
	c.Store = strings.Replace(c.Store, "mercer", "absent", 1)
	if _, err := Dial(t.Context(), c); err == nil || !strings.Contains(err.Error(), "store s3://absent") {
		t.Errorf("a missing bucket gave %v", err)
	}
}

func TestEveryMethodAndInput(t *testing.T) {
	c := newConfig(t)
	startWorker(t, c)
	client := dial(t, c)
	x, y := generateBlobs(240, 3)
	many, sides := generateBlobs(5000, 2)
	weights, sparse, labels := make([]float64, x.Len()), make(data.Slice[data.Vector], x.Len()), make([]string, x.Len())
	csv := "a,b,color,class\n"
	for i := range weights {
		v := x.At(i).Value
		weights[i], sparse[i], labels[i] = float64(i%4), data.Vector{Index: []int{0, 5 + i%7}, Value: v[:2]}, fmt.Sprint("\xffclass ", y.Values[i])
		csv += fmt.Sprintf("%v,%v,c%d,%v\n", v[0], v[1], i%40, y.Values[i])
	}
	sparse[1] = data.Vector{Index: []int{}}
	dataset := must(must(table.Read(t.Context(), strings.NewReader(csv), "t.csv", table.Options{})).Assign(table.Roles{Target: "class"}))
	type work = func(context.Context, *Client) ([]byte, error)
	fit := func(s mercer.Settings, m mercer.Method, expression string, x data.Samples[data.Vector], y data.Target) work {
		return func(ctx context.Context, _ *Client) ([]byte, error) {
			return encodeModel(s.Fit(ctx, m, must(kernel.Parse(expression)), x, y))
		}
	}
	calibrated := must(mercer.Settings{Probability: true}.Fit(t.Context(), nil, kernel.RBF{}, x, y))
	cases := map[string]work{
		"weights": fit(mercer.Settings{Weights: weights}, &mercer.SVC{ClassWeights: mercer.ClassWeights{ByLabel: map[string]float64{"1": 2, "2": 3}}}, "rbf[1-2] + linear", x, y),
		"sparse":  fit(mercer.Settings{Memory: 1 << 30}, mercer.NuSVC{}, "laplace", sparse, y),
		"lifted":  fit(mercer.Settings{Space: mercer.SpaceLifted}, mercer.SVR{Epsilon: new(0.0)}, "linear", x, y),
		"nu-svr":  fit(mercer.Settings{Probability: true}, mercer.NuSVR{}, "rbf", x, y),
		"novelty": fit(mercer.Settings{Probability: true}, mercer.OneClass{}, "rbf", x, data.Target{}),
		"centers": fit(mercer.Settings{Centers: 16}, mercer.SVC{}, "rbf", many, sides),
		"softmax": fit(mercer.Settings{Centers: 16}, mercer.Logistic{}, "rbf", x, y),
		"stream": func(ctx context.Context, _ *Client) ([]byte, error) {
			return fitStream(ctx, mercer.Ridge{}, kernel.Linear{}, many, sides)
		},
		"table": func(ctx context.Context, _ *Client) ([]byte, error) {
			return encodeModel(tune.Settings{Folds: 2, Metric: metric.LogLoss}.FitTable(ctx, mercer.Logistic{C: 1}, kernel.RBF{}, dataset))
		},
		"labels": func(ctx context.Context, _ *Client) ([]byte, error) {
			v, err := tune.Settings{Folds: 2}.CrossValidate(ctx, nil, kernel.RBF{}, x, data.Labels(labels...))
			return fmt.Append(nil, v), err
		},
		"probabilities": func(ctx context.Context, c *Client) ([]byte, error) {
			return predict(ctx, c, shard.Predictor{Model: calibrated, Probability: true}, x, x, x)
		},
		"no rows": func(ctx context.Context, c *Client) ([]byte, error) {
			return predict(ctx, c, shard.Predictor{Model: calibrated})
		},
	}
	for name, work := range cases {
		t.Run(name, func(t *testing.T) { expectSame(t, client, work) })
	}

	last := 0.0
	progress := mercer.Settings{Seed: 1, Progress: func(p mercer.Progress) { last = p.Fraction }}
	if must(progress.Fit(client.Attach(t.Context()), nil, kernel.RBF{}, x, y)); last < 0.999 {
		t.Errorf("the progress ended at %v", last)
	}
	own := kernel.Func[data.Vector](kernel.Linear{}.Eval)
	if _, err := mercer.Fit(client.Attach(t.Context()), nil, own, x, y); err == nil || !strings.Contains(err.Error(), "kernel of your own") {
		t.Errorf("a kernel that can't be sent gave %v", err)
	}
	square := must(mercer.Fit(t.Context(), nil, kernel.Polynomial{Degree: 4}, x, y))
	_, err := predict(t.Context(), client, shard.Predictor{Model: square}, data.Slice[data.Vector]{x.At(0), data.Point(1e300, 1, 0, 0)})
	if rowErr, ok := errors.AsType[*mercer.RowError](err); !ok || rowErr.Row != 1 || !strings.Contains(err.Error(), "overflow") {
		t.Errorf("a row that overflows gave %v", err)
	}
}

func TestCorruptObjectsAreRewritten(t *testing.T) {
	c := newConfig(t)
	c.visibilityTimeout = time.Millisecond
	w, client := startWorker(t, c), dial(t, c)
	expectSame(t, client, workloads["pairs"])
	tasks := len(w.listTasks())
	corrupt := func(path string) {
		content := must(os.ReadFile(path))
		content[len(content)/2]++
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	results := must(filepath.Glob(filepath.Join(c.Store, "mercer/results/*/*")))
	corrupt(results[0])
	if err := errors.Join(os.Truncate(results[1], 3), os.Rename(results[2], results[3])); err != nil {
		t.Fatal(err)
	}
	if expectSame(t, client, workloads["pairs"]); len(w.listTasks()) != tasks+4 {
		t.Errorf("%d tasks were done again for 4 bad results", len(w.listTasks())-tasks)
	}

	h := must(client.remote.Put(t.Context(), []byte("some rows")))
	corrupt(filepath.Join(c.Store, dataKey(h)))
	send := func() error { return sendProbes(t.Context(), client, probe{Fetch: h}) }
	if err := send(); err == nil || !strings.Contains(err.Error(), "can't read its input data: run again") {
		t.Errorf("corrupt data gave %v", err)
	}
	if must(client.remote.Put(t.Context(), []byte("some rows"))); send() != nil {
		t.Error("storing the data again did not help")
	}
	if must(Clean(t.Context(), "file://"+filepath.ToSlash(c.Store), 0)); len(must(filepath.Glob(filepath.Join(c.Store, "mercer/*/*")))) > 0 {
		t.Error("cleaning left files")
	}
}

func TestCleanKeepsReusedData(t *testing.T) {
	s := must(openStore(t.Context(), t.TempDir(), false))
	defer s.bucket.Close()
	for _, content := range []string{"used", "unused"} {
		h := must(s.putData(t.Context(), []byte(content)))
		if err := os.Chtimes(filepath.Join(s.directory, dataKey(h)), time.Time{}, time.Now().Add(-48*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	must(s.putData(t.Context(), []byte("used")))
	if c := must(Clean(t.Context(), s.directory, 24*time.Hour)); c != (Cleaned{1, 1, 6, 4}) {
		t.Errorf("cleaned %+v", c)
	}
}

func TestJobErrorMatchesLocalError(t *testing.T) {
	c := newConfig(t)
	startWorker(t, c)
	x := data.Slice[data.Vector]{data.Point(1), data.Point(2), data.Point(1), data.Point(2)}
	y := data.Target{Values: []float64{0, 0, 1, 1}, Names: []string{"cat", "dog"}}
	_, expected := mercer.Fit(t.Context(), mercer.NuSVC{}, kernel.RBF{}, x, y)
	_, got := mercer.Fit(dial(t, c).Attach(t.Context()), mercer.NuSVC{}, kernel.RBF{}, x, y)
	if expected == nil || got == nil || !strings.Contains(expected.Error(), "class cat against dog") || !strings.Contains(got.Error(), expected.Error()) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestDialErrors(t *testing.T) {
	c := newConfig(t)
	c.HeartbeatTimeout = 200 * time.Millisecond
	expectDialError := func(c Config, cause string) {
		t.Helper()
		if _, err := Dial(t.Context(), c); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected an error with %q", err, cause)
		}
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	expectDialError(Config{Address: gone.Listener.Addr().String(), Store: c.Store}, "can't use a Temporal server at 127.0.0.1")
	expectDialError(Config{Address: c.Address}, "name a directory")
	expectDialError(Config{Address: c.Address, Store: "gs://bucket"}, "s3://BUCKET")
	t.Setenv("TEMPORAL_NAMESPACE", "absent")
	expectDialError(c, `the namespace "absent"`)
	if err := Work(t.Context(), c); err == nil || !strings.Contains(err.Error(), `the namespace "absent"`) {
		t.Errorf("a worker got %v", err)
	}
	t.Setenv("TEMPORAL_NAMESPACE", "empty")
	expectDialError(c, "there are no workers")
}

func TestTLSAndAPIKey(t *testing.T) {
	c := newConfig(t)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	gate := newProxy(t, c.Address, transport, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer right" })
	gate.EnableHTTP2 = true
	gate.StartTLS()
	c.Address = ""
	t.Setenv("TEMPORAL_ADDRESS", gate.Listener.Addr().String())
	t.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_DATA", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gate.Certificate().Raw})))
	t.Setenv("TEMPORAL_API_KEY", "wrong")
	if _, err := Dial(t.Context(), c); err == nil || !strings.Contains(err.Error(), "Unauthorized") {
		t.Errorf("a wrong key gave %v", err)
	}
	t.Setenv("TEMPORAL_API_KEY", "right")
	startWorker(t, c)
	expectSame(t, dial(t, c), workloads["pairs"])
}

func TestOnlyMercerClusterLinksTheSDKs(t *testing.T) {
	imports := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", "..", "../tune", "../cmd/mercer").Output()))
	for _, heavy := range []string{"temporal", "gocloud", "grpc", "aws"} {
		if strings.Contains(imports, heavy) || !strings.Contains(imports, "internal/exec") {
			t.Errorf("the library or mercer imports %s:\n%s", heavy, imports)
		}
	}
}
