package libsvm_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/libsvm"
)

func ExampleReadModel() {
	const text = `svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 2
label 1 -1
nr_sv 1 1
SV
0.5 1:3
-0.5 1:1
`
	model, err := libsvm.ReadModel(context.Background(), strings.NewReader(text), "example.model")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictOne(data.Point(2.5)))
	// Output: 1 <nil>
}

func ExampleExport() {
	x := data.Slice[data.Vector]{data.Point(100), data.Point(356)}
	model, err := mercer.Settings{Scale: data.ScaleMinMax}.Fit(context.Background(), mercer.SVC{}, kernel.Linear{}, x, data.Numbers(-1, 1))
	if err != nil {
		log.Fatal(err)
	}
	file, scaling, err := libsvm.Export(model)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Labels(), file.Vectors())
	if err := scaling.Write(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 -1] 2
	// x
	// 0 1
	// 1 228 356
}

func ExampleParameters_Train() {
	p := libsvm.Defaults()
	p.Kernel.Type = libsvm.Linear
	file, report, err := p.Train(context.Background(), data.Slice[data.Vector]{data.Point(3), data.Point(1)}, []float64{8, 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("labels %v, obj = %.2f, rho = %.2f\n", file.Labels(), report.Problems[0].Objective, report.Problems[0].Rho)
	// Output: labels [8 5], obj = -0.50, rho = 2.00
}
