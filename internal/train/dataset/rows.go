package dataset

// ListSampleOfRows returns, for each row, the index of the sample that it was merged into. Every row must have a weight.
func (d *Dataset[S]) ListSampleOfRows() []int32 {
	sampleOf := make([]int32, d.duplicates.RowCount())
	for sample := range d.duplicates.First {
		for row := range d.duplicates.Rows(sample) {
			sampleOf[row] = int32(sample)
		}
	}
	return sampleOf
}
