package exec

import (
	"math"
	"testing"
)

func TestTasksAreFewAndWorthSending(t *testing.T) {
	for _, c := range []struct {
		jobs  int
		work  float64
		tasks int
	}{{1, 0, 1}, {50, 1e10, 50}, {325, 1e6, 8}, {10_000, 1e6, 100}, {10_000, math.Inf(1), 500}, {499_500, 1e9, 500}} {
		size := countJobsPerTask(c.jobs, c.work)
		if tasks := (c.jobs + size - 1) / size; tasks != c.tasks {
			t.Errorf("%+v: got %d tasks", c, tasks)
		}
	}
}
