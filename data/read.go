package data

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/mercer-ml/mercer/internal/fileio/input"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// ReadFile reads labelled samples from a file in LIBSVM's text format. See [Reader].
func ReadFile(path string) (*Matrix, Target, error) {
	all, err := Reader{}.ReadFile(context.Background(), path)
	return all.X, all.Y, err
}

// Read reads labelled samples in LIBSVM's text format. The name is for messages. See [Reader].
func Read(r io.Reader, name string) (*Matrix, Target, error) {
	all, err := Reader{}.Read(context.Background(), r, name)
	return all.X, all.Y, err
}

// Reader reads LIBSVM's text format: on each line a label and then index:value pairs with ascending indices. Labels
// are all numbers or all text; classes that are integers beyond 2⁵³ are returned as text. It skips blank lines,
// comments from # and qid fields, and decompresses gzip, bzip2, xz and zstd. Invalid input is reported as an [*Error].
// Input without rows is valid.
type Reader struct {
	// Threads limits the threads that parse. 0 means all.
	Threads int
	// Unlabeled accepts rows without a label.
	Unlabeled bool
	// MultiLabel also accepts a comma-separated list of labels, such as 1,3, and a row with none. If there is such a row, each
	// row's list is one text label of [Batch.Y], for [SplitLabels].
	MultiLabel bool
	// Lines fills in [Batch.Lines].
	Lines bool
	// Encoding is that of input without a byte-order mark. nil means UTF-8.
	Encoding encoding.Encoding
}

// Batch is consecutive rows of a file.
type Batch struct {
	X *Matrix
	// Y is empty if any row lacks a label. Its Names are those that occur in this batch.
	Y Target
	// Lines has the line number of each row, if that was asked for.
	Lines []int
	// Copied has each row's cells in the columns CopiedNames, if a table's options ask for copies.
	CopiedNames []string
	Copied      [][]string
}

// ReadFile returns all the rows of a file.
func (r Reader) ReadFile(ctx context.Context, path string) (Batch, error) {
	file, err := os.Open(path)
	if err != nil {
		return Batch{}, err
	}
	defer file.Close()
	return r.Read(ctx, file, path)
}

// Read returns all the rows of source. The name is for messages.
func (r Reader) Read(ctx context.Context, source io.Reader, name string) (Batch, error) {
	var parts []Batch
	for part, err := range r.chunks(ctx, source, name, false) {
		if err != nil {
			return Batch{}, err
		}
		parts = append(parts, part)
	}
	return concat(parts), nil
}

// Batches yields the rows of source in batches of up to about a million values, in constant memory. It ends after an
// error. Where batches end depends on the input alone, and each is the caller's to keep.
func (r Reader) Batches(ctx context.Context, source io.Reader, name string) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		const batchValues = 1 << 20
		const perRow = 16 // Its label, its line and a caller's results outweigh a narrow row's values.
		var parts []Batch
		values := 0
		for part, err := range r.chunks(ctx, source, name, true) {
			if err != nil {
				yield(Batch{}, err)
				return
			}
			parts, values = append(parts, part), values+part.X.shape.entries+perRow*part.X.Len()
			if values >= batchValues {
				if !yield(concat(parts), nil) {
					return
				}
				parts, values = nil, 0
			}
		}
		if parts != nil {
			yield(concat(parts), nil)
		}
	}
}

// chunks yields the rows of each chunk of text that has any.
func (r Reader) chunks(ctx context.Context, source io.Reader, name string, streamed bool) iter.Seq2[Batch, error] {
	locate := func(line int, err error) error { return &Error{File: name, Line: line, Err: err} }
	return func(yield func(Batch, error) bool) {
		stream, err := input.Open(ctx, source)
		if err != nil {
			yield(Batch{}, locate(0, err))
			return
		}
		defer stream.Close()
		var seen labelKinds
		splitter := input.NewSplitter(input.Decode(stream, r.Encoding), locate)
		for part, err := range input.Parse(ctx, splitter, r.Threads, streamed, func(p *parser, c input.Chunk) (parsed, error) {
			return p.parse(c, r, locate)
		}) {
			if err == nil {
				err = seen.add(part.kinds, locate)
			}
			if err != nil {
				yield(Batch{}, err)
				return
			}
			if part.X.Len() > 0 && !yield(part.Batch, nil) {
				return
			}
		}
	}
}

// labelKinds holds the first line with a numeric label and the first with a text label, or 0.
type labelKinds struct {
	number, text int
	firstText    string
}

// add refuses a mixture, in which the text is usually a header or a mistyped number.
func (k *labelKinds) add(next labelKinds, locate func(int, error) error) error {
	if k.number == 0 {
		k.number = next.number
	}
	if k.text == 0 {
		k.text, k.firstText = next.text, next.firstText
	}
	if k.number == 0 || k.text == 0 {
		return nil
	}
	return locate(k.text, errors.New("the label "+input.Quote(k.firstText)+" is not a number, but other labels are"))
}

// concat takes over the parts, so that a block that changes its layout can be freed at once.
func concat(parts []Batch) Batch {
	var blocks []block
	var names []string
	lines := make([][]int, len(parts))
	rows, labels := 0, 0
	for i, part := range parts {
		blocks, names = append(blocks, part.X.blocks...), append(names, part.Y.Names...)
		rows, labels = rows+part.X.Len(), labels+part.Y.Len()
		lines[i], parts[i].X = part.Lines, nil
	}
	all := Batch{X: join(blocks), Lines: slices.Concat(lines...)}
	if labels < rows {
		return all
	}
	if names != nil { // Parts without a long integer have numbers.
		for _, part := range parts {
			for i := 0; part.Y.Names == nil && i < part.Y.Len(); i++ {
				names = append(names, part.Y.Label(i))
			}
		}
	}
	slices.Sort(names)
	all.Y = Target{Values: make([]float64, 0, rows), Names: slices.Clone(slices.Compact(names))}
	for _, part := range parts {
		for i, value := range part.Y.Values {
			if names != nil {
				position, _ := slices.BinarySearch(all.Y.Names, part.Y.Label(i))
				value = float64(position)
			}
			all.Y.Values = append(all.Y.Values, value)
		}
	}
	all.Y = restoreQuantity(all.Y)
	return all
}

// restoreQuantity returns y as numbers if its labels are long integers that seldom repeat, and so are not classes.
func restoreQuantity(y Target) Target {
	const minLabels = 20
	if len(y.Names) <= max(minLabels, y.Len()/2) {
		return y
	}
	values := make([]float64, y.Len())
	for i := range values {
		var numeric bool
		if values[i], numeric = number.Parse(y.Label(i)); !numeric {
			return y
		}
	}
	return Numbers(values...)
}
