package simd

import "math"

// TagLimit bounds the length of the slices that SelectUp and SelectLow take. They find the position of a maximum by
// overwriting the low bits of each value with its position, which costs one instruction.
const TagLimit = 1 << 12

// Position returns the position that a value was tagged with.
func Position[T Float](tagged T) int {
	if IsSingle[T]() {
		return int(math.Float32bits(float32(tagged)) % TagLimit)
	}
	return int(math.Float64bits(float64(tagged)) % TagLimit)
}

func tag[T Float](value T, position int) T {
	if IsSingle[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(value))&^(TagLimit-1) | uint32(position)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(value))&^(TagLimit-1) | uint64(position)))
}

func selectUp[T Float](score, upRow, lowRow, mask []T, step T) (tagged T) {
	tagged = T(math.Inf(-1))
	for i := range score {
		score[i] -= step * (upRow[i] - lowRow[i])
		if v := tag(score[i]+mask[i], i); v > tagged {
			tagged = v
		}
	}
	return tagged
}

func selectLow[T Float](score, mask, halfDiagonal, row []T, upScore, upHalfDiagonal, minCurvature T) (maxSlope, tagged T) {
	for i := range score {
		slope := upScore - (score[i] + mask[i])
		if slope <= 0 {
			continue
		}
		maxSlope = max(maxSlope, slope)
		if v := tag(slope*slope/max(upHalfDiagonal+halfDiagonal[i]-row[i], minCurvature), i); v > tagged {
			tagged = v
		}
	}
	return maxSlope, tagged
}

func maxScore(x, offset []float64, sign float64) float64 {
	highest := math.Inf(-1)
	for i, v := range x {
		if v = sign*v + offset[i]; v > highest {
			highest = v
		}
	}
	return highest
}

func findAbove(found []int32, x, offset []float64, sign, limit float64) (count int) {
	for i, v := range x {
		if sign*v+offset[i] > limit {
			found[count] = int32(i)
			count++
		}
	}
	return count
}
