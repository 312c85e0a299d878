package bridge

import (
	"context"
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
)

// The Python tests cover the operations. These cover the life cycle of a job, under the race detector.

func startOperation(t *testing.T, handle int64, operation func(*job, context.Context) error) {
	operations[t.Name()] = operation
	t.Cleanup(func() { Release(handle); delete(operations, t.Name()) })
	Start(handle, []byte(`{"operation": "`+t.Name()+`"}`))
}

func readReply(t *testing.T, handle int64) (r reply) {
	size := -1
	for size < 0 {
		size, _ = Wait(handle)
	}
	header := make([]byte, size)
	Read(handle, 0, header)
	if err := json.Unmarshal(header, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReleaseCancelsAJobAndWaitsForIt(t *testing.T) {
	hasStopped := false
	startOperation(t, 1, func(j *job, ctx context.Context) error {
		j.setProgress(mercer.Progress{Fraction: 0.25})
		<-ctx.Done()
		hasStopped = true
		return ctx.Err()
	})
	for {
		if size, fraction := Wait(1); size >= 0 {
			t.Fatal("the job finished before it was cancelled")
		} else if fraction == 0.25 {
			break
		}
	}
	if Release(1); !hasStopped || getJob(1) != nil {
		t.Error("the job outlived its release")
	}
}

func TestPanicOnAWorkerBecomesAFailure(t *testing.T) {
	startOperation(t, 2, func(j *job, _ context.Context) error {
		j.newPool().For(8, func(int) { panic("injected \xff") })
		return nil
	})
	if f := readReply(t, 2).Failure; f == nil || f.Kind != "internal" || !strings.Contains(f.Message, "injected") {
		t.Errorf("got the failure %+v, expected an internal one with the cause", f)
	}
}

func TestInvalidRequestBecomesAFailure(t *testing.T) {
	for _, encoded := range []string{`{`, `{"operation": "other"}`, `{"operation": "fit", "other": 1}`} {
		Start(3, []byte(encoded))
		if f := readReply(t, 3).Failure; f == nil || f.Kind != "value" {
			t.Errorf("the request %s gave the failure %+v", encoded, f)
		}
		Release(3)
	}
}
