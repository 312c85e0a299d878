package mercer_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/kernel"
)

var sweepProblems = flag.Int("problems", 300, "the number of random problems to check the optimality of")

func logUniform(r *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomRows draws values of one kind, at any scale and offset, with rows that repeat or nearly do. It also returns the
// mean squared distance of a row from the offset.
func randomRows(r *rand.Rand, rows int) (c problem, spread, offset float64) {
	features, scale, density, draw := 1+r.IntN(12), 1.0, 1.0, r.NormFloat64
	switch r.IntN(7) {
	case 0:
		features, density, draw = 40+r.IntN(200), 0.08, func() float64 { return 1 }
	case 1:
		features, scale, draw = 60+r.IntN(40), 50, func() float64 { return float64(r.IntN(6)) }
	case 2:
		features, density, scale = 30+r.IntN(100), 0.1, oneOf(r, 1, logUniform(r, 1e-8, 1e8))
	case 3, 4:
		scale = logUniform(r, 1e-8, 1e8)
	case 5:
		offset = logUniform(r, 1, 1e8)
	}
	c.x, c.y = make(data.Slice[data.Vector], rows), data.Numbers(make([]float64, rows)...)
	jitter := oneOf(r, 0, 0, 0, logUniform(r, 1e-12, 1e-3))
	for i := range c.x {
		if c.y.Values[i] = r.NormFloat64() / 2; i > 0 && r.IntN(8) == 0 {
			earlier := r.IntN(i)
			c.x[i], c.y.Values[i] = c.x[earlier], oneOf(r, c.y.Values[i], c.y.Values[earlier])
			continue
		}
		for feature := range features {
			if r.Float64() < density {
				value := draw()
				c.x[i].Index, c.x[i].Value = append(c.x[i].Index, feature+1), append(c.x[i].Value, offset+scale*value)
				c.y.Values[i] += math.Sin(value*float64(1+feature%3)) / math.Sqrt(float64(features)*density)
			}
		}
	}
	c = c.mapped(func(_, _ int, value float64) float64 { return value + jitter*scale*r.NormFloat64() })
	return c, scale * scale * float64(features) * density, offset
}

// randomKernel has ordinary parameters three times in four, and otherwise extreme ones.
func randomKernel(r *rand.Rand, spread, offset float64) (k kernel.Numeric, liftable bool) {
	ordinary := logUniform(r, 1e-2, 1e1)
	gamma := oneOf(r, ordinary, ordinary, ordinary, logUniform(r, 1e-8, 1e6)) / spread
	if r.IntN(4) > 0 {
		return oneOf[kernel.Numeric](r, kernel.RBF{Gamma: gamma}, kernel.RBF{Gamma: gamma}, kernel.RBF{Gamma: gamma}, kernel.Laplace{Sigma: 1 / math.Sqrt(gamma)},
			kernel.Manhattan{Gamma: math.Sqrt(gamma)}, kernel.Matern{Nu: oneOf(r, 1.5, 2.5), Length: 1 / math.Sqrt(gamma)}), false
	}
	polynomial := kernel.Polynomial{Degree: 1 + r.IntN(3), Gamma: min(gamma, 1/(spread+offset*offset)), Coef0: oneOf(r, 0.0, 1, 1)}
	k = oneOf[kernel.Numeric](r, polynomial, polynomial, kernel.Linear{}, kernel.Cosine{})
	return k, k != polynomial || polynomial.Degree == 1
}

func randomProblem(r *rand.Rand, rows int) problem {
	c, spread, offset := randomRows(r, rows)
	var liftable bool
	if c.kernel, liftable = randomKernel(r, spread, offset); liftable {
		c.settings.Space = oneOf(r, mercer.SpaceKernel, mercer.SpaceLifted)
	}
	ordinary, noBias, unit := logUniform(r, 1e-2, 1e3), r.IntN(4) == 0, oneOf(r, 1, 1, math.Pow10(r.IntN(17)-8))
	penalty := oneOf(r, ordinary, ordinary, ordinary, logUniform(r, 1e-8, 1e8))
	if c.kernel == (kernel.Linear{}) && r.IntN(4) > 0 {
		penalty /= spread
	}
	weights := mercer.ClassWeights{Balanced: r.IntN(5) == 0}
	c.method = oneOf[mercer.Method](r, mercer.SVC{C: penalty, NoBias: noBias, ClassWeights: weights}, mercer.NuSVC{Nu: 0.1 + 0.6*r.Float64()},
		mercer.SVR{C: penalty * unit, Epsilon: new(oneOf(r, 0, 0.1, 0.5) * unit), NoBias: noBias},
		mercer.NuSVR{C: penalty * unit, Nu: logUniform(r, 0.01, 1)}, mercer.OneClass{Nu: logUniform(r, 0.001, 0.99)},
		mercer.Logistic{C: penalty, NoBias: noBias, ClassWeights: weights}, mercer.Ridge{C: penalty, NoBias: noBias})
	c.settings.Tolerance = oneOf(r, 0, 0, 1e-6)
	ranked, classes, shift := slices.Sorted(slices.Values(c.y.Values)), oneOf(r, 2, 2, 3, 5), oneOf(r, 0, 0, logUniform(r, 1, 1e6))
	for i, value := range c.y.Values {
		if rank, _ := slices.BinarySearch(ranked, value); c.method.Task() == mercer.Classification {
			c.y.Values[i] = float64(rank * classes / rows)
		} else {
			c.y.Values[i] = unit * (value + shift*indicator(!noBias))
		}
	}
	if c.method.Task() == mercer.Regression {
		c.settings.Tolerance *= unit
	}
	for range oneOf(r, 0, 0, rows) {
		c.settings.Weights = append(c.settings.Weights, math.Exp(r.NormFloat64()/2))
	}
	if name := c.method.Name(); r.IntN(6) == 0 && !strings.HasPrefix(name, "nu-") && name != "one-class" {
		c.settings.Centers = 1 + r.IntN(min(rows, 30))
	}
	return c
}

// judge fits a problem, fails the test if the result is wrong, and says what kind of result it was.
func (c problem) judge(t *testing.T) (outcome string) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	c.settings.Scale = data.ScaleNone
	model, err := c.settings.Fit(ctx, c.method, c.kernel, c.x, c.y)
	if err != nil {
		t.Logf("%s%+v with %#v on %d rows, %+v: %v", c.method.Name(), parametersOf(c.method), c.kernel, len(c.x), c.x[0].Value[:min(2, len(c.x[0].Value))], err)
	}
	switch {
	case err == nil:
		a := c.audit(model)
		if err := a.check(); err != nil {
			t.Error(err)
		}
		if a.rounding > a.Summary.Tolerance {
			return "optimal, as far as the audit's float64 can tell"
		}
		return "optimal"
	case errors.Is(err, mercer.ErrNotConverged) && !model.Summary().Converged:
		return "said that it did not converge"
	case strings.Contains(err.Error(), "infeasible"), strings.Contains(err.Error(), "two classes"):
		return "refused as infeasible"
	case strings.Contains(err.Error(), "no margin"):
		if margin := c.narrowestMargin(ctx); margin > 1e-13 {
			t.Errorf("refused, but the squared margin may be %g of the kernel's size", margin)
		}
		return "refused, since the classes' hulls meet"
	}
	t.Error(err)
	return "failed"
}

// narrowestMargin bounds the margin of a nu-SVC: it finds points of two classes' reduced hulls, and returns their squared
// distance as a share of the kernel's size. The solver only proposes the points.
func (c problem) narrowestMargin(ctx context.Context) float64 {
	k, narrowest := gram.NewTiledSource(c.kernel, c.x, nil), math.Inf(1)
	classes := slices.Compact(slices.Sorted(slices.Values(c.y.Values)))
	for i, earlier := range classes {
		for _, later := range classes[i+1:] {
			program, total := c.hulls(earlier, later)
			s := succeeded(smo.Solve(ctx, program, k, smo.Settings{Tolerance: 1e-14 * total * slices.Max(k.Diagonal())}))
			var distance float64
			for a, x := range c.x {
				for b := 0; b < len(c.x) && s.Coef[a] != 0; b++ {
					distance += s.Coef[a] / total * s.Coef[b] / total * c.kernel.Eval(x, c.x[b])
				}
			}
			narrowest = min(narrowest, distance/slices.Max(k.Diagonal()))
		}
	}
	return narrowest
}

// hulls is the dual of a nu-SVC, in which the coefficients of each class have the returned total.
func (c problem) hulls(classes ...float64) (program smo.Problem, total float64) {
	program.Constraint = smo.FixEachBlock
	var sums []float64
	for side, class := range classes {
		n := len(c.x)
		l := smo.VariableBlock{Linear: make([]float64, n), Lower: make([]float64, n), Upper: make([]float64, n), Start: make([]float64, n)}
		for row, y := range c.y.Values {
			l.Start[row] = float64(2*side-1) * c.weight(row) * indicator(y == class)
			l.Lower[row], l.Upper[row] = min(0, l.Start[row]), max(0, l.Start[row])
		}
		program.Blocks, sums = append(program.Blocks, l), append(sums, floats.Norm(l.Start, 1))
	}
	total = parametersOf(c.method).nu * floats.Sum(sums) / 2
	for side, l := range program.Blocks {
		floats.Scale(total/sums[side], l.Start)
	}
	return program, total
}

func sweep(t *testing.T, count int, draw func(seed uint64) problem) {
	outcomes, ran := map[string]int{}, 0
	for seed := range count {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			outcomes[draw(uint64(seed)).judge(t)]++
			ran++
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%6d %s", outcomes[outcome], outcome)
	}
	if outcomes["optimal"] < ran*85/100 {
		t.Errorf("only %d of %d problems were solved", outcomes["optimal"], ran)
	}
}

func TestRandomProblemsMeetTheOptimalityConditions(t *testing.T) {
	sweep(t, *sweepProblems, func(seed uint64) problem {
		r := rand.New(rand.NewPCG(seed, 1))
		return randomProblem(r, int(logUniform(r, 6, 100)))
	})
}

// Little memory means small working sets, which sends modest problems through shrinking and the cache.
func TestProblemsLargerThanAWorkingSetMeetTheOptimalityConditions(t *testing.T) {
	sweep(t, max(1, *sweepProblems/30), func(seed uint64) problem {
		c := randomProblem(rand.New(rand.NewPCG(seed, 2)), 700)
		if name := c.method.Name(); name != "logistic" && name != "ridge" && c.settings.Centers == 0 && c.settings.Space != mercer.SpaceLifted {
			c.settings.Memory = 6 << 20
		}
		return c
	})
}
