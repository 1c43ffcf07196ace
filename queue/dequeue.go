package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cartouche/layer/driver"
)

// Mode says what Dequeue does to the messages that it returns.
type Mode int

// The modes.
const (
	Remove Mode = iota
	Browse      // leaves them as they are
	Lock        // keeps other consumers from them until the transaction ends
)

// DequeueOptions choose messages.
type DequeueOptions struct {
	// Consumer is a subscriber or a recipient, in a queue that has several.
	Consumer string
	// Mode is for Dequeue only.
	Mode Mode
	// Max is the most messages to return; the default is 1. A grouped queue gives
	// one whole group instead, unless the call selects or browses.
	Max int
	// MaxBytes ends a batch early, unless it is a group or one message. The default and the most is 64 MiB.
	MaxBytes int64
	// Wait is how long to wait for a first message, or Forever.
	Wait time.Duration
	// ID selects one message, even if its delay has not ended.
	ID ID
	// Correlation selects by that label. With a % in it, it is a LIKE pattern.
	Correlation string
	// Condition selects by CQL2, as a subscriber's rule does.
	Condition string
	// After is the Cursor of a message, to go on from.
	After string
	// Transform takes the place of the subscriber's.
	Transform string
	// NoPayload leaves the payloads out.
	NoPayload bool
	// Lease is for Lease only. The default is DefaultLease.
	Lease time.Duration
	// InOrder gives nothing while another of the consumer's messages is leased or
	// waits for a retry, so that none overtakes one that failed.
	InOrder bool
}

const (
	// pageSize is how many messages a condition is tested on at a time.
	pageSize = 1024
	// takeBytes ends a batch early, so that Max need not allow for large payloads.
	takeBytes = 64 << 20
	// handover is the lease that lasts until the caller's transaction holds the messages.
	handover = 2 * time.Second
)

// request is DequeueOptions that are checked.
type request struct {
	// alone says that the caller's transaction on PostgreSQL can have no other beside it.
	alone bool
	DequeueOptions
	Source
	after *key
}

func newRequest(name string, o DequeueOptions) (*request, error) {
	r := &request{DequeueOptions: o, Source: Source{name, o.Consumer}}
	r.Max, r.Lease = cmp.Or(o.Max, 1), cmp.Or(o.Lease, DefaultLease)
	switch {
	case o.Max > MaxBatch:
		return nil, fault(ErrTooLarge, "a batch has at most %d messages", MaxBatch)
	case o.Max < 0 || o.Lease < 0 || o.Wait < Forever:
		return nil, fault(ErrInvalid, "a count, a lease or a wait cannot be negative")
	case o.Mode < Remove || o.Mode > Lock:
		return nil, fault(ErrInvalid, "there is no mode %d", o.Mode)
	}
	if o.After != "" {
		after, err := parseCursor(o.After)
		if err != nil {
			return nil, err
		}
		r.after = &after
	}
	return r, cmp.Or(checkLabel("consumer's name", o.Consumer), checkLabel("correlation", o.Correlation))
}

func (r *request) condition() string {
	if !strings.Contains(r.Correlation, "%") {
		return r.Condition
	}
	like := "header.correlation like " + driver.Literal(r.Correlation)
	if r.Condition == "" {
		return like
	}
	return "(" + r.Condition + ") and " + like
}

// admit refuses a request that the queue can never answer.
func (v *queueTx) admit(ctx context.Context, r *request) error {
	switch consumer := r.Source.Consumer; {
	case v.DequeueStopped:
		return fault(ErrDequeueStopped, "dequeue is stopped on queue %s", v.Name)
	case v.Multiple && consumer == "":
		return fault(ErrNoConsumer, "queue %s has multiple consumers: say which subscriber or recipient this is", v.Name)
	case !v.Multiple && consumer != "":
		return fault(ErrInvalid, "queue %s has one consumer, who has no name", v.Name)
	}
	if _, err := v.compile(ctx, v.definition, r.Condition, false); err != nil {
		return err
	}
	_, err := v.compile(ctx, v.definition, r.Transform, true)
	return err
}

// Dequeue returns messages in order, or none if the wait ends first. If tx rolls
// back after Remove, that counts as a failed attempt. Inside a transaction on
// SQLite, or behind a pooler with no other session, it never waits, since nothing could arrive.
func (qs *Queues) Dequeue(ctx context.Context, tx Tx, name string, options DequeueOptions) ([]Message, error) {
	r, err := newRequest(name, options)
	if err != nil {
		return nil, err
	}
	if tx == nil {
		return qs.await(ctx, r, func(s *reading) ([]Message, error) {
			return qs.takeAside(ctx, s, r, r.Mode, (*queueTx).remove)
		})
	}
	conn := tx.Conn()
	if qs.pg == nil {
		return qs.takeInside(ctx, tx, r, nil)
	}
	ledger := driver.LedgerOf(conn)
	if ledger.Borrowed && r.Mode != Browse {
		level, err := driver.Value[string](ctx, conn, "select current_setting('transaction_isolation')")
		if err != nil || !strings.HasPrefix(level, "read ") {
			return nil, cmp.Or(err, fault(ErrInvalid, "a transaction that dequeues must be READ COMMITTED"))
		}
	}
	if alone, err := qs.pg.IsAlone(ctx, conn); err != nil {
		return nil, err
	} else if alone {
		r.alone = true
		return qs.takeInside(ctx, tx, r, nil)
	}
	own := ledger.Noted(filled(name)) != nil
	messages, err := qs.await(ctx, r, func(s *reading) ([]Message, error) {
		if r.Mode == Remove && ledger.Noted(held(name)) == nil {
			if messages, err := qs.handOver(ctx, conn, s, r); len(messages) > 0 || err != nil || !own {
				return messages, err
			}
		}
		if own {
			s = nil
		}
		return qs.takeInside(ctx, tx, r, s)
	})
	if own && errors.Is(err, ErrNoQueue) { // the transaction has made it
		return qs.takeInside(ctx, tx, r, nil)
	}
	return messages, err
}

// Lease takes messages for a time, and commits that as an attempt. Each comes back
// for a retry unless its receipt is given to Ack before the lease ends.
func (qs *Queues) Lease(ctx context.Context, name string, options DequeueOptions) ([]Message, error) {
	r, err := newRequest(name, options)
	if err != nil {
		return nil, err
	}
	return qs.await(ctx, r, func(s *reading) ([]Message, error) {
		return qs.takeAside(ctx, s, r, Remove, (*queueTx).lease)
	})
}

// await calls try with a fresh reading until it gives messages or the wait is over.
func (qs *Queues) await(
	ctx context.Context, r *request, try func(*reading) ([]Message, error),
) (messages []Message, err error) {
	err = qs.wait(ctx, r.Wait, []Source{r.Source}, func() (bool, time.Duration, error) {
		s, err := qs.look(ctx, r.Source)
		if err != nil {
			return false, 0, err
		}
		if err := s.admit(ctx, r); err != nil {
			return false, 0, err
		}
		messages, err = try(s)
		return len(messages) > 0, s.untilDue(), err
	})
	if err != nil {
		return nil, err
	}
	return messages, nil
}

// An action is what is done to deliveries that are locked for removal.
type action func(v *queueTx, ctx context.Context, r *request, taken []delivery, messages []Message) error

// takeAside takes messages in a transaction of its own.
func (qs *Queues) takeAside(
	ctx context.Context, s *reading, r *request, mode Mode, act action,
) (messages []Message, err error) {
	if !s.hasReady() && !s.unsettled && r.ID == (ID{}) {
		return nil, nil
	}
	access := driver.Write
	if mode == Browse {
		access = driver.Read
	}
	err = qs.within(ctx, nil, access, r.Queue, func(conn driver.Tx) (err error) {
		here := *s
		here.queueTx = &queueTx{qs, s.definition, conn, s.at}
		if mode != Browse && r.InOrder {
			if blocked, err := here.blocked(ctx, r, true); blocked || err != nil {
				return err
			}
		}
		if mode != Browse && (qs.pg == nil || r.InOrder) { // things may have moved while we waited our turn
			fresh, err := qs.startReading(ctx, conn, r.Source, true)
			if err != nil {
				return err
			}
			here = *fresh
		}
		messages, err = here.take(ctx, r, mode, act)
		return err
	})
	return messages, err
}

// blocked reports whether a message that the consumer took in order is still open. With
// turn, no one else takes any in order until the transaction ends.
func (v *queueTx) blocked(ctx context.Context, r *request, turn bool) (bool, error) {
	if turn {
		if err := v.conn.Lock(ctx, inOrderLock+v.Name+" "+r.Source.Consumer); err != nil {
			return false, err
		}
	}
	open, err := v.deliveries(ctx, "queue = $1 and consumer = $2 and blocking limit 1", v.Name, r.Source.Consumer)
	return len(open) > 0, err
}

// take picks messages, and acts on them if the mode is Remove.
func (s *reading) take(ctx context.Context, r *request, mode Mode, act action) ([]Message, error) {
	taken, err := s.pick(ctx, r, mode)
	if len(taken) == 0 || err != nil {
		return nil, err
	}
	messages, err := s.fetch(ctx, taken, !r.NoPayload)
	if err != nil {
		return nil, err
	}
	if mode == Remove {
		for i := range messages {
			messages[i].Attempts++
		}
		if err := act(s.queueTx, ctx, r, taken, messages); err != nil {
			return nil, err
		}
	}
	messages = slices.DeleteFunc(messages, func(m Message) bool { return m.Kind == "" })
	transform := r.Transform
	if i := s.subscriber(r.Source.Consumer); i >= 0 {
		transform = cmp.Or(transform, s.Subscribers[i].Transform)
	}
	if transform != "" && !r.NoPayload {
		err = s.transform(ctx, transform, messages)
	}
	return messages, err
}

// remove consumes deliveries at once.
func (v *queueTx) remove(ctx context.Context, _ *request, taken []delivery, _ []Message) error {
	var alone, shared []delivery
	for _, d := range taken {
		if d.shared {
			shared = append(shared, d)
		} else {
			alone = append(alone, d)
		}
	}
	for i, some := range [...][]delivery{alone, shared} {
		if len(some) > 0 {
			if _, err := v.consume(ctx, i == 1, 1, v.sql.InRows, v.rows(some)); err != nil {
				return err
			}
		}
	}
	return nil
}
