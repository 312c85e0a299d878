package tune

import (
	"context"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/internal/kernelspec"
	"github.com/mercer-ml/mercer/internal/kerneltree"
	"github.com/mercer-ml/mercer/metric"
)

// Above maxExactLogisticRows, a logistic model that the search selects is fitted on logisticCenters centers.
const maxExactLogisticRows, logisticCenters = 1000, 500

// canSelectMethod reports whether this is an adaptive search on imbalanced classes, with a metric that rewards a good
// ranking and a kernel that is positive semidefinite, as Logistic requires.
func (c *searchState[S]) canSelectMethod() bool {
	if d := kernelspec.Lookup(c.study.kernel); d == nil || d.Index(kernelspec.Degree) >= 0 || !kerneltree.IsPositiveDefinite(c.study.kernel) {
		return false
	}
	goal := c.settings.Threshold
	if goal.Value != nil && !c.settings.Probability { // It is a score of SVC, which would become a probability.
		return false
	}
	return c.settings.Grid == nil && (!c.settings.Metric.ScoresClasses() || goal.IsSet()) &&
		c.study.method.Task() == mercer.Classification && isImbalanced(c.study.y, c.settings.Weights)
}

// selectMethod switches from SVC to Logistic if the classes overlap. Where the rare class is nowhere the more probable
// one, the hinge loss is minimized by a constant, so SVC's scores are noise; the logistic loss still estimates the
// probabilities. The test is whether one cross-validation of SVC removes half of the majority classifier's errors.
func (c *searchState[S]) selectMethod(ctx context.Context) error {
	const pilotCostFactor, expectedTrialCount = 4, 20
	s, method := c.settings, c.study.method
	s.Metric, s.Probability = metric.Accuracy, false
	if err := c.configure(method, s); err != nil {
		return err
	}
	c.study.scoring.Threshold = nil
	c.progress.setRemainingFits(expectedTrialCount * c.Folds)
	if err := c.runTrials(ctx, c.env.Child("pilot"), []mercer.Point{{C: pilotCostFactor * c.defaultC}}); err != nil {
		return err
	}
	s = c.settings
	if pilot, found := c.Winner(); found && c.Baseline != nil && 1-*pilot.Score > (1-*c.Baseline)/2 {
		method = mercer.Logistic{}
		if s.Centers == 0 && s.Space == mercer.SpaceAuto && !kerneltree.IsLinear(c.study.kernel) && c.study.y.Len() > maxExactLogisticRows {
			s.Centers = logisticCenters
		}
	}
	return c.configure(method, s)
}
