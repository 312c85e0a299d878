package modelspec

import (
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

// booleanLabels has the words that stand for false and true.
var booleanLabels = map[string]bool{"false": false, "true": true, "no": false, "yes": true, "n": false, "y": true, "f": false, "t": true}

// ParseBooleanLabel reads a label such as "yes" or "False".
func ParseBooleanLabel(label string) (value, isBoolean bool) {
	value, isBoolean = booleanLabels[strings.ToLower(label)]
	return value, isBoolean
}

// ToOutlierFlags returns y as 0 (inlier) and 1 (outlier), and true, if its labels are all 0 and 1 or all boolean words.
func ToOutlierFlags(y data.Target) (data.Target, bool) {
	if y.Names == nil {
		return y, !slices.ContainsFunc(y.Values, func(value float64) bool { return value != 0 && value != 1 })
	}
	flags := make([]float64, y.Len())
	for row := range flags {
		if isOutlier, isBoolean := ParseBooleanLabel(y.Label(row)); !isBoolean {
			return y, false
		} else if isOutlier {
			flags[row] = 1
		}
	}
	return data.Numbers(flags...), true
}

// ToNoveltyLabels converts outlier flags, as [ToOutlierFlags] reads them, to what a one-class model predicts: 1 for an
// inlier and −1 for an outlier. It returns any other target as it is, including one whose labels are all 1.
func ToNoveltyLabels(y data.Target) data.Target {
	flags, areFlags := ToOutlierFlags(y)
	if !areFlags || y.Names == nil && !slices.Contains(y.Values, 0) {
		return y
	}
	labels := make([]float64, y.Len())
	for row, flag := range flags.Values {
		labels[row] = 1 - 2*flag
	}
	return data.Numbers(labels...)
}
