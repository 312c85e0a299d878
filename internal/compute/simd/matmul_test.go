package simd

import (
	"slices"
	"testing"
)

func drawRows[T Float](t trial, rowCount, length int) [][]T {
	rows := make([][]T, rowCount)
	for i := range rows {
		rows[i] = floats[T](t, length)
	}
	return rows
}

func TestMatrixProductsMatchTheReference(t *testing.T) {
	eachSet(t, testMatrixProducts[float32], testMatrixProducts[float64])
}

func testMatrixProducts[T Float](t trial, r *Routines[T]) {
	for rowCount := range 14 {
		width := r.UpdateWidth()
		u := Update[T]{Column: t.IntN(5), Columns: Pad * (1 + t.IntN(3)), From: t.IntN(5), Depth: 1 + t.IntN(19)}
		if u.PanelSize, u.Stride = width, u.Columns; rowCount%2 == 0 {
			u.PanelSize, u.Stride = width*u.Depth, width
		}
		u.Sums, u.Coef, u.Panels = drawRows[T](t, rowCount, u.Column+u.Columns), drawRows[T](t, rowCount, u.From+u.Depth), floats[T](t, u.Depth*u.Columns)
		expected := u
		expected.Sums = nil
		for _, row := range u.Sums {
			expected.Sums = append(expected.Sums, slices.Clone(row))
		}
		r.AddProduct(&u)
		addProduct(&expected, width)
		agree(t, "AddProduct", slices.Concat(u.Sums...), slices.Concat(expected.Sums...), 32*Roundoff[T]())

		b := drawRows[T](t, t.IntN(11), u.Column+u.Columns)
		dots, expectedDots := floats[T](t, rowCount*len(b)), make([]T, rowCount*len(b))
		r.DotRows(dots, u.Sums, b, u.Column, u.Columns)
		dotRows(expectedDots, u.Sums, b, u.Column, u.Columns)
		agree(t, "DotRows", dots, expectedDots, 32*Roundoff[T]())

		const entryCount, columnCount = 40, 9
		sparse := SparseRows[T]{indices(t, rowCount+1, entryCount+1), indices(t, entryCount, columnCount), floats[T](t, entryCount)}
		slices.Sort(sparse.Starts)
		right, sums := floats[T](t, columnCount*Pad), floats[T](t, rowCount*Pad)
		expectedSums := slices.Clone(sums)
		r.AddSparseProduct(sums, &sparse, right)
		addSparseProduct(expectedSums, &sparse, right)
		agree(t, "AddSparseProduct", sums, expectedSums, 32*Roundoff[T]())
	}
}
