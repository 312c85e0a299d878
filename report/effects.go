package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// effects has the partial dependence (Friedman, 2001) of the model's output on its most important columns.
type effects struct {
	Caption string
	Rows    []effect
}

type effect struct {
	Name, Direction, Detail string
	SVG                     markup
}

// gridPoint is one value of a column, as a sample that has it. response is the mean output with that value.
type gridPoint struct {
	label    string
	donor    data.Vector
	response float64
}

// maxGridPointCount is the number of values at which a column is tried.
const maxGridPointCount = 9

// measureEffects takes the columns in descending order of importance. It returns nil if none has an effect to show.
func measureEffects(ctx context.Context, s *study[data.Vector], ranked []*column) (*effects, error) {
	const maxColumnCount, minRelativeImportance, minRowCount, maxRowCount, gridRowCount = 8, 0.01, 30, 300, 2000
	ranked = slices.DeleteFunc(slices.Clone(ranked), func(c *column) bool {
		return c.getUse() == table.Text || !(c.meanLoss() > max(0, minRelativeImportance*ranked[0].meanLoss()))
	})
	if ranked = ranked[:min(len(ranked), maxColumnCount)]; len(ranked) == 0 {
		return nil, nil
	}
	rowCount := int(budget / 4 / costPerRow(s) / float64(len(ranked)*maxGridPointCount))
	x, gridRows := data.Subset(s.x, s.sample(min(max(rowCount, minRowCount), maxRowCount))), data.Subset(s.x, s.sample(gridRowCount))
	result, responses := &effects{}, span{largest, -largest}
	var grids [][]gridPoint
	var shown []*column
	for _, c := range ranked {
		grid := c.selectGrid(gridRows)
		if len(grid) < 2 {
			continue
		}
		output, err := measureResponses(ctx, s, c, x, grid)
		if err != nil {
			return nil, ctx.Err() // Altered rows may overflow, which is not an error in the user's data.
		}
		for _, point := range grid {
			responses = span{min(responses.low, point.response), max(responses.high, point.response)}
		}
		grids, shown = append(grids, grid), append(shown, c)
		result.Rows = append(result.Rows, describeEffect(s, c, grid, output))
	}
	if result.Rows == nil {
		return nil, nil
	}
	for i, grid := range grids {
		result.Rows[i].SVG = drawSparkline(grid, spanOf([]float64{responses.low, responses.high}), shown[i].getUse() == table.Category)
	}
	subject := describeOutput(s, selectFocusClass(s))
	if s.Classes.Len() > 2 {
		subject = strings.Fields(subject)[0] + " of the class that changes most"
	}
	result.Caption = fmt.Sprintf("The mean %s over %s, with one column set to each of its typical values in turn. "+
		"The curves share a vertical scale. They describe the model, and prove no cause.", subject, count(x.Len(), "row"))
	return result, nil
}

// selectGrid returns the commonest categories in x, or else the distinct quantiles from the 5th percentile to the 95th.
func (c *column) selectGrid(x data.Samples[data.Vector]) (grid []gridPoint) {
	if c.getUse() == table.Category {
		return c.selectCategories(x)
	}
	var donors []data.Vector
	for i := range x.Len() {
		if v := x.At(i); !c.isMissingIn(v) {
			donors = append(donors, v)
		}
	}
	if len(donors) == 0 {
		return nil
	}
	compare := func(a, b data.Vector) int { return cmp.Compare(a.ValueOf(c.first), b.ValueOf(c.first)) }
	slices.SortStableFunc(donors, compare)
	var quantiles []data.Vector
	for i := range maxGridPointCount {
		quantiles = append(quantiles, donors[int((0.05+0.9*float64(i)/(maxGridPointCount-1))*float64(len(donors)))])
	}
	if quantiles = slices.CompactFunc(quantiles, func(a, b data.Vector) bool { return compare(a, b) == 0 }); len(quantiles) == 1 {
		quantiles = []data.Vector{donors[0], donors[len(donors)-1]} // Nearly all rows have one value, as with a rare flag.
	}
	for _, donor := range quantiles {
		grid = append(grid, gridPoint{label: c.formatValue(donor), donor: donor})
	}
	return grid
}

func (c *column) selectCategories(x data.Samples[data.Vector]) (grid []gridPoint) {
	rowCounts := map[int]int{}
	for i := range x.Len() {
		if feature := c.findCategory(x.At(i)); feature >= 0 {
			rowCounts[feature]++
		}
	}
	features := slices.SortedFunc(maps.Keys(rowCounts), func(a, b int) int { return cmp.Or(rowCounts[b]-rowCounts[a], a-b) })
	for _, feature := range features[:min(len(features), maxGridPointCount)] {
		donor := data.Vector{Index: []int{feature}, Value: []float64{1}}
		grid = append(grid, gridPoint{label: c.formatValue(donor), donor: donor})
	}
	return grid
}

// measureResponses fills in the grid's responses, and returns the index of the output that they are of.
func measureResponses(ctx context.Context, s *study[data.Vector], c *column, x data.Samples[data.Vector], grid []gridPoint) (output int, err error) {
	replaced := *c
	if c.getUse() == table.Date {
		replaced.last = c.first // The trend alone: each row keeps its cycles.
	}
	var means [][]float64 // of each output, at each grid point
	for i, point := range grid {
		outputs, err := computeOutputs(ctx, s, replaced.replace(x, func(int) data.Vector { return point.donor }), s.model.HasProbabilities())
		if err != nil {
			return 0, err
		}
		for k := range outputs[0] {
			if i == 0 {
				means = append(means, make([]float64, len(grid)))
			}
			for _, row := range outputs {
				means[k][i] += bounded(row[k]) / float64(len(outputs))
			}
		}
	}
	output = selectFocusClass(s)
	for k := range means {
		if len(means) > 2 && measureSpread(means[k]) > measureSpread(means[output]) {
			output = k
		}
	}
	for i := range grid {
		grid[i].response = means[output][i]
	}
	if c.getUse() == table.Category {
		slices.SortStableFunc(grid, func(a, b gridPoint) int { return cmp.Compare(a.response, b.response) })
	}
	return output, nil
}

func measureSpread(values []float64) float64 { return floats.Max(values) - floats.Min(values) }

// computeOutputs returns for each sample a regression's prediction, or else the probability or the score of each class.
func computeOutputs(ctx context.Context, s *study[data.Vector], x data.Samples[data.Vector], useProbabilities bool) ([][]float64, error) {
	switch {
	case s.task() == mercer.Regression:
		predicted, err := s.model.Predict(ctx, x)
		return slices.Collect(slices.Chunk(predicted.Values, 1)), err
	case useProbabilities:
		return s.model.Probabilities(ctx, x)
	}
	return s.model.ClassScores(ctx, x)
}

// describeOutput names a column of computeOutputs with probabilities, if the model has them.
func describeOutput(s *study[data.Vector], output int) string {
	switch {
	case s.task() == mercer.Regression:
		return "prediction"
	case s.model.HasProbabilities():
		return "probability of “" + s.className(s.Classes.Label(output)) + "”"
	}
	return "score in favor of “" + s.className(s.Classes.Label(output)) + "”"
}

func describeEffect(s *study[data.Vector], c *column, grid []gridPoint, output int) effect {
	responses := make([]float64, len(grid))
	for i, point := range grid {
		responses[i] = point.response
	}
	direction, indices := classifyShape(responses)
	if c.getUse() == table.Category {
		direction, indices = "Highest for "+grid[len(grid)-1].label, []int{len(grid) - 1, 0}
	}
	// Enough digits to tell the ends apart.
	digits := 3
	for digits < 10 && significant(floats.Min(responses), digits) == significant(floats.Max(responses), digits) {
		digits++
	}
	var details []string
	for _, i := range indices {
		response := significant(responses[i], digits)
		if s.task() != mercer.Regression && s.model.HasProbabilities() {
			response = percent(responses[i])
		}
		details = append(details, response+" at "+grid[i].label)
	}
	e := effect{Name: clip(c.name, longestName), Direction: direction, Detail: strings.Join(details, ", ")}
	if s.Classes.Len() > 2 {
		e.Detail = s.className(s.Classes.Label(output)) + ": " + e.Detail
	}
	return e
}

// classifyShape describes a curve, and returns the indices of the points that show it. It ignores a reversal of under a
// fifth of the curve's range.
func classifyShape(responses []float64) (shape string, indices []int) {
	last, low, high := len(responses)-1, floats.MinIdx(responses), floats.MaxIdx(responses)
	tolerance := measureSpread(responses) / 5
	var turns []string
	extreme, sign := responses[0], 0.0
	for _, response := range responses {
		if change := response - extreme; change*sign > 0 {
			extreme = response
		} else if change > tolerance {
			extreme, sign, turns = response, 1, append(turns, "rises")
		} else if change < -tolerance {
			extreme, sign, turns = response, -1, append(turns, "falls")
		}
	}
	switch strings.Join(turns, " ") {
	case "":
		return "No effect on average", []int{0, last}
	case "rises":
		return "Rises", []int{0, last}
	case "falls":
		return "Falls", []int{0, last}
	case "rises falls":
		return "Rises, then falls", []int{0, high, last}
	case "falls rises":
		return "Falls, then rises", []int{0, low, last}
	}
	return "Rises and falls", []int{min(low, high), max(low, high)}
}

// drawSparkline spaces the grid's points evenly. Categories have no line between them.
func drawSparkline(grid []gridPoint, responses span, isCategory bool) markup {
	c := &chart{x: axis{span: span{-0.05, 1.05}}, y: axis{span: responses}, width: 96, height: 40}
	points, values := make([]xy, len(grid)), make([]float64, len(grid))
	for i, point := range grid {
		points[i], values[i] = xy{float64(i) / float64(len(grid)-1), point.response}, point.response
	}
	mean := stat.Mean(values, nil)
	c.line(stroke(rule, 1), xy{0, mean}, xy{1, mean})
	if isCategory {
		c.dots(hue(0), 2.5, points...)
	} else {
		c.line(stroke(hue(0), 2), points...)
	}
	return markup(fmt.Sprintf(`<svg class="sparkline" viewBox="0 0 %g %g" fill="none" aria-hidden="true">%s</svg>`, c.width, c.height, &c.shapes))
}
