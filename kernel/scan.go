package kernel

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ExpressionError is an error at one position in a kernel expression.
type ExpressionError struct {
	Column int // in characters, from 1
	Err    error
}

func (e *ExpressionError) Error() string {
	return fmt.Sprintf("kernel expression, column %d: %v", e.Column, e.Err)
}

// Unwrap returns the cause.
func (e *ExpressionError) Unwrap() error { return e.Err }

// scanner splits an expression into names, numbers and single characters. It keeps the first error, and from then on
// acts as if the text had ended, so that the parser unwinds without checking at each step.
type scanner struct {
	text       string
	token      string // in lower case; empty at the end
	start, end int
	err        error
}

func (s *scanner) next() {
	rest := strings.TrimLeftFunc(s.text[s.end:], unicode.IsSpace)
	s.start = len(s.text) - len(rest)
	s.end = s.start + tokenLength(rest)
	s.token = strings.ToLower(s.text[s.start:s.end])
	if s.token == "−" { // as pasted from a formula
		s.token = "-"
	}
}

func tokenLength(text string) int {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	var rest string
	switch {
	case startsWithAny(text, letters):
		rest = strings.TrimLeft(text, letters+digits)
	case startsWithAny(text, digits+"."):
		if rest = strings.TrimLeft(text, digits+"."); startsWithAny(rest, "eE") {
			if rest = rest[1:]; startsWithAny(rest, "+-") {
				rest = rest[1:]
			}
			rest = strings.TrimLeft(rest, digits)
		}
	default:
		_, size := utf8.DecodeRuneInString(text)
		return size
	}
	return len(text) - len(rest)
}

func startsWithAny(text, ascii string) bool {
	return text != "" && strings.IndexByte(ascii, text[0]) >= 0
}

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(`"` + token + `"`)
	}
}

func (s *scanner) unexpected(expected string) {
	if s.token == "" {
		s.failf(s.start, "expected %s, but the expression ends", expected)
	} else {
		s.failf(s.start, "expected %s, but found %.40q", expected, s.text[s.start:s.end])
	}
}

func (s *scanner) failf(offset int, format string, args ...any) {
	s.check(offset, fmt.Errorf(format, args...))
}

// check records err, if there is one, at a byte offset.
func (s *scanner) check(offset int, err error) {
	if err != nil && s.err == nil {
		s.err = &ExpressionError{Column: utf8.RuneCountInString(s.text[:offset]) + 1, Err: err}
		s.token, s.start, s.end = "", len(s.text), len(s.text)
	}
}
