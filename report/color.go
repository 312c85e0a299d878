package report

import (
	"fmt"
	"image/color"

	"github.com/mercer-ml/mercer"
)

// These stand for colors of the style sheet, which follow the reader's theme.
var ink, muted, rule = rgb(0x010001), rgb(0x010002), rgb(0x010003)

// css spells a color for a style.
func css(c color.NRGBA) string {
	switch c {
	case ink:
		return "var(--ink)"
	case muted:
		return "var(--muted)"
	case rule:
		return "var(--rule)"
	}
	return fmt.Sprintf("#%02x%02x%02x%02x", c.R, c.G, c.B, c.A)
}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

func translucent(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

// hues stand out from both white and near-black.
var hues = [...]uint32{0x3b82e0, 0xe8802a, 0x1fa88a, 0xd6508f, 0x8d6be0, 0xb5a21b, 0x35b3d6, 0xd9473f, 0x6faa35, 0x9c7a5b}

func hue(i int) color.NRGBA { return rgb(hues[i%len(hues)]) }

// hue gives outliers the color of mistakes.
func (s *study[S]) hue(class int) color.NRGBA {
	if s.task() == mercer.Novelty {
		return hue(1 - class)
	}
	return hue(class)
}

// ramp returns the color for a share from 0 to 1. The style sheet has the same stops.
func ramp(share float64) color.NRGBA {
	stops := [...]uint32{0x2b2a66, 0x2f5f9e, 0x2a9a9c, 0x7ccb7e, 0xf5ee8c}
	place := min(max(share, 0), 1) * float64(len(stops)-1)
	i := min(int(place), len(stops)-2)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (place-float64(i))*(float64(b)-float64(a))) }
	a, b := rgb(stops[i]), rgb(stops[i+1])
	return color.NRGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B), A: 255}
}
