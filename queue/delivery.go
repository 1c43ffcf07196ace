package queue

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"cartouche/layer/driver"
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

// deliveries reads the rows that what follows "where" gives. Their table is called d.
func (v *queueTx) deliveries(ctx context.Context, where string, args ...any) ([]delivery, error) {
	rows, err := v.conn.Query(ctx, driver.Fields("bbiiiiiiiiiifttt"), "select "+v.sql.RowID+`, message, rank, place, nudge, state, size, enqueued,
		due, expires, attempts, consumed, shared, recipient, original_queue, reason from cartouche_deliveries d where `+where, args...)
	if err != nil {
		return nil, err
	}
	found, c := make([]delivery, rows.Len()), rows.Columns
	var recipient string
	for i := range found {
		if name := c[13].BytesAt(i); string(name) != recipient {
			recipient = string(name)
		}
		found[i] = delivery{c[0].BytesAt(i), ID(c[1].BytesAt(i)), key{c[2].Ints[i], c[3].Ints[i], c[4].Ints[i]}, c[5].Ints[i], c[6].Ints[i], c[7].Ints[i],
			c[8].Ints[i], c[9].Ints[i], c[10].Ints[i], c[11].Ints[i], c[12].Ints[i] != 0, recipient, string(c[14].BytesAt(i)), string(c[15].BytesAt(i))}
	}
	return found, nil
}

// set updates deliveries that the transaction has locked.
func (v *queueTx) set(ctx context.Context, some []delivery, assignments string, args ...any) error {
	if len(some) == 0 {
		return nil
	}
	return v.conn.Exec(ctx, "update cartouche_deliveries set "+assignments+" where "+v.sql.InRows, append([]any{v.rows(some)}, args...)...)
}

func messageIDs(some []delivery) []ID {
	ids := make([]ID, len(some))
	for i := range some {
		ids[i] = some[i].message
	}
	return ids
}

// fetch returns the message of each delivery. One whose message has just been
// consumed by someone else, which needs that it is not locked, has no Kind.
func (v *queueTx) fetch(ctx context.Context, some []delivery, payloads bool) ([]Message, error) {
	if len(some) == 0 {
		return nil, nil
	}
	columns := "null, null"
	if payloads {
		columns = "payload, raw"
	}
	rows, err := v.conn.Query(ctx, driver.Fields("btitttbb"), "select id, kind, priority, correlation, sender, exception_queue, "+columns+
		" from cartouche_messages where id"+v.sql.InUUIDs, v.ids(messageIDs(some)))
	if err != nil {
		return nil, err
	}
	c := rows.Columns
	var rowOf map[ID]int // needed only if the orders differ
	messages, cursors, kind := make([]Message, len(some)), newStrings(len(some), 16), v.Payload
	for i := range some {
		d, row := &some[i], i
		if row >= rows.Len() || ID(c[0].BytesAt(row)) != d.message {
			if rowOf == nil {
				rowOf = make(map[ID]int, rows.Len())
				for row := range rows.Len() {
					rowOf[ID(c[0].BytesAt(row))] = row + 1
				}
			}
			row = rowOf[d.message] - 1
			if row < 0 {
				continue
			}
		}
		if string(c[1].BytesAt(row)) != string(kind) {
			kind = Kind(c[1].BytesAt(row))
		}
		m := &messages[i]
		*m = Message{ID: d.message, Priority: int(c[2].Ints[row]), Correlation: string(c[3].BytesAt(row)), Sender: string(c[4].BytesAt(row)),
			ExceptionQueue: string(c[5].BytesAt(row)), Kind: kind, Enqueued: instant(d.enqueued), Consumed: instant(d.consumed),
			State: [...]State{Ready, Waiting, Leased, Processed}[d.state], Consumer: d.recipient, Attempts: int(d.attempts),
			OriginalQueue: d.originalQueue, Reason: d.reason, Cursor: cursors.add(d.appendCursor(cursors.scratch))}
		payload := c[6].BytesAt(row)
		if kind == Raw {
			payload = c[7].BytesAt(row)
		}
		m.Payload = payload[:len(payload):len(payload)]
		if payloads && payload == nil {
			m.Payload = []byte{}
		} else if !payloads {
			m.Payload = nil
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
