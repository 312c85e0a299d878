package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	LIBSVM    Format = "libsvm"
	CSV       Format = "csv"     // with any separator
	Parquet   Format = "parquet" // a file, or a directory of them
	NumPy     Format = "npy"
	ARFF      Format = "arff"
	Excel     Format = "xlsx"
	JSONLines Format = "jsonl"
)

// ListFormats returns the names of all formats.
func ListFormats() []string {
	return []string{string(LIBSVM), string(CSV), string(Parquet), string(NumPy), string(ARFF), string(Excel), string(JSONLines)}
}

// needsRandomAccess reports whether the format is read from its end, or twice.
func (f Format) needsRandomAccess() bool { return f == Parquet || f == Excel || f == JSONLines }

func (f Format) check() error {
	if f != "" && !slices.Contains(ListFormats(), string(f)) {
		return fmt.Errorf("unknown format %q: use one of %s", f, strings.Join(ListFormats(), ", "))
	}
	return nil
}

func detect(stream *input.Stream, name string, options Options) (Format, error) {
	head, err := stream.Peek(input.HeadSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case len(head) == 0:
		return "", errors.New("the file is empty")
	case bytes.HasPrefix(head, []byte("\x93NUMPY")):
		return NumPy, nil
	case bytes.HasPrefix(head, []byte("PAR1")) && bytes.IndexByte(head, 0) >= 0:
		return Parquet, nil
	case bytes.HasPrefix(head, []byte(input.ZipSignature)):
		return Excel, nil
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("this is an .xls workbook, or one with a password: save it as .xlsx without a password, or as CSV")
	case bytes.HasPrefix(head, []byte("ARROW1\x00")):
		return "", errors.New("this is an Arrow or Feather file: save the table as Parquet")
	case options.Separator != 0:
		return CSV, nil
	}
	// The head may end inside a character, and the reader reports any real encoding error.
	text, _ := io.ReadAll(input.Decode(bytes.NewReader(head), options.Encoding))
	extension := getExtension(name)
	switch {
	case startsLikeJSON(text), extension == ".jsonl", extension == ".ndjson":
		return JSONLines, nil
	case startsLikeARFF(text):
		return ARFF, nil
	}
	return detectDelimited(text, extension), nil
}

// getExtension returns the extension, in lower case, that comes before any of a compressed file.
func getExtension(name string) string {
	name = strings.ToLower(name)
	for slices.Contains([]string{".gz", ".bz2", ".xz", ".zst"}, filepath.Ext(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return filepath.Ext(name)
}

// startsLikeJSON also matches an array of objects, which the reader of JSON Lines explains.
func startsLikeJSON(text []byte) bool {
	const space = " \t\r\n"
	rest, found := bytes.CutPrefix(bytes.TrimLeft(text, space+"["), []byte("{"))
	return found && bytes.IndexAny(bytes.TrimLeft(rest, space), `"}`) == 0
}

// startsLikeARFF reports whether the first declaration is ARFF's, or comments fill the whole head of the file.
func startsLikeARFF(text []byte) bool {
	for line := range bytes.FieldsFuncSeq(text, isLineEnd) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '%' {
			keyword := string(bytes.Fields(line)[0])
			return strings.EqualFold(keyword, "@relation") || strings.EqualFold(keyword, "@attribute")
		}
	}
	return len(text) >= input.HeadSize/2 && bytes.Count(text, []byte("\n%")) > 1
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// detectDelimited tells LIBSVM text from CSV.
func detectDelimited(text []byte, extension string) Format {
	const maxProbeLines = 10
	var sparse, tabular, bare int
	for line := range bytes.FieldsFuncSeq(text, isLineEnd) {
		line, _, _ = bytes.Cut(line, []byte{'#'})
		switch fields := strings.Fields(string(line[:min(len(line), 256)])); {
		case len(fields) == 0:
		case hasPairs(fields):
			sparse++
		case len(fields) > 1 || strings.ContainsAny(fields[0], ",;|"):
			tabular++
		default:
			bare++ // a row of zeros, or of a table with one column
		}
		if sparse+tabular == maxProbeLines {
			break
		}
	}
	switch extension {
	case ".svm", ".libsvm", ".svmlight":
		sparse += 2 * maxProbeLines
	case ".csv", ".tsv":
		tabular += bare // a column of clock times has a header above it
		if tabular > 0 {
			return CSV
		}
	}
	if sparse > tabular {
		return LIBSVM
	}
	return CSV
}

// hasPairs reports whether a line starts like a row of LIBSVM text, even a malformed one.
func hasPairs(fields []string) bool {
	isPair := func(field string) bool {
		index, value, found := strings.Cut(field, ":")
		_, numeric := number.Parse(index)
		return found && (numeric || index == "qid") && !strings.Contains(value, ":")
	}
	if len(fields) == 1 {
		return isPair(fields[0]) && !strings.ContainsAny(fields[0], ",;|")
	}
	// In a table, the time in "2024-01-31 12:30" looks like a pair.
	date := strings.Count(fields[0], "-")+strings.Count(fields[0], "/") >= 2 || strings.Count(fields[0], ".") >= 2
	several := len(fields) > 2 && isPair(fields[2])
	// A list of labels, as in "1,3 2:0.5", differs from cells before a clock time in its digits, and in those of the value.
	_, value, _ := strings.Cut(fields[1], ":")
	isLabelList := len(fields) == 2 && strings.Trim(fields[0], "0123456789,") == "" && !isClockMinutes(value) && !strings.ContainsAny(value, ",;|")
	return isPair(fields[1]) && (several || isLabelList || !date && len(fields) <= 3 && !strings.ContainsAny(fields[0], ",;|"))
}

func isClockMinutes(text string) bool {
	return len(text) >= 2 && strings.Trim(text[:2], "0123456789") == ""
}
