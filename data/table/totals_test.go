package table

import (
	"strings"
	"testing"
)

func TestStreamedTotalsAreARowWithoutATarget(t *testing.T) {
	const rows = 600_000 // more than a batch
	text := "x,y\n" + strings.Repeat("1,2\n3,4\n", rows/2) + "Total,1800000\n"
	p := &Preparation{Header: true, Columns: []Column{{Name: "x", Use: Number}, {Name: "y", Use: Target}}}
	var batches, predicted, scored int
	for batch, err := range Batches(t.Context(), strings.NewReader(text), "f", Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		x, err := p.Apply(t.Context(), batch, 0)
		if err != nil {
			t.Fatal(err)
		}
		d, err := p.Assign(batch)
		if err != nil {
			t.Fatal(err)
		}
		batches, predicted, scored = batches+1, predicted+x.Len(), scored+d.Y.Len()
	}
	if batches < 2 || predicted != rows+1 || scored != rows {
		t.Errorf("in %d batches, %d rows are predicted and %d scored", batches, predicted, scored)
	}
}
