package libsvm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/memlimit"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/exec"
)

// CrossValidate predicts each row from a model that is fitted without its fold, as svm-train -v does. It also returns
// the report of each fit. The folds are those that LIBSVM draws on Linux, stratified if there are classes. As many
// folds as rows, or more, leave out one row at a time.
func (p Parameters) CrossValidate(ctx context.Context, x data.Samples[data.Vector], y []float64, folds int) ([]float64, []Report, error) {
	p, err := p.resolve(x, y)
	if err != nil {
		return nil, nil, err
	}
	if folds = min(folds, len(y)); folds < 2 {
		return nil, nil, errors.New("cross-validation needs at least 2 folds and 2 rows")
	}
	classifies := p.Type.Task() == mercer.Classification
	p.Probability = p.Probability && classifies // No other prediction depends on them.
	order, jobs := assignFolds(y, folds, classifies && folds < len(y))
	shared := foldData{p, x, y, order, fitBytes(x), p.Type == NuSVC && p.Nu <= getMaxFeasibleNu(y)}

	// Folds run concurrently as long as each gets a large enough kernel cache.
	requiredBytes := shared.fitBytes + min(256<<20, 8*int64(len(y))*int64(len(y)))
	env := exec.Env{Pool: parallel.New(0), MemoryBudget: int(min(max(p.getCacheOverride(), int64(memlimit.ExtraBytes()))+2*requiredBytes, math.MaxInt))}
	results, err := exec.Batch[foldData, foldResult, foldJob]{Shared: shared, Jobs: jobs, RequiredBytes: int(min(requiredBytes, math.MaxInt))}.Run(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	predictions, reports := make([]float64, len(y)), make([]Report, len(jobs))
	for i, result := range results {
		for k, row := range order[jobs[i].Start:jobs[i].End] {
			predictions[row] = result.predictions[k]
		}
		reports[i] = result.report
	}
	return predictions, reports, nil
}

// foldJob holds out a range of the shuffled rows.
type foldJob struct{ Start, End int }

type foldData struct {
	Parameters
	x        data.Samples[data.Vector]
	y        []float64
	order    []int
	fitBytes int64
	feasible bool // is Nu, on all the rows
}

type foldResult struct {
	predictions []float64
	report      Report
}

// Run implements exec.Job.
func (j foldJob) Run(ctx context.Context, env exec.Env, d foldData) (result foldResult, err error) {
	trainRows, testRows := slices.Concat(d.order[:j.Start], d.order[j.End:]), d.order[j.Start:j.End]
	if len(trainRows) == 0 {
		return result, fmt.Errorf("each of the %d rows is in a class of its own: if the label is a quantity, use a regression", len(testRows))
	}
	y := data.Numbers(d.y...).Subset(trainRows).Values
	if d.feasible {
		d.Nu = min(d.Nu, getMaxFeasibleNu(y)) // A fold's classes can be slightly less balanced than those of all rows.
	}
	settings := mercer.Settings{Memory: d.fitBytes + int64(env.MemoryBudget)}
	f, report, err := d.train(ctx, settings, data.Subset(d.x, trainRows), y)
	if err != nil {
		return result, remapRowError(err, trainRows)
	}
	if result.report = report; d.Probability {
		result.predictions, _, err = f.Probabilities(ctx, data.Subset(d.x, testRows))
	} else {
		result.predictions, err = f.Predict(ctx, data.Subset(d.x, testRows))
	}
	return result, remapRowError(err, testRows)
}

// getMaxFeasibleNu returns the maximum Nu that is feasible for every pair of classes.
func getMaxFeasibleNu(y []float64) float64 {
	_, members := groupByLabel(y)
	minCount, maxCount := len(y), 0
	for _, rows := range members {
		minCount, maxCount = min(minCount, len(rows)), max(maxCount, len(rows))
	}
	return 2 * float64(minCount) / float64(minCount+maxCount)
}

// assignFolds shuffles each class, or all rows as one, and gives each fold an even slice of each. It returns the rows fold by
// fold, and the folds that have any.
func assignFolds(y []float64, folds int, stratified bool) (order []int, jobs []foldJob) {
	groups := [][]int{makeRange(0, len(y))}
	if stratified {
		labels, members := groupByLabel(y)
		groups = nil
		for _, label := range labels {
			groups = append(groups, members[label])
		}
	}
	random := newGNURandom()
	for _, rows := range groups {
		for i := range rows {
			j := i + random.next()%(len(rows)-i)
			rows[i], rows[j] = rows[j], rows[i]
		}
	}
	for fold := range int64(folds) {
		start := len(order)
		for _, rows := range groups {
			size := int64(len(rows))
			order = append(order, rows[fold*size/int64(folds):(fold+1)*size/int64(folds)]...)
		}
		if len(order) > start {
			jobs = append(jobs, foldJob{start, len(order)})
		}
	}
	return order, jobs
}

// gnuRandom gives the numbers of the GNU C library's rand before any call to srand. With the same folds, a search
// finds the scores that it found with LIBSVM. Each word is the sum of those 3 and 31 before it.
type gnuRandom struct {
	words [31]uint32
	at    int
}

func newGNURandom() *gnuRandom {
	r := &gnuRandom{at: 3}
	for i, word := 0, uint64(1); i < len(r.words); i, word = i+1, word*16807%math.MaxInt32 {
		r.words[i] = uint32(word)
	}
	for range 10 * len(r.words) {
		r.next()
	}
	return r
}

func (r *gnuRandom) next() int {
	word := &r.words[r.at]
	*word += r.words[(r.at+len(r.words)-3)%len(r.words)]
	r.at = (r.at + 1) % len(r.words)
	return int(*word >> 1)
}
