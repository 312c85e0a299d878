package tune

import (
	"cmp"
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec/checkpoint"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// withCheckpoint runs work with the search's checkpoint in c.env, if it has one.
func (c *searchState[S]) withCheckpoint(ctx context.Context, work func(context.Context) error) error {
	if c.settings.Checkpoint == "" {
		return work(ctx)
	}
	return checkpoint.Run(ctx, c.settings.Checkpoint, c.identity, func(ctx context.Context, root *checkpoint.Node) error {
		c.env.Checkpoint = root
		return work(ctx)
	})
}

// computeIdentity hashes all inputs of the search. k is its kernel, as resolved for the samples x of all its rows.
func (c *searchState[S]) computeIdentity(ctx context.Context, k kernel.Kernel[S], x data.Samples[S]) (codec.Hash, error) {
	samples, errSamples := samplecodec.Fingerprint(ctx, k, x)
	folds, errFolds := c.putFolds(ctx, codec.Discard)
	if err := cmp.Or(errSamples, errFolds); err != nil {
		return codec.Hash{}, err
	}
	s, st := c.settings, c.study
	s.Memory, s.Timeout = 0, 0
	return codec.Key(s, c.selectsMethod, st.scoring.Metric, modelspec.SerializeMethod(st.method), kernel.Gammas(st.kernel), samples, folds, st.y, st.foldOf)
}
