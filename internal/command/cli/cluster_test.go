package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowCluster is a Cluster whose worker returns shutdownDuration after its context is cancelled.
type slowCluster struct {
	Cluster
	shutdownDuration time.Duration
}

func (c slowCluster) Work(ctx context.Context, _ ClusterConfig) error {
	<-ctx.Done()
	time.Sleep(c.shutdownDuration)
	return nil
}

func TestWorkerStatusIgnoresShutdownDuration(t *testing.T) {
	for _, shutdownDuration := range []time.Duration{0, 2 * cleanupTimeout} {
		for flags, expected := range map[string]int{"": 0, "--timeout 1s": statusFailed} {
			synctest.Test(t, func(t *testing.T) {
				ctx, interrupt := context.WithCancel(t.Context())
				time.AfterFunc(time.Minute, interrupt)
				a := &app{stdout: io.Discard, stderr: io.Discard, cluster: slowCluster{shutdownDuration: shutdownDuration},
					args: strings.Fields("worker --cluster unused --store unused " + flags)}
				if status := a.execute(ctx); status != expected {
					t.Errorf("flags = %q, shutdownDuration = %v: status = %d, expected %d", flags, shutdownDuration, status, expected)
				}
				time.Sleep(shutdownDuration) // Work must return before the bubble ends.
			})
		}
	}
}
