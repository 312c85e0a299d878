package metric

import "sort"

// PrecisionRecallPoint gives the rates that follow from assigning a class to every row that scores at least Threshold.
type PrecisionRecallPoint struct {
	Threshold         float64 `json:"threshold"`
	Precision         float64 `json:"precision"`
	Recall            float64 `json:"recall"`
	FalsePositiveRate float64 `json:"false_positive_rate"`
}

// PrecisionRecall returns the precision-recall curve of entry column of Classes against all other classes. It has a point
// for each distinct score, from the highest down. It ranks as [Results.ROC] does; a single column of Scores is negated
// for the earlier class.
func (r Results) PrecisionRecall(column int) ([]PrecisionRecallPoint, error) {
	k, err := r.rankColumn(column)
	if err != nil {
		return nil, err
	}
	return k.listPoints(), nil
}

func (k *ranking) listPoints() (points []PrecisionRecallPoint) {
	var last cumulativeWeights
	for last = range k.accumulate() {
		points = append(points, PrecisionRecallPoint{last.threshold, last.positives / (last.positives + last.negatives), last.positives, last.negatives})
	}
	for i := range points {
		points[i].Recall /= last.positives
		points[i].FalsePositiveRate /= last.negatives
	}
	return points
}

func averagePrecision(r Results) (float64, error) {
	return r.averageAreas((*ranking).computeAveragePrecision)
}

// computeAveragePrecision looks each outside row up among the inside ones, as [ranking.area] does.
func (k *ranking) computeAveragePrecision() float64 {
	added := make([]float64, len(k.inside)+1) // the outside weight that each position is the first to include
	for _, row := range k.outside {
		added[sort.Search(len(k.inside), func(i int) bool { return k.inside[i].score <= row.score })] += row.weight
	}
	var sum, positives, negatives, tied float64
	for i, row := range k.inside {
		positives, negatives, tied = positives+row.weight, negatives+added[i], tied+row.weight
		if i+1 == len(k.inside) || k.inside[i+1].score != row.score {
			sum, tied = sum+tied*(positives/(positives+negatives)), 0
		}
	}
	return sum / positives
}
