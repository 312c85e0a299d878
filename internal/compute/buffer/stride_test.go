package buffer

import "testing"

func TestFindStrideAcceptsOnlyViewsOfOneMatrix(t *testing.T) {
	a, b := make([]float32, 20), make([]float32, 20)
	for name, c := range map[string]struct {
		rows           [][]float32
		expectedStride int
	}{
		"padded rows":      {[][]float32{a[0:4], a[6:10], a[12:16]}, 6},
		"uneven offsets":   {[][]float32{a[0:4], a[6:10], a[13:17]}, 0},
		"descending":       {[][]float32{a[6:10], a[0:4]}, 0},
		"two allocations":  {[][]float32{a[0:4], b[6:10]}, 0},
		"limited capacity": {[][]float32{a[0:4:4], a[4:8:8]}, 0},
		"one row":          {[][]float32{a}, 0},
	} {
		if values, stride := FindStride(c.rows); stride != c.expectedStride || stride > 0 && &values[0] != &a[0] {
			t.Errorf("%s: stride = %d, expected %d", name, stride, c.expectedStride)
		}
	}
}
