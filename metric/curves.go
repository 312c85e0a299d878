package metric

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
)

// ROCPoint gives the rates that follow from assigning a class to every row that scores at least some threshold.
type ROCPoint struct {
	FalsePositiveRate float64 `json:"false_positive_rate"`
	TruePositiveRate  float64 `json:"true_positive_rate"`
}

// ROC returns the ROC curve of entry column of Classes against all other classes. It starts at (0, 0) and has a point
// for each distinct score. It ranks by a single column of Scores, else by Probabilities, else by Scores.
func (r Results) ROC(column int) ([]ROCPoint, error) {
	k, err := r.rankColumn(column)
	if err != nil {
		return nil, err
	}
	return k.curve(), nil
}

func (r Results) rankColumn(column int) (*ranking, error) {
	if err := r.validateColumn(column); err != nil {
		return nil, err
	}
	k := new(ranking)
	return k, k.fill(r, r.classes(), column)
}

func (r Results) validateColumn(column int) error {
	if column < 0 || column >= r.Classes.Len() {
		return fmt.Errorf("no column %d among %d classes", column, r.Classes.Len())
	}
	return r.validate()
}

var errNoRanking = fmt.Errorf("%w without scores or probabilities", ErrUndefined)

// ranked is a row's score for a class, with its weight.
type ranked struct{ score, weight float64 }

// ranking holds the rows of a class, by falling score, and the others in any order.
type ranking struct {
	inside, outside      []ranked
	positives, negatives float64 // their total weights
}

// fill reuses the ranking's memory.
func (k *ranking) fill(r Results, c classes, column int) error {
	table, at, sign := r.Probabilities, column, 1.0
	switch {
	case r.oneScore(): // unlike probabilities, it does not saturate
		table, at, sign = r.Scores, 0, float64(2*column-1)
	case table == nil && r.Scores == nil:
		return errNoRanking
	case table == nil:
		table = r.Scores
	}
	*k = ranking{inside: k.inside[:0], outside: k.outside[:0]}
	for i, weight := range r.rows() {
		if row := (ranked{sign * table[i][at], weight}); c.truth[i] == c.columns[column] {
			k.inside, k.positives = append(k.inside, row), k.positives+weight
		} else {
			k.outside, k.negatives = append(k.outside, row), k.negatives+weight
		}
	}
	if k.positives == 0 || k.negatives == 0 {
		return fmt.Errorf("%w unless some rows are in class %s and some are not", ErrUndefined, r.Classes.Label(column))
	}
	sortFalling(k.inside)
	return nil
}

func sortFalling(rows []ranked) {
	slices.SortFunc(rows, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
}

// cumulativeWeights has the weight of the rows, inside and outside the class, that score at least threshold.
type cumulativeWeights struct{ threshold, positives, negatives float64 }

// accumulate yields the weights at each distinct score, from the highest down.
func (k *ranking) accumulate() iter.Seq[cumulativeWeights] {
	return func(yield func(cumulativeWeights) bool) {
		sortFalling(k.outside)
		var c cumulativeWeights
		for inside, outside := k.inside, k.outside; len(inside)+len(outside) > 0; {
			c.threshold = math.Inf(-1)
			for _, rows := range [][]ranked{inside, outside} {
				if len(rows) > 0 {
					c.threshold = max(c.threshold, rows[0].score)
				}
			}
			for ; len(inside) > 0 && inside[0].score == c.threshold; inside = inside[1:] {
				c.positives += inside[0].weight
			}
			for ; len(outside) > 0 && outside[0].score == c.threshold; outside = outside[1:] {
				c.negatives += outside[0].weight
			}
			if !yield(c) {
				return
			}
		}
	}
}

func (k *ranking) curve() []ROCPoint {
	curve := []ROCPoint{{}}
	for _, point := range k.listPoints() {
		curve = append(curve, ROCPoint{point.FalsePositiveRate, point.Recall})
	}
	return curve
}

// area looks each outside row up among the inside ones, which with many classes is far quicker than sorting them.
func (k *ranking) area() float64 {
	above := make([]float64, len(k.inside)+1) // the inside weight before each position
	for i, row := range k.inside {
		above[i+1] = above[i] + row.weight
	}
	var sum float64
	for _, row := range k.outside {
		higher := sort.Search(len(k.inside), func(i int) bool { return k.inside[i].score <= row.score })
		tied := higher
		if higher < len(k.inside) && k.inside[higher].score == row.score {
			tied = sort.Search(len(k.inside), func(i int) bool { return k.inside[i].score < row.score })
		}
		sum += row.weight * ((above[higher] + above[tied]) / 2 / above[len(k.inside)])
	}
	return sum / k.negatives
}

func auc(r Results) (float64, error) { return r.averageAreas((*ranking).area) }

// averageAreas returns the area of the positive one of two classes, or else the mean over the classes that have rows.
func (r Results) averageAreas(computeArea func(*ranking) float64) (float64, error) {
	if r.Scores == nil && r.Probabilities == nil {
		return 0, errNoRanking
	}
	c := r.classes()
	tallies := r.tallies(c)
	var areas []float64
	var k ranking
	for column, class := range c.columns {
		if len(c.columns) == 2 && column != r.getPositiveColumn() || tallies[class].actual == 0 {
			continue
		}
		if err := k.fill(r, c, column); err != nil {
			return 0, err
		}
		areas = append(areas, computeArea(&k))
	}
	if areas == nil {
		return 0, fmt.Errorf("%w unless the rows are in at least two of the model's classes", ErrUndefined)
	}
	return average(areas), nil
}

// CalibrationBin describes the rows whose probability of a class lies in one interval.
type CalibrationBin struct {
	// Predicted is their mean probability, and Observed the share of them that are in the class.
	Predicted float64 `json:"predicted"`
	Observed  float64 `json:"observed"`
	// Weight is their total weight.
	Weight float64 `json:"weight"`
}

// MaxCalibrationBins is the most bins that a calibration curve may have.
const MaxCalibrationBins = 10_000

// Calibration returns the calibration curve of entry column of Classes. It cuts [0, 1] into equal bins, each of which
// holds its upper end, and leaves out the empty ones.
func (r Results) Calibration(column, bins int) ([]CalibrationBin, error) {
	if err := r.validateColumn(column); err != nil {
		return nil, err
	}
	if bins < 1 || bins > MaxCalibrationBins {
		return nil, fmt.Errorf("a calibration curve has 1 to %d bins, not %d", MaxCalibrationBins, bins)
	}
	if r.Probabilities == nil {
		return nil, errNoProbabilities
	}
	c := r.classes()
	curve := make([]CalibrationBin, bins)
	for i, weight := range r.rows() {
		p := r.Probabilities[i][column]
		bin := &curve[min(max(int(math.Ceil(p*float64(bins))), 1), bins)-1]
		bin.Predicted += weight * p
		bin.Observed += weight * indicator(c.truth[i] == c.columns[column])
		bin.Weight += weight
	}
	curve = slices.DeleteFunc(curve, func(bin CalibrationBin) bool { return bin.Weight == 0 })
	for i := range curve {
		curve[i].Predicted /= curve[i].Weight
		curve[i].Observed /= curve[i].Weight
	}
	return curve, nil
}
