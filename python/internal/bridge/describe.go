package bridge

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// description has the parts of a model that take little memory.
type description struct {
	// Targets is empty unless the model has several. The other fields then describe the first.
	Targets []string `json:"targets"`

	Method     string        `json:"method"`
	Parameters mercer.Method `json:"parameters"`
	Kernel     string        `json:"kernel"`
	// KernelName and KernelParameters are set if the kernel is a single built-in one.
	KernelName       string             `json:"kernel_name"`
	KernelParameters map[string]float64 `json:"kernel_parameters"`

	// Classes is a list of strings or of numbers.
	Classes any `json:"classes"`
	// Features is the length of a prepared sample. Unless IsFixed is set, new samples may be longer.
	Features int  `json:"features"`
	IsFixed  bool `json:"is_fixed"`
	// Columns is empty unless the model was fitted to a table. It omits the target, the weights and the groups.
	Columns   []string `json:"columns"`
	HasHeader bool     `json:"has_header"`

	HasProbabilities bool                  `json:"has_probabilities"`
	HasIntervals     bool                  `json:"has_intervals"`
	ColumnWeights    []mercer.ColumnWeight `json:"column_weights"`
	Summary          mercer.Summary        `json:"summary"`
	Search           *mercer.Search        `json:"search"`
}

func (j *job) describe(context.Context) error {
	r, err := describeModel(j.getModel())
	if multi := findModel(j.Model).multi; multi != nil {
		r.Targets = multi.Names()
	}
	j.reply.Value = r
	return err
}

func describeModel(m *model) (r description, err error) {
	d := m.Definition()
	input := modelspec.ResolveInput(&d)
	if input.Features == 0 { // LIBSVM's files don't record the length of a sample.
		input.Features = data.Collect(d.Vectors).Features()
	}
	r = description{Method: d.Method.Name(), Parameters: d.Method, Classes: d.Classes.Values, Features: input.Features, IsFixed: input.Fixed,
		KernelParameters: map[string]float64{}, HasProbabilities: m.HasProbabilities(), HasIntervals: m.HasIntervals(),
		ColumnWeights: m.ColumnWeights(), Summary: d.Summary, Search: d.Search}
	if d.Classes.Names != nil {
		r.Classes = d.Classes.Names
	}
	if builtin := kernelspec.Lookup(d.Kernel); builtin != nil {
		r.KernelName = builtin.Name
		for i, value := range builtin.Values(d.Kernel) {
			r.KernelParameters[builtin.Parameters[i].Name] = value
		}
	}
	if d.Preparation != nil {
		r.HasHeader = d.Preparation.Header
		for _, c := range d.Preparation.Columns {
			if !slices.Contains([]table.Use{table.Target, table.Weights, table.Group}, c.Use) {
				r.Columns = append(r.Columns, c.Name)
			}
		}
	}
	r.Kernel, err = kernel.Format(d.Kernel)
	return r, err
}
