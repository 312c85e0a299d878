package mercer_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

// computeMMDByDefinition is the unbiased estimate, as three means of kernel values.
func computeMMDByDefinition[S any](k kernel.Kernel[S], x, y data.Slice[S]) float64 {
	mean := func(a, b data.Slice[S], skipsDiagonal bool) float64 {
		var sum, count float64
		for i := range a {
			for j := range b {
				if i != j || !skipsDiagonal {
					sum, count = sum+k.Eval(a[i], b[j]), count+1
				}
			}
		}
		return sum / count
	}
	return mean(x, x, true) + mean(y, y, true) - 2*mean(x, y, false)
}

func TestMMDStatisticMatchesItsDefinition(t *testing.T) {
	x, y := generateGaussianRows(1, 450, 3, 4), generateGaussianRows(2, 130, 3, 4.3)
	x, y = append(x, x[:7]...), append(y, x[3:9]...) // Equal rows are distinct observations.
	s := mercer.Settings{Scale: data.ScaleNone}
	for _, expression := range []string{"rbf", "linear", "laplace+poly"} {
		r := succeeded(s.ComputeMMD(t.Context(), succeeded(kernel.Parse(expression)), x, y, 19))
		if expected := computeMMDByDefinition(r.Kernel, x, y); math.Abs(r.Statistic/expected-1) > 1e-9 || r.PValue != 0.05 {
			t.Errorf("%s: the statistic is %v with the p-value %v, expected %v with 0.05", expression, r.Statistic, r.PValue, expected)
		}
	}
	k, pooled := kernel.RBF{Gamma: 0.5}, slices.Concat(x[:20], y[:30])
	matrix := computeKernelRows(k, pooled, pooled)
	if r, expected := succeeded(s.ComputeMMD(t.Context(), kernel.Precomputed{}, matrix[:20], matrix[20:], 0)), computeMMDByDefinition(k, x[:20], y[:30]); math.Abs(r.Statistic-expected) > 1e-12 {
		t.Errorf("precomputed: the statistic is %v, expected %v", r.Statistic, expected)
	}
	words, others := data.Slice[string]{"banana", "bandana", "cabana"}, data.Slice[string]{"lemon", "melon"}
	if r, expected := succeeded(s.ComputeMMD(t.Context(), kernel.Spectrum{Length: 2}, words, others, 0)), computeMMDByDefinition(kernel.Spectrum{Length: 2}, words, others); math.Abs(r.Statistic-expected) > 1e-12 {
		t.Errorf("strings: the statistic is %v, expected %v", r.Statistic, expected)
	}
}

// The rows have few values, so many splits tie with the observed one.
func TestMMDPValueMatchesFullEnumeration(t *testing.T) {
	const firstCount, permutations = 4, 20_000
	var pooled data.Slice[data.Vector]
	for _, value := range []float64{0.1, 0.1, 0.1, 0.7, 0.1, 0.7, 0.7, 0.7, 0.7, 0.3} {
		pooled = append(pooled, data.Point(value))
	}
	k := kernel.RBF{Gamma: 2}
	observed, atLeast, total := computeMMDByDefinition(k, pooled[:firstCount], pooled[firstCount:]), 0.0, 0.0
	for mask := range uint(1) << len(pooled) {
		if bits.OnesCount(mask) != firstCount {
			continue
		}
		var sides [2]data.Slice[data.Vector]
		for i, v := range pooled {
			sides[mask>>i&1] = append(sides[mask>>i&1], v)
		}
		if total++; computeMMDByDefinition(k, sides[0], sides[1]) >= observed-1e-12 {
			atLeast++
		}
	}
	r := succeeded(mercer.Settings{Scale: data.ScaleNone}.ComputeMMD(t.Context(), k, pooled[:firstCount], pooled[firstCount:], permutations))
	if expected := atLeast / total; math.Abs(r.PValue-expected) > 4*math.Sqrt(expected*(1-expected)/permutations) {
		t.Errorf("the p-value is %v, expected %v", r.PValue, expected)
	}
}

// generateCustomers has a row counter, a skewed amount with missing values, and a category with rare levels.
func generateCustomers(t *testing.T, random *rand.Rand, rowCount int, amountFactor float64) *table.Dataset {
	t.Helper()
	return generateDataset(t, "n,amount,age,city", "", 0, rowCount, func(i int) string {
		amount := fmt.Sprint(amountFactor * 1000 * math.Exp(random.NormFloat64()))
		if random.IntN(15) == 0 {
			amount = ""
		}
		return fmt.Sprintf("%d,%s,%.3f,city%d", i, amount, 40+10*random.NormFloat64(), int(2*random.ExpFloat64()))
	})
}

func TestMMDPValuesAreUniformUnderTheNullHypothesis(t *testing.T) {
	// With 19 permutations, a p-value is uniform on the multiples of 0.05. The limit is the 0.999 quantile of χ² with 19
	// degrees of freedom.
	const trialCount, permutations, maxChiSquared = 600, 19, 43.8
	random := rand.New(rand.NewPCG(1, 2))
	for name, test := range map[string]func(s mercer.Settings) (mercer.MMD[data.Vector], error){
		"samples": func(s mercer.Settings) (mercer.MMD[data.Vector], error) {
			return s.ComputeMMD(t.Context(), kernel.RBF{}, generateGaussianRows(2*s.Seed, 25, 3, 50), generateGaussianRows(2*s.Seed+1, 8, 3, 50), permutations)
		},
		"tables": func(s mercer.Settings) (mercer.MMD[data.Vector], error) {
			return s.ComputeTableMMD(t.Context(), kernel.RBF{}, generateCustomers(t, random, 15, 1), generateCustomers(t, random, 40, 1), permutations)
		},
	} {
		var counts [permutations + 1]float64
		for seed := range uint64(trialCount) {
			counts[int(math.Round(succeeded(test(mercer.Settings{Seed: seed})).PValue*(permutations+1)))-1]++
		}
		chiSquared, expected := 0.0, float64(trialCount)/(permutations+1)
		for _, count := range counts {
			chiSquared += (count - expected) * (count - expected) / expected
		}
		if chiSquared > maxChiSquared {
			t.Errorf("%s: the counts of the p-values are %v, with χ² = %.1f", name, counts, chiSquared)
		}
	}
}

func TestMMDDetectsDifferencesBetweenTables(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	constant := func(plan string) *table.Dataset {
		return generateDataset(t, "size,plan", "", 0, 40, func(int) string { return fmt.Sprint(random.Float64(), ",", plan) })
	}
	for name, tables := range map[string][2]*table.Dataset{
		"a larger amount":             {generateCustomers(t, random, 200, 1), generateCustomers(t, random, 150, 3)},
		"a category of only one file": {constant("basic"), constant("premium")},
	} {
		if r := succeeded(mercer.Settings{}.ComputeTableMMD(t.Context(), kernel.RBF{}, tables[0], tables[1], 99)); r.PValue != 0.01 {
			t.Errorf("%s: the p-value is %v, expected 0.01", name, r.PValue)
		}
	}
}

func TestMMDIsIndependentOfThreads(t *testing.T) {
	x, y := generateGaussianRows(1, 300, 2, 0), generateGaussianRows(2, 300, 2, 0)
	one := succeeded(mercer.Settings{Threads: 1}.ComputeMMD(t.Context(), kernel.RBF{}, x, y, 200))
	if many := succeeded(mercer.Settings{}.ComputeMMD(t.Context(), kernel.RBF{}, x, y, 200)); one.Statistic != many.Statistic || one.PValue != many.PValue {
		t.Errorf("one thread gave %+v, and all gave %+v", one, many)
	}
}

func TestMMDRejectsInvalidInput(t *testing.T) {
	x := generateGaussianRows(1, 10, 2, 0)
	for _, c := range []struct {
		settings     mercer.Settings
		other        data.Slice[data.Vector]
		permutations int
		expected     string
	}{
		{mercer.Settings{}, x[:1], 0, "at least 2 rows"},
		{mercer.Settings{}, x, -1, "number of permutations"},
		{mercer.Settings{}, x, mercer.MaxPermutations + 1, "number of permutations"},
		{mercer.Settings{Weights: make([]float64, 20)}, x, 0, "no row weights"},
		{mercer.Settings{Memory: 1000}, x, 0, "memory limit"},
		{mercer.Settings{}, generateGaussianRows(1, 10, 3, 0), 0, "has 3 features"},
	} {
		if _, err := c.settings.ComputeMMD(t.Context(), kernel.RBF{}, x, c.other, c.permutations); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("the error is %v, expected one with %q", err, c.expected)
		}
	}
	_, err := mercer.Settings{}.ComputeMMD(t.Context(), kernel.RBF{}, x, data.Slice[data.Vector]{x[0], data.Point(1, math.NaN())}, 0)
	if rowError, ok := errors.AsType[*mercer.RowError](err); !ok || rowError.Row != len(x)+1 {
		t.Errorf("a NaN in the last row gave the error %v", err)
	}
}
