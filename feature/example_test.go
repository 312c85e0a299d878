package feature_test

import (
	"context"
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/feature"
	"github.com/mercer-ml/mercer/kernel"
)

func ExampleMonomials() {
	m, _ := feature.Monomials(2, []int{1, 2})
	for f, value := range m.Apply(data.Point(2, 3), nil).NonZeros() {
		fmt.Println(m.Name(f, nil), "=", value)
	}
	// Output:
	// 1 = 1
	// x1 = 2
	// x2 = 3
	// x1^2 = 4
	// x2^2 = 9
	// x1*x2 = 6
}

// Two maps of one kernel.
func ExampleFull() {
	k := kernel.Polynomial{Degree: 2, Gamma: 1, Coef0: 1}
	compact, _ := feature.Exact(k, []int{1, 2})
	full, _ := feature.Full(k, []int{1, 2})
	x, z := data.Point(1, 2), data.Point(3, 4)
	for _, m := range []*feature.Explicit{compact, full} {
		for f := range m.Dimension() {
			fmt.Print(m.Name(f+1, nil), ", ")
		}
		fmt.Printf("inner product %.0f\n", kernel.Linear{}.Eval(m.Apply(x, nil), m.Apply(z, nil)))
	}
	// Output:
	// 1, sqrt(2)*x1, sqrt(2)*x2, x1^2, x2^2, sqrt(2)*x1*x2, inner product 144
	// x1^2, x1*x2, x2*x1, x2^2, sqrt(2)*x1, sqrt(2)*x2, 1, inner product 144
}

func ExampleBlocks() {
	x := data.Slice[data.Vector]{data.Point(1, 0), data.Point(1, 2)}
	gram, _ := feature.Gram(kernel.Linear{}, x)
	for block, err := range feature.Blocks(context.Background(), gram, x, feature.Options{}) {
		if err != nil {
			fmt.Println(err)
			return
		}
		for i := range block.Len() {
			fmt.Println(block.At(i).Value)
		}
	}
	// Output:
	// [1 1]
	// [1 5]
}
