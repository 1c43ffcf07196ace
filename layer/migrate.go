package layer

import (
	"context"
	"fmt"

	"cartouche/layer/driver"
)

// toFormat2 has the steps from format 1, in order. They share one transaction, and name
// the tables of other packages too, since a program need not link those. A table that is
// made on first use may not exist.
var toFormat2 = []func(context.Context, *Tx) error{
	func(ctx context.Context, tx *Tx) error { return tx.identifyRows(ctx) },
	func(ctx context.Context, tx *Tx) error { return tx.conn.UpgradeLog(ctx) },
	upgradeLayers,
	indexMemos,
}

// Upgrade migrates a store of an earlier format, in one transaction. Begin calls it, and
// so must whoever writes through Database. Once it has found the store current, it is free.
func (s *Store) Upgrade(ctx context.Context) error {
	if s.upgraded.Load() {
		return nil
	}
	var format int64
	err := s.Read(ctx, func(conn driver.Tx) error {
		exists, err := conn.Exists(ctx, "cartouche_store")
		if exists {
			format, err = readFormat(ctx, conn)
		}
		return err
	})
	if IsNoStore(err) || err == nil && format == 0 {
		return nil
	}
	if err == nil && format < Format {
		if err = s.migrate(ctx); err != nil {
			err = fmt.Errorf("the store has format %d, and must get format %d before this Cartouche writes to it: %w",
				format, Format, err)
		}
	}
	s.upgraded.Store(err == nil)
	return err
}

// IsOutdated reports whether the store has an earlier format, which any write would migrate.
func (s *Store) IsOutdated(ctx context.Context) bool {
	outdated := false
	_ = s.Read(ctx, func(conn driver.Tx) error { // whoever goes on to use the store hears why it cannot be read
		format, err := readFormat(ctx, conn)
		outdated = err == nil && format < Format
		return err
	})
	return outdated
}

func (s *Store) migrate(ctx context.Context) error {
	conn, err := s.db.Begin(ctx, driver.Write)
	if err != nil {
		return err
	}
	tx := &Tx{session: &session{store: s, conn: conn}}
	defer tx.Close()
	if err := conn.Lock(ctx, ""); err != nil {
		return err
	}
	if format, err := readFormat(ctx, conn); err != nil || format == Format { // another process has done it
		return err
	}
	for _, step := range toFormat2 {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	if err := conn.Exec(ctx, "update cartouche_store set format = $1", int64(Format)); err != nil {
		return err
	}
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	s.notify(fmt.Sprintf("%s now has stored format %d, which Cartouche 0.1 cannot open", s.Location(), Format))
	return nil
}

// upgradeLayers gives each layer its columns' ids, its marks and the present triggers.
// A layer that cannot be opened gets them once it is mended.
func upgradeLayers(ctx context.Context, tx *Tx) error {
	names, err := layerNames(ctx, tx.conn)
	for i := 0; i < len(names) && err == nil; i++ {
		err = upgradeLayer(ctx, tx, names[i])
	}
	return err
}

func upgradeLayer(ctx context.Context, tx *Tx, name string) error {
	if err := tx.conn.Lock(ctx, name); err != nil {
		return err
	}
	if err := tx.conn.Exec(ctx, "savepoint cartouche_upgrade"); err != nil {
		return err
	}
	if _, err := tx.open(ctx, name, false); err != nil {
		tx.store.notify(fmt.Sprintf("layer %s cannot be opened: %v", name, err))
		return tx.conn.Exec(ctx, "rollback to cartouche_upgrade; release cartouche_upgrade")
	}
	if err := tx.conn.Exec(ctx, "release cartouche_upgrade"); err != nil {
		return err
	}
	defer tx.forget(name)
	_, err := tx.Layer(ctx, name) // which catches up
	return err
}

// indexMemos lets the expired idempotency keys be found among those of a day's edits.
func indexMemos(ctx context.Context, tx *Tx) error {
	if exists, err := tx.conn.Exists(ctx, "cartouche_queue_memos"); !exists || err != nil {
		return err
	}
	return tx.conn.Exec(ctx,
		"create index if not exists cartouche_queue_memos_by_expiry on cartouche_queue_memos (expires) where part = 0")
}
