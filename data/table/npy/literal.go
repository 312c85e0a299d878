package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// maxDepth is the limit on nested brackets in a header.
const maxDepth = 32

// tuple is a Python tuple. A list is an []any, and a dict a map[string]any.
type tuple []any

// literalParser parses the Python literals that a header can hold: strings, integers, booleans, None and containers.
type literalParser struct{ rest string }

func parseLiteral(text string) (any, error) {
	p := literalParser{text}
	value, err := p.parseValue(0)
	if p.skipSpace(); err == nil && p.rest != "" {
		err = p.newSyntaxError()
	}
	return value, err
}

func (p *literalParser) newSyntaxError() error {
	return fmt.Errorf("invalid syntax at %s", input.Quote(strings.TrimSpace(p.rest)))
}

// skipSpace also skips comments and line continuations.
func (p *literalParser) skipSpace() {
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r\n\f")
		if !strings.HasPrefix(p.rest, "#") && !strings.HasPrefix(p.rest, "\\\n") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

// accept consumes the token if it is next.
func (p *literalParser) accept(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *literalParser) parseValue(depth int) (any, error) {
	var items []any
	parseItem := func() error {
		item, err := p.parseValue(depth + 1)
		items = append(items, item)
		return err
	}
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("brackets are nested deeper than the limit of %d", maxDepth)
	case p.accept("{"):
		return p.parseDict(depth)
	case p.accept("["):
		_, err := p.parseItems("]", parseItem)
		return items, err
	case p.accept("("):
		hasComma, err := p.parseItems(")", parseItem)
		if len(items) == 1 && !hasComma {
			return items[0], err
		}
		return tuple(items), err
	case p.accept("True"):
		return true, nil
	case p.accept("False"):
		return false, nil
	case p.accept("None"):
		return nil, nil
	case p.findQuote() >= 0:
		return p.parseStrings()
	}
	length := len(p.rest) - len(strings.TrimLeft(p.rest, "+-_0123456789abcdefoxABCDEFOX"))
	integer, err := strconv.ParseInt(p.rest[:length], 0, 64)
	if err != nil {
		return nil, p.newSyntaxError()
	}
	p.rest = p.rest[length:]
	p.accept("L") // Python 2 writes long integers with this suffix.
	return integer, nil
}

// parseItems calls parseItem for each comma-separated item before the closing bracket.
func (p *literalParser) parseItems(closing string, parseItem func() error) (hasComma bool, err error) {
	for !p.accept(closing) {
		if err := parseItem(); err != nil {
			return false, err
		}
		if p.accept(closing) {
			break
		}
		if hasComma = p.accept(","); !hasComma {
			return false, p.newSyntaxError()
		}
	}
	return hasComma, nil
}

func (p *literalParser) parseDict(depth int) (map[string]any, error) {
	dict := map[string]any{}
	_, err := p.parseItems("}", func() error {
		key, err := p.parseValue(depth + 1)
		if err != nil {
			return err
		}
		name, isString := key.(string)
		if !isString || !p.accept(":") {
			return p.newSyntaxError()
		}
		dict[name], err = p.parseValue(depth + 1)
		return err
	})
	return dict, err
}

// findQuote returns the index of the opening quote if a string is next, which is 1 after a prefix, and otherwise -1.
func (p *literalParser) findQuote() int {
	index := strings.IndexAny(p.rest[:min(2, len(p.rest))], `'"`)
	if index == 1 && !strings.ContainsAny(p.rest[:1], "uUrR") {
		return -1
	}
	return index
}

// parseStrings concatenates adjacent string literals.
func (p *literalParser) parseStrings() (string, error) {
	var text []byte
	for start := p.findQuote(); start >= 0; start = p.findQuote() {
		raw, quote := p.rest[0]|0x20 == 'r', p.rest[start:start+1]
		if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.rest[start:], triple) {
			quote = triple
		}
		for p.rest = p.rest[start+len(quote):]; !strings.HasPrefix(p.rest, quote); {
			if p.rest == "" {
				return "", errors.New("a string is never closed")
			}
			if r, _, rest, err := strconv.UnquoteChar(p.rest, quote[0]); err == nil && !raw {
				text, p.rest = utf8.AppendRune(text, r), rest
			} else { // Python keeps an unknown escape as it is.
				text, p.rest = append(text, p.rest[0]), p.rest[1:]
			}
		}
		p.rest = p.rest[len(quote):]
		p.skipSpace()
	}
	return string(text), nil
}
