package postgres

import (
	"context"
	"fmt"
	"time"

	"cartouche/layer/driver"
)

// A pooler in transaction mode lends a session for each transaction. With none to spare,
// a second transaction waits for the first, which may be waiting for the second.

// scarceFor is how long a pooler that had no session to spare is taken to have none.
const scarceFor = time.Minute

// IsAlone reports whether a transaction on the database must do without a second beside it.
func (d *Database) IsAlone(ctx context.Context, open driver.Tx) (bool, error) {
	if scarce := d.extras.scarce.Load(); scarce != nil && time.Since(*scarce) < scarceFor {
		return true, nil
	}
	if pooled, err := open.(session).isPooled(ctx); !pooled {
		return false, err
	}
	aside, err := d.Aside()
	if err != nil {
		return false, err
	}
	brief, cancel := context.WithTimeout(ctx, driver.Patience)
	defer cancel()
	_, err = aside.Value(brief, "select 1")
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		d.extras.scarce.Store(new(time.Now()))
		return true, nil
	}
	return false, err
}

// session is a transaction of our own or a borrowed one.
type session interface {
	isPooled(context.Context) (bool, error)
}

// isPooled goes by the process id, for which a pooler makes up a number of its own.
func (t *tx) isPooled(ctx context.Context) (bool, error) {
	pooled, known := t.conn.CustomData()["cartouche pooled"].(bool)
	if known {
		return pooled, nil
	}
	pooled, err := t.holds(ctx, fmt.Sprint("pg_backend_pid() <> ", t.conn.PID()))
	if err == nil {
		t.conn.CustomData()["cartouche pooled"] = pooled
	}
	return pooled, err
}

// HoldCommits makes a Write fit to capture: until it ends, no other transaction
// captures, or commits a change to a layer.
func HoldCommits(ctx context.Context, t driver.Tx) error {
	return t.Exec(ctx, "lock table cartouche_capture, cartouche_commits in exclusive mode")
}
