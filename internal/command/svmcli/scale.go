package svmcli

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/libsvm"
)

// Scale is svm-scale.
var Scale = Command{run: scale, usage: `Usage: svm-scale [options] DATA
Maps the span of each feature onto the same limits, and prints the rows.

  -l LOWER        default -1
  -u UPPER        default 1
  -y LOWER UPPER  scale the labels too
  -s FILE         save the limits and spans
  -r FILE         use the limits and spans that -s saved
`}

type scaleOptions struct {
	limits              libsvm.Span
	target              *libsvm.TargetRange
	save, restore, data string
}

func parseScaleOptions(args *arguments) (scaleOptions, error) {
	o := scaleOptions{limits: libsvm.Span{Min: -1, Max: 1}}
	for args.next() {
		switch args.getLetter() {
		case 'l':
			o.limits.Min = args.parseNumber()
		case 'u':
			o.limits.Max = args.parseNumber()
		case 'y':
			o.target = &libsvm.TargetRange{Limits: libsvm.Span{Min: args.parseNumber(), Max: args.parseNumber()}}
		case 's':
			o.save = args.takeValue()
		case 'r':
			o.restore = args.takeValue()
		default:
			args.rejectUnknown()
		}
	}
	switch {
	case args.err != nil:
		return o, args.err
	case o.limits.Min >= o.limits.Max || o.target != nil && o.target.Limits.Min >= o.target.Limits.Max:
		return o, errors.New("the lower limit must be below the upper")
	case o.save != "" && o.restore != "":
		return o, errors.New("-r and -s can't be used together")
	case len(args.rest) != 1:
		return o, usageError("")
	}
	o.data = args.rest[0]
	return o, nil
}

func scale(ctx context.Context, c *console, args *arguments) error {
	o, err := parseScaleOptions(args)
	if err == nil && o.save != "" {
		err = c.checkOutput(o.save, o.data)
	}
	if err == nil {
		err = c.checkOutput("-", o.data, o.restore)
	}
	if err != nil {
		return err
	}
	r := &libsvm.Range{Limits: o.limits}
	if o.restore != "" {
		if r, err = c.read(ctx, o.restore, libsvm.ReadRange); err != nil {
			return err
		}
	}
	rows, err := c.read(ctx, o.data, data.Reader{Lines: true}.Read)
	if err != nil {
		return err
	}
	if o.target != nil && rows.Y.Names != nil {
		return &data.Error{File: o.data, Line: rows.Lines[0], Err: errors.New("-y needs numeric labels, but these are text")}
	}
	if r.Target == nil && o.target != nil {
		if r.Target = o.target; rows.Y.Len() > 0 {
			r.Target.Span = libsvm.Span{Min: slices.Min(rows.Y.Values), Max: slices.Max(rows.Y.Values)}
		}
	}
	spans := libsvm.Spans(rows.X)
	var zero []libsvm.FeatureSpan // As in LIBSVM, feature 0 is scaled by its span in this file, which is not saved.
	if len(spans) > 0 && spans[0].Feature == 0 {
		zero, spans = spans[:1], spans[1:]
	}
	if o.restore == "" {
		r.Features = spans
	} else {
		warnDroppedFeatures(c, o, spans, r.Features)
	}
	if o.save != "" {
		if err := c.write(ctx, o.save, isSmall(o.data), func(_ context.Context, w io.Writer) error { return r.Write(w) }); err != nil {
			return err
		}
	}
	if zero != nil && (len(r.Features) == 0 || r.Features[0].Feature > 0) {
		c.printWarning("feature 0 is scaled by its span in this file alone, since range files start at feature 1")
		r.Features = slices.Concat(zero, r.Features)
	}
	written, err := r.Scale(ctx, c.stdout, rows.X, rows.Y)
	if err != nil {
		return addLineNumber(err, o.data, rows)
	}
	listed := 0
	for row := 0; row < rows.X.Len() && listed < written; row++ {
		listed += len(rows.X.At(row).Value)
	}
	if written > listed {
		c.printWarning("scaling turned %d values into %d: sparse data without negative values stays sparse with -l 0", listed, written)
	}
	return nil
}

func warnDroppedFeatures(c *console, o scaleOptions, spans, known []libsvm.FeatureSpan) {
	dropped := slices.DeleteFunc(slices.Clone(spans), func(s libsvm.FeatureSpan) bool {
		_, found := slices.BinarySearchFunc(known, s, func(a, b libsvm.FeatureSpan) int { return a.Feature - b.Feature })
		return found
	})
	if len(dropped) > 0 {
		c.printWarning("%s lacks %d of the features in %s, the first being %d: they are left out", o.restore, len(dropped), o.data, dropped[0].Feature)
	}
}
