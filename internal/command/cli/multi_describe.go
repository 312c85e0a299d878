package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/mercer-ml/mercer/data/table"
)

// multiModelReport is a model of several targets, for other programs.
type multiModelReport struct {
	Preparation *table.Preparation `json:"preparation,omitzero"`
	// SupportVectors counts those that are stored, and Kernels the distinct kernels that they belong to.
	SupportVectors int            `json:"support_vectors"`
	Kernels        int            `json:"kernels"`
	Converged      bool           `json:"converged"`
	Targets        []targetReport `json:"targets"`
}

type targetReport struct {
	Name string `json:"name"`
	modelReport
}

func newMultiModelReport(m *multiModel) multiModelReport {
	r := multiModelReport{Converged: true}
	r.SupportVectors, r.Kernels = countVectorsAndKernels(m)
	for i, name := range m.Names() {
		target := targetReport{name, newModelReport(m.Target(i))}
		if target.Preparation != nil {
			r.Preparation, target.Preparation = target.Preparation.SelectTarget("", nil), nil
		}
		r.Targets, r.Converged = append(r.Targets, target), r.Converged && target.Converged
	}
	return r
}

func countVectorsAndKernels(m *multiModel) (vectorCount, kernelCount int) {
	for _, count := range m.VectorCounts() {
		vectorCount, kernelCount = vectorCount+count, kernelCount+min(count, 1)
	}
	return vectorCount, kernelCount
}

func (a *app) inspectMulti(m *multiModel, asJSON bool) error {
	if asJSON {
		return a.printJSON(newMultiModelReport(m))
	}
	return printMulti(a.stdout, describeMulti(m), m)
}

// describeMulti has what the targets share.
func describeMulti(m *multiModel) (f summaryLines) {
	d := m.Target(0).Definition()
	if d.Preparation != nil {
		f.addPreparation(d.Preparation.SelectTarget("", nil))
	} else {
		f.addf("target", "%s", abbreviateList(m.Names()))
	}
	vectorCount, kernelCount := countVectorsAndKernels(m)
	if len(m.VectorCounts()) == 1 {
		f.addf("kernel", "%s", formatKernel(d.Kernel))
		f.addf("scaling", "%s", describeScaling(d.Scaling))
	} else {
		f.addf("kernels", "%d: see 'mercer inspect MODEL --target NAME'", kernelCount)
	}
	f.addf("support vectors", "%d, for %s", vectorCount, count(m.Len(), "target"))
	return f
}

// printMulti prints a summary, and then a line for each target.
func printMulti(w io.Writer, summary summaryLines, m *multiModel) error {
	if err := summary.print(w); err != nil {
		return err
	}
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(grid, "\ntarget\tmethod\tvectors\tconverged\tnotes")
	for i, name := range m.Names() {
		d, converged := m.Target(i).Definition(), "no"
		var notes []string
		if d.Summary.Converged {
			converged = "yes"
		}
		if d.Classes.Len() > 0 {
			notes = append(notes, "classes "+abbreviateList(labels(d.Classes)))
		}
		if positive := m.Target(i).PositiveClass(); positive != "" {
			notes = append(notes, "positive "+escapeControlCodes(positive))
		}
		if d.Threshold != nil {
			notes = append(notes, fmt.Sprintf("threshold %.4g", d.Threshold.Value))
		}
		if best, found := d.Search.Winner(); found {
			notes = append(notes, fmt.Sprintf("%s %.6g on held-out rows", escapeControlCodes(d.Search.Metric), *best.Score))
		}
		fmt.Fprintf(grid, "%s\t%s%s\t%d\t%s\t%s\n", escapeControlCodes(name), d.Method.Name(), formatParameters(d.Method), d.Vectors.Len(), converged, strings.Join(notes, "; "))
	}
	return grid.Flush()
}

// abbreviateList joins the first names of a list.
func abbreviateList(names []string) string {
	const maxShown = 12
	if len(names) > maxShown {
		names = append(names[:maxShown-1:maxShown-1], fmt.Sprintf("and %d more", len(names)-maxShown+1))
	}
	return escapeControlCodes(strings.Join(names, ", "))
}
