package bench

import (
	"context"
	"runtime"
)

var coreHeadings = []string{"Fit: one core", "All cores", "Ratio", "Serial share"}

// coreSuite has fits that are long enough to show how the work divides among cores.
func coreSuite() suite {
	s := suite{
		name: "cores", title: "All cores against one",
		legend: "Seconds to fit generated data. The serial share is the one that gives the ratio by Amdahl's law. " +
			"A case fails if the\ntwo objectives differ at all.",
		tables:   [][]string{coreHeadings},
		commands: []string{"mercer"},
	}
	for _, p := range []problem{
		generated("large-dense", generatorConfig{values: gaussian, rows: 50_000, features: 50, classes: 2, separation: 3}, 4, 0.02),
		generated("large-binary", generatorConfig{values: binary, rows: 32_000, features: 300, classes: 2, separation: 5}, 4, 0.01),
		generated("large-text", generatorConfig{values: text, rows: 16_000, features: 50_000, classes: 2, separation: 0.12}, 4, 1),
	} {
		s.cases = append(s.cases, benchCase{p.name, func(ctx context.Context, l *runner) (r row, err error) {
			f, err := l.prepare(ctx, p.dataset())
			if err != nil {
				return r, err
			}
			all, err := l.mercer(ctx, &r, f, p.mercerFlags()...)
			if err != nil {
				return r, err
			}
			cells, err := p.onOneCore(ctx, l, &r, f, all.result)
			if err == nil {
				r.cells = [][]cell{cells}
			}
			return r, err
		}})
	}
	return s
}

// measureCapped times Mercer again with AVX2 at most, against the peers' times as they are, and then on one core.
func (p problem) measureCapped(ctx context.Context, l *runner, r *row, f files, ours, oneDAL, libsvm result) ([]cell, error) {
	cells := make([]cell, 4)
	if l.instructionSet == "avx512" {
		avx2Runner := *l
		avx2Runner.env = []string{"MERCER_SIMD=avx2"}
		avx2, err := avx2Runner.mercer(ctx, r, f, p.mercerFlags()...)
		if err != nil {
			return nil, err
		}
		r.checkClose("objective with AVX2", avx2.objective, ours.objective, objectiveTolerance)
		r.checkClose("score with AVX2", avx2.score, ours.score, scoreTolerance)
		cells = []cell{
			seconds(avx2.fit), speedup(avx2.fit, oneDAL.fit, libsvm.fit),
			seconds(avx2.predict), speedup(avx2.predict, oneDAL.predict, libsvm.predict),
		}
	}
	more, err := p.onOneCore(ctx, l, r, f, ours)
	if err != nil {
		return nil, err
	}
	return append(cells, more...), nil
}

// onOneCore returns the cells under coreHeadings, given the result on all cores.
func (p problem) onOneCore(ctx context.Context, l *runner, r *row, f files, all result) ([]cell, error) {
	pinned := *l
	pinned.oneCore = true
	one, err := pinned.mercer(ctx, r, f, p.mercerFlags()...)
	if err != nil {
		return nil, err
	}
	r.checkClose("objective on one core", one.objective, all.objective, exactly)
	ratio := speedup(all.fit, one.fit)
	return []cell{seconds(one.fit), seconds(all.fit), ratio, number("%.2f", estimateSerialFraction(ratio.ratio, runtime.GOMAXPROCS(0)))}, nil
}

// estimateSerialFraction solves Amdahl's law, 1/ratio = fraction + (1 − fraction)/cores. Noise can take it outside [0, 1].
func estimateSerialFraction(ratio float64, cores int) *float64 {
	if cores < 2 {
		return nil
	}
	return new((float64(cores)/ratio - 1) / float64(cores-1))
}
