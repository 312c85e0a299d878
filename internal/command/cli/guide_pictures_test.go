package cli

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// panel is a picture of the rows of a file, over the regions of a model if it has one.
type panel struct{ title, vertical, rows, model string }

// guidePictures draws the models that the guide's commands left in the shell's directory.
func guidePictures(s shell) map[string][]byte {
	s.put("lifted.svm", "-1 1:1 2:1\n1 1:1 2:-1\n1 1:-1 2:-1\n-1 1:-1 2:1\n")
	s.ok("train lifted.svm --kernel linear -o lifted.model")
	moons := func(title, model string) panel { return panel{title, "x2", "train.svm", model + ".model"} }
	noisy := func(title, model string) panel { return panel{title, "x2", "noisy.svm", model + ".model"} }
	return map[string][]byte{
		"guide-weights.png": drawPanels(s, noisy("One width for 32 columns", "plain"), noisy("--learn-weights", "weighted"), noisy("mercer tune", "learned")),
		"guide-xor.png": drawPanels(s, panel{"XOR", "x2", "xor.svm", ""},
			panel{"Lifted, a plane separates it", "x1·x2", "lifted.svm", "lifted.model"},
			panel{"That plane, back in x1 and x2", "x2", "xor.svm", "xor.model"}),
		"guide-kernels.png": drawPanels(s, moons("linear", "linear"), moons("poly, degree 3", "poly"), moons("laplace", "laplace")),
		"guide-gamma.png":   drawPanels(s, moons("gamma 0.1", "wide"), moons("the default gamma", "default"), moons("gamma 500", "narrow")),
	}
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func drawPanels(s shell, panels ...panel) []byte {
	const gap = 3 * vg.Millimeter
	canvas := vgimg.New(24*vg.Centimeter, 8*vg.Centimeter)
	tiles := vgdraw.Tiles{Rows: 1, Cols: len(panels), PadX: gap, PadTop: gap, PadBottom: gap, PadLeft: gap, PadRight: gap}
	for i, p := range panels {
		p.plot(s).Draw(tiles.At(vgdraw.New(canvas), i, 0))
	}
	var file bytes.Buffer
	s.must(png.Encode(&file, canvas.Image()))
	return file.Bytes()
}

func (p panel) plot(s shell) *plot.Plot {
	x, y, err := data.ReadFile(p.rows)
	s.must(err)
	var classes [2]plotter.XYs
	var radius float64
	for i := range x.Len() {
		v, class := x.At(i).Value, int(y.Values[i]+1)/2
		classes[class], radius = append(classes[class], plotter.XY{X: v[0], Y: v[1]}), max(radius, math.Abs(v[0]), math.Abs(v[1]))
	}
	radius += 0.25
	chart := plot.New()
	chart.Title.Text, chart.X.Label.Text, chart.Y.Label.Text = p.title, "x1", p.vertical
	if p.model != "" {
		chart.Add(plotter.NewImage(regions(s, p.model, radius), -radius, -radius, radius, radius))
	}
	for class, style := range []vgdraw.GlyphStyle{
		{Color: color.RGBA{G: 114, B: 178, A: 255}, Shape: vgdraw.CircleGlyph{}},
		{Color: color.RGBA{R: 213, G: 94, A: 255}, Shape: vgdraw.PyramidGlyph{}},
	} {
		style.Radius = vg.Points(1.5 + 9/math.Sqrt(float64(x.Len())))
		chart.Add(&plotter.Scatter{XYs: classes[class], GlyphStyle: style})
	}
	chart.X.Min, chart.X.Max, chart.Y.Min, chart.Y.Max = -radius, radius, -radius, radius
	return chart
}

// regions tints each pixel of a square by the class that a model predicts there.
func regions(s shell, path string, radius float64) image.Image {
	m, err := mercer.Load(path)
	s.must(err)
	c := canvas{size: 240, radius: radius}
	var points data.Slice[data.Vector] // They are sparse, so that any further features are zero.
	for grid := c.grid(); len(points) < grid.Len(); {
		points = append(points, data.Vector{Index: []int{1, 2}, Value: grid.At(len(points)).Value})
	}
	predicted, err := m.Predict(s.Context(), points)
	s.must(err)
	picture := image.NewPaletted(image.Rect(0, 0, c.size, c.size), color.Palette{color.RGBA{204, 227, 240, 255}, color.RGBA{250, 226, 204, 255}})
	for i, label := range predicted.Values {
		picture.Pix[i] = uint8((label + 1) / 2)
	}
	return picture
}
