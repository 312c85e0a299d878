package bench

import (
	"context"
	"fmt"
	"regexp"

	"github.com/mercer-ml/mercer/internal/compute/simd"
)

func tileSuite() suite {
	s := suite{
		name: "tile", title: "The dense tile",
		legend: "The share of one core's measured float32 FMA peak, in percent, by the number of features. The RBF's " +
			"exponential takes\ntime but doesn't count as work. This runs BenchmarkDenseTile in internal/compute/simd.",
		tables: [][]string{{"Product: 100", "200", "784", "RBF: 100", "200", "784"}},
	}
	for _, set := range simd.Available()[1:] {
		s.cases = append(s.cases, benchCase{"tile-" + set.Name, func(ctx context.Context, l *runner) (r row, err error) {
			capped := *l
			capped.env = []string{"MERCER_SIMD=" + set.Name}
			p, err := capped.runOnce(ctx, job{path: "go", args: []string{"test", "-run", "^$", "-benchtime", "100ms",
				"-bench", "DenseTile/(linear|rbf)/=(100|200|784)$", "github.com/mercer-ml/mercer/internal/compute/simd"}})
			if err != nil {
				return r, err
			}
			var cells []cell
			for _, fraction := range parseNumbers(regexp.MustCompile(`(\S+) %peak`), p.stdout) {
				cells = append(cells, number("%.0f", &fraction))
			}
			if len(cells) != len(s.tables[0]) {
				return r, fmt.Errorf("the benchmark gave %d shares: %s", len(cells), p.stdout)
			}
			return row{cells: [][]cell{cells}}, nil
		}})
	}
	return s
}
