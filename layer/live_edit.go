package layer

import (
	"context"
	"errors"
	"slices"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
)

// Patience says whether an edit waits for rows that another transaction has.
type Patience bool

const (
	// Hasty gives ErrBusy for a row, though it waits for a layer. It has connections
	// of its own, so it never queues behind an edit that waits for a row.
	Hasty   Patience = false
	Patient Patience = true
)

// maxEditTries bounds the transactions that one edit may lose to deadlocks and to
// changes of its layers.
const maxEditTries = 20

// Edit runs change in one transaction with an Editor for each of the layers, which are
// in order and exist. It commits unless change fails, and the next Acquire shows that.
// It may run change again in a new transaction.
func (v *Live) Edit(ctx context.Context, names []string, patience Patience, change func(*Tx, []*Editor) error) error {
	turns := v.writers
	if patience == Hasty {
		turns = v.hastyWriters
	}
	return v.write(ctx, turns, names, func() error {
		whole := false
		for try := 1; ; try++ {
			err := v.tryEdit(ctx, names, patience, whole, change)
			stale := errors.Is(err, driver.ErrNoTable) || IsNotFound(err)
			switch {
			case try == maxEditTries:
				return err
			case errors.Is(err, driver.ErrMoved) || driver.IsDeadlock(err) || stale && v.knowsAny(names):
			case errors.Is(err, errUnsettled) || errors.Is(err, driver.ErrNoTable) && !whole:
				whole = true // which also has the words for a layer that is broken
			default:
				return err
			}
			for _, name := range names {
				v.opened.Delete(name)
			}
			if err := sleep.For(ctx, time.Duration(try-1)*10*time.Millisecond); err != nil {
				return err
			}
		}
	})
}

func (v *Live) known(name string) *opened {
	found, _ := v.opened.Load(name)
	known, _ := found.(*opened)
	return known
}

func (v *Live) knowsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return v.known(name) != nil })
}

func (v *Live) tryEdit(ctx context.Context, names []string, patience Patience, whole bool, change func(*Tx, []*Editor) error) error {
	tx, err := v.beginEdit(ctx, names)
	if err != nil {
		return err
	}
	defer tx.Close()
	editors := make([]*Editor, len(names))
	for i, name := range names {
		editors[i], err = v.editor(ctx, tx, name, whole)
		if IsNotFound(err) {
			return notFound(name, nil) // as in check
		} else if err != nil {
			return err
		}
	}
	if patience == Patient && !whole {
		if err := tx.conn.Await(ctx); err != nil {
			return err
		}
	}
	if err := change(tx, editors); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// beginEdit spares a store that has been edited before the checks of Store.Update.
func (v *Live) beginEdit(ctx context.Context, names []string) (*Tx, error) {
	if !v.knowsAny(names) {
		if _, err := v.store.Names(ctx); err != nil {
			return nil, err
		}
		return v.store.Begin(ctx)
	}
	conn, err := v.store.db.Begin(ctx, driver.Write)
	if err != nil {
		return nil, err
	}
	return &Tx{session: &session{store: v.store, conn: conn}}, nil
}

func (v *Live) editor(ctx context.Context, tx *Tx, name string, whole bool) (*Editor, error) {
	if whole {
		l, err := tx.Layer(ctx, name)
		return &Editor{Layer: l, frozen: true}, err
	}
	known, err := tx.share(ctx, name, v.known(name))
	if err != nil {
		return nil, err
	}
	tx.AfterCommit(func() { v.opened.Store(name, known) })
	l := known.layer
	l.session = tx.session
	return &Editor{Layer: &l}, nil
}
