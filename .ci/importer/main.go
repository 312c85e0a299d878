// Command importer uses the library from another module, and fails unless it learns XOR.
package main

import (
	"context"
	"log"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func main() {
	x := data.Slice[data.Vector]{data.Point(0, 0), data.Point(0, 1), data.Point(1, 0), data.Point(1, 1)}
	y := data.Numbers(-1, 1, 1, -1)
	model, err := mercer.Fit(context.Background(), mercer.SVC{C: 10}, kernel.RBF{Gamma: 0.5}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	predicted, err := model.Predict(context.Background(), x)
	if err != nil || !slices.Equal(predicted.Values, y.Values) {
		log.Fatalf("predicted %v, with the error %v", predicted.Values, err)
	}
}
