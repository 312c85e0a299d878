package cli

import (
	"encoding/json/v2"
	"fmt"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// modelReport is a model for other programs.
type modelReport struct {
	Method          string                  `json:"method"`
	Parameters      mercer.Method           `json:"parameters"`
	Kernel          string                  `json:"kernel"`
	Classes         []string                `json:"classes,omitempty"`
	PositiveClass   string                  `json:"positive_class,omitzero"`
	Preparation     *table.Preparation      `json:"preparation,omitzero"`
	ScaledFeatures  int                     `json:"scaled_features"`
	Weights         []mercer.ColumnWeight   `json:"weights,omitzero"`
	TargetTransform *mercer.TargetTransform `json:"target_transform,omitzero"`
	SupportVectors  int                     `json:"support_vectors"`
	Probabilities   bool                    `json:"probabilities"`
	IntervalRows    int                     `json:"interval_rows,omitzero"`
	Threshold       *mercer.Threshold       `json:"threshold,omitzero"`
	Search          *mercer.Search          `json:"search,omitzero"`
	mercer.Summary
}

func newModelReport(m *model) modelReport {
	d, intervalRows := m.Definition(), 0
	if d.Intervals != nil {
		intervalRows = d.Intervals.Rows
	}
	return modelReport{
		Method: d.Method.Name(), Parameters: d.Method, Kernel: formatKernel(d.Kernel), Classes: labels(d.Classes), PositiveClass: m.PositiveClass(),
		Preparation: d.Preparation, ScaledFeatures: scaledFeatures(d.Scaling), SupportVectors: d.Vectors.Len(),
		Weights: m.ColumnWeights(), TargetTransform: d.TargetTransform,
		Probabilities: m.HasProbabilities(), IntervalRows: intervalRows, Threshold: d.Threshold, Search: d.Search, Summary: d.Summary,
	}
}

// describe is a model for people.
func describe(m *model) (f summaryLines) {
	d := m.Definition()
	f.addf("method", "%s%s", d.Method.Name(), formatParameters(d.Method))
	f.addf("kernel", "%s", formatKernel(d.Kernel))
	if classes := labels(d.Classes); classes != nil {
		f.addf("classes", "%s", abbreviateList(classes))
	}
	if d.Classes.Len() == 2 {
		f.addf("positive class", "%s", escapeControlCodes(m.PositiveClass()))
	}
	f.addPreparation(d.Preparation)
	f.addf("scaling", "%s", describeScaling(d.Scaling))
	if columns := m.ColumnWeights(); columns != nil {
		f.addf("weights", "%s", describeWeights(columns))
	}
	if d.TargetTransform != nil {
		f.addf("fitted to", "%v", d.TargetTransform)
	}
	if m.HasProbabilities() {
		f.addf("probabilities", "yes")
	} else if d.Calibration != nil {
		f.addf("errors", "Laplace, of scale %.6g", d.Calibration.LaplaceScale)
	}
	if d.Threshold != nil {
		f.addf("threshold", "%s", escapeControlCodes(modelspec.DescribeThreshold(&d)))
	}
	if d.Intervals != nil {
		f.addf("intervals", "calibrated on %s, for levels up to %v", count(d.Intervals.Rows, "held-out row"), d.Intervals.GetMaxLevel())
	}
	f.addSearch(d.Search, m.PositiveClass())
	s := d.Summary
	if s.Rows == 0 { // Another program fitted it.
		f.addf("support vectors", "%d", d.Vectors.Len())
		return f
	}
	f.addf("support vectors", "%d of %d rows", d.Vectors.Len(), s.Rows)
	if s.OutlierShare != nil && d.Threshold == nil { // It is the share of negative scores.
		f.addf("outliers", "%.3g%% of the training rows", 100**s.OutlierShare)
	}
	if s.ShrunkFrom > 0 {
		f.addf("shrunk from", "%d vectors, whose fit the next lines describe", s.ShrunkFrom)
	}
	if s.Centers > 0 {
		f.addf("centers", "%d (the Nyström method)", s.Centers)
	}
	if s.Loss != "" {
		f.addf("loss", "%s, as a fit on centers needs a smooth one", escapeControlCodes(s.Loss))
	}
	if isProjection(m) {
		f.addEigenvalues(s)
	} else {
		f.addf("objective", "%.8g", s.Objective)
	}
	if s.Space == mercer.SpaceLifted {
		f.addf("space", "lifted: fitted on explicit features")
	}
	if s.Converged {
		f.addf("converged", "yes, with gap %.3g (tolerance %g)", s.Gap, s.Tolerance)
	} else {
		f.addf("converged", "no, with gap %.3g (tolerance %g): %s", s.Gap, s.Tolerance, escapeControlCodes(s.Obstacle))
	}
	return f
}

func (f *summaryLines) addPreparation(p *table.Preparation) {
	if p != nil {
		for line := range strings.Lines(p.Summary()) {
			name, columns, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if name == "target" && p.Selected != "" {
				columns = escapeControlCodes(p.Selected)
			}
			f.addf(name, "%s", columns)
		}
	}
}

// formatParameters lists the fields of a method, whatever it has.
func formatParameters(method mercer.Method) string {
	text, _ := json.Marshal(method, json.Deterministic(true)) // A model's method has been checked.
	list := strings.NewReplacer(`"c":`, "C=", `":true`, "", `":`, "=", `,"`, ", ", `"`, "").Replace(string(text[1 : len(text)-1]))
	if list == "" {
		return ""
	}
	return "(" + escapeControlCodes(list) + ")"
}

func formatKernel(k kernel.Numeric) string {
	text, _ := kernel.Format(k) // The command knows only kernels that have one.
	return text
}

func labels(classes data.Target) (names []string) {
	for i := range classes.Len() {
		names = append(names, classes.Label(i))
	}
	return names
}

func scaledFeatures(s *data.Scaling) int {
	if s == nil {
		return 0
	} else if len(s.Encoding) > 0 {
		return len(s.Encoding[0].Warps)
	}
	return len(s.Shifted) + len(s.Scaled)
}

func describeScaling(s *data.Scaling) string {
	if s == nil {
		return "none: the kernel sees the values as they are"
	} else if len(s.Encoding) > 0 {
		return count(scaledFeatures(s), "feature") + " in a learned encoding, once for each term of the kernel"
	}
	return count(scaledFeatures(s), "feature") + " scaled before the kernel"
}

// describeWeights lists the first columns, as long as they have a visible share.
func describeWeights(columns []mercer.ColumnWeight) string {
	const maxListed, minShare = 8, 0.005
	var items []string
	for i, c := range columns {
		if i == maxListed || i > 0 && c.Share < minShare {
			items = append(items, fmt.Sprintf("and %d more (inspect --learned-weights)", len(columns)-i))
			break
		}
		items = append(items, fmt.Sprintf("%s %.0f%%", escapeControlCodes(c.Name), 100*c.Share))
	}
	return strings.Join(items, ", ")
}

// featureNames returns what the user calls each feature: a column, or x1, x2, ….
func featureNames(p *table.Preparation) func(feature int) string {
	var features []table.Feature
	if p != nil {
		features = p.Features()
	}
	return func(feature int) string {
		if feature < 1 || feature > len(features) {
			return "x" + strconv.Itoa(feature)
		}
		if f := features[feature-1]; p.Header || f.Name != p.Columns[f.Column].Name {
			return f.Name
		}
		return "x" + strconv.Itoa(features[feature-1].Column+1)
	}
}

// functionNames returns a name for each of the model's scores, with the classes if there are several.
func functionNames(m *model) (names []string) {
	d := m.Definition()
	if isProjection(m) {
		return listComponentNames(len(d.Functions))
	}
	if len(d.Functions) == 1 {
		return []string{"score"}
	}
	if modelspec.IsMultinomial(&d) {
		for _, label := range labels(d.Classes) {
			names = append(names, "score_"+label)
		}
		return names
	}
	for a, b := range m.Pairs() {
		names = append(names, "score_"+d.Classes.Label(b)+"_vs_"+d.Classes.Label(a))
	}
	return names
}
