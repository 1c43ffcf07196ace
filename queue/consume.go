package queue

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Blameless marks a handler's error as no fault of the messages, so that Consume counts no attempt.
func Blameless(err error) error { return blameless{err} }

type blameless struct{ error }

func (b blameless) Unwrap() error { return b.error }

func receiptsOf(messages []Message) []Receipt {
	receipts := make([]Receipt, len(messages))
	for i := range messages {
		receipts[i] = messages[i].Receipt
	}
	return receipts
}

// Consume leases one batch, and extends the lease for as long as handle runs. It then
// acknowledges the batch and returns its size, or gives it back with handle's error,
// which it returns. Handle's context ends if the lease is lost.
func (qs *Queues) Consume(
	ctx context.Context, name string, options DequeueOptions, handle func(context.Context, []Message) error,
) (int, error) {
	messages, err := qs.Lease(ctx, name, options)
	if len(messages) == 0 {
		return 0, err
	}
	receipts, lease := receiptsOf(messages), cmp.Or(options.Lease, DefaultLease)
	// What has been handled must be acknowledged, even after an interruption.
	lasting := context.WithoutCancel(ctx)
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	handled, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-handled:
				return
			case <-time.After(lease / 3):
			}
			if err := qs.Extend(lasting, nil, name, lease, receipts...); errors.Is(err, ErrLeaseLost) ||
				errors.Is(err, ErrNoQueue) {
				lose(leaseLost(name, len(receipts)))
				return
			}
		}
	}()
	func() {
		defer close(handled)
		err = handle(held, messages)
	}()
	<-stopped
	if err != nil {
		_, uncounted := errors.AsType[blameless](err)
		// or else the lease lapses
		_ = qs.Nack(lasting, nil, name, NackOptions{Reason: err.Error(), Uncounted: uncounted}, receipts...)
		if lost := context.Cause(held); errors.Is(lost, ErrLeaseLost) {
			return 0, lost
		}
		return 0, err
	}
	if err := qs.Ack(lasting, nil, name, receipts...); err != nil {
		return 0, err
	}
	return len(messages), nil
}
