package exec

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

var errNegative = errors.New("negative")

type multiply struct{ By int }

type product struct{ value, memoryBudget int }

func (m multiply) Run(_ context.Context, env Env, shared int) (product, error) {
	if m.By < 0 {
		return product{}, errNegative
	}
	return product{m.By * shared, env.MemoryBudget}, nil
}

func TestBatchKeepsOrderAndStaysInsideTheMemory(t *testing.T) {
	// There is room for only one job at a time, which then gets all that is left.
	got, err := (Batch[int, product, multiply]{Shared: 7, Jobs: []multiply{{1}, {2}, {3}}, RequiredBytes: 100}).Run(t.Context(), Env{Pool: parallel.New(0), MemoryBudget: 150})
	if expected := []product{{7, 50}, {14, 50}, {21, 50}}; err != nil || !slices.Equal(got, expected) {
		t.Errorf("got %v, %v; expected %v", got, err, expected)
	}
}

func TestBatchReturnsAJobsError(t *testing.T) {
	if _, err := (Batch[int, product, multiply]{Shared: 7, Jobs: []multiply{{1}, {-1}, {3}}, RequiredBytes: 1}).Run(t.Context(), Env{Pool: parallel.New(0), MemoryBudget: 1000}); !errors.Is(err, errNegative) {
		t.Errorf("got %v", err)
	}
}
