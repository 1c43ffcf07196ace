package layer

import (
	"context"
	"errors"
	"fmt"

	"cartouche/layer/driver"
)

// Grants returns the SQL that gives a PostgreSQL role the least that it needs to
// read some layers and, if edit is set, to change their rows with plain SQL. It
// shows the role no value or geometry of another layer, not even in the log.
func (s *Store) Grants(ctx context.Context, role string, names []string, edit bool) (statements []string, err error) {
	if s.IsEmbedded() {
		return nil, errors.New("an embedded store has no roles: whoever can read its file can read all of it")
	}
	snapshot, err := s.Snapshot(ctx, names...)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	own, err := driver.Value[struct{ Schema, Tables string }](ctx, snapshot.conn, `select
		relnamespace::regnamespace::text as schema,
		string_agg(relnamespace::regnamespace || '.' || relname, ', ' order by relname) as tables
		from pg_class where relnamespace = (select relnamespace from pg_class where oid = 'cartouche_store'::regclass)
		and relname in ('cartouche_store', 'cartouche_layers', 'cartouche_states', 'cartouche_links', 'cartouche_tokens')
		group by 1`)
	if err != nil {
		return nil, err
	}
	schema := own.Schema
	grant := func(rights, object string) {
		statements = append(statements, fmt.Sprintf("grant %s on %s to %s", rights, object, driver.Quote(role)))
	}
	list := func(tables []driver.Table) string {
		return driver.List(tables, func(t driver.Table) string { return schema + "." + driver.Quote(t.Name) })
	}
	grant("usage", "schema "+schema)
	grant("select", own.Tables)
	grant("select (id, layer_id, scn, operation, old_gid, new_gid)", schema+".cartouche_changes")
	for _, l := range snapshot.Layers {
		grant("select", list(l.tables()))
		if edit {
			grant("insert, update, delete", list(l.watched()))
		}
	}
	return statements, nil
}

// Grant runs the statements of Grants, in one transaction.
func (s *Store) Grant(ctx context.Context, role string, names []string, edit bool) error {
	statements, err := s.Grants(ctx, role, names, edit)
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		// Where a role may not pass a right on, PostgreSQL only warns.
		owns, err := driver.Value[bool](ctx, tx.conn,
			"select pg_has_role(relowner, 'usage') from pg_class where oid = 'cartouche_store'::regclass")
		if err == nil && !owns {
			err = errors.New("this role may not grant rights: connect as the store's owner")
		}
		for i := 0; i < len(statements) && err == nil; i++ {
			err = tx.conn.Exec(ctx, statements[i])
		}
		return err
	})
}
