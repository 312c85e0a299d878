package libsvm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// Export returns m as a model file, or the reason why LIBSVM can't express it. If m scales its input, it also returns
// the range with which svm-scale -r prepares rows for that file; otherwise the range is nil.
//
// If m has probabilities, its predictions are those of svm-predict -b 1. A threshold on the score is subtracted from
// the bias, which shifts every decision value.
//
// Any regression is written as an SVR. A model that was fitted to a table needs all its features to be plain numeric
// columns, which become features 1, 2, 3, … in their order.
func Export(m *mercer.Model[data.Vector]) (*File, *Range, error) {
	d := m.Definition()
	kind, err := getType(d)
	if err = cmp.Or(err, checkClasses(d.Classes), checkPreparation(d.Preparation)); err != nil {
		return nil, nil, err
	}
	reduced, err := reduce(d.Kernel)
	if err != nil {
		return nil, nil, err
	}
	last := lastFeature(d)
	if last > math.MaxInt32 {
		return nil, nil, fmt.Errorf("the model uses feature %d, and LIBSVM's limit is %d", last, math.MaxInt32)
	}
	scaling, err := buildRange(d, last)
	if err != nil {
		return nil, nil, err
	}
	if d, err = reduced.foldInto(d); err != nil {
		return nil, nil, err
	}
	if t := d.Threshold; t != nil && m.HasProbabilities() {
		return nil, nil, errors.New("svm-predict -b 1 predicts the most probable class, so LIBSVM can't express both probabilities and a threshold: export to ONNX")
	} else if t != nil {
		d.Functions = slices.Clone(d.Functions)
		d.Functions[0].Bias -= t.Value
	}
	if d.Calibration == nil && m.HasProbabilities() { // The score of a logistic model is its log-odds.
		d.Calibration = &mercer.Calibration{Sigmoids: []mercer.Sigmoid{{Slope: 1}}}
	}
	return newFile(kind, reduced.Kernel, d, applyLIBSVMOrder(slices.Clone(d.Classes.Values))), scaling, nil
}

func getType(d mercer.Definition[data.Vector]) (Type, error) {
	if d.TargetTransform != nil || d.Scaling != nil && len(d.Scaling.Encoding) > 0 {
		return 0, errors.New("LIBSVM can't express a learned kernel or a target transform: tune with --kernel rbf, or export to ONNX")
	}
	switch d.Method.Name() {
	case mercer.SVC{}.Name():
		return CSVC, nil
	case mercer.NuSVC{}.Name():
		return NuSVC, nil
	case mercer.NuSVR{}.Name():
		return NuSVR, nil
	}
	switch task := d.Method.Task(); {
	case task == mercer.Projection:
		return 0, errors.New("LIBSVM has no kernel PCA: export to ONNX")
	case task == mercer.Novelty:
		return OneClass, nil
	case task == mercer.Regression:
		return EpsilonSVR, nil
	case d.Classes.Len() == 2 && len(d.Functions) == 1:
		return CSVC, nil
	}
	return 0, fmt.Errorf("LIBSVM chooses among more than two classes by votes between pairs, and %s does not", d.Method.Name())
}

func checkClasses(classes data.Target) error {
	if classes.Names != nil {
		return fmt.Errorf("the label %q is text, and a LIBSVM model holds only integers: number the classes", classes.Label(0))
	}
	for _, label := range classes.Values {
		if err := checkLabel(label); err != nil {
			return err
		}
	}
	return nil
}

func checkPreparation(p *table.Preparation) error {
	if p == nil {
		return nil
	}
	for _, feature := range p.Features() {
		switch c := p.Columns[feature.Column]; {
		case c.Use != table.Number:
			return fmt.Errorf("the model turns the %s column %q into features, which LIBSVM's files can't describe", c.Use, c.Name)
		case c.Flagged:
			return fmt.Errorf("the model fills in missing values of column %q, which LIBSVM's files can't describe", c.Name)
		}
	}
	return nil
}

// lastFeature returns the largest feature that a model is known to have been fitted to.
func lastFeature(d mercer.Definition[data.Vector]) (last int) {
	for i := range d.Vectors.Len() {
		last = max(last, getLastFeature(d.Vectors.At(i)))
	}
	if d.Scaling != nil {
		for _, m := range slices.Concat(d.Scaling.Shifted, d.Scaling.Scaled) {
			last = max(last, m.Feature)
		}
	}
	if d.Preparation != nil {
		last = max(last, len(d.Preparation.Features()))
	}
	return last
}

func getLastFeature(v data.Vector) int {
	if len(v.Value) == 0 {
		return 0
	}
	return v.Feature(len(v.Value) - 1)
}

// buildRange states a model's scaling as a range onto [0, 1], under which a zero that isn't shifted stays zero.
func buildRange(d mercer.Definition[data.Vector], last int) (*Range, error) {
	if d.Scaling == nil {
		return nil, nil
	}
	if err := d.Scaling.CheckAffine(); err != nil {
		return nil, fmt.Errorf("%w, and svm-scale is affine: train or tune with --scale standard (data.ScaleStandard in Go), or export to ONNX", err)
	}
	if len(d.Scaling.Shifted) > 0 && d.Scaling.Shifted[0].Feature == 0 {
		return nil, errors.New("the model shifts feature 0, which svm-scale can't do: number the features from 1")
	}
	// svm-scale drops the features that a range doesn't list, so those that pass through are listed too.
	const maxListedFeatures = 1 << 20
	spans := map[int]Span{}
	for feature := range min(last, maxListedFeatures) {
		spans[feature+1] = Span{0, 1}
	}
	for i := range d.Vectors.Len() {
		for feature := range d.Vectors.At(i).NonZeros() {
			if feature == 0 || feature > maxListedFeatures {
				spans[feature] = Span{0, 1}
			}
		}
	}
	for _, m := range slices.Concat(d.Scaling.Shifted, d.Scaling.Scaled) {
		span := Span{m.Center, m.Center + 1/m.Factor}
		if m.Factor == 0 {
			delete(spans, m.Feature)
		} else if spans[m.Feature] = span; !(math.Abs((span.Max-span.Min)*m.Factor-1) < 1e-6) {
			return nil, fmt.Errorf("a range file can't hold the scaling of feature %d, which has center %v and factor %v", m.Feature, m.Center, m.Factor)
		}
	}
	return &Range{Limits: Span{0, 1}, Features: sortedSpans(spans)}, nil
}

// applyLIBSVMOrder puts 1 first where the labels are −1 and 1, as LIBSVM does, so that a positive score means 1.
func applyLIBSVMOrder(labels []float64) []float64 {
	if slices.Equal(labels, []float64{-1, 1}) {
		slices.Reverse(labels)
	}
	return labels
}

// newFile lays out a definition with its classes in the order of labels.
func newFile(kind Type, k Kernel, d mercer.Definition[data.Vector], labels []float64) *File {
	f := &File{kind: kind, kernel: k, labels: labels, rho: make([]float64, len(d.Functions))}
	f.scorer = sync.OnceValues(f.newScorer)
	classes, functionIndices := f.classes(), f.functionIndices(d.Classes.Values)
	f.setCalibration(d.Calibration, functionIndices)
	// A coefficient's sign tells the class of its vector.
	type coefEntry struct {
		vector, column int
		coef           float64
	}
	terms, i := make([][]coefEntry, classes), 0
	for a, b := range calibrate.Pairs(classes) {
		function, sign := d.Functions[functionIndices[i].index], functionIndices[i].sign
		f.rho[i], i = 0-sign*function.Bias, i+1
		for k, vector := range function.Vectors {
			class, other, coef := a, b, sign*function.Coef[k]
			if coef < 0 && labels != nil {
				class, other = b, a
			}
			terms[class] = append(terms[class], coefEntry{vector, getCoefColumn(class, other), coef})
		}
	}
	var rows []int
	for _, class := range terms {
		slices.SortFunc(class, func(a, b coefEntry) int { return a.vector - b.vector })
		start := len(rows)
		for k, t := range class {
			if k == 0 || t.vector != class[k-1].vector {
				rows, f.coef = append(rows, t.vector), append(f.coef, make([]float64, classes-1)...)
			}
			f.coef[(len(rows)-1)*(classes-1)+t.column] += t.coef
		}
		if labels != nil {
			f.counts = append(f.counts, len(rows)-start)
		}
	}
	f.vectors = data.Subset(d.Vectors, rows)
	return f
}

func (f *File) setCalibration(c *mercer.Calibration, functionIndices []functionIndex) {
	switch {
	case c == nil:
	case f.kind.Task() == mercer.Regression:
		f.probA = []float64{c.LaplaceScale}
	case f.kind == OneClass:
		f.marks = c.Marks
	default:
		f.probA, f.probB = make([]float64, len(functionIndices)), make([]float64, len(functionIndices))
		for i, functionIndex := range functionIndices {
			f.probA[i], f.probB[i] = -c.Sigmoids[functionIndex.index].Slope, 0-functionIndex.sign*c.Sigmoids[functionIndex.index].Offset
		}
	}
}
