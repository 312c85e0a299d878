package data_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

func ExampleRead() {
	x, y, err := data.Read(strings.NewReader("spam 1:0.5 900:2\nham 3:1\n"), "mail.svm")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.Label(0), x.At(0).Index, x.At(0).Value)
	// Output: spam [1 900] [0.5 2]
}

func ExampleParseVector() {
	v, err := data.ParseVector([]byte("0:7 3:-0.25 # a comment"), nil)
	fmt.Println(v.Index, v.Value, err)
	// Output: [0 3] [7 -0.25] <nil>
}

func ExampleLearnScaling() {
	x, err := data.Dense([][]float64{{150, 0.25}, {190, 0.75}})
	if err != nil {
		log.Fatal(err)
	}
	scaling := data.LearnScaling(x, nil, data.ScaleMinMax, 0)
	fmt.Println(scaling.Apply(data.Point(180, 0.25), nil).Value)
	// Output: [0.5 -1]
}
