package propagate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"sync"
	"time"

	"cartouche/internal/retry"
	"cartouche/internal/sleep"
	"cartouche/layer/driver"
	"cartouche/queue"
)

const (
	// claimTerm is how soon another worker takes over from one that has died, and
	// handover the lease that lasts until messages are recorded as on their way.
	claimTerm, handover = 5 * time.Second, 10 * time.Second
	// endless is the lease of a message that is on its way.
	endless = 20 * 365 * 24 * time.Hour
	// A batch grows towards these.
	batchMessages, batchBytes = 1000, 1 << 20
	webhookBatch              = 64
	longestPause              = 5 * time.Minute
)

// onStandby says that the worker's own store is a standby, so the work is its primary's.
type onStandby struct{ error }

// errBusy means that another process is at work on the propagation.
var errBusy = errors.New("another process is at work on it")

// worker runs one propagation. Each step is a transaction that checks the row
// anew, so any number of workers may try, and any may die between two steps.
type worker struct {
	*Runner
	p     Propagation
	id    string
	to    destination
	batch int
}

func (r *Runner) worker(p Propagation) *worker {
	return &worker{Runner: r, p: p, id: rand.Text(), batch: 8}
}

func (w *worker) open(ctx context.Context) error {
	switch {
	case w.to != nil:
	case w.p.Stream == "":
		return errSpoilt
	case w.p.URL != "":
		hook, err := openWebhook(w.p, w.Allowed)
		if err != nil {
			return err
		}
		w.to = hook
	default:
		in, err := w.openInbox(ctx, w.p)
		if err != nil {
			return err
		}
		w.to = in
	}
	return nil
}

func (w *worker) close() {
	if w.to != nil {
		w.to.close()
		w.to = nil
	}
}

// step changes the row and claims it. Another's claim stops only the first step and
// the last, so that a slow worker's progress counts.
func (w *worker) step(ctx context.Context, name string, change func(*row) error) error {
	if err := w.beforeStep(name); err != nil {
		return err
	}
	return edit(ctx, w.Store, w.p.Name, func(r *row) error {
		if r.Propagation != w.p {
			return ErrNotFound
		} else if (name == "claim" || name == "finish") && r.Worker != w.id && time.Now().Before(r.Claimed) {
			return errBusy
		}
		r.Worker, r.Claimed = w.id, time.Now().UTC().Add(w.claim())
		return change(r)
	})
}

// claim is how long a claim lasts. A webhook would see a repeat, so it gets more slack.
func (w *worker) claim() time.Duration {
	if w.p.URL != "" {
		return cmp.Or(w.term, 2*claimTerm)
	}
	return cmp.Or(w.term, claimTerm)
}

// renew keeps the worker's claim alive until stop is called. A receiver may take an hour
// to answer, and a claim as long as that would outlast a worker that dies.
func (w *worker) renew(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep.For(ctx, w.claim()/4) == nil {
			_ = edit(ctx, w.Store, w.p.Name, func(r *row) error { // or the claim lapses
				if r.Worker != w.id {
					return errBusy
				}
				r.Claimed = time.Now().UTC().Add(w.claim())
				return r.save(ctx, nil)
			})
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// drain forwards messages until none is ready, and returns how many.
func (w *worker) drain(ctx context.Context) (sent int, err error) {
	var held inFlight
	var position int64
	err = w.step(ctx, "claim", func(r *row) (err error) {
		if held, err = loadInFlight(ctx, r.tx.Conn(), r.Name); err != nil {
			return err
		}
		position = r.Sent + r.Skipped
		return r.save(ctx, nil)
	})
	if errors.Is(err, driver.ErrStandby) {
		return 0, onStandby{err}
	} else if err != nil {
		return 0, err
	}
	if w.p.URL != "" {
		defer w.renew(ctx)()
	}
	if w.p.Token != "" {
		sent, err = w.tell(ctx, held.Told)
	} else {
		sent, err = w.forward(ctx, position, held)
	}
	return sent, w.finish(ctx, err)
}

func (w *worker) forward(ctx context.Context, position int64, held inFlight) (sent int, err error) {
	for ctx.Err() == nil {
		if len(held.Messages) == 0 {
			if held, err = w.take(ctx, position); err != nil || len(held.Messages) == 0 {
				return sent, err
			}
		}
		if err := w.beforeStep("deliver"); err != nil {
			return sent, err
		}
		n, failure := w.to.deliver(ctx, Batch{w.p.Stream, position, held.Messages})
		if n > 0 {
			if held, err = w.settle(ctx, position, held, n); err != nil {
				return sent, err
			}
			sent, position = sent+n, position+int64(n)
		}
		if failure != nil {
			return sent, fmt.Errorf("message %s: %w", held.Messages[0].ID, failure)
		}
	}
	return sent, ctx.Err()
}

// briefly lets a step that has begun end, so that stopping costs no attempt and no repeat.
func briefly(ctx context.Context) (context.Context, func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, cancel) })
	return lasting, func() { stop(); cancel() }
}

// take leases the next messages, and gives them the positions after one.
func (w *worker) take(ctx context.Context, position int64) (held inFlight, err error) {
	ctx, done := briefly(ctx)
	defer done()
	messages, err := w.Queues.Lease(ctx, w.p.Queue,
		queue.DequeueOptions{Consumer: w.p.Consumer, Max: w.batch, InOrder: true, Lease: cmp.Or(w.term, handover)})
	if err != nil || len(messages) == 0 {
		return held, err
	}
	size, most := 1, batchMessages
	for _, m := range messages {
		held.Messages = append(held.Messages, messageOf(m))
		held.Receipts = append(held.Receipts, m.Receipt)
		size = size + len(m.Payload)
	}
	if w.p.URL != "" {
		most = webhookBatch
	}
	w.batch = max(1, min(4*len(messages), batchBytes*len(messages)/size, most))
	err = w.step(ctx, "hold", func(r *row) error {
		if r.Held > 0 || r.Sent+r.Skipped != position {
			return errBusy
		}
		if err := w.Queues.Extend(ctx, r.tx, w.p.Queue, endless, held.Receipts...); err != nil {
			return err
		}
		return r.save(ctx, &held)
	})
	// After any other error the step may have been committed, and the leases must stand.
	if errors.Is(err, errBusy) || errors.Is(err, ErrNotFound) {
		_ = w.Queues.Nack(ctx, nil, w.p.Queue, queue.NackOptions{Uncounted: true}, held.Receipts...) // or they lapse
	}
	return held, err
}

// settle consumes the first n messages, which have arrived, and returns the rest.
func (w *worker) settle(ctx context.Context, position int64, held inFlight, n int) (inFlight, error) {
	ctx, done := briefly(ctx)
	defer done()
	rest, receipts := inFlight{Messages: held.Messages[n:], Receipts: held.Receipts[n:]}, held.Receipts[:n]
	record := func(r *row) error {
		if r.Sent+r.Skipped != position {
			return errBusy
		}
		if len(receipts) > 0 {
			if err := w.Queues.Ack(ctx, r.tx, w.p.Queue, receipts...); err != nil {
				return err
			}
		}
		r.succeed(n)
		return r.save(ctx, &rest)
	}
	err := w.step(ctx, "settle", record)
	if gone(err) { // some were removed from the queue meanwhile
		for _, receipt := range receipts {
			if err := w.Queues.Ack(ctx, nil, w.p.Queue, receipt); err != nil && !gone(err) {
				return rest, err
			}
		}
		receipts = nil
		err = w.step(ctx, "settle", record)
	}
	return rest, err
}

func (s *Status) succeed(n int) {
	s.Sent, s.LastSent, s.Failures, s.Error, s.Retry = s.Sent+int64(n), time.Now().UTC().Truncate(time.Millisecond),
		0, "", time.Time{}
}

// finish gives up the claim, and records a failure and when to try again.
func (w *worker) finish(ctx context.Context, failure error) error {
	stopped := ctx.Err() != nil
	ctx, done := briefly(ctx)
	defer done()
	err := w.step(ctx, "finish", func(r *row) error {
		r.Worker, r.Claimed = "", (time.Time{})
		switch {
		case failure == nil:
			r.Failures, r.Error, r.Retry = 0, "", time.Time{}
		case !stopped && !errors.Is(failure, errBusy):
			r.Failures, r.Error = r.Failures+1, strings.ToValidUTF8(fmt.Sprintf("%.500s", failure), "")
			r.Retry = time.Now().UTC().Add(w.pause(r.Failures, failure)).Truncate(time.Millisecond)
		}
		return r.save(ctx, nil)
	})
	return cmp.Or(failure, err)
}

// pause doubles with each failure, and varies so that senders do not return together.
func (w *worker) pause(failures int, failure error) time.Duration {
	backoff := retry.Backoff{First: w.tick(), Longest: longestPause}
	pause := backoff.After(failures)
	pause -= mathrand.N(pause / 4)
	if refused, ok := errors.AsType[*refusal](failure); ok {
		return max(pause, refused.pause)
	}
	return pause
}

// look reads the row without locking it.
func (w *worker) look(ctx context.Context) (e Entry, told []string, err error) {
	err = w.Store.Read(ctx, func(conn driver.Tx) (err error) {
		if e, err = get(ctx, conn, w.p.Name); err == nil && e.Token != "" {
			var c inFlight
			c, err = loadInFlight(ctx, conn, e.Name)
			told = c.Told
		}
		return err
	})
	return e, told, err
}
