package table

import "iter"

// FeatureSpan is the numbers of the first and the last feature of a column.
type FeatureSpan struct{ First, Last int }

// FeatureSpans yields the index in [Preparation.Columns] of each column that gives features, with their numbers.
func (p *Preparation) FeatureSpans() iter.Seq2[int, FeatureSpan] {
	return func(yield func(int, FeatureSpan) bool) {
		first := 1
		for i := range p.Columns {
			width := p.Columns[i].width()
			if width > 0 && !yield(i, FeatureSpan{first, first + width - 1}) {
				return
			}
			first += width
		}
	}
}
