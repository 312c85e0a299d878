package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

func TestWorkerIsFoundAmongOtherVersions(t *testing.T) {
	c := newConfig(t)
	t.Setenv("TEMPORAL_NAMESPACE", "upgrade")
	old := must(connect(t.Context(), c, sdkLogger{}))
	defer old.close()
	old.version, old.HeartbeatTimeout = "v0.0.1", time.Minute
	for i := range 24 {
		w := &worker{connection: old, name: fmt.Sprint(i)}
		for _, queue := range []string{discoveryQueue, w.taskQueue()} {
			poller := w.newPoller(t.Context(), queue, nil)
			check(t, poller.Start())
			defer poller.Stop()
		}
	}
	current := must(connect(t.Context(), c, sdkLogger{}))
	defer current.close()
	check(t, old.waitForWorker(t.Context()))
	waitUntil(func() bool { return len(current.listOtherVersions(t.Context())) > 0 })
	c.HeartbeatTimeout = 500 * time.Millisecond
	if _, err := Dial(t.Context(), c); err == nil || !strings.Contains(err.Error(), `have ["v0.0.1"]`) {
		t.Errorf("workers of another version gave %v", err)
	}
	c.HeartbeatTimeout = 0
	startWorker(t, c)
	dial(t, c)
}

func TestHeartbeatsAreThrottled(t *testing.T) {
	c, heartbeats := newConfig(t), new(logBuffer)
	c.HeartbeatTimeout = shortHeartbeatTimeout
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	var count atomic.Int64
	proxy := newProxy(t, c.Address, transport, func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/RecordActivityTaskHeartbeat") {
			heartbeats.add(fmt.Sprint(count.Add(1)))
		}
		return true
	})
	proxy.Config.Protocols = transport.Protocols
	proxy.Start()
	startWorker(t, Config{Address: proxy.Listener.Addr().String(), Store: c.Store})
	client, start := dialForCancellation(t, c), time.Now()
	stop := startHangingProbe(t, client, c.Store)
	defer stop()
	heartbeats.waitForLine(t, "1")
	if count, maxCount := count.Load(), int64(time.Since(start)/(c.HeartbeatTimeout*8/10)); count > maxCount {
		t.Errorf("got %d heartbeats, expected at most the %d of the SDK's throttle", count, maxCount)
	}
}

func TestCancellationDoesNotWaitForAHeartbeat(t *testing.T) {
	c := newConfig(t)
	c.HeartbeatTimeout = time.Hour
	startWorker(t, c)
	startHangingProbe(t, dialForCancellation(t, c), c.Store)()
	probeLog.waitForLine(t, "stopped "+c.Store)
}

// startHangingProbe returns once a worker runs the probe. Calling stop checks that it runs until it is cancelled.
func startHangingProbe(t *testing.T, client *Client, name string) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- sendProbes(ctx, client, probe{Hang: name}) }()
	probeLog.waitForLine(t, name)
	return func() {
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("the hanging job ended with %v", err)
		}
	}
}

func TestSearchTimeoutExpiresDuringAnOutage(t *testing.T) {
	x, y := generateBlobs(200, 3)
	expected := must(mercer.Fit(t.Context(), nil, kernel.RBF{}, x, y)).Definition().Vectors.Len()
	for _, killed := range []string{"worker", "server"} {
		t.Run(killed, func(t *testing.T) {
			c := newConfig(t)
			t.Setenv("TEMPORAL_NAMESPACE", "outage")
			worker := startProcess(t, c, "outage", "1000")
			worker.waitForLine(t, "worker")
			client := dial(t, c)
			client.remote.HeartbeatTimeout = time.Second
			if killed == "worker" {
				worker.kill()
			} else {
				shared.server.Kill()
				defer func() { check(t, shared.server.Start(t.Context())) }()
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			model, err := tune.Settings{Timeout: 500 * time.Millisecond}.Fit(client.Attach(ctx), nil, kernel.RBF{}, x, y)
			check(t, err)
			if d := model.Definition(); !d.Search.TimedOut || d.Vectors.Len() != expected {
				t.Errorf("got TimedOut=%v and %d support vectors, expected true and %d", d.Search.TimedOut, d.Vectors.Len(), expected)
			}
		})
	}
}
