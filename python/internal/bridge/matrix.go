package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// valuesPerTask is the size of one parallel task in a pass over a matrix.
const valuesPerTask = 1 << 16

// matrix is a two-dimensional array or, if Indptr is set, a SciPy matrix in canonical CSR format.
type matrix struct {
	Shape   [2]int `json:"shape"`
	Values  *array `json:"values"`
	Indices *array `json:"indices"`
	Indptr  *array `json:"indptr"`
}

// sampleMatrix presents a matrix as samples. Unlike a [data.Matrix], it takes no serial pass to build: a fit or a
// prediction validates it, on all threads.
type sampleMatrix struct {
	rowCount, width int
	values          []float64
	starts, index   []int // nil if the matrix is dense
	scratch         *conversionScratch
}

// conversionScratch is the reusable memory of the parts that had to be converted.
type conversionScratch struct {
	values        []float64
	starts, index []int
}

func (s *sampleMatrix) Len() int { return s.rowCount }

func (s *sampleMatrix) At(i int) data.Vector {
	if s.starts == nil {
		lo, hi := i*s.width, (i+1)*s.width
		return data.Vector{Value: s.values[lo:hi:hi]}
	}
	lo, hi := s.starts[i], s.starts[i+1]
	return data.Vector{Index: s.index[lo:hi:hi], Value: s.values[lo:hi:hi]}
}

// withSamples calls use with the rows of m, which it must not retain. Contiguous float64 values are not copied. If use
// fails and a value is not finite, the error names that value.
func (m *matrix) withSamples(pool *parallel.Pool, use func(*sampleMatrix) error) (err error) {
	s := &sampleMatrix{rowCount: m.Shape[0], width: m.Shape[1], scratch: buffer.Get[conversionScratch]()}
	defer buffer.Put(s.scratch)
	if m.Indptr == nil {
		s.setDense(m.Values, pool)
	} else if err := s.setSparse(m, pool); err != nil {
		return err
	}
	if err = use(s); err == nil {
		return nil
	}
	if position := slices.IndexFunc(s.values, func(value float64) bool { return !number.IsFinite(value) }); position >= 0 {
		row, column := s.locateValue(position)
		return fmt.Errorf("the value X[%d, %d] is %v, but X must not contain NaN or infinity", row, column, s.values[position])
	}
	return err
}

func (s *sampleMatrix) locateValue(position int) (row, column int) {
	if s.starts == nil {
		return position / s.width, position % s.width
	}
	next, _ := slices.BinarySearch(s.starts, position+1)
	return next - 1, s.index[position] - 1
}

func (s *sampleMatrix) setDense(a *array, pool *parallel.Pool) {
	if a.Type == "f8" && a.Strides == nil {
		s.values = a.viewFloats()
		return
	}
	gather := gatherRows[float64]
	if a.Type == "f4" {
		gather = gatherRows[float32]
	}
	s.values = buffer.Resize(&s.scratch.values, s.rowCount*s.width)
	pool.Ranges(s.rowCount, max(16, valuesPerTask/s.width), func(lo, hi int) { gather(s.values[lo*s.width:], a, lo, hi) })
}

func (s *sampleMatrix) setSparse(m *matrix, pool *parallel.Pool) error {
	s.starts = buffer.Resize(&s.scratch.starts, m.Indptr.Shape[0])
	convertInto(s.starts, m.Indptr, 0, 0)
	if len(s.starts) != s.rowCount+1 || s.starts[0] != 0 || !slices.IsSorted(s.starts) || s.starts[s.rowCount] > min(m.Values.Shape[0], m.Indices.Shape[0]) {
		return errors.New("the array X.indptr must ascend from 0 to the number of stored values")
	}
	count, isDouble := s.starts[s.rowCount], m.Values.Type == "f8"
	if s.index = buffer.Resize(&s.scratch.index, count+1)[:count]; isDouble { // A nil index would mean a dense row.
		s.values = m.Values.viewFloats()[:count]
	} else {
		s.values = buffer.Resize(&s.scratch.values, count)
	}
	isOutOfRange := pool.Parts(count, valuesPerTask, func(lo, hi int) bool {
		if convertInto(s.index[lo:hi], m.Indices, lo, 1); !isDouble {
			convertInto(s.values[lo:hi], m.Values, lo, 0)
		}
		return slices.ContainsFunc(s.index[lo:hi], func(feature int) bool { return feature < 1 || feature > s.width })
	})
	if slices.Contains(isOutOfRange, true) {
		return fmt.Errorf("the entries of X.indices must be from 0 to %d", s.width-1)
	}
	return nil
}

// checkSymmetric returns an error if an entry of a dense square matrix differs from its transpose's by more than rounding explains.
func (s *sampleMatrix) checkSymmetric(pool *parallel.Pool) error {
	const stripRows, relativeTolerance = 16, 1e-4 // That allows for a matrix that was computed in float32.
	var maxDiagonal float64
	for i := range s.rowCount {
		maxDiagonal = max(maxDiagonal, math.Abs(s.values[i*s.width+i]))
	}
	return cmp.Or(pool.Parts(s.rowCount, stripRows, func(lo, hi int) error {
		for row := range hi {
			for column := max(lo, row+1); column < hi; column++ {
				upper, lower := s.values[row*s.width+column], s.values[column*s.width+row]
				if difference := math.Abs(upper - lower); difference > relativeTolerance*maxDiagonal && difference > relativeTolerance*math.Abs(upper) {
					return fmt.Errorf("the kernel matrix must be symmetric, but K[%d, %d] is %v and K[%d, %d] is %v", row, column, upper, column, row, lower)
				}
			}
		}
		return nil
	})...)
}

// computeVariance returns the variance of all entries, including the zeros that a sparse matrix does not store.
func (s *sampleMatrix) computeVariance(pool *parallel.Pool) float64 {
	sumPowers := func(center float64) (sum, squares float64) {
		for _, part := range pool.Parts(len(s.values), valuesPerTask, func(lo, hi int) [2]float64 {
			var sum, squares float64
			for _, value := range s.values[lo:hi] {
				sum, squares = sum+(value-center), squares+(value-center)*(value-center)
			}
			return [2]float64{sum, squares}
		}) {
			sum, squares = sum+part[0], squares+part[1]
		}
		zeroCount := float64(s.rowCount)*float64(s.width) - float64(len(s.values))
		return sum - zeroCount*center, squares + zeroCount*center*center
	}
	entryCount, center := float64(s.rowCount)*float64(s.width), 0.0
	sum, squares := sumPowers(center)
	const maxCancellation = 0.99 // Past this, a second pass around the mean keeps the digits.
	if mean := sum / entryCount; mean*sum > maxCancellation*squares {
		sum, squares = sumPowers(mean)
	}
	return math.Max(0, (squares-sum*sum/entryCount)/entryCount)
}
