package onnx_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/onnx"
)

func ExampleWrite() {
	x, y, err := generate.Set{Shape: generate.Moons, Rows: 100}.Generate()
	if err != nil {
		log.Fatal(err)
	}
	model, err := mercer.Fit(context.Background(), mercer.SVC{}, kernel.RBF{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	fmt.Println(onnx.Write(context.Background(), &file, model))
	// Output: <nil>
}
