package kerneltest_test

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/kerneltest"
)

func TestEachFaultIsNamed(t *testing.T) {
	var previous atomic.Int64
	for expected, k := range map[string]kernel.Func[int64]{
		"is nil":              nil,
		"undefined":           func(a, b int64) float64 { return math.Sqrt(float64(a*b - 2)) },
		"but k(row 5, row 1)": func(a, _ int64) float64 { return float64(a) },
		"negative":            func(a, b int64) float64 { return float64(max(a, b)) },
		"not deterministic":   func(a, b int64) float64 { return float64(a*b + previous.Swap(a)) },
	} {
		if err := kerneltest.Check(k, 1, 2, 3, 4, 5); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: %v", expected, err)
		}
	}
}

// In a bubble, a sleeping call resumes only once every other goroutine is blocked, so the calls always overlap.
func TestSharedStateIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared atomic.Int64
		k := kernel.Func[int64](func(a, b int64) float64 {
			shared.Store(a)
			time.Sleep(time.Second)
			return float64(shared.Load() * b)
		})
		if err := kerneltest.Check(k, 1, 2, 3, 4, 5); err == nil || !strings.Contains(err.Error(), "not safe for concurrent use") {
			t.Errorf("error = %v, expected one that names concurrent use", err)
		}
	})
}

func ExampleCheck() {
	smaller := kernel.Func[int](func(a, b int) float64 { return float64(min(a, b)) })
	fmt.Println(kerneltest.Check(smaller, 0, 1, 2, 30, 400))
	fmt.Println(kerneltest.Check(smaller, 0, 1, -2))
	// Output:
	// <nil>
	// not a kernel: k(row 3, row 3) = -2, which is negative
}
