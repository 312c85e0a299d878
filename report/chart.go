package report

import (
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"strings"
	"unicode/utf8"
)

// figure is a chart with its words. Only numbers are written into the SVG: names stay in HTML, where they can wrap.
type figure struct {
	Title, Caption string
	X, Y           string
	SVG            markup
	Keys           []key
	Ramp           []string   // labels along the color scale, if there is one
	Table          [][]string // with a heading for each row and column, if there is one
}

// key is an entry of a legend. Mark is a class of the style sheet.
type key struct {
	Mark, Name string
	Color      string
}

func newKey(mark string, c color.NRGBA, name string) key {
	return key{mark, name, css(c)}
}

// xy is a point, in the units of a chart's axes.
type xy struct{ X, Y float64 }

// The size of a chart, and of the margin below it for labels, in the SVG's units.
const chartWidth, chartHeight, bottomMargin = 400, 330, 20

// chart is an SVG that is being drawn. A plotting library would load its fonts at every start of the command, and the
// browser has its own.
type chart struct {
	x, y          axis
	width, height float64 // of the area inside the axes
	shapes        strings.Builder
}

func newChart(x, y span) *chart { return newChartOn(axis{span: x}, axis{span: y}) }

func newChartOn(x, y axis) *chart {
	const digitWidth, gap = 7, 6
	longest := 0
	for _, t := range y.ticks() {
		longest = max(longest, utf8.RuneCountInString(t.label))
	}
	return &chart{x: x, y: y, width: float64(chartWidth - digitWidth*longest - gap), height: chartHeight - bottomMargin}
}

// locate returns a point's place in the area inside the axes. One far outside is brought nearer.
func (c *chart) locate(p xy) (x, y float64) {
	near := func(share float64) float64 { return min(max(share, -100), 100) }
	return c.width * near(c.x.share(p.X)), c.height * (1 - near(c.y.share(p.Y)))
}

func (c *chart) withGrid() *chart {
	var lines [][]xy
	for _, t := range c.x.ticks() {
		lines = append(lines, []xy{{t.place, c.y.low}, {t.place, c.y.high}})
	}
	for _, t := range c.y.ticks() {
		lines = append(lines, []xy{{c.x.low, t.place}, {c.x.high, t.place}})
	}
	c.lines(stroke(rule, 0.8), lines...)
	return c
}

// pen is the style of a shape, in CSS.
type pen string

func stroke(c color.NRGBA, width float64) pen {
	return pen(fmt.Sprintf("stroke:%s;stroke-width:%g;", css(c), width))
}

func fill(c color.NRGBA) pen { return pen("fill:" + css(c) + ";") }

// guide is the style of a line to compare with.
func guide() pen { return stroke(muted, 1) + "stroke-dasharray:3 4;" }

// line joins the points. A pen that fills makes it an area.
func (c *chart) line(style pen, points ...xy) { c.lines(style, points) }

func (c *chart) lines(style pen, lines ...[]xy) {
	fmt.Fprintf(&c.shapes, `<path style="%s" d="`, style)
	for _, points := range lines {
		command := 'M'
		for _, p := range points {
			x, y := c.locate(p)
			fmt.Fprintf(&c.shapes, "%c%.1f %.1f", command, x, y)
			command = 'L'
		}
	}
	c.shapes.WriteString(`"/>`)
}

func (c *chart) circles(style pen, radius float64, points ...xy) {
	fmt.Fprintf(&c.shapes, `<g style="%s">`, style)
	for _, p := range points {
		x, y := c.locate(p)
		fmt.Fprintf(&c.shapes, `<circle cx="%.1f" cy="%.1f" r="%.1f"/>`, x, y, radius)
	}
	c.shapes.WriteString("</g>")
}

func (c *chart) dots(tint color.NRGBA, radius float64, points ...xy) {
	c.circles(fill(tint), radius, points...)
}

// mostDots limits the rows that a chart draws one by one.
const mostDots = 1500

func dotRadius(dots int) float64 { return min(3, max(1.6, 45/math.Sqrt(float64(dots)))) }

// backdrop stretches a picture over the area inside the axes.
func (c *chart) backdrop(picture image.Image) {
	fmt.Fprintf(&c.shapes, `<image width="%g" height="%g" preserveAspectRatio="none" href="data:image/png;base64,`, c.width, c.height)
	text := base64.NewEncoder(base64.StdEncoding, &c.shapes)
	_ = png.Encode(text, picture) // A Builder can't fail, and the picture is not empty.
	_ = text.Close()
	c.shapes.WriteString(`"/>`)
}

// svg returns the chart as an element that takes the width it is given. The inner element clips the shapes.
func (c *chart) svg() markup {
	var text strings.Builder
	left := chartWidth - c.width
	fmt.Fprintf(&text, `<svg viewBox="0 0 %d %d" aria-hidden="true"><svg x="%g" width="%g" height="%g" fill="none">%s</svg>`,
		chartWidth, chartHeight, left, c.width, c.height, &c.shapes)
	for _, t := range c.x.ticks() {
		x, _ := c.locate(xy{X: t.place})
		fmt.Fprintf(&text, `<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, left+x, chartHeight-3, t.label)
	}
	for _, t := range c.y.ticks() {
		_, y := c.locate(xy{Y: t.place})
		fmt.Fprintf(&text, `<text x="%g" y="%.1f" dy=".35em" text-anchor="end">%s</text>`, left-6, y, t.label)
	}
	return markup(text.String() + "</svg>")
}
