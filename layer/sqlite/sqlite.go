// Package sqlite keeps a store in one SQLite file.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"cartouche/layer/driver"
	"github.com/ncruces/go-sqlite3"
)

// Database is an SQLite file, with the connections that are not in use.
type Database struct {
	path string
	mu   sync.Mutex
	idle []*sqlite3.Conn
}

// Open returns the database at a path. The first write creates the file.
func Open(path string) (*Database, error) {
	absolute, err := filepath.Abs(path)
	return &Database{path: absolute}, err
}

// Location returns the file's path.
func (d *Database) Location() string { return d.path }

// Close closes the idle connections.
func (d *Database) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.idle {
		_ = conn.Close()
	}
	d.idle = nil
}

func (d *Database) connect(access driver.Access) (*sqlite3.Conn, error) {
	d.mu.Lock()
	if n := len(d.idle); n > 0 {
		defer d.mu.Unlock()
		conn := d.idle[n-1]
		d.idle = d.idle[:n-1]
		return conn, nil
	}
	d.mu.Unlock()
	flags := sqlite3.OPEN_READWRITE
	if access == driver.Write {
		flags |= sqlite3.OPEN_CREATE
	} else if _, err := os.Stat(d.path); err != nil {
		return nil, err
	}
	return sqlite3.OpenFlags(d.path, flags)
}

func (d *Database) release(conn *sqlite3.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, conn)
}

// Begin starts a transaction.
func (d *Database) Begin(ctx context.Context, access driver.Access) (driver.Tx, error) {
	conn, err := d.connect(access)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", d.path, translate(err))
	}
	t := &tx{db: d, conn: conn, access: access}
	err = t.begin(ctx)
	if access == driver.Read && (errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY)) {
		err = t.beginFrozen(ctx, err)
	}
	if err != nil {
		_ = t.conn.Close()
		return nil, fmt.Errorf("cannot open %s: %w", d.path, err)
	}
	return t, nil
}

type tx struct {
	db      *Database
	conn    *sqlite3.Conn // nil when the transaction has ended
	access  driver.Access
	frozen  bool
	inserts map[string]*sqlite3.Stmt
}

func (t *tx) begin(ctx context.Context) error {
	err := t.conn.BusyHandler(func(ctx context.Context, tries int) bool {
		if t.access == driver.WriteIfFree {
			return false
		}
		time.Sleep(time.Duration(min(tries+1, 25)) * time.Millisecond)
		return ctx.Err() == nil
	})
	if err != nil {
		return err
	}
	if t.access == driver.Read {
		return t.Exec(ctx, "begin; pragma schema_version")
	}
	// A new file's first load runs before Commit turns on write-ahead logging,
	// and so is written once, not twice.
	setup := "pragma journal_mode = wal"
	if info, err := os.Stat(t.db.path); err == nil && info.Size() == 0 {
		setup = "pragma page_size = 16384"
	}
	return t.Exec(ctx, setup+"; pragma cache_size = -32768; pragma journal_size_limit = 0; begin immediate")
}

// beginFrozen reads a file in a folder that cannot be written, where SQLite has
// no place for its shared memory. That is safe if there is no write-ahead log.
func (t *tx) beginFrozen(ctx context.Context, cause error) error {
	if _, err := os.Stat(t.db.path + "-wal"); !errors.Is(err, os.ErrNotExist) {
		return cause
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(t.db.path), "/"), RawQuery: "immutable=1"}
	conn, err := sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	if err != nil {
		return cause
	}
	_ = t.conn.Close()
	t.conn, t.frozen = conn, true
	return t.begin(ctx)
}

func (t *tx) Commit(ctx context.Context) error {
	if err := t.Exec(ctx, "commit"); err != nil {
		return err
	}
	// From here on readers and a writer run together. If a reader is in the way,
	// the next write tries again.
	t.access = driver.WriteIfFree
	_ = t.Exec(ctx, "pragma journal_mode = wal")
	t.Rollback()
	return nil
}

func (t *tx) Rollback() {
	if t.conn == nil {
		return
	}
	for _, statement := range t.inserts {
		_ = statement.Close()
	}
	if !t.conn.GetAutocommit() && t.Exec(context.Background(), "rollback") != nil || t.frozen {
		_ = t.conn.Close()
	} else {
		t.db.release(t.conn)
	}
	t.conn = nil
}

// One writer has the whole file, so there is nothing more to lock.

func (t *tx) Lock(context.Context, string) error            { return nil }
func (t *tx) Freeze(context.Context, ...driver.Table) error { return nil }

func (t *tx) Fork(context.Context, ...driver.Table) driver.Tx { return nil }

// translate marks the errors that callers act on.
func translate(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite3.INTERRUPT):
		return context.Canceled
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("%w (%w)", driver.ErrBusy, err)
	case errors.Is(err, sqlite3.READONLY):
		return fmt.Errorf("%w (%w)", driver.ErrReadOnly, err)
	case strings.Contains(err.Error(), "no such table"):
		return fmt.Errorf("%w (%w)", driver.ErrNoTable, err)
	}
	return err
}
