// Package retry paces work that is tried again.
package retry

import (
	"context"
	"time"

	"cartouche/internal/sleep"
)

// Backoff is a pause that starts at First, and doubles with each failure up to Longest.
// It is for one goroutine.
type Backoff struct {
	First, Longest time.Duration
	failures       int
}

// After returns the pause that follows so many failures in a row, counting from 1.
func (b *Backoff) After(failures int) time.Duration {
	pause := b.First
	for ; failures > 1 && pause < b.Longest; failures-- {
		pause *= 2
	}
	return min(pause, b.Longest)
}

// Next counts a failure, and returns the pause that follows it.
func (b *Backoff) Next() time.Duration {
	b.failures++
	return b.After(b.failures)
}

// Wait counts a failure and pauses. It returns ctx's error if that ends first.
func (b *Backoff) Wait(ctx context.Context) error { return sleep.For(ctx, b.Next()) }

// Failures returns how many there have been since the last Reset.
func (b *Backoff) Failures() int { return b.failures }

// Reset follows a success.
func (b *Backoff) Reset() { b.failures = 0 }
