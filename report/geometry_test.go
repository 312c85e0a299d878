package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/metric"
)

func TestBordersTraceACircle(t *testing.T) {
	p := &plane{x: span{-2, 2}, y: span{-1.5, 3}, side: 80}
	length := 0.0
	for _, ends := range p.borders(func(i int) (int, float64) {
		radius := math.Hypot(p.place(i).X, p.place(i).Y)
		return min(int(radius), 1), math.Abs(radius - 1)
	}) {
		if radius := math.Hypot(ends[0].X, ends[0].Y); math.Abs(radius-1) > 1e-3 {
			t.Fatalf("a point lies at radius %v", radius)
		}
		length += math.Hypot(ends[0].X-ends[1].X, ends[0].Y-ends[1].Y)
	}
	if math.Abs(length-2*math.Pi) > 1e-2 {
		t.Errorf("the border's length is %v", length)
	}
}

func TestAPerfectROCCurveIsThreePoints(t *testing.T) {
	var all []metric.ROCPoint
	for i := range 201 {
		all = append(all, metric.ROCPoint{FalsePositiveRate: float64(max(i-100, 0)) / 100, TruePositiveRate: float64(min(i, 100)) / 100})
	}
	if got := newROCCurve(0, all); !slices.Equal(got.points, []xy{{0, 0}, {0, 1}, {1, 1}}) || math.Abs(got.area-1) > 1e-12 {
		t.Errorf("got %v", got)
	}
}

func TestCellsTileTheSquare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var scattered, grid []site
	for i := range 25 {
		scattered = append(scattered, site{X: random.Float64(), Y: random.Float64()})
		grid = append(grid, site{X: float64(i%5)/5 + 0.1, Y: float64(i/5)/5 + 0.1})
	}
	area := func(corners []xy) (sum float64) {
		for k, p := range corners {
			q := corners[(k+1)%len(corners)]
			sum += (p.X*q.Y - q.X*p.Y) / 2
		}
		return sum
	}
	total := 0.0
	for i := range scattered {
		total += area(nearest(scattered, i))
		if got := area(nearest(grid, i)); math.Abs(got-0.04) > 1e-12 {
			t.Errorf("cell %d of the grid has area %v", i, got)
		}
	}
	if math.Abs(total-1) > 1e-12 {
		t.Errorf("the scattered cells cover %v", total)
	}
}
