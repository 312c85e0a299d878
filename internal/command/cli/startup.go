package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// newSignalContext returns a context that an interrupt cancels. The handler starts two threads, so it is installed
// concurrently. Until then a signal ends the process, as it does during package initialization.
func newSignalContext() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		signalCtx, _ := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // Exiting unregisters the handler.
		<-signalCtx.Done()
		cancel(context.Cause(signalCtx))
	}()
	return ctx
}

// growStack gives the goroutine a stack that is large enough for a fit. Growing it later, from deep calls, would read
// the metadata of every frame, which takes a page fault for each.
//
//go:noinline
func growStack(index int) byte {
	var frame [24 << 10]byte
	return frame[index]
}
