package bench

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	tradeoffProblems = []centersProblem{{source: ijcnn1.name, c: 100, gamma: 2}, {source: fashion, c: 10, gamma: 2.2e-7}}
	tradeoffCenters  = []int{250, 500, 1000, 2000, 4000}
)

// tradeoffPoint is one fit's time and accuracy.
type tradeoffPoint struct {
	centersProblem
	method            string
	seconds, accuracy float64
}

func tradeoffSuite() suite {
	s := suite{
		name: "trade", title: "Accuracy against time, on centers and exact",
		legend:   "Logistic regression on several numbers of centers, beside the exact support vector classifier.",
		tables:   [][]string{{"Seconds to fit", "To predict", "Accuracy", "MB"}},
		commands: []string{"mercer"},
		draw:     drawTradeoff,
	}
	for _, p := range tradeoffProblems {
		s.cases = append(s.cases, benchCase{"trade-" + p.source + "-exact", tradeoffPoint{centersProblem: p, method: "svc"}.measure})
		for _, p.centers = range tradeoffCenters {
			s.cases = append(s.cases, benchCase{fmt.Sprintf("trade-%s-%d", p.source, p.centers), tradeoffPoint{centersProblem: p, method: "logistic"}.measure})
		}
	}
	return s
}

func (p tradeoffPoint) measure(ctx context.Context, l *runner) (r row, err error) {
	f, err := l.prepare(ctx, dataset{source: p.source})
	if err != nil {
		return r, err
	}
	fit, err := l.mercer(ctx, &r, f, p.flags(p.method)...)
	if err != nil {
		return r, err
	}
	p.seconds, p.accuracy = fit.fit.seconds, *fit.score
	r.tradeoff, r.cells = &p, [][]cell{{seconds(fit.fit), seconds(fit.predict), number("%.4f", fit.score), megabytes(fit.peak)}}
	return r, nil
}

// drawTradeoff saves a panel for each problem that was measured.
func drawTradeoff(rows []row, path string) error {
	var panels []*plot.Plot
	for _, problem := range tradeoffProblems {
		panel, err := tradeoffPanel(rows, problem.source)
		if err != nil {
			return err
		} else if panel != nil {
			panels = append(panels, panel)
		}
	}
	return savePanels([][]*plot.Plot{panels}, 9*vg.Centimeter, path)
}

func tradeoffPanel(rows []row, source string) (*plot.Plot, error) {
	var curve, exact plotter.XYs
	var labels plotter.XYLabels
	for _, r := range rows {
		p := r.tradeoff
		if p == nil || p.source != source {
			continue
		}
		at, label := plotter.XY{X: p.seconds, Y: p.accuracy}, "exact svc"
		if p.centers > 0 {
			curve, label = append(curve, at), "M = "+strconv.Itoa(p.centers)
		} else {
			exact = append(exact, at)
		}
		labels.XYs, labels.Labels = append(labels.XYs, at), append(labels.Labels, label)
	}
	if len(curve) < 2 {
		return nil, nil
	}
	line, dots, lineErr := plotter.NewLinePoints(curve)
	marks, marksErr := plotter.NewScatter(exact)
	names, namesErr := plotter.NewLabels(labels)
	if err := cmp.Or(lineErr, marksErr, namesErr); err != nil {
		return nil, err
	}
	line.Color, line.Width, dots.Shape = color.RGBA{G: 114, B: 178, A: 255}, vg.Points(1.5), draw.CircleGlyph{}
	dots.Color, marks.Color, marks.Shape, marks.Radius = line.Color, color.RGBA{R: 213, G: 94, A: 255}, draw.BoxGlyph{}, vg.Points(3.5)
	names.Offset = vg.Point{X: 5, Y: -10}
	for i, at := range labels.XYs {
		if slices.Contains(exact, at) { // to keep clear of the curve
			names.TextStyle[i].XAlign = draw.XRight
		}
	}
	panel := plot.New()
	panel.Title.Text, panel.X.Label.Text, panel.Y.Label.Text = source, "seconds to fit", "accuracy"
	panel.X.Scale, panel.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	panel.Add(line, dots, marks, names)
	panel.X.Min, panel.X.Max = min(0.1, panel.X.Min), max(10, 2*panel.X.Max)
	return panel, nil
}
