package libsvm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
	"github.com/mercer-ml/mercer/kernel"
)

// IsModel reports whether a file that starts with head is a LIBSVM model. Its first 16 bytes are enough.
func IsModel(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("svm_type"))
}

// ReadModel reads a model file as a Mercer model. See [Read] and [File.Model].
func ReadModel(ctx context.Context, r io.Reader, name string) (*mercer.Model[data.Vector], error) {
	f, err := Read(ctx, r, name)
	if err != nil {
		return nil, err
	}
	return f.Model()
}

// Read reads a model file, which may be compressed. The name is for messages. A file that is truncated or contradicts
// itself gives a [*data.Error].
func Read(ctx context.Context, r io.Reader, name string) (*File, error) {
	t, err := openText(ctx, r, name)
	if err != nil {
		return nil, err
	}
	defer t.stream.Close()
	h, err := readHeader(t)
	if err != nil {
		return nil, err
	}
	f, total := h.file()
	if h.err != nil {
		return nil, h.err
	}
	var parts []*data.Matrix
	var coefParts [][]float64
	rows := 0
	for part, err := range input.Parse(ctx, t.rest(), 0, false, func(buf *data.Vector, c input.Chunk) (vectorRows, error) {
		return f.parseVectors(c, buf, t.locate)
	}) {
		if err != nil {
			return nil, err
		}
		if rows+len(part.lines) > total {
			return nil, t.locate(part.lines[total-rows], fmt.Errorf("there are more support vectors than the %d of total_sv", total))
		}
		parts, coefParts, rows, t.line = append(parts, part.vectors), append(coefParts, part.coef), rows+len(part.lines), part.last
	}
	switch {
	case rows < total:
		return nil, t.locate(t.line, fmt.Errorf("the file is truncated: it has %d of its %d support vectors", rows, total))
	case !t.endsLine:
		return nil, t.locate(t.line, errors.New("the last line has no newline, so the file may be truncated: if it is complete, add a newline"))
	}
	if err := memlimit.CheckAllocation("loading the model", 8*int64(total)*int64(f.classes()-1)); err != nil {
		return nil, t.locate(0, err)
	}
	f.coef = slices.Concat(coefParts...)
	if err := f.replaceDegenerateFunctions(); err != nil {
		return nil, t.locate(0, err)
	}
	f.vectors, f.scorer = data.Stack(parts...), sync.OnceValues(f.newScorer)
	return f, nil
}

type vectorRows struct {
	vectors *data.Matrix
	coef    []float64
	lines   []int
	last    int // line of the chunk
}

func (f *File) parseVectors(c input.Chunk, buf *data.Vector, locate func(int, error) error) (vectorRows, error) {
	rows := vectorRows{last: c.Line - 1}
	const maxBytesPerCharacter = 16 // for a feature such as "1:1 ", and the builder's copies of it
	if err := memlimit.CheckAllocation("parsing the next support vectors", maxBytesPerCharacter*int64(len(c.Text))); err != nil {
		return rows, locate(c.Line, err)
	}
	var builder data.Builder
	for text := range bytes.Lines(c.Text) {
		rows.last++
		if text = bytes.TrimSpace(text); len(text) == 0 {
			continue
		}
		for range f.classes() - 1 {
			coef, length := number.Prefix(text)
			if length == 0 && slices.ContainsFunc(f.rho, isNonFinite) {
				coef, length = parseNonFinite(text)
			}
			rest := bytes.TrimLeft(text[length:], " \t")
			if length == 0 || len(rest) > 0 && len(rest) == len(text)-length {
				return rows, locate(rows.last, fmt.Errorf("a support vector starts with %d finite coefficients, but here is %s",
					f.classes()-1, input.Quote(text)))
			}
			rows.coef, text = append(rows.coef, coef), rest
		}
		v, err := data.ParseVector(text, buf)
		if err == nil && f.kernel.Type == Precomputed {
			err = checkSerial(v)
		}
		if err != nil {
			return rows, locate(rows.last, err)
		}
		builder.Append(v)
		rows.lines = append(rows.lines, rows.last)
	}
	rows.vectors = builder.Matrix()
	return rows, nil
}

func checkSerial(v data.Vector) error {
	if serial := kernel.Serial(v); serial < 1 || serial > math.MaxInt32 || float64(serial) != v.Value[0] {
		return errors.New("a row of a precomputed kernel must start with 0:serial, an integer from 1")
	}
	return nil
}

var headerKeys = []string{
	"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "probA", "probB",
	"prob_density_marks", "nr_sv",
}

// header is the lines before SV. Its methods record the first error, and return harmless values after it.
type header struct {
	text    *text
	entries map[string]entry
	err     error
}

type entry struct {
	line   int
	fields [][]byte
}

func readHeader(t *text) (*header, error) {
	h := &header{text: t, entries: map[string]entry{}}
	for {
		fields, err := t.fields()
		if errors.Is(err, io.EOF) {
			return nil, t.locate(t.line, errors.New("the file is truncated: it ends before the line SV"))
		} else if err != nil {
			return nil, err
		}
		switch key := string(fields[0]); {
		case key == "SV" && len(fields) == 1:
			return h, nil
		case !slices.Contains(headerKeys, key):
			return nil, t.locate(t.line, fmt.Errorf("%s is not part of a LIBSVM model's header", input.Quote(key)))
		case h.has(key):
			return nil, t.locate(t.line, fmt.Errorf("%s was already given on line %d", key, h.entries[key].line))
		default:
			h.entries[key] = entry{t.line, fields[1:]}
		}
	}
}

// file returns the model without its vectors, and their number.
func (h *header) file() (f *File, total int) {
	f = &File{kind: Type(h.readEnum("svm_type", typeNames)), kernel: h.kernel()}
	classes := h.readIntegers("nr_class", 1, 1, mercer.MaxClasses)[0]
	total = h.readIntegers("total_sv", 1, 0, mercer.MaxRows)[0]
	if classes != 2 && f.kind.Task() != mercer.Classification {
		h.fail("nr_class", "is %d, but must be 2 in a model of type %s", classes, typeNames[f.kind])
	}
	f.rho = h.readRho(classes*(classes-1)/2, f.kind)
	switch f.kind.Task() {
	case mercer.Classification:
		h.classes(f, classes, total)
	case mercer.Regression:
		if h.has("probA") {
			if f.probA = h.numbers("probA", 1); f.probA[0] < 0 {
				h.fail("probA", "is negative, but is the scale of a regression's errors")
			}
		}
	case mercer.Novelty:
		if h.has("prob_density_marks") {
			if f.marks = h.numbers("prob_density_marks", calibrate.MarkCount); !slices.IsSorted(f.marks) {
				h.fail("prob_density_marks", "is not in ascending order")
			}
		}
	case mercer.Projection: // LIBSVM has no such model.
	}
	return f, total
}

func (h *header) kernel() Kernel {
	k := Kernel{Type: KernelType(h.readEnum("kernel_type", kernelNames))}
	if k.hasDegree() {
		k.Degree = h.readIntegers("degree", 1, 0, kernel.MaxDegree)[0]
	}
	if k.hasCoef0() {
		k.Coef0 = h.numbers("coef0", 1)[0]
	}
	if k.hasGamma() {
		if k.Gamma = h.numbers("gamma", 1)[0]; kernel.Validate(kernel.RBF{Gamma: k.Gamma}) != nil {
			h.fail("gamma", "is %v, which is negative or too small", k.Gamma)
		}
	}
	return k
}

func (h *header) classes(f *File, classes, total int) {
	for _, label := range h.readIntegers("label", classes, math.MinInt32, math.MaxInt32) {
		if slices.Contains(f.labels, float64(label)) {
			h.fail("label", "has %d twice", label)
		}
		f.labels = append(f.labels, float64(label))
	}
	f.counts = h.readIntegers("nr_sv", classes, 0, mercer.MaxRows)
	var sum int64
	for _, count := range f.counts {
		sum += int64(count)
	}
	if sum != int64(total) {
		h.fail("nr_sv", "adds up to %d, but total_sv is %d", sum, total)
	}
	if h.has("probA") || h.has("probB") {
		f.probA, f.probB = h.numbers("probA", len(f.rho)), h.numbers("probB", len(f.rho))
	}
}

func (h *header) has(key string) bool { return h.entries[key].line > 0 }

func (h *header) fail(key, format string, args ...any) {
	if h.err == nil && h.has(key) {
		h.err = h.text.locate(h.entries[key].line, fmt.Errorf(key+" "+format, args...))
	} else if h.err == nil {
		h.err = h.text.locate(h.text.line, fmt.Errorf("the header has no %s", key))
	}
}

// fields returns the values of a key, or nil if it hasn't that many.
func (h *header) fields(key string, count int) [][]byte {
	fields := h.entries[key].fields
	if !h.has(key) || len(fields) != count {
		h.fail(key, "has %d values, but needs %d", len(fields), count)
		return nil
	}
	return fields
}

func (h *header) readEnum(key string, names []string) (index int) {
	for _, field := range h.fields(key, 1) {
		if index = slices.Index(names, string(field)); index < 0 {
			h.fail(key, "is %s, which is none of %v", input.Quote(field), names)
		}
	}
	return max(index, 0)
}

func (h *header) numbers(key string, count int) []float64 {
	values := make([]float64, count)
	if err := parseNumbers(values, h.fields(key, count)); err != nil {
		h.fail(key, "is wrong: %w", err)
	}
	return values
}

func (h *header) readIntegers(key string, count, low, high int) []int {
	values := make([]int, count)
	for i, value := range h.numbers(key, count) {
		if value != math.Trunc(value) || value < float64(low) || value > float64(high) {
			h.fail(key, "has %v, but needs an integer from %d to %d", value, low, high)
			value = float64(low)
		}
		values[i] = int(value)
	}
	return values
}
