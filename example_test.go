package mercer_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// No line separates XOR, and a Gaussian kernel does.
func Example() {
	ctx := context.Background()
	x, y, err := data.Read(strings.NewReader("no 1:1 2:1\nyes 1:1 2:-1\nyes 1:-1 2:1\nno 1:-1 2:-1\n"), "xor.svm")
	if err != nil {
		log.Fatal(err)
	}
	model, err := mercer.Fit(ctx, mercer.SVC{C: 10}, kernel.RBF{Gamma: 0.5}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	predicted, err := model.Predict(ctx, data.Slice[data.Vector]{data.Point(0.8, -0.7), data.Point(-2, -1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predicted.Label(0), predicted.Label(1))
	// Output: yes no
}

func ExampleSettings_Fit() {
	var x data.Slice[data.Vector]
	var y data.Target
	for t := 0.0; t < 7; t += 0.1 {
		x, y.Values = append(x, data.Point(t)), append(y.Values, math.Sin(t))
	}
	settings := mercer.Settings{Threads: 2, Tolerance: 1e-6}
	model, err := settings.Fit(context.Background(), mercer.SVR{C: 100, Epsilon: new(0.001)}, kernel.RBF{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	value, err := model.PredictOne(data.Point(math.Pi / 6))
	fmt.Printf("%.2f %v\n", value, err)
	// Output: 0.50 <nil>
}

// A kernel over any type needs only a function.
func ExampleFit_ownKernel() {
	sharedLetters := kernel.Func[string](func(a, b string) (count float64) {
		for letter := 'a'; letter <= 'z'; letter++ {
			count += float64(strings.Count(a, string(letter)) * strings.Count(b, string(letter)))
		}
		return count
	})
	words := data.Slice[string]{"pizza", "puzzle", "fizz", "mellow", "willow", "hollow"}
	model, err := mercer.Fit(context.Background(), mercer.SVC{}, sharedLetters, words, data.Labels("z", "z", "z", "w", "w", "w"))
	if err != nil {
		log.Fatal(err)
	}
	predicted, err := model.Predict(context.Background(), data.Slice[string]{"jazz", "yellow"})
	fmt.Println(predicted.Label(0), predicted.Label(1), err)
	// Output: z w <nil>
}

func ExampleRead() {
	x := data.Slice[data.Vector]{data.Point(1), data.Point(2), data.Point(8), data.Point(9)}
	model, err := mercer.Fit(context.Background(), mercer.SVC{}, kernel.RBF{}, x, data.Numbers(0, 0, 1, 1))
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer // Model.Save and Load take a path.
	if _, err := model.WriteTo(&file); err != nil {
		log.Fatal(err)
	}
	if model, err = mercer.Read(&file); err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictOne(data.Point(7)))
	// Output: 1 <nil>
}
