package postgres

import (
	"context"
	"fmt"

	"cartouche/layer/driver"

	"github.com/jackc/pgx/v5/pgconn"
)

// checkStandby refuses a writer before it has asked for anything. It costs nothing
// on a primary, since the server reports the setting unasked. News of a promotion
// comes only with an answer.
func (t *tx) checkStandby(ctx context.Context) error {
	onStandby := func() bool { return t.conn.ParameterStatus("in_hot_standby") == "on" }
	if t.access == driver.Read || !onStandby() {
		return nil
	}
	if err := t.conn.Ping(ctx); err != nil || !onStandby() {
		return err
	}
	return marked{fmt.Errorf("%s is a standby, which can only be read: write to its primary", t.db.location),
		[]error{driver.ErrStandby, driver.ErrReadOnly}}
}

// isRecoveryConflict tells a standby's cancelling of a query from the
// serialization failures and deadlocks that share its codes, in any language.
func isRecoveryConflict(failure *pgconn.PgError) bool {
	return (failure.Code == "40001" || failure.Code == "40P01") && failure.File == "postgres.c"
}

// cancelled explains a recovery conflict, which a new transaction gets past.
func cancelled(conflict error) error {
	return marked{fmt.Errorf("the standby cancelled the query to keep up with its primary: run it again, "+
		"or turn on hot_standby_feedback and raise max_standby_streaming_delay there (%w)", conflict),
		[]error{driver.ErrMoved}}
}
