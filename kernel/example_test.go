package kernel_test

import (
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func ExampleParse() {
	k, _ := kernel.Parse("(linear + 1)^2")
	fmt.Println(k.Eval(data.Point(1, 2), data.Point(3, 4)))

	_, err := kernel.Parse("linear + rbf(sigma=2)")
	fmt.Println(err)
	// Output:
	// 144
	// kernel expression, column 14: rbf's sigma has two meanings: write stddev=σ for exp(−d²/(2σ²)), or divisor=σ for exp(−d²/σ)
}

func ExampleResolve() {
	k := kernel.Sum[data.Vector]{kernel.RBF{}, kernel.Columns{Kernel: kernel.RBF{}, Features: []int{2}}}
	x := data.Slice[data.Vector]{data.Point(0, 0), data.Point(2, 4)}
	fmt.Println(kernel.Format(kernel.Resolve(k, x, nil)))
	// Output: rbf(gamma=0.2) + rbf(gamma=0.25)[2] <nil>
}

func ExampleSpectrum() {
	fmt.Println(kernel.Spectrum{Length: 3}.Eval("bananas", "cabana")) // "ban" once, "ana" twice
	// Output: 3
}
