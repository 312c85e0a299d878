package tune_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

func ExampleFit() {
	x, y, err := generate.Set{Shape: generate.Circles, Rows: 200, Noise: 0.02}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	model, err := tune.Fit(context.Background(), mercer.SVC{}, kernel.RBF{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	search := model.Definition().Search
	best, _ := search.Winner()
	fmt.Println("searched", search.Parameters(), "for an", search.Metric, "of", *best.Score)
	// Output: searched [C gamma] for an accuracy of 1
}

func ExampleSettings_CrossValidate() {
	x, y, err := generate.Set{Shape: generate.Circles, Rows: 200, Noise: 0.02}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	v, err := tune.Settings{Folds: 4, Metric: metric.AUC}.CrossValidate(context.Background(), mercer.SVC{C: 10}, kernel.RBF{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.Score, v.Scores)
	// Output: 1 [1 1 1 1]
}
