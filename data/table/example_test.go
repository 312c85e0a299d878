package table_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
)

func Example() {
	const file = "Size;Colour;Ripe\n7,5;red;yes\n;green;no\n6,5;Red;yes\n"
	ctx := context.Background()
	t, err := table.Read(ctx, strings.NewReader(file), "apples.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	d, err := t.Assign(table.Roles{Target: "ripe"})
	if err != nil {
		log.Fatal(err)
	}
	p, err := table.Learn(ctx, d, 0)
	if err != nil {
		log.Fatal(err)
	}
	x, err := p.Apply(ctx, d.Table, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(p.Summary())
	fmt.Println(x.At(0).Value, d.Y.Label(0))
	// Output:
	// target: Ripe
	// numbers: Size (gaps filled)
	// categories: Colour (2)
	// [7.5 0 0 1] yes
}
