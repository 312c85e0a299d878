package report

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/metric"
)

// clip shortens a user's text to the given number of characters.
func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

const longestName = 60

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// significant writes x with the given digits, or with all those before the point.
func significant(x float64, digits int) string {
	text := strconv.FormatFloat(x+0, 'g', digits, 64)
	if size := math.Abs(x); size >= math.Pow10(digits)-0.5 && size < 1e12 {
		text = humanize.Comma(int64(math.Round(x)))
	}
	return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−").Replace(text)
}

// percent never rounds to all or nothing.
func percent(share float64) string {
	switch {
	case share == 0 || share == 1:
		return fmt.Sprint(100*share, "%")
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 1 && share >= 0.9995:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func formatScore(m metric.Metric, value float64) string {
	switch {
	case m == metric.Accuracy || m == metric.BalancedAccuracy:
		return percent(value)
	case m == metric.RMSE || m == metric.MAE || !(math.Abs(value) < 10):
		return significant(value, 4)
	}
	return strings.Replace(fmt.Sprintf("%.3f", value), "-", "−", 1)
}

func (s *study[S]) className(label string) string {
	switch {
	case s.task() != mercer.Novelty:
		return clip(label, longestName)
	case label == "1":
		return "inlier"
	}
	return "outlier"
}

func (s *study[S]) summary() string {
	d := s.model.Definition()
	text := map[mercer.Task]string{
		mercer.Classification: fmt.Sprintf("A classifier of %d classes", d.Classes.Len()),
		mercer.Regression:     "A regression",
		mercer.Novelty:        "A detector of outliers",
	}[s.task()]
	if d.Preparation != nil && s.task() != mercer.Novelty {
		if at := d.Preparation.TargetIndex(); at >= 0 {
			text += " for “" + clip(d.Preparation.Columns[at].Name, longestName) + "”"
		}
	}
	noun := "row"
	if s.Weights != nil {
		noun = "weighted row"
	}
	if text += ", scored on " + count(s.x.Len(), noun); s.source != "" {
		text += " of " + s.source
	}
	return text + "."
}

// isSparse reports whether a method's vectors are support vectors, rather than all the training rows.
func isSparse(method mercer.Method) bool {
	return !modelspec.Describe(method).SmoothLoss
}

func (s *study[S]) facts() (facts []fact) {
	add := func(name, value string) { facts = append(facts, fact{Name: name, Value: clip(value, 1000)}) }
	d := s.model.Definition()
	add("Method", strings.Join(append([]string{d.Method.Name()}, parameters(d.Method)...), ", "))
	var expression string
	if k, numeric := any(d.Kernel).(kernel.Numeric); numeric {
		expression, _ = kernel.Format(k) // A user's own kernel has none.
	}
	add("Kernel", cmp.Or(expression, fmt.Sprintf("%T", d.Kernel)))
	if d.Summary.Rows > 0 {
		add("Fitted to", count(d.Summary.Rows, "row"))
	}
	if isSparse(d.Method) {
		add("Support vectors", humanize.Comma(int64(d.Vectors.Len())))
	}
	if s.task() != mercer.Regression && !s.model.HasProbabilities() {
		add("Probabilities", "none, so there is no calibration curve")
	}
	if d.Threshold != nil {
		add("Threshold", modelspec.DescribeThreshold(&d))
	}
	if d.TargetTransform != nil {
		add("Target", "fitted as "+d.TargetTransform.String())
	}
	if d.Scaling != nil && len(d.Scaling.Encoding) > 0 {
		add("Learned encoding", count(len(d.Scaling.Encoding[0].Warps), "feature"))
	} else if d.Scaling != nil {
		add("Scaled", count(len(d.Scaling.Shifted)+len(d.Scaling.Scaled), "feature"))
	}
	if d.Preparation != nil {
		for line := range strings.Lines(d.Preparation.Summary()) {
			use, columns, _ := strings.Cut(strings.TrimSpace(line), ": ")
			add(strings.ToUpper(use[:1])+use[1:], columns)
		}
	}
	return facts
}

// parameters lists the fields of a method, whatever it has.
func parameters(method mercer.Method) (list []string) {
	var fields map[string]jsontext.Value
	text, _ := json.Marshal(method, json.Deterministic(true)) // A model's method has been checked.
	_ = json.Unmarshal(text, &fields)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name].String()
		if name == "c" {
			name = "C"
		}
		list = append(list, strings.TrimSuffix(strings.ReplaceAll(name, "_", " ")+" = "+value, " = true"))
	}
	return list
}

func featureName(feature int) string { return "feature " + strconv.Itoa(feature) }
