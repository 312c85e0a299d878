package cli

import (
	"iter"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/drift"
)

// monitorDrift passes batches through, and warns after the last one if many rows were unlike the training rows of m.
func (a *app) monitorDrift(m *model, name string, batches iter.Seq2[data.Batch, error]) iter.Seq2[data.Batch, error] {
	return func(yield func(data.Batch, error) bool) {
		const maxWarningCount = 5
		monitor := drift.NewMonitor(m)
		for batch, err := range batches {
			if err == nil {
				monitor.Add(batch.X)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
		findings := monitor.Findings()
		for _, finding := range findings[:min(len(findings), maxWarningCount)] {
			a.notef("mercer: warning: %s: %v", name, finding)
		}
		if len(findings) > maxWarningCount {
			a.notef("mercer: warning: %s: %d more columns are unlike those of training", name, len(findings)-maxWarningCount)
		}
	}
}
