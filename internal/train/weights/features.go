package weights

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// numericFeature is a feature with values other than 0 and 1. The Values of its warp are the initial encoding.
type numericFeature struct {
	data.Warp
	// quantiles has the fraction of the rows below each knot, with ties counted half.
	quantiles []float64
	// crossings has the mean fraction of each segment that lies between the values of two rows.
	crossings []float64
}

// indicatorFeature is a feature whose values are 0 and 1.
type indicatorFeature struct {
	feature int
	// group numbers runs of consecutive indicators of which no row has two, such as the categories of one column.
	group int
	share float64 // of the rows in which it is 1
}

// Table holds the rows that are learned from, as the minibatches read them. It omits constant features.
type Table struct {
	// Truncated reports that the table omits features, since there are more than MaxFeatures.
	Truncated bool

	seed       uint64
	sourceRows []int // the index in the samples of each row
	rowCount   int
	numerics   []numericFeature
	indicators []indicatorFeature
	groupCount int
	// positions has, for each row and numeric feature, the segment of the warp plus the fraction of that segment.
	positions []float32
	// active has, for each row and group, the index of the indicator that is 1, or len(indicators) if none is.
	active []int32
}

// sparseColumn holds the non-zeros of one feature.
type sparseColumn struct {
	feature int
	rows    []int32
	values  []float64
}

// collectColumns returns a column for each feature that has a non-zero, in ascending order.
func collectColumns(x data.Samples[data.Vector]) []*sparseColumn {
	columns := map[int]*sparseColumn{}
	for row := range x.Len() {
		for feature, value := range x.At(row).NonZeros() {
			c := columns[feature]
			if c == nil {
				c = &sparseColumn{feature: feature}
				columns[feature] = c
			}
			c.rows, c.values = append(c.rows, int32(row)), append(c.values, value)
		}
	}
	return slices.SortedFunc(maps.Values(columns), compareFeatures)
}

func (c *sparseColumn) toDense(rowCount int) []float64 {
	values := make([]float64, rowCount)
	for k, row := range c.rows {
		values[row] = c.values[k]
	}
	return values
}

// The limits of a table. Past them it keeps a random sample of the rows, and the features with the most non-zeros.
const (
	maxRows = 50_000
	// MaxFeatures limits the numeric features and, separately, the indicators.
	MaxFeatures = 512
	// maxEntries limits the non-zeros that are read.
	maxEntries = 1 << 23
)

// NewTable indexes the rows of x that have weight. Nil weights are all 1. It reads no target, so folds can share it. If
// warped is false, each feature's encoding is linear.
func NewTable(x data.Samples[data.Vector], rowWeights []float64, warped bool, seed uint64, pool *parallel.Pool) *Table {
	t := &Table{sourceRows: sampleRows(x, rowWeights, seed), seed: seed}
	t.rowCount = len(t.sourceRows)
	numerics, indicators := splitColumns(collectColumns(data.Subset(x, t.sourceRows)), t.rowCount)
	t.Truncated = max(len(numerics), len(indicators)) > MaxFeatures
	if warped {
		numerics, indicators = dropRare(numerics, t.rowCount/20, 24), dropRare(indicators, 4, 64)
	}
	numerics = keepDensest(numerics, MaxFeatures)
	t.addIndicators(keepDensest(indicators, MaxFeatures), numerics)
	segmentCount := 1
	if warped {
		segmentCount = 48
	}
	t.numerics, t.positions = make([]numericFeature, len(numerics)), make([]float32, t.rowCount*len(numerics))
	pool.For(len(numerics), func(j int) {
		values := numerics[j].toDense(t.rowCount)
		sorted := slices.Sorted(slices.Values(values))
		t.numerics[j] = newNumericFeature(numerics[j].feature, sorted, segmentCount)
		t.numerics[j].measureCrossings(sorted)
		for row, value := range values {
			segment, fraction := t.numerics[j].Locate(value)
			t.positions[row*len(numerics)+j] = float32(float64(segment) + fraction)
		}
	})
	return t
}

// FeatureCount returns the number of features that vary, up to the limits.
func (t *Table) FeatureCount() int { return len(t.numerics) + len(t.indicators) }

// columnCount counts each group of indicators once.
func (t *Table) columnCount() int { return len(t.numerics) + t.groupCount }

// activeIn returns the row's entries of active.
func (t *Table) activeIn(row int32) []int32 { return t.active[int(row)*t.groupCount:][:t.groupCount] }

func sampleRows(x data.Samples[data.Vector], rowWeights []float64, seed uint64) (rows []int) {
	entryCount := 0
	for row := range x.Len() {
		if rowWeights == nil || rowWeights[row] > 0 {
			rows, entryCount = append(rows, row), entryCount+len(x.At(row).Value)
		}
	}
	const minRows = 2000
	if limit := min(maxRows, max(minRows, maxEntries/(1+entryCount/max(1, len(rows))))); len(rows) > limit {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		rows = rows[:limit]
		slices.Sort(rows)
	}
	return rows
}

// splitColumns drops the columns that are constant.
func splitColumns(columns []*sparseColumn, rowCount int) (numerics, indicators []*sparseColumn) {
	for _, c := range columns {
		switch low, high := slices.Min(c.values), slices.Max(c.values); {
		case low == high && len(c.rows) == rowCount:
		case low == 1 && high == 1:
			indicators = append(indicators, c)
		default:
			numerics = append(numerics, c)
		}
	}
	return numerics, indicators
}

// dropRare keeps at most maxRareCount of the columns with fewer than minRowCount non-zeros, such as words. Each would
// cost as much as a dense one.
func dropRare(columns []*sparseColumn, minRowCount, maxRareCount int) []*sparseColumn {
	count := maxRareCount
	for _, c := range columns {
		if len(c.rows) >= minRowCount {
			count++
		}
	}
	return keepDensest(columns, count)
}

// keepDensest returns at most count of the columns, in the order of their features.
func keepDensest(columns []*sparseColumn, count int) []*sparseColumn {
	slices.SortStableFunc(columns, func(a, b *sparseColumn) int { return len(b.rows) - len(a.rows) })
	columns = columns[:min(len(columns), count)]
	slices.SortFunc(columns, compareFeatures)
	return columns
}

func compareFeatures(a, b *sparseColumn) int { return cmp.Compare(a.feature, b.feature) }

// addIndicators starts a group at each indicator that follows a numeric feature, or shares a row with the last group.
func (t *Table) addIndicators(indicators, numerics []*sparseColumn) {
	lastGroup, lastNumericCount := slices.Repeat([]int{-1}, t.rowCount), -1
	for _, c := range indicators {
		numericCount, _ := slices.BinarySearchFunc(numerics, c, compareFeatures)
		if numericCount != lastNumericCount || slices.ContainsFunc(c.rows, func(row int32) bool { return lastGroup[row] == t.groupCount-1 }) {
			t.groupCount, lastNumericCount = t.groupCount+1, numericCount
		}
		for _, row := range c.rows {
			lastGroup[row] = t.groupCount - 1
		}
		t.indicators = append(t.indicators, indicatorFeature{c.feature, t.groupCount - 1, float64(len(c.rows)) / float64(t.rowCount)})
	}
	t.active = slices.Repeat([]int32{int32(len(indicators))}, t.rowCount*t.groupCount)
	for index, c := range indicators {
		for _, row := range c.rows {
			t.active[int(row)*t.groupCount+t.indicators[index].group] = int32(index)
		}
	}
}

// newNumericFeature puts the knots at quantiles of the sorted values, which must not all be equal. The initial
// encoding is asinh((x − median)/(2·IQR)), or x if there is one segment, divided by its standard deviation.
func newNumericFeature(feature int, sorted []float64, segmentCount int) numericFeature {
	f := numericFeature{Feature: feature, Knots: chooseKnots(sorted, segmentCount)}
	if segmentCount == 1 {
		fractions := make([]float64, len(sorted))
		for i, value := range sorted {
			_, fractions[i] = f.Locate(value)
		}
		f.Values, f.quantiles = []float64{0, 1 / stat.PopStdDev(fractions, nil)}, []float64{0, 1}
		return f
	}
	// Halves keep differences finite.
	quantile := func(p float64) float64 { return sorted[int(p*float64(len(sorted)-1))] / 2 }
	median, spread := quantile(0.5), 0.0
	for tail := 0.25; spread == 0 && tail > 1e-9; tail /= 2 {
		spread = quantile(1-tail) - quantile(tail)
	}
	if spread == 0 {
		spread = max(quantile(1)-quantile(0), math.SmallestNonzeroFloat64)
	}
	masses := make([]float64, len(f.Knots))
	for _, knot := range f.Knots {
		below, _ := slices.BinarySearch(sorted, knot)
		notAbove, _ := slices.BinarySearch(sorted, math.Nextafter(knot, math.Inf(1)))
		f.quantiles = append(f.quantiles, float64(below+notAbove)/float64(2*len(sorted)))
		f.Values = append(f.Values, math.Asinh(max(-1e6, min((knot/2-median)/spread/2, 1e6))))
	}
	for k := range masses {
		masses[k] = f.quantiles[min(k+1, len(masses)-1)] - f.quantiles[max(k-1, 0)]
	}
	deviation := stat.PopStdDev(f.Values, masses)
	for k := range f.Values {
		f.Values[k] /= max(deviation, 1e-3)
	}
	return f
}

// measureCrossings sets crossings. Each knot is one of the sorted values, so no gap between two of those spans a knot.
func (f *numericFeature) measureCrossings(sorted []float64) {
	f.crossings = make([]float64, len(f.Knots)-1)
	segment, previous := 0, 0.0
	for i, value := range sorted {
		if value > f.Knots[segment+1] {
			segment, previous = segment+1, 0
		}
		_, fraction := data.Warp{Knots: f.Knots[segment : segment+2]}.Locate(value)
		below := float64(i) / float64(len(sorted))
		f.crossings[segment], previous = f.crossings[segment]+2*below*(1-below)*(fraction-previous), fraction
	}
}

// chooseKnots returns every distinct value if there are few. Otherwise it takes quantiles, with two more in each tail.
func chooseKnots(sorted []float64, segmentCount int) []float64 {
	last := len(sorted) - 1
	if segmentCount == 1 {
		return []float64{sorted[0], sorted[last]}
	}
	if distinct := slices.Compact(slices.Clone(sorted)); len(distinct) <= 2*segmentCount {
		return distinct
	}
	var knots []float64
	for k := range segmentCount + 1 {
		knots = append(knots, sorted[k*last/segmentCount])
	}
	for _, tail := range []int{last / (3 * segmentCount), last / (9 * segmentCount)} {
		knots = append(knots, sorted[tail], sorted[last-tail])
	}
	slices.Sort(knots)
	return slices.Compact(knots)
}
