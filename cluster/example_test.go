package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer-ml/mercer/cluster"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// Each machine runs 'mercer worker', or calls [cluster.Work], with the same address and store.
func Example() { //nolint:testableexamples // It needs a server.
	ctx := context.Background()
	x, y, err := generate.Set{Shape: generate.Spirals, Rows: 50_000}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	client, err := cluster.Dial(ctx, cluster.Config{Address: "localhost:7233", Store: "/shared/mercer"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	model, err := tune.Fit(client.Attach(ctx), nil, kernel.RBF{}, x, y)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(model.Definition().Search.Winner())
}
