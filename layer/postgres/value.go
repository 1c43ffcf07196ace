package postgres

import "context"

// Value returns the first value that a query gives, or nil if there is none. It takes
// a single round trip, where a transaction would take three.
func (d *Database) Value(ctx context.Context, sql string) ([]byte, error) {
	pooled, err := d.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer pooled.Release()
	conn := pooled.Conn().PgConn()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, translate(err)
	}
	conn.CustomData()["used"] = true
	if len(results[0].Rows) == 0 {
		return nil, nil
	}
	return results[0].Rows[0][0], nil
}
