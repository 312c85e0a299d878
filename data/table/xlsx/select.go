package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// selectSheet reads the sheet that the options name, or else the only visible one with content, or else the only one
// with an expected column. The last must differ in width from all others, which might continue it without a header.
func (w *workbook) selectSheet(ctx context.Context, options Options) (*sheet, error) {
	candidates, err := w.listCandidates(ctx, options.Sheet)
	switch {
	case err != nil:
		return nil, err
	case len(candidates) == 0:
		return nil, errNoContent
	case len(candidates) == 1:
		return w.readSheet(ctx, candidates[0])
	}
	errAmbiguous := fmt.Errorf("several sheets have content (%s): say which sheet to read", formatNames(candidates))
	if len(candidates) > maxListedSheets {
		return nil, errAmbiguous
	}
	var selected *sheet
	countByWidth := map[int]int{}
	for _, entry := range candidates {
		s, err := w.readSheet(ctx, entry)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), errAmbiguous)
		}
		countByWidth[s.width]++
		if found, err := s.hasExpectedColumn(ctx, options.Options); err != nil || found && selected != nil {
			return nil, cmp.Or(ctx.Err(), errAmbiguous)
		} else if found {
			selected = s
		}
	}
	if selected == nil || countByWidth[selected.width] > 1 {
		return nil, errAmbiguous
	}
	return selected, nil
}

var errNoContent = errors.New("the sheet has no cell with content")

func (w *workbook) readSheet(ctx context.Context, entry sheetEntry) (*sheet, error) {
	s := &sheet{workbook: w}
	if err := w.scanPart(ctx, entry.part, s.visitElement); err != nil {
		return nil, err
	}
	if s.trimRows(); len(s.rows) == 0 {
		return nil, errNoContent
	}
	return s, batch.CheckDimensions(len(s.rows), s.width, w.fileSize)
}

func (s *sheet) hasExpectedColumn(ctx context.Context, options table.Options) (bool, error) {
	first, err := input.First(table.Batches(ctx, s.padRows(), s.name, options))
	if err != nil {
		return false, err
	}
	expected := map[string]bool{}
	for _, name := range options.Expect {
		for _, item := range append(table.SplitNames(name), name) {
			expected[strings.ToLower(item)] = true
		}
	}
	return first.HasHeader() && slices.ContainsFunc(first.Columns(), func(name string) bool { return expected[strings.ToLower(name)] }), nil
}

func (w *workbook) listCandidates(ctx context.Context, selector string) (candidates []sheetEntry, err error) {
	if selector != "" {
		index := slices.IndexFunc(w.sheets, func(entry sheetEntry) bool { return strings.EqualFold(entry.name, selector) })
		if number, _ := strconv.Atoi(selector); index < 0 {
			index = number - 1
		}
		if index < 0 || index >= len(w.sheets) {
			return nil, fmt.Errorf("no sheet %q among %s", selector, formatNames(w.sheets))
		}
		return w.sheets[index : index+1], nil
	}
	errContent := errors.New("the sheet has content")
	for _, entry := range w.sheets {
		if entry.hidden {
			continue
		}
		err := w.scanPart(ctx, entry.part, func(e *element, _ []byte) error {
			if e.matches("c", "v") || e.matches("c", "is") || e.matches("c", "f") {
				return errContent
			}
			return nil
		})
		if errors.Is(err, errContent) {
			candidates = append(candidates, entry)
			w.remainingBytes += int64(w.parts[strings.ToLower(entry.part)].UncompressedSize64) // It is counted when it is read.
		} else if err != nil {
			return nil, err
		}
		if len(candidates) > maxListedSheets {
			break
		}
	}
	return candidates, nil
}

// maxListedSheets is how many names a message gives.
const maxListedSheets = 20

func formatNames(entries []sheetEntry) string {
	var names []string
	for _, entry := range entries[:min(len(entries), maxListedSheets)] {
		names = append(names, input.Quote(entry.name))
	}
	if len(entries) > maxListedSheets {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
