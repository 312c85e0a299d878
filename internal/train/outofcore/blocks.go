package outofcore

import (
	"context"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/backend"
	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/nystrom"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// Rows implements dataset.RowStream for a stream that has a file.
type Rows struct {
	stream *Stream
	data   *dataset.Dataset[data.Vector]
	// share stores the file's blocks and their list, once for all subproblems.
	share func(context.Context, codec.Sink) (codec.Hash, error)
}

// Attach makes d, which was prepared from the stream's subsample, stand for all the rows.
func (s *Stream) Attach(d *dataset.Dataset[data.Vector]) {
	d.WeightUnit = min(1, s.totalWeight/float64(s.weightedRows))
	if s.file == nil {
		return
	}
	d.Stream = &Rows{s, d, codec.StoreOnce(func(ctx context.Context, sink codec.Sink) (codec.Hash, error) {
		blocks, err := s.PutBlocks(ctx, sink)
		if err != nil {
			return codec.Hash{}, err
		}
		return sink.Put(ctx, blocks)
	})}
}

// Blocks is the rows of a subproblem, which are read one block at a time in each pass.
type Blocks struct {
	layout
	mapping dataset.TargetMapping
	kernel  kernel.Numeric
	centers data.Slice[data.Vector]
	read    func(ctx context.Context, block int, visit func(rowIndex int, row spill.Row) error) error
	rows    *Rows // or nil, on a worker
}

// layout is the serializable part of Blocks.
type layout struct {
	Scaling, Origin *data.Scaling
	// ClassOf maps a stored target to its class index. It is nil in a regression.
	ClassOf                                        map[float64]float64
	BlockCount, RowCount, MaxBlockRows, BlockBytes int
}

// Blocks implements dataset.RowStream.
func (r *Rows) Blocks(mapping dataset.TargetMapping, centers []int32) nystrom.Blocks {
	s, d := r.stream, r.data
	b := &Blocks{Scaling: d.Scaling, Origin: d.Origin, BlockCount: s.file.Len(), RowCount: s.Len(), MaxBlockRows: s.file.MaxBlockRows,
		mapping: mapping, kernel: d.Kernel, rows: r}
	for _, center := range centers {
		b.centers = append(b.centers, d.MatrixSamples.At(int(center)))
	}
	// The size allows for the rows as stored and as scaled, and for them and the centers in the matrix.
	sharedBytes, columnBytes := d.Matrix.Bytes()
	b.BlockBytes = 3*s.file.MaxBlockValueBytes + (s.file.MaxBlockRows+len(centers))*int(sharedBytes+columnBytes+100)
	read := s.file.Read
	if d.Task == modelspec.Classification {
		if storedTargets := b.mapClasses(s, d.Classes); len(storedTargets) < len(s.groups) {
			read = s.file.Select(storedTargets).Read
		}
	}
	b.read = func(_ context.Context, block int, visit func(int, spill.Row) error) error { return read(block, visit) }
	return b
}

// mapClasses sets ClassOf and RowCount, and returns the stored targets of the subproblem's classes.
func (b *Blocks) mapClasses(s *Stream, classes data.Target) (storedTargets []float64) {
	b.ClassOf, b.RowCount = map[float64]float64{}, 0
	names, decodeTarget := s.sortedLabels(), s.newTargetDecoder()
	for stored, group := range s.groups {
		class := slices.Index(classes.Values, stored)
		if names != nil {
			class = slices.Index(classes.Names, names[int(decodeTarget(stored))])
		}
		b.ClassOf[stored] = float64(class)
		if _, weight := b.mapping.Apply(float64(class), 1); weight > 0 {
			b.RowCount, storedTargets = b.RowCount+group.count, append(storedTargets, stored)
		}
	}
	return storedTargets
}

// Len implements nystrom.Blocks.
func (b *Blocks) Len() int { return b.BlockCount }

// Count implements nystrom.Blocks.
func (b *Blocks) Count() int { return b.RowCount }

// MaxRowCount implements nystrom.Blocks.
func (b *Blocks) MaxRowCount() int { return b.MaxBlockRows }

// Bytes implements nystrom.Blocks.
func (b *Blocks) Bytes() int { return b.BlockBytes }

// blockBuffer is the memory of a loaded block.
type blockBuffer struct {
	samples         data.Slice[data.Vector]
	index           []int
	values          []float64
	y, weights      []float64
	scaled, shifted data.Vector
}

func (l *blockBuffer) appendCopy(v data.Vector) {
	indexStart, valueStart := len(l.index), len(l.values)
	l.index, l.values = append(l.index, v.Index...), append(l.values, v.Value...)
	if v.Value = l.values[valueStart:]; v.Index != nil {
		v.Index = l.index[indexStart:]
	}
	l.samples = append(l.samples, v)
}

// Load implements nystrom.Blocks.
func (b *Blocks) Load(ctx context.Context, block int) (nystrom.Block, func(), error) {
	l, checkSample := buffer.Get[blockBuffer](), kerneltree.NewSampleCheck(b.kernel)
	l.samples, l.index, l.values, l.y, l.weights = append(l.samples[:0], b.centers...), l.index[:0], l.values[:0], l.y[:0], l.weights[:0]
	err := b.read(ctx, block, func(rowIndex int, row spill.Row) error {
		if row.Weight == 0 {
			return nil
		}
		if b.ClassOf != nil {
			row.Y = b.ClassOf[row.Y]
		}
		y, weight := b.mapping.Apply(row.Y, row.Weight)
		if weight == 0 {
			return nil
		}
		v := b.Scaling.Apply(row.X, &l.scaled)
		if err := checkSample(v); err != nil {
			return &data.RowError{Row: rowIndex, Err: err}
		}
		l.appendCopy(b.Origin.Apply(v, &l.shifted))
		l.y, l.weights = append(l.y, y), append(l.weights, weight)
		return nil
	})
	if err != nil {
		return nystrom.Block{}, nil, err
	}
	matrix, err := backend.New(b.kernel).Matrix(l.samples, nil)
	all := gram.Range(len(l.samples))
	return nystrom.Block{Matrix: matrix, Centers: all[:len(b.centers)], Rows: all[len(b.centers):], Y: l.y, Weights: l.weights},
		func() { buffer.Put(l) }, err
}
