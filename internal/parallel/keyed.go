package parallel

import (
	"context"
	"sync"
	"time"

	"cartouche/internal/sleep"
)

// Workload has the work to do for each key. Each runs until its context ends.
type Workload[Key comparable] map[Key]func(context.Context)

// PerKey keeps one worker running for each key that list gives, and asks it again at
// an interval. It starts those of new keys, and cancels those of keys that have gone.
// It returns nil when ctx ends, or else list's error, once every worker has stopped.
func PerKey[Key comparable](ctx context.Context, interval time.Duration, list func() (Workload[Key], error)) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running := map[Key]context.CancelFunc{}
	for ; ctx.Err() == nil; sleep.For(ctx, interval) {
		wanted, err := list()
		if err != nil && ctx.Err() == nil {
			return err
		}
		for key, stop := range running {
			if wanted[key] == nil {
				stop()
				delete(running, key)
			}
		}
		for key, work := range wanted {
			if running[key] == nil {
				own, stop := context.WithCancel(ctx)
				running[key] = stop
				workers.Go(func() { work(own) })
			}
		}
	}
	return nil
}
