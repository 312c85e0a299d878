package mercer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer-ml/mercer/data"
)

// At a large C, rows at the edge of a tube make each Newton step short, however far away the optimum is.
func TestRowsAtAKinkDoNotEndAFitOnCenters(t *testing.T) {
	for _, seed := range []uint64{2453, 3540, 5617, 9371} {
		r := rand.New(rand.NewPCG(seed, 1))
		c := randomProblem(r, int(logUniform(r, 6, 100)))
		c.settings.Scale = data.ScaleNone
		usual := fitWith(t, c.settings, c.method, c.kernel, c.x, c.y).Summary()
		c.settings.Tolerance = 1e-5 * usual.Tolerance
		best := fitWith(t, c.settings, c.method, c.kernel, c.x, c.y).Summary()
		if usual.Centers == 0 || usual.Objective > 1.005*best.Objective {
			t.Errorf("seed %d: the objective on %d centers is %v, but can be %v", seed, usual.Centers, usual.Objective, best.Objective)
		}
	}
}
