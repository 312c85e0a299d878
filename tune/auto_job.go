package tune

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/samples"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/internal/train/weights"
)

// recipe is a kind of learned kernel.
type recipe struct {
	Spec      weights.Spec
	Transform *mercer.TargetTransform
}

func (r recipe) describe(method mercer.Method) string {
	var names []string
	for _, term := range r.Spec.Terms {
		names = append(names, term.Profile.String())
	}
	text := method.Name() + ", learned " + strings.Join(names, " + ")
	if r.Spec.Probit {
		text += " by the probit likelihood"
	}
	if r.Transform != nil {
		text += ", on " + r.Transform.String()
	}
	return text
}

// transformTarget returns what a model is fitted to. A row without weight may have any target, and gets 0.
func (r recipe) transformTarget(y data.Target, rowWeights []float64) data.Target {
	if r.Transform == nil {
		return y
	}
	values := make([]float64, y.Len())
	for row, value := range y.Values {
		if samples.RowWeight(rowWeights, row) > 0 {
			values[row] = r.Transform.Apply(value)
		}
	}
	return data.Numbers(values...)
}

// learnJob learns a kernel from the rows outside a fold, fits it, and predicts the fold.
type learnJob struct {
	Fold     int
	Recipe   recipe
	Schedule weights.Schedule
	// MaxRows limits the training rows of the fits. CostFactors multiply the C that the marginal likelihood suggests.
	MaxRows     int
	CostFactors []float64
}

type learnResult struct {
	Parameters []float64
	RowCount   int
	// Predictions has one for each of CostFactors.
	Predictions []prediction
}

// prediction is that of one value of C.
type prediction struct {
	train.TrialPredictions
	C     float64
	Error string
}

// selectValues returns the values of the rows, or nil if values is nil.
func selectValues[T any](values []T, rows []int) (selected []T) {
	for i := 0; i < len(rows) && values != nil; i++ {
		selected = append(selected, values[rows[i]])
	}
	return selected
}

// noFold holds out no row.
const noFold = -2

// reweightSample returns a weight for every row, which is zero outside sample. The sample's rows keep their entries of
// rowWeights, times a factor for each class that restores the classes' shares.
func (s *study[S]) reweightSample(sample []int, rowWeights []float64) []float64 {
	result := make([]float64, s.y.Len())
	for _, row := range sample {
		result[row] = samples.RowWeight(rowWeights, row)
	}
	if s.method.Task() == mercer.Classification {
		classes, totals := samples.SumClassWeights(s.y, rowWeights)
		_, sampleTotals := samples.SumClassWeights(s.y, result) // The sample has every class.
		fraction := floats.Sum(sampleTotals) / floats.Sum(totals)
		for _, row := range sample {
			class, _ := slices.BinarySearch(classes.Values, s.y.Values[row])
			result[row] *= totals[class] / sampleTotals[class] * fraction
		}
	}
	return result
}

// sampleTrainingRows returns about count of the rows that the fold trains on, in ascending order. A
// rare class keeps more than its share.
func (s *study[S]) sampleTrainingRows(fold, count int) (rows []int) {
	for row, weight := range s.trainingSettings(fold).Weights {
		if weight > 0 {
			rows = append(rows, row)
		}
	}
	if len(rows) <= count+count/4 {
		return rows
	}
	rand.New(rand.NewPCG(s.settings.Seed, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	var sample []int
	classCounts, minClassCount := map[float64]int{}, count/(10*max(1, s.scoring.Classes.Len()))+1
	for i, row := range rows {
		if s.method.Task() == mercer.Classification {
			classCounts[s.y.Values[row]]++
		}
		if classCount := classCounts[s.y.Values[row]]; i < count || classCount > 0 && classCount <= minClassCount {
			sample = append(sample, row)
		}
	}
	slices.Sort(sample)
	return sample
}

// learnKernel learns from the rows that have weight in rowWeights. It returns the kernel and its parameters.
func (s *study[S]) learnKernel(ctx context.Context, env exec.Env, x data.Samples[data.Vector], r recipe, schedule weights.Schedule, rowWeights []float64) (weights.Kernel, []float64, error) {
	tableWeights := s.settings.Weights
	if s.settings.Times != nil { // Knots at later times would make the held-out rows unlike future ones.
		tableWeights = rowWeights
	}
	features := weights.NewTable(x, tableWeights, true, s.settings.Seed, env.Pool)
	target := weights.Target{Values: slices.Clone(r.transformTarget(s.y, rowWeights).Values), ClassCount: s.scoring.Classes.Len(), Weights: rowWeights}
	for row := 0; row < len(target.Values) && target.ClassCount > 0; row++ {
		class, _ := slices.BinarySearch(s.scoring.Classes.Values, target.Values[row])
		target.Values[row] = float64(class)
	}
	parameters, _, err := env.Checkpoint.Child("learn").Once(ctx, func() ([]float64, error) {
		return features.Learn(ctx, r.Spec, target, schedule, env.Pool)
	})
	if err != nil {
		return weights.Kernel{}, nil, err
	}
	return features.BuildKernel(r.Spec, parameters), parameters, nil
}

// suggestCost returns the C at which the method's fit corresponds to the Gaussian process that the kernel was learned
// for. That process has counted each row once, whatever the mean weight.
func suggestCost(method mercer.Method, r recipe, k weights.Kernel, rowWeights []float64) float64 {
	// Classes coded as numbers look noiseless wherever they are separable, which says little about the best C.
	const maxGaussianCost, maxProbitCost = 50, 500
	cost := min(5*k.SignalToNoise, maxGaussianCost)
	if r.Spec.Probit {
		cost = min(5*k.SignalToNoise, maxProbitCost)
	}
	switch method.(type) {
	case mercer.Ridge:
		cost = k.SignalToNoise / 2
	case mercer.SVC:
		cost /= 4
	}
	if positive := slices.DeleteFunc(slices.Clone(rowWeights), func(w float64) bool { return w == 0 }); len(positive) > 0 {
		cost /= stat.Mean(positive, nil)
	}
	return cost
}

// configureFit returns settings for a fit of a learned kernel to y. Its tolerance is a fraction of the noise, since a closer
// optimum would predict no better.
func (s *study[S]) configureFit(settings dataset.Settings, k weights.Kernel, y data.Target) dataset.Settings {
	tolerance := 0.2
	switch s.method.(type) {
	case mercer.Ridge:
		tolerance *= math.Sqrt(k.NoiseShare) * stat.PopStdDev(y.Values, settings.Weights)
	case mercer.SVC:
		tolerance = 0.01
	}
	if settings.Centers > 0 { // The tolerance then limits the mean error, not the largest.
		tolerance /= 10
		settings.Memory = cmp.Or(settings.Memory, computeCenterMemory(settings, k, s.scoring.Classes.Len()))
	}
	if !number.IsFinite(tolerance) {
		tolerance = 0
	}
	settings.Scaling, settings.Tolerance = &data.Scaling{Encoding: k.Encoding}, cmp.Or(settings.Tolerance, tolerance)
	return settings
}

// computeCenterMemory returns a limit that is ample for a fit on centers, but leaves no room to cache gigabytes of kernel
// values, which would save it little time.
func computeCenterMemory(s dataset.Settings, k weights.Kernel, classCount int) int64 {
	const fixedBytes, rowBytes, featureBytes, classBytes = 200 << 20, 200, 28, 64
	rowCount := int64(floats.Count(func(weight float64) bool { return weight > 0 }, s.Weights))
	return fixedBytes + 32*int64(s.Centers)*int64(s.Centers) + rowCount*int64(rowBytes+featureBytes*k.Encoding.OutputCount()+classBytes*classCount)
}

// Run implements exec.Job.
func (j learnJob) Run(ctx context.Context, env exec.Env, s *study[data.Vector]) (result learnResult, err error) {
	x, err := s.samples(ctx, j.Fold)
	if err != nil {
		return result, err
	}
	settings := s.trainingSettings(j.Fold)
	k, parameters, err := s.learnKernel(ctx, env, x, j.Recipe, j.Schedule, settings.Weights)
	if err != nil {
		return result, err
	}
	rows := s.sampleTrainingRows(j.Fold, j.MaxRows)
	result.Parameters, result.RowCount = parameters, len(rows)
	settings.Weights = selectValues(s.reweightSample(rows, settings.Weights), rows)
	settings.Times = selectValues(settings.Times, rows)
	if settings.Centers >= len(rows) {
		settings.Centers = 0
	}
	y := j.Recipe.transformTarget(s.y.Subset(rows), nil)
	path, err := train.NewPath(ctx, env, s.configureFit(settings, k, y), s.method, k.Kernel, data.Subset(x, rows), y)
	if err != nil {
		return result, err
	}
	for _, factor := range j.CostFactors {
		p := prediction{C: number.Round(factor*suggestCost(s.method, j.Recipe, k, settings.Weights), 3)}
		if err := path.FitTrial(ctx, methodAt(s.method, mercer.Point{C: p.C})); ctx.Err() != nil {
			return result, context.Cause(ctx)
		} else if err != nil {
			if p.Error = err.Error(); settings.Memory > 0 && !errors.Is(err, mercer.ErrNotConverged) {
				env.Checkpoint.SkipResult()
			}
		}
		result.Predictions = append(result.Predictions, p)
	}
	trials, err := path.PredictTrials(ctx, data.Subset(x, s.folds().ListRows(j.Fold)), true)
	for i := 0; i < len(result.Predictions) && err == nil; i++ {
		if p := &result.Predictions[i]; p.Error == "" {
			if p.TrialPredictions, trials = trials[0], trials[1:]; p.Err != nil {
				p.Error = p.Err.Error()
			}
		}
	}
	s.onFit()
	return result, err
}
