package propagate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"cartouche/internal/parallel"
	"cartouche/internal/retry"
	"cartouche/internal/sleep"
	"cartouche/layer"
	"cartouche/queue"
)

// Runner does a store's propagations. Any number may run, in any processes.
type Runner struct {
	Store  *layer.Store
	Queues *queue.Queues
	// Allowed is where webhooks and notices may go.
	Allowed Allowed
	// Notice, unless nil, lets Run do notices too.
	Notice Notice

	// Tests shorten the second between looks and the life of a claim, and kill a worker before a step.
	interval, term time.Duration
	before         func(step string) error
}

func (r *Runner) tick() time.Duration { return cmp.Or(r.interval, time.Second) }

func (r *Runner) beforeStep(step string) error {
	if r.before == nil {
		return nil
	}
	return r.before(step)
}

// Once forwards the messages that are ready, even if a retry is not yet due, and
// returns how many. It waits for any other process that is at work on them.
func (r *Runner) Once(ctx context.Context, p Propagation) (sent int, err error) {
	if p.Token != "" && r.Notice == nil {
		return 0, invalid("it is a registered notification, which only the service sends")
	}
	w := r.worker(p)
	defer w.close()
	if err := w.open(ctx); err != nil {
		return 0, err
	}
	for {
		n, err := w.drain(ctx)
		sent += n
		if !errors.Is(err, errBusy) {
			return sent, err
		}
		sleep.For(ctx, r.tick()/4)
	}
}

// Run keeps every propagation going, those added later too, until ctx ends or
// the store cannot be read. While idle it writes nothing.
func (r *Runner) Run(ctx context.Context, log *slog.Logger) error {
	return parallel.PerKey(ctx, r.tick(), func() (parallel.Workload[Propagation], error) {
		entries, err := List(ctx, r.Store)
		wanted := parallel.Workload[Propagation]{}
		for _, e := range entries {
			if e.Token == "" || r.Notice != nil {
				wanted[e.Propagation] = func(ctx context.Context) {
					r.worker(e.Propagation).keep(ctx, log.With("propagation", e.Name))
				}
			}
		}
		return wanted, err
	})
}

// keep works until ctx ends. The log hears when failures start and end, and
// seldom in between.
func (w *worker) keep(ctx context.Context, log *slog.Logger) {
	defer w.close()
	// This is for failures that could not be recorded. Those that were have a time to retry.
	backoff := retry.Backoff{First: w.tick(), Longest: 8 * w.tick()}
	for ctx.Err() == nil {
		var sent int
		err := parallel.Protect(func() (err error) {
			sent, err = w.turn(ctx)
			return err
		})
		switch _, idle := err.(onStandby); {
		case ctx.Err() != nil:
		case idle || errors.Is(err, errBusy) || errors.Is(err, ErrNotFound):
			sleep.For(ctx, w.tick())
		case err != nil:
			if failures := backoff.Failures() + 1; failures == 1 || failures > 8 && failures&(failures-1) == 0 {
				log.Warn("propagation failed, and will be tried again", "error", err.Error(), "failures", failures)
			}
			w.close() // the link or the secret may be mended
			backoff.Wait(ctx)
		case sent > 0 && backoff.Failures() > 0:
			log.Info("propagation works again")
			backoff.Reset()
		}
	}
}

// turn waits until there is something to do, or for a while, and does it.
func (w *worker) turn(ctx context.Context) (sent int, err error) {
	// A process that lacks the secret or the leave claims nothing, since another may have both.
	if err := w.open(ctx); err != nil {
		return 0, err
	}
	e, told, err := w.look(ctx)
	if err != nil {
		return 0, err
	}
	if now := time.Now(); now.Before(e.Retry) || now.Before(e.Claimed) && e.Worker != w.id {
		sleep.For(ctx, w.tick())
		return 0, nil
	}
	if e.Held == 0 && e.Failures == 0 {
		// The wait has an end, since another worker may die with messages in hand.
		wait := 5 * w.tick()
		// where waiting means asking the file 200 times a second
		if w.Store.IsEmbedded() && time.Since(e.LastSent) > 2*wait {
			wait = 0
			sleep.For(ctx, w.tick()/2)
		}
		ready, err := w.Queues.Listen(ctx, wait, queue.Source{Queue: w.p.Queue, Consumer: w.p.Consumer})
		if err == nil && len(ready) == 0 || ctx.Err() != nil {
			return 0, nil
		}
		if err == nil && w.p.Token != "" {
			if fresh, _, err := w.unannounced(ctx, told); err == nil && len(fresh) == 0 {
				sleep.For(ctx, w.tick())
				return 0, nil
			}
		}
		// An error comes up again in drain, which records it.
		if now, _, err := w.look(ctx); err != nil || now.Status != e.Status {
			return 0, err
		}
	}
	if sent, err = w.drain(ctx); sent == 0 && err == nil {
		sleep.For(ctx, w.tick()) // what is ready stands behind a lease or a retry
	}
	return sent, err
}
