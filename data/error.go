package data

import "fmt"

// Error is an error in an input file.
type Error struct {
	File string
	// Line counts from 1, and is 0 if the error has no line. In a binary file it counts rows.
	Line int
	Err  error
}

// Error returns "file:line: cause".
func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// RowError is an error in one row of some samples, of their target or of their weights.
type RowError struct {
	// Row counts from 0.
	Row int
	Err error
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d: %v", e.Row+1, e.Err) }

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Err }
