package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
)

// Cluster is the API of package cluster that the commands use. Only mercer-cluster implements it, so that mercer links
// neither Temporal's nor AWS's SDK.
type Cluster interface {
	Dial(ctx context.Context, c ClusterConfig) (ClusterClient, error)
	Work(ctx context.Context, c ClusterConfig) error
	Clean(ctx context.Context, store string, age time.Duration) (CleanCounts, error)
}

// ClusterClient corresponds to cluster.Client.
type ClusterClient interface {
	Attach(ctx context.Context) context.Context
	Predict(ctx context.Context, p shard.Predictor, parts iter.Seq2[data.Samples[data.Vector], error]) iter.Seq2[shard.Result, error]
	Close() error
}

// ClusterConfig holds the fields of cluster.Config that the commands set.
type ClusterConfig struct {
	Address, Store string
	Threads        int
	Memory         int64
	Log            func(line string)
}

// CleanCounts corresponds to cluster.Cleaned.
type CleanCounts struct {
	Removed, Kept           int
	RemovedBytes, KeptBytes int64
}

// clusterFlags hold the addresses of a cluster's Temporal server and store.
type clusterFlags struct{ address, store string }

const storeUsage = "the directory that all machines share, or a `URL` such as s3://BUCKET"

func (c *clusterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.address, "cluster", "", "the `HOST:PORT` of the Temporal server that hands work to the workers")
	cmd.Flags().StringVar(&c.store, "store", "", storeUsage)
}

// usesCluster reports whether cmd, with its parsed flags, uses a cluster. It returns an error if a flag is missing.
func usesCluster(cmd *cobra.Command) (bool, error) {
	// A flag that cmd does not declare is empty.
	address, _ := cmd.Flags().GetString("cluster")
	store, _ := cmd.Flags().GetString("store")
	switch {
	case cmd.Name() == "clean", address != "" && store != "":
		return true, nil
	case cmd.Name() == "worker", address != "", store != "":
		return false, errors.New("a cluster needs both --cluster and --store")
	}
	return false, nil
}

// newLogger returns a function that prints a line after the result of prefix. It is safe for concurrent use.
func (a *app) newLogger(prefix func() string) func(string) {
	var mu sync.Mutex
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		a.notef("%s %s", prefix(), escapeControlCodes(line))
	}
}

// dial returns nil if the command runs on this machine.
func (a *app) dial(ctx context.Context, c clusterFlags) (ClusterClient, error) {
	if c == (clusterFlags{}) {
		return nil, nil
	}
	return a.cluster.Dial(ctx, ClusterConfig{Address: c.address, Store: c.store, Log: a.newLogger(func() string { return "mercer:" })})
}

func (a *app) worker() *cobra.Command {
	var remote clusterFlags
	runWorker := a.newAction(func(ctx context.Context, _ []string) error {
		err := a.cluster.Work(ctx, ClusterConfig{Address: remote.address, Store: remote.store, Threads: a.threads, Memory: a.availableMemory(),
			Log: a.newLogger(func() string { return time.Now().Format(time.DateTime) })})
		return cmp.Or(context.Cause(ctx), err)
	})
	cmd := &cobra.Command{
		Use:   "worker --cluster HOST:PORT --store URL",
		Short: "Do the work of a cluster, until stopped",
		Long: `Do the work that train, tune and predict hand out when they are given the same two flags. Start one on each machine.
The namespace, TLS and an API key come from Temporal's own configuration, such as TEMPORAL_NAMESPACE.`,
		Example: `  temporal server start-dev &
  mercer worker --cluster localhost:7233 --store /shared/mercer &
  mercer tune train.svm -o model --cluster localhost:7233 --store /shared/mercer`,
		Args: requireArguments(),
		RunE: func(cmd *cobra.Command, args []string) error {
			// SIGINT or SIGTERM is a normal shutdown, even if it takes longer than cleanupTimeout.
			if err := runWorker(cmd, args); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		},
	}
	remote.add(cmd)
	return cmd
}

func (a *app) clean() *cobra.Command {
	var store string
	var age time.Duration
	cmd := &cobra.Command{
		Use:     "clean --store URL",
		Short:   "Remove old data and results from a cluster's store",
		Example: "  mercer clean --store s3://bucket\n  mercer clean --store /shared/mercer --older-than 0",
		Args:    requireArguments(),
		RunE: a.newAction(func(ctx context.Context, _ []string) error {
			c, err := a.cluster.Clean(ctx, store, age)
			if err != nil {
				return err
			}
			var summary summaryLines
			summary.addf("removed", "%s, %s", count(c.Removed, "object"), humanize.Bytes(uint64(c.RemovedBytes)))
			if c.Kept > 0 {
				summary.addf("kept", "%s, %s, not older than %v", count(c.Kept, "object"), humanize.Bytes(uint64(c.KeptBytes)), age)
			}
			return summary.print(a.stdout)
		}),
	}
	cmd.Flags().StringVar(&store, "store", "", storeUsage)
	cmd.Flags().DurationVar(&age, "older-than", 24*time.Hour, "leave what was written within this `TIME`, which a run may be using")
	return cmd
}

// lineRun is the start of a range of rows that were read from consecutive lines.
type lineRun struct{ row, line int }

// predictOnCluster is [predictor.predictLocally] on a cluster. It keeps the line numbers of pending rows for error messages.
func (p *predictor) predictOnCluster(ctx context.Context, c ClusterClient, name string, parts iter.Seq2[part, error]) iter.Seq2[shard.Result, error] {
	var runs []lineRun
	runOf := func(row int) int {
		after, _ := slices.BinarySearchFunc(runs, row+1, func(r lineRun, row int) int { return cmp.Compare(r.row, row) })
		return max(0, after-1)
	}
	samples := func(yield func(data.Samples[data.Vector], error) bool) {
		var next lineRun
		for part, err := range parts {
			for i := 0; err == nil && i < len(part.Lines); i++ {
				if line := part.Lines[i]; line != next.line {
					next.line, runs = line, append(runs, lineRun{next.row, line})
				}
				next.row, next.line = next.row+1, next.line+1
			}
			if !yield(part.x, err) {
				return
			}
		}
	}
	return func(yield func(shard.Result, error) bool) {
		written := 0
		for r, err := range c.Predict(ctx, p.Predictor, samples) {
			if rowErr, ok := errors.AsType[*mercer.RowError](err); ok && runs != nil {
				run := runs[runOf(rowErr.Row)]
				err = &data.Error{File: name, Line: run.line + rowErr.Row - run.row, Err: rowErr.Err}
			}
			written += r.Predicted.Len()
			if runs = runs[runOf(written):]; !yield(r, err) {
				return
			}
		}
	}
}
