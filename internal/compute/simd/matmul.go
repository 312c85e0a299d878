package simd

// Update adds a matrix product to some columns of Sums:
//
//	Sums[i][Column+j] += Σ_f Coef[i][From+f]·B[f][j], for f < Depth and j < Columns.
//
// Each sum starts from zero, and is added to Sums last. Coef has a row for each of Sums, and [Pad] divides Columns.
type Update[T Float] struct {
	Sums, Coef      [][]T
	Column, Columns int
	From, Depth     int
	// Panels holds B in panels of width [Routines.UpdateWidth]: B[f][p·width+j] is at p·PanelSize + f·Stride + j. If
	// PanelSize is that width, B is an ordinary row-major matrix.
	Panels            []T
	PanelSize, Stride int
}

// UpdateWidth returns the number of columns in a panel of an [Update].
func (r *Routines[T]) UpdateWidth() int { return min(r.DenseWidth, Pad) }

func addProduct[T Float](u *Update[T], width int) {
	var buffer [Pad]T
	sums := buffer[:width]
	for i, row := range u.Sums {
		for p := range u.Columns / width {
			clear(sums)
			for f, x := range u.Coef[i][u.From:][:u.Depth] {
				combine(sums, u.Panels[p*u.PanelSize+f*u.Stride:], x, Product)
			}
			add(row[u.Column+p*width:][:width], sums)
		}
	}
}

func dotRows[T Float](out []T, a, b [][]T, from, depth int) {
	for i, x := range a {
		for j, z := range b {
			var sums [8]T // Partial sums have the rounding error of the assembly's lanes.
			for f := from; f < from+depth; f += len(sums) {
				x, z := (*[8]T)(x[f:]), (*[8]T)(z[f:])
				for lane := range sums {
					sums[lane] += x[lane] * z[lane]
				}
			}
			out[i*len(b)+j] = sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]
		}
	}
}

// SparseRows is a matrix whose row r has Values[k] in column Slots[k], for k from Starts[r] up to Starts[r+1].
type SparseRows[T Float] struct {
	Starts, Slots []int32
	Values        []T
}

func addSparseProduct[T Float](sums []T, a *SparseRows[T], b []T) {
	for r := range len(sums) / Pad {
		for k := a.Starts[r]; k < a.Starts[r+1]; k++ {
			combine(sums[r*Pad:][:Pad], b[int(a.Slots[k])*Pad:], a.Values[k], Product)
		}
	}
}
