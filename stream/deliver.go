package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/queue"
)

// deliver hands records to a group's queue and its handler.
func (tx *siteTx) deliver(ctx context.Context, to Delivery, records []lcr.Record) error {
	for some := range slices.Chunk(records, 4096) {
		if to.Queue != "" {
			_, err := tx.node.queues.Enqueue(ctx, tx.Tx, to.Queue, messagesOf(some, queue.Message{}),
				queue.EnqueueOptions{SkipUnmatched: true})
			if errors.Is(err, queue.ErrInvalid) || errors.Is(err, queue.ErrTooLarge) {
				return applyError{err}
			} else if err != nil {
				return err
			}
		}
		if to.Function != "" {
			array := driver.List(messagesOf(some, queue.Message{}), func(m queue.Message) string {
				return string(m.Payload)
			})
			err := tx.Conn().Exec(ctx, fmt.Sprintf("select %s(record) from jsonb_array_elements($1::jsonb) record",
				sqlName(to.Function)), "["+array+"]")
			if err != nil {
				return err
			}
		}
	}
	if to.Handler == "" || len(records) == 0 {
		return nil
	}
	handler, err := tx.node.handler(to.Handler)
	if err != nil {
		return err
	}
	if err := handler(ctx, tx.Tx, records); err != nil {
		return applyError{fmt.Errorf("handler %s: %w", to.Handler, err)}
	}
	return nil
}

// sqlName quotes a name that may have a schema before it.
func sqlName(name string) string {
	return strings.ReplaceAll(driver.Quote(name), ".", `"."`)
}

func (n *Node) handler(name string) (Handler, error) {
	if handler := n.options.Handlers[name]; handler != nil {
		return handler, nil
	}
	return nil, fmt.Errorf("the group has the Go handler %s, so only a program that has it can apply the changes", name)
}

// prepareDelivery makes sure that records will have somewhere to go.
func (tx *siteTx) prepareDelivery(ctx context.Context, to Delivery) error {
	if to.Handler != "" {
		if _, err := tx.node.handler(to.Handler); err != nil {
			return err
		}
	}
	if to.Function != "" {
		if tx.Store().IsEmbedded() {
			return errors.New("an SQL function can be a handler only on PostgreSQL")
		}
		found, err := driver.Value[bool](ctx, tx.Conn(),
			"select to_regprocedure($1) is not null", sqlName(to.Function)+"(jsonb)")
		if err != nil {
			return err
		} else if !found {
			return fmt.Errorf("%s has no function %s(jsonb)", tx.Store().Location(), to.Function)
		}
	}
	if to.Queue == "" {
		return nil
	}
	return tx.ensureQueue(ctx, to.Queue)
}

func (tx *siteTx) ensureQueue(ctx context.Context, name string) error {
	config, err := tx.node.queues.Get(ctx, tx.Tx, name)
	if errors.Is(err, queue.ErrNoQueue) {
		return tx.node.queues.Create(ctx, tx.Tx, queue.Config{Name: name, Payload: queue.Change})
	} else if err == nil && config.Payload != queue.Change && config.Payload != queue.JSON {
		return fmt.Errorf("queue %s does not take change records", name)
	}
	return err
}

func messagesOf(records []lcr.Record, like queue.Message) []queue.Message {
	var encoder lcr.Encoder
	messages := make([]queue.Message, 0, len(records))
	for _, r := range records {
		r.Tag, like.Sender = nil, r.Origin
		if !r.IsTrace() {
			like.Payload = encoder.AppendJSON(nil, &r)
			messages = append(messages, like)
		}
	}
	return messages
}
