package bridge

import (
	"context"
	"strconv"
	"time"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/metric"
	"github.com/mercer-ml/mercer/tune"
)

// searchOptions are the parameters of the automatic search.
type searchOptions struct {
	IsRegression bool          `json:"is_regression"`
	Metric       metric.Metric `json:"metric"`
	Folds        int           `json:"folds"`
	Groups       *array        `json:"groups"`
	Seconds      float64       `json:"seconds"`
	Threshold    string        `json:"threshold"`

	// The roles of a frame's columns, by their indices.
	Categories []int `json:"categories"`
	Text       []int `json:"text"`
	Keep       []int `json:"keep"`
	Drop       []int `json:"drop"`
	TimeColumn []int `json:"time_column"`
}

// tune runs the automatic search on a frame or a matrix.
func (j *job) tune(ctx context.Context) (err error) {
	const maxSeconds = 1e9 // A time.Duration holds nine times as many.
	o := &j.Search
	s := tune.Settings{Settings: j.newSettings(), Task: new(mercer.Classification), Metric: o.Metric, Folds: o.Folds,
		Timeout: time.Duration(min(o.Seconds, maxSeconds) * float64(time.Second))}
	if o.IsRegression {
		s.Task = new(mercer.Regression)
	}
	if o.Threshold != "" {
		if s.Threshold, err = mercer.ParseThreshold(o.Threshold); err != nil {
			return err
		}
	}
	if o.Groups != nil {
		s.Groups = make([]int, o.Groups.Shape[0])
		convertInto(s.Groups, o.Groups, 0, 0)
	}
	finish := func(m *model, err error) error {
		if err = j.acceptUnconverged(m != nil, err); err == nil {
			j.storeModel(m)
		}
		return err
	}
	if j.Frame == nil {
		return j.Matrix.withSamples(j.newPool(), func(x *sampleMatrix) error { return finish(s.FitAuto(ctx, x, j.Target.convert())) })
	}
	d, err := j.buildDataset(ctx)
	if err != nil {
		return err
	}
	for _, name := range listColumnNames(d.Table, o.TimeColumn...) {
		if s.Times, err = d.Table.ParseTimes(name); err != nil {
			return err
		}
	}
	return finish(s.FitAutoTable(ctx, d))
}

// buildDataset returns the frame with the target as its last column, so that the command can score the model on a file.
func (j *job) buildDataset(ctx context.Context) (*table.Dataset, error) {
	t, err := j.Frame.buildTable(ctx, column{Name: j.Target.Name, Type: "number", Values: j.Target.Values})
	if err != nil {
		return nil, err
	}
	o := &j.Search
	d, err := t.Assign(table.Roles{Target: listColumnNames(t, len(j.Frame.Columns))[0], Categories: listColumnNames(t, o.Categories...),
		Text: listColumnNames(t, o.Text...), Keep: listColumnNames(t, o.Keep...), Drop: listColumnNames(t, o.Drop...)})
	if err != nil {
		return nil, err
	}
	d.Y = j.Target.convert() // Python's labels are exact, whereas a file's spellings would be merged.
	return d, nil
}

// listColumnNames returns the name, in the sense of [table.Roles], of each column index.
func listColumnNames(t *table.Table, indices ...int) (names []string) {
	all := t.Columns()
	for _, index := range indices {
		if t.HasHeader() {
			names = append(names, all[index])
		} else {
			names = append(names, strconv.Itoa(index+1))
		}
	}
	return names
}
