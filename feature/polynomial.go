package feature

import (
	"math"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/data"
)

// polynomial is the monomials in another map's features, which are its variables. Those of one degree lie together:
// the pure powers, then the mixed terms in lexicographic order. A monomial's position is computed from its variables,
// so a sparse sample costs only the terms that it has.
type polynomial struct {
	inner   node
	scale   float64   // of each variable
	weights []float64 // of each degree; a degree of weight zero is left out
	// A term's weight is multiplied by roots[length]/roots[run] as its length-th variable, the last of a run of equal
	// ones, joins it. With roots[i] = √i that builds the root of the multinomial coefficient.
	roots     []float64
	logRoots  []float64 // of the product of the roots up to each
	variables int
	size      float64
	// These are made on first use, since a map may be built only to be measured.
	tables func() [][]int
	ends   func() []int
}

func newPolynomial(inner node, scale float64, weights []float64, multinomial bool) *polynomial {
	variables := inner.dimension()
	p := &polynomial{inner: inner, scale: scale, weights: weights, variables: int(min(variables, MaxDimension))}
	p.roots, p.logRoots = slices.Repeat([]float64{1}, len(weights)), make([]float64, len(weights))
	for i := 2; multinomial && i < len(weights); i++ {
		p.roots[i], p.logRoots[i] = math.Sqrt(float64(i)), p.logRoots[i-1]+math.Log(float64(i))/2
	}
	p.size = p.terms(variables)
	p.tables, p.ends = sync.OnceValue(p.buildCountTables), sync.OnceValue(p.findEnds)
	return p
}

func scaled(inner node, scale float64) node {
	return newPolynomial(inner, scale, []float64{0, 1}, false)
}

func binomial(n float64, k int) float64 {
	result := 1.0
	for i := range k {
		result = math.Round(result * (n - float64(i)) / float64(i+1))
	}
	return result
}

// terms returns the number of monomials in n variables. It is exact up to MaxDimension.
func (p *polynomial) terms(n float64) (sum float64) {
	ofDegree := 1.0
	for degree, weight := range p.weights {
		if weight != 0 {
			sum += ofDegree
		}
		ofDegree = math.Round(ofDegree * (n + float64(degree)) / float64(degree+1))
	}
	return sum
}

// buildCountTables lists the number of monomials of each degree from 3 in each number of variables.
func (p *polynomial) buildCountTables() [][]int {
	tables := make([][]int, len(p.weights))
	for degree := 3; degree < len(tables); degree++ {
		tables[degree] = make([]int, p.variables+1)
		for n := 1; n <= p.variables; n++ {
			tables[degree][n] = tables[degree][n-1] + p.countMonomialsFrom(tables, p.variables-n, degree-1)
		}
	}
	return tables
}

// countMonomialsFrom returns the number of monomials of a degree that use no variable before the given one.
func (p *polynomial) countMonomialsFrom(tables [][]int, variable, degree int) int {
	switch n := p.variables - variable; degree {
	case 0:
		return 1
	case 1:
		return n
	case 2:
		return int(int64(n) * int64(n+1) / 2)
	default:
		return tables[degree][n]
	}
}

func (p *polynomial) dimension() float64          { return p.size }
func (p *polynomial) count(v data.Vector) float64 { return p.terms(p.inner.count(v)) }

func (p *polynomial) lift(out *data.Vector, base int, v data.Vector) {
	start := len(out.Value)
	p.inner.lift(out, 0, v)
	end := len(out.Value)
	floats.Scale(p.scale, out.Value[start:])
	e := expansion{polynomial: p, counts: p.tables()}
	e.index, e.values = extend(out, int(p.terms(float64(end-start))))
	e.present, e.x = out.Index[start:end], out.Value[start:end]
	if p.weights[0] != 0 {
		e.write(base, p.weights[0])
		base++
	}
	for degree, weight := range p.weights {
		if degree > 0 && weight != 0 {
			e.writeDegree(degree, base, weight)
			base += p.countMonomialsFrom(e.counts, 0, degree)
		}
	}
	remove(out, start, end)
}

// expansion writes the monomials of one sample.
type expansion struct {
	*polynomial
	counts  [][]int
	present []int // the variables that are not zero
	x       []float64
	degree  int
	index   []int // the output, written up to at
	values  []float64
	at      int
}

func (e *expansion) write(index int, value float64) {
	e.index[e.at], e.values[e.at] = index, value
	e.at++
}

func (e *expansion) writeDegree(degree, base int, weight float64) {
	for k, variable := range e.present {
		value := weight
		for range degree {
			value *= e.x[k]
		}
		e.write(base+variable, value)
	}
	if e.degree = degree; degree == 1 {
		return
	}
	for k, variable := range e.present {
		// The pure powers of this variable and those before it have moved to the front.
		before := e.countMonomialsFrom(e.counts, 0, degree) - e.countMonomialsFrom(e.counts, variable, degree) - (variable + 1)
		e.writeMixed(k, 1, 1, base+e.variables+before, weight*e.x[k])
	}
}

// writeMixed writes the mixed terms that begin with a product of length variables, whose last run are present[k]. The
// first term that begins so belongs at position.
func (e *expansion) writeMixed(k, length, run, position int, product float64) {
	advance := product * e.roots[length+1]
	repeat := advance / e.roots[run+1]
	variable, left := e.present[k], e.degree-length
	if left == 1 {
		if run < length {
			e.write(position, repeat*e.x[k])
		}
		multiply(e.index[e.at:], e.values[e.at:], e.present[k+1:], e.x[k+1:], position-variable, advance)
		e.at += len(e.x) - k - 1
		return
	}
	if k == len(e.x)-1 && left > 8 { // The last variable fills the rest of the term.
		if run < length {
			e.write(position, product*math.Pow(e.x[k], float64(left))*e.computeWeightGrowth(length, run, left))
		}
		return
	}
	e.writeMixed(k, length+1, run+1, position, repeat*e.x[k])
	position += e.countMonomialsFrom(e.counts, variable, left)
	if left == 2 {
		e.writePairs(k+1, length, position, advance)
		return
	}
	for next := k + 1; next < len(e.x); next++ {
		e.writeMixed(next, length+1, 1, position-e.countMonomialsFrom(e.counts, e.present[next], left), advance*e.x[next])
	}
}

// computeWeightGrowth is what the weight of a product of length variables gains from lengthening its last run by more.
func (p *polynomial) computeWeightGrowth(length, run, more int) float64 {
	return math.Exp(p.logRoots[length+more] - p.logRoots[length] - (p.logRoots[run+more] - p.logRoots[run]))
}

// writePairs is writeMixed's last two levels without the calls, for pairs from present[first] on. Their positions
// count back from end.
func (e *expansion) writePairs(first, length, end int, product float64) {
	mixed := product * e.roots[length+2]
	square := mixed / e.roots[2]
	index, values, at := e.index, e.values, e.at
	for present, x := e.present[first:], e.x[first:]; len(x) > 0; present, x = present[1:], x[1:] {
		multiply(index[at:], values[at:], present, x, end-e.countMonomialsFrom(nil, present[0], 2)-present[0], mixed*x[0])
		values[at] = square * x[0] * x[0]
		at += len(x)
	}
	e.at = at
}

func (p *polynomial) describe(t *term, of power) {
	ends := p.ends()
	degree := sort.SearchInts(ends, of.variable+1)
	logWeight := p.logRoots[degree]
	for _, factor := range p.monomial(degree, ends[degree]-of.variable) {
		logWeight -= p.logRoots[factor.exponent]
		p.inner.describe(t, power{factor.variable, factor.exponent * of.exponent})
	}
	t.scale(p.weights[degree]*math.Exp(logWeight+float64(degree)*math.Log(p.scale)), of.exponent)
}

// findEnds returns the position after the last term of each degree.
func (p *polynomial) findEnds() []int {
	ends, end := make([]int, len(p.weights)), 0
	for degree, weight := range p.weights {
		if weight != 0 {
			end += p.countMonomialsFrom(p.tables(), 0, degree)
		}
		ends[degree] = end
	}
	return ends
}

// monomial returns the factors of a term. behind counts the terms from it to the last of its degree.
func (p *polynomial) monomial(degree, remainingTerms int) (factors []power) {
	tables := p.tables()
	if position := p.countMonomialsFrom(tables, 0, degree) - remainingTerms; degree > 0 && position < p.variables {
		return []power{{position, degree}}
	}
	for left := degree; left > 0; {
		moved := func(variable int) int { // The later pure powers are not behind, but at the front.
			if left == degree {
				return p.variables - variable - 1
			}
			return 0
		}
		variable := sort.Search(p.variables, func(v int) bool { return p.countMonomialsFrom(tables, v+1, left)-moved(v) < remainingTerms })
		remainingTerms += moved(variable)
		// lacking counts the terms that have less of the variable than the exponent, and so come later.
		countLowerPowers := func(exponent int) int {
			return p.countMonomialsFrom(tables, variable, left) - p.countMonomialsFrom(tables, variable, left-exponent)
		}
		exponent := sort.Search(left, func(e int) bool { return countLowerPowers(e+1) >= remainingTerms })
		factors, remainingTerms, left = append(factors, power{variable, exponent}), remainingTerms-countLowerPowers(exponent), left-exponent
	}
	return factors
}
