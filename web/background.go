package web

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"cartouche/internal/parallel"
	"cartouche/internal/retry"
	"cartouche/layer"
	"cartouche/queue/propagate"
	"cartouche/queue/propagate/memo"
	"cartouche/stream"
	"cartouche/stream/rules"
	"cartouche/web/idap"
)

// loop is work that goes on beside the requests. It runs until ctx ends, or
// returns nil if the store will never have anything for it. Several servers may
// run it on one store, which may be read-only. While there is nothing to do it
// must write nothing, hold no transaction, and read about once a second at most.
type loop struct {
	name string
	run  func(ctx context.Context, store *layer.Store, log *slog.Logger) error
}

// loops lists all that a service runs until it closes.
func (s *Service) loops() []loop {
	return []loop{
		{"queue monitor", func(ctx context.Context, _ *layer.Store, _ *slog.Logger) error {
			s.queues.Run(ctx)
			return nil
		}},
		{"capture rules", func(ctx context.Context, store *layer.Store, _ *slog.Logger) error {
			return rules.Open(store, s.queues).Run(ctx, "")
		}},
		{"propagation", func(ctx context.Context, store *layer.Store, log *slog.Logger) error {
			return (&propagate.Runner{Store: store, Queues: s.queues, Allowed: s.options.Webhooks,
				Notice: idap.Notification}).Run(ctx, log)
		}},
		{"queue memos", func(ctx context.Context, store *layer.Store, _ *slog.Logger) error {
			return memo.Run(ctx, store)
		}},
		{"tiles", func(ctx context.Context, store *layer.Store, _ *slog.Logger) error { return store.KeepTiles(ctx) }},
		{"replication", stream.Run},
	}
}

const (
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// reminder is how often the log hears of a loop that keeps failing.
	reminder = 10 * time.Minute
)

// keep runs the loop until ctx ends, and starts it again after an error or a panic.
func (l loop) keep(ctx context.Context, store *layer.Store, log *slog.Logger) {
	log = log.With("loop", l.name)
	var told time.Time
	backoff := retry.Backoff{First: firstPause, Longest: longestPause}
	for {
		start := time.Now()
		err := parallel.Protect(func() error { return l.run(ctx, store, log) })
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(start) > 2*longestPause {
			backoff.Reset()
		}
		if failures := backoff.Failures() + 1; failures == 1 || time.Since(told) > reminder {
			details := []any{"error", err.Error(), "failures", failures}
			if crash, ok := errors.AsType[*parallel.Panic](err); ok {
				details = append(details, "stack", string(crash.Stack))
			}
			log.Error("background work failed, and will be tried again", details...)
			told = time.Now()
		}
		if backoff.Wait(ctx) != nil {
			return
		}
	}
}
