package libsvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/kernel"
)

// Parameters are svm-train's options. Start from [Defaults]: but for Kernel.Gamma, a zero is not a default.
type Parameters struct {
	Type Type
	// Kernel has a Gamma of one over the largest feature if it is zero.
	Kernel                    Kernel
	C, Nu, Epsilon, Tolerance float64
	// Weights multiply C for some labels of a [CSVC]. Those of labels that don't occur have no effect.
	Weights     map[float64]float64
	Probability bool
	// CacheMB is the memory for kernel values, if it is more than a fit takes by default: see [mercer.Settings.Memory].
	CacheMB float64
}

// Defaults returns the parameters of svm-train without options.
func Defaults() Parameters {
	return Parameters{Kernel: Kernel{Type: RBF, Degree: 3}, C: 1, Nu: 0.5, Epsilon: 0.1, Tolerance: 0.001, CacheMB: 100}
}

// Check reports the first parameter that is out of range, among those that the formulation and kernel use.
func (p Parameters) Check() error {
	usesNu := p.Type == NuSVC || p.Type == OneClass || p.Type == NuSVR
	for _, rule := range []struct {
		holds      bool
		name       string
		value      float64
		constraint string
	}{
		{p.Type >= CSVC && p.Type <= NuSVR, "the svm type", float64(p.Type), "from 0 to 4"},
		{p.Kernel.Type >= Linear && p.Kernel.Type <= Precomputed, "the kernel type", float64(p.Kernel.Type), "from 0 to 4"},
		{p.Kernel.Gamma >= 0 || !p.Kernel.hasGamma(), "gamma", p.Kernel.Gamma, "0 or more"},
		{p.Kernel.Degree >= 0 || !p.Kernel.hasDegree(), "the degree", float64(p.Kernel.Degree), "0 or more"},
		{p.CacheMB > 0, "the cache size", p.CacheMB, "above 0"},
		{p.Tolerance > 0, "the tolerance", p.Tolerance, "above 0"},
		{p.C > 0 || p.Type == NuSVC || p.Type == OneClass, "C", p.C, "above 0"},
		{p.Nu > 0 && p.Nu <= 1 || !usesNu, "nu", p.Nu, "above 0 and at most 1"},
		{p.Epsilon >= 0 || p.Type != EpsilonSVR, "epsilon", p.Epsilon, "0 or more"},
	} {
		if !rule.holds {
			return fmt.Errorf("%s is %v, but must be %s", rule.name, rule.value, rule.constraint)
		}
	}
	return kernel.Validate(p.Kernel.numeric())
}

// Report is what svm-train tells of a fit.
type Report struct {
	// Problems has one for each pair of classes, in the model's order, or one if there are no classes.
	Problems []Problem
	// Vectors is the number of support vectors in all.
	Vectors int
	// Obstacle says why the fit did not converge. It is empty if it did.
	Obstacle string
	// Substitute has the options that were used, such as "-n 0.4", if Nu left two classes no margin. Otherwise it is empty.
	Substitute string
}

// Problem describes one optimization.
type Problem struct {
	Iterations     int
	Objective, Rho float64
	// Implied is the parameter of the equivalent formulation: nu for an [EpsilonSVR] and for a [CSVC] whose classes have
	// equal weights, C for a [NuSVC], and epsilon for a [NuSVR]. Otherwise it is NaN.
	Implied float64
	// Vectors counts the support vectors, and Bounded those whose coefficient is at its limit.
	Vectors, Bounded int
}

// Train fits a model as svm-train does: nothing is scaled, classes are in order of first appearance, and a single
// class is no error. Nor is a fit that stops short of the tolerance: see [Report.Obstacle].
func (p Parameters) Train(ctx context.Context, x data.Samples[data.Vector], y []float64) (*File, Report, error) {
	p, err := p.resolve(x, y)
	if err != nil {
		return nil, Report{}, err
	}
	var settings mercer.Settings
	if cache := p.getCacheOverride(); cache > 0 {
		settings.Memory = cache + fitBytes(x)
	}
	return p.train(ctx, settings, x, y)
}

// getCacheOverride returns the bytes of CacheMB if that is more than its default and than a fit takes anyway, or else 0.
func (p Parameters) getCacheOverride() int64 {
	if cache := min(p.CacheMB*(1<<20), 1<<60); p.CacheMB > Defaults().CacheMB && cache > float64(memlimit.ExtraBytes()) {
		return int64(cache)
	}
	return 0
}

// fitBytes is more than a fit on x needs beside its cache, so that a memory limit which includes it refuses nothing.
func fitBytes(x data.Samples[data.Vector]) int64 {
	var values, width int64
	for i := range x.Len() {
		v := x.At(i)
		values, width = values+int64(len(v.Value)), max(width, int64(getLastFeature(v)))
	}
	rows := int64(x.Len())
	return 16<<20 + 1024*rows + 24*max(values, rows*min(width, 32*values/rows))
}

// resolve checks the parameters and the data, and fills in gamma.
func (p Parameters) resolve(x data.Samples[data.Vector], y []float64) (Parameters, error) {
	if err := p.Check(); err != nil {
		return p, err
	}
	if x == nil || x.Len() == 0 {
		return p, errors.New("there are no rows to fit")
	}
	if x.Len() != len(y) {
		return p, fmt.Errorf("there are %d rows to fit, and %d labels", x.Len(), len(y))
	}
	last := 1
	for row := range y {
		last = max(last, getLastFeature(x.At(row)))
	}
	p.Kernel.Gamma = cmp.Or(p.Kernel.Gamma, 1/float64(last))
	k := p.Kernel.numeric()
	for row, label := range y {
		if err := p.checkRow(k, x.At(row), label); err != nil {
			return p, &mercer.RowError{Row: row, Err: err}
		}
	}
	if p.Kernel.Type == Precomputed {
		return p, checkColumns(x, x)
	}
	return p, nil
}

func (p Parameters) checkRow(k kernel.Numeric, v data.Vector, label float64) (err error) {
	switch {
	case getLastFeature(v) > math.MaxInt32:
		err = fmt.Errorf("the feature %d is beyond the %d that a LIBSVM model can hold", getLastFeature(v), math.MaxInt32)
	case p.Kernel.Type == Precomputed:
		err = checkSerial(v)
	case p.Kernel.Type == Polynomial && !isFinite(k.Eval(v, v)):
		err = errors.New("the kernel overflows on this row: scale the features, or lower the degree or gamma")
	}
	if err == nil && p.Type.Task() == mercer.Classification {
		err = checkLabel(label)
	}
	return err
}

func (p Parameters) train(ctx context.Context, s mercer.Settings, x data.Samples[data.Vector], y []float64) (*File, Report, error) {
	var labels []float64
	var members map[float64][]int
	if p.Type.Task() == mercer.Classification {
		labels, members = groupByLabel(y)
	}
	if len(labels) == 1 {
		d := mercer.Definition[data.Vector]{Classes: data.Numbers(labels...), Vectors: data.Slice[data.Vector]{}}
		if p.Probability {
			d.Calibration = new(mercer.Calibration)
		}
		return newFile(p.Type, p.Kernel, d, labels), Report{}, nil
	}
	s.Scale, s.Tolerance, s.Probability = data.ScaleNone, p.Tolerance, p.Probability
	model, err := fitWithoutIntervals(ctx, s, p.method(labels), p.Kernel.numeric(), x, data.Numbers(y...))
	if errors.Is(err, mercer.ErrNoMargin) {
		return p.trainWithMargin(ctx, s, x, y)
	}
	if err != nil && !errors.Is(err, mercer.ErrNotConverged) {
		return nil, Report{}, err
	}
	d := model.Definition()
	if p.Type == CSVC { // LIBSVM's probabilities don't follow the class weights.
		var inverses []float64
		for _, label := range d.Classes.Values {
			inverses = append(inverses, 1/p.weight(label))
		}
		modelspec.WeightClasses(d.Calibration, inverses)
	}
	f := newFile(p.Type, p.Kernel, d, labels)
	report, functionIndices := Report{Vectors: f.Vectors(), Obstacle: d.Summary.Obstacle}, f.functionIndices(d.Classes.Values)
	for a, b := range calibrate.Pairs(f.classes()) {
		functionIndex, rows, weights := functionIndices[len(report.Problems)], len(y), [2]float64{1, 1}
		if labels != nil {
			rows, weights = len(members[labels[a]])+len(members[labels[b]]), [2]float64{p.weight(labels[a]), p.weight(labels[b])}
		}
		report.Problems = append(report.Problems, p.describe(d.Functions[functionIndex.index], d.Summary.Problems[functionIndex.index], functionIndex.sign, rows, weights))
	}
	return f, report, nil
}

// fitWithoutIntervals is s.Fit, except that s.Probability gives a regression only its Laplace scale, from folds that may
// separate duplicate rows as LIBSVM's do.
func fitWithoutIntervals(ctx context.Context, s mercer.Settings, method mercer.Method, k kernel.Numeric, x data.Samples[data.Vector], y data.Target) (*mercer.Model[data.Vector], error) {
	if !s.Probability || method.Task() != mercer.Regression {
		return s.Fit(ctx, method, k, x, y)
	}
	path, err := s.NewPath(ctx, method, k, x, y)
	if err != nil {
		return nil, err
	}
	return path.Fit(method)
}

// trainWithMargin is train for a Nu that leaves two classes no margin. LIBSVM accepts one, and writes a model that
// depends on its tolerance. Scripts that search over parameters need a result too, so this doubles Nu. If even the
// largest feasible Nu leaves no margin, it fits a C-SVC.
func (p Parameters) trainWithMargin(ctx context.Context, s mercer.Settings, x data.Samples[data.Vector], y []float64) (*File, Report, error) {
	var substitute string
	if maxNu := getMaxFeasibleNu(y); p.Nu < maxNu {
		// Doubling a Nu below that of a single row per class would change only the scale of the problem.
		p.Nu = min(2*max(p.Nu, 1/float64(len(y))), maxNu)
		substitute = fmt.Sprintf("-n %v", p.Nu)
	} else {
		p.Type, p.C, p.Weights, substitute = CSVC, 1, nil, "-s 0 -c 1"
	}
	f, report, err := p.train(ctx, s, x, y)
	report.Substitute = cmp.Or(report.Substitute, substitute)
	return f, report, err
}

// groupByLabel returns the labels in LIBSVM's order, and the rows of each.
func groupByLabel(y []float64) (labels []float64, members map[float64][]int) {
	members = map[float64][]int{}
	for row, label := range y {
		rows := members[label]
		if members[label] = append(rows, row); rows == nil {
			labels = append(labels, label)
		}
	}
	return applyLIBSVMOrder(labels), members
}

func (p Parameters) weight(label float64) float64 {
	if weight, given := p.Weights[label]; given {
		return weight
	}
	return 1
}

func (p Parameters) method(labels []float64) mercer.Method {
	switch p.Type {
	case NuSVC:
		return mercer.NuSVC{Nu: p.Nu}
	case OneClass:
		return mercer.OneClass{Nu: p.Nu}
	case EpsilonSVR:
		return mercer.SVR{C: p.C, Epsilon: &p.Epsilon}
	case NuSVR:
		return mercer.NuSVR{C: p.C, Nu: p.Nu}
	default:
		weights := map[string]float64{}
		for label, weight := range p.Weights {
			if slices.Contains(labels, label) {
				weights[number.Format(label)] = weight
			}
		}
		return mercer.SVC{C: p.C, ClassWeights: mercer.ClassWeights{ByLabel: weights}}
	}
}

// describe states a function, which sign turns into the file's. The weights are those of the file's two classes.
func (p Parameters) describe(f mercer.Function, summary mercer.ProblemSummary, sign float64, rows int, weights [2]float64) Problem {
	problem := Problem{Iterations: summary.Iterations, Objective: summary.Objective, Rho: 0 - sign*f.Bias, Implied: math.NaN(), Vectors: len(f.Coef)}
	bounds := [2]float64{p.C, p.C} // of positive and of negative coefficients
	switch p.Type {
	case CSVC:
		bounds = [2]float64{p.C * weights[0], p.C * weights[1]}
	case NuSVC:
		bounds = [2]float64{summary.Implied, summary.Implied}
	case OneClass:
		bounds[0] = 1
	default:
	}
	var sum float64
	for _, coef := range f.Coef {
		const boundTolerance = 1 - 1e-12
		if sum += math.Abs(coef); sign*coef >= boundTolerance*bounds[0] || -sign*coef >= boundTolerance*bounds[1] {
			problem.Bounded++
		}
	}
	if p.Type == NuSVC || p.Type == NuSVR {
		problem.Implied = summary.Implied
	} else if p.Type != OneClass && bounds[0] == bounds[1] {
		problem.Implied = sum / (bounds[0] * float64(rows))
	}
	return problem
}
