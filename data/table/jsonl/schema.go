package jsonl

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/batch"
	"github.com/mercer-ml/mercer/internal/fileio/input"
)

const (
	// maxDepth is the limit on nested objects and arrays.
	maxDepth = 64
	// maxNodes bounds the memory of a schema, in which objects and arrays count as well as columns.
	maxNodes = 2 * table.MaxColumns
)

// node describes the values at one path in the records.
type node struct {
	name      string
	children  []*node // members and elements, in order of first appearance
	members   map[string]*node
	elements  []*node
	hasScalar bool
	column    int

	// These are set if its arrays differ in length.
	raggedError error
	raggedLine  int
}

// schema is the union of the paths in all records.
type schema struct {
	root                              node
	recordCount, nodeCount, nameBytes int

	names  []string // of the columns
	ragged []*node
}

func (s *schema) addRecord(d *jsontext.Decoder, line int) error {
	s.recordCount++
	return s.addValue(d, &s.root, line)
}

func (s *schema) addValue(d *jsontext.Decoder, n *node, line int) error {
	switch {
	case s.nodeCount > maxNodes:
		return batch.ErrTooWide
	case s.nameBytes > input.MaxRecord:
		return fmt.Errorf("the column names are longer than the limit of %d MiB", input.MaxRecord>>20)
	case d.StackDepth() > maxDepth:
		return fmt.Errorf("objects and arrays are nested deeper than the limit of %d", maxDepth)
	case n.raggedError != nil:
		return d.SkipValue()
	}
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		return readMembers(d, func(key string) error { return s.addValue(d, s.getMember(n, key), line) })
	case '[':
		return s.addArray(d, n, line)
	case 'n':
	default:
		n.hasScalar = true
	}
	return nil
}

// addArray takes an empty array for missing values.
func (s *schema) addArray(d *jsontext.Decoder, n *node, line int) error {
	expected := len(n.elements)
	length, err := readElements(d, func(index int) error {
		if expected == 0 {
			n.elements = append(n.elements, s.addChild(n, n.name+"["+strconv.Itoa(index+1)+"]"))
		} else if index >= expected {
			return d.SkipValue()
		}
		return s.addValue(d, n.elements[index], line)
	})
	if length > 0 && expected > 0 && length != expected {
		n.raggedError = fmt.Errorf("it is an array of %d values, but of %d on an earlier line, so it must be dropped", length, expected)
		n.raggedLine, n.children = line, nil
	}
	return err
}

func (s *schema) getMember(parent *node, key string) *node {
	if member := parent.members[key]; member != nil {
		return member
	}
	if parent.members == nil {
		parent.members = map[string]*node{}
	}
	name := key
	if parent != &s.root {
		name = parent.name + "." + key
	}
	parent.members[key] = s.addChild(parent, name)
	return parent.members[key]
}

func (s *schema) addChild(parent *node, name string) *node {
	child := &node{name: name}
	parent.children, s.nodeCount, s.nameBytes = append(parent.children, child), s.nodeCount+1, s.nameBytes+len(name)
	return child
}

// assignColumns gives a column to each path that has no children or has scalars. A path that is null in every record
// also gives the expected columns below it, since a null object or array has no keys to name them.
func (s *schema) assignColumns(expected []string) {
	columns, expectedBelow := map[string]int{}, map[string][]string{}
	for _, name := range expected {
		for i := range len(name) {
			if strings.ContainsAny(name[i:i+1], ".[") {
				expectedBelow[name[:i]] = append(expectedBelow[name[:i]], name)
			}
		}
	}
	getColumn := func(name string) int {
		if _, known := columns[name]; !known {
			columns[name], s.names = len(s.names), append(s.names, name)
		}
		return columns[name]
	}
	var visit func(*node)
	visit = func(parent *node) {
		for _, n := range parent.children {
			if n.hasScalar || n.children == nil {
				n.column = getColumn(n.name)
			}
			if n.raggedError != nil {
				s.ragged = append(s.ragged, n)
			} else if !n.hasScalar && n.children == nil {
				for _, name := range expectedBelow[n.name] {
					getColumn(name)
				}
			}
			visit(n)
		}
	}
	visit(&s.root)
}
