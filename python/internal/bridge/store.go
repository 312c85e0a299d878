package bridge

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/libsvm"
)

type model = mercer.Model[data.Vector]

// storedModel is what a model's handle refers to. One of its fields is set.
type storedModel struct {
	single *model
	multi  *mercer.MultiModel[data.Vector]
}

func (s *storedModel) getTarget(index int) *model {
	if s.multi != nil {
		return s.multi.Target(index)
	}
	return s.single
}

func (j *job) storeModel(m *model) { objects.Store(j.Model, &storedModel{single: m}) }

// findModel returns nil if the handle is not a model's.
func findModel(handle int64) *storedModel {
	object, _ := objects.Load(handle)
	stored, _ := object.(*storedModel)
	return stored
}

// getModel returns the model of the request, or of its first target, limited to the request's threads.
func (r *request) getModel() *model {
	return findModel(r.Model).getTarget(0).WithThreads(r.getThreadCount())
}

func (j *job) selectTarget(context.Context) error {
	j.storeModel(findModel(j.Source).getTarget(j.TargetIndex))
	return nil
}

// readModel reads a model file of Mercer's.
func (j *job) readModel(from io.Reader) error {
	m, err := mercer.ReadMulti(from)
	switch {
	case err != nil:
	case m.Names()[0] == "":
		j.storeModel(m.Target(0))
	default:
		objects.Store(j.Model, &storedModel{multi: m})
	}
	return err
}

// load reads a model of Mercer's or of LIBSVM's.
func (j *job) load(ctx context.Context) error {
	if j.Path == nil {
		return j.readModel(bytes.NewReader(j.Content.viewBytes()))
	}
	path := string(j.Path.viewBytes())
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, err := input.Open(ctx, file)
	if err != nil {
		return err
	}
	defer stream.Close()
	if head, _ := stream.Peek(16); libsvm.IsModel(head) { // A failed read fails again below.
		m, err := libsvm.ReadModel(ctx, stream, path)
		if err == nil {
			j.storeModel(m)
		}
		return err
	}
	if err := j.readModel(stream); err != nil {
		return &data.Error{File: path, Err: err}
	}
	return nil
}

// save writes the model file to the path or, without one, to the array "content".
func (j *job) save(context.Context) error {
	var m interface {
		io.WriterTo
		Save(path string) error
	} = j.getModel()
	if multi := findModel(j.Model).multi; multi != nil {
		m = multi
	}
	if j.Path != nil {
		return m.Save(string(j.Path.viewBytes()))
	}
	var content bytes.Buffer
	_, err := m.WriteTo(&content)
	addVector(&j.reply, "content", content.Bytes())
	return err
}
