package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Preparation turns the rows of a table into samples. Features are numbered from 1 in the order of the columns. It
// does not scale them: see [data.LearnScaling]. It is safe for concurrent use.
type Preparation struct {
	// Columns describes every column of the training file, in order.
	Columns []Column `json:"columns"`
	// Header says whether that file named its columns. If not, they are matched by position.
	Header bool `json:"header"`
	// Labels lists the classes of a text target in sorted order.
	Labels []string `json:"labels,omitempty"`
	// Selected names the target that the model predicts, if several columns are targets.
	Selected string `json:"selected,omitzero"`
	// Missing is the [Options.Missing] of training, which also applies to later tables.
	Missing []string `json:"missing,omitempty"`
	// Seconds is set by [Learn]. Without it, a Parquet duration or time of day is the count of ticks that the file stores.
	Seconds bool `json:"seconds,omitzero"`
}

// Use is what becomes of a column.
type Use string

// The uses that give features.
const (
	Number   Use = "number"   // the value, then a flag if Flagged
	Date     Use = "date"     // days since 1970, a flag if Flagged, then a sine and a cosine for each of Periods
	Time     Use = "time"     // like Date, for a time of day or a duration, in days
	Category Use = "category" // for each of Terms and then of Spellings, 1 if the cell is that category
	Text     Use = "text"     // for each of Terms, (1 + ln count)·IDF if the word occurs; scaled to length 1
)

// The uses that give none.
const (
	Target     Use = "target"
	Weights    Use = "weights"
	Group      Use = "group"
	Dropped    Use = "dropped"
	Constant   Use = "constant"
	Identifier Use = "identifier"
)

// Column is how one column is prepared.
type Column struct {
	Name string `json:"name"`
	Use  Use    `json:"use"`
	// Fill replaces a missing number or date. It is the mean of the training rows.
	Fill float64 `json:"fill,omitzero"`
	// Flagged adds a feature that is 1 where the value is missing.
	Flagged bool `json:"flagged,omitzero"`
	// Order is that of day and month in training, for later files that don't reveal their own.
	Order DateOrder `json:"order,omitzero"`
	// Periods are the cycles of a date, in days. Their features are 0 where the date is missing.
	Periods []float64 `json:"periods,omitempty"`
	// Range, if set, has the least and the greatest value of a date's first feature. A date beyond the training rows
	// then counts as the nearest of them, with its own cycles.
	Range []float64 `json:"range,omitempty"`
	// Bounds, if set, has the minimum and the maximum of a number in training. It changes no feature.
	Bounds []float64 `json:"bounds,omitempty"`
	// UnseenShare, if not 0, estimates the share of new rows whose category has no feature. It changes no feature.
	UnseenShare float64 `json:"unseen_share,omitzero"`
	// Unit is the currency or the unit that a number may have. Any other is an error.
	Unit string `json:"unit,omitzero"`
	// Terms are categories or words, in ascending order and lower case (but for categories of one letter). The empty
	// category stands for a missing value. Any other category or word gives no feature.
	Terms []string `json:"terms,omitempty"`
	// Spellings are further categories, in ascending order, that match only as they are written: those that differ from
	// each other only in case or notation, and missing markers that were quoted or typed as strings.
	Spellings []string `json:"spellings,omitempty"`
	// Boolean makes the terms false and true match 0 and 1, or the reverse.
	Boolean bool `json:"boolean,omitzero"`
	// IDF is the weight of each word.
	IDF []float64 `json:"idf,omitempty"`
}

// width returns the number of features.
func (c *Column) width() int {
	switch c.Use {
	case Number, Date, Time:
		if c.Flagged {
			return 2 + 2*len(c.Periods)
		}
		return 1 + 2*len(c.Periods)
	case Category, Text:
		return len(c.Terms) + len(c.Spellings)
	default:
		return 0
	}
}

// Alias returns the other category that matches a term of a [Column.Boolean] column, such as "1" for "true".
func (c *Column) Alias(term string) (alias string, ok bool) {
	alias, ok = booleanAlias[term]
	return alias, ok && c.Boolean
}

func (c *Column) isQuantity() bool { return c.Use == Number || c.Use == Date || c.Use == Time }

// ExtrapolateDates returns a copy of p whose dates have no [Column.Range], so that a linear model continues their trend.
func (p *Preparation) ExtrapolateDates() *Preparation {
	unlimited := *p
	unlimited.Columns = slices.Clone(p.Columns)
	for i := range unlimited.Columns {
		unlimited.Columns[i].Range = nil
	}
	return &unlimited
}

// Feature describes one feature of a prepared sample.
type Feature struct {
	// Name is for people: "age", "age is missing", "sex = female".
	Name string
	// Column is its position in [Preparation.Columns].
	Column int
}

// Features describes features 1, 2, 3, ….
func (p *Preparation) Features() []Feature {
	var features []Feature
	for column, c := range p.Columns {
		add := func(suffix string) { features = append(features, Feature{c.Name + suffix, column}) }
		if c.isQuantity() {
			add("")
		}
		if c.Flagged {
			add(" is missing")
		}
		for _, period := range c.Periods {
			add(fmt.Sprintf(" (sine, %g days)", period))
			add(fmt.Sprintf(" (cosine, %g days)", period))
		}
		for _, term := range c.Terms {
			switch {
			case term == "":
				add(" is missing")
			case c.Use == Text:
				add(" has " + term)
			default:
				add(" = " + term)
			}
		}
		for _, text := range c.Spellings {
			add(" = " + text)
		}
	}
	return features
}

// Names returns the names of the columns that give features, for [Options.Expect].
func (p *Preparation) Names() []string {
	var names []string
	for _, c := range p.Columns {
		if c.width() > 0 {
			names = append(names, c.Name)
		}
	}
	return names
}

// Summary returns a few lines that tell a user what became of each column.
func (p *Preparation) Summary() string {
	var text strings.Builder
	for _, group := range []struct {
		use   Use
		title string
	}{
		{Target, "target"}, {Weights, "weights"}, {Group, "groups"}, {Number, "numbers"}, {Date, "dates"}, {Time, "times"},
		{Category, "categories"}, {Text, "free text"}, {Dropped, "dropped"}, {Constant, "ignored, constant"},
		{Identifier, "ignored, identifiers"},
	} {
		const shown = 12
		var notes []string
		for _, c := range p.Columns {
			if c.Use == group.use {
				notes = append(notes, c.note())
			}
		}
		if len(notes) > shown {
			notes = append(notes[:shown-1], fmt.Sprintf("and %d more", len(notes)-shown+1))
		}
		if notes != nil {
			fmt.Fprintf(&text, "%s: %s\n", group.title, strings.Join(notes, ", "))
		}
	}
	return text.String()
}

func (c *Column) note() string {
	name := printable(c.Name)
	if c.Unit != "" {
		name += " (" + printable(c.Unit) + ")"
	}
	switch {
	case c.Flagged:
		return name + " (gaps filled)"
	case c.Use == Category:
		return fmt.Sprintf("%s (%d)", name, c.width())
	case c.Use == Text:
		return fmt.Sprintf("%s (%d words)", name, len(c.Terms))
	}
	return name
}

// printable keeps a name from sending control codes to a terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Check reports whether p is well formed, as one read from a file may not be.
func (p *Preparation) Check() error {
	features, uses := 0, map[Use]int{}
	for _, c := range p.Columns {
		if err := c.check(); err != nil {
			return fmt.Errorf("preparation of column %q: %w", c.Name, err)
		}
		features += c.width()
		uses[p.getUse(&c)]++
	}
	switch {
	case features == 0:
		return errors.New("the preparation gives no features")
	case max(uses[Target], uses[Weights], uses[Group]) > 1:
		return errors.New("the preparation gives one role to several columns")
	case !ascending(p.Labels):
		return errors.New("the preparation's labels are not in order")
	}
	return nil
}

func (c *Column) check() error {
	quantity, terms := c.isQuantity(), c.Use == Category || c.Use == Text
	outOfRange := func(x float64) bool { return !(x >= 1e-9 && x <= 1e9) }
	switch {
	case !quantity && !terms && !slices.Contains([]Use{Target, Weights, Group, Dropped, Constant, Identifier}, c.Use):
		return fmt.Errorf("unknown use %q", c.Use)
	case c.Flagged && !quantity, len(c.Periods) > 0 && c.Use != Date && c.Use != Time, len(c.Terms)+len(c.Spellings) > 0 != terms,
		len(c.Spellings) > 0 && c.Use != Category, len(c.Range) > 0 && (c.Use != Date || len(c.Range) != 2),
		len(c.Bounds) > 0 && (c.Use != Number || len(c.Bounds) != 2):
		return fmt.Errorf("its fields don't fit the use %q", c.Use)
	case !ascending(c.Terms), !ascending(c.Spellings):
		return errors.New("its terms are not in order")
	case c.Use == Text && len(c.IDF) != len(c.Terms):
		return fmt.Errorf("%d weights for %d words", len(c.IDF), len(c.Terms))
	case math.IsNaN(c.Fill) || math.IsInf(c.Fill, 0), !c.Order.valid(), len(c.Range) == 2 && !(c.Range[0] <= c.Range[1]),
		len(c.Bounds) == 2 && !(c.Bounds[0] <= c.Bounds[1]), !(c.UnseenShare >= 0 && c.UnseenShare <= 1),
		slices.ContainsFunc(c.Periods, outOfRange), slices.ContainsFunc(c.IDF, outOfRange):
		return errors.New("a value is out of range")
	}
	return nil
}

func ascending(texts []string) bool {
	for i := 1; i < len(texts); i++ {
		if texts[i] <= texts[i-1] {
			return false
		}
	}
	return true
}
