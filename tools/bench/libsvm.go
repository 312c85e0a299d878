package bench

import (
	"context"
	"errors"
	"math"
	"regexp"
	"strconv"

	"github.com/mercer-ml/mercer/internal/peer"
)

// The numbers that LIBSVM and LIBLINEAR print.
var (
	objectiveLine       = regexp.MustCompile(`obj = (\S+),`)
	linearObjectiveLine = regexp.MustCompile(`Objective value = (\S+)`)
	accuracyLine        = regexp.MustCompile(`Accuracy = (\S+)%`)
	squaredErrorLine    = regexp.MustCompile(`Mean squared error = (\S+)`)
	iterationLimitLine  = regexp.MustCompile(`reaching max number of iterations`)
)

// parseNumbers returns the number in each match of line.
func parseNumbers(line *regexp.Regexp, output string) []float64 {
	var numbers []float64
	for _, match := range line.FindAllStringSubmatch(output, -1) {
		if v, err := strconv.ParseFloat(match[1], 64); err == nil {
			numbers = append(numbers, v)
		}
	}
	return numbers
}

// parseLastNumber returns the number in the last match of line, or nil.
func parseLastNumber(line *regexp.Regexp, output string) *float64 {
	numbers := parseNumbers(line, output)
	if numbers == nil {
		return nil
	}
	return &numbers[len(numbers)-1]
}

// parseScore returns the accuracy as a fraction, or the RMSE, or nil.
func parseScore(output string) *float64 {
	if percent := parseLastNumber(accuracyLine, output); percent != nil {
		return new(*percent / 100)
	}
	if squared := parseLastNumber(squaredErrorLine, output); squared != nil {
		return new(math.Sqrt(*squared))
	}
	return nil
}

// libsvm trains and predicts as whole processes. If training times out, only its time is known. The
// objective is the sum over the pairs of classes.
func (l *runner) libsvm(ctx context.Context, f files, timeout float64, flags ...string) (result, error) {
	model := l.path("libsvm.model")
	training, err := l.runPeer(ctx, peer.SVMTrain, job{args: append(flags, f.train, model), timeout: timeout})
	if err != nil || !training.finished() {
		return result{fit: training.timing}, err
	}
	prediction, err := l.runPeer(ctx, peer.SVMPredict, job{args: []string{f.test, model, l.path("predictions")}})
	if err != nil {
		return result{}, err
	}
	objectives, score := parseNumbers(objectiveLine, training.stdout), parseScore(prediction.stdout)
	if objectives == nil || score == nil {
		return result{}, errors.New("LIBSVM printed no objective or no score")
	}
	var objective float64
	for _, part := range objectives {
		objective += part
	}
	return result{training.timing, prediction.timing, max(training.peak, prediction.peak), &objective, score}, nil
}
