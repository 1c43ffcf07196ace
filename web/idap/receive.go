package idap

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"cartouche/queue"
	"cartouche/web/queues"
)

const maxCondition = 4000

// receiving is an AQXmlReceive.
type receiving struct {
	queue.DequeueOptions
	config           queue.Config
	mode, navigation string
	immediate        bool
	// pastGroup is the group whose rest a browser skips.
	pastGroup int64
}

func (c *call) readReceiving(ctx context.Context, options *element) (q *receiving, err error) {
	selector := options.child("selector")
	q = &receiving{DequeueOptions: queue.DequeueOptions{Correlation: selector.value("correlation"),
		Condition: selector.value("condition"), Transform: options.value("transformation")}}
	if q.config, err = c.source(ctx, options, &q.DequeueOptions); err != nil {
		return nil, err
	}
	var faults [5]error
	q.immediate, faults[0] = isImmediate(options)
	q.mode, faults[1] = choice(options, "dequeue_mode", codeMode, "REMOVE", "BROWSE", "LOCKED", "REMOVE_NODATA")
	q.navigation, faults[2] = choice(options, "navigation_mode", codeNavigation, "NEXT_MESSAGE", "FIRST_MESSAGE",
		"NEXT_TRANSACTION")
	q.Wait, faults[3] = secondsIn(options, "wait_time", codeWait, queue.Forever)
	if id := selector.value("message_id"); id != "" {
		q.ID, faults[4] = queue.ParseID(id)
		q.Wait = 0
	}
	q.MaxBytes = queues.MaxBytes
	q.NoPayload = q.mode == "REMOVE_NODATA"
	q.Max, err = strconv.Atoi(cmp.Or(options.value("batch_size"), "1"))
	switch {
	case err != nil || q.Max < 1 || q.Max > maxMessages:
		return nil, fail(codeValue, "<batch_size> is from 1 to %d", maxMessages)
	case len([]rune(q.Condition)) > maxCondition:
		return nil, fail(codeValue, "a <condition> has at most %d characters", maxCondition)
	case q.navigation == "NEXT_TRANSACTION" && !q.config.Grouped:
		return nil, fail(codeNoGroups, "queue %s does not group its messages", q.config.Name)
	}
	return q, cmp.Or(faults[:]...)
}

func (q *receiving) removes() bool { return q.mode == "REMOVE" || q.mode == "REMOVE_NODATA" }

func (q *receiving) isHere(p place) bool { return p.Queue == q.config.Name && p.Consumer == q.Consumer }

// ownLock returns the place in the transaction of a message that it has locked and
// now asks for again, or -1.
func (q *receiving) ownLock(t *transaction) int {
	first := q.ID == (queue.ID{}) && q.Correlation+q.Condition == "" && q.navigation == "FIRST_MESSAGE"
	return slices.IndexFunc(t.Held, func(h held) bool {
		return h.Locked && h.Queue == q.config.Name && h.Consumer == q.Consumer && (h.ID == q.ID || first)
	})
}

func (c *call) receive(ctx context.Context) error {
	options := c.method.child("consumer_options")
	q, err := c.readReceiving(ctx, options)
	if err != nil {
		return err
	}
	var messages []queue.Message
	if c.cookie != "" {
		locked := false
		err = c.step(ctx, goOn, func(s *session) error {
			if i := slices.IndexFunc(s.Places, q.isHere); i >= 0 && q.mode == "BROWSE" &&
				q.navigation != "FIRST_MESSAGE" && q.ID == (queue.ID{}) {
				q.After = s.Places[i].Cursor
				if q.navigation == "NEXT_TRANSACTION" {
					q.pastGroup = s.Places[i].Group
				}
			}
			locked = q.ownLock(&s.transaction) >= 0
			return nil
		})
		if err == nil && locked {
			err = c.step(ctx, c.ending(), func(s *session) (err error) {
				messages, err = c.retake(ctx, s, q)
				return err
			})
		}
	}
	if err == nil && messages == nil {
		messages, err = c.take(ctx, q)
	}
	if err != nil {
		return err
	}
	// A long wait has used up the request's own time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	codec := c.codec(ctx, q.config)
	if q.NoPayload {
		codec = nil
	}
	c.result.within("receive_result", func() {
		c.result.leaf("destination", options.value("destination"))
		writeMessages(&c.result, messages, codec)
	})
	return nil
}

// retake gives a message that the transaction has locked, and removes it if asked to.
func (c *call) retake(ctx context.Context, s *session, q *receiving) ([]queue.Message, error) {
	parts, err := s.allParts(ctx)
	i := q.ownLock(&s.transaction)
	at := slices.IndexFunc(parts, func(p part) bool {
		return i >= 0 && p.Locked != "" && p.Messages[0].Receipt == s.Held[i].Receipt
	})
	if err != nil || at < 0 {
		return nil, cmp.Or(err, fail(codeNoMessage, "another request of this session has taken the message"))
	}
	m := parts[at].Messages[0]
	m.Kind, s.Held[i].Locked = parts[at].Locked, !q.removes()
	if q.removes() && q.immediate {
		s.Held = slices.Delete(s.Held, i, i+1)
		err = c.queues.Ack(ctx, s.tx, q.config.Name, m.Receipt)
	}
	return []queue.Message{m}, err
}

// take gets messages from the queue, waiting if need be, and records them.
func (c *call) take(ctx context.Context, q *receiving) (messages []queue.Message, err error) {
	// attempt is over once it has some. The wait is cut up to keep the transaction alive.
	attempt := func(ctx context.Context, wait time.Duration) error {
		if messages, err = c.fetch(ctx, q, wait); err != nil || len(messages) == 0 {
			return err
		}
		return c.record(ctx, q, messages)
	}
	if err = attempt(ctx, 0); err == nil && len(messages) == 0 && q.Wait != 0 {
		end := time.Now().Add(q.Wait)
		err = queues.Await(c.w, c.r, func(ctx context.Context) error {
			for {
				wait := c.idle / 4
				if q.Wait != queue.Forever {
					wait = min(wait, time.Until(end))
				}
				if wait <= 0 {
					return nil
				} else if err := attempt(ctx, wait); err != nil || len(messages) > 0 {
					return err
				} else if err := c.only(ctx, goOn); err != nil {
					return err
				}
			}
		})
	}
	switch {
	case err != nil || len(messages) > 0:
		return messages, err
	case q.ID != queue.ID{}:
		return nil, fail(codeNoMessage, "queue %s has no message %s to give", q.config.Name, idText(q.ID))
	}
	return nil, fail(codeTimeout, "queue %s has no message to give", q.config.Name)
}

func (c *call) fetch(ctx context.Context, q *receiving, wait time.Duration) ([]queue.Message, error) {
	for {
		o := q.DequeueOptions
		o.Wait = wait
		if q.mode != "BROWSE" {
			o.Lease = c.lease()
			return c.queues.Lease(ctx, q.config.Name, o)
		}
		o.Mode = queue.Browse
		messages, err := c.queues.Dequeue(ctx, nil, q.config.Name, o)
		if len(messages) == 0 || q.pastGroup == 0 || messages[0].Group != q.pastGroup {
			return messages, err
		}
		for _, m := range messages {
			if m.Group == q.pastGroup {
				q.After = m.Cursor
			}
		}
	}
}

// record puts messages that have been fetched in the transaction, or else back.
func (c *call) record(ctx context.Context, q *receiving, messages []queue.Message) error {
	name, end := q.config.Name, c.ending()
	if q.mode == "BROWSE" && end == commit && c.cookie == "" {
		return nil
	}
	var receipts []queue.Receipt
	for _, m := range messages {
		if m.Receipt != "" {
			receipts = append(receipts, m.Receipt)
		}
	}
	err := c.step(ctx, end, func(s *session) error {
		switch last := messages[len(messages)-1]; {
		case q.mode == "BROWSE":
			s.Places = append(slices.DeleteFunc(s.Places, q.isHere), place{name, q.Consumer, last.Cursor, last.Group})
		case q.immediate && q.removes():
			return c.queues.Ack(ctx, s.tx, name, receipts...)
		case q.immediate:
			return c.queues.Nack(ctx, s.tx, name, queue.NackOptions{Uncounted: true}, receipts...)
		default:
			for i, m := range messages {
				s.Held = append(s.Held, held{name, q.Consumer, m.ID, m.Receipt, !q.removes()})
				if !q.removes() {
					s.stage(part{Queue: name, Messages: messages[i : i+1], Locked: m.Kind})
				}
			}
		}
		return nil
	})
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = c.queues.Nack(ctx, nil, name, queue.NackOptions{Uncounted: true}, receipts...) // or the leases lapse
	}
	return err
}
