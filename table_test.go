package mercer_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

func ExampleFitTable() {
	ctx := context.Background()
	read := func(text string) *table.Table {
		t, err := table.Read(ctx, strings.NewReader(text), "fruit.csv", table.Options{})
		if err != nil {
			log.Fatal(err)
		}
		return t
	}
	known, err := read("grams,skin,fruit\n150,red,apple\n170,green,apple\n160,red,apple\n6,red,cherry\n8,red,cherry\n").
		Assign(table.Roles{Target: "fruit"})
	if err != nil {
		log.Fatal(err)
	}
	model, err := mercer.FitTable(ctx, mercer.SVC{C: 10}, kernel.RBF{}, known)
	if err != nil {
		log.Fatal(err)
	}
	predicted, err := model.PredictTable(ctx, read("skin,grams\nred,7\nyellow,155\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predicted.Label(0), predicted.Label(1))
	// Output: cherry apple
}

func TestFitTableLearnsNothingFromRowsWithoutWeight(t *testing.T) {
	x, y := modelKinds[0].rows(t, 1)
	all, err := modelKind{}.table(t, x, y).Assign(table.Roles{Target: "side"})
	if err != nil {
		t.Fatal(err)
	}
	weights, kept := make([]float64, x.Len()), []int{}
	for row := range 20 {
		weights[row], kept = 1, append(kept, row)
	}
	weighted, err := mercer.Settings{Weights: weights}.FitTable(t.Context(), nil, kernel.RBF{}, all)
	if err != nil {
		t.Fatal(err)
	}
	dropped, err := mercer.FitTable(t.Context(), nil, kernel.RBF{}, all.Subset(kept))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := weighted.Definition().Functions[0].Coef, dropped.Definition().Functions[0].Coef; !slices.Equal(got, want) {
		t.Errorf("weight 0 gives %v, but dropping the rows %v", got, want)
	}
	if _, err := (mercer.Settings{Weights: weights[:3]}).FitTable(t.Context(), nil, kernel.RBF{}, all); err == nil {
		t.Error("too few weights were accepted")
	}
	untargeted, _ := all.Table.Assign(table.Roles{})
	if _, err := mercer.FitTable(t.Context(), nil, kernel.RBF{}, untargeted); err == nil || !strings.Contains(err.Error(), "no target") {
		t.Errorf("without a target: %v", err)
	}
}
