package bench

import (
	"image/color"
	"io"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/fileio/output"
)

// drawSpaces saves a row of panels for each method, with one for each axis.
func drawSpaces(rows []row, path string) error {
	panels := make([][]*plot.Plot, len(spaceMethods))
	for method := range panels {
		for axis := range spaceAxes {
			panel, err := spacePanel(rows, method, axis)
			if err != nil {
				return err
			}
			panels[method] = append(panels[method], panel)
		}
	}
	return savePanels(panels, 15*vg.Centimeter, path)
}

// savePanels leaves a nil panel's tile empty.
func savePanels(panels [][]*plot.Plot, height vg.Length, path string) error {
	const gap = 4 * vg.Millimeter
	canvas := vgsvg.New(27*vg.Centimeter, height)
	figure := draw.New(canvas)
	figure.SetColor(color.White)
	figure.Fill(figure.Path())
	tiles := draw.Tiles{Rows: len(panels), Cols: len(panels[0]), PadX: gap, PadY: gap, PadTop: gap, PadBottom: gap, PadLeft: gap, PadRight: gap}
	for method, canvases := range plot.Align(panels, tiles, figure) {
		for axis, panelCanvas := range canvases {
			if panel := panels[method][axis]; panel != nil {
				panel.Draw(panelCanvas)
			}
		}
	}
	return output.Write(path, func(w io.Writer) error {
		_, err := canvas.WriteTo(w)
		return err
	})
}

// spacePanel returns nil if the panel has no measurements.
func spacePanel(rows []row, method, axis int) (*plot.Plot, error) {
	var series [3]plotter.XYs
	var ticks plot.ConstantTicks
	for _, r := range rows {
		if p := r.point; p != nil && p.method == method && p.axis == axis {
			ticks = append(ticks, plot.Tick{Value: float64(p.value), Label: strconv.Itoa(p.value)})
			for space, seconds := range p.seconds {
				series[space] = append(series[space], plotter.XY{X: float64(p.value), Y: 1000 * seconds})
			}
		}
	}
	if len(ticks) < 2 {
		return nil, nil
	}
	panel := plot.New()
	panel.Title.Text, panel.X.Label.Text, panel.Y.Label.Text = spaceMethods[method].Name(), spaceAxes[axis].label, "milliseconds"
	panel.X.Scale, panel.Y.Scale, panel.X.Tick.Marker, panel.Y.Tick.Marker = plot.LogScale{}, plot.LogScale{}, ticks, plot.LogTicks{Prec: -1}
	panel.Legend.Top, panel.Legend.Left = true, true
	for i, lineColor := range []color.RGBA{{R: 213, G: 94, A: 255}, {G: 114, B: 178, A: 255}} {
		space := mercer.SpaceKernel + mercer.Space(i)
		line, err := plotter.NewLine(series[space])
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = lineColor, vg.Points(1.5)
		panel.Add(line)
		panel.Legend.Add(space.String(), line)
	}
	selected, err := plotter.NewScatter(series[mercer.SpaceAuto])
	if err != nil {
		return nil, err
	}
	panel.Add(selected)
	panel.Legend.Add("default", selected)
	panel.Y.Min, panel.Y.Max = min(1, panel.Y.Min), max(1000, panel.Y.Max)
	return panel, nil
}
