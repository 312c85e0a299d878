package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/libsvm"
)

type (
	model      = mercer.Model[data.Vector]
	multiModel = mercer.MultiModel[data.Vector]
)

// loadModel is loadAnyModel for a command that works on one target. Of a model of several, it selects the one that target
// names, and then clears target.
func (a *app) loadModel(ctx context.Context, target *string, path string, dataPaths ...string) (*model, error) {
	single, multi, err := a.loadAnyModel(ctx, path, dataPaths...)
	if multi == nil {
		return single, err
	}
	return selectTarget(multi, target)
}

func selectTarget(m *multiModel, target *string) (*model, error) {
	index := slices.Index(m.Names(), *target)
	switch {
	case *target == "":
		return nil, fmt.Errorf("the model has %s, and this works on one: select one with --target: %s", count(m.Len(), "target"), abbreviateList(m.Names()))
	case index < 0:
		return nil, fmt.Errorf("the model has no target %q: it has %s", *target, abbreviateList(m.Names()))
	case hasStoredTarget(m.Target(index)):
		*target = ""
	}
	return m.Target(index), nil
}

// loadAnyModel opens a model file of Mercer's or of LIBSVM's, which has either one target or several. dataPaths are the
// other files that the command will read. If there are any, the memory limit must also hold the model's workspace for prediction.
func (a *app) loadAnyModel(ctx context.Context, path string, dataPaths ...string) (*model, *multiModel, error) {
	name, from := "standard input", a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		name, from = path, file
	} else if slices.Contains(dataPaths, "-") {
		return nil, nil, errors.New("the model and the data can't both come from standard input")
	}
	single, multi, err := readModel(ctx, from, name)
	if err == nil && slices.ContainsFunc(dataPaths, func(path string) bool { return path != "" }) {
		const operation = "predicting with the model"
		if multi != nil {
			err = a.reserveBytes(operation, predictionWorkspace.estimateMulti(multi))
		} else {
			err = a.reserveWorkspace(single, operation, predictionWorkspace)
		}
	}
	switch {
	case err != nil:
		return nil, nil, (&dataset{name: name}).locateError(err)
	case multi != nil:
		return nil, multi.WithThreads(a.threads), nil
	}
	return single.WithThreads(a.threads), nil, nil
}

func readModel(ctx context.Context, from io.Reader, name string) (single *model, multi *multiModel, err error) {
	stream, err := input.Open(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	defer stream.Close()
	if head, _ := stream.Peek(16); libsvm.IsModel(head) { // A failed read fails again below.
		single, err = libsvm.ReadModel(ctx, stream, name)
		return single, nil, err
	}
	if input.IsRegularFile(from) && !stream.Compressed && from != os.Stdin {
		multi, err = mercer.LoadMulti(name) // which knows the size, and so needs less memory
	} else {
		multi, err = mercer.ReadMulti(stream)
	}
	switch {
	case errors.Is(err, mercer.ErrNotModel):
		return nil, nil, errors.New("this is not a model of Mercer's or of LIBSVM's")
	case err == nil && multi.Names()[0] == "":
		return multi.Target(0), nil, nil
	}
	return nil, multi, err
}

func (a *app) save(ctx context.Context, m io.WriterTo, path string) error {
	return a.write(ctx, path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}

// forEachBatch calls visit on runs of rows, each few enough that width numbers for each row take little memory.
func (d *dataset) forEachBatch(width int, visit func(part *dataset, x data.Samples[data.Vector]) error) error {
	size := 1 + (1<<20)/(width+4)
	for lo := 0; lo < d.X.Len(); lo += size {
		hi, part, x := min(lo+size, d.X.Len()), *d, data.Samples[data.Vector](d.X)
		if hi-lo < d.X.Len() {
			rows := make([]int, hi-lo)
			for i := range rows {
				rows[i] = lo + i
			}
			part.Lines, x = d.Lines[lo:hi], data.Subset(x, rows)
			if d.Y.Len() > 0 {
				part.Y = d.Y.Subset(rows)
			}
		}
		if err := visit(&part, x); err != nil {
			return err
		}
	}
	return nil
}
