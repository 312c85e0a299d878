package nystrom

import (
	"context"

	"github.com/mercer-ml/mercer/internal/compute/gram"
	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// Block is some rows, and the centers, as samples of one kernel matrix.
type Block struct {
	Matrix        gram.Source
	Rows, Centers []int32
	// Y and Weights have an entry for each of Rows.
	Y, Weights []float64
}

// Blocks are the rows of a problem, in parts that can be loaded by themselves, at the same time and more than once.
type Blocks interface {
	// Len is the number of blocks, Count that of all their rows, and MaxRowCount the most rows that one has.
	Len() int
	Count() int
	MaxRowCount() int
	// Bytes is the most memory that a loaded block takes.
	Bytes() int
	// Load returns a block, which may be empty, and a function to call once it is no longer in use.
	Load(ctx context.Context, i int) (b Block, release func(), err error)
}

// blockRows is enough to make packing the centers a small part of a block's work.
const blockRows = 2048

// Len implements Blocks.
func (b Block) Len() int { return (len(b.Rows) + blockRows - 1) / blockRows }

// Count implements Blocks.
func (b Block) Count() int { return len(b.Rows) }

// MaxRowCount implements Blocks.
func (b Block) MaxRowCount() int { return min(len(b.Rows), blockRows) }

// Bytes implements Blocks.
func (b Block) Bytes() int {
	_, column := b.Matrix.Bytes()
	return (b.MaxRowCount() + len(b.Centers)) * int(column)
}

// Load implements Blocks.
func (b Block) Load(_ context.Context, i int) (Block, func(), error) {
	lo, hi := i*blockRows, min(len(b.Rows), (i+1)*blockRows)
	return Block{b.Matrix, b.Rows[lo:hi], b.Centers, b.Y[lo:hi], b.Weights[lo:hi]}, func() {}, nil
}

// Scores returns each of a solution's scores for each of the block's rows, to about six digits of the coefficients.
func (b Block) Scores(ctx context.Context, s Solution) (linalg.Matrix, error) {
	scores := linalg.New(len(s.Coef), len(b.Rows))
	b.Centers = b.Centers[:len(s.Coef[0])]
	err := product{Block: b, double: s.Double}.run(ctx, productRequest{scores: scores, coef: s.Coef})
	for c, row := range scores {
		simd.Active.Double.Affine(row, 1, s.Bias[c])
	}
	return scores, err
}
