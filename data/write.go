package data

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Write writes samples in LIBSVM's text format, with the fewest digits that read back exactly. If y is empty, the rows
// have no labels.
func Write(w io.Writer, x Samples[Vector], y Target) error {
	if x == nil {
		x = Slice[Vector]{}
	}
	if y.Len() != 0 && y.Len() != x.Len() {
		return fmt.Errorf("%d labels for %d rows", y.Len(), x.Len())
	}
	for _, name := range y.Names {
		_, numeric := number.Parse(name)
		if numeric || name == "" || strings.ContainsAny(name, " :#") || checkTextLabel([]byte(name)) != nil {
			return fmt.Errorf("LIBSVM's format cannot hold the text label %q", name)
		}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	var line []byte
	for i := range x.Len() {
		line = line[:0]
		if y.Len() > 0 {
			line = append(line, y.Label(i)...)
		}
		if line = AppendVector(line, x.At(i)); len(line) == 0 {
			line = append(line, "1:0"...) // a blank line would not be a row
		}
		line = append(line, '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// AppendVector appends the non-zero features of v as index:value pairs, each after a space unless it starts the text.
func AppendVector(text []byte, v Vector) []byte {
	for feature, value := range v.NonZeros() {
		if len(text) > 0 {
			text = append(text, ' ')
		}
		text = append(strconv.AppendInt(text, int64(feature), 10), ':')
		text = number.Append(text, value)
	}
	return text
}
