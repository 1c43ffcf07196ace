package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cartouche/layer/driver"
)

// takeInside takes messages in the caller's transaction alone. With no reading it makes one.
func (qs *Queues) takeInside(ctx context.Context, tx Tx, r *request, s *reading) (messages []Message, err error) {
	err = qs.within(ctx, tx, driver.Write, r.Queue, func(conn driver.Tx) (err error) {
		if s == nil {
			if s, err = qs.readInside(ctx, conn, r); err != nil {
				return err
			}
		}
		s.conn = conn
		if r.InOrder && r.Mode != Browse {
			if blocked, err := s.blocked(ctx, r, false); blocked || err != nil {
				return err
			}
		}
		messages, err = s.take(ctx, r, r.Mode, (*queueTx).removeAndCount)
		if r.Mode == Lock && len(messages) > 0 {
			driver.LedgerOf(conn).Note(held(r.Queue), true)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return messages, nil
}

func (qs *Queues) readInside(ctx context.Context, conn driver.Tx, r *request) (*reading, error) {
	s, err := qs.startReading(ctx, conn, r.Source, false)
	if err != nil {
		return nil, err
	}
	if err := s.admit(ctx, r); err != nil || qs.pg != nil && !r.alone || !s.unsettled && !s.Exception {
		s.unsettled = false
		return s, err
	}
	names, err := qs.overdue(ctx, conn, false)
	for i := 0; err == nil && i < len(names); i++ {
		var v *queueTx
		if v, err = qs.open(ctx, conn, names[i], false); err == nil {
			err = v.settle(ctx, 0)
		}
	}
	if err != nil {
		return nil, err
	}
	return qs.startReading(ctx, conn, r.Source, false)
}

// handOver removes messages in the caller's transaction on PostgreSQL. A rollback would
// undo a count kept there, so they are first leased in another.
func (qs *Queues) handOver(ctx context.Context, conn driver.Tx, s *reading, r *request) ([]Message, error) {
	brief := *r
	brief.Lease = handover
	messages, err := qs.takeAside(ctx, s, &brief, Remove,
		func(v *queueTx, ctx context.Context, r *request, taken []delivery, messages []Message) error {
			// The caller's commit makes this one durable too.
			return cmp.Or(v.conn.Exec(ctx, "set local synchronous_commit = off"), v.lease(ctx, r, taken, messages))
		})
	if len(messages) == 0 || err != nil {
		return nil, err
	}
	receipts := make([]Receipt, len(messages))
	for i := range messages {
		receipts[i], messages[i].Receipt, messages[i].State = messages[i].Receipt, "", s.readyState()
	}
	qs.ifUndone(conn, func(ctx context.Context) {
		_ = qs.nack(ctx, nil, r.Queue, NackOptions{Reason: reasonUndone}, receipts, true) // or else the lease lapses
	})
	leases, err := parseReceipts(receipts)
	if err != nil {
		return nil, err
	}
	// A lease that has lapsed, but that no one has taken up, serves as well.
	v, kept := &queueTx{qs, s.definition, conn, s.at}, map[holder][]ID{}
	lost := false
	for _, l := range leases {
		if kept[l.holder], err = v.consumeLease(ctx, l, 0); err != nil {
			return nil, err
		}
		lost = lost || len(kept[l.holder]) < len(l.ids)
	}
	if !lost {
		return messages, nil
	}
	var ours []Message
	for i, m := range messages {
		if h, _, _ := parseReceipt(receipts[i]); slices.Contains(kept[h], m.ID) {
			ours = append(ours, m)
		}
	}
	return ours, nil
}

func (v *queueTx) readyState() State {
	if v.Exception {
		return Expired
	}
	return Ready
}

// ifUndone has mend called if the transaction does not commit.
func (qs *Queues) ifUndone(conn driver.Tx, mend func(context.Context)) {
	driver.LedgerOf(conn).OnEnd(func(committed bool) {
		if !committed {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			mend(ctx)
		}
	})
}

// removeAndCount is remove in a caller's transaction, whose rollback is then counted in another.
func (v *queueTx) removeAndCount(ctx context.Context, r *request, taken []delivery, _ []Message) error {
	v.ifUndone(v.conn, func(ctx context.Context) {
		err := v.on(ctx, nil, driver.Write, v.Name, func(v *queueTx) error {
			again, err := v.deliveries(ctx, "message"+v.sql.InUUIDs+" and queue || '' = $2 and state < 3"+v.sql.SkipLocked,
				v.ids(messageIDs(taken)), v.Name)
			if err != nil {
				return err
			}
			type attempt struct {
				key
				recipient string
				number    int64
			}
			undone := make(map[attempt]bool, len(taken))
			for _, d := range taken {
				undone[attempt{d.key, d.recipient, d.attempts}] = true
			}
			// Whoever has taken one since has counted for it.
			again = slices.DeleteFunc(again, func(d delivery) bool {
				return !undone[attempt{d.key, d.recipient, d.attempts}]
			})
			return v.fail(ctx, again, NackOptions{Reason: reasonUndone}, 1, r.InOrder)
		})
		if err != nil && !errors.Is(err, ErrNoQueue) {
			v.store.Notify(fmt.Sprintf("a rollback on queue %s was not counted as an attempt: %v", v.Name, err))
		}
	})
	return v.remove(ctx, r, taken, nil)
}
