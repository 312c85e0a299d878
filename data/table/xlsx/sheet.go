package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// The limits of a sheet are those of Excel.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

const separator = ';'

// sheet collects the rows of a worksheet as text.
type sheet struct {
	*workbook
	text  []byte
	rows  []textRow // those with a cell element
	width int

	rowNumber    int // of the last row element that ended
	columnNumber int // of the last cell element in the current row
	fieldCount   int // written for the current row
	value        []byte
	hasFormula   bool
}

type textRow struct {
	number     int
	fieldCount int // 0 if its cells have only styles
	end        int // in sheet.text
}

func (s *sheet) visitElement(e *element, text []byte) error {
	switch {
	case e.matches("c", "v"):
		s.value = append(s.value[:0], text...)
	case isTextRun(e) && (e.parent.Name.Local == "is" || e.parent.matches("is", "r")):
		s.value = append(s.value, text...)
	case e.matches("c", "f"):
		s.hasFormula = true
	case e.matches("row", "c"):
		if err := s.addCell(e); err != nil {
			return batch.LocateError(s.name, s.getRowNumber(e.parent), err)
		}
		s.value, s.hasFormula = s.value[:0], false
	case e.matches("sheetData", "row"):
		return s.endRow(s.getRowNumber(e))
	}
	return nil
}

// getRowNumber returns 0 for an invalid number. A row without one follows the previous row.
func (s *sheet) getRowNumber(row *element) int {
	text := row.getAttribute("r")
	if text == "" {
		return s.rowNumber + 1
	}
	rowNumber, _ := strconv.Atoi(text)
	return rowNumber
}

func (s *sheet) endRow(rowNumber int) error {
	if rowNumber <= s.rowNumber || rowNumber > maxRows {
		return fmt.Errorf("row %d follows row %d: expected ascending rows up to the limit of %d", rowNumber, s.rowNumber, maxRows)
	}
	if s.columnNumber > 0 {
		s.rows, s.width = append(s.rows, textRow{rowNumber, s.fieldCount, len(s.text)}), max(s.width, s.fieldCount)
	}
	s.rowNumber, s.columnNumber, s.fieldCount = rowNumber, 0, 0
	return nil
}

func (s *sheet) addCell(cell *element) error {
	reference, column := cell.getAttribute("r"), 0
	for i := 0; i < len(reference) && reference[i] >= 'A' && reference[i] <= 'Z' && column <= maxColumns; i++ {
		column = 26*column + int(reference[i]-'A') + 1
	}
	if reference == "" {
		column = s.columnNumber + 1
	}
	if column <= s.columnNumber || column > maxColumns {
		return fmt.Errorf("cell %s follows column %d: expected ascending columns up to the limit of %d", input.Quote(reference), s.columnNumber, maxColumns)
	}
	s.columnNumber = column
	field, err := s.formatCell(cell)
	if err != nil {
		return fmt.Errorf("cell %s: %w", input.Quote(reference), err)
	} else if field == "" {
		return nil
	}
	for range column - max(1, s.fieldCount) {
		s.text = append(s.text, separator)
	}
	s.text, s.fieldCount = append(s.text, field...), column
	// Shared strings and omitted cells expand the text beyond the size of the XML.
	if int64(len(s.text)) > input.MaxExpanded(s.fileSize) {
		return batch.ErrExpansion
	}
	return nil
}

// formatCell returns "" for a cell that has only a style.
func (s *sheet) formatCell(cell *element) (string, error) {
	value, cellType := string(s.value), cell.getAttribute("t")
	switch {
	case cellType == "inlineStr" || cellType == "str":
		return quoteString(value), nil
	case value == "" && s.hasFormula:
		return "", errNoResult
	case value == "":
		return "", nil
	}
	switch cellType {
	case "s":
		if index, err := strconv.Atoi(value); err == nil && index >= 0 && index < len(s.sharedStrings) {
			return s.sharedStrings[index], nil
		}
	case "b":
		if flag, err := strconv.ParseBool(value); err == nil {
			return strconv.FormatBool(flag), nil
		}
	case "e": // #N/A, #DIV/0! and so on
		return "#N/A", nil
	case "d":
		return quoteString(value), nil
	case "n", "":
		var format numberFormat
		if style := cell.getAttribute("s"); style != "" {
			if index, _ := strconv.Atoi(style); index >= 0 && index < len(s.formats) {
				format = s.formats[index]
			}
		}
		if x, ok := number.Parse(strings.TrimSpace(value)); ok && format == (numberFormat{}) && strings.Trim(value, "-0123456789") == "" {
			return value, nil // which keeps all the digits of a long integer
		} else if ok {
			return s.formatNumber(x, format), nil
		}
	}
	return "", fmt.Errorf("%s is not a value of the type %s", input.Quote(value), input.Quote(cellType))
}

var errNoResult = errors.New("the formula has no stored result: open the workbook in a spreadsheet program and save it")

// trimRows removes the rows at the end that have only styles.
func (s *sheet) trimRows() {
	for len(s.rows) > 0 && s.rows[len(s.rows)-1].fieldCount == 0 {
		s.rows = s.rows[:len(s.rows)-1]
	}
}

// padRows returns the text with a line for each row. A row without a cell is a blank line. Any other has a field for
// each column, so one of empty cells is a record of missing values.
func (s *sheet) padRows() io.Reader {
	var padded bytes.Buffer
	separators, start, previous := strings.Repeat(string(separator), s.width-1), 0, 0
	for _, row := range s.rows {
		padded.WriteString(strings.Repeat("\n", row.number-previous-1))
		if padded.Write(s.text[start:row.end]); row.fieldCount == 0 {
			padded.WriteString(`""`)
		}
		padded.WriteString(separators[max(0, row.fieldCount-1):])
		padded.WriteByte('\n')
		start, previous = row.end, row.number
	}
	return &padded
}
