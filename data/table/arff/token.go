package arff

import (
	"errors"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
)

// token is a word, a quoted string or a brace.
type token struct {
	text   string
	quoted bool
}

func (t token) is(symbol string) bool { return !t.quoted && t.text == symbol }

// appendTokens splits a line at commas and white space, up to any comment.
func appendTokens(tokens []token, line string) ([]token, error) {
	const maxTokens = 2*table.MaxColumns + 5 // of a sparse row with a weight
	for len(tokens) <= maxTokens {
		for line != "" && isSeparator(line[0]) {
			line = line[1:]
		}
		if line == "" || line[0] == '%' {
			return tokens, nil
		}
		if line[0] == '\'' || line[0] == '"' {
			text, rest, err := cutQuoted(line)
			if err != nil {
				return nil, err
			}
			tokens, line = append(tokens, token{text: text, quoted: true}), rest
			continue
		}
		length := 1
		for !isBrace(line[0]) && length < len(line) && !isSeparator(line[length]) && !isBrace(line[length]) && line[length] != '%' {
			length++
		}
		tokens, line = append(tokens, token{text: line[:length]}), line[length:]
	}
	return nil, batch.ErrTooWide
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' }
func isBrace(c byte) bool     { return c == '{' || c == '}' }

// cutQuoted returns the unescaped content of the quoted string that starts a line, and what follows it.
func cutQuoted(line string) (text, rest string, err error) {
	var content strings.Builder
	for i := 1; i < len(line); i++ {
		c := line[i]
		if c == line[0] {
			return content.String(), line[i+1:], nil
		}
		if c == '\\' && i+1 < len(line) {
			i++
			c = line[i]
			if control := strings.IndexByte("nrt", c); control >= 0 {
				c = "\n\r\t"[control]
			}
		}
		content.WriteByte(c)
	}
	return "", "", errors.New("a quote opens a value and is never closed")
}
