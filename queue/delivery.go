package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// key is a delivery's place in the order of its queue. The rank is the priority,
// where that counts. The nudge orders a group's members, which share a place, and
// is negative for a message that was put ahead of the one with its place.
type key struct{ rank, place, nudge int64 }

func (k key) compare(o key) int {
	return cmp.Or(cmp.Compare(k.rank, o.rank), cmp.Compare(k.place, o.place), cmp.Compare(k.nudge, o.nudge))
}

func (k key) appendCursor(text []byte) []byte {
	text = append(strconv.AppendInt(text, k.rank, 36), '.')
	text = append(strconv.AppendInt(text, k.place, 36), '.')
	return strconv.AppendInt(text, k.nudge, 36)
}

func parseCursor(text string) (key, error) {
	var numbers [3]int64
	parts := strings.SplitN(text, ".", len(numbers))
	for i, part := range parts {
		var err error
		if numbers[i], err = strconv.ParseInt(part, 36, 64); err != nil || len(parts) < len(numbers) {
			return key{}, fault(ErrInvalid, "%.40q is not a message's cursor", text)
		}
	}
	return key{numbers[0], numbers[1], numbers[2]}, nil
}

// delivery is a row of cartouche_deliveries, with zero for null.
type delivery struct {
	row     []byte
	message ID
	key
	state, size, enqueued, due, expires, attempts, consumed int64
	shared                                                  bool
	recipient, originalQueue, reason                        string
}

// deliveryColumns is many deliveries as they are read.
type deliveryColumns struct {
	RowID, Message                             sdo.Column `db:",binary"`
	Rank, Place, Nudge, State, Size            sdo.Column `db:",integer"`
	Enqueued, Due, Expires, Attempts, Consumed sdo.Column `db:",integer"`
	Shared                                     sdo.Column `db:",boolean"`
	Recipient, OriginalQueue, Reason           sdo.Column
}

// deliveries reads the rows that what follows "where" gives. Their table is called d.
func (v *queueTx) deliveries(ctx context.Context, where string, args ...any) ([]delivery, error) {
	c, err := driver.Columns[deliveryColumns](ctx, v.conn, "select "+v.sql.RowID+` as row_id, message,
		rank, place, nudge, state, size, enqueued, due, expires, attempts, consumed, shared,
		recipient, original_queue, reason from cartouche_deliveries d where `+where, args...)
	if err != nil {
		return nil, err
	}
	found := make([]delivery, c.Message.Len())
	var recipient string
	for i := range found {
		if name := c.Recipient.BytesAt(i); string(name) != recipient {
			recipient = string(name)
		}
		found[i] = delivery{
			row: c.RowID.BytesAt(i), message: ID(c.Message.BytesAt(i)),
			key:   key{rank: c.Rank.Ints[i], place: c.Place.Ints[i], nudge: c.Nudge.Ints[i]},
			state: c.State.Ints[i], size: c.Size.Ints[i], attempts: c.Attempts.Ints[i], shared: c.Shared.Ints[i] != 0,
			enqueued: c.Enqueued.Ints[i], due: c.Due.Ints[i], expires: c.Expires.Ints[i], consumed: c.Consumed.Ints[i],
			recipient: recipient, originalQueue: string(c.OriginalQueue.BytesAt(i)), reason: string(c.Reason.BytesAt(i)),
		}
	}
	return found, nil
}

// set updates deliveries that the transaction has locked.
func (v *queueTx) set(ctx context.Context, some []delivery, assignments string, args ...any) error {
	if len(some) == 0 {
		return nil
	}
	return v.conn.Exec(ctx, "update cartouche_deliveries set "+assignments+" where "+v.sql.InRows,
		append([]any{v.rows(some)}, args...)...)
}

func messageIDs(some []delivery) []ID {
	ids := make([]ID, len(some))
	for i := range some {
		ids[i] = some[i].message
	}
	return ids
}

// messageColumns is many rows of cartouche_messages as they are read.
type messageColumns struct {
	ID, Payload, Raw                          sdo.Column `db:",binary"`
	Priority                                  sdo.Column `db:",integer"`
	Kind, Correlation, Sender, ExceptionQueue sdo.Column
}

// payloadAt returns a payload that is not nil, and that cannot be appended to in place.
func (c *messageColumns) payloadAt(row int, kind Kind) []byte {
	payload := c.Payload.BytesAt(row)
	if kind == Raw {
		payload = c.Raw.BytesAt(row)
	}
	if payload == nil {
		return []byte{}
	}
	return slices.Clip(payload)
}

// fetch returns the message of each delivery. One whose message has just been
// consumed by someone else, which needs that it is not locked, has no Kind.
func (v *queueTx) fetch(ctx context.Context, some []delivery, payloads bool) ([]Message, error) {
	if len(some) == 0 {
		return nil, nil
	}
	columns := "id, kind, priority, correlation, sender, exception_queue"
	if payloads {
		columns += ", payload, raw"
	}
	sql := "select " + columns + " from cartouche_messages where id" + v.sql.InUUIDs
	c, err := driver.Columns[messageColumns](ctx, v.conn, sql, v.ids(messageIDs(some)))
	if err != nil {
		return nil, err
	}
	var rowOf map[ID]int // needed only if the orders differ
	messages, cursors, kind := make([]Message, len(some)), newStrings(len(some), 16), v.Payload
	for i := range some {
		d, row := &some[i], i
		if row >= c.ID.Len() || ID(c.ID.BytesAt(row)) != d.message {
			if rowOf == nil {
				rowOf = make(map[ID]int, c.ID.Len())
				for row := range c.ID.Len() {
					rowOf[ID(c.ID.BytesAt(row))] = row + 1
				}
			}
			row = rowOf[d.message] - 1
			if row < 0 {
				continue
			}
		}
		if string(c.Kind.BytesAt(row)) != string(kind) {
			kind = Kind(c.Kind.BytesAt(row))
		}
		m := &messages[i]
		*m = Message{
			ID: d.message, Kind: kind, Priority: int(c.Priority.Ints[row]),
			Correlation: string(c.Correlation.BytesAt(row)), Sender: string(c.Sender.BytesAt(row)),
			ExceptionQueue: string(c.ExceptionQueue.BytesAt(row)), OriginalQueue: d.originalQueue, Reason: d.reason,
			State: [...]State{Ready, Waiting, Leased, Processed}[d.state], Attempts: int(d.attempts),
			Enqueued: instant(d.enqueued), Consumed: instant(d.consumed),
			Consumer: d.recipient, Cursor: cursors.add(d.appendCursor(cursors.scratch)),
		}
		if payloads {
			m.Payload = c.payloadAt(row, kind)
		}
		if v.Exception && d.state == stateReady {
			m.State = Expired
		}
		if v.Grouped {
			m.Group = d.place >> batchBits
		}
		if d.state == stateWaiting {
			m.Delay = time.Duration(max(d.due-v.at, 0)) * time.Microsecond
		}
		if d.expires != 0 && d.state != stateProcessed {
			m.Expiration = max(time.Duration(d.expires-v.at)*time.Microsecond-m.Delay, time.Microsecond)
		}
	}
	return messages, nil
}

func instant(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// stringPool makes many short strings in one allocation.
type stringPool struct {
	all     strings.Builder
	scratch []byte
}

func newStrings(n, each int) *stringPool {
	p := &stringPool{scratch: make([]byte, 0, 256)}
	p.all.Grow(n * each)
	return p
}

func (p *stringPool) add(text []byte) string {
	p.all.Write(text)
	return p.all.String()[p.all.Len()-len(text):]
}

// capped is SQL for a time, or the delivery's expiry if that is sooner.
func capped(when string) string {
	return fmt.Sprintf("case when expires < %[1]s then expires else %[1]s end", when)
}
