package cli

import (
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
)

// workspace estimates the memory that an operation on a model allocates, in bytes for each part of the model.
type workspace struct {
	perValue, perVector, perCoefficient int64
}

var (
	// Prediction packs the support vectors in float64 and in float32, and sorts the coefficients into tables.
	predictionWorkspace = workspace{perValue: 12, perVector: 120, perCoefficient: 40}
	// Shrinking also packs them as the rows and columns of a kernel matrix.
	shrinkWorkspace = workspace{perValue: 32, perVector: 240, perCoefficient: 60}
	// An ONNX graph is built in memory, from lists of (index, value) pairs.
	onnxWorkspace   = workspace{perValue: 48, perVector: 120, perCoefficient: 64}
	libsvmWorkspace = workspace{perVector: 32, perCoefficient: 80}
)

// unscalingWorkspace is that of writing the support vectors or the weights in the units of the training data.
func unscalingWorkspace(m *model) workspace {
	if m.Definition().Scaling == nil {
		return workspace{perVector: 8}
	}
	return workspace{perValue: 10, perVector: 16}
}

// reserveWorkspace returns an error if the operation would exceed --memory. Otherwise it lowers the number of threads to
// those whose buffers fit beside the workspace.
func (l *limits) reserveWorkspace(m *model, operation string, w workspace) error {
	return l.reserveBytes(operation, w.estimate(m))
}

func (w workspace) estimate(m *model) int64 {
	d := m.Definition()
	bytes := w.perVector * int64(d.Vectors.Len())
	for i := 0; i < d.Vectors.Len() && w.perValue > 0; i++ {
		v := d.Vectors.At(i)
		bytes += w.perValue * int64(len(v.Value)+len(v.Index))
	}
	for _, f := range d.Functions {
		bytes += w.perCoefficient * int64(len(f.Coef))
	}
	return bytes
}

// estimateMulti takes every vector to be as long as those of the largest target are on average.
func (w workspace) estimateMulti(m *multiModel) int64 {
	largest := selectLargestTarget(m)
	vectorCount, _ := countVectorsAndKernels(m)
	bytesPerVector := workspace{perValue: w.perValue, perVector: w.perVector}.estimate(largest) / int64(max(1, largest.Definition().Vectors.Len()))
	bytes := bytesPerVector * int64(vectorCount)
	for i := range m.Len() {
		bytes += workspace{perCoefficient: w.perCoefficient}.estimate(m.Target(i))
	}
	return bytes
}

// reserveBytes is reserveWorkspace for a workspace of the given size.
func (l *limits) reserveBytes(operation string, bytes int64) error {
	if l.memory == 0 {
		return nil
	}
	firstThreadBytes := min(threadBytes, bytes) // A small model has small buffers.
	if err := memlimit.CheckAllocation(operation, bytes+firstThreadBytes); err != nil {
		return err
	}
	l.threads = int(min(int64(l.threads), max(1, (memlimit.AvailableBytes()-bytes)/threadBytes)))
	return nil
}
