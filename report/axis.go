package report

import "math"

// span is the range of an axis.
type span struct{ low, high float64 }

// largest keeps the arithmetic of drawing from overflowing.
const largest = 1e300

func bounded(x float64) float64 { return min(max(x, -largest), largest) }

// spanOf returns a range that has room around all the values.
func spanOf(values []float64) span {
	s := span{largest, -largest}
	for _, x := range values {
		s = span{min(s.low, bounded(x)), max(s.high, bounded(x))}
	}
	room := (s.high - s.low) / 20
	if size := math.Abs(s.low); !(room > 1e-14*size+1/largest) {
		room = max(size/10, 0.5)
	}
	return span{s.low - room, s.high + room}
}

func (s span) at(share float64) float64 { return s.low + share*(s.high-s.low) }
func (s span) holds(x float64) bool     { return x >= s.low && x <= s.high }
func (s span) share(x float64) float64  { return (bounded(x) - s.low) / (s.high - s.low) }

// axis is a span of values or, if it is logarithmic, of their powers of ten.
type axis struct {
	span
	logarithmic bool
}

func (a axis) place(value float64) float64 {
	if a.logarithmic {
		return math.Log10(bounded(value))
	}
	return bounded(value)
}

type tick struct {
	place float64
	label string
}

func (a axis) ticks() (ticks []tick) {
	low, high := a.low, a.high
	if !a.logarithmic {
		return roundTicks(low, high)
	}
	step := math.Ceil((high - low) / 7)
	for power := math.Floor(low/step) * step; power <= high; power += step {
		for _, factor := range []float64{1, 2, 5} {
			if at := power + math.Log10(factor); at >= low && at <= high && (factor == 1 || high-low < 2.5) {
				ticks = append(ticks, tick{at, significant(math.Pow(10, at), 5)})
			}
		}
	}
	return ticks
}

// roundTicks marks about five multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []tick) {
	rough := (high - low) / 7
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < rough {
			step *= factor
		}
	}
	digits := 1 + int(math.Floor(math.Log10(max(-low, high)))-math.Floor(math.Log10(step)))
	for i := range 8 {
		if x := (math.Ceil(low/step) + float64(i)) * step; x <= high {
			ticks = append(ticks, tick{x, significant(x, max(digits, 4))})
		}
	}
	// Long labels would touch.
	if len(ticks) > 4 && len(ticks[len(ticks)-1].label) > 7 {
		ticks = []tick{ticks[0], ticks[2], ticks[4]}
	}
	return ticks
}
