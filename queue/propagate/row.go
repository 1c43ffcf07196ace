package propagate

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/queue"
)

// row is an entry that is locked until its transaction ends.
type row struct {
	Entry
	tx *layer.Tx
}

// inFlight is what a propagation has in hand: messages and their receipts, or for a
// notice the ids that it has told of.
type inFlight struct {
	Messages []Message       `json:"messages,omitempty"`
	Receipts []queue.Receipt `json:"receipts,omitempty"`
	Told     []string        `json:"told,omitempty"`
}

func edit(ctx context.Context, store *layer.Store, name string, change func(*row) error) error {
	return store.Update(ctx, func(tx *layer.Tx) error {
		if err := tx.Conn().Lock(ctx, "propagation/"+strings.ToValidUTF8(name, "")); err != nil {
			return err
		}
		e, err := get(ctx, tx.Conn(), name)
		if err != nil {
			return err
		}
		return change(&row{e, tx})
	})
}

func loadInFlight(ctx context.Context, conn driver.Tx, name string) (c inFlight, err error) {
	text, err := driver.Value[[]byte](ctx, conn, "select cargo from "+table+" where name = $1", name)
	if err == nil && (json.Unmarshal(text, &c) != nil || len(c.Messages) != len(c.Receipts)) {
		return inFlight{}, errSpoilt
	}
	return c, err
}

// save writes the status, and what is in flight unless that is nil.
func (r *row) save(ctx context.Context, c *inFlight) error {
	if c == nil {
		status, _ := json.Marshal(r.Status)
		return r.tx.Conn().Exec(ctx, "update "+table+" set status = $2 where name = $1", r.Name, string(status))
	}
	r.Held = len(c.Messages)
	status, _ := json.Marshal(r.Status)
	load, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return r.tx.Conn().Exec(ctx, "update "+table+" set status = $2, cargo = $3 where name = $1", r.Name,
		string(status), load)
}

// gone reports whether an error means only that messages are no longer in their queue.
func gone(err error) bool {
	return errors.Is(err, queue.ErrLeaseLost) || errors.Is(err, queue.ErrNoQueue)
}

// release ends leases that may have been lost.
func (r *row) release(
	ctx context.Context, queues *queue.Queues, options queue.NackOptions, receipts []queue.Receipt,
) error {
	if len(receipts) == 0 {
		return nil
	}
	if err := queues.Nack(ctx, r.tx, r.Queue, options, receipts...); !gone(err) {
		return err
	}
	return nil
}
