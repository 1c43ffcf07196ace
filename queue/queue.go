// Package queue keeps transactional message queues in a store, after Oracle's
// Advanced Queuing. Queues are tables, so a message is sent or consumed together
// with the rest of a transaction, or not at all.
//
// Methods that take a [Tx] work inside it, and after an error it must be rolled
// back. Given nil they run a transaction of their own. SQLite has one writer, so
// a goroutine that holds a transaction must pass it, and must not call a method
// that takes none.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"

	"github.com/jackc/pgx/v5"
)

// Limits, past which a call fails with ErrTooLarge.
const (
	// MaxPayload is the most bytes in one payload.
	MaxPayload = 128 << 20
	// MaxBatch is the most messages in one call or one group, and MaxBatchBytes
	// the most bytes in their payloads.
	MaxBatch      = 100_000
	MaxBatchBytes = 256 << 20
	// MaxConsumers is the most subscribers of a queue, or recipients of a message.
	MaxConsumers = 1024
	// MaxName is the most bytes in a name, a correlation or a sender.
	MaxName = 128
	// MaxRule is the most bytes in a rule, a condition, a transformation or a schema.
	MaxRule = 1 << 20
)

// Forever, as a wait or a retention, has no end.
const Forever time.Duration = -1

// DefaultLease is how long a lease lasts, unless the caller says.
const DefaultLease = 30 * time.Second

// The kinds of error, for errors.Is.
var (
	ErrNoQueue        = errors.New("no such queue")
	ErrNoSubscriber   = errors.New("no such subscriber")
	ErrNoMessage      = errors.New("no such message")
	ErrExists         = errors.New("the name or the message id is taken")
	ErrEnqueueStopped = errors.New("enqueue is stopped")
	ErrDequeueStopped = errors.New("dequeue is stopped")
	ErrNoRecipient    = errors.New("the message has no recipient")
	ErrNoConsumer     = errors.New("a consumer's name is needed")
	ErrLeaseLost      = errors.New("the lease is lost")
	ErrBacklog        = errors.New("messages are waiting")
	ErrTooLarge       = errors.New("past a limit")
	// ErrInvalid is any other fault in what the caller gave.
	ErrInvalid = errors.New("invalid request")
)

// Tx is a caller's transaction: a *layer.Tx, or what Pgx returns.
type Tx interface{ Conn() driver.Tx }

// Pgx lets queues take part in a caller's own transaction on the store's
// database, whose search path must reach the store. The caller still ends it.
// Wrap a transaction once, since a group is what one wrapper enqueues.
func Pgx(tx pgx.Tx) Tx { return borrowed{postgres.Borrow(tx)} }

type borrowed struct{ conn driver.Tx }

func (b borrowed) Conn() driver.Tx { return b.conn }

// Queues is the queues of a store. It is safe for concurrent use, and needs no
// closing. Keep one for a store: it remembers compiled rules and where each queue
// begins, and its waiters share one connection.
type Queues struct {
	// MaxComputed, unless 0, bounds the bytes of text and geometry that a condition makes for one
	// message, and that a transformation adds to a batch. Set it before any other use.
	MaxComputed int

	store *layer.Store
	sql   *driver.Dialect
	// pg is nil on SQLite, whose one writer needs no floors, no locks and no second pool.
	pg *postgres.Database
	// made says that the store is known to have the tables.
	made        atomic.Bool
	upgraded    atomic.Bool
	definitions cache[string, *definition]  // by their JSON
	programs    cache[programKey, *program] // of subscribers
	requested   cache[programKey, *program] // of single calls
	floors      cache[Source, floor]
	notifier    notifier
}

// Open returns the queues of a store. It touches nothing until it is used.
func Open(store *layer.Store) *Queues {
	qs := &Queues{store: store, sql: store.Database().Dialect()}
	qs.requested.limit = 32
	qs.pg, _ = store.Database().(*postgres.Database)
	return qs
}

// begin starts a transaction of our own, which must be short.
func (qs *Queues) begin(ctx context.Context, access driver.Access) (driver.Tx, error) {
	if access != driver.Read && !qs.upgraded.Load() {
		// A role with rights on the queues alone goes on with them as they are.
		if err := qs.store.Upgrade(ctx); err != nil && !errors.Is(err, driver.ErrReadOnly) {
			return nil, err
		}
		qs.upgraded.Store(true)
	}
	if qs.pg == nil {
		return qs.store.Database().Begin(ctx, access)
	}
	aside, err := qs.pg.Aside()
	if err != nil {
		return nil, err
	}
	return aside.Begin(ctx, access)
}

// within runs work in the caller's transaction, or else in one of its own. If the
// store has no queues, it gives ErrNoQueue for the name instead.
func (qs *Queues) within(ctx context.Context, tx Tx, access driver.Access, name string, work func(driver.Tx) error) error {
	if tx != nil {
		if !qs.made.Load() {
			if exists, err := tx.Conn().Exists(ctx, "cartouche_queues"); err != nil || !exists {
				return cmp.Or(err, noQueue(name, nil))
			}
		}
		return work(tx.Conn())
	}
	if !qs.made.Load() {
		conn, err := qs.begin(ctx, driver.Read)
		if errors.Is(err, fs.ErrNotExist) {
			return fault(ErrNoQueue, "there is no queue named %.60q, since there is no store at %s",
				name, qs.store.Location())
		} else if err != nil {
			return err
		}
		exists, err := conn.Exists(ctx, "cartouche_queues")
		conn.Rollback()
		if err != nil || !exists {
			return cmp.Or(err, noQueue(name, nil))
		}
		qs.made.Store(true)
	}
	conn, err := qs.begin(ctx, access)
	if err != nil {
		return err
	}
	defer conn.Rollback()
	if err := work(conn); err != nil || access == driver.Read {
		return err
	}
	// An interrupted commit would leave it unknown whether anything changed.
	return conn.Commit(context.WithoutCancel(ctx))
}

// on is within for work on one queue, which it reads first.
func (qs *Queues) on(ctx context.Context, tx Tx, access driver.Access, name string, work func(*queueTx) error) error {
	return qs.within(ctx, tx, access, name, func(conn driver.Tx) error {
		v, err := qs.open(ctx, conn, name, false)
		if err != nil {
			return err
		}
		return work(v)
	})
}

// failure is an error in its own words that is of one of the kinds.
type failure struct{ kind, words error }

func (f failure) Error() string   { return f.words.Error() }
func (f failure) Unwrap() []error { return []error{f.kind, f.words} }

func fault(kind error, format string, args ...any) error {
	return failure{kind, fmt.Errorf(format, args...)}
}

func noQueue(name string, names []string) error {
	if near := suggest.Nearest(name[:min(len(name), MaxName)], names); near != "" {
		return fault(ErrNoQueue, "there is no queue named %.60q; did you mean %q?", name, near)
	}
	return fault(ErrNoQueue, "there is no queue named %.60q", name)
}
