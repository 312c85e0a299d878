package table

import (
	"context"
	"math"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// spellingCount is a spelling and the number of rows that have it.
type spellingCount struct {
	spelling
	count float64
}

// spellings returns the distinct cells of a column in order of first appearance, and the index of each row's. Row i
// counts as copies(i) rows, or as one if copies is nil. It returns nothing if ctx is cancelled.
func (t *Table) spellings(ctx context.Context, column int, copies func(i int) float64) (counts []spellingCount, ofRow []int) {
	type written struct {
		cell     cell
		notation notation
	}
	// These hold one more than an index of counts. ofText has two entries for each text: bare and verbatim.
	ofText, ofNumber := make([]int, 2*len(t.sheet.texts[column])), map[written]int{}
	ofRow, indices := make([]int, t.Len()), map[spelling]int{}
	for i, r := range t.rows {
		c, n := r.cells[column], r.notations()[column]
		var seen int
		if c.isText() {
			seen = ofText[2*c.position()+int(n/verbatim)]
		} else {
			seen = ofNumber[written{c, n}]
		}
		if seen == 0 {
			if ctx.Err() != nil {
				return nil, nil
			}
			s := t.sheet.spell(column, c, n)
			if seen = indices[s]; seen == 0 {
				counts = append(counts, spellingCount{spelling: s})
				seen, indices[s] = len(counts), len(counts)
			}
			if c.isText() {
				ofText[2*c.position()+int(n/verbatim)] = seen
			} else {
				ofNumber[written{c, n}] = seen
			}
		}
		if ofRow[i] = seen - 1; copies == nil {
			counts[seen-1].count++
		} else {
			counts[seen-1].count += copies(i)
		}
	}
	return counts, ofRow
}

// level is a category, class or group: all the spellings with one key, or a single spelling.
type level struct {
	key   string // empty for missing values
	name  string // the most frequent spelling
	exact bool   // only name belongs to it
	count float64
}

func (l level) isMissing() bool { return l.key == "" && !l.exact }

// mergeSpellings returns the levels in order of first appearance, and the index of each spelling's. Spellings with one
// key are one level, unless two of them are frequent: each occurs twice, and at least √n times among the key's n rows.
// Then the difference carries meaning, and only a spelling that occurs once joins the most frequent one.
func mergeSpellings(counts []spellingCount) (levels []level, ofSpelling []int) {
	type keyGroup struct {
		key           string
		total         float64
		top, frequent int
	}
	groups, groupOf, indices := make([]keyGroup, 0, len(counts)), make([]int, len(counts)), make(map[string]int, len(counts))
	for i, s := range counts {
		if s.literal {
			groupOf[i], groups = len(groups), append(groups, keyGroup{top: i})
			continue
		}
		key := categoryKey(s.text)
		index, known := indices[key]
		if !known {
			index, indices[key], groups = len(groups), len(groups), append(groups, keyGroup{key: key, top: i})
		}
		g := &groups[index]
		if top := counts[g.top]; s.count > top.count || s.count == top.count && s.text < top.text {
			g.top = i
		}
		groupOf[i], g.total = index, g.total+s.count
	}
	for i, s := range counts {
		if g := &groups[groupOf[i]]; g.key != "" && s.count >= max(2, math.Sqrt(g.total)) {
			g.frequent++
		}
	}
	ofSpelling = make([]int, len(counts))
	levelOfName := make([]int, len(counts)) // one more than the index of the level that each spelling names
	for i, s := range counts {
		g, name := groups[groupOf[i]], i
		if g.frequent < 2 || s.count < 2 {
			name = g.top
		}
		if levelOfName[name] == 0 {
			levels = append(levels, level{key: g.key, name: counts[name].text, exact: s.literal || g.frequent >= 2})
			levelOfName[name] = len(levels)
		}
		ofSpelling[i] = levelOfName[name] - 1
		levels[ofSpelling[i]].count += s.count
	}
	return levels, ofSpelling
}

// groups numbers each row's level from 0, in order of first appearance.
func (t *Table) groups(column int) []int {
	counts, ofRow := t.spellings(context.Background(), column, nil)
	_, ofSpelling := mergeSpellings(counts)
	return pick(ofSpelling, ofRow)
}

var (
	booleanDigits = map[string]string{"false": "0", "true": "1"}
	booleanAlias  = map[string]string{"false": "0", "true": "1", "0": "false", "1": "true"}
)

// areBoolean reports whether the keys, of which one may be empty, are all false or true, or all 0 or 1.
func areBoolean(keys []string) bool {
	words, digits := 0, 0
	for _, key := range keys {
		switch _, isWord := booleanDigits[key]; {
		case isWord:
			words++
		case key == "0", key == "1":
			digits++
		case key != "":
			return false
		}
	}
	return (words == 0) != (digits == 0)
}

// findCategory looks up the key of text, and then the other keys that may stand for it: a lone letter in its other
// case, a long integer as float64 rounds it, and, if boolean is set, 0 and 1 for false and true or the reverse.
func findCategory(text string, boolean bool, find func(key string) (int, bool)) (int, bool) {
	key := categoryKey(text)
	index, found := find(key)
	switch alias, hasAlias := booleanAlias[key]; {
	case found:
		return index, true
	case boolean && hasAlias:
		return find(alias)
	case number.IsLongInteger(key):
		return find(shortenNumber(key))
	case !isOneCharacter(key):
		return 0, false
	case key == strings.ToLower(key):
		return find(strings.ToUpper(key))
	}
	return find(strings.ToLower(key))
}
