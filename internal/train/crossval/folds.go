// Package crossval assigns rows to the folds of a cross-validation: stratified, by group, or in time order.
package crossval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
)

const defaultCount = 5

// Options are the fields of tune.Settings that determine the folds. Count is its Folds.
type Options struct {
	Count          int
	Groups, FoldOf []int
	Weights, Times []float64
	Seed           uint64
}

// Folds says which rows each fold holds out, and which it trains on.
type Folds struct {
	// Of has the fold that holds out each row, or −1.
	Of []int
	// Times, if not nil, limits a fold's training rows to those that are earlier than all of its own.
	Times []float64
}

// Count returns the number of folds.
func (f Folds) Count() int { return slices.Max(f.Of) + 1 }

// ListRows returns the rows that one fold holds out.
func (f Folds) ListRows(fold int) []int {
	return f.listRowsFunc(func(own int) bool { return own == fold })
}

// ListHeldOutRows returns the rows that some fold holds out.
func (f Folds) ListHeldOutRows() []int {
	return f.listRowsFunc(func(fold int) bool { return fold >= 0 })
}

func (f Folds) listRowsFunc(accept func(fold int) bool) (rows []int) {
	for row, fold := range f.Of {
		if accept(fold) {
			rows = append(rows, row)
		}
	}
	return rows
}

// ListTrainingWeights returns rowWeights, which may be nil, with zero for each row that the fold must not train on.
func (f Folds) ListTrainingWeights(fold int, rowWeights []float64) []float64 {
	weights, start := make([]float64, len(f.Of)), f.findStartTime(fold)
	for row, own := range f.Of {
		if own != fold && (f.Times == nil || f.Times[row] < start) {
			weights[row] = samples.RowWeight(rowWeights, row)
		}
	}
	return weights
}

// findStartTime returns the earliest time in a fold, or +Inf if it has none.
func (f Folds) findStartTime(fold int) float64 {
	start := math.Inf(1)
	for row, time := range f.Times {
		if f.Of[row] == fold {
			start = min(start, time)
		}
	}
	return start
}

// Assign returns the folds of valid rows. A row without weight is in none.
func Assign[S any](o Options, task modelspec.Task, x data.Samples[S], y data.Target) (Folds, error) {
	f := Folds{slices.Repeat([]int{-1}, y.Len()), o.Times}
	if err := o.check(y.Len()); err != nil {
		return f, err
	}
	var used []int
	for row := range y.Values {
		if samples.RowWeight(o.Weights, row) > 0 {
			used = append(used, row)
		}
	}
	switch {
	case o.FoldOf != nil:
		for _, row := range used {
			if f.Of[row] = o.FoldOf[row]; f.Of[row] < -1 || f.Of[row] >= len(f.Of) {
				return f, &data.RowError{Row: row, Err: fmt.Errorf("there can't be a fold %d", f.Of[row])}
			}
		}
	case o.Times != nil:
		if err := o.assignTimeFolds(f.Of, task, y, used); err != nil {
			return f, err
		}
	default:
		units, noun := findDuplicateGroups(x, y, used), "distinct rows"
		if o.Groups != nil {
			units, noun = GroupBy(used, func(row int) int { return o.Groups[row] }), "groups"
		}
		count := cmp.Or(o.Count, max(2, min(defaultCount, len(units))))
		if count > len(units) {
			return f, fmt.Errorf("%d folds need as many %s, but there are only %d", count, noun, len(units))
		}
		assignStratifiedFolds(f.Of, count, units, computeStrata(task, y, used, count), o.Seed)
	}
	if err := validateFolds(task, y, used, f.Of, f.Count()); err != nil || f.Times == nil {
		return f, err
	}
	return f, f.checkEarlierRows(task, y, used)
}

func (o Options) check(rowCount int) error {
	switch {
	case o.Count < 0 || o.Count == 1:
		return fmt.Errorf("cross-validation needs at least 2 folds, not %d", o.Count)
	case o.FoldOf != nil && (o.Count != 0 || o.Groups != nil):
		return errors.New("the fold of each row is given, so there can't also be groups or a number of folds")
	case o.Groups != nil && o.Times != nil:
		return errors.New("folds in time order can't also keep groups together")
	case o.FoldOf != nil && len(o.FoldOf) != rowCount:
		return fmt.Errorf("there are %d rows, but folds for %d", rowCount, len(o.FoldOf))
	case o.Groups != nil && len(o.Groups) != rowCount:
		return fmt.Errorf("there are %d rows, but groups for %d", rowCount, len(o.Groups))
	}
	return nil
}

// GroupBy returns the sets of rows that have the same key, in the order in which they first appear.
func GroupBy[K comparable](rows []int, key func(row int) K) (sets [][]int) {
	indices := map[K]int{}
	for i, row := range rows {
		k := key(row)
		if index, seen := indices[k]; seen {
			sets[index] = append(sets[index], row)
		} else {
			indices[k], sets = len(sets), append(sets, rows[i:i+1:i+1])
		}
	}
	return sets
}

// computeStrata returns the sets of rows that every fold should get its share of: classes, or ranges of a quantity.
func computeStrata(task modelspec.Task, y data.Target, rows []int, folds int) [][]int {
	if task != modelspec.Regression {
		return GroupBy(rows, func(row int) float64 { return y.Values[row] })
	}
	const ranges = 20
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b int) int { return cmp.Compare(y.Values[a], y.Values[b]) })
	return slices.Collect(slices.Chunk(rows, max(folds, len(rows)/ranges)))
}

// assignStratifiedFolds shuffles the units, and assigns each, from the largest down, to the fold with the smallest share
// of its strata.
func assignStratifiedFolds(foldOf []int, folds int, units, strata [][]int, seed uint64) {
	stratumOf, shares, sizes := make([]int, len(foldOf)), make([][]float64, len(strata)), make([]int, folds)
	for stratum, rows := range strata {
		shares[stratum] = make([]float64, folds)
		for _, row := range rows {
			stratumOf[row] = stratum
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	slices.SortStableFunc(units, func(a, b []int) int { return len(b) - len(a) })
	share := func(row int) float64 { return 1 / float64(len(strata[stratumOf[row]])) }
	for _, unit := range units {
		best, minOverlap := 0, 0.0
		for fold := range folds {
			var overlap float64
			for _, row := range unit {
				overlap += share(row) * shares[stratumOf[row]][fold]
			}
			if fold == 0 || overlap < minOverlap || overlap == minOverlap && sizes[fold] < sizes[best] {
				best, minOverlap = fold, overlap
			}
		}
		sizes[best] += len(unit)
		for _, row := range unit {
			foldOf[row] = best
			shares[stratumOf[row]][best] += share(row)
		}
	}
}

// validateFolds requires that each fold holds out some rows, and leaves enough to fit.
func validateFolds(task modelspec.Task, y data.Target, used, foldOf []int, folds int) error {
	sizes := make([]int, max(1, folds))
	for _, row := range used {
		if foldOf[row] >= 0 {
			sizes[foldOf[row]]++
		}
	}
	if fold := slices.IndexFunc(sizes, func(size int) bool { return size == 0 || size == len(used) }); fold >= 0 {
		return fmt.Errorf("fold %d holds out %d of the %d rows: folds count from 0, and each needs rows to score and to fit", fold, sizes[fold], len(used))
	}
	if task != modelspec.Classification {
		return nil
	}
	classes, heldOutClasses := computeStrata(task, y, used, folds), map[int][]string{}
	for _, rows := range classes {
		if fold := foldOf[rows[0]]; fold >= 0 && !slices.ContainsFunc(rows, func(row int) bool { return foldOf[row] != fold }) {
			heldOutClasses[fold] = append(heldOutClasses[fold], y.Label(rows[0]))
		}
	}
	for _, fold := range slices.Sorted(maps.Keys(heldOutClasses)) {
		if len(classes)-len(heldOutClasses[fold]) < 2 {
			return fmt.Errorf("every row of class %s is in one fold, without which only one class is left: it needs more rows, or more groups", heldOutClasses[fold][0])
		}
	}
	return nil
}
