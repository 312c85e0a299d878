package gram

import (
	"math"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// TileRows is the number of rows that a dense tile takes at once.
const TileRows = 6

// denseLayout holds each sample as a row with a value for each slot.
type denseLayout[T simd.Float] struct {
	*denseConfig[T]
	rows, terms []T
}

type denseConfig[T simd.Float] struct {
	layoutTraits
	*slots
	leaf
	routines *simd.Routines[T]
	// depth may include a last slot, which stands for all the features that have none.
	depth  int
	center []float64 // is taken from each sample
	origin []T       // the row of a sample that is all zeros
	// expanded computes −½ of a squared distance as ⟨x,z⟩ − ½‖x‖² − ½‖z‖², which halves the instructions.
	expanded     bool
	errorPerNorm float64 // what an expanded value's rounding error grows by with the mean squared norm of its two samples
}

func denseCost[T simd.Float](features int, l leaf) float64 {
	perFeature := [...]float64{simd.Product: 1, simd.SquaredDifference: 1, simd.AbsDifference: 1.6, simd.ChiSquared: 7}
	return l.cost(perFeature[l.sum]*float64(features), simd.For[T]().Lanes)
}

func newDense[T simd.Float](v *vectors, l leaf) *denseLayout[T] {
	d := &denseConfig[T]{slots: &v.slots, leaf: l, routines: simd.For[T](), depth: max(1, v.features)}
	if v.acceptsQueries && l.isDistance() {
		d.depth = v.features + 1
	}
	d.center, d.origin = make([]float64, d.depth), make([]T, d.depth)
	roundoff, terms, norm := simd.Roundoff[T](), float64(v.features), v.norm
	// Narrow rows spend their time on the exponential, and the expansion would lose too many digits on distant ones.
	// A solver turns to float64 when it needs every digit, so there only predictions use it.
	d.expanded = (simd.IsSingle[T]() || v.acceptsQueries) &&
		l.sum == simd.SquaredDifference && l.decay && !l.root && v.features > 32 && l.inKernelWidths(v.center().squaredRadius) < 3
	if d.expanded || simd.IsSingle[T]() && (l.sum == simd.SquaredDifference || l.sum == simd.AbsDifference) {
		c := v.center()
		for slot, value := range c.center {
			d.center[slot], d.origin[slot] = value, T(-value)
		}
		norm = c.squaredRadius
	}
	switch {
	case d.expanded:
		if simd.IsSingle[T]() {
			terms = v.center().countRoundedTerms(v.features)
		}
		sumError := 2 * productError(1, terms, roundoff)
		d.Traits, d.errorPerNorm = l.expandedTraits(norm, sumError*norm, roundoff), l.rate*sumError
	case l.isDistance():
		d.Traits = Traits{MaxAbsValue: 1, RoundingError: roundoff * (1 + math.Sqrt(terms)/5)}
		if simd.IsSingle[T]() {
			d.RoundingError += roundoff * l.inKernelWidths(norm) // from rounding the samples themselves
		}
	default:
		if simd.IsSingle[T]() {
			terms = centering{concentration: 1}.countRoundedTerms(v.features)
		}
		d.Traits = l.expandedTraits(norm, productError(norm, terms, roundoff), roundoff)
	}
	if simd.IsSingle[T]() && !(norm > 1e-20 && norm < 1e20) {
		d.RoundingError = math.Inf(1) // Squares would leave float32's range.
	}
	d.Cost, d.bytes, d.fused = denseCost[T](v.features, l), float64(d.depth+1)*sizeOf[T](), true
	d.width = max(simd.Pad, d.routines.DenseWidth)
	d.Batched = d.bytes > batchedBytes
	d.sizeTileForCache(d.bytes, d.bytes)
	return &denseLayout[T]{denseConfig: d}
}

func (d *denseLayout[T]) traits() layoutTraits { return d.layoutTraits }
func (d *denseLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return &denseLayout[T]{denseConfig: d.denseConfig}
}

// boundRowError is Traits.RowError for the expanded form. Two samples whose norms differ by t have a value of at most
// exp(−rate·t²), which scales the error. So the few samples far from the center don't count for the others.
func (d *denseLayout[T]) boundRowError(sample int32) float64 {
	squaredNorm := -2 * float64(d.terms[sample])
	maxWeightedNorm := squaredNorm + math.Sqrt(squaredNorm/(2*math.E*d.rate)) + 1/(2*math.E*d.rate)
	return min(d.RoundingError, d.errorPerNorm*maxWeightedNorm+simd.Roundoff[T]())
}

func (d *denseLayout[T]) allocate(samples int) {
	buffer.Resize(&d.rows, samples*d.depth)
	buffer.Zeros(&d.terms, samples)
}

func (d *denseLayout[T]) load(x data.Samples[data.Vector], pool *parallel.Pool) bool {
	d.allocate(x.Len())
	return loadRows(d, x, d.depth, pool)
}

func (d *denseLayout[T]) loadRow(i int, v data.Vector) bool {
	row := d.rows[i*d.depth:][:d.depth]
	if d.encode(row, v); d.expanded {
		d.terms[i] = T(-d.routines.SquaredNorm(row) / 2)
	}
	return true
}

func (d *denseConfig[T]) encode(row []T, v data.Vector) {
	rest, unseen := 0, 0.0
	if v.Index == nil {
		rest = min(len(v.Value), d.direct)
		vectorized := rest / simd.Pad * simd.Pad
		if vectorized > 0 {
			d.routines.Subtract(row[:vectorized], v.Value, d.center)
		}
		for k := vectorized; k < rest; k++ {
			row[k] = T(v.Value[k] - d.center[k])
		}
	}
	copy(row[rest:], d.origin[rest:])
	for k := rest; k < len(v.Value); k++ {
		switch slot, value := d.of(v.Feature(k)), v.Value[k]; {
		case slot == binarySlot:
		case slot != noSlot:
			row[slot] = T(value - d.center[slot])
		case d.sum == simd.SquaredDifference && value != 0:
			unseen = math.Hypot(unseen, value)
		default:
			unseen += math.Abs(value)
		}
	}
	if unseen > 0 && d.isDistance() {
		row[d.depth-1] = T(unseen)
	}
}

func (d *denseLayout[T]) pack(p *panel[data.Vector, T]) {
	gather(&p.terms, d.terms, p.cols)
	transpose(buffer.Resize(&p.values, len(p.cols)*d.depth), d.rows, d.depth, p.cols, d.routines.DenseWidth, 0)
}

func (d *denseLayout[T]) run(w *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	w.tile.Lookups = 0
	d.multiply(w, p, j)
}

// multiply runs the dense tile, whose Lookups must be set.
func (d *denseLayout[T]) multiply(w *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	t, sum, width := &w.tile, d.sum, d.routines.DenseWidth
	if setLeaf(t, d.leaf); d.expanded {
		sum, t.Scale = simd.Product, -2*t.Scale
	}
	t.Values, t.Depth, t.RowTerm = d.rows, d.depth, d.terms
	if j.coef != nil || len(j.rows) >= TileRows {
		w.runStrips(d.routines.Dense[sum], p.values, nil, p.terms, width, j)
		return
	}
	t.Panel, t.ColumnTerm, t.Coef, t.Stride, t.Panels = p.values, p.terms, nil, width, len(p.cols)/width
	t.PanelSize = len(p.values) / t.Panels
	for i := range j.rows {
		t.Rows, t.Out = j.rows[i:], j.out[i*len(p.cols):]
		d.routines.DenseRow[sum](t)
	}
}
