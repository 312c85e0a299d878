package onnx

import (
	"cmp"
	"slices"
)

// entry is a non-zero of a constant matrix.
type entry struct {
	column int
	value  float64
}

// matrix is a constant matrix, which is written dense or sparse. A row may list a column twice.
type matrix struct {
	columns int
	rows    [][]entry
}

// sparse reports whether gathering the non-zeros costs less than a dense product.
func (m matrix) sparse() bool {
	const perEntry, perRow = 24, 48 // in multiplications of a dense product
	cost := 0.0
	for _, row := range m.rows {
		cost += float64(perRow + perEntry*len(row))
	}
	return cost < float64(len(m.rows))*float64(m.columns)
}

// times returns the product of two constants.
func (g *graph) times(m, other matrix) matrix {
	result := matrix{other.columns, make([][]entry, len(m.rows))}
	places := make([]int, other.columns)
	for i, row := range m.rows {
		if !g.shouldContinue() {
			break
		}
		var sums []entry
		for _, factor := range row {
			for _, e := range other.rows[factor.column] {
				if at := places[e.column]; at >= len(sums) || sums[at].column != e.column {
					places[e.column], sums = len(sums), append(sums, entry{column: e.column})
				}
				sums[places[e.column]].value += factor.value * e.value
			}
		}
		result.rows[i] = sums
	}
	return result
}

// dense writes out all of m, in a tensor that has the further dimensions given.
func (g *graph) dense(m matrix, dims ...int) value {
	if !g.fits(len(m.rows), m.columns) {
		return ""
	}
	content, full := make([]byte, 0, 8*len(m.rows)*m.columns), make([]float64, m.columns)
	for _, row := range m.rows {
		if !g.shouldContinue() {
			return ""
		}
		clear(full)
		for _, e := range row {
			full[e.column] += e.value
		}
		for _, x := range full {
			content = appendDouble(content, x)
		}
	}
	return g.raw(doubleType, content, append([]int{len(m.rows), m.columns}, dims...)...)
}

// product returns m·x.
func (g *graph) product(m matrix, x value) value {
	g.tallest = max(g.tallest, len(m.rows))
	if !m.sparse() {
		return g.op("MatMul", g.dense(m), x)
	}
	return g.overEntries(m, x, func(entries, x value) value {
		return g.collapse("ReduceSum", g.mul(x, entries))
	})
}

// overEntries returns a row for each row of m, which reduce derives from that row's entries [rows, length, 1] and the
// rows of x that they refer to [rows, length, samples]. Rows of like length go together, padded with zeros.
func (g *graph) overEntries(m matrix, x value, reduce func(entries, x value) value) value {
	order, places := make([]int, len(m.rows)), make([]int, len(m.rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(m.rows[b]), len(m.rows[a])) })
	const blockSize = 1 << 15 // entries
	var blocks []value
	for done := 0; done < len(order); {
		length, start := max(1, len(m.rows[order[done]])), done
		var columns []int
		var values []float64
		for ; done < len(order) && len(values) < blockSize && 4*max(1, len(m.rows[order[done]])) > 3*length; done++ {
			row := m.rows[order[done]]
			for k := range length {
				var e entry
				if k < len(row) {
					e = row[k]
				}
				columns, values = append(columns, e.column), append(values, e.value)
			}
			places[order[done]] = done
		}
		if !g.fits(2, len(values)) {
			return ""
		}
		g.tallest = max(g.tallest, len(values))
		gathered := g.op("Gather", x, g.indices(columns, done-start, length))
		blocks = append(blocks, reduce(g.doubles(values, done-start, length, 1), gathered))
	}
	return g.rows(g.stack(blocks...), places)
}
