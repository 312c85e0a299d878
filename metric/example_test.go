package metric_test

import (
	"fmt"
	"log"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/metric"
)

func ExampleMetric_Score() {
	results := metric.Results{
		Truth:     data.Labels("ham", "ham", "ham", "spam", "spam"),
		Predicted: data.Labels("ham", "ham", "spam", "spam", "ham"),
		Classes:   data.Labels("ham", "spam"),
		Scores:    [][]float64{{-2}, {-1}, {0.5}, {1}, {-0.5}},
	}
	for _, m := range []metric.Metric{metric.Accuracy, metric.F1, metric.AUC} {
		score, err := m.Score(results)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v %.3f\n", m, score)
	}
	// Output:
	// accuracy 0.600
	// f1 0.500
	// auc 0.833
}

func ExampleResults_Confusion() {
	results := metric.Results{Truth: data.Labels("+1", "+1", "-1"), Predicted: data.Numbers(1, -1, -1)}
	confusion, err := results.Confusion()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(confusion.Labels, confusion.Counts)
	// Output: [-1 1] [[1 0] [1 1]]
}
