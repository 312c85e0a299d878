package table

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// sampleRecords is how many records at the top of a file decide its layout.
const sampleRecords = 200

// layout is how one file was saved.
type layout struct {
	heading
	options  Options // with the separator and the decimal mark filled in
	minCells int     // a row may leave out the empty columns at the right
	// quotesEveryCell is set if numbers are quoted too, so that quotes do not distinguish "NA" from NA.
	quotesEveryCell bool
}

type record struct {
	cells []string // cleaned, and in the memory of the chunk
	line  int      // within its chunk, from 1
	end   int      // the position of the byte after it
	// allQuoted is set if every cell with content is in quotes.
	allQuoted bool
	// namesRows is set in a header that lacked the cell above the row names.
	namesRows bool
}

// readLayout works out the layout from the top of the file, and leaves the splitter at the first row of data.
func readLayout(splitter *input.Splitter, name string, options Options) (*layout, error) {
	file := heading{file: name}
	head, err := readHead(splitter)
	if errors.Is(err, io.EOF) {
		return nil, file.errorf(0, "the file is empty")
	} else if err != nil {
		return nil, err
	}
	if bytes.Count(head.Text, []byte{0}) > len(head.Text)/4 {
		return nil, file.errorf(0, "this is not text, or is UTF-16 without a byte-order mark: give the file's encoding")
	}
	if hint, rest, _ := bytes.Cut(head.Text, []byte{'\n'}); bytes.HasPrefix(hint, []byte("sep=")) && len(hint) <= len("sep=;\r") {
		head = input.Chunk{Text: rest, Line: head.Line + 1} // Excel's hint, which the rows themselves will confirm
	}
	separator, records := detectSeparator(head.Text, options.Separator)
	if position, err := checkWidth(head.Text, byte(separator)); err != nil {
		return nil, file.errorf(head.Line+input.CountLines(head.Text[:position]), "%w", err)
	}
	if len(records) == 0 {
		if position, err := cutRecords(head.Text, byte(separator), true); err != nil {
			return nil, file.errorf(head.Line+input.CountLines(head.Text[:position]), "%w", err)
		}
		return nil, file.errorf(0, "the file has no cell with content")
	}
	if options.Separator = separator; options.Decimal == 0 {
		options.Decimal = detectDecimal(records, separator)
	}
	top := newSample(records, options.Decimal)
	first, header, err := top.findStart(options)
	if err != nil {
		return nil, file.errorf(head.Line+records[first].line-1, "%w", err)
	}

	if records[first].namesRows && !header {
		return nil, file.errorf(head.Line+records[first].line-1, "this row has one cell less than the rows below it")
	}

	l := &layout{options: options}
	names := make([]string, top.width)
	if header {
		names = records[first].cells
		if err := checkEncoding(strings.Join(names, " ")); err != nil {
			return nil, file.errorf(head.Line+records[first].line-1, "%w", err)
		}
	}
	l.heading = newHeading(name, names, options)
	if records[first].namesRows {
		l.kinds = map[int]Kind{0: KindIndex}
	}
	l.minCells = (len(names) + 1) / 2 // so that memory stays in proportion to the file
	for _, r := range records[first:] {
		l.minCells = max(l.minCells, min(len(names), contentWidth(r.cells)))
	}
	if header {
		if first++; first < len(records) && isRule(records[first].cells) {
			first++
		}
	}
	l.quotesEveryCell = top.quotesEveryCell(first)
	if first > 0 {
		skipped := head.Text[:records[first-1].end]
		head = input.Chunk{Text: head.Text[len(skipped):], Line: head.Line + input.CountLines(skipped)}
	}
	splitter.Unread(head)
	splitter.Cut = func(lines []byte, last bool) (int, error) { return cutRecords(lines, byte(separator), last) }
	return l, nil
}

// readHead returns the top of a file, from its first chunk with content. However long its lines are, it has enough of
// them to tell a title and a header from data.
func readHead(splitter *input.Splitter) (head input.Chunk, err error) {
	for len(bytes.TrimSpace(head.Text)) == 0 {
		if head, err = splitter.Next(head.Text); err != nil {
			return head, err
		}
	}
	for !splitter.Done() && !isEnough(head.Text) {
		more, err := splitter.Next(nil)
		if err != nil && !errors.Is(err, io.EOF) {
			return head, err
		}
		head.Text = append(head.Text, more.Text...)
	}
	return head, nil
}

func isEnough(head []byte) bool {
	const enoughLines, enoughBytes, enoughInQuotes = 8, 64 << 20, 4 << 20
	closed := len(head) >= enoughInQuotes || bytes.Count(head, []byte{'"'})%2 == 0
	return len(head) >= enoughBytes || closed && input.CountLines(head) >= enoughLines
}

// isRule reports whether the cells hold only dashes, as a line under the header or a row of units without any does.
func isRule(cells []string) bool {
	return len(cells) > 1 && strings.Trim(strings.Join(cells, ""), "-–—=") == ""
}

// contentWidth returns the number of cells up to the last one with content.
func contentWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cells[width-1] == "" {
		width--
	}
	return width
}

// detectSeparator returns the separator that gives the most records the same number of cells, and those records.
func detectSeparator(text []byte, given rune) (rune, []record) {
	if given != 0 {
		return given, firstRecords(text, given)
	}
	var best []record
	separator, bestShare := ',', 0.0
	// On a tie the earlier wins: commas also occur in numbers, and spaces everywhere.
	for _, candidate := range "\t;|, " {
		// Runs of numbers between the tabs show that spaces separate cells too.
		mixed := candidate == ' ' && separator == '\t' && slices.ContainsFunc(best[len(best)-1].cells, isNumberList)
		if !mixed && (bestShare == 1 || candidate == ' ' && best != nil) || !bytes.ContainsRune(text, candidate) {
			continue
		}
		if _, err := checkWidth(text, byte(candidate)); err != nil {
			return candidate, nil
		}
		records := firstRecords(text, candidate)
		width, share := usualWidth(records)
		if width > 1 && (share > bestShare || mixed && share == bestShare) && (candidate != ' ' || share > 0.8 && fitsSpaces(records)) {
			separator, best, bestShare = candidate, records, share
		}
	}
	if best == nil {
		best = firstRecords(text, separator)
	}
	return separator, best
}

// fitsSpaces reports whether records that were split at spaces are a table rather than a column of sentences.
func fitsSpaces(records []record) bool {
	return records[0].allQuoted || mostlyNumbers(records[len(records)-1].cells)
}

// isNumberList reports whether text is several numbers, rather than one with spaces between its digit groups.
func isNumberList(text string) bool {
	point, comma := readings(text)
	return !point.ok && !comma.ok && mostlyNumbers(strings.Fields(text)) && !parseDate(text).valid()
}

func mostlyNumbers(cells []string) bool {
	numbers := 0
	for _, text := range cells {
		if _, ok := number.Parse(text); ok {
			numbers++
		}
	}
	return numbers >= 2 && 2*numbers >= len(cells)
}

// firstRecords returns the first records that have content. Errors in them are left for the real parse to report.
func firstRecords(text []byte, separator rune) []record {
	if _, err := checkWidth(text, byte(separator)); err != nil {
		return nil
	}
	var r records
	var found []record
	cells := 0
	for r.start(view(text), byte(separator)); len(found) < sampleRecords && cells <= 3*MaxColumns && r.next(); {
		allQuoted := true
		for i, cell := range r.cells {
			_, quoted := slices.BinarySearch(r.quoted, i)
			r.cells[i] = clean(cell)
			allQuoted = allQuoted && (quoted || r.cells[i] == "")
		}
		if contentWidth(r.cells) > 0 {
			found = append(found, record{cells: slices.Clone(r.cells), line: r.line, end: len(text) - len(r.rest), allQuoted: allQuoted})
			cells += len(r.cells)
		}
	}
	if lacksRowNameCell(found) {
		found[0].cells, found[0].namesRows = slices.Insert(found[0].cells, 0, ""), true
	}
	return found
}

// lacksRowNameCell reports whether the records are as R's write.table saves them: a header that is one cell shorter than
// every row, and rows that start with distinct names or integers.
func lacksRowNameCell(records []record) bool {
	if len(records) < 2 {
		return false
	}
	s, names := sample{records: records, decimal: '.'}, records[0].cells
	if len(names) < 2 && !records[0].allQuoted || soundsLikeIdentifier(names[0]) && !records[0].allQuoted ||
		slices.ContainsFunc(names, func(name string) bool { return s.classify(name) != word }) {
		return false
	}
	rowNames, fillsLast := map[string]bool{}, false
	for _, r := range records[1:] {
		x, numeric := number.Parse(r.cells[0])
		if len(r.cells) != len(names)+1 || rowNames[r.cells[0]] || numeric && x != math.Trunc(x) && !records[0].allQuoted {
			return false
		}
		rowNames[r.cells[0]], fillsLast = true, fillsLast || r.cells[len(names)] != ""
	}
	return fillsLast && (len(records) == 2 && len(names) > 1 || len(records) > 2 && s.judge(1) == isData)
}

// usualWidth returns the commonest number of cells, the larger on a tie, and the share of records that have it.
func usualWidth(records []record) (width int, share float64) {
	counts := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		if counts[n]++; counts[n] > counts[width] || counts[n] == counts[width] && n > width {
			width = n
		}
	}
	return width, float64(counts[width]) / float64(max(1, len(records)))
}
