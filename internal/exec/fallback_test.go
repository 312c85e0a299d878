package exec

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// offlineStoreRemote is a Remote whose store never responds.
type offlineStoreRemote struct{ Remote }

func (offlineStoreRemote) Put(ctx context.Context, _ []byte) (codec.Hash, error) {
	<-ctx.Done()
	return codec.Hash{}, context.Cause(ctx)
}

func TestLocalFallbackStartsAfterTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var localStart time.Time
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
		defer cancel()
		run := func(env Env) (err error) {
			if distributed, ok := env.Executor.(Distributed); ok {
				_, err = distributed.Remote.Put(ctx, nil)
			} else {
				localStart = time.Now()
			}
			return err
		}
		env := Env{Executor: Distributed{offlineStoreRemote{}}}
		deadline := time.Now().Add(time.Hour)
		if err := RunWithLocalFallback(env, deadline, run); err != nil || localStart.Sub(deadline) != 20*time.Second {
			t.Errorf("got %v, and a local run %v after the deadline", err, localStart.Sub(deadline))
		}
		if err := RunWithLocalFallback(env, time.Time{}, run); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("without a deadline, got %v", err)
		}
	})
}
