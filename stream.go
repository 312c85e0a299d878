package mercer

import (
	"context"
	"errors"
	"iter"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/outofcore"
	"github.com/mercer-ml/mercer/kernel"
)

// Stream is labelled rows that may not fit in memory, for [Settings.FitStream]. It holds a seeded sample of them and,
// unless that is all, keeps them in a temporary file.
type Stream struct{ rows *outofcore.Stream }

// ReadStream goes once through some batches, such as those of [data.Reader.Batches]. Of the settings, it uses Memory,
// which is 2 GiB by default, and Seed. The caller must close the stream.
func (s Settings) ReadStream(ctx context.Context, batches iter.Seq2[data.Batch, error]) (*Stream, error) {
	return wrapStream(outofcore.Read(ctx, dataset.Settings(s), batches))
}

// ReadTableStream is [Settings.ReadStream] for the batches of a table, such as those of [table.Batches]. It goes through
// them up to three times, and they must start again each time: see [table.Learner.LearnBatches]. The last pass prepares
// the rows. The batches carry the options that they are read with, so the last parameter has no effect.
func (s Settings) ReadTableStream(ctx context.Context, batches iter.Seq2[*table.Table, error], roles table.Roles, _ table.Options) (*Stream, error) {
	return wrapStream(outofcore.ReadTable(ctx, dataset.Settings(s), batches, roles))
}

func wrapStream(rows *outofcore.Stream, err error) (*Stream, error) {
	if err != nil {
		return nil, err
	}
	return &Stream{rows}, nil
}

// Close removes the temporary file.
func (s *Stream) Close() error { return s.rows.Close() }

// Len returns the number of rows.
func (s *Stream) Len() int { return s.rows.Len() }

// Skipped returns the number of a table's rows that were left out because their target is missing.
func (s *Stream) Skipped() int { return s.rows.Skipped() }

// Target returns the labels of the in-memory sample, which has at least one row of each class.
func (s *Stream) Target() data.Target { return s.rows.Target() }

// FitStream is [Settings.Fit] for rows that may not fit in memory, and needs [Settings.Centers]. The scaling, the kernel's
// width and the centers come from the stream's sample, and the optimum is that of all its rows. [Settings.Memory]
// includes the sample.
func (s Settings) FitStream(ctx context.Context, method Method, k kernel.Numeric, rows *Stream) (*Model[data.Vector], error) {
	if rows == nil || rows.rows == nil {
		return nil, errors.New("there are no rows to fit")
	}
	return wrapDefinition(train.FitStream(ctx, exec.EnvFrom(ctx), dataset.Settings(s), method, k, rows.rows))
}
