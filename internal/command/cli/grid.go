package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/tune"
)

const gridHelp = `--grid libsvm tries C = 2^-5, 2^-3 ... 2^15 with gamma = 2^3, 2^1 ... 2^-15. Your own grid lists values of C, gamma,
nu, epsilon or degree, such as "C=1,10,100 gamma=2^-7..2^1". A range has every power from one end to the other.`

func parseGrid(text string) (*tune.Grid, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "libsvm" {
		return tune.LIBSVMGrid(), nil
	}
	var g tune.Grid
	var degrees []float64
	lists := map[string]*[]float64{"c": &g.C, "gamma": &g.Gamma, "nu": &g.Nu, "epsilon": &g.Epsilon, "degree": &degrees}
	var list *[]float64
	// A word is a name with its equals sign, or a value.
	for _, word := range regexp.MustCompile(`[^\s,;=]+(\s*=)?`).FindAllString(text, -1) {
		if name, isName := strings.CutSuffix(word, "="); isName {
			if list = lists[strings.TrimSpace(name)]; list == nil {
				return nil, fmt.Errorf("%q is not one of C, gamma, nu, epsilon, degree", strings.TrimSpace(name))
			}
			*list = append([]float64{}, *list...)
			continue
		} else if list == nil {
			break
		}
		values, err := parseValues(word)
		if err != nil {
			return nil, err
		}
		*list = append(*list, values...)
	}
	for _, named := range lists {
		if list == nil || *named != nil && len(*named) == 0 {
			return nil, errors.New(`it must be libsvm, or lists such as "C=1,10,100 gamma=2^-7..2^1"`)
		}
	}
	for _, degree := range degrees {
		if degree != math.Trunc(degree) || degree > math.MaxInt32 {
			return nil, fmt.Errorf("the degree %v is not a whole number", degree)
		}
		g.Degree = append(g.Degree, int(degree))
	}
	return &g, nil
}

// parseValues reads a number, a power such as 2^-3, or a range of powers.
func parseValues(word string) (values []float64, err error) {
	if value, err := notNegative(word); err == nil {
		return []float64{value}, nil
	}
	first, last, isRange := strings.Cut(word, "..")
	if !isRange {
		last = first
	}
	baseText, lowText, _ := strings.Cut(first, "^")
	highText, sameBase := strings.CutPrefix(last, baseText+"^")
	base, errBase := positive(baseText)
	low, errLow := strconv.ParseInt(lowText, 10, 11)
	high, errHigh := strconv.ParseInt(highText, 10, 11)
	if errors.Join(errBase, errLow, errHigh) != nil || !sameBase {
		return nil, fmt.Errorf("%q is not a number of 0 or more, a power such as 2^-3, or a range such as 10^-2..10^3", word)
	}
	for power := min(low, high); power <= max(low, high); power++ {
		values = append(values, math.Pow(base, float64(power)))
	}
	return values, nil
}
