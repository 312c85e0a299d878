package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// topWords has the words of one text column that most favor each class, or that most raise and lower a regression.
type topWords struct {
	Title, Caption string
	Lists          []wordList
}

type wordList struct {
	Heading string
	Bars    []bar
}

// wordEffect sums, over the rows that have a word, each output minus that of the row without the word.
type wordEffect struct {
	rowCount int
	changes  []float64
}

// measureTopWords takes the columns in descending order of importance.
func measureTopWords(ctx context.Context, s *study[data.Vector], ranked []*column) (sections []*topWords, err error) {
	const maxColumnCount = 3
	texts := slices.DeleteFunc(slices.Clone(ranked), func(c *column) bool { return c.getUse() != table.Text })
	texts = texts[:min(len(texts), maxColumnCount)]
	for _, c := range texts {
		byFeature, rowCount, err := measureWordEffects(ctx, s, c, int(budget/2/costPerRow(s))/len(texts))
		if err != nil {
			return nil, ctx.Err() // Altered rows may overflow, which is not an error in the user's data.
		}
		if section := newTopWords(s, c, byFeature, rowCount); section.Lists != nil {
			sections = append(sections, section)
		}
	}
	return sections, nil
}

// measureWordEffects removes each word from each row of a random sample, until it has made about predictionCount predictions.
func measureWordEffects(ctx context.Context, s *study[data.Vector], c *column, predictionCount int) (byFeature map[int]*wordEffect, rowCount int, err error) {
	const minRowCount, maxRowCount, maxWordsPerRow, valuesPerBatch = 100, 4000, 200, 1 << 20
	rows, random := s.sample(maxRowCount), s.random(2)
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	byFeature = map[int]*wordEffect{}
	hasWork := func() bool { return rowCount < len(rows) && (predictionCount > 0 || rowCount < minRowCount) }
	for hasWork() {
		var batch data.Builder
		var removed []int // for each sample of the batch, the feature that it lacks, or −1 for a whole row
		for valueCount := 0; hasWork() && valueCount < valuesPerBatch; rowCount++ {
			v := s.x.At(rows[rowCount])
			isWord := func(k int) bool { return v.Value[k] != 0 && v.Feature(k) >= c.first && v.Feature(k) <= c.last }
			batch.Append(v)
			removed = append(removed, -1)
			for _, k := range sampleIndices(random, len(v.Value), maxWordsPerRow, isWord) {
				batch.Append(c.removeWord(v, v.Feature(k)))
				removed, valueCount, predictionCount = append(removed, v.Feature(k)), valueCount+len(v.Value)+s.Classes.Len(), predictionCount-1
			}
		}
		outputs, err := computeOutputs(ctx, s, batch.Matrix(), false)
		if err != nil {
			return nil, 0, err
		}
		addWordEffects(byFeature, removed, outputs)
	}
	return byFeature, rowCount, nil
}

func addWordEffects(byFeature map[int]*wordEffect, removed []int, outputs [][]float64) {
	var whole []float64
	for i, feature := range removed {
		if feature < 0 {
			whole = outputs[i]
			continue
		}
		if byFeature[feature] == nil {
			byFeature[feature] = &wordEffect{changes: make([]float64, len(whole))}
		}
		e := byFeature[feature]
		e.rowCount++
		for k, output := range outputs[i] {
			e.changes[k] += bounded(whole[k]) - bounded(output)
		}
	}
}

// removeWord returns the sample of v's row without one word. The column's other words are scaled back to length 1.
func (c *column) removeWord(v data.Vector, word int) (result data.Vector) {
	weight := v.ValueOf(word)
	length := math.Sqrt(max(1-weight*weight, 1e-12))
	result.Index = []int{}
	for feature, value := range v.NonZeros() {
		if feature >= c.first && feature <= c.last {
			value /= length
		}
		if feature != word {
			result.Index, result.Value = append(result.Index, feature), append(result.Value, value)
		}
	}
	return result
}

func newTopWords(s *study[data.Vector], c *column, byFeature map[int]*wordEffect, rowCount int) *topWords {
	const maxListCount, maxWordCount = 12, 10
	// So many rows without an effect are added to each mean, which keeps a rare word from ranking first by chance.
	priorRowCount := max(3, rowCount/100)
	section := &topWords{Title: "Top words of “" + clip(c.name, longestName) + "”"}
	headings, subject := []string{"Raise the prediction", "Lower the prediction"}, "the prediction"
	getEffect := func(feature, list int) float64 {
		e := byFeature[feature]
		if s.task() == mercer.Regression {
			return float64(1-2*list) * e.changes[0] / float64(e.rowCount+priorRowCount)
		}
		return e.changes[list] / float64(e.rowCount+priorRowCount)
	}
	if s.task() != mercer.Regression {
		headings, subject = nil, "a class's score"
		for class := range min(s.Classes.Len(), maxListCount) {
			headings = append(headings, s.className(s.Classes.Label(class)))
		}
	}
	section.Caption = fmt.Sprintf("How much a word changes %s in the rows that have it, found by removing it, on %s. Rare words are discounted.",
		subject, count(rowCount, "row"))
	if s.Classes.Len() > maxListCount {
		section.Caption += fmt.Sprintf(" These are the first %d of %d classes.", maxListCount, s.Classes.Len())
	}
	features, longest := slices.Sorted(maps.Keys(byFeature)), 1/largest
	top := make([][]int, len(headings))
	for list := range headings {
		top[list] = slices.DeleteFunc(slices.Clone(features), func(feature int) bool { return !(getEffect(feature, list) > 0) })
		slices.SortStableFunc(top[list], func(a, b int) int { return cmp.Compare(getEffect(b, list), getEffect(a, list)) })
		if top[list] = top[list][:min(len(top[list]), maxWordCount)]; len(top[list]) > 0 {
			longest = max(longest, bounded(getEffect(top[list][0], list)))
		}
	}
	for list, heading := range headings {
		var bars []bar
		for _, feature := range top[list] {
			effect := bounded(getEffect(feature, list))
			bars = append(bars, bar{Name: c.getTerm(feature), Value: toScale(effect, longest), Length: math.Round(1000*effect/longest) / 10})
		}
		if bars != nil {
			section.Lists = append(section.Lists, wordList{heading, bars})
		}
	}
	return section
}
