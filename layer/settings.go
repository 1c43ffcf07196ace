package layer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"cartouche/layer/driver"
	"cartouche/layer/postgres"
)

// IsEmbedded reports whether the store is a file, and not on a server.
func (s *Store) IsEmbedded() bool {
	_, remote := s.db.(*postgres.Database)
	return !remote
}

// Settings returns the store's defaults as NAME=VALUE, in order of name. A store
// that does not exist has none.
func (s *Store) Settings(ctx context.Context) ([]string, error) {
	conn, err := s.db.Begin(ctx, driver.Read)
	if errors.Is(err, fs.ErrNotExist) && s.IsEmbedded() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer conn.Rollback()
	return s.readSettings(ctx, conn)
}

func (s *Store) readSettings(ctx context.Context, conn driver.Tx) ([]string, error) {
	if exists, err := s.hasSettings(ctx, conn); !exists || err != nil {
		return nil, err
	}
	rows, err := conn.Query(ctx, columnsOf("tt"), "select name, value from cartouche_settings")
	if err != nil {
		return nil, err
	}
	settings := make([]string, rows.Len())
	for row := range settings {
		settings[row] = string(rows.Columns[0].BytesAt(row)) + "=" + string(rows.Columns[1].BytesAt(row))
	}
	slices.Sort(settings)
	return settings, nil
}

// hasSettings runs before every query. On PostgreSQL it avoids Exists, whose
// search of the system tables a new connection is slow to plan.
func (s *Store) hasSettings(ctx context.Context, conn driver.Tx) (bool, error) {
	if s.IsEmbedded() {
		return conn.Exists(ctx, "cartouche_settings")
	}
	found, err := conn.Query(ctx, columnsOf("t"), "select to_regclass('cartouche_settings')")
	return err == nil && !found.Columns[0].IsNull(0), err
}

// SetSetting gives the store a default or, if the value is empty, takes it away.
// It returns all the defaults, as Store.Settings does.
func (tx *Tx) SetSetting(ctx context.Context, name, value string) ([]string, error) {
	if err := tx.conn.Lock(ctx, ""); err != nil {
		return nil, err
	}
	exists, err := tx.store.hasSettings(ctx, tx.conn)
	if err == nil && !exists {
		create := "create table cartouche_settings (name text primary key, value text not null)"
		if !tx.store.IsEmbedded() { // or roles that were given the older tables could no longer query
			create += "; grant select on cartouche_settings to public"
		}
		err = tx.conn.Exec(ctx, create)
	}
	if err == nil {
		err = tx.conn.Exec(ctx, "delete from cartouche_settings where name = $1", name)
	}
	if err == nil && value != "" {
		err = tx.conn.Exec(ctx, "insert into cartouche_settings values ($1, $2)", name, value)
	}
	if err != nil {
		return nil, err
	}
	return tx.store.readSettings(ctx, tx.conn)
}
