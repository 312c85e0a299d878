package bench

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
)

// A report holds what the benchmark reads from the JSON of mercer train or mercer evaluate.
type report struct {
	FitSeconds     float64  `json:"fit_seconds"`
	PredictSeconds float64  `json:"predict_seconds"`
	Objective      *float64 `json:"objective"`
	Converged      bool     `json:"converged"`
	KernelValues   float64  `json:"kernel_values"`
	InstructionSet string   `json:"instruction_set"`
	Accuracy       *float64 `json:"accuracy"`
	RMSE           *float64 `json:"rmse"`
}

// A mercerResult adds what only Mercer tells.
type mercerResult struct {
	result
	training     timing // the whole process
	kernelValues float64
}

// mercer trains on unscaled data with the given flags and evaluates the model. Not converging is a failure in r.
func (l *runner) mercer(ctx context.Context, r *row, f files, flags ...string) (mercerResult, error) {
	model := l.path("mercer.model")
	trained, training, err := l.mercerReport(ctx, slices.Concat([]string{"train", f.train, "-o", model, "--scale", "none"}, flags))
	if err != nil {
		return mercerResult{}, err
	}
	l.instructionSet = trained.InstructionSet
	if !trained.Converged {
		r.addFailure("the fit did not converge")
	}
	evaluated, evaluation, err := l.mercerReport(ctx, []string{"evaluate", model, f.test})
	if err != nil {
		return mercerResult{}, err
	}
	return mercerResult{
		fit:          timing{seconds: trained.FitSeconds},
		predict:      timing{seconds: evaluated.PredictSeconds},
		peak:         max(training.peak, evaluation.peak),
		objective:    trained.Objective,
		score:        cmp.Or(evaluated.Accuracy, evaluated.RMSE),
		training:     training.timing,
		kernelValues: trained.KernelValues,
	}, nil
}

// mercerReport runs mercer with --json. It returns the report with the least time in it, and the fastest process.
func (l *runner) mercerReport(ctx context.Context, args []string) (report, process, error) {
	label := "mercer " + args[0]
	runs, err := l.runRepeatedly(ctx, label, job{path: filepath.Join(l.Bin, "mercer"), args: append(args, "--json")})
	if err != nil {
		return report{}, process{}, err
	}
	reports := make([]report, len(runs))
	for i, run := range runs {
		if err := json.Unmarshal([]byte(run.stdout), &reports[i]); err != nil {
			return report{}, process{}, fmt.Errorf("%s: %w", label, err)
		}
	}
	return slices.MinFunc(reports, func(a, b report) int {
		return cmp.Compare(a.FitSeconds+a.PredictSeconds, b.FitSeconds+b.PredictSeconds)
	}), runs[0], nil
}

// decimal writes a flag's value.
func decimal(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
