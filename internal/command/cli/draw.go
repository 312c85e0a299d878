package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// canvas is a square of the plane, in pixels from its top left. Two pixels, one above the other, make a character.
type canvas struct {
	size   int
	radius float64
	levels []float64 // the values that have a color each, in order
	region []int     // the level that the model predicts at each pixel
	dot    []int     // the level of a training row at each pixel, or −1
}

// maxDots keeps the training rows from hiding the regions.
const maxDots = 400

// draw pictures what a model of two features predicts, with some of its training rows.
func draw(ctx context.Context, m *model, train *dataset, size int, color bool) (string, error) {
	size &^= 1
	c := canvas{size: size, dot: slices.Repeat([]int{-1}, size*size), levels: m.Definition().Classes.Values}
	dots := min(maxDots, train.X.Len())
	for i := range dots {
		for _, x := range train.X.At(i).Value {
			c.radius = max(c.radius, 1.05*math.Abs(x))
		}
	}
	predicted, err := m.Predict(ctx, c.grid())
	if err != nil {
		return "", err
	}
	task, legend := m.Definition().Method.Task(), "Regions are the predicted classes"
	switch task {
	case mercer.Novelty:
		c.levels, legend = []float64{-1, 1}, "Regions are the outliers and the rest"
	case mercer.Regression:
		c.levels, legend, dots = []float64{-0.8, -0.4, 0, 0.4, 0.8}, "Bands are the predicted values, from -1 to 1.", 0
	case mercer.Classification, mercer.Projection:
	}
	for _, value := range predicted.Values {
		c.region = append(c.region, c.level(value))
	}
	for i := range dots {
		v, label := train.X.At(i).Value, train.Y.Values[i]
		if task == mercer.Novelty {
			label = 1
		}
		c.dot[c.pixel(-v[1])*size+c.pixel(v[0])] = c.level(label)
	}
	if dots > 0 {
		legend += fmt.Sprintf("; marks are %s.", count(dots, "training row"))
	}
	if color {
		return c.renderColored() + legend + "\n", nil
	}
	return c.renderPlain() + legend + "\n", nil
}

// grid returns the middle of each pixel.
func (c *canvas) grid() data.Slice[data.Vector] {
	grid := make(data.Slice[data.Vector], c.size*c.size)
	for i := range grid {
		grid[i] = data.Point(c.coordinate(i%c.size), -c.coordinate(i/c.size))
	}
	return grid
}

func (c *canvas) coordinate(pixel int) float64 {
	return c.radius * (float64(2*pixel+1)/float64(c.size) - 1)
}

func (c *canvas) pixel(x float64) int { return int((x/c.radius + 1) / 2 * float64(c.size)) }

// level returns the position of the nearest level.
func (c *canvas) level(value float64) (nearest int) {
	for i, level := range c.levels {
		if math.Abs(level-value) < math.Abs(c.levels[nearest]-value) {
			nearest = i
		}
	}
	return nearest
}

// renderColored uses the 256 colors of xterm: a dark one for each region, and a bright one of the same hue for its rows.
func (c *canvas) renderColored() string {
	palette := [][2]int{{24, 117}, {130, 222}, {22, 120}, {53, 213}, {88, 210}, {239, 255}}
	color := func(i int) int {
		if c.dot[i] >= 0 {
			return palette[c.dot[i]%len(palette)][1]
		}
		return palette[c.region[i]%len(palette)][0]
	}
	var text strings.Builder
	for row := 0; row < c.size; row += 2 {
		for i := row * c.size; i < (row+1)*c.size; i++ {
			fmt.Fprintf(&text, "\x1b[38;5;%d;48;5;%dm▀", color(i), color(i+c.size))
		}
		text.WriteString("\x1b[0m\n")
	}
	return text.String()
}

func (c *canvas) renderPlain() string {
	shades, marks := []rune(" ░▒▓█"), []rune("ox+*#")
	var text strings.Builder
	for row := 0; row < c.size; row += 2 {
		for i := row * c.size; i < (row+1)*c.size; i++ {
			if dot := max(c.dot[i], c.dot[i+c.size]); dot >= 0 {
				text.WriteRune(marks[dot%len(marks)])
			} else {
				text.WriteRune(shades[c.region[i]%len(shades)])
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
