package dataset_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

func TestWorkerWithAnotherInstructionSetUsesTheLearnedWeights(t *testing.T) {
	const rowCount = 100
	random, x, y := rand.New(rand.NewPCG(1, 1)), make(data.Slice[data.Vector], rowCount), make([]float64, rowCount)
	for i := range x {
		x[i] = data.Point(random.NormFloat64(), 50*random.NormFloat64(), random.NormFloat64())
		y[i] = math.Sin(2 * x[i].Value[0])
	}
	d, err := dataset.New(t.Context(), exec.Env{}, dataset.Settings{LearnWeights: true}, mercer.SVR{}, kernel.RBF{}, x, data.Numbers(y...))
	if err != nil {
		t.Fatal(err)
	}
	var store sync.Map
	hash, err := d.Share(t.Context(), func(_ context.Context, content []byte) (codec.Hash, error) {
		store.Store(codec.Sum(content), content)
		return codec.Sum(content), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	computeMatrix := func(p *dataset.Problem) []float64 {
		values := make([]float64, rowCount*rowCount)
		if err := p.Matrix.Double().Block(t.Context(), values, rowCount, gram.Range(rowCount), gram.Range(rowCount)); err != nil {
			t.Fatal(err)
		}
		return values
	}
	expected := computeMatrix(&d.Problem)

	defer func(original *simd.Set) { simd.Active = original }(simd.Active)
	simd.Active = simd.Available()[0]
	worker := exec.WorkerEnv{Pool: parallel.New(1),
		Source: func(_ context.Context, h codec.Hash) ([]byte, error) {
			content, _ := store.Load(h)
			return content.([]byte), nil
		},
		Cache: func(_ codec.Hash, open func() (any, error)) (any, error) { return open() }}
	opened, err := dataset.OpenProblem(t.Context(), worker, hash)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(computeMatrix(opened), expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Error("the worker's kernel matrix differs from the client's")
	}
}
