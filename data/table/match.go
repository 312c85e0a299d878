package table

import (
	"slices"
)

// finder looks columns up by name.
type finder struct{ exact, loose map[string]int }

func newFinder(names []string) finder {
	f := finder{make(map[string]int, len(names)), make(map[string]int, len(names))}
	for column, name := range names {
		key := nameKey(name)
		if _, taken := f.loose[key]; taken {
			f.loose[key] = -1
		} else {
			f.loose[key] = column
		}
		f.exact[name] = column
	}
	return f
}

func (f finder) find(name string) (int, bool) {
	column, found := f.exact[name]
	if !found {
		column, found = f.loose[nameKey(name)]
	}
	return column, found && column >= 0
}

// match returns the column of s for each of p's, or -1. Every column that gives features has one.
func (p *Preparation) match(s *sheet) ([]int, error) {
	if !p.Header || !s.header {
		return p.matchPositions(s)
	}
	f, matched := newFinder(s.names), slices.Repeat([]int{-1}, len(p.Columns))
	taken := make([]bool, len(s.names))
	for i, c := range p.Columns {
		if column, found := f.exact[c.Name]; found {
			matched[i], taken[column] = column, true
		}
	}
	var absent []string
	for i, c := range p.Columns {
		if matched[i] >= 0 {
			continue
		}
		if column, found := f.find(c.Name); found && !taken[column] {
			matched[i], taken[column] = column, true
		} else if c.width() > 0 {
			absent = append(absent, c.Name)
		}
	}
	if absent != nil {
		return nil, s.errorf(0, "the model needs columns that the %s lacks: %s (it has %s)", s.describeOrigin(), list(absent), list(s.names))
	}
	return matched, nil
}

// matchPositions takes the columns of the training file in their order, possibly without those that have a role.
func (p *Preparation) matchPositions(s *sheet) ([]int, error) {
	width := len(s.names)
	matched := p.positions(width)
	if s.empty(width - 1) {
		// The last column is either missing in every row, or comes from a separator that ends each line.
		const enoughRows = 10
		shorter := p.positions(width - 1)
		if matched == nil {
			matched = shorter
		} else if shorter != nil && len(s.rows) >= enoughRows && !slices.Equal(shorter[:width-1], matched[:width-1]) {
			return nil, s.errorf(0, "the last column is empty, so its %d columns could match in two ways: add a header", width)
		}
	}
	if matched == nil {
		return nil, s.errorf(0, "the %s has %d columns, which can only be matched by position, but training had %d",
			s.describeOrigin(), width, len(p.Columns))
	}
	return matched, nil
}

func (p *Preparation) positions(width int) []int {
	for _, absent := range [][]Use{nil, {Target}, {Target, Weights, Group}, {Target, Weights, Group, Dropped}} {
		matched, next := slices.Repeat([]int{-1}, len(p.Columns)), 0
		for i, c := range p.Columns {
			if !slices.Contains(absent, c.Use) {
				matched[i], next = next, next+1
			}
		}
		if next == width {
			return matched
		}
	}
	return nil
}
