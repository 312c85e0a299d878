// Package kerneltest checks that a kernel of your own behaves as fits and predictions need it to.
package kerneltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/kernel/psd"
)

const (
	repeatedSamples = 100 // the most samples whose pairs are evaluated again and again
	goroutines      = 4
)

// Check returns an error unless, on the given samples, k is finite, symmetric, positive semi-definite, deterministic
// and safe for concurrent use. A few dozen varied samples are enough; include empty and extreme ones. Run the test with
// -race, which finds unsafe sharing even when the values come out right.
func Check[S any](k kernel.Kernel[S], samples ...S) error {
	if err := kernel.Validate(k); err != nil {
		return err
	}
	few := samples[:min(len(samples), repeatedSamples)]
	first := make([]float64, len(few)*len(few))
	for pair := range first {
		first[pair] = k.Eval(few[pair/len(few)], few[pair%len(few)])
	}
	// Going backwards exposes state that one call leaves for the next.
	repeat := func(start int) error {
		for step := range first {
			pair := (start + len(first) - 1 - step) % len(first)
			i, j := pair/len(few), pair%len(few)
			if again := k.Eval(few[i], few[j]); math.Float64bits(again) != math.Float64bits(first[pair]) {
				return fmt.Errorf("k(row %d, row %d) was %v and then %v", i+1, j+1, first[pair], again)
			}
		}
		return nil
	}
	if err := repeat(0); err != nil {
		return fmt.Errorf("not deterministic: %w", err)
	}

	var running sync.WaitGroup
	errs := make([]error, goroutines)
	for g := range errs {
		running.Go(func() { errs[g] = repeat(g * len(first) / goroutines) })
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return fmt.Errorf("not safe for concurrent use: %w", err)
	}

	result, err := psd.Check(context.Background(), k, data.Slice[S](samples), psd.Options{})
	if result.Refuted() {
		return errors.New(result.String())
	}
	return err
}
