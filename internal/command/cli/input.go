package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/data/table"
)

// inputFlags say how a data file was saved, and what its columns are for.
type inputFlags struct {
	flags   *pflag.FlagSet
	options source.Options
	roles   table.Roles
	labels  string // the path of a file with the target
}

// tableFlags mean nothing for LIBSVM text.
var tableFlags = []string{"target", "labels", "drop", "weights", "group", "categories", "keep", "text", "separator", "decimal", "header", "dates", "missing", "id", "time-column"}

func (in *inputFlags) add(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &in.options
	in.flags = flags
	addChoice(cmd, flags, &o.Format, "input-format", "format of DATA (default: from its content)", source.ListFormats()...)
	flags.StringVar(&o.Sheet, "sheet", "", "the `NAME` or number of the workbook's sheet (default: the only one with content)")
	flags.Var(value(&o.Encoding, "NAME", source.Encoding), "encoding", "text encoding, such as windows-1252 (default: UTF-8)")
	flags.Var(value(&o.Separator, "CHAR", parseCharacter), "separator", "character between cells, or tab (default: from the file)")
	flags.Var(value(&o.Decimal, "CHAR", parseCharacter), "decimal", "decimal mark (default: from the file)")
	flags.VarPF(value(&o.Header, "bool", optional(strconv.ParseBool)), "header", "",
		"the file names its columns; --header=false if not (default: from the file)").NoOptDefVal = "true"
	addChoice(cmd, flags, &o.Dates, "dates", "order of day and month (default: from the file)", "dmy", "mdy")
	flags.StringArrayVar(&o.Missing, "missing", nil, "a further `CELL` that means a missing value, such as -999; can be repeated")
	if flags.Lookup("target") == nil {
		addColumnFlag(flags, &in.roles.Target, "target", "the `COLUMN` that holds the target, if the model was not trained on a table with one; or one of its several targets")
	}
}

// addLabels declares --labels. It must follow add.
func (in *inputFlags) addLabels(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.labels, "labels", "", "a `FILE` with the target, or a column for each target, of each row of DATA, such as y.npy")
	cmd.MarkFlagsMutuallyExclusive("labels", "target")
}

// addRoles declares the flags of a command that reads a table without a model to say what its columns are for.
func (in *inputFlags) addRoles(cmd *cobra.Command) {
	flags, r := cmd.Flags(), &in.roles
	addColumnFlag(flags, &r.Target, "target", "the `COLUMN` to predict: a name, or a number from 1; for train and tune, also a list A,B")
	addColumnFlag(flags, &r.Weights, "weights", "the `COLUMN` that holds each row's weight")
	flags.StringSliceVar(&r.Drop, "drop", nil, "`COLUMNS` to ignore, separated by commas")
	flags.StringSliceVar(&r.Categories, "categories", nil, "`COLUMNS` that are categories, whatever they look like")
	flags.StringSliceVar(&r.Keep, "keep", nil, "numeric `COLUMNS` to use, even if they look like identifiers")
	flags.StringSliceVar(&r.Text, "text", nil, "`COLUMNS` that are free text, whatever they look like")
}

// addColumnFlag declares a flag that names one column. A second column is an error, since it would silently turn the
// first into a feature.
func addColumnFlag(flags *pflag.FlagSet, column *string, name, usage string) {
	flags.Var(value(column, "COLUMN", func(text string) (string, error) {
		if *column != "" && *column != text {
			return "", fmt.Errorf("it takes one column, and is already %q: use --drop for a column that must not be a feature, or --target A,B for several targets", *column)
		}
		return text, nil
	}), name, usage)
}

func parseCharacter(text string) (rune, error) {
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	if r, size := utf8.DecodeRuneInString(text); size > 0 && size == len(text) {
		return r, nil
	}
	return 0, errors.New("it must be one character")
}

// open opens a data file. p is the preparation that its columns will get, or nil. With --labels, it also sets the target.
func (a *app) open(ctx context.Context, in *inputFlags, path string, p *table.Preparation) (*source.Source, error) {
	options := in.options
	if options.Threads = a.threads; p != nil {
		options.Expect = p.Names()
	}
	file, err := a.openSource(ctx, path, options)
	if err != nil {
		return nil, err
	}
	switch flag := findGivenFlag(in.flags, tableFlags...); {
	case flag != "" && file.Format() == source.LIBSVM:
		err = fmt.Errorf("%s is for tables, but %s is LIBSVM text", flag, file.Name())
	case options.Sheet != "" && file.Format() != source.Excel:
		err = fmt.Errorf("--sheet is for .xlsx workbooks, but %s is not one", file.Name())
	case in.labels == "-" && path == "-":
		err = errors.New("DATA and --labels can't both be standard input")
	case in.labels != "":
		err = a.joinLabels(ctx, in, file, p)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (a *app) openSource(ctx context.Context, path string, options source.Options) (*source.Source, error) {
	if path == "-" {
		return source.New(ctx, a.stdin, "standard input", options)
	}
	return source.Open(ctx, path, options)
}

func (a *app) joinLabels(ctx context.Context, in *inputFlags, file *source.Source, p *table.Preparation) error {
	options := source.Options{Options: in.options.Options}
	options.Separator, options.Threads = 0, a.threads
	labels, err := a.openSource(ctx, in.labels, options)
	if err != nil {
		return err
	}
	target, err := file.JoinLabels(ctx, labels, p)
	if !hasTargetColumn(p) {
		in.roles.Target = target
	}
	return err
}

// dataset is all the rows of a file.
type dataset struct {
	name string
	data.Batch
	// table is nil for LIBSVM text. Otherwise X is nil until the columns are prepared.
	table *table.Dataset
	// targets replaces Y if there are several.
	targets data.Targets
	// stream, if set, has the rows in place of X and table. memory is the limit that it was read with.
	stream *mercer.Stream
	memory int64
}

func tableDataset(name string, d *table.Dataset) *dataset {
	return &dataset{name: name, Y: d.Y, Lines: d.Table.Lines(), table: d}
}

// load reads a file to learn from. Unless it is labeled, rows need no target.
func (a *app) load(ctx context.Context, in *inputFlags, path string, labeled bool) (*dataset, error) {
	file, err := a.open(ctx, in, path, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Format() == source.LIBSVM {
		return loadSamples(ctx, file, labeled)
	}
	d, err := file.Dataset(ctx, in.roles)
	if err != nil {
		return nil, err
	}
	if labeled && in.roles.Target == "" && d.Table.Len() > 0 {
		return nil, fmt.Errorf("%s is a table: say which column to predict with --target (%s)", file.Name(), columnChoices(d.Table))
	}
	if len(d.Targets.Names) > 0 && !in.options.MultiLabel {
		return nil, errors.New("this takes one target at most: use --drop for the other columns")
	}
	return a.validateDataset(tableDataset(file.Name(), d))
}

func columnChoices(t *table.Table) string {
	const shown = 20
	names := t.Columns()
	if !t.HasHeader() || len(names) > shown {
		return fmt.Sprintf("a name, or a number from 1 to %d", len(names))
	}
	return escapeControlCodes(strings.Join(names, ", "))
}

var errNoRows = errors.New("there are no rows")

// loadSamples reads LIBSVM text.
func loadSamples(ctx context.Context, file *source.Source, labeled bool) (*dataset, error) {
	if labeled {
		all, err := file.Samples(ctx)
		return newDataset(file, all, err)
	}
	all, err := joinSamples(file.Batches(ctx, nil, false))
	return newDataset(file, all, err)
}

func newDataset(file *source.Source, all data.Batch, err error) (*dataset, error) {
	d := &dataset{name: file.Name(), Batch: all}
	if err == nil && d.X.Len() == 0 {
		err = d.locateError(errNoRows)
	}
	return d, err
}

// joinSamples keeps the labels only if every row has one.
func joinSamples(batches iter.Seq2[data.Batch, error]) (all data.Batch, err error) {
	var parts []*data.Matrix
	var texts []string
	for batch, err := range batches {
		if err != nil {
			return all, err
		}
		parts, all.Lines = append(parts, batch.X), append(all.Lines, batch.Lines...)
		if batch.Y.Names == nil {
			all.Y.Values = append(all.Y.Values, batch.Y.Values...)
		} else {
			texts = append(texts, labels(batch.Y)...)
		}
	}
	if texts != nil {
		all.Y = data.Labels(texts...)
	}
	if all.X = data.Stack(parts...); all.Y.Len() != all.X.Len() {
		all.Y = data.Target{}
	}
	return all, nil
}

func (a *app) validateDataset(d *dataset) (*dataset, error) {
	a.noteSkippedRows(d.name, d.table.Skipped)
	if len(d.Lines) == 0 {
		return nil, d.locateError(errNoRows)
	}
	return d, nil
}

// locateError gives an error about the rows the name of their file, and a line if it is about one row.
func (d *dataset) locateError(err error) error {
	if _, located := errors.AsType[*data.Error](err); located || err == nil {
		return err
	}
	if located, ok := errors.AsType[*mercer.RowError](err); ok && located.Row < len(d.Lines) {
		return &data.Error{File: d.name, Line: d.Lines[located.Row], Err: located.Err}
	}
	return &data.Error{File: d.name, Err: err}
}
