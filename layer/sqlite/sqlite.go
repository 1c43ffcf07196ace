// Package sqlite keeps a store in one SQLite file.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"cartouche/layer/driver"

	"github.com/ncruces/go-sqlite3"
)

// Database is an SQLite file, and the connections to it.
type Database struct {
	path       string
	mu         sync.Mutex
	idle, busy []*connection
	// lastLog is the write-ahead log as it last was beside the connections' own file.
	lastLog fs.FileInfo
	// closed ends Listen.
	closed driver.Closing
	notify func(message string)
}

// OnWait has notify hear what keeps a transaction waiting. Call it before Begin.
func (d *Database) OnWait(notify func(message string)) { d.notify = notify }

// Open returns the database at a path. The first write creates the file.
func Open(path string) (*Database, error) {
	absolute, err := filepath.Abs(path)
	return &Database{path: absolute}, err
}

// Location returns the file's path.
func (d *Database) Location() string { return d.path }

// Close closes the idle connections.
func (d *Database) Close() {
	d.closed.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.retireStale()
	for _, conn := range d.idle {
		_ = conn.Close()
	}
	d.idle = nil
}

// Begin starts a transaction.
func (d *Database) Begin(ctx context.Context, access driver.Access) (driver.Tx, error) {
	t := &tx{db: d, access: access}
	var err error
	if t.conn, err = d.connect(access); err == nil {
		err = t.begin(ctx)
	}
	if isFull(err) && access == driver.Read { // there is no room for the log's index
		err = t.beginReadOnly(ctx, true)
	} else if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, driver.ErrReadOnly) ||
		t.conn != nil && errors.Is(err, sqlite3.CANTOPEN) { // no log can be made beside it
		if access == driver.Read {
			err = t.beginReadOnly(ctx, false)
		} else {
			err = fmt.Errorf("%w, or its folder is", driver.ErrReadOnly)
		}
	}
	if err == nil && !t.readOnly {
		err = d.checkFiles(t.conn)
	}
	if err != nil {
		d.discard(t.conn)
		if errors.Is(err, sqlite3.NOTADB) {
			err = errors.New("it is not an SQLite file, so it is no store")
		}
		return nil, fmt.Errorf("cannot open %s: %w", d.path, err)
	}
	return t, nil
}

type tx struct {
	driver.Ledger
	// additions wait for the tables that are not yet published.
	additions []addition

	db     *Database
	conn   *connection // nil when the transaction has ended
	access driver.Access
	// readOnly says that conn is not for the pool. If it takes no locks, frozen
	// is the file as it was when the transaction began.
	readOnly bool
	frozen   fs.FileInfo
	waited   time.Duration
	bulk     bulk
	labels   labels
	inserts  map[string]*sqlite3.Stmt
	// numerics says, by table and name, whether an inspected column isWideNumeric.
	numerics map[[2]string]bool
}

// wait pauses for another process, and reports whether to try again.
func (t *tx) wait(ctx context.Context, tries int) bool {
	if t.access == driver.WriteIfFree {
		return false
	}
	pause := time.Duration(min(tries+1, 25)) * time.Millisecond
	time.Sleep(pause)
	t.waited += pause
	if t.waited >= driver.Patience && t.waited-pause < driver.Patience && t.db.notify != nil {
		t.db.notify("waiting for another process, which is writing to " + t.db.path)
	}
	return ctx.Err() == nil
}

func (t *tx) begin(ctx context.Context) error {
	err := t.conn.BusyHandler(t.wait)
	if err != nil {
		return err
	}
	if t.access == driver.Read {
		return t.beginRead(ctx)
	}
	// A new file's first load runs before Commit turns on write-ahead logging,
	// and so is written once, not twice. Our own values need no type checks.
	setup := "pragma journal_mode = wal"
	if info, err := os.Stat(t.db.path); err == nil && info.Size() == 0 {
		setup = "pragma page_size = 16384"
	}
	err = t.Exec(ctx, setup+
		"; pragma cache_size = -8192; pragma journal_size_limit = 0; pragma ignore_check_constraints = on; begin immediate")
	if err == nil {
		t.labels.before, err = t.lastEntry(ctx)
		t.labels.done = t.labels.before
	}
	return err
}

func (t *tx) beginRead(ctx context.Context) error {
	if err := t.Exec(ctx, "begin"); err != nil {
		return err
	}
	version, err := driver.Value[int64](ctx, t, "pragma schema_version") // which takes the snapshot
	if err != nil {
		return err
	}
	return translate(t.conn.followSchema(ctx, version))
}

// beginReadOnly reads a file that this user cannot write. With no write-ahead
// log there is no writer, and no need to make the files that locking takes. A full
// disk leaves an empty log.
func (t *tx) beginReadOnly(ctx context.Context, full bool) (err error) {
	t.db.discard(t.conn)
	parameters := "readonly_shm=1"
	before, err := os.Stat(t.db.path)
	if err != nil {
		return err
	}
	if log, err := os.Stat(t.db.path + "-wal"); err != nil || full && log.Size() == 0 {
		t.frozen, parameters = before, "immutable=1"
	}
	if t.conn, err = openReader(t.db.path, sqlite3.OPEN_READONLY, parameters); err != nil {
		return err
	}
	t.readOnly = true
	return t.begin(ctx)
}

// undisturbed fails if a writer has come by since a transaction with no locks began.
func (t *tx) undisturbed() error {
	if t.frozen == nil {
		return nil
	}
	now, err := os.Stat(t.db.path)
	if err == nil && !isUnchanged(t.frozen, now) {
		return fmt.Errorf("%s changed while it was being read: try again", t.db.path)
	}
	return err
}

func (t *tx) Commit(ctx context.Context) error {
	if err := t.commit(ctx); err != nil {
		return err
	}
	t.Committed = true
	// From here on readers and a writer run together. If a reader is in the way,
	// the next write tries again.
	t.access = driver.WriteIfFree
	_ = t.Exec(ctx, "pragma main.journal_mode = wal")
	t.Rollback()
	return nil
}

// commit succeeds for a writer only if its changes are then in the files at the store's path.
func (t *tx) commit(ctx context.Context) error {
	if t.access == driver.Read {
		return t.Exec(ctx, "commit")
	}
	if err := t.label(ctx); err != nil {
		return err
	}
	if err := t.db.checkFiles(t.conn); err != nil {
		return err
	}
	if err := t.Exec(ctx, "commit"); err != nil {
		return err
	}
	if t.db.checkFiles(t.conn) != nil { // the new file may be a copy from before or after
		return fmt.Errorf("%w: %s was removed or replaced during the commit", driver.ErrInDoubt, t.db.path)
	}
	return nil
}

func (t *tx) Rollback() {
	if t.conn == nil {
		return
	}
	for _, statement := range t.inserts {
		_ = statement.Close()
	}
	if !t.conn.GetAutocommit() && t.Exec(context.Background(), "rollback") != nil || t.readOnly || len(t.bulk.files) > 0 {
		t.db.discard(t.conn)
	} else {
		t.db.release(t.conn)
	}
	t.bulk.close()
	t.conn = nil
	t.End()
}

// One writer has the whole file, so there is nothing more to lock.

func (t *tx) Lock(context.Context, string) error            { return nil }
func (t *tx) Freeze(context.Context, ...driver.Table) error { return nil }

func (t *tx) Fork(context.Context, ...driver.Table) func() driver.Tx { return nil }
