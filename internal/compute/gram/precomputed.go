package gram

import (
	"math"
	"runtime"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/simd"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/kernel"
)

// precomputedLayout gathers the values of [kernel.Precomputed] from the samples, with no call for each.
type precomputedLayout[T simd.Float] struct{ *evalLayout[data.Vector, T] }

func newPrecomputed[T simd.Float](x data.Samples[data.Vector], acceptsQueries bool) precomputedLayout[T] {
	f := precomputedLayout[T]{newEval[data.Vector, T](kernel.Precomputed{}, data.Slice[data.Vector]{})}
	f.x, f.Cost, f.chunk = x, 4, 16*simd.Pad
	if !acceptsQueries { // A solver's columns are scattered over each whole row.
		f.Cost, f.pass, f.chunk = 2, passRows/4, 4*chunk
	}
	for i := range x.Len() {
		f.MaxAbsValue = max(f.MaxAbsValue, math.Abs(f.getRows().At(i).ValueOf(int(f.getSerial(int32(i))))))
	}
	if !simd.IsSingle[T]() || !acceptsQueries && f.isBoundedByDiagonal() {
		f.RoundingError = simd.Roundoff[T]() * f.MaxAbsValue
	}
	return f
}

// getRows returns the samples, which may lack their serial numbers.
func (f precomputedLayout[T]) getRows() data.Samples[data.Vector] {
	if numbered, isNumbered := f.x.(*samples.NumberedRows); isNumbered {
		return numbered.Matrix
	}
	return f.x
}

func (f precomputedLayout[T]) getSerial(sample int32) int32 {
	if _, isNumbered := f.x.(*samples.NumberedRows); isNumbered {
		return sample + 1
	}
	return int32(kernel.Serial(f.x.At(int(sample))))
}

// isBoundedByDiagonal checks a sample of the rows for a value beyond the largest on the diagonal, which only an
// indefinite matrix has.
func (f precomputedLayout[T]) isBoundedByDiagonal() bool {
	const rowCount = 32
	for row := range samples.Stride(f.getRows(), rowCount) {
		values := row.Value
		if len(values) > 0 && row.Feature(0) == 0 {
			values = values[1:]
		}
		if stats := simd.Active.ComputeStats(values); max(-stats.Low, stats.High) > f.MaxAbsValue {
			return false
		}
	}
	return true
}

func (f precomputedLayout[T]) newQueryLayout() sampleLayout[data.Vector, T] {
	return precomputedLayout[T]{f.evalLayout.newQueryLayout().(*evalLayout[data.Vector, T])}
}

// pack stores new samples themselves, and training samples as their serial numbers. p.words[0] is then the length of
// the leading run of consecutive ones, which needs no gather.
func (f precomputedLayout[T]) pack(p *panel[data.Vector, T]) {
	if p.isQuery = f.isQuery; f.isQuery {
		f.evalLayout.pack(p)
		return
	}
	for c := range buffer.Resize(&p.wordTerms, len(p.cols)) {
		p.wordTerms[c] = f.getSerial(p.cols[c])
	}
	runLength := 0
	for runLength < min(p.used, len(zeroRow)) && p.wordTerms[runLength] == p.wordTerms[0]+int32(runLength) {
		runLength++
	}
	p.words = append(p.words[:0], uint32(runLength/simd.Pad*simd.Pad))
}

func (f precomputedLayout[T]) run(_ *workspace[T], p *panel[data.Vector, T], j tileRequest[T]) {
	stride := len(p.cols)
	if !p.isQuery {
		rows, subtract, runLength := f.getRows(), simd.For[T]().Subtract, int(p.words[0])
		for i, row := range j.rows {
			v, out, copied := rows.At(int(row)), j.out[i*stride:], 0
			if byFeature := viewByFeature(v); runLength > 0 && int(p.wordTerms[runLength-1]) <= len(byFeature) {
				copied = runLength
				subtract(out[:copied], byFeature[p.wordTerms[0]-1:][:copied], zeroRow[:copied])
			}
			gatherFeatures(out[copied:], 1, v, p.wordTerms[copied:])
		}
		return
	}
	clear(j.out)
	serials := make([]int32, 0, passRows)
	for _, row := range j.rows {
		serials = append(serials, f.getSerial(row))
	}
	for c := 0; c < len(p.samples) && len(serials) > 0; c++ {
		gatherFeatures(j.out[c:], stride, p.samples[c], serials)
	}
}

// zeroRow turns the SIMD subtraction into a conversion. It is as long as a solver's panel.
var zeroRow [4 * chunk]float64

// viewByFeature returns the values of v from feature 1, or nil unless v lists every feature up to its last.
func viewByFeature(v data.Vector) []float64 {
	if last := len(v.Index) - 1; v.Index == nil {
		return v.Value
	} else if last >= 0 && v.Index[last] == last {
		return v.Value[1:]
	}
	return nil
}

// gatherFeatures sets dst[k·stride] to the value of v at features[k], which is at least 1.
func gatherFeatures[T simd.Float](dst []T, stride int, v data.Vector, features []int32) {
	byFeature := viewByFeature(v)
	const valuesPerCacheLine = 8
	if len(byFeature) < valuesPerCacheLine*len(features) { // Cache lines load faster in order than at random.
		var sum float64
		for k := 0; k < len(byFeature); k += valuesPerCacheLine {
			sum += byFeature[k]
		}
		runtime.KeepAlive(sum)
	}
	for k := gatherInRange(dst, stride, byFeature, features); k < len(features); k++ {
		dst[k*stride] = T(v.ValueOf(int(features[k])))
	}
}

// gatherInRange is gatherFeatures up to the first feature that byFeature lacks, whose index it returns. Its loop has no
// call, so it keeps its variables in registers.
//
//go:noinline
func gatherInRange[T simd.Float](dst []T, stride int, byFeature []float64, features []int32) int {
	for k, feature := range features {
		position := uint(feature - 1)
		if position >= uint(len(byFeature)) {
			return k
		}
		dst[k*stride] = T(byFeature[position])
	}
	return len(features)
}
