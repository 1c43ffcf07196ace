package queue

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"cartouche/layer/driver"
)

// NackOptions adjust a Nack.
type NackOptions struct {
	// Delay, if not zero, takes the place of the queue's retry delay.
	Delay time.Duration
	// Reason is kept with the message.
	Reason string
	// Uncounted takes the attempt back, and waits only for Delay: the message was not at fault.
	Uncounted bool
	// GiveUp moves the message to its exception queue at once.
	GiveUp bool
}

// maxReason is how many bytes of a reason are kept.
const maxReason = 2000

// kept is added to the due time of what is retained for ever, which keeps it in order.
const kept = 1 << 62

// holder is what the receipts of one batch have in common.
type holder struct {
	token     int64 // odd for a lease in order, whose end others may wait for
	shared    bool
	recipient string
}

// lease is some messages with one holder.
type lease struct {
	holder
	ids []ID
}

// A receipt is the hexadecimal of the id, the token, a byte for shared, and the recipient.
const receiptHead = 16 + 8 + 1

func (v *queueTx) lease(ctx context.Context, r *request, taken []delivery, messages []Message) error {
	token, until := rand.Int64()&^1, v.at+max(r.Lease.Microseconds(), 1)
	if r.InOrder {
		token++
	}
	receipts, raw := newStrings(len(taken), 2*(receiptHead+len(r.Source.Consumer))), make([]byte, 0, receiptHead+MaxName)
	for i := range taken {
		d := &taken[i]
		raw = append(append(binary.BigEndian.AppendUint64(append(raw[:0], d.message[:]...), uint64(token)), 0),
			d.recipient...)
		if d.shared {
			raw[receiptHead-1] = 1
		}
		messages[i].Receipt, messages[i].State = Receipt(receipts.add(hex.AppendEncode(receipts.scratch, raw))), Leased
	}
	err := v.set(ctx, taken,
		fmt.Sprintf("state = 2, lease = %d, due = %d, attempts = coalesce(attempts, 0) + 1, blocking = %t",
			token, until, r.InOrder))
	// a floor on due times never passes the present, so it cannot pass this one unseen
	if err != nil || r.Lease >= DefaultLease {
		return err
	}
	return v.record(ctx, arrival{nothingNew.first, until})
}

func parseReceipt(receipt Receipt) (h holder, id ID, err error) {
	var room [receiptHead + MaxName]byte
	if len(receipt) >= 2*receiptHead && len(receipt) <= 2*len(room) {
		var text [2 * len(room)]byte
		if n, err := hex.Decode(room[:], text[:copy(text[:], receipt)]); err == nil {
			h = holder{int64(binary.BigEndian.Uint64(room[16:])), room[receiptHead-1] != 0, string(room[receiptHead:n])}
			if checkLabel("recipient", h.recipient) == nil {
				return h, ID(room[:16]), nil
			}
		}
	}
	return h, id, fault(ErrInvalid, "%.60q is not a receipt", receipt)
}

// parseReceipts gathers receipts by holder, with no message twice.
func parseReceipts(receipts []Receipt) (leases []lease, err error) {
	if len(receipts) > MaxBatch {
		return nil, fault(ErrTooLarge, "a batch has at most %d receipts", MaxBatch)
	}
	places := map[holder]int{}
	for _, receipt := range receipts {
		h, id, err := parseReceipt(receipt)
		if err != nil {
			return nil, err
		}
		i := len(leases) - 1
		if i < 0 || leases[i].holder != h {
			var known bool
			if i, known = places[h]; !known {
				i, places[h], leases = len(leases), len(leases), append(leases, lease{holder: h})
			}
		}
		leases[i].ids = append(leases[i].ids, id)
	}
	for i := range leases {
		slices.SortFunc(leases[i].ids, func(a, b ID) int { return slices.Compare(a[:], b[:]) })
		leases[i].ids = slices.Compact(leases[i].ids)
	}
	return leases, nil
}

// leased returns a condition for the deliveries of a lease that lasts beyond a time. The expressions
// keep the planner to the primary key: it would take the index on due for empty, and read it all.
func (v *queueTx) leased(l lease, beyond int64) (where string, args []any) {
	return fmt.Sprintf(
			"message%s and recipient = $2 and queue || '' = $3 and lease = %d and shared = %t and coalesce(due, 0) > %d",
			v.sql.InUUIDs, l.token, l.shared, beyond),
		[]any{v.ids(l.ids), l.recipient, v.Name}
}

func leaseLost(name string, n int) error {
	return fault(ErrLeaseLost, "the lease has ended on %d of the messages from queue %s, so another consumer may have them",
		n, name)
}

// Ack consumes leased messages, all or none. It fails with ErrLeaseLost if any lease has ended.
func (qs *Queues) Ack(ctx context.Context, tx Tx, name string, receipts ...Receipt) error {
	leases, err := parseReceipts(receipts)
	if len(leases) == 0 || err != nil {
		return err
	}
	return qs.on(ctx, tx, driver.Write, name, func(v *queueTx) error {
		for _, l := range leases {
			if done, err := v.consumeLease(ctx, l, v.at); err != nil || len(done) < len(l.ids) {
				return cmp.Or(err, leaseLost(name, len(l.ids)-len(done)))
			}
		}
		return nil
	})
}

func (v *queueTx) consumeLease(ctx context.Context, l lease, beyond int64) ([]ID, error) {
	where, args := v.leased(l, beyond)
	if l.token%2 != 0 {
		v.announce(v.conn, v.Name)
	}
	return v.consume(ctx, l.shared, 0, where, args...)
}

// consume finishes deliveries, adding to their attempts. One that is retained, or whose
// message others share, is marked and left to settle, so that consumers never wait for each other.
func (v *queueTx) consume(ctx context.Context, shared bool, attempts int, where string, args ...any) ([]ID, error) {
	if !shared && v.Retention == 0 {
		ids, err := v.change(ctx, "delete from cartouche_deliveries where "+where, args...)
		if err != nil {
			return nil, err
		}
		return ids, v.conn.Exec(ctx, "delete from cartouche_messages where id"+v.sql.InUUIDs, v.ids(ids))
	}
	due := v.at + v.Retention.Microseconds()
	if v.Retention == Forever {
		due = v.at + kept
	}
	ids, err := v.change(ctx, fmt.Sprintf(`update cartouche_deliveries set state = 3, lease = null, blocking = null, consumed = %d, due = %d,
		attempts = coalesce(attempts, 0) + %d where %s`, v.at, due, attempts, where), args...)
	if err != nil {
		return nil, err
	}
	return ids, v.record(ctx, arrival{nothingNew.first, due})
}

// onLeased locks the deliveries whose leases last, and gives them to work. With lapsed it
// takes those too whose lease has ended, but that have not moved. If some are gone it
// gives ErrLeaseLost, after the commit.
func (qs *Queues) onLeased(
	ctx context.Context, tx Tx, name string, receipts []Receipt, lapsed bool, work func(*queueTx, []delivery) error,
) error {
	leases, err := parseReceipts(receipts)
	if len(leases) == 0 || err != nil {
		return err
	}
	lost := 0
	err = qs.on(ctx, tx, driver.Write, name, func(v *queueTx) error {
		var all []delivery
		beyond := v.at
		if lapsed {
			beyond = 0
		}
		for _, l := range leases {
			where, args := v.leased(l, beyond)
			found, err := v.deliveries(ctx, where+inOrder+v.sql.ForUpdate, args...)
			if err != nil {
				return err
			}
			all, lost = append(all, found...), lost+len(l.ids)-len(found)
		}
		return work(v, all)
	})
	if err == nil && lost > 0 {
		return leaseLost(name, lost)
	}
	return err
}

// Nack ends leases as failed attempts. It ends those that it can, and then gives
// ErrLeaseLost if any had ended, after which the transaction can go on.
func (qs *Queues) Nack(ctx context.Context, tx Tx, name string, options NackOptions, receipts ...Receipt) error {
	if options.Delay < 0 {
		return fault(ErrInvalid, "a delay cannot be negative")
	}
	reason := options.Reason[:min(len(options.Reason), maxReason)]
	options.Reason = strings.ToValidUTF8(strings.ReplaceAll(reason, "\x00", " "), "")
	return qs.nack(ctx, tx, name, options, receipts, false)
}

func (qs *Queues) nack(ctx context.Context, tx Tx, name string, o NackOptions, receipts []Receipt, lapsed bool) error {
	return qs.onLeased(ctx, tx, name, receipts, lapsed, func(v *queueTx, some []delivery) error {
		if o.Uncounted {
			return v.fail(ctx, some, o, -1, false)
		}
		return v.fail(ctx, some, o, 0, false)
	})
}

// fail ends an attempt on locked deliveries, and adds to their counts. With block they
// hold up those taken in order, as they do anyway if they were leased so.
func (v *queueTx) fail(ctx context.Context, some []delivery, o NackOptions, attempts int64, block bool) error {
	if len(some) == 0 {
		return nil
	}
	if !o.Uncounted {
		o.Delay = cmp.Or(o.Delay, v.RetryDelay)
	}
	var failed, again []delivery
	arrived, until := nothingNew, v.at+o.Delay.Microseconds()
	for _, d := range some {
		d.attempts, d.reason = d.attempts+attempts, o.Reason
		switch {
		case o.GiveUp && !v.Exception:
			d.reason = cmp.Or(d.reason, "its consumer gave it up")
			failed = append(failed, d)
		case v.spent(&d):
			d.reason = spentReason(&d)
			failed = append(failed, d)
		default:
			again = append(again, d)
			arrived.ready(d.key)
			arrived.timed(d.expires)
		}
	}
	next := "state = 0, due = expires, blocking = null"
	if o.Delay > 0 {
		next = fmt.Sprintf("state = 1, due = %s, blocking = blocking or %t", capped(fmt.Sprint(until)), block)
		arrived.first = nothingNew.first
		arrived.timed(until)
	}
	count := fmt.Sprint("attempts = coalesce(attempts, 0) + ", attempts)
	reason := "reason = coalesce(nullif($2, ''), reason)"
	if err := v.set(ctx, again, next+", lease = null, "+count+", "+reason, o.Reason); err != nil {
		return err
	}
	if err := v.arrive(ctx, arrived); err != nil {
		return err
	}
	return v.giveUp(ctx, failed, count)
}

// Extend makes leases last for a time from now, under the same receipts. It treats
// lost leases as Nack does.
func (qs *Queues) Extend(ctx context.Context, tx Tx, name string, lease time.Duration, receipts ...Receipt) error {
	if lease < 0 {
		return fault(ErrInvalid, "a lease cannot be negative")
	}
	return qs.onLeased(ctx, tx, name, receipts, false, func(v *queueTx, some []delivery) error {
		until := v.at + cmp.Or(lease, DefaultLease).Microseconds()
		if err := v.set(ctx, some, fmt.Sprint("due = ", until)); err != nil {
			return err
		}
		return v.record(ctx, arrival{nothingNew.first, until})
	})
}
