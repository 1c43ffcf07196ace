package queue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"cartouche/layer/driver"
)

// EnqueueOptions adjust an Enqueue.
type EnqueueOptions struct {
	// SkipUnmatched passes over a message that no subscriber wants, which otherwise
	// fails the call with ErrNoRecipient. Its id is returned as zero.
	SkipUnmatched bool
	// Before places the messages ahead of one that is still in the queue.
	Before ID
	// NewGroup starts another group within the transaction.
	NewGroup bool
	// Transform is applied to each payload on the way in.
	Transform string
}

// Keys in a transaction's ledger, each a queue's name.
type (
	filled    string // the transaction has made the queue, or enqueued to it
	held      string // it has locked messages there
	openGroup string // its group there
)

// Enqueue adds messages, all or none, and returns their ids.
func (qs *Queues) Enqueue(
	ctx context.Context, tx Tx, name string, messages []Message, options EnqueueOptions,
) ([]ID, error) {
	if err := checkSizes(messages); err != nil {
		return nil, err
	}
	var ids []ID
	err := qs.within(ctx, tx, driver.Write, name, func(conn driver.Tx) error {
		v, err := qs.open(ctx, conn, name, true)
		if err != nil {
			return err
		}
		b, err := v.address(ctx, messages, options)
		if err != nil {
			return err
		}
		ids = b.ids
		return v.insert(ctx, b, options)
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// Check returns the error that Enqueue would give now for the messages, and adds nothing.
func (qs *Queues) Check(ctx context.Context, name string, messages []Message, options EnqueueOptions) error {
	if err := checkSizes(messages); err != nil {
		return err
	}
	return qs.on(ctx, nil, driver.Read, name, func(v *queueTx) error {
		_, err := v.address(ctx, messages, options)
		return err
	})
}

func checkSizes(messages []Message) error {
	if len(messages) > MaxBatch {
		return fault(ErrTooLarge, "a batch has at most %d messages, and this has %d", MaxBatch, len(messages))
	}
	total := 0
	for i := range messages {
		size := len(messages[i].Payload)
		if size > MaxPayload {
			return fault(ErrTooLarge, "a payload has at most %d MiB, and that of message %d has %d bytes",
				MaxPayload>>20, i+1, size)
		}
		total += size
		if total > MaxBatchBytes {
			return fault(ErrTooLarge, "a batch has at most %d MiB of payloads: send fewer at a time", MaxBatchBytes>>20)
		}
	}
	return nil
}

// batch is messages that are checked, and ready to insert.
type batch struct {
	messages []Message
	ids      []ID // zero for a message that no one wants
	// consumers has a list for each message, unless the queue has one consumer.
	consumers [][]string
	// before is the place to go ahead of.
	before *key
}

// address checks messages, and settles their ids and consumers.
func (v *queueTx) address(ctx context.Context, messages []Message, o EnqueueOptions) (*batch, error) {
	if v.Exception {
		return nil, fault(ErrEnqueueStopped,
			"%s is an exception queue, which takes only the messages that other queues give up", v.Name)
	} else if v.EnqueueStopped {
		return nil, fault(ErrEnqueueStopped, "enqueue is stopped on queue %s", v.Name)
	}
	if o.Transform != "" {
		messages = slices.Clone(messages)
		for i := range messages {
			messages[i].Kind = v.Payload
			if v.Payload != Raw && !isJSON(messages[i].Payload) {
				return nil, fault(ErrInvalid, "message %d: the payload is not JSON", i+1)
			}
		}
		if err := cmp.Or(v.transform(ctx, o.Transform, messages), checkSizes(messages)); err != nil {
			return nil, err
		}
	}
	b := &batch{messages: messages, ids: make([]ID, len(messages))}
	var given []ID
	id := NewID()
	for i := range messages {
		m := &messages[i]
		if err := v.checkMessage(m); err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		id[13], id[14], id[15] = byte(i>>16), byte(i>>8), byte(i)
		b.ids[i] = cmp.Or(m.ID, id)
		if m.ID != (ID{}) {
			given = append(given, m.ID)
		}
	}
	if err := v.checkFree(ctx, given); err != nil {
		return nil, err
	}
	if o.Before != (ID{}) {
		if err := v.findBefore(ctx, b, o.Before); err != nil {
			return nil, err
		}
	}
	if v.Multiple {
		return b, v.match(ctx, b, o.SkipUnmatched)
	}
	return b, nil
}

func (v *queueTx) checkMessage(m *Message) error {
	switch {
	case m.Delay < 0 || m.Expiration < Forever:
		return fault(ErrInvalid, "a delay or an expiration cannot be negative")
	case m.Priority < math.MinInt32 || m.Priority > math.MaxInt32:
		return fault(ErrInvalid, "a priority is from %d to %d", math.MinInt32, math.MaxInt32)
	case len(m.Recipients) > 0 && !v.Multiple:
		return fault(ErrInvalid, "queue %s has one consumer, so a message cannot name recipients", v.Name)
	case len(m.Recipients) > MaxConsumers:
		return fault(ErrTooLarge, "a message has at most %d recipients", MaxConsumers)
	}
	for _, name := range m.Recipients {
		if err := checkConsumer(name); err != nil {
			return err
		}
	}
	if m.ExceptionQueue != "" {
		if err := checkQueueName(m.ExceptionQueue, MaxName+len(exceptionSuffix)); err != nil {
			return err
		}
	}
	return cmp.Or(checkLabel("correlation", m.Correlation), checkLabel("sender", m.Sender), v.checkPayload(m.Payload))
}

// checkFree refuses ids that a caller chose, if any is taken.
func (v *queueTx) checkFree(ctx context.Context, ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	seen := make(map[ID]bool, len(ids))
	for _, id := range ids {
		if seen[id] {
			return fault(ErrExists, "two messages have the id %s", id)
		}
		seen[id] = true
	}
	sql := "select id from cartouche_messages where id" + v.sql.InUUIDs + " limit 1"
	taken, found, err := driver.One[ID](ctx, v.conn, sql, v.ids(ids))
	if found {
		return fault(ErrExists, "the store already has a message with the id %s", taken)
	}
	return err
}

func (v *queueTx) findBefore(ctx context.Context, b *batch, id ID) error {
	if v.Grouped {
		return fault(ErrInvalid, "queue %s keeps groups together, so a message cannot be placed ahead of another", v.Name)
	}
	found, err := v.deliveries(ctx, "message = $1 and queue || '' = $2 and state < 3 limit 1", id[:], v.Name)
	if err != nil {
		return err
	} else if len(found) == 0 {
		return fault(ErrNoMessage, "queue %s has no message %s to go ahead of", v.Name, id)
	}
	b.before = &found[0].key
	return nil
}

// match finds each message's consumers.
func (v *queueTx) match(ctx context.Context, b *batch, skipUnmatched bool) error {
	b.consumers = make([][]string, len(b.messages))
	var everyone []string
	for _, s := range v.Subscribers {
		if s.Rule == "" {
			everyone = append(everyone, s.Name)
		}
	}
	var open []int // the messages that rules decide on
	for i := range b.messages {
		if named := b.messages[i].Recipients; len(named) > 1 {
			b.consumers[i] = slices.Compact(slices.Sorted(slices.Values(named)))
		} else {
			b.consumers[i] = named
			if len(named) == 0 {
				b.consumers[i] = slices.Clip(everyone)
				if len(everyone) < len(v.Subscribers) {
					open = append(open, i)
				}
			}
		}
	}
	for some := range slices.Chunk(open, pageSize) {
		documents := make([]document, len(some))
		for k, i := range some {
			m := b.messages[i]
			m.ID, m.Kind, m.Enqueued, m.Attempts = b.ids[i], v.Payload, time.UnixMicro(v.at), 0
			documents[k].Message = &m
		}
		for _, s := range v.Subscribers {
			if s.Rule == "" {
				continue
			}
			passes, err := v.test(ctx, s.Rule, documents)
			if err != nil {
				return fmt.Errorf("the rule of %s: %w", s.Name, err)
			}
			for k, i := range some {
				if passes[k] {
					b.consumers[i] = append(b.consumers[i], s.Name)
				}
			}
		}
	}
	for i, consumers := range b.consumers {
		if len(consumers) == 0 && !skipUnmatched {
			return fault(ErrNoRecipient,
				"message %d has no recipient: it names none, and no subscriber of queue %s wants it", i+1, v.Name)
		} else if len(consumers) == 0 {
			b.ids[i] = ID{}
		}
	}
	return nil
}
