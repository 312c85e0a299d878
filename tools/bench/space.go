package bench

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/generate"
	"github.com/mercer-ml/mercer/kernel"
)

// spaceAxis is one of the sizes n, d and p, with the values that it goes through.
type spaceAxis struct {
	symbol, label string
	values        []int
}

var (
	spaceMethods = []mercer.Method{mercer.SVC{}, mercer.Logistic{}}
	spaceAxes    = []spaceAxis{
		{"n", "rows n (d = 10, p = 2)", []int{500, 2000, 8000, 20_000}},
		{"d", "features d (n = 4,000, p = 2)", []int{4, 10, 25, 60}},
		{"p", "degree p (n = 4,000, d = 10)", []int{1, 2, 3, 4}},
	}
)

// spacePoint is one fit, with its seconds in each space.
type spacePoint struct {
	method, axis, value int
	seconds             [3]float64 // by mercer.Space
}

func spaceSuite() suite {
	s := suite{
		name: "space", title: "Lifted against kernelised",
		legend: "Seconds to fit the kernel (⟨x,z⟩/d + 1)ᵖ to n generated rows of d features, through the Go API. A case " +
			"fails if the\ndefault takes more than 1.5 times as long as the faster space, or if their objectives differ.",
		tables: [][]string{{"Kernel", "Lifted", "Default", "Its choice", "Over the faster"}},
		draw:   drawSpaces,
	}
	for m, method := range spaceMethods {
		for a, axis := range spaceAxes {
			for _, value := range axis.values {
				s.cases = append(s.cases, benchCase{fmt.Sprintf("%s-%s%d", method.Name(), axis.symbol, value), spacePoint{method: m, axis: a, value: value}.measure})
			}
		}
	}
	return s
}

func (p spacePoint) measure(ctx context.Context, l *runner) (r row, err error) {
	sizes := [...]int{4000, 10, 2}
	sizes[p.axis] = p.value
	n, d, degree := sizes[0], sizes[1], sizes[2]
	x, y, err := generate.Set{Shape: generate.Moons, Rows: n, Extra: d - 2, Noise: 0.3, Seed: 1}.Generate()
	if err != nil {
		return r, err
	}
	k := kernel.Polynomial{Degree: degree, Gamma: 1 / float64(d), Coef0: 1}
	var summaries [len(p.seconds)]mercer.Summary
	p.seconds = [...]float64{math.Inf(1), math.Inf(1), math.Inf(1)}
	// The runs are interleaved, so that changes in load affect all spaces equally. Very short fits get more runs.
	for run, startTime := 0, time.Now(); run < l.Runs || time.Since(startTime) < time.Duration(l.Runs)*100*time.Millisecond; run++ {
		for space := range p.seconds {
			runtime.GC()
			start := time.Now()
			model, err := mercer.Settings{Scale: data.ScaleNone, Space: mercer.Space(space)}.Fit(ctx, spaceMethods[p.method], k, x, y)
			if err != nil {
				return r, err
			}
			p.seconds[space], summaries[space] = min(p.seconds[space], time.Since(start).Seconds()), model.Summary()
		}
	}
	r.checkClose("lifted objective", &summaries[mercer.SpaceLifted].Objective, &summaries[mercer.SpaceKernel].Objective, objectiveTolerance)
	ratio := p.seconds[mercer.SpaceAuto] / min(p.seconds[mercer.SpaceKernel], p.seconds[mercer.SpaceLifted])
	if ratio > 1.5 {
		r.addFailure("the default took %.2f times as long as the faster space", ratio)
	}
	in := func(space mercer.Space) cell { return seconds(timing{seconds: p.seconds[space]}) }
	r.point, r.cells = &p, [][]cell{{
		in(mercer.SpaceKernel), in(mercer.SpaceLifted), in(mercer.SpaceAuto), {text: summaries[mercer.SpaceAuto].Space.String()}, number("%.2f", &ratio),
	}}
	return r, nil
}
