package dataset

import (
	"cmp"
	"fmt"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// Settings is mercer.Settings, which documents the fields and converts to it.
type Settings struct {
	Scale         data.Scale
	Scaling       *data.Scaling `json:",omitzero"`
	LearnWeights  bool          `json:",omitzero"`
	Weights       []float64
	Tolerance     float64
	MaxIterations int `json:",omitzero"`
	Probability   bool
	Threshold     modelspec.ThresholdGoal `json:",omitzero"`
	Times         []float64               `json:",omitzero"`
	Space         modelspec.Space
	Centers       int
	Seed          uint64
	Threads       int `json:"-"`
	Memory        int64
	Progress      func(progress.Report) `json:"-"`
	Checkpoint    string                `json:"-"`
}

// MaxCenters is the maximum number of centers of a fit.
const MaxCenters = 30_000

// Check returns an error if a field is out of range.
func (s Settings) Check() error {
	_, errScale := s.Scale.MarshalText()
	_, errSpace := s.Space.MarshalText()
	if s.Centers < 0 || s.Centers > MaxCenters {
		return fmt.Errorf("the number of centers is %d, but must be from 1 to %d", s.Centers, MaxCenters)
	}
	return cmp.Or(errScale, errSpace, s.Scaling.Check(), s.Threshold.Check(), number.CheckNonNegative("the tolerance", s.Tolerance),
		number.CheckNonNegative("the iteration limit", float64(s.MaxIterations)),
		number.CheckNonNegative("the number of threads", float64(s.Threads)), number.CheckNonNegative("the memory limit", float64(s.Memory)))
}
