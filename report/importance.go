package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/metric"
)

type importance struct {
	Caption string
	Bars    []bar
}

// bar has its lengths in percent of the longest.
type bar struct {
	Name, Value       string
	Length, From, Gap float64
}

// budget is the multiplications that one section of the page may spend on predictions: a few seconds' worth.
const budget = 5e10

// costPerRow estimates the multiplications of one prediction, counting its other work as so many more.
func costPerRow(s *study[data.Vector]) float64 {
	d, features := s.model.Definition(), 0.0
	rows := s.sample(100)
	for _, row := range rows {
		features += float64(len(s.x.At(row).Value)) / float64(len(rows))
	}
	cost := float64(d.Vectors.Len())*(features+20) + 500*(features+20)
	for _, f := range d.Functions {
		cost += float64(4*len(f.Coef) + 200)
	}
	if d.Calibration != nil {
		cost += 2000 * float64(len(d.Functions))
	}
	return cost
}

// selectImportanceMetric returns the metric for the sampled rows r, and the start of the caption. Accuracy is the last
// resort: with a rare class, it can stay the same whichever column is shuffled.
func selectImportanceMetric(s *study[data.Vector], r metric.Results) (_ metric.Metric, meaning string) {
	switch {
	case s.task() == mercer.Regression:
		return metric.RMSE, "The rise in RMSE"
	case !s.labeled():
		return metric.Accuracy, "The percentage of predictions that change"
	case s.task() == mercer.Classification && s.model.HasProbabilities():
		return metric.LogLoss, "The rise in log loss"
	}
	r.Scores = slices.Repeat([][]float64{make([]float64, r.Classes.Len())}, r.Truth.Len())
	if _, err := metric.AUC.Score(r); err == nil { // Whether it is defined depends only on the true classes.
		return metric.AUC, "The AUC lost, in percentage points,"
	}
	return metric.Accuracy, "The accuracy lost, in percentage points,"
}

// measureImportance finds how much worse the score is with each column shuffled (Breiman, 2001). It also returns the
// columns that it tried, from the most important.
func measureImportance(ctx context.Context, s *study[data.Vector]) (*importance, []*column, error) {
	const minRows, maxRows, minColumns, maxShuffles = 500, 4000, 20, 5
	d, predictions := s.model.Definition(), int(budget/costPerRow(s))
	rows := s.sample(min(max(predictions/minColumns, minRows/2), maxRows))
	columns := varyingColumns(d, data.Subset(s.x, rows))
	varying := len(columns)
	if varying == 0 {
		return nil, nil, nil
	}
	rows = s.sample(min(max(predictions/varying, minRows), len(rows)))
	columns = columns[:min(varying, max(predictions/len(rows), minColumns))]
	shuffles := min(max(predictions/len(rows)/len(columns), 1), maxShuffles)

	x, results := data.Subset(s.x, rows), s.subset(rows)
	if !s.labeled() {
		results.Truth = results.Predicted
	}
	m, meaning := selectImportanceMetric(s, results)
	// computeLoss is lower for a better model, and in the unit of the caption.
	computeLoss := func(x data.Samples[data.Vector]) (loss float64, err error) {
		if evaluate.NeedsRanks(m) {
			err = evaluate.Rank(ctx, s.model, x, &results)
		} else {
			results.Predicted, err = s.model.Predict(ctx, x)
		}
		if err == nil {
			loss, err = m.Score(results)
		}
		if m.HigherIsBetter() {
			return -100 * loss, err
		}
		return bounded(loss), err
	}
	before, err := computeLoss(x)
	if err != nil {
		return nil, nil, err
	}
	random := s.random(1)
	for range shuffles {
		donors := random.Perm(len(rows))
		for _, c := range columns {
			after, err := computeLoss(c.replace(x, func(i int) data.Vector { return x.At(donors[i]) }))
			if err != nil {
				return nil, nil, ctx.Err() // Shuffled rows may overflow, which is not an error in the user's data.
			}
			c.losses = append(c.losses, after-before)
		}
	}
	caption := fmt.Sprintf("%s when a column is shuffled, on %s.", meaning, count(len(rows), "row"))
	if shuffles > 1 {
		caption += fmt.Sprintf(" Thin lines span %d shuffles.", shuffles)
	}
	if len(columns) < varying {
		caption += fmt.Sprintf(" Of %s, only the %d that vary most were tried.", count(varying, "column"), len(columns))
	}
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(b.meanLoss(), a.meanLoss()) })
	return newImportance(columns, caption), columns, nil
}

func newImportance(columns []*column, caption string) *importance {
	const maxShown = 15
	if len(columns) > maxShown {
		columns, caption = columns[:maxShown], caption+fmt.Sprintf(" These are the first %d of %d.", maxShown, len(columns))
	}
	longest := 1 / largest
	for _, c := range columns {
		longest = max(longest, slices.Max(c.losses))
	}
	length := func(loss float64) float64 { return math.Round(1000*max(loss, 0)/longest) / 10 }
	result := &importance{Caption: caption + " Columns that stand in for each other can each look unimportant."}
	for _, c := range columns {
		from, to := length(slices.Min(c.losses)), length(slices.Max(c.losses))
		result.Bars = append(result.Bars, bar{clip(c.name, longestName), toScale(c.meanLoss(), longest), length(c.meanLoss()), from, to - from})
	}
	return result
}

// toScale writes x to the decimal places that give scale three digits.
func toScale(x, scale float64) string {
	places := 2 - int(math.Floor(math.Log10(scale)))
	if places < 1 || places > 6 {
		return significant(x, 3)
	}
	rounded := math.Round(x*math.Pow10(places))/math.Pow10(places) + 0
	return strings.Replace(strconv.FormatFloat(rounded, 'f', places, 64), "-", "−", 1)
}

// listWeights returns nil if the model has no learned weights.
func listWeights(columns []mercer.ColumnWeight) *importance {
	if len(columns) == 0 || !(columns[0].Share > 0) {
		return nil
	}
	const maxShown = 15
	result := &importance{Caption: "Each column's share of the distance between two training rows, as the kernel learned it."}
	if len(columns) > maxShown {
		result.Caption += fmt.Sprintf(" These are the first %d of %d.", maxShown, len(columns))
	}
	for _, c := range columns[:min(len(columns), maxShown)] {
		result.Bars = append(result.Bars, bar{Name: clip(c.Name, longestName), Value: percent(c.Share), Length: math.Round(1000*c.Share/columns[0].Share) / 10})
	}
	return result
}
