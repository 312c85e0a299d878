package batch

import "time"

// ConvertToSeconds returns a count of ticks in seconds. Equal durations give the same number whatever their tick.
func ConvertToSeconds(count int64, tick time.Duration) float64 {
	t := ConvertToTime(count, tick)
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

// ConvertToTime returns the instant that is count ticks after the Unix epoch. The tick is a multiple or a divisor of a second.
func ConvertToTime(count int64, tick time.Duration) time.Time {
	if tick >= time.Second {
		return time.Unix(count*int64(tick/time.Second), 0)
	}
	perSecond := int64(time.Second / tick)
	return time.Unix(count/perSecond, count%perSecond*int64(tick))
}
