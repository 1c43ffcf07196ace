package layer

import (
	"context"
	"errors"

	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/layer/postgres"
	"cartouche/sdo"
)

// capture runs a feed.Capture in a transaction of its own, if there is anything for it to do.
func (s *Store) capture(ctx context.Context, tidying bool) error {
	if needed, err := readWith(ctx, s, feed.HasUncaptured); !needed {
		return err
	}
	for try := 0; ; try++ {
		conn, err := s.db.Begin(ctx, driver.Capture)
		if err != nil {
			return err
		}
		if err = s.captureIn(ctx, conn, tidying); err == nil {
			err = conn.Commit(ctx)
		}
		conn.Rollback()
		if !errors.Is(err, driver.ErrMoved) || try == 10 {
			return err
		}
	}
}

// captureInside is for a transaction that has changed no layer, and can have no other beside it.
func (tx *Tx) captureInside(ctx context.Context) error {
	if !tx.store.IsEmbedded() {
		if needed, err := feed.HasUncaptured(ctx, tx.conn); !needed {
			return err
		}
		if err := postgres.HoldCommits(ctx, tx.conn); err != nil {
			return err
		}
	}
	return tx.store.captureIn(ctx, tx.conn, false)
}

func (s *Store) captureIn(ctx context.Context, conn driver.Tx, tidying bool) error {
	work := &session{store: s, conn: conn}
	return feed.Capture{Conn: conn, Open: work.openForCapture, QuotedJSON: s.IsEmbedded(), Tidying: tidying}.Run(ctx)
}

// openForCapture returns nil for a layer that lacks a table, which must not hold up the others.
func (s *session) openForCapture(ctx context.Context, name string) (feed.Tables, error) {
	e, _, err := readEntry(ctx, s.conn, name, false)
	if err != nil {
		return nil, err
	}
	if whole, err := (&Layer{session: s, entry: e}).isWhole(ctx); err != nil || !whole {
		return nil, err
	}
	l, err := s.open(ctx, name, false)
	if err != nil {
		return nil, err
	}
	return capturedTables{l}, nil
}

// capturedTables is a layer as feed.Tables.
type capturedTables struct{ layer *Layer }

// Schema leaves out the columns that plain SQL has added, until they are announced.
func (t capturedTables) Schema() feed.EntrySchema {
	schema := t.layer.driftedSchema(true)
	schema.Ordinates = t.layer.entrySchema().Ordinates
	return schema
}

func (t capturedTables) Rows(ctx context.Context, attributes []sdo.Field, gids []int64) ([]feed.Rows, error) {
	l := t.layer
	attributeTable := l.attributeTable(nil)
	attributeTable.Fields = attributes
	var all []feed.Rows
	for _, condition := range l.conditions(rangesOf(gids)) {
		var found feed.Rows
		var err error
		found.Attributes, err = l.conn.Scan(ctx, attributeTable, condition)
		if err == nil && l.HasGeometry() {
			found.Geometry, err = l.conn.Scan(ctx, l.geometryTable(), condition)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}
