package bench

import (
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer/internal/peer"
)

func TestMedians(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		uneven := func() error { calls++; time.Sleep([]time.Duration{1e6, 200e6, 2e6}[calls%3]); return nil }
		actual, err := measureMedians(t.Context(), uneven, nil)
		if err != nil || actual[0].seconds != 0.002 || actual[1].finished() || calls != 3 {
			t.Errorf("got %v and %v after %d calls", actual, err, calls)
		}
		if _, err := measureMedians(t.Context(), uneven, func() error { return io.EOF }); !errors.Is(err, io.EOF) {
			t.Errorf("got the error %v", err)
		}
	})
}

func TestEstimateSerialFraction(t *testing.T) {
	const fraction, cores = 0.1, 8
	if actual := *estimateSerialFraction(1/(fraction+(1-fraction)/cores), cores); math.Abs(actual-fraction) > 1e-12 {
		t.Errorf("got %v", actual)
	}
}

func TestOneCore(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux pins a process")
	}
	l := newRunner(t)
	l.oneCore = true
	if p, err := l.runOnce(t.Context(), job{path: "nproc"}); strings.TrimSpace(p.stdout) != "1" {
		t.Errorf("the process had %q cores (%v)", p.stdout, err)
	}
}

var tiny = dataset{source: "tiny", generatorConfig: &generatorConfig{values: gaussian, rows: 60, features: 4, classes: 3, separation: 2}}

func TestEveryFormatIsReadBack(t *testing.T) {
	l := newRunner(t)
	for _, task := range readTasks() {
		task.data = tiny
		f, err := task.prepare(t.Context(), l, 50)
		check(t, err)
		if err := readAll(t.Context(), f.path, 50); err != nil {
			t.Errorf("%s: %v", task.name, err)
		}
	}
}

// A wrong layout of LIBSVM's structs would give it another problem than Mercer's.
func TestLibrarySolvesTheSameProblem(t *testing.T) {
	peer.SVMTrain.Require(t)
	peer.ScikitLearn.Require(t)
	l := newRunner(t)
	set, err := l.load(t.Context(), tiny)
	check(t, err)
	p := problem{form: svr, c: 3, gamma: 0.2}
	theirs, err := l.library(t.Context(), p, set.files, "", 60)
	check(t, err)
	for gamma, same := range map[float64]bool{0.2: true, 0.3: false} {
		p.gamma = gamma
		m, err := p.fit(t.Context(), set.train)
		check(t, err)
		var r row
		if theirs.check(&r, m, set.train.X); (r.failures == nil) != same || !(theirs.Fit > 0 && theirs.Predict > 0) {
			t.Errorf("with gamma %v: the faults are %q, and LIBSVM gave %+v", gamma, r.failures, theirs)
		}
	}
}
