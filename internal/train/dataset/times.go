package dataset

import (
	"fmt"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/train/crossval"
)

func checkTimes(rowCount int, times []float64) error {
	if times != nil && len(times) != rowCount {
		return fmt.Errorf("there are %d rows, but %d times", rowCount, len(times))
	}
	if row := slices.IndexFunc(times, func(time float64) bool { return !number.IsFinite(time) }); row >= 0 {
		return &data.RowError{Row: row, Err: fmt.Errorf("the time is %v", times[row])}
	}
	return nil
}

// splitByTime sets d.timeShares. Calibration fold f holds out block f + 1, and trains on the blocks before it.
func (d *Dataset[S]) splitByTime(times []float64) {
	const blockCount = CalibrationFoldCount + 1
	var rows []int
	sampleOf := make([]int, len(times))
	for sample := range d.Y {
		for row := range d.duplicates.Rows(sample) {
			rows, sampleOf[row] = append(rows, row), sample
		}
	}
	blocks := crossval.SplitByTime(times, rows, blockCount)
	if len(blocks) < 2 { // All rows have one time, so there is no order to keep.
		return
	}
	d.timeShares = make([][blockCount]float64, len(d.Y))
	for block, rows := range blocks {
		for _, row := range rows {
			d.timeShares[sampleOf[row]][block] += d.rowWeight(row) / d.Weights[sampleOf[row]]
		}
	}
	// A sigmoid needs scores of both classes. A class that only the first block has is therefore spread over all blocks.
	isHeldOut := func(sample int32) bool { return slices.Max(d.timeShares[sample][1:]) > 0 }
	for _, members := range d.Members {
		if slices.ContainsFunc(members, isHeldOut) {
			continue
		}
		for i, sample := range members {
			d.timeShares[sample] = [blockCount]float64{}
			d.timeShares[sample][(i+1)%len(blocks)] = 1
		}
	}
}
