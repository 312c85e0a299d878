package simd

import "encoding/binary"

// Combination is what a dense tile sums over the features of two samples.
type Combination int

// The combinations of x and z.
const (
	Product           Combination = iota // x·z, starting from RowTerm + ColumnTerm
	SquaredDifference                    // (x−z)²
	AbsDifference                        // |x−z|
	ChiSquared                           // (x−z)²/(x+z)
	combinations
)

// FeaturesPerBlock is the number of products that a dense tile sums from zero in float32, before it adds them to the total.
// Most additions then round a small partial sum.
const FeaturesPerBlock = 128

// Tile computes kernel values between some rows and one panel of columns, and either stores them or adds them up.
type Tile[T Float] struct {
	Rows []int32

	// Dense row r is Values[r·Depth:][:Depth], with Depth ≥ 1. Sparse row r has Values[k] at feature Slots[k], for k
	// from Starts[r] up to Starts[r+1]; a sparse tile always sums products, and its Depth only says where the next
	// panel starts, which is prefetched.
	Values []T
	Depth  int
	Slots  []int32
	Starts []int
	// With Lookups, a dense tile of any combination starts from RowTerm + ColumnTerm, and adds the features of the panel
	// that Slots[r·Lookups:][:Lookups] name.
	Lookups int

	// Panel holds feature f of column c at f·width + c.
	Panel []T
	// DenseRow takes Rows[0] and no Coef. Panel p starts at Panel[p·PanelSize], its terms at ColumnTerm[p·width], and
	// its values go to Out[p·Stride:].
	Panels, PanelSize int
	// Marks is the panel of an indicator tile, which is a sparse one whose values are all 1, and at most 255 in a row.
	// It holds feature f of column c at f·width + MarkOffset(c). The tile sums Factor for each feature in common.
	Marks  []byte
	Factor T
	Table  *Table // of a lookup tile

	// RowTerm is indexed by row, and ColumnTerm by column.
	RowTerm, ColumnTerm []T

	// Resume makes a sparse tile add what Out holds to its sums.
	Resume bool
	// Root replaces each sum s by √max(s,0). Decay then replaces it by 2^(Scale·s), where Scale·s ≤ 0 up to rounding.
	Root, Decay bool
	Scale       T

	// If Coef is empty, the values of Rows[i] go to Out[i·Stride:]. Otherwise they are multiplied by Coef[i] and added
	// to Sums; at most eight of them are added up in T before that.
	Out    []T
	Stride int
	Coef   []T
	Sums   []float64

	scratch *[128]T // for the pure-Go tiles
}

func (t *Tile[T]) sums(width int) []T {
	if t.scratch == nil {
		t.scratch = new([128]T)
	}
	return t.scratch[:width]
}

// IntegerTile stores Factor·⟨row, column⟩ + RowTerm + ColumnTerm, computed exactly modulo 2³². Its layout is a dense
// Tile's, with several features in each word.
type IntegerTile[T Float] struct {
	Rows                []int32
	Words               []uint32
	Depth               int
	Panel               []uint32
	RowTerm, ColumnTerm []int32
	Factor              int32
	Out                 []T
	Stride              int
}

// pureWidth is the width of every pure-Go panel.
const pureWidth = 32

// minDenominator keeps 0/0 out of ChiSquared.
const minDenominator = 1e-37

func denseTile[T Float](t *Tile[T], width int, combination Combination) {
	sums := t.sums(width)
	for i, row := range t.Rows {
		if clear(sums); combination == Product || t.Lookups > 0 {
			t.start(sums, row)
		}
		for _, slot := range t.Slots[int(row)*t.Lookups:][:t.Lookups] {
			add(sums, t.Panel[int(slot)*width:])
		}
		for first := 0; first < t.Depth; first += FeaturesPerBlock {
			partial := sums
			if combination == Product && IsSingle[T]() {
				partial = t.scratch[width : 2*width]
				clear(partial)
			}
			for f := first; f < min(t.Depth, first+FeaturesPerBlock); f++ {
				combine(partial, t.Panel[f*width:], t.Values[int(row)*t.Depth+f], combination)
			}
			if &partial[0] != &sums[0] {
				add(sums, partial)
			}
		}
		t.finish(sums, i)
	}
}

func denseRow[T Float](t *Tile[T], width int, combination Combination) {
	t.sums(width)
	one := *t
	for p := range t.Panels {
		one.Rows, one.Panel, one.ColumnTerm, one.Out = t.Rows[:1], t.Panel[p*t.PanelSize:], t.ColumnTerm[p*width:], t.Out[p*t.Stride:]
		denseTile(&one, width, combination)
	}
}

// MarkOffset returns where a column lies in each row of Marks. A lane's bytes belong to successive vectors, so that
// shifts take them apart.
func (r *Routines[T]) MarkOffset(column int) int { return markOffset(column, r.Lanes, SizeOf[T]()) }

func markOffset(column, lanes, size int) int {
	vector, lane := column/lanes, column%lanes
	return (vector/size*lanes+lane)*size + vector%size
}

// countMatches returns the number of the entries from lo up to hi that each column has, at its mark's offset.
func (t *Tile[T]) countMatches(lo, hi, width int) (counts [128]byte) {
	for offset := 0; offset < width; offset += 8 {
		var word uint64 // of eight counts
		for _, slot := range t.Slots[lo:hi] {
			word += binary.LittleEndian.Uint64(t.Marks[int(slot)*width+offset:])
		}
		binary.LittleEndian.PutUint64(counts[offset:], word)
	}
	return counts
}

func indicatorTile[T Float](t *Tile[T], width, lanes int) {
	sparseRows(t, width, func(sums []T, lo, hi int) {
		counts := t.countMatches(lo, hi, width)
		for c := range sums {
			sums[c] += t.Factor * T(counts[markOffset(c, lanes, SizeOf[T]())])
		}
	})
}

func sparseTile[T Float](t *Tile[T], width int) {
	sparseRows(t, width, func(sums []T, lo, hi int) {
		for k := lo; k < hi; k++ {
			combine(sums, t.Panel[int(t.Slots[k])*width:], t.Values[k], Product)
		}
	})
}

func sparseRows[T Float](t *Tile[T], width int, addEntries func(sums []T, lo, hi int)) {
	sums := t.sums(width)
	for i, row := range t.Rows {
		if t.start(sums, row); t.Resume {
			add(sums, t.Out[i*t.Stride:])
		}
		addEntries(sums, t.Starts[row], t.Starts[row+1])
		t.finish(sums, i)
	}
}

func (t *Tile[T]) start(sums []T, row int32) {
	for c := range sums {
		sums[c] = t.RowTerm[row] + t.ColumnTerm[c]
	}
}

func combine[T Float](sums, columns []T, x T, combination Combination) {
	columns = columns[:len(sums)]
	switch combination {
	case Product:
		for c, z := range columns {
			sums[c] += x * z
		}
	case SquaredDifference:
		for c, z := range columns {
			sums[c] += (x - z) * (x - z)
		}
	case AbsDifference:
		for c, z := range columns {
			sums[c] += max(x-z, z-x)
		}
	default:
		for c, z := range columns {
			sums[c] += (x - z) * ((x - z) / max(x+z, minDenominator))
		}
	}
}

func (t *Tile[T]) finish(sums []T, i int) {
	if t.Root {
		root(sums)
	}
	if t.Decay {
		exp2(sums, t.Scale)
	}
	t.output(sums, i)
}

// output stores the values of Rows[i], or adds them to Sums.
func (t *Tile[T]) output(sums []T, i int) {
	if len(t.Coef) == 0 {
		copy(t.Out[i*t.Stride:], sums)
		return
	}
	for c, s := range sums {
		t.Sums[c] += float64(t.Coef[i]) * float64(s)
	}
}

func integerTile[T Float](t *IntegerTile[T], width, perWord int) {
	var buffer [128]int32
	sums := buffer[:width]
	for i, row := range t.Rows {
		clear(sums)
		for f, x := range t.Words[int(row)*t.Depth:][:t.Depth] {
			for c, z := range t.Panel[f*width:][:width] {
				if perWord == 2 {
					sums[c] += int32(int16(x))*int32(int16(z)) + int32(x)>>16*(int32(z)>>16)
					continue
				}
				for shift := 0; shift < 32; shift += 8 {
					sums[c] += int32(int8(x>>shift)) * int32(uint8(z>>shift))
				}
			}
		}
		for c, sum := range sums {
			t.Out[i*t.Stride+c] = T(t.Factor*sum + t.RowTerm[row] + t.ColumnTerm[c])
		}
	}
}
