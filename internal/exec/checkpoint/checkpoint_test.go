package checkpoint_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/tune"
)

type model = mercer.Model[data.Vector]

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func blobs(rows, classes int) (*data.Matrix, data.Target) {
	x, y, err := generate.Set{Shape: generate.Blobs, Rows: rows, Classes: classes, Extra: 2, Noise: 0.4}.Generate()
	return must(x, err), y
}

func fit(method mercer.Method, rows, classes int, change func(*mercer.Settings)) func(context.Context, mercer.Settings) (*model, error) {
	return func(ctx context.Context, s mercer.Settings) (*model, error) {
		x, y := blobs(rows, classes)
		if change != nil {
			change(&s)
		}
		return s.Fit(ctx, method, kernel.RBF{Gamma: 1}, x, y)
	}
}

func tight(s *mercer.Settings) { s.Tolerance = 1e-7 }

var fits = map[string]func(context.Context, mercer.Settings) (*model, error){
	"one program": fit(mercer.SVC{C: 10}, 4500, 2, tight),
	"nu":          fit(mercer.NuSVR{}, 500, 2, tight),
	"pairs":       fit(mercer.SVC{}, 900, 6, nil),
	"folds":       fit(mercer.SVC{}, 600, 2, func(s *mercer.Settings) { s.Probability = true }),
	"centers":     fit(mercer.Logistic{C: 10}, 3000, 3, func(s *mercer.Settings) { s.Centers, s.Tolerance = 40, 1e-6 }),
	"logistic":    fit(mercer.Logistic{C: 100}, 500, 3, tight),
	"ridge":       fit(mercer.Ridge{C: 100}, 1000, 3, tight),
	"stream": func(ctx context.Context, s mercer.Settings) (*model, error) {
		x, y := blobs(8000, 2)
		stream := must(mercer.Settings{Memory: 4 << 20}.ReadStream(ctx, func(yield func(data.Batch, error) bool) { yield(data.Batch{X: x, Y: y}, nil) }))
		defer stream.Close()
		s.Centers, s.Tolerance = 40, 1e-7
		return s.FitStream(ctx, mercer.SVC{C: 10}, kernel.RBF{}, stream)
	},
	"search": func(ctx context.Context, s mercer.Settings) (*model, error) {
		x, y := blobs(300, 3)
		return tune.Settings{Settings: s, Folds: 3}.Fit(ctx, nil, kernel.RBF{}, x, y)
	},
}

const nameVariable = "MERCER_TEST_FIT"

// TestMain lets the program be started for one fit, with a checkpoint path and a report count as arguments. The fit blocks
// once the checkpoint has changed after that many progress reports. Progress.Fraction would not do in place of the count:
// depending on the instruction set, it can pass any value only in the last round.
func TestMain(m *testing.M) {
	name := os.Getenv(nameVariable)
	if name == "" {
		m.Run()
		return
	}
	path, settle, halfway := os.Args[1], checkpoint.Hurry(), [][]byte{}
	remainingReports := must(strconv.Atoi(os.Args[2]))
	must(fits[name](context.Background(), mercer.Settings{Checkpoint: path, Threads: 1, Progress: func(mercer.Progress) {
		if remainingReports--; remainingReports > 0 {
			return
		}
		settle()
		now, _ := os.ReadFile(path)
		if halfway = append(halfway, now); !bytes.Equal(now, halfway[0]) {
			fmt.Println("saved")
			_, _ = os.Stdin.Read(make([]byte, 1))
		}
	}}))
}

func TestResumeAfterAKill(t *testing.T) {
	for name, fit := range fits {
		t.Run(name, func(t *testing.T) {
			// A solver reports each of its rounds, and a job that is recalled reports once.
			var reports [3]int
			run := func(i int, path string) mercer.Definition[data.Vector] {
				return must(fit(t.Context(), mercer.Settings{Checkpoint: path, Progress: func(mercer.Progress) { reports[i]++ }})).Definition()
			}
			want, path := run(0, ""), filepath.Join(t.TempDir(), "checkpoint")
			child := exec.CommandContext(t.Context(), must(os.Executable()), path, strconv.Itoa(reports[0]/2))
			child.Env, child.Stderr = append(os.Environ(), nameVariable+"="+name), os.Stderr
			must(child.StdinPipe())
			output := bufio.NewScanner(must(child.StdoutPipe()))
			if err := child.Start(); err != nil || !output.Scan() || child.Process.Kill() != nil || child.Wait() == nil {
				t.Fatalf("the fit was not killed on its way: %v", err)
			}
			got, again := run(1, path), run(2, path)
			if !got.Summary.Converged || math.Abs(got.Summary.Objective/want.Summary.Objective-1) > 1e-6 || again.Summary.Objective != got.Summary.Objective {
				t.Errorf("the objective is %v, and then %v, but should be %v", got.Summary.Objective, again.Summary.Objective, want.Summary.Objective)
			}
			if best, _ := want.Search.Winner(); want.Search != nil && got.Search.Trials[got.Search.Best].Point != best.Point {
				t.Errorf("the search found %+v, not %+v", got.Search, want.Search)
			}
			if c := want.Calibration; c != nil && math.Abs(got.Calibration.Sigmoids[0].Slope/c.Sigmoids[0].Slope-1) > 1e-2 {
				t.Errorf("the calibration is %v, not %v", got.Calibration, c)
			}
			if t.Log("reports afresh, resumed and finished:", reports); reports[1] >= reports[0] || reports[2] >= reports[1] {
				t.Error("the work was done again")
			}
		})
	}
}

func TestOtherWorkIsRefused(t *testing.T) {
	x, y := blobs(60, 2)
	otherX, otherY := blobs(60, 3)
	path := filepath.Join(t.TempDir(), "checkpoint")
	s := mercer.Settings{Checkpoint: path}
	with := func(change func(*mercer.Settings)) mercer.Settings {
		changed := s
		change(&changed)
		return changed
	}
	outcome := func(_ *model, err error) error { return err }
	ctx, svc, rbf := t.Context(), mercer.SVC{}, kernel.RBF{}
	must(s.Fit(ctx, svc, rbf, x, y))
	saved := must(os.ReadFile(path))
	for name, err := range map[string]error{
		"rows":      outcome(s.Fit(ctx, svc, rbf, otherX, y)),
		"target":    outcome(s.Fit(ctx, svc, rbf, x, otherY)),
		"method":    outcome(s.Fit(ctx, mercer.Logistic{}, rbf, x, y)),
		"C":         outcome(s.Fit(ctx, mercer.SVC{C: 2}, rbf, x, y)),
		"kernel":    outcome(s.Fit(ctx, svc, kernel.RBF{Gamma: 3}, x, y)),
		"tolerance": outcome(with(tight).Fit(ctx, svc, rbf, x, y)),
		"weights":   outcome(with(func(s *mercer.Settings) { s.Weights = slices.Repeat([]float64{2}, 60) }).Fit(ctx, svc, rbf, x, y)),
		"search":    outcome(tune.Settings{Settings: s}.Fit(ctx, svc, rbf, x, y)),
	} {
		if err == nil || !strings.Contains(err.Error(), "other data or settings") {
			t.Errorf("another %s gave %v", name, err)
		}
	}
	if err := outcome(with(func(s *mercer.Settings) { s.Threads, s.Memory = 1, 1<<30 }).Fit(ctx, svc, rbf, x, y)); err != nil {
		t.Errorf("other limits gave %v", err)
	}
	flipped := slices.Clone(saved)
	flipped[len(flipped)/2]++
	for content, cause := range map[string]string{string(flipped): "corrupt", string(saved[:len(saved)-1]): "corrupt", "1 1:2\n": "not a checkpoint"} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := outcome(s.Fit(ctx, svc, rbf, x, y)); err == nil || !strings.Contains(err.Error(), cause) || string(must(os.ReadFile(path))) != content {
			t.Errorf("got %v, want %q and the file as it was", err, cause)
		}
	}
}

func TestAKernelOfYourOwnIsKnownByItsValues(t *testing.T) {
	s, words, y := mercer.Settings{Checkpoint: filepath.Join(t.TempDir(), "checkpoint")}, data.Slice[string]{"a", "bb", "ccc", "dddd"}, data.Numbers(0, 0, 1, 1)
	for i, factor := range []float64{1, 1, 2} {
		k := kernel.Func[string](func(a, b string) float64 { return factor * float64(len(a)*len(b)) })
		if _, err := s.Fit(t.Context(), nil, k, words, y); (err != nil) != (i == 2) {
			t.Errorf("fit %d gave %v", i, err)
		}
	}
}

func TestOnlyFinishedWorkIsRestored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "checkpoint")
	var runs atomic.Int32
	for range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		_ = checkpoint.Run(ctx, path, codec.Hash{}, func(ctx context.Context, root *checkpoint.Node) error {
			for part := range 3 {
				_, _, _ = root.Child(part).Once(ctx, func() (int, error) {
					if runs.Add(1); part == 1 {
						return 0, errors.New("failure")
					} else if part == 2 {
						cancel() // The result of work that was stopped is undefined.
					}
					return part, nil
				})
			}
			return nil
		})
		cancel()
	}
	if runs.Load() != 3+2+2 {
		t.Errorf("the parts ran %d times", runs.Load())
	}
}

func TestAFailedWriteStopsTheWork(t *testing.T) {
	dir := t.TempDir()
	err := checkpoint.Run(t.Context(), filepath.Join(dir, "checkpoint"), codec.Hash{}, func(ctx context.Context, root *checkpoint.Node) error {
		if err := os.Remove(dir); err != nil {
			return err
		}
		root.SaveState(1)
		<-ctx.Done()
		return context.Cause(ctx)
	})
	if err == nil || !strings.Contains(err.Error(), "can't write") {
		t.Errorf("got %v", err)
	}
}

func TestASearchThatLackedMemoryResumesWithMore(t *testing.T) {
	x, y := blobs(2000, 2)
	s := tune.Settings{Checkpoint: filepath.Join(t.TempDir(), "checkpoint"), Centers: 600, Memory: 12 << 20, Folds: 2}
	if _, err := s.CrossValidate(t.Context(), nil, kernel.RBF{}, x, y); err == nil || !strings.Contains(err.Error(), "the centers need") {
		t.Fatalf("got %v", err)
	}
	s.Memory = 0
	if _, err := s.CrossValidate(t.Context(), nil, kernel.RBF{}, x, y); err != nil {
		t.Error(err)
	}
}
