package svmcli

import (
	"context"
	"fmt"
	"io"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/libsvm"
)

// Predict is svm-predict.
var Predict = Command{run: predict, usage: `Usage: svm-predict [options] DATA MODEL OUTPUT
Writes a prediction for each row of DATA, and scores them against its labels.

  -b 0|1  also write probabilities, from a model that was trained with -b 1; default 0
  -q      print nothing
`}

func predict(ctx context.Context, c *console, args *arguments) error {
	var probability bool
	for args.next() {
		switch args.getLetter() {
		case 'b':
			probability = args.parseInteger(0, 1) == 1
		case 'q':
			c.quiet = true
		default:
			args.rejectUnknown()
		}
	}
	files, err := args.getFiles(c, 3, 3)
	if err != nil {
		return err
	}
	dataPath, modelPath, outputPath := files[0], files[1], files[2]
	if err := c.checkOutput(outputPath, dataPath, modelPath); err != nil {
		return err
	}
	model, err := c.read(ctx, modelPath, libsvm.Read)
	if err != nil {
		return err
	}
	regression := model.Type().Task() == mercer.Regression
	if probability && !model.HasProbabilities() {
		return fmt.Errorf("%s has no probabilities: train it with -b 1", modelPath)
	}
	s, err := c.read(ctx, dataPath, func(ctx context.Context, r io.Reader, name string) (s score, err error) {
		err = c.write(ctx, outputPath, isSmall(dataPath) && isSmall(modelPath), func(ctx context.Context, w io.Writer) error {
			return predictAll(ctx, w, model, probability && !regression, r, name, &s)
		})
		return s, err
	})
	if err != nil {
		return err
	}
	if !probability && model.HasProbabilities() {
		c.printInfo("Model supports probability estimates, but disabled in prediction.\n")
	} else if probability && regression {
		c.printInfo(laplaceNotice+"%s\n", formatG(model.LaplaceScale()))
	}
	if regression {
		c.printInfo("Mean squared error = %s (regression)\nSquared correlation coefficient = %s (regression)\n",
			formatG(s.meanSquaredError()), formatG(s.squaredCorrelation()))
	} else {
		c.printInfo("Accuracy = %s%% (%d/%d) (classification)\n", formatG(s.percent()), s.correct, s.rows)
	}
	return nil
}

func predictAll(ctx context.Context, w io.Writer, model *libsvm.File, probability bool, source io.Reader, name string, s *score) error {
	if probability {
		if _, err := w.Write(probabilityHeader(model)); err != nil {
			return err
		}
	}
	var text []byte
	for rows, err := range (data.Reader{Lines: true}).Batches(ctx, source, name) {
		if err == nil {
			err = checkNumericLabels(name, rows)
		}
		if err != nil {
			return err
		}
		var predictions []float64
		var probabilities [][]float64
		if probability {
			predictions, probabilities, err = model.Probabilities(ctx, rows.X)
		} else {
			predictions, err = model.Predict(ctx, rows.X)
		}
		if err != nil {
			return addLineNumber(err, name, rows)
		}
		s.add(predictions, rows.Y.Values)
		for row, prediction := range predictions {
			// The label keeps all its digits with -b 1 too, where LIBSVM's six can turn it into another.
			if text = appendG(text[:0], prediction, 17); probability {
				for _, p := range probabilities[row] {
					text = appendG(append(text, ' '), p, 6)
				}
			}
			text = append(text, '\n')
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

func probabilityHeader(model *libsvm.File) []byte {
	if model.Type() == libsvm.OneClass {
		return []byte("label normal outlier\n")
	}
	text := []byte("labels")
	for _, label := range model.Labels() {
		text = number.Append(append(text, ' '), label)
	}
	return append(text, '\n')
}
