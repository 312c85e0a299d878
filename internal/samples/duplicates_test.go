package samples

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

func TestThreadsShareTheSearchForDuplicates(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	const distinct = 2 * RowsPerScan
	x, weights := make(data.Slice[data.Vector], 2*distinct), make([]float64, 2*distinct)
	for row := range x {
		x[row], weights[row] = data.Point(float64(row%distinct)), float64(min(row, 1))
	}
	c := FindDuplicates(x, nil, weights, parallel.New(0))
	for group, first := range c.First {
		if rows := slices.Collect(c.Rows(group)); first != group+1 || first < distinct && !slices.Equal(rows, []int{first, first + distinct}) {
			t.Fatalf("group %d has the rows %v", group, rows)
		}
	}
	if len(c.First) != distinct {
		t.Errorf("there are %d groups, expected %d", len(c.First), distinct)
	}
}

// Long rows are first told apart by their middles, which many of these share.
func TestLongRowsAreDuplicatesOnlyIfTheyAreEqual(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	x, y := make(data.Slice[data.Vector], 600), make([]float64, 600)
	for row := range x {
		v := data.Vector{Value: make([]float64, []int{20, 129, 130, 300}[r.IntN(4)])}
		size := len(v.Value)
		v.Value[[]int{0, size / 2, size - 1}[r.IntN(3)]] = float64(1 + r.IntN(2))
		if row%7 == 0 {
			v.Value[size/2+1] = r.Float64()
		}
		if r.IntN(2) == 0 {
			for k := range size {
				v.Index = append(v.Index, 1+k)
			}
			v.Index[size-1] += r.IntN(2)
		}
		x[row], y[row] = v, float64(r.IntN(2))
	}
	var expected, got [][]int
	for row, v := range x {
		if group := slices.IndexFunc(expected, func(rows []int) bool {
			return y[rows[0]] == y[row] && slices.Equal(x[rows[0]].Value, v.Value) && slices.Equal(x[rows[0]].Index, v.Index)
		}); group >= 0 {
			expected[group] = append(expected[group], row)
		} else {
			expected = append(expected, []int{row})
		}
	}
	c := FindDuplicates(x, y, nil, parallel.New(0))
	for group := range c.First {
		got = append(got, slices.Collect(c.Rows(group)))
	}
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("the groups are %v, expected %v", got, expected)
	}
}
