package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/source"
	"github.com/mercer-ml/mercer/internal/evaluate"
	"github.com/mercer-ml/mercer/internal/evaluate/shard"
)

// predictor writes a model's predictions, with further columns on request.
type predictor struct {
	shard.Predictor
	out csvWriter
	ids copiedColumns
	// multi is set if the model has several targets, each of which then has a predictor in targets.
	multi   *multiModel
	targets []predictor
}

func (a *app) predict() *cobra.Command {
	var (
		p      predictor
		in     inputFlags
		remote clusterFlags
		path   string
		cutoff thresholdFlags
	)
	cmd := &cobra.Command{
		Use:   "predict MODEL DATA",
		Short: "Write a prediction for each row, as CSV",
		Long: `Write a prediction for each row of DATA, as CSV with a header. DATA needs no target, and can be of any length.
A table's columns are matched by name. MODEL can also be one of LIBSVM's.`,
		Example: `  mercer predict model new.csv -o predictions.csv
  mercer predict model new.csv --id customer --probability --threshold 0.2
  mercer predict model new.csv --interval 0.9
  cat new.svm | mercer predict model - --scores`,
		Args: requireArguments("MODEL", "DATA"),
		RunE: a.newAction(func(ctx context.Context, args []string) error {
			if err := cmp.Or(checkExtension(path, source.CSV), a.checkOutput(path, args...)); err != nil {
				return err
			}
			single, multi, err := a.loadAnyModel(ctx, args[0], args[1])
			if multi != nil {
				in.options.MultiLabel, err = true, p.setTargets(multi, cutoff, remote)
			} else if err == nil {
				err = p.setModel(single, cutoff)
			}
			if err != nil {
				return err
			}
			c, err := a.dial(ctx, remote)
			if err != nil {
				return err
			} else if c != nil {
				defer c.Close()
			}
			return a.write(ctx, path, func(w io.Writer) error {
				p.out.w = w
				return a.stream(ctx, c, &p, &in, args[1])
			})
		}),
	}
	addOutput(cmd, &path)
	cmd.Flags().BoolVar(&p.Scores, "scores", false, "add the decision values; of two classes, positive means the later")
	cmd.Flags().BoolVar(&p.Probability, "probability", false, "add the probability of each class")
	addInterval(cmd, &p.IntervalLevel, "add lower and upper, a regression's prediction interval at this level, such as 0.9")
	cutoff.add(cmd)
	in.add(cmd)
	in.addID(cmd)
	remote.add(cmd)
	return cmd
}

func (p *predictor) setModel(m *model, cutoff thresholdFlags) (err error) {
	if p.Model, err = cutoff.apply(m); err != nil {
		return err
	}
	return p.check()
}

func (p *predictor) check() error {
	switch {
	case p.Probability && isProjection(p.Model):
		return errors.New("--probability is for classes, but this model is kernel PCA")
	case p.Probability && p.Model.Definition().Method.Task() == mercer.Regression:
		return errors.New("--probability is for classes, but this model is a regression: use --interval")
	case p.Probability && !p.Model.HasProbabilities():
		return errors.New("the model has no probabilities: train it with --probability")
	}
	return checkIntervalLevel(p.Model, p.IntervalLevel)
}

func (a *app) stream(ctx context.Context, c ClusterClient, p *predictor, in *inputFlags, path string) error {
	file, err := a.openForModel(ctx, p.Model, in, path)
	if err != nil {
		return err
	}
	defer file.Close()
	results := p.predictLocally
	if c != nil {
		results = func(ctx context.Context, parts iter.Seq2[part, error]) iter.Seq2[shard.Result, error] {
			return p.predictOnCluster(ctx, c, file.Name(), parts)
		}
	}
	// The header waits for the first rows, so that a file of the wrong kind gives only its error.
	header := sync.OnceValue(func() error { return p.ids.writeHeader(&p.out, p.header()) })
	p.ids.names = in.options.Copy
	parts := p.parts(file.Name(), a.monitorDrift(p.Model, file.Name(), batches(ctx, p.Model, in, file, false)))
	if p.multi != nil {
		return p.writeTargets(ctx, parts, header)
	}
	for r, err := range results(ctx, parts) {
		if err != nil {
			return err
		} else if err := header(); err != nil {
			return err
		} else if err := p.write(r.Predicted, r.Columns); err != nil {
			return err
		}
	}
	return header()
}

// part is rows that are predicted together.
type part struct {
	*dataset
	x data.Samples[data.Vector]
}

func (p *predictor) parts(name string, batches iter.Seq2[data.Batch, error]) iter.Seq2[part, error] {
	return func(yield func(part, error) bool) {
		width, enough := len(p.header()), errors.New("enough")
		if p.multi != nil {
			width += countScores(p.multi)
		}
		for batch, err := range batches {
			if err != nil {
				yield(part{}, err)
				return
			}
			p.ids.enqueue(batch.CopiedNames, batch.Copied)
			err = (&dataset{name: name, Batch: batch}).forEachBatch(width, func(d *dataset, x data.Samples[data.Vector]) error {
				if !yield(part{d, x}, nil) {
					return enough
				}
				return nil
			})
			if err != nil {
				return
			}
		}
	}
}

func (p *predictor) predictLocally(ctx context.Context, parts iter.Seq2[part, error]) iter.Seq2[shard.Result, error] {
	return func(yield func(shard.Result, error) bool) {
		for part, err := range parts {
			var r shard.Result
			if err == nil {
				r, err = p.Predict(ctx, part.x)
				err = part.locateError(err)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

func (p *predictor) header() []string {
	if p.multi != nil {
		return p.listTargetColumns()
	} else if isProjection(p.Model) {
		return functionNames(p.Model)
	}
	names := []string{"prediction"}
	if p.IntervalLevel != 0 {
		names = append(names, "lower", "upper")
	}
	if p.Scores {
		names = append(names, functionNames(p.Model)...)
	}
	if p.Probability {
		names = append(names, prefixLabels("probability_", evaluate.Classes(p.Model))...)
	}
	return names
}

func (p *predictor) write(predicted data.Target, more [][]float64) (err error) {
	for i := 0; i < max(predicted.Len(), len(more)) && err == nil; i++ {
		if p.ids.writeNext(&p.out); i < predicted.Len() { // Kernel PCA has no prediction.
			p.out.label(predicted, i)
		}
		if more != nil {
			p.out.numbers(more[i]...)
		}
		err = p.out.end()
	}
	return err
}
