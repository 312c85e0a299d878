package calibrate

import "iter"

// Pairs yields (0, 1), (0, 2), …, (1, 2), …, which is the order of everything that has an entry for each pair of classes.
func Pairs(classes int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for a := range classes {
			for b := a + 1; b < classes; b++ {
				if !yield(a, b) {
					return
				}
			}
		}
	}
}
