package metric

import (
	"fmt"
	"math"

	"github.com/mercer-ml/mercer/data"
)

func rmse(r Results) (float64, error) {
	truth, predicted, err := r.numbers()
	if err != nil {
		return 0, err
	}
	return r.rootMeanSquare(func(i int) float64 { return truth[i] - predicted[i] }), nil
}

func mae(r Results) (float64, error) {
	truth, predicted, err := r.numbers()
	if err != nil {
		return 0, err
	}
	return r.mean(func(i int) float64 { return math.Abs(truth[i] - predicted[i]) }), nil
}

func r2(r Results) (float64, error) {
	truth, predicted, err := r.numbers()
	if err != nil {
		return 0, err
	}
	// Measuring from one of the values makes the spread of a constant exactly 0.
	var origin float64
	for i := range r.rows() {
		origin = truth[i]
		break
	}
	center := r.mean(func(i int) float64 { return truth[i] - origin })
	spread := r.rootMeanSquare(func(i int) float64 { return truth[i] - origin - center })
	residual := r.rootMeanSquare(func(i int) float64 { return truth[i] - predicted[i] })
	if spread == 0 {
		return indicator(residual == 0), nil
	}
	return 1 - square(residual/spread), nil
}

// rootMeanSquare divides by the largest value first, so that no square overflows or vanishes.
func (r Results) rootMeanSquare(value func(row int) float64) float64 {
	var largest float64
	for i := range r.rows() {
		largest = max(largest, math.Abs(value(i)))
	}
	if largest == 0 || !finite(largest) {
		return largest
	}
	return largest * math.Sqrt(r.mean(func(i int) float64 { return square(value(i) / largest) }))
}

func square(v float64) float64 { return v * v }

func (r Results) numbers() (truth, predicted []float64, err error) {
	if truth, err = numbers(r.Truth); err != nil {
		return nil, nil, err
	}
	predicted, err = numbers(r.Predicted)
	return truth, predicted, err
}

func numbers(t data.Target) ([]float64, error) {
	if t.Names == nil {
		return t.Values, nil
	}
	values := make([]float64, t.Len())
	for i := range values {
		var ok bool
		if values[i], ok = parseNumber(t.Label(i)); !ok {
			return nil, fmt.Errorf("row %d has %q, which is not a number", i+1, t.Label(i))
		}
	}
	return values, nil
}
