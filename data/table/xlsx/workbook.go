package xlsx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

type workbook struct {
	archive
	name         string
	decimalComma bool
	fileSize     int64

	sheets        []sheetEntry
	sharedStrings []string
	formats       []numberFormat // by style index
	date1904      bool
}

type sheetEntry struct {
	name, part string
	hidden     bool
}

var errNotWorkbook = errors.New("this is a zip archive (as .npz, .ods and .xlsb files are), but not an .xlsx workbook: unpack it, or save the table as CSV")

func (w *workbook) open(ctx context.Context, r io.ReaderAt, size int64) (err error) {
	if w.archive, err = openArchive(r, size); err != nil {
		return fmt.Errorf("the zip archive is corrupt: %w", err)
	}
	if w.parts["_rels/.rels"] == nil {
		return errNotWorkbook
	}
	root, err := w.readRelationships(ctx, "")
	if err != nil {
		return err
	}
	part := root.byType["officeDocument"]
	if path.Ext(part) != ".xml" {
		return errNotWorkbook
	}
	related, err := w.readRelationships(ctx, part)
	if err != nil {
		return err
	}
	err = w.scanPart(ctx, part, func(e *element, _ []byte) error {
		if e.matches("sheets", "sheet") {
			hidden := strings.HasSuffix(strings.ToLower(e.getAttribute("state")), "hidden")
			w.sheets = append(w.sheets, sheetEntry{e.getAttribute("name"), related.byID[e.getAttribute("id")], hidden})
		} else if e.matches("workbook", "workbookPr") {
			w.date1904, _ = strconv.ParseBool(e.getAttribute("date1904"))
		}
		return nil
	})
	if err == nil && len(w.sheets) == 0 {
		return errNotWorkbook
	}
	if part := related.byType["sharedStrings"]; part != "" && err == nil {
		err = w.readSharedStrings(ctx, part)
	}
	if part := related.byType["styles"]; part != "" && err == nil {
		err = w.readStyles(ctx, part)
	}
	return err
}

// isTextRun reports whether e holds part of a string. A phonetic guide does not.
func isTextRun(e *element) bool { return e.Name.Local == "t" && e.parent.Name.Local != "rPh" }

func (w *workbook) readSharedStrings(ctx context.Context, part string) error {
	var runs []byte
	return w.scanPart(ctx, part, func(e *element, text []byte) error {
		if isTextRun(e) {
			runs = append(runs, text...)
		} else if e.Name.Local == "si" {
			w.sharedStrings, runs = append(w.sharedStrings, quoteString(string(runs))), runs[:0]
		}
		return nil
	})
}

func (w *workbook) readStyles(ctx context.Context, part string) error {
	custom := map[string]numberFormat{} // The schema puts these before the styles.
	return w.scanPart(ctx, part, func(e *element, _ []byte) error {
		if id := e.getAttribute("numFmtId"); e.matches("numFmts", "numFmt") {
			custom[id] = parseFormat(e.getAttribute("formatCode"))
		} else if e.matches("cellXfs", "xf") {
			format, isCustom := custom[id]
			if !isCustom {
				format = getBuiltInFormat(id)
			}
			w.formats = append(w.formats, format)
		}
		return nil
	})
}
