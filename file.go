package mercer

import (
	"io"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/output"
	"github.com/mercer-ml/mercer/internal/modelfile"
	"github.com/mercer-ml/mercer/kernel"
)

// ErrNotModel is the cause when [Load] or [Read] is given some other kind of file.
var ErrNotModel = modelfile.ErrNotModel

// Save writes the model to a file, whole or not at all: if it fails, a file that was there stays as it was.
func (m *Model[S]) Save(path string) error {
	return output.Write(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}

// WriteTo writes the model file to w. Equal models give equal bytes. A kernel of your own is not written, and samples
// that are not vectors are written as JSON: see [LoadWith].
func (m *Model[S]) WriteTo(w io.Writer) (int64, error) {
	return modelfile.Write(w, &m.predictor.Definition)
}

// Load opens a model file that [Model.Save] wrote for a built-in kernel on vectors. An error in it is a [*data.Error].
func Load(path string) (*Model[data.Vector], error) { return LoadWith[data.Vector](path, nil) }

// Read is [Load] for a stream. It reads no further than the model's end.
func Read(r io.Reader) (*Model[data.Vector], error) { return ReadWith[data.Vector](r, nil) }

// LoadWith is [Load] for a model whose kernel a file can't hold: one of your own, or any on samples that are not
// vectors. k is the kernel that was given to the fit. It is an error if its values differ from those in the file.
func LoadWith[S any](path string, k kernel.Kernel[S]) (*Model[S], error) {
	return wrapDefinition(modelfile.Load(path, k))
}

// ReadWith is [LoadWith] for a stream.
func ReadWith[S any](r io.Reader, k kernel.Kernel[S]) (*Model[S], error) {
	return wrapDefinition(modelfile.Read(r, k))
}
