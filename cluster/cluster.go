// Package cluster distributes fits, searches and predictions over many machines.
//
// Temporal schedules the work, and a directory or an S3 bucket holds the data and the results. Each machine calls [Work].
// A program calls [Dial], and then fits and searches as usual, under the context from [Client.Attach]. On processors
// with the same instruction set, the results are bitwise identical to those of one machine.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// Config holds a cluster's addresses and limits. The namespace, TLS and an API key come from Temporal's own
// configuration: its TEMPORAL_* environment variables, and its temporal.toml.
type Config struct {
	// Address is the Temporal server's HOST:PORT. By default it comes from Temporal's configuration too.
	Address string
	// Store is a directory that all the machines share, or a URL: file:///PATH, or s3://BUCKET/PATH with the parameters
	// of [gocloud.dev/blob/s3blob]. Whoever can write to it can change the results.
	Store string
	// HeartbeatTimeout is how long a worker may send no heartbeat before its tasks are rescheduled, and how long [Dial]
	// waits for a worker. The default is 20 seconds.
	HeartbeatTimeout time.Duration
	// Threads and Memory limit a worker's jobs, as those of [mercer.Settings] limit a fit.
	Threads int
	Memory  int64
	// Log, if set, gets a line about each wait, error and finished task. It may be called concurrently.
	Log func(line string)

	// visibilityTimeout, if set, replaces defaultVisibilityTimeout.
	visibilityTimeout time.Duration
}

func (c Config) validate() error {
	switch {
	case c.HeartbeatTimeout < 0:
		return fmt.Errorf("cluster: Config.HeartbeatTimeout must be >= 0, got %v", c.HeartbeatTimeout)
	case c.Threads < 0:
		return fmt.Errorf("cluster: Config.Threads must be >= 0, got %d", c.Threads)
	case c.Memory < 0:
		return fmt.Errorf("cluster: Config.Memory must be >= 0, got %d", c.Memory)
	}
	return nil
}

func (c Config) logf(format string, args ...any) {
	if c.Log != nil {
		c.Log(fmt.Sprintf(format, args...))
	}
}

// sdkLogger forwards the errors that Temporal's SDK logs to Config.Log.
type sdkLogger struct{ Config }

func (sdkLogger) Debug(string, ...any)                 {}
func (sdkLogger) Info(string, ...any)                  {}
func (l sdkLogger) Error(message string, pairs ...any) { l.Warn(message, pairs...) }

func (l sdkLogger) Warn(message string, pairs ...any) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == "Error" {
			l.logf("%s: %v", strings.TrimSuffix(message, "."), pair[len(pair)-1])
		}
	}
}

// discoveryQueue has no tasks. Workers of every version poll it, so that a client can name their versions in an error.
const discoveryQueue = "mercer"

// connection holds a client's or a worker's handles to the Temporal server and the store.
type connection struct {
	Config
	temporal  client.Client
	namespace string
	store     *store
	version   string
}

// taskQueue returns the queue that only workers of this version poll.
func (c *connection) taskQueue() string { return discoveryQueue + "-" + c.version }

func connect(ctx context.Context, config Config, logger sdkLogger) (*connection, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("in Temporal's configuration: %w", err)
	}
	c := &connection{Config: config, namespace: cmp.Or(options.Namespace, client.DefaultNamespace)}
	c.HeartbeatTimeout, c.Address = cmp.Or(c.HeartbeatTimeout, 20*time.Second), cmp.Or(c.Address, options.HostPort, client.DefaultHostPort)
	options.HostPort, options.Logger = c.Address, logger
	if c.version, err = codec.Version(); err != nil {
		return nil, err
	}
	if c.store, err = openStore(ctx, c.Store, true); err != nil {
		return nil, err
	}
	c.store.outageTimeout, c.store.visibilityTimeout, c.store.logf = defaultOutageTimeout, cmp.Or(c.visibilityTimeout, defaultVisibilityTimeout), c.logf
	if c.temporal, err = client.DialContext(ctx, options); err != nil {
		c.store.bucket.Close()
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("can't use a Temporal server at %s ('temporal server start-dev' starts one): %w", c.Address, err))
	}
	return c, nil
}

func (c *connection) close() error {
	c.temporal.Close()
	return c.store.bucket.Close()
}

// Client sends work to a cluster. It is safe for concurrent use.
type Client struct{ remote *remote }

// remote is the exec.Remote of a Client.
type remote struct {
	*connection
	affinities sync.Map // maps an affinityKey to the worker queue of each task in the last batch with that key
}

// Dial connects to a cluster. It fails unless a worker of this version of Mercer appears within Config.HeartbeatTimeout.
func Dial(ctx context.Context, c Config) (*Client, error) {
	conn, err := connect(ctx, c, sdkLogger{})
	if err != nil {
		return nil, err
	}
	if err := conn.waitForWorker(ctx); err != nil {
		return nil, errors.Join(err, conn.close())
	}
	return &Client{&remote{connection: conn}}, nil
}

// Close closes the connection.
func (c *Client) Close() error { return c.remote.close() }

// Attach returns a context under which fits and searches run on the cluster: a search's trials, a support vector
// machine's pairs of classes, and the passes of a fit on centers. Their kernel must be built in.
//
// Cancelling the context stops the workers. If the program dies they continue, and the same call, made again, joins them.
// Work whose results are in the store is not repeated.
func (c *Client) Attach(ctx context.Context) context.Context {
	return exec.Attach(ctx, exec.Distributed{Remote: c.remote})
}

// waitForWorker waits until a worker of this version has polled the server.
//
// DescribeTaskQueue lists only the root partition, to which each other partition forwards one poll at a time. So it lists
// some poller of any queue that has one, but not all of them. This version's workflow queue is the one to query: all
// its pollers are compatible, and they keep polling while their activity slots are full.
func (c *connection) waitForWorker(ctx context.Context) error {
	const pollInterval = 100 * time.Millisecond
	for start, pollCount := time.Now(), 0; ; pollCount++ {
		queue, err := c.temporal.DescribeTaskQueue(ctx, c.taskQueue(), enums.TASK_QUEUE_TYPE_WORKFLOW)
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), fmt.Errorf("can't use the namespace %q at %s: %w", c.namespace, c.Address, err))
		case len(queue.GetPollers()) > 0:
			return nil
		case time.Since(start) > c.HeartbeatTimeout:
			if versions := c.listOtherVersions(ctx); len(versions) > 0 {
				return fmt.Errorf("this is Mercer %s, but the workers at %s have %q: install one version everywhere", c.version, c.Address, versions)
			}
			return fmt.Errorf("there are no workers in the namespace %q at %s: start some with 'mercer worker'", c.namespace, c.Address)
		case pollCount == int(time.Second/pollInterval):
			c.logf("waiting %v for a worker of Mercer %s", c.HeartbeatTimeout, c.version)
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// listOtherVersions returns the versions, other than this one, of the pollers that the server lists for discoveryQueue.
func (c *connection) listOtherVersions(ctx context.Context) (versions []string) {
	queue, _ := c.temporal.DescribeTaskQueue(ctx, discoveryQueue, enums.TASK_QUEUE_TYPE_ACTIVITY) // It only details an error.
	for _, poller := range queue.GetPollers() {
		if _, version, _ := strings.CutLast(poller.GetIdentity(), " "); version != c.version {
			versions = append(versions, version)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// sleep waits for d or for the end of ctx, and returns the cause of the latter.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

func hasType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
