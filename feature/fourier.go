package feature

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// Fourier returns random Fourier features (Rahimi and Recht, 2007) for an RBF, Laplace, Matern or Manhattan kernel on
// the input features; it ignores any others. Its inner products are k's on average, with an error of about
// 1/√dimension.
func Fourier(k kernel.Numeric, inputs []int, dimension int, seed uint64, options Options) (Map[data.Vector], error) {
	if err := validate(k, inputs); err != nil {
		return nil, err
	}
	if dimension < 1 || len(inputs) == 0 {
		return nil, fmt.Errorf("a Fourier map needs inputs and features, and has %d and %d", len(inputs), dimension)
	}
	frequencyCount := dimension - dimension/2
	if err := options.checkMemory(frequencyCount, len(inputs), denseBytes(frequencyCount, len(inputs))); err != nil {
		return nil, err
	}
	frequencies := rowMajorSamples{make([]float64, frequencyCount*len(inputs)), len(inputs), slices.Clone(inputs)}
	k = resolveUnitGammas(k)
	sampleFrequency, random := kernelspec.FormulaOf(k).SampleFrequency, rand.New(rand.NewPCG(seed, 0))
	if sampleFrequency == nil {
		return nil, errors.New("only rbf, laplace, matern and manhattan kernels have a Fourier map: use the Nyström map")
	}
	for i := range frequencyCount {
		sampleFrequency(frequencies.At(i).Value, random)
	}
	phases := newKernelMap(kernel.Linear{}, frequencies)
	fill := func(ctx context.Context, dst []float64, x data.Samples[data.Vector], pool *parallel.Pool) error {
		return visitBlocks(ctx, phases, x, pool, func(start int, block rowMajorSamples) error {
			return runRanges(ctx, pool, block.Len(), 16, func(lo, hi int) error {
				for i := lo; i < hi; i++ {
					writeSinusoids(dst[(start+i)*dimension:][:dimension], block.At(i).Value)
				}
				return nil
			})
		})
	}
	return denseMap[data.Vector]{k, dimension, fill}, nil
}

// writeSinusoids gives each phase a cosine and a sine, which makes the estimate of k(x,x) exact. If one output is left, it
// gets their sum, which is as unbiased.
func writeSinusoids(dst, phases []float64) {
	amplitude := math.Sqrt(2 / float64(len(dst)))
	for j, phase := range phases {
		if sin, cos := math.Sincos(phase); 2*j+1 < len(dst) {
			dst[2*j], dst[2*j+1] = amplitude*cos, amplitude*sin
		} else {
			dst[2*j] = amplitude * (cos + sin) / math.Sqrt2
		}
	}
}
