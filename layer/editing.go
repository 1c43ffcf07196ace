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
	// Hasty gives ErrBusy for a row, though it waits for a layer.
	Hasty   Patience = false
	Patient Patience = true
)

// maxEditTries bounds the transactions that one edit may lose to deadlocks and to
// changes of its layers.
const maxEditTries = 20

// Edit runs change in one transaction with an Editor for each of the layers, which are
// in order and exist. It commits unless change fails. It may run change again in a new
// transaction. The tiles are left to KeepTiles, or to whoever next catches up.
func (s *Store) Edit(ctx context.Context, names []string, patience Patience, change func(*Tx, []*Editor) error) error {
	whole := false
	for try := 1; ; try++ {
		err := s.tryEdit(ctx, names, patience, whole, change)
		stale := errors.Is(err, driver.ErrNoTable) || IsNotFound(err)
		switch {
		case try == maxEditTries:
			return err
		case errors.Is(err, driver.ErrMoved) || driver.IsDeadlock(err) || stale && s.knowsAny(names):
		case errors.Is(err, errUnsettled) || errors.Is(err, driver.ErrNoTable) && !whole:
			whole = true // which also has the words for a layer that is broken
		default:
			return err
		}
		for _, name := range names {
			s.edited.Delete(name)
		}
		if err := sleep.For(ctx, time.Duration(try-1)*10*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s *Store) known(name string) *opened {
	found, _ := s.edited.Load(name)
	known, _ := found.(*opened)
	return known
}

func (s *Store) knowsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.known(name) != nil })
}

func (s *Store) tryEdit(
	ctx context.Context, names []string, patience Patience, whole bool, change func(*Tx, []*Editor) error,
) error {
	tx, err := s.beginEdit(ctx, names)
	if err != nil {
		return err
	}
	defer tx.Close()
	editors := make([]*Editor, len(names))
	for i, name := range names {
		editors[i], err = s.editor(ctx, tx, name, whole)
		if IsNotFound(err) {
			return NoSuchLayer(name)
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
func (s *Store) beginEdit(ctx context.Context, names []string) (*Tx, error) {
	if !s.knowsAny(names) {
		if _, err := s.Names(ctx); err != nil {
			return nil, err
		}
		return s.Begin(ctx)
	}
	conn, err := s.db.Begin(ctx, driver.Write)
	if err != nil {
		return nil, err
	}
	return &Tx{session: &session{store: s, conn: conn}}, nil
}

func (s *Store) editor(ctx context.Context, tx *Tx, name string, whole bool) (*Editor, error) {
	if whole {
		l, err := tx.Layer(ctx, name)
		return &Editor{Layer: l, frozen: true}, err
	}
	known, err := tx.share(ctx, name, s.known(name))
	if err != nil {
		return nil, err
	}
	tx.AfterCommit(func() { s.edited.Store(name, known) })
	l := known.layer
	l.session = tx.session
	return &Editor{Layer: &l}, nil
}
