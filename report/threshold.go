package report

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/metric"
)

// selectFocusClass returns the class that the explanations are about: the positive one of two. Other models get 0.
func selectFocusClass[S any](s *study[S]) int {
	if s.Classes.Len() != 2 {
		return 0
	}
	return modelspec.GetPositiveClass(new(s.model.Definition()))
}

// computeBoundaryScore returns the class score of the later class at which a model of two classes changes its prediction.
func (s *study[S]) computeBoundaryScore() float64 {
	d := s.model.Definition()
	switch t := d.Threshold; {
	case t == nil:
		return 0
	case modelspec.UsesProbabilityThreshold(&d):
		const maxLogOdds = 40
		return float64(2*t.Class-1) * min(max(math.Log(t.Value/(1-t.Value)), -maxLogOdds), maxLogOdds)
	default:
		return t.Value
	}
}

// thresholdFigure shows precision and recall against the threshold, in the unit of [mercer.Threshold].
func (s *study[S]) thresholdFigure() *figure {
	if !s.labeled() || s.Classes.Len() != 2 {
		return nil
	}
	d, class, r := s.model.Definition(), selectFocusClass(s), s.ranked
	name := s.className(s.Classes.Label(class))
	f := &figure{Title: "Precision and recall", X: "Threshold on the score", Y: "Share"}
	// sign takes a threshold to the scale on which the class ranks higher.
	current, sign, condition := 0.0, float64(2*class-1), "the score is "+[]string{"at most", "at least"}[class]
	isProbability := modelspec.UsesProbabilityThreshold(&d)
	if isProbability {
		r.Scores, f.X, current, sign, condition = nil, "Threshold on the probability of "+name, 0.5, 1, "its probability is at least"
	} else {
		r.Probabilities = nil
	}
	origin := "default"
	if d.Threshold != nil {
		current, origin = d.Threshold.Value, "stored"
		if isProbability && d.Threshold.Class != class { // Value is a probability of the other class.
			current = 1 - current
		}
	}
	points, err := r.PrecisionRecall(class)
	if err != nil { // The rows are all of one class.
		return nil
	}
	x := span{-0.02, 1.02}
	if !isProbability {
		x = spanOf([]float64{sign * points[0].Threshold, sign * points[len(points)-1].Threshold, current})
	}
	c := newChart(x, span{-0.02, 1.02}).withGrid()
	precisions, recalls := traceRates(points, x, sign)
	c.line(stroke(hue(0), 2), precisions...)
	c.line(stroke(hue(1), 2), recalls...)
	c.line(stroke(ink, 1.2), xy{current, c.y.low}, xy{current, c.y.high})
	f.SVG = c.svg()
	f.Keys = []key{newKey("line", hue(0), "precision"), newKey("line", hue(1), "recall"), newKey("thin", ink, "the "+origin+" threshold")}
	f.Caption = fmt.Sprintf("Of class %s, if it is predicted where %s the threshold. A threshold chosen on these rows will do a little worse on new ones. %s",
		name, condition, s.rankedNote())
	f.Table = tabulateThresholds(points, origin, current, sign)
	return f
}

// traceRates returns the two step functions, without the points that can't be told apart.
func traceRates(points []metric.PrecisionRecallPoint, x span, sign float64) (precisions, recalls []xy) {
	const resolution = 0.004
	var kept metric.PrecisionRecallPoint
	for i, p := range points {
		position := sign * p.Threshold
		if i > 0 && i < len(points)-1 && math.Abs(x.share(position)-x.share(sign*kept.Threshold))+p.Recall-kept.Recall < resolution {
			continue
		} else if i > 0 {
			precisions, recalls = append(precisions, xy{position, points[i-1].Precision}), append(recalls, xy{position, points[i-1].Recall})
		}
		precisions, recalls, kept = append(precisions, xy{position, p.Precision}), append(recalls, xy{position, p.Recall}), p
	}
	return precisions, recalls
}

// tabulateThresholds has a row for the model's threshold, and one for the strictest that reaches each of some recalls.
func tabulateThresholds(points []metric.PrecisionRecallPoint, origin string, current, sign float64) [][]string {
	rows := [][]string{{"", "Threshold", "Precision", "Recall"}, {"The " + origin + " threshold", significant(current, 4), "–", "0%"}}
	if end := sort.Search(len(points), func(i int) bool { return points[i].Threshold < sign*current }); end > 0 {
		rows[1][2], rows[1][3] = percent(points[end-1].Precision), percent(points[end-1].Recall)
	}
	for _, recall := range []float64{0.5, 0.8, 0.95} {
		p := points[slices.IndexFunc(points, func(p metric.PrecisionRecallPoint) bool { return p.Recall >= recall })]
		rows = append(rows, []string{fmt.Sprintf("For %.0f%% recall", 100*recall), significant(sign*p.Threshold, 4), percent(p.Precision), percent(p.Recall)})
	}
	return rows
}
