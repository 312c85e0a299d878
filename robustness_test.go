package mercer_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// tripwire is an RBF kernel that calls trip in its n-th evaluation.
func tripwire(n int64, trip func()) kernel.Numeric {
	var calls atomic.Int64
	return kernel.Func[data.Vector](func(a, b data.Vector) float64 {
		if calls.Add(1) == n {
			trip()
		}
		return kernel.RBF{Gamma: 0.5}.Eval(a, b)
	})
}

func TestHardCaseAFitStopsWhenCancelled(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // The calls after a cancellation grow with the thread count.
	eachVariant(t, 900, []string{"own"}, func(t *testing.T, c problem, _ string) {
		const mercersTest = 100 * 100 // kernel values, which come first
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var calls, late atomic.Int64
		var isCancelled atomic.Bool // Unlike ctx.Err, it is set only once the derived contexts are cancelled too.
		counting := kernel.Func[data.Vector](func(a, b data.Vector) float64 {
			if isCancelled.Load() {
				late.Add(1)
			} else if calls.Add(1) == 2*mercersTest {
				cancel()
				isCancelled.Store(true)
			}
			return c.kernel.Eval(a, b)
		})
		if model, err := c.settings.Fit(ctx, c.method, counting, c.x, c.y); model != nil || !errors.Is(err, context.Canceled) || late.Load() > 2000 {
			t.Errorf("got %v, and %d calls after the cancellation", err, late.Load())
		}
	})
}

func TestHardCaseAFitEndsAtItsDeadline(t *testing.T) {
	eachVariant(t, 60, everyKernel, func(t *testing.T, c problem, expression string) {
		c = c.with(expression)
		late := errors.New("late")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		c.settings.Progress = func(mercer.Progress) { cancel(late) }
		if model, err := c.settings.Fit(ctx, c.method, c.kernel, c.x, c.y); model != nil || !errors.Is(err, late) {
			t.Errorf("the fit returned %v", err)
		}
		c.settings.Progress = nil
		if _, err := c.mustFit(t).Predict(ctx, c.x); !errors.Is(err, late) {
			t.Errorf("a prediction returned %v", err)
		}
	})
}

func TestHardCaseFitsAtOnceShareNothing(t *testing.T) {
	var group sync.WaitGroup
	start := make(chan struct{})
	for turn, v := range everyVariant {
		c := everyShape[turn%len(everyShape)].problem(v, 60+turn).with(v.kernels(everyKernel, turn)[0])
		c.settings.Seed = uint64(turn)
		alone := c.mustFit(t).Definition()
		group.Go(func() {
			<-start
			if got := succeeded(c.fit(t)).Definition(); !reflect.DeepEqual(got.Functions, alone.Functions) || !reflect.DeepEqual(got.Calibration, alone.Calibration) {
				t.Errorf("%s differs among other fits", v.name)
			}
		})
	}
	close(start)
	group.Wait()
}

// Kernel values stand for time. The limits go from ample to a small part of the matrix.
func TestHardCaseLessMemorySlowsSmoothly(t *testing.T) {
	for _, method := range []mercer.Method{mercer.SVC{C: 100}, mercer.Ridge{C: 0.1}} {
		c := ringCase(1100, 2, 2)
		var calls atomic.Int64
		c.method, c.settings.Threads, c.kernel = method, 1, kernel.Func[data.Vector](func(a, b data.Vector) float64 {
			calls.Add(1)
			x, y := a.Value[0]-b.Value[0], a.Value[1]-b.Value[1]
			return 1 / (1 + 4*(x*x+y*y))
		})
		var previous int64
		for c.settings.Memory = 20 << 20; c.settings.Memory > 5<<20; c.settings.Memory -= c.settings.Memory / 4 {
			c.mustFit(t)
			count := calls.Swap(0)
			if previous > 0 && count > 5*previous {
				t.Errorf("%s: %d kernel values in %d MB, and %d in a third more", method.Name(), count, c.settings.Memory>>20, previous)
			}
			previous = count
		}
	}
}

func TestProgressRisesToOne(t *testing.T) {
	eachVariant(t, 60, everyKernel, func(t *testing.T, c problem, expression string) {
		var fractions []float64
		c.settings.Progress = func(p mercer.Progress) { fractions = append(fractions, p.Fraction) }
		if c.with(expression).mustFit(t); !slices.IsSorted(fractions) || math.Abs(fractions[len(fractions)-1]-1) > 1e-9 {
			t.Errorf("progress %v", fractions)
		}
	})
}

func TestAFitThatIsCutShortLeavesNoTrace(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	large, small := ringCase(400, 3, 2), ringCase(60, 3, 2)
	fit := func(ctx context.Context, c problem, k kernel.Numeric) (functions []mercer.Function, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err, _ = cause.(error)
			}
		}()
		model, err := mercer.Fit(ctx, c.method, k, c.x, c.y)
		if err != nil {
			return nil, err
		}
		return model.Definition().Functions, nil
	}
	want, err := fit(t.Context(), small, tripwire(0, nil))
	if err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	for n := int64(1); n < 60_000; n += 4999 {
		if _, err := fit(t.Context(), large, tripwire(n, func() { panic(broken) })); !errors.Is(err, broken) {
			t.Fatalf("a panic in value %d reached the caller as %v", n, err)
		}
		if got, err := fit(t.Context(), small, tripwire(0, nil)); !reflect.DeepEqual(got, want) {
			t.Fatalf("after a stop in value %d, the next fit differs (%v)", n, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := fit(ctx, large, tripwire(n, cancel)); !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelling in value %d gave %v", n, err)
		}
	}
}

func TestPredictOneAllocatesNothing(t *testing.T) {
	sparse := ringCase(200, 2, 3)
	for i := range sparse.x {
		sparse.x[i].Index = []int{1, 2, 3 + 37*i}
	}
	scaled := mercer.Settings{Scale: data.ScaleStandard}
	for name, c := range map[string]problem{"dense": ringCase(200, 2, 5), "sparse": sparse, "multi-class": ringCase(200, 4, 5)} {
		for _, k := range []kernel.Numeric{kernel.RBF{}, kernel.Linear{}, kernel.Polynomial{Degree: 2}, kernel.Sum[data.Vector]{kernel.Laplace{}, kernel.Cosine{}}} {
			for _, settings := range []mercer.Settings{{Scale: data.ScaleNone}, scaled, {Probability: true}} {
				c.kernel, c.settings, c.method = k, settings, mercer.SVC{}
				model := c.mustFit(t)
				// The least of several, since a collection empties the pools, and the race detector drops from them.
				least := 1.0
				for try := 0; try < 200 && least > 0; try++ {
					least = testing.AllocsPerRun(1, func() {
						if _, err := model.PredictOne(c.x[7]); err != nil {
							t.Fatal(err)
						}
					})
				}
				if least > 0 {
					t.Errorf("%s, %T, scale %v, probability %v: %v allocations", name, k, settings.Scale, settings.Probability, least)
				}
			}
		}
	}
}
