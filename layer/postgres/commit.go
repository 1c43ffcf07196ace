package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"cartouche/layer/driver"

	"github.com/jackc/pgx/v5/pgconn"
)

// commit ends the transaction. If the answer is lost, it asks the server over a
// new connection what came of it.
func (t *tx) commit(ctx context.Context) error {
	own, err := driver.Value[doubt](ctx, t,
		"select txid_current_if_assigned() as transaction, pg_postmaster_start_time() as server_started, now() as began")
	if err != nil {
		return err
	}
	results, err := t.conn.Exec(ctx, "commit").ReadAll()
	switch {
	case err == nil && results[0].CommandTag.String() != "COMMIT":
		return errors.New("PostgreSQL rolled the transaction back")
	case err == nil || !t.conn.IsClosed() || own.Transaction == 0:
		return translate(err)
	default:
		own.cause = err
		return t.db.inquire(context.WithoutCancel(ctx), own)
	}
}

// doubt is a transaction whose COMMIT got no answer.
type doubt struct {
	Transaction int64
	// These are the server's times.
	ServerStarted, Began time.Time
	cause                error
}

// inquire waits for the server for as long as a connection may take, and returns
// nil if the transaction was committed.
func (d *Database) inquire(ctx context.Context, about doubt) error {
	config := d.pool.Config().ConnConfig
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	d.tell("the connection to PostgreSQL was lost during the commit; asking what came of it")
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		switch about.status(ctx, &config.Config) {
		case "committed":
			d.tell("the change was committed")
			return nil
		case "aborted":
			return lost{about.cause}
		case "unsure":
			return fmt.Errorf("%w: PostgreSQL restarted during the commit. "+
				"The change is probably there, and is whole if it is: look before you try again", driver.ErrInDoubt)
		}
	}
	return fmt.Errorf("%w: PostgreSQL has not answered since the commit was sent (%v). "+
		"Once it does, `select txid_status(%d)` tells, or look before you try again",
		driver.ErrInDoubt, about.cause, about.Transaction)
}

// status returns txid_status's answer, "unsure", or "" if there is none yet.
func (about doubt) status(ctx context.Context, config *pgconn.Config) string {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return ""
	}
	defer conn.Close(ctx)
	// The old session may not know that it is alone, and would hold its locks for
	// long. A crash resets the statistics.
	type answer struct {
		Status                    string
		ServerStarted, StatsReset time.Time
		InRecovery                bool
		Terminated                int64
	}
	now, err := driver.Value[answer](ctx, &tx{conn: conn}, `select txid_status($1) as status,
		pg_postmaster_start_time() as server_started, stats_reset, pg_is_in_recovery() as in_recovery,
		(select count(pg_terminate_backend(pid)) from pg_stat_activity where backend_xid::text::bigint = $1 % 4294967296
			and state = 'idle in transaction' and extract(epoch from xact_start) * 1000000 = $2) as terminated
		from pg_stat_bgwriter`, about.Transaction, about.Began.UnixMicro())
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "22023" &&
		conn.ParameterStatus("in_hot_standby") != "on" {
		return "aborted" // the id is in the future: a crash left no trace of it
	}
	if err != nil || now.InRecovery {
		return ""
	}
	// After a crash or a failover, an id that had not reached the disk is given out again.
	restarted := !now.ServerStarted.Equal(about.ServerStarted) || now.StatsReset.After(about.Began)
	if restarted && now.Status == "committed" {
		return "unsure"
	}
	return now.Status
}

// isLost reports whether an error says that the session has ended.
func isLost(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code == "57P01" || failure.Code == "57P02"
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// lost is the end of a session whose transaction was not committed.
type lost struct{ error }

func (l lost) Unwrap() error { return l.error }

func (l lost) Error() string {
	return "the connection to PostgreSQL was lost, and the transaction changed nothing: try again once the server answers (" + l.error.Error() + ")"
}
