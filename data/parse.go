package data

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// parser is one thread's scratch memory for parsing LIBSVM text.
type parser struct {
	rows    rowList
	numbers []float64
	texts   []string
	// long has the labels that are integers beyond the precision of float64, by row.
	long map[int]string
	// lists has the labels of the rows that have several or none, by row.
	lists map[int]string
	lines []int
	kinds labelKinds
}

type parsed struct {
	Batch
	kinds labelKinds
}

func (p *parser) parse(chunk input.Chunk, r Reader, locate func(int, error) error) (parsed, error) {
	p.rows.reset()
	const shortestPair = len("1:1 ")
	p.rows.reserve(min(bytes.Count(chunk.Text, []byte{':'}), len(chunk.Text)/shortestPair))
	p.numbers, p.texts, p.lines, p.kinds = p.numbers[:0], p.texts[:0], p.lines[:0], labelKinds{}
	clear(p.long)
	clear(p.lists)
	line := chunk.Line - 1
	for text := range bytes.Lines(chunk.Text) {
		line++
		if text = skipSpace(text); len(text) == 0 || text[0] == '#' {
			continue
		}
		if err := p.parseRow(text, line, &r); err != nil {
			return parsed{}, locate(line, err)
		}
		p.lines = append(p.lines, line)
	}
	result := parsed{X: newSingleBlockMatrix(p.rows.block()), kinds: p.kinds}
	switch p.rows.Len() - len(p.lists) {
	case len(p.numbers):
		result.Y = p.numericLabels()
	case len(p.texts):
		result.Y = Labels(p.texts...)
	}
	if len(p.lists) > 0 && result.Y.Len()+len(p.lists) == p.rows.Len() {
		result.Y = p.insertLists(result.Y)
	}
	if r.Lines {
		result.Lines = slices.Clone(p.lines)
	}
	return result, nil
}

// numericLabels returns text labels if float64 would round any of the numbers.
func (p *parser) numericLabels() Target {
	if len(p.long) == 0 {
		return Numbers(slices.Clone(p.numbers)...)
	}
	labels := make([]string, len(p.numbers))
	for row, value := range p.numbers {
		labels[row] = cmp.Or(p.long[row], number.Format(value))
	}
	return Labels(labels...)
}

func (p *parser) parseRow(text []byte, line int, r *Reader) (err error) {
	label := field(text)
	switch value, numeric := number.Parse(label); {
	case numeric:
		if math.Abs(value) >= number.MaxExactInteger && number.IsLongInteger(string(label)) {
			if p.long == nil {
				p.long = map[int]string{}
			}
			p.long[len(p.numbers)] = string(label)
		}
		p.numbers, p.kinds.number = append(p.numbers, value), cmp.Or(p.kinds.number, line)
	case r.MultiLabel && bytes.ContainsAny(label, ",:"):
		if label, err = p.parseLabelList(label); err != nil {
			return err
		}
	case bytes.IndexByte(label, ':') < 0:
		if err := checkTextLabel(label); err != nil {
			return err
		}
		if p.texts = append(p.texts, string(label)); p.kinds.text == 0 {
			p.kinds.text, p.kinds.firstText = line, p.texts[0]
		}
	case r.Unlabeled:
		label = nil
	default:
		return fmt.Errorf("the row has no label: it starts with %s", input.Quote(label))
	}
	text = skipSpace(text[len(label):])
	if bytes.HasPrefix(text, []byte("qid:")) {
		text = text[len(field(text)):]
	}
	p.rows.index, p.rows.values, err = appendPairs(p.rows.index, p.rows.values, text)
	p.rows.endRow()
	return err
}

// parseLabelList records the labels of a row that starts with a list or with a pair, and returns the list.
func (p *parser) parseLabelList(first []byte) (list []byte, err error) {
	if bytes.IndexByte(first, ':') < 0 {
		list = first
		for label := range bytes.SplitSeq(list, []byte{','}) {
			if len(label) == 0 {
				return nil, fmt.Errorf("the list of labels %s has an empty item", input.Quote(list))
			} else if err := checkTextLabel(label); err != nil {
				return nil, err
			}
		}
	}
	if p.lists == nil {
		p.lists = map[int]string{}
	}
	p.lists[p.rows.Len()] = string(list)
	return list, nil
}

// insertLists returns the label of every row as text, given those of the rows that have exactly one.
func (p *parser) insertLists(single Target) Target {
	labels, next := make([]string, p.rows.Len()), 0
	for row := range labels {
		var isList bool
		if labels[row], isList = p.lists[row]; !isList {
			labels[row], next = single.Label(next), next+1
		}
	}
	return Labels(labels...)
}

func checkTextLabel(label []byte) error {
	if value, err := strconv.ParseFloat(string(label), 64); !isFinite(value) || errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("the label %s is not a finite number", input.Quote(label))
	}
	switch {
	case !utf8.Valid(label) || bytes.ContainsFunc(label, unicode.IsControl):
		return fmt.Errorf("the label %s is not UTF-8 text", input.Quote(label))
	case bytes.ContainsAny(label, ",;"):
		return fmt.Errorf("%s is not one label: a row has one label, then index:value pairs", input.Quote(label))
	}
	return nil
}

// ParseVector parses a list of index:value pairs, such as "1:0.5 7:-2", which a comment may follow. It uses buf as
// [Scaling.Apply] does.
func ParseVector(text []byte, buf *Vector) (v Vector, err error) {
	if buf == nil {
		buf = new(Vector)
	}
	buf.Index, buf.Value, err = appendPairs(buf.Index[:0], buf.Value[:0], text)
	return *buf, err
}

func appendPairs(index []int, values []float64, text []byte) ([]int, []float64, error) {
	const maxDigits = 18 // fewer than can overflow
	previous := -1
	for i := 0; ; {
		for i < len(text) && isSpace(text[i]) {
			i++
		}
		if i == len(text) || text[i] == '#' {
			return index, values, nil
		}
		start, feature := i, uint64(0)
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			feature = feature*10 + uint64(text[i]-'0')
		}
		if i == start || i-start > maxDigits || feature > math.MaxInt || i == len(text) || text[i] != ':' {
			return index, values, pairError(field(text[start:]))
		}
		i++
		var value float64
		var length int
		if i+1 < len(text) && text[i]-'0' <= 9 && text[i+1] == ' ' {
			value, length = float64(text[i]-'0'), 1 // as in all binary data
		} else {
			value, length = number.Prefix(text[i:])
		}
		if i += length; length == 0 || i < len(text) && !isSpace(text[i]) && text[i] != '#' {
			return index, values, pairError(field(text[start:]))
		}
		if int(feature) <= previous {
			return index, values, orderError(previous, int(feature))
		}
		previous = int(feature)
		index, values = append(index, previous), append(values, value)
	}
}

func pairError(pair []byte) error {
	index, value, found := bytes.Cut(pair, []byte{':'})
	if !found {
		return fmt.Errorf("%s is not an index:value pair", input.Quote(pair))
	}
	if _, ok := number.Parse(value); !ok {
		return fmt.Errorf("the value in %s is not a finite number", input.Quote(pair))
	}
	return fmt.Errorf("the index %s is not a whole number of at most 18 digits without a sign", input.Quote(index))
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// field returns text up to its first space or comment.
func field(text []byte) []byte {
	for i, c := range text {
		if isSpace(c) || c == '#' {
			return text[:i]
		}
	}
	return text
}
