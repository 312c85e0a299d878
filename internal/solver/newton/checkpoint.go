package newton

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
)

// checkpointState is what a checkpoint stores of a solver: a Start and the iteration count.
type checkpointState struct {
	Coef, Outputs      linalg.Matrix
	Bias               []float64
	Weight             float64
	SquaredOutputError float64
	Iterations         int
}

// loadCheckpoint takes the start from the checkpoint, if that has one.
func (s *optimizer) loadCheckpoint(ctx context.Context) {
	s.save = s.Checkpoint.Saver[checkpointState](ctx)
	if saved, found := s.Checkpoint.TakeState[checkpointState](); found {
		s.Start, s.stats.Iterations = &Start{saved.Coef, saved.Outputs, saved.Bias, saved.Weight, saved.SquaredOutputError}, saved.Iterations
	}
}

// saveCheckpoint passes the current point to the checkpoint.
func (s *optimizer) saveCheckpoint() {
	if s.save != nil && !s.isApproximating {
		s.save(checkpointState{s.at.coef, s.at.outputs, s.at.bias, s.weightScale * floats.Sum(s.Weights), s.squaredOutputError, s.stats.Iterations})
	}
}

// saveStepCheckpoint is saveCheckpoint for the end of the direction so far. With a quadratic loss, one step is nearly the whole fit.
func (s *optimizer) saveStepCheckpoint() {
	if s.save == nil || s.isApproximating || !s.isQuadratic() {
		return
	}
	end := s.copyPoint()
	for c := range end.coef {
		floats.Add(end.coef[c], s.cg.coef[c])
		floats.Add(end.outputs[c], s.cg.outputs[c])
	}
	floats.Add(end.bias, s.cg.bias)
	s.save(checkpointState{end.coef, end.outputs, end.bias, floats.Sum(s.Weights), s.squaredOutputError + s.estimateStepError(1), s.stats.Iterations})
}
