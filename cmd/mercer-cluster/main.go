// Command mercer-cluster is mercer with cluster support. The mercer command runs it for worker, clean and --cluster.
package main

import (
	"context"
	"iter"
	"time"

	"github.com/mercer-ml/mercer/cluster"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/command/cli"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
)

func main() { cli.Main(adapter{}) }

// adapter implements cli.Cluster.
type adapter struct{}

func convertConfig(c cli.ClusterConfig) cluster.Config {
	return cluster.Config{Address: c.Address, Store: c.Store, Threads: c.Threads, Memory: c.Memory, Log: c.Log}
}

func (adapter) Dial(ctx context.Context, c cli.ClusterConfig) (cli.ClusterClient, error) {
	client, err := cluster.Dial(ctx, convertConfig(c))
	if err != nil {
		return nil, err
	}
	return clientAdapter{client}, nil
}

func (adapter) Work(ctx context.Context, c cli.ClusterConfig) error {
	return cluster.Work(ctx, convertConfig(c))
}

func (adapter) Clean(ctx context.Context, store string, age time.Duration) (cli.CleanCounts, error) {
	counts, err := cluster.Clean(ctx, store, age)
	return cli.CleanCounts(counts), err
}

// clientAdapter implements cli.ClusterClient.
type clientAdapter struct{ *cluster.Client }

func (c clientAdapter) Predict(ctx context.Context, p shard.Predictor, parts iter.Seq2[data.Samples[data.Vector], error]) iter.Seq2[shard.Result, error] {
	columns := cluster.NoColumns
	if p.Scores {
		columns = cluster.Scores
	}
	if p.Probability {
		columns |= cluster.Probabilities
	}
	return func(yield func(shard.Result, error) bool) {
		for prediction, err := range c.PredictIntervals(ctx, p.Model, p.IntervalLevel, columns, parts) {
			if !yield(shard.Result(prediction), err) {
				return
			}
		}
	}
}
