package report

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// column is one of the user's columns, which gave the features from first to last.
type column struct {
	name        string
	first, last int
	prepared    *table.Column // nil unless the model has a table
	variance    float64
	losses      []float64 // of score, for each shuffle
}

func (c *column) meanLoss() float64 { return stat.Mean(c.losses, nil) }

func (c *column) getUse() table.Use {
	if c.prepared == nil {
		return table.Number
	}
	return c.prepared.Use
}

// columnIndex finds the column of a feature.
type columnIndex struct {
	prepared []*column
	numbered map[int]*column
}

func newColumnIndex(p *table.Preparation) *columnIndex {
	index := &columnIndex{numbered: map[int]*column{}}
	if p != nil {
		for i, span := range p.FeatureSpans() {
			index.prepared = append(index.prepared, &column{name: p.Columns[i].Name, first: span.First, last: span.Last, prepared: &p.Columns[i]})
		}
	}
	return index
}

// findColumn returns the same pointer for all the features of a column.
func (index *columnIndex) findColumn(feature int) *column {
	if i := sort.Search(len(index.prepared), func(i int) bool { return index.prepared[i].last >= feature }); feature >= 1 && i < len(index.prepared) {
		return index.prepared[i]
	}
	if index.numbered[feature] == nil {
		index.numbered[feature] = &column{name: featureName(feature), first: feature, last: feature}
	}
	return index.numbered[feature]
}

// scaleFeatures yields the non-zero features of v as the kernel sees them, by their numbers in v. Of an encoding it
// takes the first block. It uses buffer as [data.Scaling.Apply] does.
func scaleFeatures(scaling *data.Scaling, v data.Vector, buffer *data.Vector) iter.Seq2[int, float64] {
	scaled := scaling.Apply(v, buffer)
	if scaling == nil || len(scaling.Encoding) == 0 {
		return scaled.NonZeros()
	}
	return func(yield func(int, float64) bool) {
		for j, warp := range scaling.Encoding[0].Warps {
			if scaled.Value[j] != 0 && !yield(warp.Feature, scaled.Value[j]) {
				return
			}
		}
	}
}

// varyingColumns returns the columns that vary among the samples, from the most varied as the kernel sees them.
func varyingColumns(d mercer.Definition[data.Vector], x data.Samples[data.Vector]) []*column {
	values := map[int][]float64{}
	var buffer data.Vector
	for i := range x.Len() {
		for feature, value := range scaleFeatures(d.Scaling, x.At(i), &buffer) {
			values[feature] = append(values[feature], value)
		}
	}
	index := newColumnIndex(d.Preparation)
	var columns []*column
	for _, feature := range slices.Sorted(maps.Keys(values)) {
		present := values[feature]
		if len(present) == x.Len() && slices.Min(present) == slices.Max(present) {
			continue
		}
		mean, variance := stat.PopMeanVariance(present, nil)
		share, c := float64(len(present))/float64(x.Len()), index.findColumn(feature)
		c.variance += share * (variance + (1-share)*mean*mean)
		columns = append(columns, c)
	}
	columns = slices.Compact(columns)
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(b.variance, a.variance) })
	return columns
}

// replace returns x with the column's features of row i taken from getDonor(i). That is the same as replacing a
// table's cell, since a cell's features depend on that cell alone.
func (c *column) replace(x data.Samples[data.Vector], getDonor func(i int) data.Vector) *data.Matrix {
	var all data.Builder
	var v data.Vector
	take := func(from data.Vector, first, last int) {
		for feature, value := range from.NonZeros() {
			if feature > last {
				break
			} else if feature >= first {
				v.Index, v.Value = append(v.Index, feature), append(v.Value, value)
			}
		}
	}
	for i := range x.Len() {
		v.Index, v.Value = v.Index[:0], v.Value[:0]
		take(x.At(i), 0, c.first-1)
		take(getDonor(i), c.first, c.last)
		take(x.At(i), c.last+1, math.MaxInt)
		all.Append(v)
	}
	return all.Matrix()
}

func (c *column) isMissingIn(v data.Vector) bool {
	return c.prepared != nil && c.prepared.Flagged && v.ValueOf(c.first+1) != 0
}

// findCategory returns the column's first feature that is not zero in v, or −1.
func (c *column) findCategory(v data.Vector) int {
	for feature := range v.NonZeros() {
		if feature >= c.first && feature <= c.last {
			return feature
		}
	}
	return -1
}

// getTerm returns the category or the word of one of the column's features.
func (c *column) getTerm(feature int) string {
	index, terms := feature-c.first, c.prepared.Terms
	if index >= len(terms) {
		index, terms = index-len(terms), c.prepared.Spellings
	}
	return clip(terms[index], longestName)
}

// formatValue returns the cell of v, as far as its features tell.
func (c *column) formatValue(v data.Vector) string {
	const missing, secondsPerDay, maxDays = "(missing)", 86400, 1e5
	value := v.ValueOf(c.first)
	switch use := c.getUse(); {
	case c.isMissingIn(v):
		return missing
	case use == table.Text:
		return "(unusual words)"
	case use == table.Category:
		if feature := c.findCategory(v); feature >= 0 {
			return cmp.Or(c.getTerm(feature), missing)
		}
		return "(unseen category)"
	case use == table.Date && len(c.prepared.Range) == 2 && c.prepared.Range[0] == c.prepared.Range[1]:
		return "(unusual time)" // Only its cycles are features.
	case use == table.Date && math.Abs(value) < maxDays:
		return time.Unix(int64(value*secondsPerDay), 0).UTC().Format(time.DateOnly)
	case use == table.Time && math.Abs(value) < maxDays:
		return (time.Duration(math.Round(value*secondsPerDay)) * time.Second).String()
	case value == math.Trunc(value) && math.Abs(value) < 1e4: // such as a year
		return significant(value, 5)
	}
	return significant(value, 4)
}
