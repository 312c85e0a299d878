package memlimit

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheMinimumKnownLimitApplies(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoCgroup }
	if actual := minLimit(math.MaxInt64, memlimit.Limit(16<<30), unknown, memlimit.Limit(1<<30), memlimit.Limit(math.MaxUint64)); actual != 1<<30 {
		t.Errorf("the limit is %d", actual)
	}
}

func TestSpareFollowsGOMEMLIMIT(t *testing.T) {
	const asChild = "MERCER_TEST_SPARE"
	if os.Getenv(asChild) != "" {
		debug.SetMemoryLimit(1 << 40)
		fmt.Println(ExtraBytes()>>20, ExtraBytesUpTo(1e30)>>20, ExtraBytesUpTo(40<<20)>>20, ExtraBytesUpTo(1<<20)>>20)
		return
	}
	for setting, expected := range map[string]string{"400MiB": "100 100 40 1\n", "40MiB": "32 32 32 1\n"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), asChild+"=1", "GOMEMLIMIT="+setting)
		if actual, err := child.Output(); err != nil || string(actual[:min(len(actual), len(expected))]) != expected {
			t.Errorf("with %s: got %q (%v), expected %q", setting, actual, err, expected)
		}
	}
}

func TestTuneCollectorSetsTheSoftLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	TuneCollector()
	for start := time.Now(); debug.SetMemoryLimit(-1) == math.MaxInt64 && time.Since(start) < time.Minute; {
		runtime.GC()
	}
	if actual, percent := debug.SetMemoryLimit(-1), debug.SetGCPercent(100); actual >= getSystemLimit() || actual < getSystemLimit()/2 || percent != 100 {
		t.Errorf("the collector has %d bytes of %d, and GOGC=%d", actual, getSystemLimit(), percent)
	}
}
