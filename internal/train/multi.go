package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/exec/progress"
	"github.com/mercer-ml/mercer/internal/exec/samplecodec"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/solver/smo"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// FitMulti fits each target with one scaling and one kernel, unless the settings learn feature weights. If a fit did not
// converge, it returns the definition and an error that wraps modelspec.ErrNotConverged.
func FitMulti[S any](ctx context.Context, env exec.Env, s dataset.Settings, k kernel.Kernel[S], p *MultiProblem[S]) (definition *modelspec.MultiDefinition[S], err error) {
	if err := cmp.Or(s.Check(), kernel.Validate(k)); err != nil {
		return nil, err
	}
	for target, method := range p.Methods {
		if own, y := p.selectTarget(target, s); own.Threshold.NeedsScores() && method.Task() == modelspec.Classification {
			p.Methods[target] = resolveMethodForGoal(SelectMethod(p.requested, target), own, k, y)
		}
	}
	if !s.LearnWeights {
		if s, k, err = dataset.ResolveShared(ctx, s, k, p.X, p.combineClasses()); err != nil {
			return nil, err
		}
	}
	var identity codec.Hash
	if s.Checkpoint != "" {
		if identity, err = p.computeIdentity(ctx, s, k); err != nil {
			return nil, err
		}
	}
	err = runWithCheckpoint(ctx, env, s.Checkpoint, identity, func(ctx context.Context, env exec.Env) (err error) {
		s.Checkpoint = ""
		definition, err = p.fitGroups(ctx, env, s, k)
		return err
	})
	return definition, err
}

// computeIdentity hashes everything that the optima depend on.
func (p *MultiProblem[S]) computeIdentity(ctx context.Context, s dataset.Settings, k kernel.Kernel[S]) (codec.Hash, error) {
	fingerprint, err := samplecodec.Fingerprint(ctx, k, p.X)
	if err != nil {
		return codec.Hash{}, err
	}
	s.Memory = 0
	values := []any{s, fingerprint}
	for i, y := range p.Y.Columns {
		values = append(values, modelspec.SerializeMethod(p.Methods[i]), codec.Floats(y.Values), y.Names)
	}
	return codec.Key(values...)
}

// fitResult is what [Fit] returns.
type fitResult[S any] struct {
	definition *modelspec.Definition[S]
	err        error
}

// fitGroups fits each target together with those later ones that make it quicker.
func (p *MultiProblem[S]) fitGroups(ctx context.Context, env exec.Env, s dataset.Settings, k kernel.Kernel[S]) (*modelspec.MultiDefinition[S], error) {
	// The steps of SMO are serial, whereas the other solvers use every thread, and much memory.
	canOverlap := s.Centers == 0 && s.Memory == 0 && !s.LearnWeights && !env.IsDistributed()
	pending := map[int]fitResult[S]{}
	return p.FitEach(s, k, func(target int, own dataset.Settings, y data.Target) (_ *modelspec.Definition[S], err error) {
		_, isFitted := pending[target]
		switch method := p.Methods[target]; {
		case isFitted:
		case p.canJoin(target, s):
			err = p.fitJointly(ctx, env.Child(target), own, k, p.listJoinable(target, s), pending)
		case canOverlap && !modelspec.Describe(method).SmoothLoss:
			err = p.fitConcurrently(ctx, env, s, k, target, own.Progress, pending)
		default:
			return Fit(ctx, env.Child(target), own, method, k, p.X, y)
		}
		if err != nil {
			return nil, err
		}
		result := pending[target]
		delete(pending, target)
		return result.definition, result.err
	})
}

// fitConcurrently adds to results the fits of first and of some further support vector machines. Only first reports progress.
func (p *MultiProblem[S]) fitConcurrently(ctx context.Context, env exec.Env, s dataset.Settings, k kernel.Kernel[S], first int,
	report func(progress.Report), results map[int]fitResult[S]) error {
	const targetsPerThread = 4 // Each result holds a copy of its vectors until it is joined.
	env.Pool, env.MemoryBudget = parallel.New(s.Threads), memlimit.ExtraBytes()
	var group []int
	for target := first; target < len(p.Methods) && len(group) < targetsPerThread*env.Pool.Threads(); target++ {
		if !modelspec.Describe(p.Methods[target]).SmoothLoss {
			group = append(group, target)
		}
	}
	// A fit scales the samples, packs them in two precisions, and copies its vectors.
	const sampleCopies = 4
	fitted, requiredBytes := make([]fitResult[S], len(group)), sampleCopies*samples.Bytes(p.X)+smo.Settings{}.Bytes(p.X.Len())
	err := exec.ForEach(ctx, env, len(group), requiredBytes, func(ctx context.Context, env exec.Env, i int) error {
		target := group[i]
		own, y := p.selectTarget(target, s)
		if own.Progress = nil; target == first {
			own.Progress = report
		}
		fitted[i].definition, fitted[i].err = Fit(ctx, env.Child(target), own, p.Methods[target], k, p.X, y)
		return nil
	})
	for i, target := range group {
		results[target] = fitted[i]
	}
	return err
}

// combineTargets returns for each row a number that is equal only in rows whose values of the given targets are equal.
func (p *MultiProblem[S]) combineTargets(targets []int) []float64 {
	combined := make([]float64, p.X.Len())
	for _, target := range targets {
		numbers := map[[2]uint64]float64{}
		for row, value := range p.Y.Columns[target].Values {
			key := [2]uint64{uint64(combined[row]), math.Float64bits(value)}
			if _, found := numbers[key]; !found {
				numbers[key] = float64(len(numbers))
			}
			combined[row] = numbers[key]
		}
	}
	return combined
}

// combineClasses returns the combination of classes of each row, or nil if there are none or too many.
func (p *MultiProblem[S]) combineClasses() []float64 {
	var targets []int
	for target, method := range p.Methods {
		if method.Task() == modelspec.Classification {
			targets = append(targets, target)
		}
	}
	if combined := p.combineTargets(targets); targets != nil && slices.Max(combined) < modelspec.MaxClasses {
		return combined
	}
	return nil
}

// nameTarget adds the name of a target to an error, and keeps the row of a RowError outermost.
func nameTarget(name string, err error) error {
	if rowError, found := errors.AsType[*data.RowError](err); found {
		return &data.RowError{Row: rowError.Row, Err: nameTarget(name, rowError.Err)}
	}
	return fmt.Errorf("target %q: %w", name, err)
}
