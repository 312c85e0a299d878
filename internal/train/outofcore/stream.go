// Package outofcore holds training rows that do not fit in memory, and reads them in blocks for a fit on centers.
package outofcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train/dataset"
)

// Stream is labelled rows that may not fit in memory. It holds a seeded sample of them and,
// unless that is all, keeps them in a temporary file.
type Stream struct {
	sample     *spill.Sample[spill.Row]
	file       *spill.File // or nil
	blockBytes int
	// Preparation is nil unless the rows come from a table.
	Preparation *table.Preparation
	skipped     int

	// A text label stands for the number of others that came before it.
	labels       map[string]float64
	totalWeight  float64
	weightedRows int                    // those whose weight is positive
	groups       map[float64]*labelRows // by target, until there are too many for classes
}

// labelRows are the rows that have one target and a positive weight.
type labelRows struct {
	weight float64
	count  int
	first  spill.Item[spill.Row]
}

// sampleMemoryDivisor divides the memory budget to give the size of the subsample. A fit holds it in three more forms.
const sampleMemoryDivisor = 8

// Read passes once over the batches. Of the settings, it uses Memory and Seed.
func Read(ctx context.Context, s dataset.Settings, batches iter.Seq2[data.Batch, error]) (*Stream, error) {
	return newStream(ctx, s, func(stream *Stream) error {
		for batch, err := range batches {
			if err := cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			if err := stream.add(batch.X, batch.Y, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func getMemoryBudget(s dataset.Settings) int {
	return int(min(cmp.Or(s.Memory, int64(memlimit.ExtraBytes())), math.MaxInt))
}

func newStream(ctx context.Context, s dataset.Settings, fill func(*Stream) error) (*Stream, error) {
	if err := cmp.Or(s.Check(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	memory := getMemoryBudget(s)
	stream := &Stream{sample: spill.NewSample[spill.Row](s.Seed, memory/sampleMemoryDivisor), blockBytes: min(memory/128, 32<<20),
		labels: map[string]float64{}, groups: map[float64]*labelRows{}}
	err := fill(stream)
	if err == nil && stream.file != nil {
		err = stream.file.Flush()
	}
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	stream.completeSample()
	return stream, nil
}

// Close removes the temporary file.
func (s *Stream) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// Len returns the number of rows.
func (s *Stream) Len() int { return s.sample.Seen }

// Skipped returns the number of a table's rows that were left out because their target is missing.
func (s *Stream) Skipped() int { return s.skipped }

// Target returns the labels of the in-memory subsample, which has at least one row of each class.
func (s *Stream) Target() data.Target {
	y := data.Target{Values: make([]float64, len(s.sample.Items)), Names: s.sortedLabels()}
	target := s.newTargetDecoder()
	for i, item := range s.sample.Items {
		y.Values[i] = target(item.Value.Y)
	}
	return y
}

// IsSpilled reports whether the rows are in a file, so that the subsample is only a part of them.
func (s *Stream) IsSpilled() bool { return s.file != nil }

// Subsample returns the rows in memory, with weights that stand for all rows, and the index of each among all.
func (s *Stream) Subsample() (x data.Slice[data.Vector], weights []float64, rowIndices []int) {
	for _, item := range s.sample.Items {
		x, weights, rowIndices = append(x, item.Value.X), append(weights, item.Value.Weight), append(rowIndices, item.Index)
	}
	return x, weights, rowIndices
}

func (s *Stream) sortedLabels() []string { return slices.Sorted(maps.Keys(s.labels)) }

// newTargetDecoder returns the function that takes a stored target to an entry of [Stream.Target].
func (s *Stream) newTargetDecoder() func(float64) float64 {
	if len(s.labels) == 0 {
		return func(y float64) float64 { return y }
	}
	positions := make([]float64, len(s.labels))
	for position, name := range s.sortedLabels() {
		positions[int(s.labels[name])] = float64(position)
	}
	return func(y float64) float64 { return positions[int(y)] }
}

func (s *Stream) add(x *data.Matrix, y data.Target, weights []float64) error {
	if x == nil || x.Len() == 0 {
		return nil
	}
	if err := samples.CheckRows(x.Len(), y, weights); err != nil {
		if rowError, ok := errors.AsType[*data.RowError](err); ok {
			rowError.Row += s.Len()
		}
		return err
	}
	if s.Len() > 0 && (y.Names == nil) != (len(s.labels) == 0) {
		return &data.RowError{Row: s.Len(), Err: errors.New("some labels are numbers, and others are text")}
	}
	codes := make([]float64, len(y.Names))
	for i, name := range y.Names {
		if _, known := s.labels[name]; !known {
			s.labels[name] = float64(len(s.labels))
		}
		codes[i] = s.labels[name]
	}
	if len(s.labels) > modelspec.MaxClasses {
		return fmt.Errorf("the target has over %d distinct labels, which is the limit on classes", modelspec.MaxClasses)
	}
	for i, value := range y.Values {
		row := spill.Row{X: x.At(i), Y: value, Weight: 1}
		if y.Names != nil {
			row.Y = codes[int(value)]
		}
		if weights != nil {
			row.Weight = weights[i]
		}
		if err := s.addRow(row); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) addRow(row spill.Row) (err error) {
	if row.Weight > 0 {
		s.weightedRows++
	}
	clone := func() (spill.Row, int) {
		copied := row
		copied.X.Index, copied.X.Value = slices.Clone(row.X.Index), slices.Clone(row.X.Value)
		return copied, row.Bytes()
	}
	if s.totalWeight += row.Weight; s.groups != nil && row.Weight > 0 {
		group := s.groups[row.Y]
		if group == nil {
			group = &labelRows{first: spill.Item[spill.Row]{Index: s.Len()}}
			group.first.Value, _ = clone()
			s.groups[row.Y] = group
		}
		if group.weight, group.count = group.weight+row.Weight, group.count+1; len(s.groups) > modelspec.MaxClasses {
			s.groups = nil
		}
	}
	s.sample.Add(clone)
	if s.file != nil {
		s.sample.EvictToLimit()
		return s.file.Append(row)
	}
	if !s.sample.IsFull() {
		return nil
	}
	file, err := spill.New(s.blockBytes)
	if err != nil {
		return err
	}
	s.file = file
	for i := 0; i < len(s.sample.Items) && err == nil; i++ {
		err = file.Append(s.sample.Items[i].Value)
	}
	s.sample.EvictToLimit()
	return err
}

// completeSample gives it a row of each class, and the weights of all the rows.
func (s *Stream) completeSample() {
	if s.file == nil {
		return
	}
	sampledWeight, total := map[float64]float64{}, 0.0
	for _, item := range s.sample.Items {
		if total += item.Value.Weight; s.groups != nil {
			sampledWeight[item.Value.Y] += item.Value.Weight
		}
	}
	for y, group := range s.groups {
		if sampledWeight[y] == 0 {
			s.sample.Items, sampledWeight[y] = append(s.sample.Items, group.first), group.first.Value.Weight
		}
	}
	slices.SortFunc(s.sample.Items, func(a, b spill.Item[spill.Row]) int { return cmp.Compare(a.Index, b.Index) })
	for i := range s.sample.Items {
		if row := &s.sample.Items[i].Value; row.Weight > 0 && s.groups != nil {
			row.Weight *= s.groups[row.Y].weight / sampledWeight[row.Y]
		} else if row.Weight > 0 {
			row.Weight *= s.totalWeight / total
		}
	}
}
