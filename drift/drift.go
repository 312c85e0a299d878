// Package drift detects rows that are unlike a model's training rows: categories that training did not have, and values
// far outside the training range. Predictions for such rows are unreliable. The usual causes are a changed unit,
// spelling or scaling.
package drift

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
)

// Kind is the way in which rows differ from the training rows.
type Kind int

const (
	// UnseenCategory is a category that has no feature. That includes a missing value, if training had none.
	UnseenCategory Kind = iota + 1
	// OutOfRange is a value that is outside the training range by more than half of the range's width.
	OutOfRange
)

// Finding describes a column in which many rows are unlike the training rows.
type Finding struct {
	Kind Kind
	// Column is the name of a table's column, or "feature N". It is empty for a finding about all the features of a
	// model that has no table.
	Column string
	// Count is the number of such rows, among the RowCount that the monitor has been given.
	Count, RowCount int
	// Example is the first such value, and Range is the training minimum and maximum, or nil if the model does not store
	// them. Both are only for [OutOfRange].
	Example float64
	Range   []float64
}

// String returns one sentence, without control codes.
func (f Finding) String() string {
	text := fmt.Sprintf("%s of %s rows have ", humanize.Comma(int64(f.Count)), humanize.Comma(int64(f.RowCount)))
	switch {
	case f.Kind == UnseenCategory:
		return text + fmt.Sprintf("a category or a missing value in %q that the model has not seen", f.Column)
	case f.Column == "":
		return text + fmt.Sprintf("values far larger than those of training, such as %.6g: check that both are scaled alike", f.Example)
	case f.Range == nil:
		return text + fmt.Sprintf("a value of %q far from those of training, such as %.6g", f.Column, f.Example)
	}
	return text + fmt.Sprintf("a value of %q far outside the training range of %.6g to %.6g, such as %.6g", f.Column, f.Range[0], f.Range[1], f.Example)
}

// Monitor counts the rows that are unlike a model's training rows, in constant memory. It is not safe for concurrent use.
type Monitor struct {
	columns []check // in ascending order of their features, which don't overlap
	// magnitude applies to the largest magnitude in a row. It may be nil.
	magnitude *check
	rowCount  int
	// minExcessShare is the share of the rows, beyond the expected one, that a finding needs.
	minExcessShare float64
}

// NewMonitor returns a monitor for the samples that m predicts.
func NewMonitor(m *mercer.Model[data.Vector]) *Monitor {
	d := m.Definition()
	monitor := &Monitor{columns: newColumnChecks(d), magnitude: newMagnitudeCheck(d), minExcessShare: 0.05}
	if d.Method.Task() == mercer.Novelty {
		monitor.minExcessShare = 0.5 // Some unusual rows are what such a model is for.
	}
	return monitor
}

// Add counts the samples x, which are those that [mercer.Model.Predict] takes.
func (m *Monitor) Add(x data.Samples[data.Vector]) {
	for i := range x.Len() {
		m.AddOne(x.At(i))
	}
}

// AddOne counts one sample. It allocates nothing.
func (m *Monitor) AddOne(sample data.Vector) {
	m.rowCount++
	if m.magnitude != nil {
		m.magnitude.addExtreme(sample.Value)
	}
	columns := m.columns
	for k := 0; k < len(sample.Value) && len(columns) > 0; k++ {
		feature := sample.Feature(k)
		for len(columns) > 0 && columns[0].lastFeature < feature {
			columns = columns[1:]
		}
		if value := sample.Value[k]; value != 0 && len(columns) > 0 && columns[0].firstFeature <= feature {
			columns[0].addNonZero(value)
		}
	}
}

// Findings returns the columns in which significantly more rows are unusual than the training rows give reason to
// expect, by at least 5% of the rows, or 50% for a one-class model. Those with the most such rows come first.
func (m *Monitor) Findings() (findings []Finding) {
	for i := range m.columns {
		findings = m.appendFinding(findings, &m.columns[i])
	}
	if m.magnitude != nil {
		findings = m.appendFinding(findings, m.magnitude)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Count, a.Count) })
	return findings
}

func (m *Monitor) appendFinding(findings []Finding, c *check) []Finding {
	const falseAlarmRate = 0.01 // for all the checks together
	count := c.countOutside(m.rowCount)
	share := float64(count) / float64(m.rowCount)
	// By Chernoff's bound, so large a share has a probability of at most exp(−rowCount·divergence).
	if !(share >= c.expectedShare+m.minExcessShare) ||
		float64(m.rowCount)*computeDivergence(share, c.expectedShare) < math.Log(float64(len(m.columns)+1)/falseAlarmRate) {
		return findings
	}
	f := Finding{Kind: c.kind, Column: c.name, Count: count, RowCount: m.rowCount, Example: c.example, Range: slices.Clone(c.trainingRange)}
	if f.Column == "" && c != m.magnitude {
		f.Column = fmt.Sprint("feature ", c.firstFeature)
	}
	return append(findings, f)
}

// computeDivergence returns the Kullback-Leibler divergence between two Bernoulli distributions, for 0 < q < p <= 1.
func computeDivergence(p, q float64) float64 {
	divergence := p * math.Log(p/q)
	if p < 1 {
		divergence += (1 - p) * math.Log((1-p)/(1-q))
	}
	return divergence
}
