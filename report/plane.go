package report

import (
	"context"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/metric"
)

// plane is the two features of a model, and a square grid over them. The grid's points run along x first.
type plane struct {
	features []int
	names    []string
	x, y     span
	side     int
	// flags are the features that mark a gap in either.
	flags []int
}

// findPlane returns nil unless the model takes two numbers.
func findPlane(s *study[data.Vector]) *plane {
	d, p := s.model.Definition(), &plane{}
	if d.Preparation != nil {
		for i, f := range d.Preparation.Features() {
			switch c := d.Preparation.Columns[f.Column]; {
			case c.Use != table.Number:
				return nil
			case f.Name == c.Name:
				p.features, p.names = append(p.features, i+1), append(p.names, clip(c.Name, longestName))
			default:
				p.flags = append(p.flags, i+1)
			}
		}
	} else {
		if d.Scaling != nil && len(d.Scaling.Encoding) > 0 { // It numbers the vectors' features anew.
			d.Vectors = s.model.SupportVectors()
		}
		for _, x := range []data.Samples[data.Vector]{s.x, d.Vectors} {
			for i := 0; i < x.Len() && len(p.features) <= 2; i++ {
				for feature := range x.At(i).NonZeros() {
					if len(p.features) <= 2 && !slices.Contains(p.features, feature) {
						p.features = append(p.features, feature)
					}
				}
			}
		}
		slices.Sort(p.features)
		for _, feature := range p.features {
			p.names = append(p.names, featureName(feature))
		}
	}
	if len(p.features) != 2 {
		return nil
	}
	return p
}

// points returns the places of those of the rows that have both numbers, and which they are.
func (p *plane) points(x data.Samples[data.Vector], rows []int) (points []xy, kept []int) {
	for _, row := range rows {
		point, complete := xy{}, true
		for feature, value := range x.At(row).NonZeros() {
			switch feature {
			case p.features[0]:
				point.X = value
			case p.features[1]:
				point.Y = value
			default:
				complete = complete && !(slices.Contains(p.flags, feature) && value > 0.5)
			}
		}
		if complete {
			points, kept = append(points, point), append(kept, row)
		}
	}
	return points, kept
}

func (p *plane) cover(points []xy) {
	around := func(coordinate func(xy) float64) span {
		values := make([]float64, len(points))
		for i, point := range points {
			values[i] = coordinate(point)
		}
		s := spanOf(values)
		if slices.Min(values) >= 0 {
			s.low = max(s.low, 0) // Some kernels take nothing negative.
		}
		return s
	}
	p.x, p.y = around(func(p xy) float64 { return p.X }), around(func(p xy) float64 { return p.Y })
}

// place returns the middle of a cell of the grid.
func (p *plane) place(i int) xy {
	return xy{X: p.x.at((float64(i%p.side) + 0.5) / float64(p.side)), Y: p.y.at((float64(i/p.side) + 0.5) / float64(p.side))}
}

func (p *plane) Len() int { return p.side * p.side }

func (p *plane) At(i int) data.Vector {
	point := p.place(i)
	return data.Vector{Index: p.features, Value: []float64{point.X, point.Y}}
}

// fill colors each cell.
func (p *plane) fill(c *chart, tint func(i int) color.NRGBA) {
	picture := image.NewNRGBA(image.Rect(0, 0, p.side, p.side))
	for i := range p.Len() {
		picture.SetNRGBA(i%p.side, p.side-1-i/p.side, tint(i))
	}
	c.backdrop(picture)
}

// borders returns the segments between the regions of the grid. at gives a point's region, and its distance from
// leaving it. Contours of one function can't show where three classes meet.
func (p *plane) borders(at func(i int) (region int, depth float64)) (segments [][]xy) {
	for corner := range p.Len() - p.side {
		if corner%p.side == p.side-1 {
			continue
		}
		var crossings []xy
		var middle xy
		corners := [...]int{corner, corner + 1, corner + 1 + p.side, corner + p.side}
		for k, from := range corners {
			to := corners[(k+1)%4]
			a, depthA := at(from)
			if b, depthB := at(to); a != b {
				share, u, v := (depthA+1e-12)/(depthA+depthB+2e-12), p.place(from), p.place(to)
				point := xy{X: span{u.X, v.X}.at(share), Y: span{u.Y, v.Y}.at(share)}
				crossings, middle = append(crossings, point), xy{X: middle.X + point.X, Y: middle.Y + point.Y}
			}
		}
		if len(crossings) == 2 {
			segments = append(segments, crossings)
			continue
		}
		for _, point := range crossings {
			segments = append(segments, []xy{point, {X: middle.X / float64(len(crossings)), Y: middle.Y / float64(len(crossings))}})
		}
	}
	return segments
}

// segments draws nothing if there are so many that they would only blacken the chart.
func (c *chart) segments(style pen, segments [][]xy) {
	if most := 12_000; len(segments) <= most {
		c.lines(style, segments...)
	}
}

// mapFigure draws what a model of two features predicts everywhere.
func mapFigure(ctx context.Context, s *study[data.Vector]) (*figure, error) {
	p := findPlane(s)
	if p == nil {
		return nil, nil
	}
	points, rows := p.points(s.x, s.sample(mostDots))
	if len(points) == 0 {
		return nil, nil
	}
	p.cover(points)
	p.side = min(max(int(math.Sqrt(budget/3/costPerRow(s))), 40), 200)
	predicted, err := s.model.Predict(ctx, p)
	f, c := &figure{X: p.names[0], Y: p.names[1]}, newChart(p.x, p.y)
	if err == nil && s.task() == mercer.Regression {
		p.drawSurface(f, c, predicted.Values, points, s.Truth.Subset(rows).Values)
	} else if err == nil {
		err = p.drawRegions(ctx, s, f, c, predicted)
		drawClasses(s, f, c, points, s.subset(rows))
	}
	if err != nil {
		return nil, ctx.Err() // The model may overflow where the user has no rows.
	}
	f.Caption += sampleNote(len(rows), s.x.Len(), "rows")
	if isSparse(s.model.Definition().Method) {
		const mostRings = 600
		all := s.model.SupportVectors()
		rings, _ := p.points(all, sampleIndices(s.random(2), all.Len(), mostRings, func(int) bool { return true }))
		rings = slices.DeleteFunc(rings, func(ring xy) bool { return !p.x.holds(ring.X) || !p.y.holds(ring.Y) })
		c.circles(stroke(ink, 0.5), dotRadius(len(points))+1.8, rings...)
		f.Keys = append(f.Keys, newKey("ring", ink, "support vector"))
		f.Caption += sampleNote(len(rings), all.Len(), "support vectors")
	}
	f.SVG = c.svg()
	return f, nil
}

func (p *plane) drawSurface(f *figure, c *chart, predicted []float64, points []xy, truth []float64) {
	heights := spanOf(truth)
	p.fill(c, func(i int) color.NRGBA { return ramp(heights.share(predicted[i])) })
	for i, point := range points {
		c.dots(ramp(heights.share(truth[i])), dotRadius(len(points))+0.5, point)
	}
	f.Title, f.Caption = "Predicted surface", "Dots have the color of their true value, so errors stand out. "
	f.Ramp = []string{significant(heights.low, 3), significant(heights.high, 3)}
}

func (p *plane) drawRegions(ctx context.Context, s *study[data.Vector], f *figure, c *chart, predicted data.Target) error {
	classes := outcomesOf(predicted, s.Classes)
	p.fill(c, func(i int) color.NRGBA { return translucent(s.hue(classes[i]), 0.18) })
	margins, err := s.model.Margins(ctx, p, predicted)
	if err != nil {
		return err
	}
	depth := func(i int) float64 { return math.Abs(bounded(margins[i])) }
	if d := s.model.Definition(); d.Calibration != nil || d.Threshold != nil { // Either moves the boundary off the scores' zero.
		scores, err := s.model.ClassScores(ctx, p)
		if err != nil {
			return err
		}
		leads := make([]float64, len(scores))
		boundary := s.computeBoundaryScore()
		for i, row := range scores {
			if len(row) == 2 {
				row[0], row[1] = row[0]+boundary, row[1]-boundary
			}
			top := row[classes[i]]
			row[classes[i]] = math.Inf(-1)
			leads[i] = bounded(top - floats.Max(row))
		}
		depth = func(i int) float64 { return leads[i] }
	}
	f.Title, f.Caption = "Decision boundary", "The background is the class that the model predicts. "
	f.Keys = []key{newKey("line", ink, "boundary")}
	if s.task() == mercer.Classification && isSparse(s.model.Definition().Method) {
		c.segments(stroke(muted, 0.7), p.borders(func(i int) (int, float64) {
			if margins[i] < 1 {
				return -1, 1 - bounded(margins[i])
			}
			return classes[i], bounded(margins[i]) - 1
		}))
		f.Keys = append(f.Keys, newKey("thin", muted, "margin"))
	}
	c.segments(stroke(ink, 1.6), p.borders(func(i int) (int, float64) { return classes[i], depth(i) }))
	return nil
}

func drawClasses(s *study[data.Vector], f *figure, c *chart, points []xy, r metric.Results) {
	if !s.labeled() {
		r.Truth = r.Predicted
	}
	for i, class := range outcomesOf(r.Truth, s.Classes) {
		tint := muted // for a class that the model doesn't know
		if class >= 0 {
			tint = s.hue(class)
		}
		c.dots(tint, dotRadius(len(points)), points[i])
	}
	if s.Classes.Len() > len(hues) {
		f.Caption += "With this many classes, colors repeat. "
		return
	}
	for class := range s.Classes.Len() {
		f.Keys = slices.Insert(f.Keys, class, newKey("dot", s.hue(class), s.className(s.Classes.Label(class))))
	}
}
