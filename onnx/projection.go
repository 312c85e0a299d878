package onnx

import (
	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// buildProjection builds the graph of kernel PCA, whose only output is "components".
func (g *graph) buildProjection(d mercer.Definition[data.Vector], first, last int) {
	components, width := g.name("components"), last-first+1
	in := g.declareInput(d.Preparation, first)
	results := g.inBatches(in.lead, func(positions value) []value {
		return []value{g.op("Transpose", g.scores(d, g.scale(g.pad(in.batch(positions), width), first, width, d.Scaling)))}
	})
	g.node("Identity", "", []value{components}, results[0])
	g.declare(graphOutput, describe(components, "The principal components, by descending variance.", doubleType, named("rows"), fixed(len(d.Functions))))
}
