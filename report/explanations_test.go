package report_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/report"
)

// buildTable takes the column y, if there is one, as the target.
func buildTable(names []string, rowCount int, getRow func(row int) []any) *table.Dataset {
	b := table.NewBuilder("test", names, table.Options{})
	for row := range rowCount {
		var errs []error
		for _, cell := range getRow(row) {
			errs = append(errs, b.Text(fmt.Sprint(cell)))
		}
		must(0, errors.Join(errs...))
	}
	var roles table.Roles
	if slices.Contains(names, "y") {
		roles.Target = "y"
	}
	return must(b.Table().Assign(roles))
}

func writeForTable(t *testing.T, m *mercer.Model[data.Vector], d *table.Dataset, options report.Options) string {
	t.Helper()
	return write(t, m, must(m.Definition().Preparation.Apply(t.Context(), d.Table, 0)), d.Y, options)
}

func extractSection(page, title string) string {
	_, section, _ := strings.Cut(page, "<h2>"+title)
	section, _, _ = strings.Cut(section, "</section>")
	return section
}

func TestThresholdTable(t *testing.T) {
	t.Parallel()
	x := must(data.Dense([][]float64{{4}, {3}, {2}, {1}, {-1}, {-2}, {-3}, {-4}}))
	y := data.Numbers(1, -1, 1, -1, 1, -1, 1, -1)
	for _, c := range []struct {
		threshold      *mercer.Threshold
		rule, expected string
	}{
		{nil, "the score is at least", "[0 50.0% 50.0% 2 66.7% 50.0% −3 57.1% 100% −3 57.1% 100%]"},
		{&mercer.Threshold{Class: 1, Value: 3.5}, "The stored threshold", "[3.5 100% 25.0% 2 66.7% 50.0% −3 57.1% 100% −3 57.1% 100%]"},
		{&mercer.Threshold{Class: 0, Value: -3.5}, "the score is at most", "[−3.5 100% 25.0% −2 66.7% 50.0% 3 57.1% 100% 3 57.1% 100%]"},
	} {
		d := firstFeature().Definition()
		d.Threshold = c.threshold
		section := extractSection(write(t, must(mercer.NewModel(d)), x, y, report.Options{}), "Precision and recall")
		if cells := fmt.Sprint(all(`<td>([^<]*)</td>`, section)); cells != c.expected {
			t.Errorf("threshold %v has the cells %s, expected %s", c.threshold, cells, c.expected)
		}
		contains(t, section, c.rule)
	}
}

func TestThresholdTableConvertsTheProbabilityOfTheOtherClass(t *testing.T) {
	t.Parallel()
	x := must(data.Dense([][]float64{{4}, {3}, {2}, {1}, {-1}, {-2}, {-3}, {-4}}))
	y := data.Numbers(1, -1, 1, -1, 1, -1, 1, -1)
	d := firstFeature().Definition()
	d.Method, d.Threshold = mercer.Logistic{C: 1}, &mercer.Threshold{Class: 1, Value: 0.9}
	m := must(must(mercer.NewModel(d)).WithPositiveClass("-1"))
	section := extractSection(write(t, m, x, y, report.Options{}), "Precision and recall")
	// The model predicts -1 for the 6 scores below logit(0.9) = 2.2, and 3 of those rows have that class.
	if actual, expected := all(`<td>([^<]*)</td>`, section)[:3], []string{"0.1", "50.0%", "75.0%"}; !slices.Equal(actual, expected) {
		t.Errorf("the stored threshold has the cells %v, expected %v", actual, expected)
	}
}

func TestDirectionOfEffects(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	d := buildTable([]string{"up", "down", "peak", "kind" + markup, "noise", "y"}, 300, func(row int) []any {
		up, down, peak := 2*random.Float64()-1, 2*random.Float64()-1, 2*random.Float64()-1
		return []any{up, down, peak, fmt.Sprint(markup, row%3), random.Float64(), 5*up - 4*down - 5*peak*peak + float64(row%3)}
	})
	page := writeForTable(t, must(mercer.FitTable(t.Context(), mercer.Ridge{}, kernel.RBF{}, d)), d, report.Options{})
	section := extractSection(page, "Direction of the effects")
	names, directions := all(`<span title="([^"]*)"`, section), all(`<b>([^<]*)</b>`, section)
	if len(names) < 4 || !slices.Equal(names[:4], []string{"up", "down", "peak", "kind" + markup}) ||
		!slices.Equal(directions[:4], []string{"Rises", "Falls", "Rises, then falls", "Highest for " + markup + "2"}) {
		t.Errorf("the columns %q have the directions %q", names, directions)
	}
	if strings.Contains(page, "<b id") {
		t.Error("text became markup")
	}
}

func TestTopWords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		method   mercer.Method
		labels   []any
		expected string
	}{
		{mercer.SVC{}, []any{"bad", "good"}, "[bad:awful good:superb]"},
		{mercer.Logistic{}, []any{"bad", "good", "plain"}, "[bad:awful good:superb plain:average]"},
		{mercer.Ridge{}, []any{-1.5, 1.5, 0}, "[Raise the prediction:superb Lower the prediction:awful]"},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		d := buildTable([]string{"review", "y"}, 120, func(row int) []any {
			class := row % len(c.labels)
			words := []string{"the", []string{"awful", "superb", "average"}[class]}
			for range 4 {
				words = append(words, "word"+string(rune('a'+random.IntN(26))))
			}
			return []any{strings.Join(words, " "), c.labels[class]}
		})
		section := extractSection(writeForTable(t, must(mercer.FitTable(t.Context(), c.method, kernel.RBF{}, d)), d, report.Options{}), "Top words of “review”")
		lists, firstWords := all(`<h3>([^<]*)</h3>`, section), all(`<table class="bars">\s*<tr><th scope="row"><span title="([^"]*)"`, section)
		for i := range lists {
			lists[i] += ":" + firstWords[i]
		}
		if fmt.Sprint(lists) != c.expected {
			t.Errorf("%s lists %v, expected %s", c.method.Name(), lists, c.expected)
		}
	}
}

func TestMostAnomalousRows(t *testing.T) {
	t.Parallel()
	names := []string{"heat" + markup, "load", "site"}
	generate := func(anomalies map[int][]any) *table.Dataset {
		random := rand.New(rand.NewPCG(1, 1))
		return buildTable(names, 200, func(row int) []any {
			if anomalies[row] != nil {
				return anomalies[row]
			}
			return []any{300 + random.NormFloat64(), 50 + 10*random.NormFloat64(), []string{"north", "south"}[row%2]}
		})
	}
	m := must(mercer.FitTable(t.Context(), mercer.OneClass{}, kernel.RBF{}, generate(nil)))
	// The first two are beyond the kernel's reach, and so have equal scores.
	d := generate(map[int][]any{20: {400, 50, "north"}, 90: {300, 9000, "south"}, 150: {306, 50, "north"}})
	lines := make([]int, 200)
	for row := range lines {
		lines[row] = row + 2
	}
	page := writeForTable(t, m, d, report.Options{Lines: lines})
	section := extractSection(page, "Most anomalous rows")
	positions, cells := all(`<tr><td>([^<]*)</td>`, section), all(`class="detail"><span>([^<]*<b>[^<]*)</b>`, section)
	expected := []string{"load <b>9000", names[0] + " <b>400", names[0] + " <b>306"}
	if len(positions) < 3 || !slices.Equal(positions[:3], []string{"92", "22", "152"}) || !slices.Equal(cells[:3], expected) || strings.Contains(page, "<b id") {
		t.Errorf("the lines are %q, with the cells %q", positions, cells)
	}
	contains(t, writeForTable(t, m, d, report.Options{}), `<th scope="col">Row</th>`, "<tr><td>91</td>")
}
