// Package memo keeps what the service and propagation must remember between
// transactions, in the table cartouche_queue_memos: how far each sender has come,
// idempotency keys, and IDAP's sessions. A memo has a topic, a key, a value, an
// expiry and any number of later parts, which expire with it.
package memo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

const table = "cartouche_queue_memos"

// Memo is the place of one memo, within a transaction.
type Memo struct {
	conn       driver.Tx
	topic, key string
}

// Lock returns a memo, which no one else can have until the transaction ends.
func Lock(ctx context.Context, tx *layer.Tx, topic, key string) (Memo, error) {
	m := Memo{tx.Conn(), topic, key}
	if err := provide(ctx, m.conn); err != nil {
		return m, err
	}
	return m, m.conn.Lock(ctx, "memo/"+topic+"/"+key)
}

// provided is a key in the ledger of a transaction that has seen to the table.
type provided struct{}

func provide(ctx context.Context, conn driver.Tx) error {
	ledger := driver.LedgerOf(conn)
	if ledger.Noted(provided{}) != nil {
		return nil
	}
	ledger.Note(provided{}, true)
	if exists, err := conn.Exists(ctx, table); exists || err != nil {
		return err
	}
	if err := conn.Lock(ctx, ""); err != nil {
		return err
	}
	return conn.Exec(ctx, fmt.Sprintf(`create table if not exists %s (topic text, key text, part bigint,
		expires bigint not null, value %s not null, primary key (topic, key, part));
		create index if not exists %[1]s_by_expiry on %[1]s (expires) where part = 0`, table, conn.TypeName(sdo.Binary)))
}

// In returns the memo with the same key in another topic, under the same lock.
func (m Memo) In(topic string) Memo { return Memo{m.conn, topic, m.key} }

// Get returns the value, or nil if there is none or it has expired.
func (m Memo) Get(ctx context.Context) ([]byte, error) {
	return driver.Value[[]byte](ctx, m.conn,
		"select value from "+table+" where topic = $1 and key = $2 and part = 0 and expires > $3",
		m.topic, m.key, time.Now().UnixMilli())
}

// Put sets the value, which is not empty, for a time, or with none for good.
func (m Memo) Put(ctx context.Context, value []byte, life time.Duration) error {
	expires := int64(math.MaxInt64)
	if life > 0 {
		expires = time.Now().Add(life).UnixMilli()
	}
	return m.conn.Exec(ctx, "insert into "+table+` values ($1, $2, 0, $3, $4)
		on conflict (topic, key, part) do update set expires = excluded.expires, value = excluded.value`, m.topic, m.key, expires, value)
}

// Append adds a part. Put the value too, or nothing will ever sweep it.
func (m Memo) Append(ctx context.Context, part []byte) error {
	return m.conn.Exec(ctx, "insert into "+table+" values ($1, $2, (select coalesce(max(part), 0) + 1 from "+table+
		" where topic = $1 and key = $2), 0, $3)",
		m.topic, m.key, part)
}

// Parts returns the parts in order.
func (m Memo) Parts(ctx context.Context) (parts [][]byte, err error) {
	return driver.All[[]byte](ctx, m.conn,
		"select value from "+table+" where topic = $1 and key = $2 and part > 0 order by part", m.topic, m.key)
}

// Delete removes the value and the parts.
func (m Memo) Delete(ctx context.Context) error {
	return m.conn.Exec(ctx, "delete from "+table+" where topic = $1 and key = $2", m.topic, m.key)
}

// Crowd returns how many memos the topic has, and keeps other callers waiting
// until the transaction ends, so that a limit holds.
func (m Memo) Crowd(ctx context.Context) (int, error) {
	if err := m.conn.Lock(ctx, "memo/"+m.topic); err != nil {
		return 0, err
	}
	return driver.Value[int](ctx, m.conn,
		"select count(*) from "+table+" where topic = $1 and part = 0 and expires > $2", m.topic, time.Now().UnixMilli())
}

// Run removes the memos that have expired, every few minutes until ctx ends.
func Run(ctx context.Context, store *layer.Store) error {
	for ticks := time.Tick(5 * time.Minute); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		// The margin is for a transaction that has read a memo and is about to renew it.
		if err := sweep(ctx, store, time.Now().Add(-5*time.Minute)); err != nil && !errors.Is(err, driver.ErrReadOnly) {
			return err
		}
	}
}

// sweep writes only if some memos had expired by a time.
func sweep(ctx context.Context, store *layer.Store, by time.Time) error {
	expired, before, found := " from "+table+" where part = 0 and expires < $1", by.UnixMilli(), false
	err := store.Read(ctx, func(conn driver.Tx) error {
		if exists, err := conn.Exists(ctx, table); !exists || err != nil {
			return err
		}
		var err error
		_, found, err = driver.One[int64](ctx, conn, "select part"+expired+" limit 1", before)
		return err
	})
	if !found {
		return err
	}
	return store.Update(ctx, func(tx *layer.Tx) error {
		// The test of expires is repeated for a memo that is put anew meanwhile.
		return tx.Conn().Exec(ctx,
			"delete from "+table+" where expires < $1 and (topic, key) in (select topic, key"+expired+")", before)
	})
}
