package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/report"
)

func ExampleWrite() {
	ctx := context.Background()
	x, y, err := generate.Set{Shape: generate.Circles, Rows: 100}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	model, err := mercer.Fit(ctx, mercer.SVC{C: 10}, kernel.RBF{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	var page strings.Builder
	if err := report.Write(ctx, &page, model, x, y, report.Options{Title: "Two rings"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "Decision boundary"))
	// Output: true
}
