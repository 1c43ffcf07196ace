package layer

import "context"

// indexMemos lets the expired idempotency keys be found among those of a day's edits.
func indexMemos(ctx context.Context, tx *Tx) error {
	if exists, err := tx.conn.Exists(ctx, "cartouche_queue_memos"); !exists || err != nil {
		return err
	}
	return tx.conn.Exec(ctx, "create index if not exists cartouche_queue_memos_by_expiry on cartouche_queue_memos (expires) where part = 0")
}
