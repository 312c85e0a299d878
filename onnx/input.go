package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// MaxFeatures is the highest feature number that a model may use, since the input has a column for each.
const MaxFeatures = 1 << 22

// input is the inputs of a graph. lead is the first of them, and batch returns the features of some of their samples.
type input struct {
	lead  value
	batch func(positions value) value
}

func featureMaps(s *data.Scaling) []data.FeatureMap {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Shifted, s.Scaled)
}

// featureInput takes a matrix of any width, as Mercer does: the features that it lacks are zero.
func (g *graph) featureInput(first int) input {
	features := g.name("features")
	doc := fmt.Sprintf("A row for each sample, with the unscaled features from number %d on.", first)
	g.declare(graphInput, describe(features, doc, doubleType, named("rows"), named("columns")))
	return input{lead: features, batch: func(positions value) value {
		return g.op("Transpose", g.op("Gather", features, positions))
	}}
}

// pad gives x at least count features, and requires that they are finite.
func (g *graph) pad(x value, count int) value {
	g.tallest = max(g.tallest, count)
	lacking := g.op("Max", g.sub(g.ints(count), g.op("Shape", x, with("end", 1))), g.ints(0))
	x = g.op("Pad", x, g.stack(g.ints(0, 0), lacking, g.ints(0)))
	return g.require(x, x, "an input is not a finite number")
}

// scale scales the first count features of x.
func (g *graph) scale(x value, first, count int, scaling *data.Scaling) samples {
	if scaling != nil && len(scaling.Encoding) > 0 {
		return g.encode(x, first, scaling.Encoding)
	} else if scaling != nil {
		centers, factors := make([]float64, count), slices.Repeat([]float64{1}, count)
		for _, m := range featureMaps(scaling) {
			centers[m.Feature-first], factors[m.Feature-first] = m.Center, m.Factor
		}
		head, tail := g.op("Slice", x, g.ints(0), g.ints(count)), g.op("Slice", x, g.ints(count), g.ints(math.MaxInt))
		if scaling.CheckAffine() != nil {
			head = g.compressTails(head, first, count, scaling)
		}
		x = g.stack(g.mul(g.sub(head, g.column(centers)), g.column(factors)), tail)
	}
	return samples{x, first, count}
}

// tableInput takes a vector for each column that gives features.
func (g *graph) tableInput(p *table.Preparation) input {
	var columns []table.Column
	var inputs []value
	for _, c := range p.Columns {
		dataType, doc := doubleType, "Numbers. NaN is a missing value."
		switch c.Use {
		case table.Number:
			if c.Unit != "" {
				doc = fmt.Sprintf("Numbers, in the unit %q. NaN is a missing value.", c.Unit)
			}
		case table.Time:
			doc = "Times of day as fractions of the day, or durations in days. NaN is a missing value."
		case table.Date:
			doc = "Dates, as days since 1970-01-01 00:00 UTC. NaN is a missing value."
		case table.Category:
			dataType, doc = stringType, "Categories. The empty string is a missing value."
		case table.Text:
			g.fail(fmt.Errorf("column %q is free text, which ONNX can't split into the same words: drop it, or make it a category", c.Name))
		default:
			continue
		}
		name := g.name(c.Name)
		g.declare(graphInput, describe(name, doc, dataType, named("rows")))
		columns, inputs = append(columns, c), append(inputs, name)
	}
	var quantities []value
	for i, c := range columns {
		if c.Use != table.Category {
			quantities = append(quantities, g.op("Unsqueeze", inputs[i], g.ints(0)))
		}
	}
	var all value
	if quantities != nil {
		all = g.stack(quantities...)
	}
	return input{lead: inputs[0], batch: func(positions value) value { return g.prepare(p, columns, inputs, all, positions) }}
}

// prepare does what [table.Preparation.Apply] does. quantities has a row for each number and date, all of which are
// filled in at once, because a wide table would otherwise take thousands of nodes.
func (g *graph) prepare(p *table.Preparation, columns []table.Column, inputs []value, quantities, positions value) value {
	numeric := slices.DeleteFunc(slices.Clone(columns), func(c table.Column) bool { return c.Use == table.Category })
	var parts []value
	var filled, gaps value
	if len(numeric) > 0 {
		filled, gaps = g.fillMissing(numeric, p.MissingNumbers(), g.op("Gather", quantities, positions, with("axis", 1)))
		parts = append(parts, g.clampRanges(numeric, filled), gaps)
	}
	var order []int // of the features, among the rows of the parts
	quantity, height := 0, 2*len(numeric)
	add := func(part value, rows int) {
		parts = append(parts, part)
		for range rows {
			order, height = append(order, height), height+1
		}
	}
	for i, c := range columns {
		if c.Use == table.Category {
			add(g.categories(c, p.Missing, g.op("Gather", inputs[i], g.op("Unsqueeze", positions, g.ints(0)))), len(c.Terms)+len(c.Spellings))
			continue
		}
		if order = append(order, quantity); c.Flagged {
			order = append(order, len(numeric)+quantity)
		}
		for _, period := range c.Periods {
			row := []int{quantity}
			angle := g.affine(2*math.Pi/period, g.op("Mod", g.rows(filled, row), g.scalar(period), with("fmod", 1)), 0)
			// onnxruntime has a sine of doubles, but no cosine.
			waves := g.op("Sin", g.add(angle, g.column([]float64{0, math.Pi / 2})))
			add(g.mul(waves, g.affine(-1, g.rows(gaps, row), 1)), 2)
		}
		quantity++
	}
	g.tallest = max(g.tallest, height)
	return g.rows(g.stack(parts...), order)
}

// fillMissing replaces NaN in x, which has a row for each column, and the markers in a column of numbers. gaps is 1
// where it did.
func (g *graph) fillMissing(columns []table.Column, markers []float64, x value) (filled, gaps value) {
	missing := g.op("IsNaN", x)
	for _, marker := range markers {
		markerOf := slices.Repeat([]float64{math.NaN()}, len(columns)) // NaN equals nothing.
		for i, c := range columns {
			if c.Use == table.Number {
				markerOf[i] = marker
			}
		}
		missing = g.op("Or", missing, g.op("Equal", x, g.column(markerOf)))
	}
	fills := make([]float64, len(columns))
	for i, c := range columns {
		fills[i] = c.Fill
	}
	return g.op("Where", missing, g.column(fills), x), g.cast(missing, doubleType)
}

// clampRanges limits each row of x to the [table.Column.Range] of its column.
func (g *graph) clampRanges(columns []table.Column, x value) value {
	if !slices.ContainsFunc(columns, func(c table.Column) bool { return len(c.Range) == 2 }) {
		return x
	}
	lows, highs := make([]float64, len(columns)), make([]float64, len(columns))
	for i, c := range columns {
		if lows[i], highs[i] = math.Inf(-1), math.Inf(1); len(c.Range) == 2 {
			lows[i], highs[i] = c.Range[0], c.Range[1]
		}
	}
	return g.op("Min", g.op("Max", x, g.column(lows)), g.column(highs))
}
