package mercer_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

func TestMethodDescriptorsAreComplete(t *testing.T) {
	for _, d := range modelspec.Methods() {
		for field := range reflect.TypeOf(d.Method).Fields() {
			if shared, found := reflect.TypeFor[modelspec.Hyperparameters]().FieldByName(field.Name); !found || shared.Type != field.Type {
				t.Errorf("%s: Hyperparameters has no field %s of type %v", d.Name(), field.Name, field.Type)
			}
		}
		if d.Probabilities == 0 || d.Has("Nu") != (d.DefaultNu > 0) || modelspec.LookupMethod(d.Name()) != d {
			t.Errorf("%s: incomplete or duplicate descriptor %+v", d.Name(), d)
		}
	}
}

// The period is in the unit of the input, so the fit can extrapolate only if automatic scaling leaves the feature alone.
func TestTunedPeriodicKernelExtrapolates(t *testing.T) {
	const period = 700
	wave := func(start float64) (x data.Slice[data.Vector], y data.Target) {
		for i := range 80 {
			position := start + 31*float64(i)
			x, y.Values = append(x, data.Point(position)), append(y.Values, math.Sin(2*math.Pi*position/period))
		}
		return x, y
	}
	x, y := wave(1000)
	model := succeeded(tune.Fit(t.Context(), mercer.Ridge{}, kernel.Periodic{Period: period}, x, y))
	x, y = wave(90_000)
	if predicted := succeeded(model.Predict(t.Context(), x)).Values; !slices.EqualFunc(predicted, y.Values, func(a, b float64) bool { return math.Abs(a-b) < 0.02 }) {
		t.Errorf("predicted %v, expected %v", predicted, y.Values)
	}
}

// unregisteredMethod has the name of a built-in method, but another task.
type unregisteredMethod struct{}

func (*unregisteredMethod) Name() string      { return "svc" }
func (*unregisteredMethod) Task() mercer.Task { return mercer.Regression }

type unregisteredValueMethod struct{ *unregisteredMethod }

func newAlternatingSamples() (data.Slice[data.Vector], data.Target) {
	return data.Slice[data.Vector]{data.Point(0), data.Point(1), data.Point(2), data.Point(3)}, data.Numbers(0, 1, 0, 1)
}

func TestEmbeddedMethodKeepsItsHyperparameters(t *testing.T) {
	type embedsInterface struct{ mercer.Method }
	type embedsStruct struct{ mercer.SVC }
	type embedsIndirectly struct{ *embedsStruct }
	x, y := newAlternatingSamples()
	expected := mercer.SVC{C: 7, NoBias: true}
	for _, method := range []mercer.Method{&expected, embedsInterface{expected}, &embedsInterface{&expected}, embedsStruct{expected},
		embedsIndirectly{&embedsStruct{expected}}} {
		d := succeeded(mercer.Fit(t.Context(), method, kernel.RBF{}, x, y)).Definition()
		if !reflect.DeepEqual(d.Method, expected) {
			t.Errorf("Fit(%#v) fitted %#v", method, d.Method)
		}
		d.Method = method
		if actual := succeeded(mercer.NewModel(d)).Definition().Method; !reflect.DeepEqual(actual, expected) {
			t.Errorf("NewModel(%#v) has the method %#v", method, actual)
		}
	}
}

func TestUnregisteredMethodIsRejected(t *testing.T) {
	x, y := newAlternatingSamples()
	path := succeeded(mercer.Settings{}.NewPath(t.Context(), mercer.SVC{}, kernel.RBF{}, x, y))
	for _, method := range []mercer.Method{new(unregisteredMethod), unregisteredValueMethod{}} {
		if _, err := mercer.Fit(t.Context(), method, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), "not a method") {
			t.Errorf("Fit(%T) returned the error %v", method, err)
		}
		if _, err := path.Fit(method); err == nil {
			t.Errorf("Path.Fit(%T) returned no error", method)
		}
	}
}
