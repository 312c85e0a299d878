package metric_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mercer-ml/mercer/metric"
)

func BenchmarkScore(b *testing.B) {
	for _, size := range [][2]int{{100, 2}, {200_000, 2}, {20_000, 100}} {
		rows, classes, random := size[0], size[1], rand.New(rand.NewPCG(1, 1))
		var r metric.Results
		for class := range classes {
			r.Classes.Values = append(r.Classes.Values, float64(class))
		}
		for row := range rows {
			p := make([]float64, classes)
			for class := range p {
				p[class] = random.Float64()
			}
			r.Truth.Values, r.Probabilities = append(r.Truth.Values, float64(row%classes)), append(r.Probabilities, p)
			r.Predicted.Values = append(r.Predicted.Values, float64(random.IntN(classes)))
		}
		for _, m := range []metric.Metric{metric.Accuracy, metric.AUC, metric.LogLoss, metric.R2} {
			b.Run(fmt.Sprintf("%dx%d/%v", rows, classes, m), func(b *testing.B) {
				for b.Loop() {
					if _, err := m.Score(r); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
