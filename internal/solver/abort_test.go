package solver_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/solver/loss"
	"github.com/mercer-ml/mercer/internal/solver/newton"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/kernel"
)

var errDevice = errors.New("the device failed")

// failingSource fails the one Fill or Accumulate whose number, from 1, is failingCall. It is for one thread.
type failingSource struct {
	gram.Source
	failingCall, callCount int
}

func (s *failingSource) Single() gram.Matrix[float32] {
	return failingMatrix[float32]{s.Source.Single(), s}
}

func (s *failingSource) Double() gram.Matrix[float64] {
	return failingMatrix[float64]{s.Source.Double(), s}
}

func (s *failingSource) countCall() (fails bool) {
	s.callCount++
	return s.callCount == s.failingCall
}

type failingMatrix[T simd.Float] struct {
	gram.Matrix[T]
	source *failingSource
}

func (m failingMatrix[T]) Columns(cols []int32) gram.Columns[T] {
	return failingColumns[T]{m.Matrix.Columns(cols), m.source}
}

type failingColumns[T simd.Float] struct {
	gram.Columns[T]
	source *failingSource
}

func (c failingColumns[T]) Fill(ctx context.Context, dst [][]T, rows []int32) error {
	if !c.source.countCall() {
		return c.Columns.Fill(ctx, dst, rows)
	}
	for _, row := range dst {
		row[0] = T(math.NaN())
	}
	return errDevice
}

func (c failingColumns[T]) Accumulate(ctx context.Context, dst []float64, rows []int32, coef []float64) error {
	if !c.source.countCall() {
		return c.Columns.Accumulate(ctx, dst, rows, coef)
	}
	dst[0] = math.NaN()
	return errDevice
}

func TestSolversReturnTheErrorOfAnyMatrixOperation(t *testing.T) {
	const sampleCount = 600
	random, x, y := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], sampleCount), make([]float64, sampleCount)
	weights := slices.Repeat([]float64{1}, sampleCount)
	block := smo.VariableBlock{Linear: make([]float64, sampleCount), Lower: make([]float64, sampleCount), Upper: make([]float64, sampleCount)}
	for i := range x {
		y[i] = float64(i % 2)
		x[i] = data.Point(y[i]+random.NormFloat64(), random.NormFloat64())
		block.Linear[i], block.Lower[i], block.Upper[i] = 1-2*y[i], y[i]-1, y[i]
	}
	matrix := gram.NewTiledSource(kernel.RBF{Gamma: 0.5}, x, nil)
	for name, solve := range map[string]func(gram.Source) error{
		"smo": func(k gram.Source) error {
			_, err := smo.Solve(t.Context(), smo.Problem{Blocks: []smo.VariableBlock{block}}, k, smo.Settings{Tolerance: 1e-7, BlockBytes: smo.MinBlockBytes})
			return err
		},
		"newton": func(k gram.Source) error {
			problem := newton.Problem{Loss: loss.Logistic{Classes: 2}, Y: [][]float64{y}, Weights: weights}
			_, err := newton.Solve(t.Context(), problem, k, newton.Settings{Tolerance: 1e-3, ExtraBytes: 1 << 24, Progress: func(float64) {}})
			return err
		},
		"nystrom": func(k gram.Source) error {
			rows := nystrom.Block{Matrix: k, Rows: gram.Range(sampleCount), Centers: gram.Range(20), Y: y, Weights: weights}
			_, err := nystrom.Solve(t.Context(), nystrom.Problem{Loss: loss.Logistic{Classes: 2}, Rows: rows, Sample: rows}, nystrom.Settings{Tolerance: 1e-3})
			return err
		},
	} {
		counter := &failingSource{Source: matrix}
		if err := solve(counter); err != nil || counter.callCount == 0 {
			t.Fatalf("%s made %d calls without a failure, and returned %v", name, counter.callCount, err)
		}
		for call := counter.callCount; call > 0; call -= 1 + call/20 {
			if err := solve(&failingSource{Source: matrix, failingCall: call}); !errors.Is(err, errDevice) {
				t.Errorf("%s returned %v after call %d of %d failed", name, err, call, counter.callCount)
			}
		}
	}
}
