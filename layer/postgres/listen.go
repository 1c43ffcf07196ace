package postgres

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/layer/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// extras are the connections that a Database has beside its pool.
type extras struct {
	mu     sync.Mutex
	aside  *Database
	closed driver.Closing
	notify func(message string)
	// scarce is when a pooler last had no second session to give.
	scarce atomic.Pointer[time.Time]
}

func (e *extras) close() {
	e.closed.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.aside != nil {
		e.aside.Close()
	}
}

// Aside returns a second pool, for short transactions that are run while one from
// the first is open. With one pool, enough such callers would wait for each other.
func (d *Database) Aside() (*Database, error) {
	d.extras.mu.Lock()
	defer d.extras.mu.Unlock()
	if d.extras.aside == nil {
		pool, err := pgxpool.NewWithConfig(context.Background(), d.pool.Config())
		if err != nil {
			return nil, err
		}
		d.extras.aside = &Database{pool: pool, location: d.location}
	}
	return d.extras.aside, nil
}

// Connected counts the connections that have been made. While it stays the same, the
// server has not restarted.
func (d *Database) Connected() int64 { return d.pool.Stat().NewConnsCount() }

// Listen passes on the notices of a channel, on a connection of its own, until ctx
// ends, the database is closed or the connection fails. It gives "" once it is listening.
func (d *Database) Listen(ctx context.Context, channel string, heard func(payload string)) error {
	ctx, cancel := d.extras.closed.Within(ctx)
	defer cancel()
	config := d.pool.Config().ConnConfig
	config.OnNotification = nil // so that pgx keeps them for WaitForNotification
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "listen "+driver.Quote(channel)); err != nil {
		return err
	}
	for heard(""); ; {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		heard(notice.Payload)
	}
}

// Borrow returns a caller's own transaction as a driver.Tx. The caller still ends it.
func Borrow(from pgx.Tx) driver.Tx {
	return borrowed{&tx{conn: from.Conn().PgConn(), Ledger: driver.Ledger{Borrowed: true}}}
}

type borrowed struct{ *tx }

func (borrowed) Commit(context.Context) error {
	return errors.New("a borrowed transaction is for its owner to commit")
}

func (borrowed) Fork(context.Context, ...driver.Table) func() driver.Tx { return nil }

// lockKey is the advisory lock for the name $1.
const lockKey = "hashtextextended('cartouche ' || current_schema() || ' ' || $1, 0)"

// TryLock is a transaction's Lock that does not wait, and reports whether it got the name.
func TryLock(ctx context.Context, t driver.Tx, name string) (bool, error) {
	return driver.Value[bool](ctx, t, "select pg_try_advisory_xact_lock("+lockKey+")", name)
}
