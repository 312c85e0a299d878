package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/peer"
)

func suites() []suite {
	return []suite{
		svmSuite(), wideSuite(), checkSuite(), shapeSuite(), coreSuite(), formulationSuite(), commandSuite(), methodSuite(),
		centersSuite(), tradeoffSuite(), streamSuite(), tuningSuite(), tabularSuite(), tileSuite(),
		// These call the Go API in this process, so they come last: see peakMemory.
		spaceSuite(), smallSuite(), rowSuite(), readSuite(), featureSuite(), kernelSuite(), eigenSuite(), clusterSuite(), packageSuite(),
	}
}

// A suite is a group of cases that fill in the same columns.
type suite struct {
	name, title string
	legend      string     // how to read the tables
	tables      [][]string // the headings of each table, after the case's name
	commands    []string   // Mercer's, to be built
	peers       []peer.Program
	cases       []benchCase
	draw        func(rows []row, path string) error // or nil
}

// A benchCase takes the measurements for one row. Its name is unique among all suites and cases.
type benchCase struct {
	name    string
	measure func(context.Context, *runner) (row, error)
}

// List writes the name of each suite and of its cases.
func List(out io.Writer) {
	for _, s := range suites() {
		var names []string
		for _, c := range s.cases {
			names = append(names, c.name)
		}
		fmt.Fprintf(out, "%s: %s\n    %s\n", s.name, s.title, strings.Join(names, " "))
	}
}

// selectSuites returns the suites with only their named cases. A named suite with no named case keeps them all.
func selectSuites(all []suite, names []string) ([]suite, error) {
	if len(names) == 0 {
		return all[:1], nil
	}
	var selected []suite
	known := []string{"all"}
	for _, s := range all {
		known = append(known, s.name)
		var named []benchCase
		for _, c := range s.cases {
			known = append(known, c.name)
			if slices.Contains(names, c.name) {
				named = append(named, c)
			}
		}
		if named != nil {
			s.cases = named
		}
		if named != nil || slices.Contains(names, s.name) || slices.Contains(names, "all") {
			selected = append(selected, s)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no suite or case is called %q (--help lists them; flags come before names)", name)
		}
	}
	return selected, nil
}

// run measures each case until the context ends. A case's error becomes a failure in its row.
func (s suite) run(ctx context.Context, l *runner) []row {
	var rows []row
	for _, c := range s.cases {
		fmt.Fprintf(l.log, "%s: %s\n", s.name, c.name)
		r, err := c.measure(ctx, l)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			r.addFailure("%v", err)
		}
		r.name = c.name
		rows = append(rows, r)
	}
	return rows
}
