package svmcli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/libsvm"
)

// Train is svm-train.
var Train = Command{run: train, usage: `Usage: svm-train [options] DATA [MODEL]
Fits a support vector machine. MODEL defaults to DATA's base name plus .model.

  -s TYPE       0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t KERNEL     0 linear       <x,z>
                1 polynomial   (gamma <x,z> + coef0)^degree
                2 RBF          exp(-gamma |x-z|^2) (default)
                3 sigmoid      tanh(gamma <x,z> + coef0)
                4 precomputed  DATA has rows of kernel values, after 0:serial
  -d DEGREE     default 3
  -g GAMMA      default 1 / the largest feature index
  -r COEF0      default 0
  -c C          for types 0, 3 and 4; default 1
  -n NU         for types 1, 2 and 4; default 0.5
  -p EPSILON    the error that costs nothing, for type 3; default 0.1
  -wLABEL X     multiply C by X for the class LABEL, in type 0
  -b 0|1        also fit probabilities; default 0
  -v FOLDS      cross-validate, and write no model
  -e TOLERANCE  default 0.001
  -m MB         let the kernel cache grow beyond its default of up to 2048 MB
  -h 0|1        accepted, without effect
  -q            print only warnings and the result of -v
`}

func trainOptions(c *console, args *arguments) (p libsvm.Parameters, folds int) {
	p = libsvm.Defaults()
	p.Weights = map[float64]float64{}
	for args.next() {
		switch args.getLetter() {
		case 's':
			p.Type = libsvm.Type(args.parseInteger(0, int(libsvm.NuSVR)))
		case 't':
			p.Kernel.Type = libsvm.KernelType(args.parseInteger(0, int(libsvm.Precomputed)))
		case 'd':
			p.Kernel.Degree = args.parseInteger(math.MinInt32, math.MaxInt32)
		case 'g':
			p.Kernel.Gamma = args.parseNumber()
		case 'r':
			p.Kernel.Coef0 = args.parseNumber()
		case 'c':
			p.C = args.parseNumber()
		case 'n':
			p.Nu = args.parseNumber()
		case 'p':
			p.Epsilon = args.parseNumber()
		case 'w':
			label, weight := args.parse(args.option[2:]), args.parseNumber()
			if earlier, given := p.Weights[label]; given {
				weight *= earlier
			}
			p.Weights[label] = weight
		case 'b':
			p.Probability = args.parseInteger(0, 1) == 1
		case 'v':
			folds = args.parseInteger(2, math.MaxInt32)
		case 'e':
			p.Tolerance = args.parseNumber()
		case 'm':
			p.CacheMB = args.parseNumber()
		case 'h':
			args.parseInteger(0, 1)
		case 'q':
			c.quiet = true
		default:
			args.rejectUnknown()
		}
	}
	return p, folds
}

func train(ctx context.Context, c *console, args *arguments) error {
	p, folds := trainOptions(c, args)
	files, err := args.getFiles(c, 1, 2)
	if err != nil {
		return err
	}
	files = append(slices.Clip(files), filepath.Base(files[0])+".model")
	dataPath, modelPath := files[0], files[1]
	if err = p.Check(); err == nil && folds == 0 {
		err = c.checkOutput(modelPath, dataPath)
	}
	if err != nil {
		return err
	}
	rows, err := c.read(ctx, dataPath, data.Reader{Lines: true}.Read)
	if err != nil {
		return err
	}
	if rows.X.Len() == 0 {
		return fmt.Errorf("%s has no rows", dataPath)
	}
	if err := checkNumericLabels(dataPath, rows); err != nil {
		return err
	}
	for _, label := range slices.Sorted(maps.Keys(p.Weights)) {
		if p.Type != libsvm.CSVC {
			c.printWarning("class weights apply only to -s 0")
			break
		} else if !slices.Contains(rows.Y.Values, label) {
			c.printWarning("there is a weight for class %v, but no row of that class", label)
		}
	}
	if folds > 0 {
		return addLineNumber(crossValidate(ctx, c, p, rows, folds), dataPath, rows)
	}
	model, report, err := p.Train(ctx, rows.X, rows.Y.Values)
	if err != nil {
		return addLineNumber(err, dataPath, rows)
	}
	if p.Probability && p.Type.Task() == mercer.Regression {
		c.printInfo(laplaceNotice+" %s\n", formatG(model.LaplaceScale()))
	}
	c.report(p.Type, report)
	return c.write(ctx, modelPath, isSmall(dataPath), func(_ context.Context, w io.Writer) error { return model.Write(w) })
}

// laplaceNotice is LIBSVM's, because scripts take sigma from it.
const laplaceNotice = "Prob. model for test data: target value = predicted value + z,\nz: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="

func (c *console) report(t libsvm.Type, r libsvm.Report) {
	implied := "nu"
	switch t {
	case libsvm.NuSVC:
		implied = "C"
	case libsvm.NuSVR:
		implied = "epsilon"
	default:
	}
	for _, p := range r.Problems {
		c.printInfo("*\noptimization finished, #iter = %d\n", p.Iterations)
		if !math.IsNaN(p.Implied) {
			c.printInfo("%s = %f\n", implied, p.Implied)
		}
		c.printInfo("obj = %f, rho = %f\nnSV = %d, nBSV = %d\n", p.Objective, p.Rho, p.Vectors, p.Bounded)
	}
	if r.Problems == nil {
		c.printInfo("WARNING: training data in only one class. The model always predicts it.\n")
	}
	if t.Task() == mercer.Classification {
		c.printInfo("Total nSV = %d\n", r.Vectors)
	}
	if r.Substitute != "" {
		c.printWarning("nu is so small that two classes have no margin, so the model was fitted with %s", r.Substitute)
	}
	if r.Obstacle != "" {
		c.printWarning("reaching max number of iterations: %s", r.Obstacle) // It starts as LIBSVM's does, for scripts.
	}
}

func crossValidate(ctx context.Context, c *console, p libsvm.Parameters, rows data.Batch, folds int) error {
	if folds > rows.X.Len() {
		c.printWarning("there are %d folds but only %d rows, so each row is left out in turn", folds, rows.X.Len())
	}
	predictions, reports, err := p.CrossValidate(ctx, rows.X, rows.Y.Values, folds)
	if err != nil {
		return err
	}
	for _, report := range reports {
		c.report(p.Type, report)
	}
	var s score
	s.add(predictions, rows.Y.Values)
	if p.Type.Task() == mercer.Regression {
		fmt.Fprintf(c.stdout, "Cross Validation Mean squared error = %s\nCross Validation Squared correlation coefficient = %s\n",
			formatG(s.meanSquaredError()), formatG(s.squaredCorrelation()))
	} else {
		fmt.Fprintf(c.stdout, "Cross Validation Accuracy = %s%%\n", formatG(s.percent()))
	}
	return nil
}
