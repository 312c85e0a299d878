package drift_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/drift"
	"github.com/mercer-ml/mercer/kernel"
)

func ExampleMonitor() {
	ctx := context.Background()
	meters := "height,y\n" + strings.Repeat("1.6,a\n1.7,a\n1.9,b\n", 50)
	model := must(mercer.FitTable(ctx, mercer.SVC{}, kernel.RBF{}, readTable(meters)))

	centimeters := readTable("height,y\n160,a\n175,a\n190,b\n")
	monitor := drift.NewMonitor(model)
	monitor.Add(must(model.Definition().Preparation.Apply(ctx, centimeters.Table, 0)))
	fmt.Println(monitor.Findings())
	// Output: [3 of 3 rows have a value of "height" far outside the training range of 1.6 to 1.9, such as 160]
}
