// Package postgres keeps a store in a schema of a plain PostgreSQL database. It
// needs no extension and no superuser.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"cartouche/layer/driver"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Database is a pool of connections.
type Database struct {
	pool     *pgxpool.Pool
	location string
	extras   extras
}

// Open reads a connection URL. It connects on first use.
func Open(url string) (*Database, error) {
	config, err := ParseURL(url, "cartouche")
	if err != nil {
		return nil, err
	}
	c := config.ConnConfig
	config.MaxConns = max(config.MaxConns, 8)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	location := fmt.Sprintf("postgres://%s@%s:%d/%s", c.User, c.Host, c.Port, c.Database)
	if path := c.RuntimeParams["search_path"]; path != "" {
		location += "?search_path=" + path
	}
	return &Database{pool: pool, location: location}, err
}

// Location returns the URL without its password.
func (d *Database) Location() string { return d.location }

// Close closes the connections.
func (d *Database) Close() {
	d.extras.close()
	d.pool.Close()
}

// Every query here goes by a key. These settings keep the planner to that,
// even when a table is too new to have statistics.
const settings = "set local jit = off; set local enable_seqscan = off; set local enable_bitmapscan = off;" +
	"set local max_parallel_workers_per_gather = 0; set local standard_conforming_strings = on;"

const (
	beginRead  = "begin isolation level repeatable read read only;" + settings
	beginWrite = "begin isolation level read committed;" + writeSettings
	// The lock comes before the snapshot. A wait for a layer's tables has a limit,
	// since their holder may be waiting for this capture on another connection.
	beginCapture = "begin isolation level repeatable read; lock table cartouche_capture in exclusive mode; set local lock_timeout = '30s';" + writeSettings
	// Row images are spelled as the triggers spell them, and new tables go beside
	// the catalogue, wherever in the search path that is.
	writeSettings = settings + `set local maintenance_work_mem = '256MB'; set local extra_float_digits = 3; set local bytea_output = 'hex';
		select set_config('search_path', relnamespace::regnamespace::text, true) from pg_class where oid = to_regclass('cartouche_store');`
)

// Begin starts a transaction.
func (d *Database) Begin(ctx context.Context, access driver.Access) (driver.Tx, error) {
	sql := beginRead
	switch access {
	case driver.Write:
		sql = beginWrite
	case driver.WriteIfFree:
		// Not at once, since a table that others write to is locked for a moment whenever it grows.
		sql = beginWrite + "set local lock_timeout = '100ms';"
	case driver.Capture:
		sql = beginCapture
	}
	t, err := d.begin(ctx, access, sql+isDistributed)
	if err != nil {
		return nil, err
	}
	if t.distributed {
		if err := t.joinWorkers(ctx); err != nil {
			t.Rollback()
			return nil, err
		}
	}
	return t, nil
}

// begin runs the statements that start a transaction. The last may be isDistributed.
func (d *Database) begin(ctx context.Context, access driver.Access, sql string) (*tx, error) {
	for {
		pooled, err := d.pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		t := &tx{db: d, pooled: pooled, conn: pooled.Conn().PgConn(), access: access}
		var results []*pgconn.Result
		if err = t.checkStandby(ctx); err == nil {
			results, err = t.conn.Exec(ctx, sql).ReadAll()
		}
		if err = translate(err); err == nil {
			last := results[len(results)-1].Rows
			t.distributed = len(last) == 1 && string(last[0][0]) == "t"
			t.conn.CustomData()["used"] = true
			t.watchWaits()
			return t, nil
		}
		// A connection that the server closed while it was idle says nothing about
		// the server now.
		stale := t.conn.IsClosed() && t.conn.CustomData()["used"] != nil
		t.Rollback()
		if !stale || ctx.Err() != nil {
			return nil, err
		}
	}
}

type tx struct {
	driver.Ledger
	db     *Database
	pooled *pgxpool.Conn // nil when the transaction has ended
	conn   *pgconn.PgConn
	access driver.Access
	// distributed says that the store is on Citus, and involved that the
	// transaction uses a layer there.
	distributed, involved bool
	// staged maps a table that is not yet published to its present name.
	staged map[string]string
	// foreign has the inspected tables' columns of other types, by table and name.
	foreign map[string]map[string]foreign
	// scanned is about how many rows the last scan of each table gave.
	scanned map[string]int
}

func (t *tx) Commit(ctx context.Context) error {
	defer t.Rollback()
	if t.involved && t.access != driver.Read {
		if err := t.Exec(ctx, countCommit); err != nil {
			return err
		}
	}
	err := t.commit(ctx)
	t.Committed = err == nil
	return err
}

func (t *tx) Rollback() {
	if t.pooled == nil {
		return
	}
	if t.conn.TxStatus() != 'I' && !t.conn.IsClosed() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = t.Exec(ctx, "rollback") // or else the pool closes the connection
	}
	t.pooled.Release()
	t.pooled = nil
	t.End()
}

func (t *tx) Lock(ctx context.Context, name string) error {
	if t.access != driver.WriteIfFree {
		return t.Exec(ctx, "select pg_advisory_xact_lock("+lockKey+")", name)
	}
	if got, err := TryLock(ctx, t, name); got || err != nil {
		return err
	}
	return driver.ErrBusy
}

func lock(tables []driver.Table, mode string) string {
	return "lock table " + driver.List(tables, func(t driver.Table) string { return driver.Quote(t.Name) }) +
		" in " + mode + " mode"
}

func (t *tx) Freeze(ctx context.Context, tables ...driver.Table) error {
	return t.Exec(ctx, lock(tables, "share row exclusive"))
}

func (t *tx) Fork(ctx context.Context, tables ...driver.Table) func() driver.Tx {
	if t.distributed { // the workers' snapshots cannot be shared
		return nil
	}
	snapshot, err := driver.Value[string](ctx, t, "select pg_export_snapshot()")
	if err != nil {
		return nil
	}
	foreigners := maps.Clone(t.foreign)
	return func() driver.Tx {
		if stat := t.db.pool.Stat(); stat.AcquiredConns() >= stat.MaxConns()/2 {
			return nil // waiting for a connection while holding one could deadlock
		}
		// No waiting here either: a replacement may be queued behind our own lock.
		fork, err := t.db.begin(ctx, driver.Read, beginRead+"set transaction snapshot "+driver.Literal(snapshot)+";"+
			lock(tables, "access share")+" nowait")
		if err != nil {
			return nil
		}
		fork.foreign = foreigners
		return fork
	}
}

// translate marks the errors that callers act on.
func translate(err error) error {
	if isLost(err) {
		return lost{err}
	}
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	if isRecoveryConflict(failure) {
		return cancelled(err)
	}
	switch failure.Code {
	case "42P01":
		return fmt.Errorf("%w (%w)", driver.ErrNoTable, err)
	case "54000":
		if failure.File == "hio.c" || failure.File == "rewriteheap.c" {
			return driver.ValueErrorf("a feature is too wide for PostgreSQL, where a row holds about 1,000 numbers or 450 long texts: "+
				"split the columns among layers, or use an embedded store (%s)", failure.Message)
		}
	case "55P03":
		return fmt.Errorf("%w (%w)", driver.ErrBusy, err)
	case "25006", "42501":
		return marked{fmt.Errorf(
			"this role may not do that: ask the store's owner for the right, or connect as one that has it (%w)", err),
			[]error{driver.ErrReadOnly}}
	}
	if failure.Detail != "" {
		return fmt.Errorf("%w: %s", err, failure.Detail)
	}
	return err
}

// marked is an error that also counts as some of the driver's, without their words.
type marked struct {
	error
	marks []error
}

func (m marked) Unwrap() []error { return append([]error{m.error}, m.marks...) }
