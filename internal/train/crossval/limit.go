package crossval

import "slices"

// LimitFolds returns foldOf with −1 in place of the folds that are not needed to hold out rowCount rows.
func LimitFolds(foldOf []int, rowCount int) []int {
	foldSize := len(Folds{Of: foldOf}.ListHeldOutRows()) / (slices.Max(foldOf) + 1)
	return KeepFirstFolds(foldOf, (rowCount+foldSize-1)/foldSize)
}

// KeepFirstFolds returns foldOf with −1 in place of the folds from foldCount on.
func KeepFirstFolds(foldOf []int, foldCount int) []int {
	foldOf = slices.Clone(foldOf)
	for row, fold := range foldOf {
		if fold >= foldCount {
			foldOf[row] = -1
		}
	}
	return foldOf
}
