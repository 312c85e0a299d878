package data

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestLongIntegerLabels(t *testing.T) {
	const first, second = "1234567890123456701", "1234567890123456702"
	text := strings.Repeat("+5 1:1\n", 300_000) + first + " 1:2\n" + second + " 1:3\n" // in several chunks
	_, y, err := Read(strings.NewReader(text), "f")
	if err != nil || !slices.Equal(y.Names, []string{first, second, "5"}) || y.Label(0) != "5" || y.Label(y.Len()-1) != second {
		t.Errorf("labels %v, %v", y.Names, err)
	}
	var quantity strings.Builder
	for i := range int64(50) {
		fmt.Fprintf(&quantity, "%d 1:1\n", 1e18+i*1e15)
	}
	if _, y, err = Read(strings.NewReader(quantity.String()), "f"); err != nil || y.Names != nil || y.Values[1] != 1.001e18 {
		t.Errorf("target %v, %v", y, err)
	}
}
