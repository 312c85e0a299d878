package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/metric"
)

// unitChart has a diagonal, and both axes from 0 to 1.
func unitChart() *chart {
	c := newChart(span{-0.02, 1.02}, span{-0.02, 1.02}).withGrid()
	c.line(guide(), xy{}, xy{X: 1, Y: 1})
	return c
}

type rocCurve struct {
	class  int
	area   float64
	points []xy
}

// newROCCurve keeps only the points that can be told apart.
func newROCCurve(class int, all []metric.ROCPoint) rocCurve {
	curve := rocCurve{class: class, points: []xy{{}}}
	for i := 1; i < len(all); i++ {
		before, p, kept := all[i-1], all[i], curve.points[len(curve.points)-1]
		curve.area += (p.FalsePositiveRate - before.FalsePositiveRate) * (p.TruePositiveRate + before.TruePositiveRate) / 2
		next := all[min(i+1, len(all)-1)]
		if i == len(all)-1 || next.FalsePositiveRate-kept.X+next.TruePositiveRate-kept.Y > 0.002 {
			curve.extend(xy{p.FalsePositiveRate, p.TruePositiveRate})
		}
	}
	return curve
}

// extend adds a point, in place of the last one if that lies on a level or upright line to it. The curve never falls.
func (c *rocCurve) extend(p xy) {
	if n := len(c.points); n > 1 && (c.points[n-2].X == p.X || c.points[n-2].Y == p.Y) {
		c.points = c.points[:n-1]
	}
	c.points = append(c.points, p)
}

func (s *study[S]) rocFigure() *figure {
	const mostNamed, mostDrawn = 6, 30
	var curves []rocCurve
	for class := range s.Classes.Len() {
		if class == 0 && s.Classes.Len() == 2 {
			continue // It mirrors the other.
		}
		if points, err := s.ranked.ROC(class); err == nil { // A class without rows has none.
			curves = append(curves, newROCCurve(class, points))
		}
	}
	if curves == nil {
		return nil
	}
	f := &figure{
		Title: "ROC curve", X: "False positive rate", Y: "True positive rate",
		Caption: "How well the scores rank a class above the rest. ",
	}
	c, ordered := unitChart(), len(curves) > mostNamed
	// Curves that all hug the corner can only be told apart from close up.
	weakest := slices.MinFunc(curves, func(a, b rocCurve) int { return cmp.Compare(a.area, b.area) })
	if weakest.area > 0.98 && weakest.area < 0.9999 {
		c = newChart(span{-0.004, 0.204}, span{0.796, 1.004}).withGrid()
		f.Caption += "Only the top left corner is shown. "
	} else {
		f.Caption += "The dashed line is chance. "
	}
	if ordered {
		slices.SortStableFunc(curves, func(a, b rocCurve) int { return cmp.Compare(a.area, b.area) })
		f.Caption += fmt.Sprintf("The %d weakest classes are in color. ", mostNamed)
		for _, curve := range curves[mostNamed:min(len(curves), mostDrawn)] {
			c.line(stroke(translucent(rgb(0x8a909c), 0.3), 1), curve.points...)
		}
	}
	for i, curve := range curves[:min(len(curves), mostNamed)] {
		tint := s.hue(curve.class)
		if ordered {
			tint = hue(i)
		}
		c.line(stroke(tint, 2), curve.points...)
		f.Keys = append(f.Keys, newKey("line", tint, fmt.Sprintf("%s (AUC\u00a0%.3f)", s.className(s.Classes.Label(curve.class)), curve.area)))
	}
	f.SVG, f.Caption = c.svg(), f.Caption+s.rankedNote()
	return f
}

// outcomesOf returns the position among the classes of each entry of y, or −1.
func outcomesOf(y, classes data.Target) []int {
	key := func(t data.Target, i int) string {
		label := t.Label(i)
		// As in package metric, "+1" and "1.0" are one class, unless the model has both.
		if x, numeric := number.Parse(label); numeric {
			return number.Format(x)
		}
		return label
	}
	exact, loose := map[string]int{}, map[string]int{}
	for class := range classes.Len() {
		exact[classes.Label(class)], loose[key(classes, class)] = class+1, class+1
	}
	known, positions := map[float64]int{}, make([]int, y.Len())
	for i, value := range y.Values {
		if _, seen := known[value]; !seen {
			known[value] = cmp.Or(exact[y.Label(i)], loose[key(y, i)]) - 1
		}
		positions[i] = known[value]
	}
	return positions
}

func (s *study[S]) calibrationFigure() *figure {
	if !s.labeled() || s.ranked.Probabilities == nil {
		return nil
	}
	f := &figure{Title: "Calibration", X: "Probability of the predicted class", Y: "Share predicted correctly"}
	r := s.ranked
	if s.Classes.Len() == 2 {
		name := s.className(s.Classes.Label(1))
		f.X, f.Y = "Predicted probability of "+name, "Observed share"
	} else {
		// Whether the likeliest class is the true one is a question with two answers.
		correct := data.Target{Values: make([]float64, r.Truth.Len())}
		confidence := make([][]float64, r.Truth.Len())
		for i, class := range outcomesOf(r.Truth, s.Classes) {
			top := floats.MaxIdx(r.Probabilities[i])
			if confidence[i] = []float64{1 - r.Probabilities[i][top], r.Probabilities[i][top]}; top == class {
				correct.Values[i] = 1
			}
		}
		r = metric.Results{Truth: correct, Predicted: correct, Weights: r.Weights, Classes: data.Numbers(0, 1), Probabilities: confidence}
	}
	bins, err := r.Calibration(1, 10)
	if err != nil {
		return nil
	}
	c, heaviest := unitChart(), 0.0
	var points []xy
	for _, bin := range bins {
		points, heaviest = append(points, xy{X: bin.Predicted, Y: bin.Observed}), max(heaviest, bin.Weight)
	}
	c.line(stroke(translucent(hue(0), 0.5), 1.5), points...)
	for i, bin := range bins {
		c.dots(hue(0), 2+6*math.Sqrt(bin.Weight/heaviest), points[i])
	}
	f.SVG = c.svg()
	f.Caption = "Probabilities that can be taken at their word lie on the dashed line. A larger dot holds more rows. " + s.rankedNote()
	return f
}

// scoreFigure shows how the scores of a model with one function are spread.
func (s *study[S]) scoreFigure() *figure {
	if s.Classes.Len() != 2 {
		return nil
	}
	scores := make([]float64, len(s.ranked.Scores))
	for i, row := range s.ranked.Scores {
		scores[i] = row[1]
	}
	f := &figure{Title: "Scores", X: "Score", Y: "Rows"}
	if s.model.HasProbabilities() && s.task() == mercer.Classification {
		f.X = "Log-odds"
	}
	classes, meaning := outcomesOf(s.ranked.Predicted, s.Classes), "predicted"
	if s.labeled() {
		classes, meaning = outcomesOf(s.ranked.Truth, s.Classes), "true"
	}
	const bins = 40
	boundary := s.computeBoundaryScore()
	x := spanOf(append(slices.Clip(scores), boundary))
	var heights [2][bins]float64
	for i, class := range classes {
		weight := 1.0
		if s.Weights != nil {
			weight = s.ranked.Weights[i]
		}
		if class >= 0 {
			heights[class][min(int(x.share(scores[i])*bins), bins-1)] += weight
		}
	}
	top := 1.05 * bounded(cmp.Or(max(slices.Max(heights[0][:]), slices.Max(heights[1][:])), 1))
	c := newChart(x, span{0, top}).withGrid()
	order := []int{0, 1} // A rare class is drawn over the other.
	if floats.Sum(heights[0][:]) < floats.Sum(heights[1][:]) {
		order = []int{1, 0}
	}
	f.Keys = make([]key, len(order))
	for _, class := range order {
		var outline []xy
		for bin, height := range heights[class] {
			left, right := x.at(float64(bin)/bins), x.at(float64(bin+1)/bins)
			outline = append(outline, xy{X: left, Y: height}, xy{X: right, Y: height})
		}
		c.line(fill(translucent(s.hue(class), 0.6)), append(outline, xy{X: x.high}, xy{X: x.low})...)
		f.Keys[class] = newKey("dot", s.hue(class), s.className(s.Classes.Label(class)))
	}
	c.line(stroke(ink, 1.2), xy{X: boundary}, xy{X: boundary, Y: top})
	f.SVG = c.svg()
	f.Caption = fmt.Sprintf("Rows by their %s class. Right of the line, the model predicts %s. %s", meaning, f.Keys[1].Name, s.rankedNote())
	return f
}

// residualFigures draw the given rows of a regression.
func residualFigures(r metric.Results, rows []int) []*figure {
	truth, predicted := r.Truth.Subset(rows).Values, r.Predicted.Subset(rows).Values
	fitted, missed, residuals := make([]xy, len(rows)), make([]xy, len(rows)), make([]float64, len(rows), len(rows)+1)
	for i := range rows {
		residuals[i] = bounded(truth[i] - predicted[i])
		fitted[i], missed[i] = xy{X: predicted[i], Y: truth[i]}, xy{X: predicted[i], Y: residuals[i]}
	}
	note, tint, radius := sampleNote(len(rows), r.Truth.Len(), "rows"), translucent(hue(0), 0.5), dotRadius(len(rows))

	both := spanOf(slices.Concat(truth, predicted))
	fit := newChart(both, both).withGrid()
	fit.dots(tint, radius, fitted...)
	fit.line(guide(), xy{X: both.low, Y: both.low}, xy{X: both.high, Y: both.high})

	miss := newChart(spanOf(predicted), spanOf(append(residuals, 0))).withGrid()
	miss.dots(tint, radius, missed...)
	miss.line(guide(), xy{X: miss.x.low}, xy{X: miss.x.high})
	return []*figure{
		{Title: "Predictions", X: "Predicted", Y: "True", SVG: fit.svg(), Caption: "Exact predictions lie on the dashed line. " + note},
		{
			Title: "Residuals", X: "Predicted", Y: "True − predicted", SVG: miss.svg(),
			Caption: "An even band around zero leaves no pattern to learn. " + note,
		},
	}
}

func sampleNote(shown, all int, things string) string {
	if shown == all {
		return ""
	}
	return fmt.Sprintf("%s of %s %s are drawn. ", humanize.Comma(int64(shown)), humanize.Comma(int64(all)), things)
}
