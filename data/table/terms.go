package table

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A column keeps at most this many terms: the most frequent.
const (
	maxCategories = 10_000
	maxWords      = 50_000
)

// learnTerms prepares a column with the given spellings as categories or as words, or finds it to be of no use. The role
// is Category or Text if the user or the schema has decided, and otherwise empty.
func (o Learner) learnTerms(ctx context.Context, counts []spellingCount, role Use) Column {
	const shortList = 50 // categories, up to which one that occurs once is still worth a feature
	levels, _ := mergeSpellings(counts)
	if len(levels) == 0 || len(levels) == 1 && (!o.DetectNovelty || levels[0].isMissing()) {
		return Column{Use: Constant}
	}
	var present, distinct, length float64
	for _, l := range levels {
		if !l.isMissing() {
			present, distinct, length = present+l.count, distinct+1, length+wordCount(l.key)
		}
	}
	if role == Text {
		return learnWords(ctx, levels, true)
	}
	if role == "" && distinct >= minRowsToJudge {
		varied := distinct > present/2
		if length >= 3*distinct && varied || length >= 8*distinct && distinct > shortList ||
			length >= 1.5*distinct && varied && shareWords(ctx, levels) {
			return learnWords(ctx, levels, false)
		}
		if distinct > 0.9*present {
			return Column{Use: Identifier}
		}
	}
	if distinct > shortList && role == "" {
		return learnCategories(levels, 2)
	}
	return learnCategories(levels, 1)
}

func learnCategories(levels []level, minCount float64) Column {
	rowCount := 0.0
	for _, l := range levels {
		rowCount += l.count
	}
	levels = slices.DeleteFunc(levels, func(l level) bool { return l.count < minCount })
	if len(levels) > maxCategories {
		slices.SortFunc(levels, func(a, b level) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name))
		})
		levels = levels[:maxCategories]
	}
	c, repeatedCount := Column{Use: Category}, 0.0
	for _, l := range levels {
		if l.count >= 2 {
			repeatedCount += l.count
		}
		if l.exact {
			c.Spellings = append(c.Spellings, l.name)
		} else {
			c.Terms = append(c.Terms, l.key)
		}
	}
	slices.Sort(c.Terms)
	slices.Sort(c.Spellings)
	// By Good and Turing, a new category is as likely as one that occurred once.
	c.UnseenShare = (rowCount - repeatedCount + 1) / (rowCount + 1)
	c.Boolean = areBoolean(c.Terms)
	return c.orIdentifier()
}

func (c Column) orIdentifier() Column {
	if c.width() == 0 {
		return Column{Use: Identifier}
	}
	return c
}

// wordCount takes two characters of an unspaced script for a word.
func wordCount(key string) float64 {
	count := 1.0
	for _, r := range key {
		if r == ' ' {
			count++
		} else if unspaced(r) {
			count += 0.5
		}
	}
	return count
}

// countDocuments returns for each word the sum of weight over the levels that have it.
func countDocuments(ctx context.Context, levels []level, weight func(level) float64) map[string]float64 {
	frequency := map[string]float64{}
	var own []string
	for _, l := range levels {
		if ctx.Err() != nil {
			break
		}
		own = slices.AppendSeq(own[:0], words(l.key))
		slices.Sort(own)
		for _, word := range slices.Compact(own) {
			frequency[word] += weight(l)
		}
	}
	return frequency
}

// shareWords reports whether short values are made of a common vocabulary, as titles are and "order 1234" is not.
func shareWords(ctx context.Context, levels []level) bool {
	const minVocabulary = 5
	var vocabulary, shared, total float64
	for word, count := range countDocuments(ctx, levels, func(level) float64 { return 1 }) {
		if total += count; count >= 2 && !strings.ContainsFunc(word, unicode.IsDigit) {
			vocabulary, shared = vocabulary+1, shared+count
		}
	}
	return vocabulary >= minVocabulary && shared > 0.55*total
}

// learnWords keeps the words that occur twice. If there are none and the column must be text, it keeps all.
func learnWords(ctx context.Context, levels []level, required bool) Column {
	rows := 0.0
	for _, l := range levels {
		rows += l.count
	}
	frequency := countDocuments(ctx, levels, func(l level) float64 { return l.count })
	c := Column{Use: Text, Terms: selectWords(frequency, 2)}
	if required && len(c.Terms) == 0 {
		c.Terms = selectWords(frequency, 1)
	}
	for _, word := range c.Terms {
		c.IDF = append(c.IDF, 1+math.Log((1+rows)/(1+frequency[word])))
	}
	return c.orIdentifier()
}

// selectWords returns, in ascending order, at most maxWords words that occur at least minCount times.
func selectWords(counts map[string]float64, minCount float64) []string {
	terms := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(term string) bool { return counts[term] < minCount })
	if len(terms) > maxWords {
		slices.SortFunc(terms, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
		terms = terms[:maxWords]
	}
	slices.Sort(terms)
	for i, term := range terms {
		terms[i] = strings.Clone(term) // or it would keep its whole text alive
	}
	return slices.Clone(terms)
}
