package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
)

// loadStream reads a file of any size within the memory limit. The dataset has only a sample's target.
func (a *app) loadStream(ctx context.Context, t *trainFlags, path string) (*dataset, error) {
	t.input.options.MultiLabel = true // Lists of labels then get the error that explains them.
	file, err := a.open(ctx, &t.input, path, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, d := a.settings(&t.fit), &dataset{name: file.Name()}
	// The memory decides the sample, so it must not vary with what the process happens to hold.
	const held = 4 << 20
	s.Memory = (a.heapLimit() - held) / 8 * 7
	switch roles := t.input.roles; {
	case file.Format() == source.LIBSVM:
		d.stream, err = s.ReadStream(ctx, refuseLabelLists(file.Name(), file.Batches(ctx, nil, true)))
	case roles.Target == "":
		err = errors.New("this is a table: say which column to predict with --target")
	default:
		d.stream, err = s.ReadTableStream(ctx, file.Tables(ctx, roles), roles, t.input.options.Options)
	}
	if located, ok := errors.AsType[*data.Error](err); ok && located.File == "" {
		located.File = d.name
	}
	if err != nil {
		return nil, d.locateError(err)
	}
	if skipped := d.stream.Skipped(); skipped > 0 {
		a.notef("%s: left out %s without a target", d.name, count(skipped, "row"))
	}
	d.Y, d.memory = d.stream.Target(), s.Memory
	return d, nil
}

// refuseLabelLists ends the batches with an error at the first one that has a row without exactly one label.
func refuseLabelLists(name string, batches iter.Seq2[data.Batch, error]) iter.Seq2[data.Batch, error] {
	return func(yield func(data.Batch, error) bool) {
		for batch, err := range batches {
			d := &dataset{name: name, Batch: batch}
			if err = cmp.Or(err, d.findTargets()); err == nil && d.targets.Names != nil {
				err = table.ErrStreamedTargets
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}
