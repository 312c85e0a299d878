package mercer_test

import (
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/kernel"
)

// A fit on kernel values is many times slower, so it is no substitute while the features fit.
func TestAutoSpaceIsLiftedUnderAnyLimitThatHoldsTheFeatures(t *testing.T) {
	k := succeeded(kernel.Parse("poly(degree=3, coef0=1)"))
	x, y := cloudsFor(mercer.SVC{}, 1, 8000, 2)
	if space := fitWith(t, mercer.Settings{}, mercer.SVC{}, k, x, y).Summary().Space; space != mercer.SpaceLifted {
		t.Fatalf("without a limit the space is %v", space)
	}
	for limit := int64(1 << 20); ; limit += 1 << 20 {
		_, err := mercer.Settings{Memory: limit, Space: mercer.SpaceLifted}.Fit(t.Context(), mercer.SVC{}, k, x, y)
		if err != nil && limit < 64<<20 {
			continue
		}
		if space := fitWith(t, mercer.Settings{Memory: limit}, mercer.SVC{}, k, x, y).Summary().Space; space != mercer.SpaceLifted {
			t.Errorf("with Memory=%d the space is %v", limit, space)
		}
		return
	}
}
