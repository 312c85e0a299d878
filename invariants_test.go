package mercer_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/kernel"
)

// answers are all that a model says of some rows.
type answers struct {
	scores, probabilities [][]float64
	predicted             []float64
}

func ask(t *testing.T, model *mercer.Model[data.Vector], x data.Samples[data.Vector]) (a answers) {
	a.scores, a.predicted = succeeded(model.Scores(t.Context(), x)), succeeded(model.Predict(t.Context(), x)).Values
	if model.HasProbabilities() {
		a.probabilities = succeeded(model.Probabilities(t.Context(), x))
	}
	return a
}

// subject is a fitted problem, which the invariants compare others with.
type subject struct {
	problem
	model *mercer.Model[data.Vector]
	probe data.Slice[data.Vector] // some training rows, and some that the fit has not seen
	answers
	optimum func() [][]float64 // the scores of the precise problem
}

// precise changes a problem so that any path leads to the same scores. Folds and centers are drawn by a row's position.
func (c problem) precise() problem {
	if c.settings.Tolerance, c.settings.Probability = 1e-8, false; c.settings.Centers > 0 {
		c.settings.Centers = len(c.x)
	}
	return c
}

const unseenRows = 9

func newSubject(t *testing.T, all problem) subject {
	s := subject{problem: all.subset(upTo(len(all.x) - unseenRows)), probe: all.x[len(all.x)-3*unseenRows:]}
	s.model = s.mustFit(t)
	s.answers = ask(t, s.model, s.probe)
	s.optimum = sync.OnceValue(func() [][]float64 { return succeeded(s.precise().mustFit(t).Scores(t.Context(), s.probe)) })
	return s
}

func (s subject) wantIdentical(t *testing.T, model *mercer.Model[data.Vector]) {
	t.Helper()
	got, want := model.Definition(), s.model.Definition()
	if !reflect.DeepEqual(got.Functions, want.Functions) || !reflect.DeepEqual(got.Summary, want.Summary) {
		t.Errorf("the model differs: its summary is %+v, want %+v", got.Summary, want.Summary)
	} else if !reflect.DeepEqual(ask(t, model, s.probe), s.answers) {
		t.Error("the model is the same, but its answers differ")
	}
}

// wantAnswers allows for rounding.
func (a answers) wantAnswers(t *testing.T, what string, got answers) {
	t.Helper()
	tolerance := 1e-9 * largest(a.scores)
	wantTablesNear(t, what+": scores", got.scores, a.scores, tolerance)
	wantTablesNear(t, what+": probabilities and predictions", append(got.probabilities, got.predicted), append(a.probabilities, a.predicted), tolerance)
}

func (s subject) wantOptimum(t *testing.T, what string, got [][]float64) {
	t.Helper()
	wantTablesNear(t, what, got, s.optimum(), 2e-5*largest(got))
}

type invariant struct {
	name  string
	check func(s subject, t *testing.T)
}

// everyInvariant starts with those that are worth checking on many rows.
var everyInvariant = []invariant{
	{"optimality", subject.optimality},
	{"thread count", subject.threadCount},
	{"one row against a batch", subject.oneRow},
	{"instruction sets", subject.instructionSets},
	{"row order", subject.rowOrder},
	{"label names", subject.labelNames},
	{"dense against sparse", subject.denseRows},
	{"weights against repeats", subject.weights},
	{"save and load", subject.saveAndLoad},
	{"concurrent use", subject.concurrentUse},
}

func (s subject) optimality(t *testing.T) { s.checkOptimal(t, s.model) }

func (s subject) threadCount(t *testing.T) {
	s.settings.Threads = 1
	s.wantIdentical(t, s.mustFit(t).WithThreads(1))
}

func (s subject) oneRow(t *testing.T) {
	var alone answers
	for _, x := range s.probe {
		a := ask(t, s.model, data.Slice[data.Vector]{x})
		alone.scores, alone.probabilities = append(alone.scores, a.scores...), append(alone.probabilities, a.probabilities...)
		alone.predicted = append(alone.predicted, succeeded(s.model.PredictOne(x)))
	}
	s.wantAnswers(t, "alone", alone)
	wantTablesNear(t, "by the definition", s.scores, scoresByEval(s.model, s.probe), 1e-9*largest(s.scores))
	const copies = 8 // A long batch takes another way.
	long := succeeded(s.model.Predict(t.Context(), slices.Repeat(s.probe, copies))).Values
	wantTablesNear(t, "in a long batch", [][]float64{long}, slices.Repeat([][]float64{s.predicted}, copies), 1e-9*largest(s.scores))
}

func (s subject) instructionSets(t *testing.T) {
	usual := simd.Active
	defer func() { simd.Active = usual }()
	for _, simd.Active = range simd.Available() {
		if simd.Active.Name != usual.Name {
			s.wantAnswers(t, simd.Active.Name, ask(t, succeeded(mercer.NewModel(s.model.Definition())), s.probe))
			if err := s.audit(s.mustFit(t)).check(); err != nil {
				t.Errorf("%s: %v", simd.Active.Name, err)
			}
		}
	}
}

func (s subject) rowOrder(t *testing.T) {
	shuffled := s.precise().subset(rand.New(rand.NewPCG(1, 1)).Perm(len(s.x)))
	s.wantOptimum(t, "shuffled", succeeded(shuffled.mustFit(t).Scores(t.Context(), s.probe)))
}

func (s subject) labelNames(t *testing.T) {
	if s.method.Task() != mercer.Classification {
		return
	}
	last := s.model.Definition().Classes.Len() - 1
	named := func(c problem, name func(class int) int) problem {
		var labels []string
		for _, class := range s.y.Values {
			labels = append(labels, fmt.Sprintf("class %c", 'a'+name(int(class))))
		}
		c.y = data.Labels(labels...)
		return c
	}
	s.wantIdentical(t, named(s.problem, func(class int) int { return class }).mustFit(t))

	// Names that sort the other way reverse the classes, and so the sign of each pair's score.
	model := named(s.precise(), func(class int) int { return last - class }).mustFit(t)
	var pairs [][2]int
	for a, b := range model.Pairs() {
		pairs = append(pairs, [2]int{a, b})
	}
	scores := succeeded(model.Scores(t.Context(), s.probe))
	for _, row := range scores {
		reversed := slices.Clone(row)
		slices.Reverse(row)
		for n, pair := range pairs {
			row[n] = -reversed[slices.Index(pairs, [2]int{last - pair[1], last - pair[0]})]
		}
	}
	s.wantOptimum(t, "reversed classes", scores)
}

func (s subject) denseRows(t *testing.T) {
	if _, precomputed := s.kernel.(kernel.Precomputed); precomputed { // A dense row has no place for the serial number.
		return
	}
	width := max(data.Collect(s.x).Features(), data.Collect(s.probe).Features())
	densely := func(x data.Slice[data.Vector]) (dense data.Slice[data.Vector]) {
		for _, v := range x {
			values := make([]float64, width)
			for feature, value := range v.NonZeros() {
				values[feature-1] = value
			}
			dense = append(dense, data.Point(values...))
		}
		return dense
	}
	s.wantAnswers(t, "of dense rows", ask(t, s.model, densely(s.probe)))
	s.wantAnswers(t, "of a matrix", ask(t, s.model, data.Collect(s.probe)))
	s.x = densely(s.x)
	s.wantOptimum(t, "fitted to dense rows", succeeded(s.precise().mustFit(t).Scores(t.Context(), s.probe)))
}

func (s subject) weights(t *testing.T) {
	var rows []int
	weighted := s.problem
	for row := range s.x {
		weight := []int{1, 2, 1, 0, 1, 3, 1}[row%7]
		rows, weighted.settings.Weights = append(rows, slices.Repeat([]int{row}, weight)...), append(weighted.settings.Weights, float64(weight))
	}
	model := weighted.mustFit(t)
	weighted.checkOptimal(t, model)
	ask(t, s.subset(rows).mustFit(t), s.probe).wantAnswers(t, "weighted", ask(t, model, s.probe))
}

func (s subject) saveAndLoad(t *testing.T) {
	file, own := fileBytes(t, s.model), s.kernel
	if _, err := kernel.Format(own); err == nil {
		own = nil
	}
	loaded := succeeded(mercer.ReadWith(bytes.NewReader(file), own))
	if s.wantIdentical(t, loaded); !bytes.Equal(fileBytes(t, loaded), file) {
		t.Error("saving the loaded model gives another file")
	}
}

func (s subject) concurrentUse(t *testing.T) {
	unused := succeeded(mercer.NewModel(s.model.Definition()))
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() { s.wantIdentical(t, unused) })
		group.Go(func() { s.wantIdentical(t, succeeded(s.fit(t))) })
	}
	group.Wait()
}

func checkInvariants(t *testing.T, c problem, invariants []invariant) {
	s := newSubject(t, c)
	for _, each := range invariants {
		t.Run(each.name, func(t *testing.T) { each.check(s, t) })
	}
}

func TestInvariants(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for i, v := range everyVariant {
		for j, shape := range everyShape {
			if (i+j)%2 == 1 && !*exhaustive { // Each method still meets each shape.
				continue
			}
			for _, expression := range v.kernels(everyKernel, i+2*j) {
				t.Run(fmt.Sprintf("%s/%s/%s", v.name, shape.name, expression), func(t *testing.T) {
					checkInvariants(t, shape.problem(v, 45+unseenRows).with(expression), everyInvariant)
				})
			}
		}
	}
}

// Many rows are shared among threads. With little memory they also go through working sets and shrinking.
func TestInvariantsOnManyRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for i, v := range everyVariant {
		for j, shape := range everyShape {
			if j != i%len(everyShape) && !*exhaustive {
				continue
			}
			expression := v.kernels([]string{"rbf", "linear", "rbf", "laplace", "rbf"}, i)[0]
			t.Run(fmt.Sprintf("%s/%s/%s", v.name, shape.name, expression), func(t *testing.T) {
				c, invariants := shape.problem(v, 640).with(expression), everyInvariant[:3]
				if name := v.method.Name(); name != "logistic" && name != "ridge" && v.settings.Centers == 0 && v.settings.Space != mercer.SpaceLifted {
					c.settings.Memory = 4 << 20
				}
				if *exhaustive {
					invariants = everyInvariant
				}
				checkInvariants(t, c, invariants)
			})
		}
	}
}

// A kernel that only Eval can compute is worth caching, and the cache is too small for all its rows.
func TestInvariantsThroughTheCache(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for _, method := range []mercer.Method{mercer.SVC{C: 30}, mercer.NuSVR{C: 3}} {
		c := ringCase(1000, 2, 2).with("own")
		c.method, c.settings.Memory = method, 4<<20
		t.Run(method.Name(), func(t *testing.T) { checkInvariants(t, c, everyInvariant[:2]) })
	}
}
