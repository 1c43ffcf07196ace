package layer

import (
	"context"

	"cartouche/layer/postgres"
)

// IsAlone reports whether a second transaction would have to wait for this one to end,
// as it does behind a PostgreSQL pooler that has no session to spare.
func (tx *Tx) IsAlone(ctx context.Context) (bool, error) {
	db, remote := tx.store.db.(*postgres.Database)
	if !remote {
		return false, nil
	}
	return db.IsAlone(ctx, tx.conn)
}

// Snapshot is Store.Snapshot for a caller that has this transaction open. If that IsAlone,
// it takes the layers itself, and they are good only until it changes them or ends.
func (tx *Tx) Snapshot(ctx context.Context, names ...string) (*Snapshot, error) {
	alone, err := tx.IsAlone(ctx)
	if err != nil {
		return nil, err
	} else if !alone {
		return tx.store.Snapshot(ctx, names...)
	}
	snapshot := &Snapshot{session: &session{store: tx.store, conn: tx.conn, borrowed: true}}
	for _, name := range names {
		l, err := tx.Find(ctx, name)
		if l == nil && err == nil {
			l, err = tx.Layer(ctx, name) // for its error
		}
		if err != nil {
			return nil, err
		}
		snapshot.Layers = append(snapshot.Layers, l)
	}
	return snapshot, nil
}
