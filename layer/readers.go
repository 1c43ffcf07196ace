package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
)

// Reader is a registered reader of the change feed: its Name, its Layers and its Position. The store
// keeps every record after that, and bulk loads of those layers give a record for each feature.
type Reader = feed.Reader

// ErrNoReader means that no reader has the name.
var ErrNoReader = errors.New("no such reader of the change log")

// Readers lists the registered readers by name.
func (s *Store) Readers(ctx context.Context) ([]Reader, error) {
	readers, err := readWith(ctx, s, feed.Readers)
	if errors.Is(err, driver.ErrNoTable) {
		return nil, nil
	}
	return readers, err
}

func (l *Layer) isFollowed(ctx context.Context) (bool, error) {
	return feed.IsFollowed(ctx, l.conn, l.Name)
}

// Reader returns a registered reader, which no other transaction can take until
// this one ends. Acting on records and calling Advance in one transaction
// therefore acts on each exactly once.
func (tx *Tx) Reader(ctx context.Context, name string) (Reader, error) {
	if err := tx.conn.Lock(ctx, "\nreader "+name); err != nil { // no layer has such a name
		return Reader{}, err
	}
	readers, err := feed.Readers(ctx, tx.conn)
	if err != nil {
		return Reader{}, err
	}
	if i := slices.IndexFunc(readers, func(r Reader) bool { return r.Name == name }); i >= 0 {
		return readers[i], nil
	}
	return Reader{}, fmt.Errorf("%w: %s", ErrNoReader, name)
}

// Follow registers a reader at the present position, which it returns. A reader
// that is registered already keeps its own, and gets these layers in place of the old.
//
// The layers cannot change until the transaction ends, so a Snapshot that is
// opened before then shows them as of that position. Call Follow before loading
// or altering any layer in the transaction.
func (tx *Tx) Follow(ctx context.Context, reader string, layers ...string) (int64, error) {
	if _, err := tx.Reader(ctx, reader); err != nil && !errors.Is(err, ErrNoReader) {
		return 0, err
	}
	if err := tx.hold(ctx, layers); err != nil {
		return 0, err
	}
	p, err := feed.ReadProgress(ctx, tx.conn)
	if err != nil {
		return 0, err
	}
	return p.SCN, feed.Register(ctx, tx.conn, Reader{Name: reader, Layers: layers, Position: p.SCN})
}

// Refollow gives a registered reader other layers. Unlike Follow it may come after
// a load, which lets a reader that is not interested in one spare it the records.
func (tx *Tx) Refollow(ctx context.Context, reader string, layers ...string) error {
	r, err := tx.Reader(ctx, reader)
	if err != nil {
		return err
	}
	r.Layers = layers
	return feed.Register(ctx, tx.conn, r)
}

// PlaceReader registers a reader, or changes one, with exactly these layers and
// this position, which the log must still have. It holds up no writer.
func (tx *Tx) PlaceReader(ctx context.Context, r Reader) error {
	return feed.Place(ctx, tx.conn, r)
}

// Advance moves a reader on, and lets the records up to there be trimmed.
func (tx *Tx) Advance(ctx context.Context, reader string, position int64) error {
	return feed.Advance(ctx, tx.conn, reader, position)
}

// CheckAdvance fails if there is no store, or if this user could not move a reader.
func (s *Store) CheckAdvance(ctx context.Context) error {
	return s.Update(ctx, func(tx *Tx) error { return tx.Advance(ctx, "", 0) })
}

// Unfollow removes a reader, if there is one.
func (tx *Tx) Unfollow(ctx context.Context, reader string) error {
	return feed.Unregister(ctx, tx.conn, reader)
}

// Changes is Store.Changes that first keeps everyone else from changing the
// layers, so that the records lead up to what the transaction sees. Call it before
// changing any layer in the transaction.
func (tx *Tx) Changes(ctx context.Context, since int64, layers []string, each func(Page) error) (int64, error) {
	if err := tx.hold(ctx, layers); err != nil {
		return since, err
	}
	return feed.Read(ctx, feed.Within(tx.conn), since, layers, each)
}

// hold freezes those of the layers that exist, and captures all that came before.
func (tx *Tx) hold(ctx context.Context, layers []string) error {
	if err := tx.conn.CheckFeed(); err != nil {
		return err
	}
	if tx.altered { // capture would wait for this transaction's own locks
		return errors.New("a transaction reads the change log before it loads or alters a layer")
	}
	alone, err := tx.IsAlone(ctx)
	if err != nil {
		return err
	}
	inside := alone || tx.store.IsEmbedded() // where there is no second writer
	if !inside {
		if err := tx.store.survey(ctx, layers); err != nil {
			return err
		}
	}
	names, err := layerNames(ctx, tx.conn)
	if err != nil {
		return err
	}
	if !slices.Contains(layers, EveryLayer) {
		names = slices.Sorted(slices.Values(layers))
	}
	for _, name := range names {
		if name == Traces {
			continue
		}
		if _, err := tx.Layer(ctx, name); err != nil && !IsNotFound(err) {
			return err
		}
	}
	tx.altered = false
	if inside {
		return tx.captureInside(ctx)
	}
	if err := tx.store.capture(ctx, false); !errors.Is(err, driver.ErrNoTable) { // or this transaction is making the store
		return err
	}
	return nil
}

// SetOrigin marks the records of what the transaction does from now on, so that
// a reader can tell its own changes from others'.
func (tx *Tx) SetOrigin(ctx context.Context, origin string) error {
	return tx.conn.SetOrigin(ctx, origin)
}
