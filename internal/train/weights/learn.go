// Package weights learns a distance kernel from the training rows: a weight for each feature and, optionally, a monotone
// warp of each, a linear mixing of them, and the amplitudes of a sum of such kernels.
//
// It maximizes the marginal likelihood of a Gaussian process by Adam steps on minibatches, so a step's cost does not grow
// with the rows. Results depend on the seed, and not on the number of threads.
package weights

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Profile is a kernel as a function of the difference d between two encoded rows.
type Profile int

// The profiles.
const (
	Manhattan Profile = iota // exp(−‖d‖₁)
	Gaussian                 // exp(−‖d‖₂²)
	Laplace                  // exp(−‖d‖₂)
	Matern                   // (1 + ‖d‖₂)·exp(−‖d‖₂)
)

// String returns the name of the built-in kernel.
func (p Profile) String() string { return [...]string{"manhattan", "rbf", "laplace", "matern"}[p] }

func (p Profile) combination() simd.Combination {
	if p == Manhattan {
		return simd.AbsDifference
	}
	return simd.SquaredDifference
}

// Term describes one summand of a kernel. Each has its own encoding of the features.
type Term struct {
	Profile Profile
	// Mixed adds a learned linear combination of all features to each numeric one. It does not apply to Manhattan.
	Mixed bool
	// ShortRange starts the term at three times the distances, so that it can differ from another of its profile.
	ShortRange bool
}

// Spec describes what is learned.
type Spec struct {
	Terms []Term
	// Probit selects the probit likelihood, which needs two classes. Otherwise the targets have Gaussian noise, and
	// classes are coded as ±1.
	Probit bool
}

// Target is what the kernel should predict. Its slices have an entry for each of the samples that a [Table] was made from.
type Target struct {
	// Values are numbers if ClassCount is 0, and otherwise class indices from 0.
	Values     []float64
	ClassCount int
	// Weights may be nil. A row of weight 0 has no influence on the result.
	Weights []float64
}

// Schedule says how long to learn.
type Schedule struct {
	Steps int
	// Start, if not nil, is an earlier result for the same table and Spec.
	Start []float64
	// Refine lowers the learning rate, for a Start that is near the optimum.
	Refine bool
}

const (
	// A label says less than a number does, so the probit likelihood has larger minibatches.
	batchSize, probitBatchSize = 256, 384
	// laneCount is the number of minibatches in a step. They run concurrently.
	laneCount = 2
	// noiseFloor, as a fraction of the kernel's diagonal, keeps the matrices invertible in float32.
	noiseFloor   = 1e-4
	initialNoise = 0.2
)

// model is a kernel's parameters, and the terms that they describe.
type model struct {
	parameterVector
	terms      []*term
	noiseIndex int
	// These are derived from the parameters by decode. amplitude is the sum of the terms'.
	amplitude, noise float64
}

func newModel(table *Table, spec Spec, parameters []float64) *model {
	m := new(model)
	for _, t := range spec.Terms {
		m.terms = append(m.terms, newTerm(t, table, &m.parameterVector))
	}
	m.noiseIndex = m.add(1, amplitudeDeviation, 1)
	copy(m.values, parameters)
	m.decode()
	return m
}

func (m *model) decode() {
	m.amplitude, m.noise = 0, initialNoise*math.Exp(m.values[m.noiseIndex])
	for _, t := range m.terms {
		t.decode(m.values)
		m.amplitude += t.amplitude
	}
}

func (m *model) minNoise() float64 { return noiseFloor * (m.amplitude + biasVariance) }

// lane computes the gradient on one minibatch in each step.
type lane struct {
	*minibatch[float32]
	gradient   []float64
	random     *rand.Rand
	candidates []candidate
	// distances, if not nil, restricts the minibatch to the neighborhood of an anchor row.
	distances []float32
	solved    bool
}

// Learn returns the parameters of a kernel, for [Table.BuildKernel]. Its only error is the context's.
func (t *Table) Learn(ctx context.Context, spec Spec, target Target, schedule Schedule, pool *parallel.Pool) ([]float64, error) {
	m, sites := newModel(t, spec, schedule.Start), newSites(t, target, spec.Probit)
	rowCount := len(sites.trainingRows)
	if rowCount < 2 || t.FeatureCount() == 0 {
		return m.values, context.Cause(ctx)
	}
	size, random := min(rowCount, batchSize), rand.New(rand.NewPCG(t.seed, uint64(schedule.Steps)))
	if spec.Probit {
		size = min(rowCount, probitBatchSize)
	}
	lanes := make([]*lane, min(laneCount, (rowCount+size-1)/size))
	for i := range lanes {
		lanes[i] = &lane{minibatch: newMinibatch[float32](t, m.terms, size, sites.outputCount), gradient: make([]float64, len(m.values)),
			random: rand.New(rand.NewPCG(random.Uint64(), 0))}
	}
	// The prior is shared among an epoch's minibatches. It is stronger where there are few rows for each column.
	priorWeight := (1 + 50*float64(t.columnCount())/float64(rowCount)) * float64(size) / float64(rowCount)
	optimizer, gradient := newAdam(len(m.values)), make([]float64, len(m.values))
	var neighborhoods [][]float32
	for step := range schedule.Steps {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// A random minibatch is too sparse to show short-range structure, so the last lane takes neighbors once the
		// distances mean something. Probit sites are valid only among rows of one density.
		if !spec.Probit && len(lanes) > 1 && (step >= 10 || schedule.Start != nil) {
			if len(neighborhoods) == 0 {
				const anchorCount = 12
				anchors := drawRows(listCandidates(nil, sites.trainingRows, nil), anchorCount, sites.priorities, random)
				neighborhoods = measureDistances(lanes[0].minibatch, anchors)
			}
			lanes[len(lanes)-1].distances, neighborhoods = neighborhoods[0], neighborhoods[1:]
		}
		pool.For(len(lanes), func(i int) { lanes[i].run(m, sites) })
		m.setPriorGradient(gradient, priorWeight)
		for _, l := range lanes {
			for k, partial := range l.gradient {
				gradient[k] += partial / float64(len(lanes))
			}
			if l.solved && spec.Probit {
				sites.updateProbit(l.minibatch)
			}
		}
		optimizer.step(&m.parameterVector, gradient, schedule.rateAt(step))
		m.decode()
	}
	return m.values, nil
}

// rateAt is constant for a third of the steps, and then falls linearly to zero.
func (s Schedule) rateAt(step int) float64 {
	rate := 0.2
	if s.Refine {
		rate = 0.07
	}
	return rate * min(1, 1.5*(1-float64(step)/float64(s.Steps)))
}

// run draws a minibatch and sets gradient.
func (l *lane) run(m *model, s *sites) {
	l.candidates = listCandidates(l.candidates, s.trainingRows, l.distances)
	candidates := l.candidates
	if l.distances != nil {
		candidates = selectSmallest(candidates, drawNeighborhoodSize(l.count, len(candidates), l.random))
	}
	clear(l.gradient)
	_, l.solved = l.addLossGradient(l.gradient, m, s, drawRows(candidates, l.count, s.priorities, l.random))
	if !l.solved || slices.ContainsFunc(l.gradient, func(g float64) bool { return math.IsNaN(g) || math.IsInf(g, 0) }) {
		clear(l.gradient) // The prior alone then moves the parameters back.
	}
}

// addLossGradient returns the negative log marginal likelihood of the rows, and adds its gradient to gradient.
func (b *minibatch[T]) addLossGradient(gradient []float64, m *model, s *sites, rows []int32) (loss float64, ok bool) {
	b.load(rows)
	for i, row := range rows {
		if b.noise[i] = m.minNoise() + m.noise; s.variances != nil {
			b.noise[i] = m.minNoise() + s.variances[row]
		}
		for c, line := range b.targets {
			line[i] = s.means[int(row)*s.outputCount+c]
		}
	}
	if loss, ok = b.solve(); !ok {
		return 0, false
	}
	byNoise := b.addGradient(gradient)
	if s.variances == nil {
		gradient[m.noiseIndex] += byNoise * m.noise
	}
	for _, t := range m.terms {
		gradient[t.amplitudeIndex] += byNoise * noiseFloor * t.amplitude
	}
	return loss, true
}

// adam is the optimizer of Kingma and Ba (2015), with short memories for its few steps.
type adam struct {
	means, squares []float64
	stepCount      float64
}

func newAdam(parameterCount int) *adam {
	return &adam{means: make([]float64, parameterCount), squares: make([]float64, parameterCount)}
}

func (a *adam) step(p *parameterVector, gradient []float64, rate float64) {
	const beta1, beta2, epsilon, maxParameter = 0.8, 0.97, 1e-3, 12
	a.stepCount++
	correction1, correction2 := 1-math.Pow(beta1, a.stepCount), 1-math.Pow(beta2, a.stepCount)
	for k, g := range gradient {
		a.means[k], a.squares[k] = beta1*a.means[k]+(1-beta1)*g, beta2*a.squares[k]+(1-beta2)*g*g
		value := p.values[k] - rate*p.rates[k]*a.means[k]/correction1/(math.Sqrt(a.squares[k]/correction2)+epsilon)
		p.values[k] = max(-maxParameter, min(value, maxParameter))
	}
}
