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

// newMessageColumns are those of cartouche_messages.
type newMessageColumns struct {
	ID                       *sdo.Column `db:",binary"`
	Queue, Kind, Correlation *sdo.Column
	Priority                 *sdo.Column `db:",integer"`
	Sender                   *sdo.Column
	ExceptionQueue           *sdo.Column `db:"exception_queue"`
	Payload                  *sdo.Column
	Raw                      *sdo.Column `db:",binary"`
}

// newDeliveryColumns are those of cartouche_deliveries that a new row has values in.
type newDeliveryColumns struct {
	Message                         *sdo.Column `db:",binary"`
	Rank, Place, Nudge, State, Size *sdo.Column `db:",integer"`
	Enqueued, Due, Expires          *sdo.Column `db:",integer"`
	Shared                          *sdo.Column `db:",boolean"`
	Queue, Consumer, Recipient      *sdo.Column
}

// writer gathers the rows of both tables.
type writer struct {
	*queueTx
	messages   *driver.Insertion[newMessageColumns]
	deliveries *driver.Insertion[newDeliveryColumns]
}

func newWriter(v *queueTx, b *batch) *writer {
	w := &writer{
		queueTx:    v,
		messages:   driver.NewInsertion[newMessageColumns]("cartouche_messages"),
		deliveries: driver.NewInsertion[newDeliveryColumns]("cartouche_deliveries"),
	}
	first, size := b.messages[:min(len(b.messages), flushRows)], 0
	for i := range first {
		size += len(first[i].Payload)
	}
	w.payloads().Bytes = make([]byte, 0, size)
	to := &w.deliveries.To
	for _, c := range [...]*sdo.Column{to.Rank, to.Place, to.Nudge, to.State, to.Size, to.Enqueued} {
		c.Grow(len(first))
	}
	return w
}

func (w *writer) payloads() *sdo.Column {
	if w.Payload == Raw {
		return w.messages.To.Raw
	}
	return w.messages.To.Payload
}

// add leaves a column that is null throughout with no rows, so that it is not sent.
func (w *writer) add(m *Message, priority int, d *delivery, consumers []string) {
	to, row := &w.messages.To, w.messages.Len()
	to.ID.AppendBytes(d.message[:])
	to.Queue.AppendString(w.Name)
	to.Kind.AppendString(string(w.Payload))
	to.Priority.AppendInt(int64(priority))
	setLabel(to.Correlation, row, m.Correlation)
	setLabel(to.Sender, row, m.Sender)
	setLabel(to.ExceptionQueue, row, m.ExceptionQueue)
	w.payloads().AppendBytes(m.Payload)
	shared := int64(min(len(consumers)-1, 1))
	for _, consumer := range consumers {
		to, row := &w.deliveries.To, w.deliveries.Len()
		to.Message.AppendBytes(d.message[:])
		to.Rank.AppendInt(d.rank)
		to.Place.AppendInt(d.place)
		to.Nudge.AppendInt(d.nudge)
		to.State.AppendInt(d.state)
		to.Size.AppendInt(d.size)
		to.Enqueued.AppendInt(d.enqueued)
		setTime(to.Due, row, d.due)
		setTime(to.Expires, row, d.expires)
		to.Shared.AppendInt(shared)
		to.Queue.AppendString(w.Name)
		to.Consumer.AppendString(consumer)
		to.Recipient.AppendString(consumer)
	}
}

// setLabel gives the last row of a column its text, unless that is empty.
func setLabel(c *sdo.Column, row int, label string) {
	if label != "" {
		c.PadTo(row)
		c.AppendString(label)
	}
}

// setTime gives the last row of a column its time, unless that is 0.
func setTime(c *sdo.Column, row int, when int64) {
	if when != 0 {
		c.PadTo(row)
		c.AppendInt(when)
	}
}

func (w *writer) flush(ctx context.Context) error {
	err := w.messages.Insert(ctx, w.conn)
	if err == nil {
		err = w.deliveries.Insert(ctx, w.conn)
	}
	w.messages.Reset()
	w.deliveries.Reset()
	if driver.IsDuplicate(err) { // since checkFree
		return fault(ErrExists, "the store already has a message with one of these ids")
	}
	return err
}

// group is what the first member of a group decides for all.
type group struct {
	place, at      int64
	first          Message
	members, bytes int
}
