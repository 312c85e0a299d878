package solver

import "context"

// WithAbort returns a context that abortOnError cancels when it is given a non-nil error, which becomes the cause. A
// solver that checks for cancellation in every loop uses it to stop, from any goroutine, when a matrix operation fails.
func WithAbort(parent context.Context) (ctx context.Context, abortOnError func(error), release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	return ctx, func(err error) {
		if err != nil {
			cancel(err)
		}
	}, func() { cancel(nil) }
}
