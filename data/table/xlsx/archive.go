package xlsx

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

// maxDepth is the limit on nested XML elements.
const maxDepth = 64

// archive is a zip file of XML parts, as in ECMA-376 part 2.
type archive struct {
	parts          map[string]*zip.File // by lower-case name
	remainingBytes int64                // of the limit on the decompressed size
}

func openArchive(r io.ReaderAt, size int64) (archive, error) {
	reader, err := zip.NewReader(r, size)
	if err != nil {
		return archive{}, err
	}
	a := archive{parts: map[string]*zip.File{}, remainingBytes: input.MaxExpanded(size)}
	for _, file := range reader.File {
		a.parts[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	return a, nil
}

// reserveBytes counts decompressed bytes towards the limit.
func (a *archive) reserveBytes(count uint64) error {
	if count > uint64(a.remainingBytes) {
		return batch.ErrExpansion
	}
	a.remainingBytes -= int64(count)
	return nil
}

// element is an XML element that has just ended, or an ancestor of one.
type element struct {
	xml.StartElement
	parent *element
}

func (e *element) getAttribute(name string) string {
	for _, attribute := range e.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

func (e *element) matches(parent, name string) bool {
	return e.Name.Local == name && e.parent.Name.Local == parent
}

// scanPart calls visit at the end of each element of a part, with the text since the last tag. Both are valid only
// during the call.
func (a *archive) scanPart(ctx context.Context, name string, visit func(e *element, text []byte) error) error {
	file := a.parts[strings.ToLower(name)]
	if file == nil {
		return fmt.Errorf("the workbook lacks its part %s", input.Quote(name))
	}
	// Package zip returns an error for any data beyond this size.
	if err := a.reserveBytes(file.UncompressedSize64); err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var stack [maxDepth + 1]element
	var text []byte
	decoder := xml.NewDecoder(content)
	for depth := 0; ctx.Err() == nil; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the part %s: %w", input.Quote(name), err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth > maxDepth {
				return fmt.Errorf("XML elements are nested deeper than the limit of %d", maxDepth)
			}
			stack[depth], text = element{token, &stack[depth-1]}, text[:0]
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if err := visit(&stack[depth], text); err != nil {
				return err
			}
			depth, text = depth-1, text[:0]
		}
	}
	return ctx.Err()
}

// relationships are the parts that one part refers to.
type relationships struct {
	byID   map[string]string
	byType map[string]string // by the last segment of the type's URI, such as "styles"
}

// readRelationships returns those of a part, or of the archive if the name is empty.
func (a *archive) readRelationships(ctx context.Context, name string) (relationships, error) {
	directory, base := path.Split(name)
	r := relationships{byID: map[string]string{}, byType: map[string]string{}}
	return r, a.scanPart(ctx, directory+"_rels/"+base+".rels", func(e *element, _ []byte) error {
		if e.Name.Local == "Relationship" {
			target, absolute := strings.CutPrefix(e.getAttribute("Target"), "/")
			if !absolute {
				target = path.Join(directory, target)
			}
			r.byID[e.getAttribute("Id")], r.byType[path.Base(e.getAttribute("Type"))] = target, target
		}
		return nil
	})
}
