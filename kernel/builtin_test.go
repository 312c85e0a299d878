package kernel_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/kerneltest"
)

func TestDescriptorsAreComplete(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x := make(data.Slice[data.Vector], 30)
	for i := range x {
		x[i] = data.Point(random.Float64(), 3*random.Float64(), float64(random.IntN(2)))
	}
	for _, d := range kernelspec.All() {
		t.Run(d.Name, func(t *testing.T) {
			if d.Type.NumField() != len(d.Parameters) {
				t.Fatalf("%d parameters describe %d fields", len(d.Parameters), d.Type.NumField())
			}
			if slices.ContainsFunc(d.Parameters, func(p kernelspec.Parameter) bool { return p.Name == "" || p.Kind == 0 }) {
				t.Error("a parameter has no name or no kind")
			}
			k, err := kernel.Parse(d.Name)
			if err != nil || reflect.TypeOf(k) != d.Type {
				t.Fatalf("the name parses as %#v, %v", k, err)
			}
			formula := d.Formula(k)
			hasWidth := d.Index(kernelspec.Gamma, kernelspec.Length) >= 0
			if formula.Metric == 0 || hasWidth != (formula.DefaultWidth != nil) || formula.Metric.IsDistance() && formula.Rate <= 0 {
				t.Fatalf("incomplete formula %+v", formula)
			}
			resolved := kernel.Resolve(k, x, nil)
			if slices.Contains(kernel.Gammas(resolved), 0) {
				t.Errorf("Resolve left the width of %#v open", resolved)
			}
			checkRoundTrip(t, k)
			checkRoundTrip(t, resolved)
			if err := kerneltest.Check(resolved, x...); err != nil && formula.PositiveDefinite {
				t.Error(err)
			}
		})
	}
}
