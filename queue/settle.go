package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
)

// settleRows is how many timed moves one statement makes.
const settleRows = 10_000

// Why a message is in an exception queue.
const (
	reasonExpired = "it expired"
	reasonLapsed  = "its consumer did not finish"
	reasonUndone  = "its dequeue was rolled back"
)

// settleAside makes a queue's timed moves in a transaction of its own.
func (qs *Queues) settleAside(ctx context.Context, name string, from int64) error {
	return qs.on(ctx, nil, driver.Write, name, func(v *queueTx) error {
		if qs.pg != nil {
			// Taking turns keeps a group whole. What a crash loses here is simply done again.
			err := cmp.Or(v.conn.Lock(ctx, settleLock+name), v.conn.Exec(ctx, "set local synchronous_commit = off"),
				v.conn.Exec(ctx, `delete from cartouche_arrivals where queue = $1 and xid < coalesce(
					(select xid from cartouche_arrivals where queue = $1 and at >= $2 order by xid limit 1), txid_current())`, name, v.at-arrivalLife))
			if err != nil {
				return err
			}
		}
		return v.settle(ctx, from)
	})
}

// settleAll makes the timed moves of every queue, and with trim drops their old arrivals too.
func (qs *Queues) settleAll(ctx context.Context, trim bool) error {
	var names []string
	err := qs.within(ctx, nil, driver.Read, "", func(conn driver.Tx) (err error) {
		names, err = qs.overdue(ctx, conn, trim)
		return err
	})
	for _, name := range names {
		if failure := qs.settleAside(ctx, name, 0); !errors.Is(failure, ErrNoQueue) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

func (qs *Queues) overdue(ctx context.Context, conn driver.Tx, trim bool) ([]string, error) {
	sql := "select name from cartouche_queues where (select min(due) from cartouche_deliveries where queue = name and due <= (select " + qs.sql.Now() + ")) is not null"
	if trim && qs.pg != nil {
		sql += fmt.Sprintf(" or (select at from cartouche_arrivals where queue = name order by xid limit 1) < %s - %d",
			qs.sql.Now(), 2*arrivalLife)
	}
	return driver.All[string](ctx, conn, sql)
}

// settle makes the moves that have fallen due since a time. Deliveries that another
// transaction holds are left to it.
func (v *queueTx) settle(ctx context.Context, from int64) error {
	states := ""
	for from <= v.at {
		due, err := v.deliveries(ctx, fmt.Sprintf("queue = $1 and due between %d and %d%s order by due limit %d%s",
			from, v.at, states, settleRows, v.sql.SkipLocked), v.Name)
		if err != nil {
			return err
		}
		var done, pending []delivery
		for _, d := range due {
			if d.state == stateProcessed {
				done = append(done, d)
			} else {
				pending = append(pending, d)
			}
		}
		if forgotten, err := v.forget(ctx, done); err != nil {
			return err
		} else if !forgotten {
			states = " and state < 3"
		}
		if err := v.move(ctx, pending); err != nil || len(due) < settleRows {
			return err
		}
		from = due[len(due)-1].due
	}
	return nil
}

// forget deletes consumed deliveries, unless that would mean waiting.
func (v *queueTx) forget(ctx context.Context, done []delivery) (bool, error) {
	if len(done) == 0 {
		return true, nil
	}
	if v.pg != nil {
		if got, err := postgres.TryLock(ctx, v.conn, purgeLock); !got || err != nil {
			return false, err
		}
	}
	if err := v.conn.Exec(ctx, "delete from cartouche_deliveries where "+v.sql.InRows, v.rows(done)); err != nil {
		return false, err
	}
	return true, v.purge(ctx, messageIDs(done))
}

func (v *queueTx) spent(d *delivery) bool { return !v.Exception && d.attempts >= int64(v.MaxAttempts) }

// move makes the next move of deliveries whose delay, lease or life is over.
func (v *queueTx) move(ctx context.Context, due []delivery) error {
	var failed, resting, ready []delivery
	arrived, rest := nothingNew, v.RetryDelay.Microseconds()
	for _, d := range due {
		if d.state == stateLeased {
			d.reason = reasonLapsed
		}
		switch {
		case d.expires != 0 && d.expires <= v.at:
			d.reason = reasonExpired
			failed = append(failed, d)
		case v.spent(&d):
			d.reason = spentReason(&d)
			failed = append(failed, d)
		case d.state == stateLeased && d.due+rest > v.at:
			resting = append(resting, d)
			arrived.timed(v.at)
		default:
			ready = append(ready, d)
			arrived.ready(d.key)
			arrived.timed(d.expires)
		}
	}
	const reason = "reason = case state when 2 then '" + reasonLapsed + "' else reason end, "
	if err := v.set(ctx, resting, reason+"state = 1, lease = null, due = "+capped(fmt.Sprint("due + ", rest))); err != nil {
		return err
	}
	if err := v.set(ctx, ready, reason+"state = 0, lease = null, blocking = null, due = expires"); err != nil {
		return err
	}
	if len(due) > len(failed) {
		if err := v.arrive(ctx, arrived); err != nil {
			return err
		}
	}
	return v.giveUp(ctx, failed, "attempts = attempts")
}

func spentReason(d *delivery) string {
	if d.reason == "" {
		return fmt.Sprintf("attempt %d failed", d.attempts)
	}
	return fmt.Sprintf("attempt %d failed: %s", d.attempts, d.reason)
}

// giveUp moves deliveries to their exception queues, each with its reason. Count assigns their attempts.
func (v *queueTx) giveUp(ctx context.Context, failed []delivery, count string) error {
	if len(failed) == 0 {
		return nil
	}
	slices.SortFunc(failed, func(a, b delivery) int { return a.compare(b.key) })
	messages, err := v.fetch(ctx, failed, false)
	if err != nil {
		return err
	}
	type fate struct{ queue, reason string }
	fates, order := map[fate][]delivery{}, []fate{}
	for i, d := range failed {
		f := fate{cmp.Or(messages[i].ExceptionQueue, v.ExceptionQueue), d.reason}
		if fates[f] == nil {
			order = append(order, f)
		}
		fates[f] = append(fates[f], d)
	}
	for _, f := range order {
		target, err := v.Queues.open(ctx, v.conn, f.queue, true)
		if errors.Is(err, ErrNoQueue) || err == nil && !target.Exception {
			target, err = v.Queues.open(ctx, v.conn, v.ExceptionQueue, true)
		}
		if err == nil {
			err = target.adopt(ctx, fates[f], count+", consumer = '', original_queue = queue, reason = $3", f.reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adopt makes locked deliveries of another queue the last in this one, in the order given.
func (v *queueTx) adopt(ctx context.Context, all []delivery, assignments string, args ...any) error {
	for some := range slices.Chunk(all, MaxBatch) {
		base, err := v.reserve(ctx)
		if err != nil {
			return err
		}
		rank, place := "0", fmt.Sprint(base, " + n")
		if v.Order == ByPriority {
			rank = "(select priority from cartouche_messages where id = message)"
		}
		err = v.conn.Exec(ctx, fmt.Sprintf(`update cartouche_deliveries set %s, queue = $2, state = 0, rank = %s, place = %s, nudge = 0,
			due = null, expires = null, lease = null, blocking = null from %s list where cartouche_deliveries.%s = list.r`,
			assignments, rank, place, v.sql.NumberedRows, v.sql.RowID), append([]any{v.rows(some), v.Name}, args...)...)
		if err != nil {
			return err
		}
		arrived := arrival{key{place: base}, never}
		if v.Order == ByPriority {
			arrived.first = top.first
		}
		if err := v.arrive(ctx, arrived); err != nil {
			return err
		}
	}
	return nil
}

// Run is the monitor: until ctx ends, it makes the timed moves that no consumer has
// made. Any number may run, on any store. Faults go to the store's Notify.
func (qs *Queues) Run(ctx context.Context) {
	told := ""
	for {
		pause := time.Second
		switch err := qs.settleAll(ctx, true); {
		case err == nil || errors.Is(err, ErrNoQueue):
			told = ""
		case errors.Is(err, driver.ErrReadOnly):
			pause = time.Minute
		case ctx.Err() == nil && err.Error() != told:
			told = err.Error()
			qs.store.Notify("the queue monitor will try again: " + told)
		}
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}
