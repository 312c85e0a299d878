package cli

import (
	"encoding/json/v2"
	"math"
	"strings"
	"testing"
)

func TestEvaluateCombinesBatches(t *testing.T) {
	s := newShell(t)
	s.put("train.csv", "x,w,y\n"+strings.Repeat("-2,1,no\n-1,1,no\n1,1,yes\n2,1,yes\n", 5))
	s.ok("train train.csv --target y --weights w --kernel linear -o m")
	// Each run of rows spans batches, and some batches have no target at all.
	const runLength = 200_000
	text := "x,w,y\n"
	for _, row := range []string{"-2,6,no\n", "1,1,\n", "2,1,yes\n", "-3,1,yes\n"} {
		text += strings.Repeat(row, runLength)
	}
	s.put("test.csv", text)
	var r struct {
		Rows     int                `json:"rows"`
		Accuracy float64            `json:"accuracy"`
		AUC      float64            `json:"auc"`
		Baseline map[string]float64 `json:"baseline"`
	}
	if err := json.Unmarshal([]byte(s.ok("evaluate m test.csv --json")), &r); err != nil {
		t.Fatal(err)
	}
	if r.Rows != 3*runLength || r.Accuracy != 7.0/8 || math.Abs(r.AUC-0.5) > 1e-9 || r.Baseline["accuracy"] != 6.0/8 {
		t.Errorf("%+v", r)
	}
	s.prints("evaluate m train.csv", "constant baseline 0.5")
}
