package onnx

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// samples are a batch of scaled samples. x has a row for each of the model's features, from first, and then one for each
// further feature of the input.
type samples struct {
	x            value
	first, count int
}

// cross pairs samples with the model's vectors. Its values have a row for each vector.
type cross struct {
	*graph
	samples
	vectors data.Samples[data.Vector]
	// selection lists the features that kernels see. It is nil for all.
	selection *kernel.Columns

	z           matrix // the vectors, in the features that any of them has
	known, rest value  // the samples in those features, and in the others

	products, expanded, exact value // computed once
}

func (g *graph) cross(s samples, vectors data.Samples[data.Vector], selection *kernel.Columns) *cross {
	c := &cross{graph: g, samples: s, vectors: vectors, selection: selection}
	visible := slices.Repeat([]bool{selection == nil}, s.count)
	var known, rest []int
	if selection != nil {
		for _, feature := range selection.Features {
			if row := feature - s.first; row >= 0 {
				visible[row] = true
			}
		}
	}
	places := make([]int, s.count) // in known, from 1
	c.z.rows = make([][]entry, vectors.Len())
	var row []entry
	for i := range c.z.rows {
		row = row[:0]
		for feature, x := range vectors.At(i).NonZeros() {
			if feature -= s.first; !visible[feature] {
				continue
			}
			if places[feature] == 0 {
				known = append(known, feature)
				places[feature] = len(known)
			}
			row = append(row, entry{places[feature] - 1, x})
		}
		c.z.rows[i] = slices.Clone(row)
	}
	for feature, place := range places {
		if place == 0 && visible[feature] {
			rest = append(rest, feature)
		}
	}
	// A row of zeros stands in for no rows, which runtimes reduce unreliably.
	zeros := g.affine(0, g.rows(s.x, []int{0}), 0)
	c.z.columns, c.known, c.rest = max(1, len(known)), zeros, g.stack(zeros, g.rows(s.x, rest))
	if known != nil {
		c.known = g.rows(s.x, known)
	}
	if selection == nil {
		c.rest = g.stack(c.rest, g.op("Slice", s.x, g.ints(s.count), g.ints(math.MaxInt)))
	}
	return c
}

func (c *cross) restricted(features []int) pairing {
	if c.selection != nil {
		features = slices.DeleteFunc(slices.Clone(features), func(feature int) bool {
			_, visible := slices.BinarySearch(c.selection.Features, feature)
			return !visible
		})
	}
	return c.cross(c.samples, c.vectors, &kernel.Columns{Features: features})
}

// norm reduces all the visible features of each sample.
func (c *cross) norm(reduction string) value {
	return c.add(c.total(reduction, c.known), c.total(reduction, c.rest))
}

func (c *cross) inner() value {
	if c.products == "" {
		c.products = c.product(c.z, c.known)
	}
	return c.products
}

func (c *cross) squaredDistance(reach float64) value {
	z, center, squares := centerd(c.z)
	rest := c.total("ReduceSumSquare", c.rest)
	if !(slices.Max(squares) <= reach*reach) {
		if c.exact == "" {
			c.exact = c.add(c.overFeatures(func(z, x value) value { return c.collapse("ReduceSumSquare", c.sub(x, z)) }), rest)
		}
		return c.exact
	}
	if c.expanded == "" {
		x := c.sub(c.known, c.column(center))
		partial := c.add(c.product(z, c.affine(-2, x, 0)), c.column(squares))
		c.expanded = c.add(partial, c.add(c.total("ReduceSumSquare", x), rest))
	}
	return c.expanded
}

// centerd subtracts its mean from each column that is mostly non-zero, so that sparse vectors stay sparse. It also
// returns the means, and the squared length of each new row.
func centerd(m matrix) (moved matrix, center, squares []float64) {
	center, squares = make([]float64, m.columns), make([]float64, len(m.rows))
	counts := make([]int, m.columns)
	for _, row := range m.rows {
		for _, e := range row {
			center[e.column] += e.value / float64(len(m.rows))
			counts[e.column]++
		}
	}
	var start []entry
	places := make([]int, m.columns) // in start, from 1
	for column, count := range counts {
		if 2*count > len(m.rows) {
			start = append(start, entry{column, -center[column]})
			places[column] = len(start)
		} else {
			center[column] = 0
		}
	}
	moved = matrix{m.columns, make([][]entry, len(m.rows))}
	for i, row := range m.rows {
		moved.rows[i] = slices.Clone(start)
		for _, e := range row {
			if place := places[e.column]; place > 0 {
				moved.rows[i][place-1].value += e.value
			} else {
				moved.rows[i] = append(moved.rows[i], e)
			}
		}
		for _, e := range moved.rows[i] {
			squares[i] += e.value * e.value
		}
	}
	return moved, center, squares
}

// overFeatures calls reduce on blocks of the vectors [rows, features, 1] and the samples [features, samples].
func (c *cross) overFeatures(reduce func(z, x value) value) value {
	if !c.fits(len(c.z.rows), c.z.columns) {
		return ""
	}
	const blockSize = 1 << 14 // entries
	var blocks []value
	for rows := range slices.Chunk(c.z.rows, 1+blockSize/c.z.columns) {
		c.tallest = max(c.tallest, len(rows)*c.z.columns)
		blocks = append(blocks, reduce(c.dense(matrix{c.z.columns, rows}, 1), c.known))
	}
	return c.stack(blocks...)
}

// additive returns Σⱼ term(zⱼ, xⱼ), for a term that is |xⱼ| where zⱼ is zero.
func (c *cross) additive(term func(z, x value) value) value {
	if !c.z.sparse() {
		sums := c.overFeatures(func(z, x value) value { return c.collapse("ReduceSum", term(z, x)) })
		return c.add(sums, c.total("ReduceL1", c.rest))
	}
	changes := c.overEntries(c.z, c.known, func(z, x value) value {
		return c.collapse("ReduceSum", c.sub(term(z, x), c.op("Abs", x)))
	})
	return c.add(changes, c.norm("ReduceL1"))
}

func (c *cross) manhattan() value {
	return c.additive(func(z, x value) value { return c.op("Abs", c.sub(x, z)) })
}

func (c *cross) chiSquared() value {
	sums := c.additive(func(z, x value) value {
		return c.div(c.power(c.sub(x, z), 2), c.add(z, c.atLeast(x, tiny)))
	})
	return c.require(sums, c.op("Sqrt", c.stack(c.known, c.rest)), "the chi2 kernel takes no negative feature")
}

func (c *cross) sumOverDifferences(term func(difference value) value) value {
	sums := c.overFeatures(func(z, x value) value { return c.collapse("ReduceSum", term(c.sub(x, z))) })
	return c.add(sums, c.total("ReduceSum", term(c.rest)))
}

// tiny keeps a divisor from being zero.
const tiny = 1e-300

func (c *cross) normalized(k kernel.Numeric) value {
	values, own := c.kernel(k, c), c.kernel(k, diagonal{c})
	if c.err != nil {
		return ""
	}
	factors := make([]float64, c.vectors.Len())
	for i := range factors {
		z := c.vectors.At(i)
		if c.selection != nil {
			z = c.selection.Select(z)
		}
		if square := k.Eval(z, z); square > 0 {
			factors[i] = 1 / math.Sqrt(square)
		}
	}
	factor := c.div(c.positive(own), c.op("Sqrt", c.atLeast(own, tiny)))
	return c.mul(c.mul(values, c.column(factors)), factor)
}

// positive is 1 where x is positive, and 0 elsewhere.
func (g *graph) positive(x value) value {
	return g.cast(g.op("Greater", x, g.scalar(0)), doubleType)
}

// diagonal pairs each sample with itself. Its values have one row, or are a scalar.
type diagonal struct{ c *cross }

func (d diagonal) inner() value                               { return d.c.norm("ReduceSumSquare") }
func (d diagonal) squaredDistance(float64) value              { return d.c.scalar(0) }
func (d diagonal) manhattan() value                           { return d.c.scalar(0) }
func (d diagonal) chiSquared() value                          { return d.c.scalar(0) }
func (d diagonal) normalized(k kernel.Numeric) value          { return d.c.positive(d.c.kernel(k, d)) }
func (d diagonal) sumOverDifferences(func(value) value) value { return d.c.scalar(0) }
func (d diagonal) restricted(features []int) pairing {
	return diagonal{d.c.restricted(features).(*cross)}
}
