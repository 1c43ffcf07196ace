package layer

import (
	"context"
	"errors"
	"math"
	"slices"

	"cartouche/internal/progress"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/lcr"
)

// Tx changes a store: all of it at Commit, or none. It is for one goroutine, and
// after an error it can only be closed.
type Tx struct {
	*session
	layers []*Layer
	// afterCommit tidies the cache, and cleanups run whatever happens.
	afterCommit, cleanups []func()
}

// Begin starts a transaction, and makes the database a store if it is not one.
// Close the transaction when done.
func (s *Store) Begin(ctx context.Context) (*Tx, error) {
	if err := s.Upgrade(ctx); err != nil {
		return nil, err
	}
	conn, err := s.db.Begin(ctx, driver.Write)
	if err != nil {
		return nil, err
	}
	tx := &Tx{session: &session{store: s, conn: conn}}
	if err := tx.createCatalogue(ctx); err != nil {
		conn.Rollback()
		return nil, err
	}
	return tx, nil
}

// Update runs change in a transaction on a store that exists, and commits it
// unless change fails.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	if _, err := s.Names(ctx); err != nil {
		return err
	}
	tx, err := s.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// Layer returns a layer, which no one else can change until the transaction ends.
func (tx *Tx) Layer(ctx context.Context, name string) (*Layer, error) {
	for _, l := range tx.layers {
		if l.Name == name {
			return l, nil
		}
	}
	if err := tx.conn.Lock(ctx, name); err != nil {
		return nil, err
	}
	l, err := tx.open(ctx, name, false)
	if err != nil {
		return nil, err
	}
	if err := tx.conn.Freeze(ctx, l.watched()...); err != nil {
		return nil, err
	}
	if err := l.settle(ctx); err != nil {
		return nil, err
	}
	if err := l.countGIDs(ctx); err != nil {
		return nil, err
	}
	tx.layers = append(tx.layers, l)
	return l, nil
}

// settle catches up with whatever the transaction sees now.
func (l *Layer) settle(ctx context.Context) error {
	if err := l.refresh(ctx); err != nil {
		return err
	}
	return l.catchUp(ctx)
}

// Drop removes a layer and its tables. It gives a FencedError for one that has a fence's shapes.
func (tx *Tx) Drop(ctx context.Context, name string) error { return tx.drop(ctx, name, false) }

// ForceDrop is Drop with no regard for fences.
func (tx *Tx) ForceDrop(ctx context.Context, name string) error { return tx.drop(ctx, name, true) }

func (tx *Tx) drop(ctx context.Context, name string, force bool) error {
	if err := tx.conn.Lock(ctx, name); err != nil {
		return err
	}
	e, _, err := readEntry(ctx, tx.conn, name, false) // the layer need not be whole
	if err == nil && !force {
		err = tx.checkUnfenced(ctx, name)
	}
	if err != nil {
		return err
	}
	l := &Layer{Name: name, session: tx.session, entry: e}
	if err := l.announceDrop(ctx); err != nil {
		return err
	}
	if err := l.dropTables(ctx, suffixes); err != nil {
		return err
	}
	tx.forget(name)
	tx.AfterCommit(l.cached().Remove)
	return errors.Join(tx.conn.Exec(ctx, "update cartouche_changes set scn = 0 where layer_id = $1 and scn is null", l.id),
		l.trim(ctx, math.MaxInt64),
		tx.conn.Exec(ctx, "delete from cartouche_layers where name = $1", name))
}

// announceDrop leaves a layer's history to its readers. If it has none, the
// history goes too.
func (l *Layer) announceDrop(ctx context.Context) error {
	followed, err := l.isFollowed(ctx)
	if err != nil {
		return err
	}
	if !followed {
		err = l.log().Erase(ctx, l.Name)
	} else if whole, _ := l.isWhole(ctx); whole {
		if open, unreadable := l.open(ctx, l.Name, false); unreadable == nil {
			err = errors.Join(l.conn.Freeze(ctx, open.watched()...),
				open.dropTables(ctx, []string{layerSuffix, dimSuffix}), open.watch(ctx), open.preserve(ctx))
		}
	}
	if err != nil {
		return err
	}
	return l.announceAs(ctx, lcr.Drop, feed.Announcement{EntrySchema: feed.EntrySchema{Name: l.Name}})
}

// dropTables drops those of the layer's tables that have one of the endings.
func (l *Layer) dropTables(ctx context.Context, endings []string) error {
	for _, suffix := range endings {
		if suffix == "" || l.HasGeometry() {
			if suffix == "" || suffix == geomSuffix {
				if err := l.conn.Unwatch(ctx, driver.Table{Name: l.table + suffix}); err != nil {
					return err
				}
			}
			if err := l.conn.Exec(ctx, "drop table if exists "+driver.Quote(l.table+suffix)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) forget(name string) {
	tx.layers = slices.DeleteFunc(tx.layers, func(l *Layer) bool { return l.Name == name })
}

// Commit makes the changes lasting, and closes the transaction.
func (tx *Tx) Commit(ctx context.Context) error {
	defer progress.Committing(ctx)()
	defer tx.Close()
	for _, l := range tx.layers {
		if err := l.catchUp(ctx); err != nil {
			return err
		}
	}
	if err := tx.commit(ctx); err != nil {
		return err
	}
	for _, tidy := range tx.afterCommit {
		tidy()
	}
	return nil
}

// AfterCommit has the transaction call done once it has committed.
func (tx *Tx) AfterCommit(done func()) { tx.afterCommit = append(tx.afterCommit, done) }

// Close undoes the changes, unless they are committed.
func (tx *Tx) Close() {
	tx.session.Close()
	for _, cleanup := range tx.cleanups {
		cleanup()
	}
	tx.cleanups = nil
}
