package simd

import "math"

const (
	tableLength = 16 // the entries that one byte shuffle selects from
	planeBytes  = 64 // of the longest vector
)

// Table holds a function g of a count below 256, for which g(a+b) = g(a)·g(b). Its two halves are for the count's two
// hexadecimal digits. Each has a plane for each byte of a float32, which repeats to the length of a vector.
type Table [2][4][planeBytes]byte

// NewExponentialTable returns the table of exp(rate·count).
func NewExponentialTable(rate float64) *Table {
	var table Table
	for digit, unit := range []int{1, tableLength} {
		for i := range planeBytes {
			word := math.Float32bits(float32(min(math.Exp(rate*float64(i%tableLength*unit)), math.MaxFloat32)))
			for plane := range table[digit] {
				table[digit][plane][i] = byte(word >> (8 * plane))
			}
		}
	}
	return &table
}

func (t *Table) get(digit, index int) float32 {
	planes := &t[digit]
	return math.Float32frombits(uint32(planes[0][index]) | uint32(planes[1][index])<<8 | uint32(planes[2][index])<<16 | uint32(planes[3][index])<<24)
}

func lookupTile[T Float](t *Tile[T], width, lanes int) {
	values := t.sums(width)
	for i, row := range t.Rows {
		counts := t.countMatches(t.Starts[row], t.Starts[row+1], width)
		for c := range values {
			count := int(counts[markOffset(c, lanes, SizeOf[T]())])
			values[c] = T(t.Table.get(0, count%tableLength)*t.Table.get(1, count/tableLength)) * t.RowTerm[row] * t.ColumnTerm[c]
		}
		t.output(values, i)
	}
}
