package queue

import "context"

// Requeue sends messages that are leased from an exception queue back to the queue
// and the consumer that they came from, with no attempts and no expiration.
func (qs *Queues) Requeue(ctx context.Context, tx Tx, name string, receipts ...Receipt) error {
	return qs.onLeased(ctx, tx, name, receipts, false, func(v *queueTx, some []delivery) error {
		if !v.Exception {
			return fault(ErrInvalid, "%s is not an exception queue", name)
		}
		homes := map[string][]delivery{}
		for _, d := range some {
			homes[d.originalQueue] = append(homes[d.originalQueue], d)
		}
		for name, some := range homes {
			home, err := qs.open(ctx, v.conn, name, true)
			if err == nil && home.EnqueueStopped {
				err = fault(ErrEnqueueStopped, "enqueue is stopped on queue %s", name)
			} else if err == nil && (home.Exception || home.Multiple != (some[0].recipient != "")) {
				err = fault(ErrNoQueue,
					"the queue %s that the messages came from was dropped, and this one is of another kind", name)
			}
			if err == nil {
				err = home.adopt(ctx, some, "consumer = recipient, original_queue = null, reason = null, attempts = null")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// RequeueAll is Requeue for every message of an exception queue that the options select,
// a batch at a time. It stops at one that has failed again meanwhile, and returns how many it sent back.
func (qs *Queues) RequeueAll(ctx context.Context, name string, options DequeueOptions) (int, error) {
	config, err := qs.Get(ctx, nil, name)
	if err != nil {
		return 0, err
	} else if !config.Exception {
		return 0, fault(ErrInvalid, "%s is not an exception queue: its own is %s", name, config.ExceptionQueue)
	}
	type copyOf struct {
		id       ID
		consumer string
	}
	sent := map[copyOf]bool{}
	options.Max, options.Wait, options.NoPayload = settleRows, 0, true
	for {
		messages, err := qs.Lease(ctx, name, options)
		if len(messages) == 0 {
			return len(sent), err
		}
		var fresh []Receipt
		for _, m := range messages {
			if !sent[copyOf{m.ID, m.Consumer}] {
				fresh = append(fresh, m.Receipt)
			}
		}
		if err = qs.Requeue(ctx, nil, name, fresh...); err != nil || len(fresh) < len(messages) {
			// whatever is still leased
			_ = qs.Nack(context.WithoutCancel(ctx), nil, name, NackOptions{Uncounted: true}, receiptsOf(messages)...)
			if err != nil {
				return len(sent), err
			}
			return len(sent) + len(fresh), nil
		}
		for _, m := range messages {
			sent[copyOf{m.ID, m.Consumer}] = true
		}
	}
}
