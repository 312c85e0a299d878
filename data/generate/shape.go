package generate

import (
	"math"
	"math/rand/v2"
)

// Shape names a pattern in the plane.
type Shape string

// The shapes. All but Surface have classes.
const (
	XOR          Shape = "xor"          // the label is the sign of −x₁x₂
	Spirals      Shape = "spirals"      // arms that wind around each other
	Checkerboard Shape = "checkerboard" // four squares by four
	Circles      Shape = "circles"      // one ring inside another
	Moons        Shape = "moons"        // two interlocking half rings
	Blobs        Shape = "blobs"        // normal clusters around a ring
	Surface      Shape = "surface"      // the number sin(πx₁)·cos(πx₂)
)

// Shapes lists every shape.
func Shapes() []Shape { return []Shape{XOR, Spirals, Checkerboard, Circles, Moons, Blobs, Surface} }

// A sampler draws a point and its target. Shapes that draw each class apart draw the given one.
type sampler func(random *rand.Rand, class, classes int) (x1, x2, y float64)

func (s Shape) sampler() sampler {
	switch s {
	case XOR:
		return squares(2)
	case Checkerboard:
		return squares(4)
	case Spirals:
		return spiral
	case Circles:
		return circle
	case Moons:
		return moon
	case Blobs:
		return blob
	case Surface:
		return surface
	}
	return nil
}

func uniform(random *rand.Rand) float64 { return 2*random.Float64() - 1 }

func label(class, classes int) float64 {
	if classes == 2 {
		return float64(2*class - 1)
	}
	return float64(class + 1)
}

func polar(radius, turns float64) (x1, x2 float64) {
	sin, cos := math.Sincos(2 * math.Pi * turns)
	return radius * cos, radius * sin
}

func squares(perSide float64) sampler {
	return func(random *rand.Rand, _, _ int) (x1, x2, y float64) {
		x1, x2 = uniform(random), uniform(random)
		return x1, x2, label((int((x1+1)/2*perSide)+int((x2+1)/2*perSide))%2, 2)
	}
}

func spiral(random *rand.Rand, class, classes int) (x1, x2, y float64) {
	radius := 0.1 + 0.9*math.Sqrt(random.Float64())
	x1, x2 = polar(radius, 1.5*radius+float64(class)/float64(classes))
	return x1, x2, label(class, classes)
}

func circle(random *rand.Rand, class, classes int) (x1, x2, y float64) {
	x1, x2 = polar(0.9-0.45*float64(class), random.Float64())
	return x1, x2, label(class, classes)
}

func moon(random *rand.Rand, class, classes int) (x1, x2, y float64) {
	x1, x2 = polar(0.6, random.Float64()/2)
	y = label(class, classes)
	return -y * (x1 - 0.3), -y * (x2 - 0.15), y
}

func blob(random *rand.Rand, class, classes int) (x1, x2, y float64) {
	x1, x2 = polar(0.6, float64(class)/float64(classes))
	spread := 0.2 * math.Sin(math.Pi/float64(classes)) // a sixth of the way to the next center
	return x1 + spread*random.NormFloat64(), x2 + spread*random.NormFloat64(), label(class, classes)
}

func surface(random *rand.Rand, _, _ int) (x1, x2, y float64) {
	x1, x2 = uniform(random), uniform(random)
	return x1, x2, math.Sin(math.Pi*x1) * math.Cos(math.Pi*x2)
}
