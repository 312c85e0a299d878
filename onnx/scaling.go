package onnx

import "github.com/mercer-ml/mercer/data"

// compressTails applies each [data.LogTransform] of scaling to x, which has a row for each of count features from first.
func (g *graph) compressTails(x value, first, count int, scaling *data.Scaling) value {
	var rows []int
	var origins, widths []float64
	order := make([]int, count)
	for row := range order {
		order[row] = row
	}
	for _, m := range featureMaps(scaling) {
		if row := m.Feature - first; m.Log.Width != 0 {
			order[row] = count + len(rows)
			rows, origins, widths = append(rows, row), append(origins, m.Log.Origin), append(widths, m.Log.Width)
		}
	}
	g.tallest = max(g.tallest, count+len(rows))
	ratios := g.div(g.sub(g.rows(x, rows), g.column(origins)), g.column(widths))
	logarithms := g.mul(g.op("Sign", ratios), g.op("Log", g.affine(1, g.op("Abs", ratios), 1)))
	return g.rows(g.stack(x, logarithms), order)
}
