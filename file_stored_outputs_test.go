package mercer_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

// generatePlant returns a table with two features, a heteroscedastic quantity, and a partly missing rare class.
func generatePlant(t *testing.T, rowCount int, seed uint64) *table.Table {
	random, text := rand.New(rand.NewPCG(seed, 3)), "load,shift,yield,state\n"
	for row := range rowCount {
		load, state := 4*random.Float64(), "ok"
		if row%11 == 10 {
			state = ""
		} else if load+random.NormFloat64()/2 > 3 {
			state = "failed"
		}
		text += fmt.Sprintf("%.3f,%s,%.3f,%s\n", load, []string{"day", "night"}[row%2], math.Sin(2*load)+load*load*random.NormFloat64()/20, state)
	}
	return succeeded(table.Read(t.Context(), strings.NewReader(text), "plant", table.Options{}))
}

// outputKinds fit the models whose stored outputs are more than those of modelKinds: several targets, intervals or components.
var outputKinds = map[string]func(t *testing.T) (io.WriterTo, error){
	"intervals": nil, // One of modelKinds.
	"multi-target": func(t *testing.T) (io.WriterTo, error) {
		d := succeeded(generatePlant(t, 120, 1).Assign(table.Roles{Target: "yield,state"}))
		return mercer.Settings{Probability: true, Threshold: mercer.ThresholdGoal{Recall: 0.95}}.FitMultiTable(t.Context(), nil, kernel.RBF{}, d)
	},
	"multi-tuned": func(t *testing.T) (io.WriterTo, error) {
		return tune.Settings{Folds: 2}.FitAutoMultiTable(t.Context(), succeeded(generatePlant(t, 80, 1).Assign(table.Roles{Target: "yield,state"})))
	},
	"multi-label": func(t *testing.T) (io.WriterTo, error) {
		x, _ := generateTargets(kindRows)
		lists := make([]string, len(x))
		for row, v := range x {
			lists[row] = "9" // A constant label.
			for feature, value := range v.Value {
				if value > 0 {
					lists[row] += fmt.Sprint(",", feature+1)
				}
			}
		}
		return mercer.Settings{}.FitMulti(t.Context(), []mercer.Method{mercer.Logistic{}}, kernel.RBF{}, x, succeeded(data.SplitLabels(data.Labels(lists...))))
	},
	"pca": func(t *testing.T) (io.WriterTo, error) {
		d := succeeded(generatePlant(t, kindRows, 1).Assign(table.Roles{Drop: []string{"state"}}))
		return mercer.FitTable(t.Context(), mercer.KernelPCA{Components: 3}, kernel.RBF{}, d)
	},
	"centers-pca": func(t *testing.T) (io.WriterTo, error) {
		x, _ := generateTargets(kindRows)
		return mercer.Settings{Centers: 10}.Fit(t.Context(), mercer.KernelPCA{Components: 2}, kernel.RBF{}, x, data.Target{})
	},
}

// storedOutputs has every output of one target's model, or of a transform.
type storedOutputs struct {
	Name          string               `json:"name"`
	PositiveClass string               `json:"positive_class"`
	Labels        []string             `json:"labels"`
	Numbers       map[string][]float64 `json:"numbers"`
}

func (o storedOutputs) isClose(other storedOutputs) bool {
	isClose := o.Name == other.Name && o.PositiveClass == other.PositiveClass && slices.Equal(o.Labels, other.Labels) && len(o.Numbers) == len(other.Numbers)
	for name, values := range o.Numbers {
		isClose = isClose && slices.EqualFunc(values, other.Numbers[name], func(a, b float64) bool { return math.Abs(a-b) < 1e-9 })
	}
	return isClose
}

// computeOutputs applies each target of m to the same new rows.
func computeOutputs(t *testing.T, m *mercer.MultiModel[data.Vector]) (outputs []storedOutputs) {
	var x data.Samples[data.Vector] = data.Slice[data.Vector]{data.Point(0.3, -1), data.Point(-0.5, 0.25), data.Point(1, 1.5)}
	if p := m.Target(0).Definition().Preparation; p != nil {
		x = succeeded(p.Apply(t.Context(), generatePlant(t, 12, 2), 1))
	}
	if m.Target(0).Definition().Method.Task() == mercer.Projection {
		return []storedOutputs{{Numbers: map[string][]float64{"components": slices.Concat(succeeded(m.Target(0).Transform(t.Context(), x))...)}}}
	}
	predictions := succeeded(m.Predict(t.Context(), x))
	for i, name := range m.Names() {
		target, predicted := m.Target(i), predictions.Columns[i]
		o := storedOutputs{name, target.PositiveClass(), predicted.Names,
			map[string][]float64{"predictions": predicted.Values, "scores": slices.Concat(succeeded(target.Scores(t.Context(), x))...)}}
		if target.HasProbabilities() {
			o.Numbers["probabilities"] = slices.Concat(succeeded(target.Probabilities(t.Context(), x))...)
		}
		if target.HasIntervals() {
			for _, interval := range succeeded(target.Intervals(t.Context(), x, 0.9)) {
				o.Numbers["intervals"] = append(o.Numbers["intervals"], interval.Lower, interval.Upper)
			}
		}
		outputs = append(outputs, o)
	}
	return outputs
}

// TestStoredModelsKeepTheirOutputs is TestStoredModels for outputKinds. Add files, but never replace one.
func TestStoredModelsKeepTheirOutputs(t *testing.T) {
	for name, fit := range outputKinds {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "models", name)
			if _, err := os.Stat(path + ".model"); err != nil && *storeModels && fit != nil {
				file := succeeded(os.Create(path + ".model"))
				if _, err := succeeded(fit(t)).WriteTo(file); errors.Join(err, file.Close()) != nil {
					t.Fatalf("writing %s failed: %v", file.Name(), err)
				}
			}
			actual := computeOutputs(t, succeeded(mercer.LoadMulti(path+".model")))
			if _, err := os.Stat(path + ".outputs.json"); err != nil && *storeModels {
				if err := os.WriteFile(path+".outputs.json", append(succeeded(json.Marshal(actual, json.Deterministic(true))), '\n'), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			var expected []storedOutputs
			if err := json.Unmarshal(succeeded(os.ReadFile(path+".outputs.json")), &expected); err != nil {
				t.Fatal(err)
			} else if !slices.EqualFunc(actual, expected, storedOutputs.isClose) {
				t.Errorf("got %+v, expected %+v", actual, expected)
			}
		})
	}
}
