package queue

import (
	"context"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// joinGroup returns the transaction's group in this queue, which has room for the batch.
func (v *queueTx) joinGroup(b *batch, place int64, fresh bool) (*group, error) {
	ledger := driver.LedgerOf(v.conn)
	g, _ := ledger.Noted(openGroup(v.Name)).(*group)
	for i, m := range b.messages {
		if b.ids[i] == (ID{}) {
			continue
		}
		if g == nil || fresh {
			g = &group{place: place, at: v.at,
				first: Message{Priority: m.Priority, Delay: m.Delay, Expiration: m.Expiration}}
			fresh = false
			ledger.Note(openGroup(v.Name), g)
		}
		g.members, g.bytes = g.members+1, g.bytes+len(m.Payload)
	}
	if g.members > MaxBatch || g.bytes > MaxBatchBytes {
		return nil, fault(ErrTooLarge, "a group has at most %d messages and %d MiB of payloads",
			MaxBatch, MaxBatchBytes>>20)
	}
	return g, nil
}

// flushRows bounds the memory that a batch with many consumers takes.
const flushRows = 1 << 16

func (v *queueTx) insert(ctx context.Context, b *batch, o EnqueueOptions) error {
	if !slices.ContainsFunc(b.ids, func(id ID) bool { return id != ID{} }) {
		if o.NewGroup {
			driver.LedgerOf(v.conn).Note(openGroup(v.Name), nil)
		}
		return nil
	}
	base, err := v.reserve(ctx)
	if err != nil {
		return err
	}
	var g *group
	if v.Grouped {
		if g, err = v.joinGroup(b, base, o.NewGroup); err != nil {
			return err
		}
	}
	w, arrived, alone := newWriter(v, b), nothingNew, []string{""}
	for i := range b.messages {
		if b.ids[i] == (ID{}) {
			continue
		}
		m := &b.messages[i]
		terms, from, k := m, v.at, key{place: base + int64(i)}
		if g != nil { // one place for all, so that no other message comes between them
			terms, from, k = &g.first, g.at, key{place: g.place, nudge: k.place}
		}
		if v.Order == ByPriority {
			k.rank = int64(terms.Priority)
		}
		if b.before != nil { // a later batch goes further ahead
			k = key{b.before.rank, b.before.place, int64(i) - base}
		}
		d := delivery{message: b.ids[i], key: k, size: int64(len(m.Payload)), enqueued: v.at}
		if terms.Expiration > 0 {
			d.expires = from + terms.Delay.Microseconds() + terms.Expiration.Microseconds()
			d.due = d.expires
		}
		if terms.Delay > 0 {
			d.state, d.due = stateWaiting, from+terms.Delay.Microseconds()
		} else {
			arrived.ready(k)
		}
		arrived.timed(d.due)
		consumers := alone
		if v.Multiple {
			consumers = b.consumers[i]
		}
		w.add(m, terms.Priority, &d, consumers)
		if w.deliveries.Len() >= flushRows {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	driver.LedgerOf(v.conn).Note(filled(v.Name), true)
	return v.arrive(ctx, arrived)
}

// writer gathers the rows of both tables.
type writer struct {
	*queueTx
	tables               [2]driver.Table
	messages, deliveries *sdo.Batch
}

func newWriter(v *queueTx, b *batch) *writer {
	messages := driver.Fields("btttitttb", "id", "queue", "kind", "correlation", "priority", "sender",
		"exception_queue", "payload", "raw")
	deliveries := driver.Fields("biiiiiiiifttt", "message", "rank", "place", "nudge", "state", "size", "enqueued",
		"due", "expires",
		"shared", "queue", "consumer", "recipient")
	w := &writer{v,
		[2]driver.Table{{Name: "cartouche_messages", Fields: messages}, {Name: "cartouche_deliveries", Fields: deliveries}},
		sdo.NewBatch(messages), sdo.NewBatch(deliveries)}
	size := 0
	for i := range b.messages[:min(len(b.messages), flushRows)] {
		size += len(b.messages[i].Payload)
	}
	w.payloads().Bytes = make([]byte, 0, size)
	for i := 1; i <= 6; i++ {
		w.deliveries.Columns[i].Grow(min(len(b.messages), flushRows))
	}
	return w
}

func (w *writer) payloads() *sdo.Column {
	if w.Payload == Raw {
		return &w.messages.Columns[8]
	}
	return &w.messages.Columns[7]
}

// add leaves a column that is null throughout with no rows, so that it is not sent.
func (w *writer) add(m *Message, priority int, d *delivery, consumers []string) {
	c, row := w.messages.Columns, w.messages.Len()
	c[0].AppendBytes(d.message[:])
	c[1].AppendString(w.Name)
	c[2].AppendString(string(w.Payload))
	c[4].AppendInt(int64(priority))
	for i, label := range [...]string{3: m.Correlation, 5: m.Sender, 6: m.ExceptionQueue} {
		if label != "" {
			c[i].PadTo(row)
			c[i].AppendString(label)
		}
	}
	w.payloads().AppendBytes(m.Payload)
	shared := int64(min(len(consumers)-1, 1))
	for _, consumer := range consumers {
		c, row := w.deliveries.Columns, w.deliveries.Len()
		c[0].AppendBytes(d.message[:])
		for i, n := range [...]int64{d.rank, d.place, d.nudge, d.state, d.size, d.enqueued} {
			c[1+i].AppendInt(n)
		}
		for i, when := range [...]int64{d.due, d.expires} {
			if when != 0 {
				c[7+i].PadTo(row)
				c[7+i].AppendInt(when)
			}
		}
		c[9].AppendInt(shared)
		c[10].AppendString(w.Name)
		c[11].AppendString(consumer)
		c[12].AppendString(consumer)
	}
}

func (w *writer) flush(ctx context.Context) error {
	for i, rows := range []*sdo.Batch{w.messages, w.deliveries} {
		for k := range rows.Columns {
			if c := &rows.Columns[k]; c.Len() > 0 {
				c.PadTo(rows.Len())
			}
		}
		if rows.Len() > 0 {
			if err := w.conn.Insert(ctx, w.tables[i], rows); driver.IsDuplicate(err) { // since checkFree
				return fault(ErrExists, "the store already has a message with one of these ids")
			} else if err != nil {
				return err
			}
		}
		rows.Reset()
	}
	return nil
}

// group is what the first member of a group decides for all.
type group struct {
	place, at      int64
	first          Message
	members, bytes int
}
