// Package progress carries a listener for long work in a context.
package progress

import "context"

// Listener hears how much of a step is done, from 0 to 1. Any goroutine may call it.
type Listener func(step string, done float64)

type key struct{}

// With returns a context whose work reports to listener.
func With(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, key{}, listener)
}

// Report tells the context's listener, if it has one.
func Report(ctx context.Context, step string, done float64) {
	if listener, ok := ctx.Value(key{}).(Listener); ok {
		listener(step, done)
	}
}
