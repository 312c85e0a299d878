package crossval

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// SplitByTime cuts the rows into blockCount consecutive ranges of time, whose sizes are as equal as ties allow. Rows with
// equal times share a block, so there are fewer blocks if there are fewer distinct times.
func SplitByTime(times []float64, rows []int, blockCount int) (blocks [][]int) {
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	var ends []int // of each run of equal times
	for i, row := range rows {
		if i+1 == len(rows) || times[rows[i+1]] != times[row] {
			ends = append(ends, i+1)
		}
	}
	for start, remaining := 0, min(blockCount, len(ends)); remaining > 0; remaining-- {
		idealEnd := start + (len(rows)-start)/remaining
		nearest := sort.SearchInts(ends, idealEnd)
		if nearest > 0 && idealEnd-ends[nearest-1] < ends[nearest]-idealEnd {
			nearest--
		}
		nearest = min(nearest, len(ends)-remaining) // Each later block needs a run.
		blocks, start, ends = append(blocks, rows[start:ends[nearest]]), ends[nearest], ends[nearest+1:]
	}
	return blocks
}

// assignTimeFolds makes a fold of each block of time but the first. A block whose predecessors have only one class can't
// be scored, and is only trained on.
func (o Options) assignTimeFolds(foldOf []int, task modelspec.Task, y data.Target, used []int) error {
	blocks := SplitByTime(o.Times, used, min(cmp.Or(o.Count, defaultCount), len(used))+1)
	if minCount := max(1, o.Count); len(blocks) <= minCount {
		return fmt.Errorf("%d folds in time order need %d distinct times, but there are only %d", minCount, minCount+1, len(blocks))
	}
	if task == modelspec.Classification {
		firstClass := y.Values[blocks[0][0]]
		for len(blocks) > 1 && !slices.ContainsFunc(blocks[0], func(row int) bool { return y.Values[row] != firstClass }) {
			blocks = blocks[1:]
		}
		if len(blocks) == 1 {
			return fmt.Errorf("every row before the last fold in time has class %s, so no fold can be fitted", y.Label(slices.Index(y.Values, firstClass)))
		}
	}
	for fold, rows := range blocks[1:] {
		for _, row := range rows {
			foldOf[row] = fold
		}
	}
	return nil
}

// checkEarlierRows requires that the rows before each fold in time can be fitted.
func (f Folds) checkEarlierRows(task modelspec.Task, y data.Target, used []int) error {
	for fold := range f.Count() {
		start, classes := f.findStartTime(fold), map[float64]bool{}
		for _, row := range used {
			if f.Times[row] < start && len(classes) < 2 {
				classes[y.Values[row]] = true
			}
		}
		if len(classes) == 0 {
			return fmt.Errorf("no row is earlier than fold %d, so it has nothing to fit", fold)
		} else if len(classes) == 1 && task == modelspec.Classification {
			return fmt.Errorf("the rows that are earlier than fold %d have only one class", fold)
		}
	}
	return nil
}
