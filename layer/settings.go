package layer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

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
	if server, ok := s.db.(*postgres.Database); ok { // this runs before every query, so round trips count
		if table, err := server.Value(ctx, "select to_regclass('cartouche_settings')"); table == nil {
			return nil, err
		}
		all, err := server.Value(ctx, "select settings from cartouche_settings")
		if err != nil {
			return nil, err
		}
		return decodeSettings(all)
	}
	conn, err := s.db.Begin(ctx, driver.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer conn.Rollback()
	if exists, err := conn.Exists(ctx, "cartouche_settings"); !exists {
		return nil, err
	}
	return readSettings(ctx, conn)
}

// The table has one row, a JSON array, since that is the quickest to read.
func readSettings(ctx context.Context, conn driver.Tx) ([]string, error) {
	text, err := driver.Value[string](ctx, conn, "select settings from cartouche_settings")
	if err != nil {
		return nil, err
	}
	return decodeSettings([]byte(text))
}

func decodeSettings(text []byte) (settings []string, err error) {
	if len(text) > 0 {
		if err = json.Unmarshal(text, &settings); err != nil {
			err = fmt.Errorf("cartouche_settings: %w", err)
		}
	}
	return settings, err
}

// SetSetting gives the store a default or, if the value is empty, takes it away.
// It returns all the defaults, as Store.Settings does.
func (tx *Tx) SetSetting(ctx context.Context, name, value string) ([]string, error) {
	if err := tx.conn.Lock(ctx, ""); err != nil {
		return nil, err
	}
	exists, err := tx.conn.Exists(ctx, "cartouche_settings")
	if err == nil && !exists {
		create := "create table cartouche_settings (settings text not null); insert into cartouche_settings values ('[]')"
		if !tx.store.IsEmbedded() { // or roles that were given the older tables could no longer query
			create += "; grant select on cartouche_settings to public; alter table cartouche_settings replica identity full"
		}
		err = tx.conn.Exec(ctx, create)
	}
	if err != nil {
		return nil, err
	}
	settings, err := readSettings(ctx, tx.conn)
	if err != nil {
		return nil, err
	}
	settings = slices.DeleteFunc(settings, func(s string) bool { return strings.HasPrefix(s, name+"=") })
	if value != "" {
		settings = append(settings, name+"="+value)
	}
	slices.Sort(settings)
	text, _ := json.Marshal(settings) // strings always marshal
	return settings, tx.conn.Exec(ctx, "update cartouche_settings set settings = $1", string(text))
}
